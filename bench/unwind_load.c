/*
 * Replays the load of 128 busy CPUs at 4 kHz through the recorder: unwind-load PID OUTPUT THREADS [CALL_GRAPH]
 *
 * It takes real samples of a running program, and copies them into 128 rings in ordinary memory, each as from a
 * process of its own. The recorder's own code then empties the rings a millisecond at a time, and writes OUTPUT.
 * Prints the samples, and for each of them the nanoseconds of wall time, of all threads' CPU time, and of the CPU time
 * that no other thread can take over. THREADS is 0 for as many as the load needs.
 */
#include <inttypes.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "capture/record/state.h"
#include "perfdata/write/records.h"

enum {
	CPUS = 128,
	FREQUENCY = 4000,
	RING_BYTES = 4 << 20, /* what 128 CPUs get */
	REAL_SAMPLES = 6000,
	SAMPLES_PER_DRAIN = 4, /* in each ring */
	DRAINS_PER_FILL = 48, /* so much is written ahead that it has left the caches */
	FILLS = 16,
	FIRST_PID = 1 << 23,
};

struct costs {
	uint64_t wall, all_threads, first_thread;
};

struct replay {
	struct recorder *recorder;
	struct buffer store;
	VECTOR(size_t) samples; /* their offsets */
	struct channels channels;
	uint64_t written[CPUS];
	uint64_t heads[DRAINS_PER_FILL][CPUS];
	uint64_t time, sample_count;
};

/* NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables): the wrapper gets no context */
static uint64_t first_threads_unwinding;

/* The linker sends the recorder's calls through the second to the first. */
__typeof__(live_stacks_put_sample) put_sample __asm__("__real_live_stacks_put_sample");
__typeof__(live_stacks_put_sample) put_timed_sample __asm__("__wrap_live_stacks_put_sample");

void put_timed_sample(struct live_stacks *stacks, unsigned member, const struct live_sample *live,
		      struct buffer *out)
{
	uint64_t start = member ? 0 : clock_nanoseconds(CLOCK_MONOTONIC);

	put_sample(stacks, member, live, out);
	if (!member)
		first_threads_unwinding += clock_nanoseconds(CLOCK_MONOTONIC) - start;
}

static void keep_samples(struct replay *replay, struct ring *ring)
{
	ring_refresh(ring);
	for (const struct record *record; (record = ring_peek(ring)); ring_advance(ring, record)) {
		if (record->type != PERF_RECORD_SAMPLE)
			continue;
		VECTOR_PUSH(&replay->samples, replay->store.size);
		buffer_add(&replay->store, record, record->size);
	}
	ring_give_back(ring, ring->tail);
}

static struct error *take_real_samples(struct replay *replay)
{
	struct recorder *recorder = replay->recorder;
	const struct opened_event *event = &recorder->plan.events.items[0]->opened;

	opened_event_control(event, PERF_EVENT_IOC_ENABLE);
	while (replay->samples.count < REAL_SAMPLES) {
		if (!target_is_alive(&recorder->target))
			return error_create("the program ended too soon");
		usleep(10000);
		VECTOR_FOR_EACH (channel, &recorder->channels)
			keep_samples(replay, &(*channel)->ring);
	}
	opened_event_control(event, PERF_EVENT_IOC_DISABLE);
	return NULL;
}

static struct error *add_cpus(struct replay *replay, pid_t parent)
{
	struct trailer trailer = { .event = replay->recorder->plan.stored.items[0] };
	AUTO_BUFFER forks = { 0 };

	for (int cpu = 0; cpu < CPUS; cpu++) {
		struct channel *channel = NEW(struct channel);
		struct task_record task = { .pid = FIRST_PID + cpu,
					    .parent_pid = parent,
					    .tid = FIRST_PID + cpu,
					    .parent_tid = parent };

		channel->ring = (struct ring){ .page = NEW(struct perf_event_mmap_page),
					       .data = allocate(RING_BYTES),
					       .size = RING_BYTES };
		VECTOR_PUSH(&replay->channels, channel);
		record_put_task(&forks, PERF_RECORD_FORK, 0, &task, &trailer);
	}
	return collector_take_made(&replay->recorder->collector, &forks);
}

static void write_sample(struct replay *replay, int cpu)
{
	const struct event *layout = replay->recorder->plan.events.items[0]->written;
	size_t offset =
		replay->samples.items[hash_combine(1, replay->sample_count++) % replay->samples.count];
	struct record *sample = (struct record *)(replay->store.data + offset);
	uint8_t *data = (uint8_t *)replay->channels.items[cpu]->ring.data;
	size_t start = replay->written[cpu] % RING_BYTES,
	       before_end = MINIMUM(sample->size, RING_BYTES - start);

	replay->time += NANOSECONDS_PER_SECOND / FREQUENCY / CPUS;
	store_u32(sample->body + layout->offsets.thread, FIRST_PID + cpu);
	store_u32(sample->body + layout->offsets.thread + sizeof(uint32_t), FIRST_PID + cpu);
	store_u64(sample->body + layout->offsets.time, replay->time);
	memcpy(data + start, sample, before_end);
	memcpy(data, (uint8_t *)sample + before_end, sample->size - before_end);
	replay->written[cpu] += sample->size;
}

static void fill_rings(struct replay *replay)
{
	for (int drain = 0; drain < DRAINS_PER_FILL; drain++) {
		for (int i = 0; i < SAMPLES_PER_DRAIN * CPUS; i++)
			write_sample(replay, i % CPUS);
		memcpy(replay->heads[drain], replay->written, sizeof(replay->written));
	}
}

static struct costs costs_so_far(void)
{
	return (struct costs){ clock_nanoseconds(CLOCK_MONOTONIC),
			       clock_nanoseconds(CLOCK_PROCESS_CPUTIME_ID),
			       clock_nanoseconds(CLOCK_THREAD_CPUTIME_ID) - first_threads_unwinding };
}

static struct error *empty_rings(struct replay *replay, struct costs *sum)
{
	struct costs before = costs_so_far();

	for (int drain = 0; drain < DRAINS_PER_FILL; drain++) {
		for (int cpu = 0; cpu < CPUS; cpu++)
			replay->channels.items[cpu]->ring.page->data_head = replay->heads[drain][cpu];
		TRY(collector_drain(&replay->recorder->collector, &replay->channels));
		if (drain % 8 == 7)
			TRY(recorder_end_round(replay->recorder));
	}

	struct costs after = costs_so_far();
	sum->wall += after.wall - before.wall;
	sum->all_threads += after.all_threads - before.all_threads;
	sum->first_thread += after.first_thread - before.first_thread;
	return NULL;
}

static struct error *run(struct replay *replay, struct record_options *options, char **words)
{
	struct costs costs = { 0 };
	pid_t pid = (pid_t)strtol(words[1], NULL, 10);

	string_list_add(&options->target.pids, words[1]);
	TRY(event_list_parse(&options->events, "cpu-clock:u"));
	TRY(call_graph_parse(words[4] ?: "unwind,16384", &options->call_graph));
	TRY(recorder_create(options, &(struct record_context){ .command_line = words }, &replay->recorder));
	TRY(recorder_begin_file(replay->recorder));
	TRY(take_real_samples(replay));
	/* It has given what was needed, and would only take the CPUs. */
	kill(pid, SIGSTOP);
	TRY(add_cpus(replay, pid));
	replay->time = clock_nanoseconds(CLOCK_MONOTONIC);
	for (int fill = 0; fill < FILLS; fill++) {
		fill_rings(replay);
		TRY(empty_rings(replay, &costs));
	}
	kill(pid, SIGCONT);

	uint64_t count = replay->recorder->collector.samples;
	printf("%" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 "\n", count, costs.wall / count,
	       costs.all_threads / count, costs.first_thread / count);
	return recorder_end_file(replay->recorder);
}

int main(int count, char **words)
{
	if (count != 4 && count != 5)
		return 2;

	struct record_options options = { .frequency = FREQUENCY,
					  .output = words[2],
					  .threads = (unsigned)strtoul(words[3], NULL, 10),
					  .no_totals = true,
					  .no_cache = true };
	struct replay replay = { 0 };
	struct error *error = run(&replay, &options, words);

	if (error)
		fprintf(stderr, "unwind-load: %s\n", error->message);
	return error_discard(error);
}

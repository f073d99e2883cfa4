#include "capture/waits/life.h"

#include "base/clock.h"

/* A thread that keeps yielding, as in an MPI call, runs for about this long at most. */
#define BRIEF_RUN (100 * NANOSECONDS_PER_MICROSECOND)
#define LONGEST_HELD_BACK (100 * NANOSECONDS_PER_MILLISECOND)

static struct span bytes_of(const struct buffer *buffer)
{
	return (struct span){ (const uint8_t *)buffer->data, buffer->size };
}

static void set_chain(struct buffer *chain, struct span bytes)
{
	chain->size = 0;
	buffer_add(chain, bytes.data, bytes.size);
}

static void write_stretch(struct life_book *book, const struct life *life, struct stretch stretch)
{
	stretch.pid = life->pid;
	stretch.tid = life->tid;
	stretch.cpu = life->cpu;
	if (book->is_on && stretch.length)
		stretches_add(&book->stretches, &stretch);
}

/* Returns the time since the last call. */
static uint64_t advance(struct life *life, uint64_t time)
{
	uint64_t length = time > life->since ? time - life->since : 0;

	life->since += length;
	return length;
}

/* One that yields takes most samples between its waits, so only those of its brief runs show where it waits. */
static void write_stackless_runnable(struct life_book *book, struct life *life, uint64_t time)
{
	write_stretch(book, life,
		      (struct stretch){ STRETCH_RUNNABLE, .end = time, .length = life->stackless_runnable,
					.chain = bytes_of(life_is_yielding(life) ? &life->brief_chain :
										   &life->last_chain) });
	life->stackless_runnable = 0;
}

static void write_blocked(struct life_book *book, struct life *life, uint64_t end)
{
	uint64_t length = advance(life, end);

	book->blocked += book->is_on ? length : 0;
	book->blocked_without_stack += book->is_on && !life->held.size ? length : 0;
	write_stretch(
		book, life,
		(struct stretch){ STRETCH_BLOCKED, .end = end, .length = length, life->detail, &life->held });
}

static void write_wait(struct life_book *book, struct life *life, uint64_t time)
{
	if (life->state == LIFE_BLOCKED) {
		write_blocked(book, life, MINIMUM(life->wake_time ?: time, time));
		life->state = life->wake_time ? LIFE_RUNNABLE : LIFE_BLOCKED;
	}
	uint64_t length = advance(life, time);

	if (life->held.size)
		write_stretch(book, life,
			      (struct stretch){ STRETCH_RUNNABLE, .end = time, .length = length,
						.sample = &life->held });
	else if (book->is_on)
		life->stackless_runnable += length;
}

static void write_unsampled(struct life_book *book, struct life *life, uint64_t time, struct span chain)
{
	if (life->unsampled <= 0)
		return;
	write_stretch(book, life,
		      (struct stretch){ STRETCH_UNSAMPLED, .end = time, .length = (uint64_t)life->unsampled,
					.chain = chain });
	life->unsampled = 0;
}

static void count_run(const struct life_book *book, struct life *life, uint64_t time)
{
	uint64_t length = advance(life, time);

	life->unsampled += book->is_on && book->has_clock ? (int64_t)length : 0;
}

/*
 * A sample shows where a thread yields only if its run was brief, and so was the next. The last of a row may have gone
 * on to other things, and been preempted there.
 */
static void judge_offer(struct life *life)
{
	if (life->offered_time < life->brief_runs_start || !life->offered_time ||
	    life->offered_time > life->last_but_one_end)
		return;
	set_chain(&life->brief_chain, bytes_of(&life->offered_chain));
	life->offered_time = 0;
}

static void offer_chain(struct life *life, struct span chain, uint64_t time)
{
	set_chain(&life->offered_chain, chain);
	life->offered_time = time;
	judge_offer(life);
}

static void note_brief_run(struct life *life, uint64_t time, bool was_sampled)
{
	if (!life->brief_runs++)
		life->brief_runs_start = life->run_start;
	life->last_but_one_end = life->brief_run_end;
	life->brief_run_end = time;
	judge_offer(life);
	if (was_sampled)
		offer_chain(life, bytes_of(&life->last_chain), life->last_sample_time);
}

void life_switch_out(struct life_book *book, struct life *life, uint64_t time, bool is_preempted)
{
	bool is_brief = is_preempted && time - life->run_start < BRIEF_RUN;
	bool was_sampled = life->last_sample_time >= life->run_start;

	/* Even if we took it for blocked, because it was when we first looked. */
	count_run(book, life, time);
	if (life->held.size && record_cpu_mode((void *)life->held.data) == PERF_RECORD_MISC_USER)
		life->held.size = 0;
	if (is_brief)
		note_brief_run(life, time, was_sampled);
	if (!is_preempted || was_sampled || (life->brief_runs && !is_brief) ||
	    life->stackless_runnable > LONGEST_HELD_BACK)
		write_stackless_runnable(book, life, time);
	life->brief_runs *= is_brief;
	life->state = is_preempted ? LIFE_RUNNABLE : LIFE_BLOCKED;
	life->detail = (struct wait_detail){ 0 };
	life->look_time = life->wake_time = 0;
}

static void find_wake_time(struct life *life, uint64_t time)
{
	uint64_t length = time - MINIMUM(life->since, time);

	if (life->state != LIFE_BLOCKED) {
		run_queue_note_runnable(&life->run_queue, length);
		return;
	}
	uint64_t delay = run_queue_note_blocked(&life->run_queue, life->pid, life->tid, length);

	if (delay)
		life->wake_time = MINIMUM(life->wake_time ?: time, time - delay);
}

void life_switch_in(struct life_book *book, struct life *life, uint64_t time)
{
	if (life->look_time > time) {
		life->held.size = life->has_stack_from_outside ? 0 : life->held.size;
		life->detail = life->detail.holder_woke_it ? life->detail : (struct wait_detail){ 0 };
	}
	if (life->state == LIFE_UNKNOWN)
		life->state = LIFE_BLOCKED;
	if (life->state != LIFE_RUNNING && book->is_on && !book->stretches.plan->wakes)
		find_wake_time(life, time);
	if (life->state != LIFE_RUNNING)
		write_wait(book, life, time);
	life->state = LIFE_RUNNING;
	life->run_start = life->since = time;
	life->held.size = life->look_time = 0;
}

/* Leaves in `chain` the outer frames that the other has too. */
static void keep_shared_frames(struct buffer *chain, struct span other)
{
	enum { WORD = sizeof(uint64_t) };
	size_t shared = 0;

	while (shared + WORD < MINIMUM(chain->size, other.size) &&
	       !memcmp(chain->data + chain->size - shared - WORD, other.data + other.size - shared - WORD,
		       WORD))
		shared += WORD;
	if (shared)
		memmove(chain->data + WORD, chain->data + chain->size - shared, shared);
	chain->size = shared ? WORD + shared : 0;
}

void life_take_clock_sample(struct life_book *book, struct life *life, const struct sample *sample)
{
	const uint64_t alone[] = { (uint64_t)PERF_CONTEXT_USER, sample->ip };
	uint32_t user = sample_user_part(sample);
	struct span chain = { (const uint8_t *)alone,
			      sample->cpu_mode == PERF_RECORD_MISC_USER ? sizeof(alone) : 0 };

	if (user < sample->callchain_count)
		chain = (struct span){ (const uint8_t *)(sample->callchain + user),
				       (sample->callchain_count - user) * sizeof(uint64_t) };
	if (life->state == LIFE_UNKNOWN)
		life->state = LIFE_RUNNING;
	if (life->state == LIFE_RUNNING)
		count_run(book, life, sample->time);
	life->unsampled -= (int64_t)sample->period;
	/* Whatever the thread did between two samples, it did under the callers that they share. */
	if (life->unsampled > (int64_t)sample->period / 2) {
		keep_shared_frames(&life->last_chain, chain);
		write_unsampled(book, life, sample->time, bytes_of(&life->last_chain));
	}
	set_chain(&life->last_chain, chain);
	life->last_sample_time = sample->time;
	/* Only the end of a run that may yet be brief shows whether the thread is still where it waited. */
	if (!life->brief_runs || sample->time - life->run_start >= BRIEF_RUN)
		write_stackless_runnable(book, life, MAXIMUM(sample->time, life->since));
}

void life_take_probed_sample(struct life *life, const struct sample *sample)
{
	uint32_t user = sample_user_part(sample);

	offer_chain(life,
		    (struct span){ (const uint8_t *)(sample->callchain + user),
				   (sample->callchain_count - user) * sizeof(uint64_t) },
		    sample->time);
}

void life_settle(struct life_book *book, struct life *life, uint64_t time)
{
	if (life->state == LIFE_RUNNING)
		count_run(book, life, time);
	else if (life->state != LIFE_UNKNOWN)
		write_wait(book, life, time);
	write_stackless_runnable(book, life, time);
	write_unsampled(book, life, time, (struct span){ 0 });
	advance(life, time);
}

void life_destroy(struct life *life)
{
	if (!life)
		return;
	stack_probe_destroy(life->probe);
	buffer_deinit(&life->held);
	buffer_deinit(&life->last_chain);
	buffer_deinit(&life->brief_chain);
	buffer_deinit(&life->offered_chain);
	free(life);
}

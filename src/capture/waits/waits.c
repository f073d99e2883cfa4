#include "capture/waits/waits.h"

#include <errno.h>

#include "base/clock.h"
#include "capture/record/registers.h"
#include "capture/waits/life.h"
#include "capture/waits/outside.h"
#include "perfdata/side_band.h"
#include "profile/tally.h"
#include "unwind/architecture.h"

/* A wait that is shorter than the pace may end before it is looked at. */
#define BUSY_PACE NANOSECONDS_PER_MILLISECOND
#define IDLE_PACE (4 * NANOSECONDS_PER_MILLISECOND)
#define BUSY_PACE_KEPT_FOR (100 * NANOSECONDS_PER_MILLISECOND)

/* Looking must leave time to empty the rings. */
enum { MOST_LOOKS_AT_ONCE = 64 };

/* Each locks some memory. */
enum { MOST_PROBES = 32 };
#define PROBE_PACE (5 * NANOSECONDS_PER_MILLISECOND)

struct waits {
	const struct plan *plan;
	struct life_book book;
	struct hash_table lives; /* by tid */
	VECTOR(int32_t) unlooked; /* tids that have blocked since; some have woken again */
	VECTOR(int32_t) probed; /* tids that have had a probe, or are to get one */
	uint64_t last_look, last_wait; /* by CLOCK_MONOTONIC */
	struct buffer stack;
	bool was_refused;
};

struct waits *waits_create(const struct plan *plan, struct buffer *out)
{
	if (!plan->options->off_cpu)
		return NULL;
	struct waits *waits = NEW(struct waits);

	waits->plan = plan;
	waits->book = (struct life_book){ { plan, out },
					  plan->starts_at_exec && !plan->options->delay_milliseconds,
					  plan->stretch_events[STRETCH_UNSAMPLED] };
	return waits;
}

static void forget(struct waits *waits, int32_t tid)
{
	life_destroy(hash_table_remove(&waits->lives, (uint32_t)tid));
}

void waits_destroy(struct waits *waits)
{
	if (!waits)
		return;
	HASH_TABLE_FOR_EACH (slot, &waits->lives)
		life_destroy(slot->value);
	hash_table_deinit(&waits->lives);
	stretches_deinit(&waits->book.stretches);
	VECTOR_DEINIT(&waits->unlooked);
	VECTOR_DEINIT(&waits->probed);
	buffer_deinit(&waits->stack);
	free(waits);
}

/* NULL for the idle task, which waits for nothing, and for a task that has no id any more. */
static struct life *life_of(struct waits *waits, const struct sample *ids)
{
	struct life *life = ids->tid > 0 ? hash_table_get(&waits->lives, (uint32_t)ids->tid) : NULL;

	if (!life && ids->tid > 0) {
		hash_table_add(&waits->lives, (uint32_t)ids->tid, life = NEW(struct life));
		*life = (struct life){ ids->pid, ids->tid, .since = ids->time };
	}
	if (life && ids->cpu != NO_CPU)
		life->cpu = ids->cpu;
	return life;
}

/* Whether /proc has what the kernel's samples do not tell. */
static bool looks_at_every_wait(const struct plan *plan)
{
	return !plan->samples_switches || (!plan->wakes && !plan->target->is_system_wide);
}

static void hold(struct life *life, const struct record *record, uint64_t time)
{
	/* One that we made is of a wait that may have ended meanwhile. */
	bool is_made = record_cpu_mode(record) == PERF_RECORD_MISC_USER;

	if (life->has_exited || (is_made && (life->state != LIFE_BLOCKED || life->look_time != time)))
		return;
	life->held.size = 0;
	buffer_add(&life->held, record, record->size);
}

static void take_wake(struct waits *waits, const struct sample *sample)
{
	uint32_t offset = waits->plan->woken_tid_offset;
	struct life *life = offset + sizeof(uint32_t) <= sample->raw.size ?
				    hash_table_get(&waits->lives, load_u32(sample->raw.data + offset)) :
				    NULL;

	if (!life || life->state != LIFE_BLOCKED || life->wake_time)
		return;
	life->wake_time = sample->time;
	life->detail.holder = sample->tid == life->tid ? 0 : MAXIMUM(sample->tid, 0);
	life->detail.holder_woke_it = true;
}

bool waits_take_sample(struct waits *waits, const struct planned_event *event, const struct record *record)
{
	struct sample sample;

	if (!waits || (event->role == ROLE_SAMPLED && event != waits->plan->clock))
		return true;
	if (error_discard(sample_decode(event->stored ?: event->written, record, &sample)))
		return event->role == ROLE_SAMPLED;
	/* A sample that we made may come after its thread has ended. */
	bool is_made = event->role != ROLE_SAMPLED && sample.cpu_mode == PERF_RECORD_MISC_USER;
	struct life *life = is_made || event->role == ROLE_WAKES ?
				    hash_table_get(&waits->lives, (uint32_t)sample.tid) :
				    life_of(waits, &sample);

	if (event->role == ROLE_WAKES)
		take_wake(waits, &sample);
	else if (life && event->role == ROLE_WAITS)
		hold(life, record, sample.time);
	else if (life && event->role == ROLE_MADE)
		life_take_probed_sample(life, &sample);
	else if (life)
		life_take_clock_sample(&waits->book, life, &sample);
	return event->role == ROLE_SAMPLED;
}

static void follow_switch(struct waits *waits, struct life *life, uint16_t misc, uint64_t time)
{
	if (!(misc & PERF_RECORD_MISC_SWITCH_OUT)) {
		life_switch_in(&waits->book, life, time);
		return;
	}
	life_switch_out(&waits->book, life, time, misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
	if (life->state == LIFE_BLOCKED && waits->book.is_on && looks_at_every_wait(waits->plan))
		VECTOR_PUSH(&waits->unlooked, life->tid);
	if (life_is_yielding(life) && !life->probe_time && !waits->plan->samples_switches &&
	    waits->probed.count < MOST_PROBES) {
		life->probe_time = 1;
		VECTOR_PUSH(&waits->probed, life->tid);
	}
}

static void follow_fork(struct waits *waits, const struct record *record, uint64_t time)
{
	const struct target *target = waits->plan->target;
	struct task_record task;

	/* We make up a FORK for each thread that was there before. Without inheritance, a new one is never seen again. */
	if (!time || record->misc & PERF_RECORD_MISC_FORK_EXEC || target->has_cpu_list ||
	    !(waits->plan->inherits || target->is_system_wide) ||
	    error_discard(task_record_decode(record, &task)))
		return;
	forget(waits, task.tid);
	struct life *life =
		life_of(waits, &(struct sample){ .pid = task.pid, .tid = task.tid, .time = time });

	if (!life)
		return;
	life->state = LIFE_RUNNABLE;
	life->run_queue.is_in_step = true;
}

/* A thread that calls exec takes over the id of its process, whose first thread has ended by then. */
static void follow_exec(struct waits *waits, struct life *life, uint64_t time)
{
	int32_t former = 0;

	if (life->state == LIFE_RUNNING && !life->has_exited && life->run_start)
		return;
	life->state = LIFE_RUNNING;
	life->has_exited = false;
	HASH_TABLE_FOR_EACH (slot, &waits->lives) {
		const struct life *other = slot->value;

		former = other != life && other->pid == life->pid ? other->tid : former;
	}
	if (former)
		life_settle(&waits->book, hash_table_get(&waits->lives, (uint32_t)former), time);
	forget(waits, former);
}

static void follow_thread(struct waits *waits, const struct record *record, const struct sample *ids)
{
	struct life *life = life_of(waits, ids);

	if (!life)
		return;
	if (record->type == PERF_RECORD_COMM) {
		follow_exec(waits, life, ids->time);
	} else if (record->type == PERF_RECORD_EXIT) {
		life->state = LIFE_RUNNING;
		life_settle(&waits->book, life, ids->time);
		/* An event that watches a whole CPU still sees the thread leave it for good. */
		life->has_exited = true;
		if (!waits->plan->target->is_system_wide)
			forget(waits, life->tid);
	} else if (!life->has_exited) {
		follow_switch(waits, life, record->misc, ids->time);
	} else if (record->misc & PERF_RECORD_MISC_SWITCH_OUT &&
		   !(record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT)) {
		forget(waits, life->tid);
	}
}

static void start_afresh(struct waits *waits, struct life *life, uint64_t time)
{
	life->state = LIFE_UNKNOWN;
	life->since = time;
	life->held.size = life->look_time = life->wake_time = 0;
	life->detail = (struct wait_detail){ 0 };
	life->run_queue.is_in_step = false;
	VECTOR_PUSH(&waits->unlooked, life->tid);
}

void waits_follow(struct waits *waits, const struct event *layout, const struct record *record)
{
	struct sample ids;

	if (!waits)
		return;
	sample_decode_trailer(layout, record, &ids);
	if (record->type == PERF_RECORD_FORK) {
		follow_fork(waits, record, ids.time);
	} else if (record->type == PERF_RECORD_LOST) {
		waits->unlooked.count = 0;
		HASH_TABLE_FOR_EACH (slot, &waits->lives)
			start_afresh(waits, slot->value, ids.time);
	} else if (record->type != PERF_RECORD_COMM ||
		   (record->misc & PERF_RECORD_MISC_COMM_EXEC && ids.time)) {
		follow_thread(waits, record, &ids);
	}
}

void waits_switch(struct waits *waits, bool enable)
{
	if (!waits || waits->book.is_on == enable)
		return;
	const struct target *target = waits->plan->target;
	struct sample ids = { .time = clock_nanoseconds(waits->plan->clock_id), .cpu = NO_CPU };

	waits->book.is_on = enable;
	waits->unlooked.count = 0;
	for (size_t i = 0;
	     enable && target->is_attached && !target->has_cpu_list && i < target->threads.count; i++) {
		ids.pid = target->threads.items[i].pid;
		ids.tid = target->threads.items[i].tid;
		life_of(waits, &ids);
	}
	HASH_TABLE_FOR_EACH (slot, &waits->lives)
		start_afresh(waits, slot->value, ids.time);
}

void waits_cut(struct waits *waits)
{
	if (!waits)
		return;
	uint64_t now = clock_nanoseconds(waits->plan->clock_id);

	HASH_TABLE_FOR_EACH (slot, &waits->lives)
		if (!((struct life *)slot->value)->has_exited)
			life_settle(&waits->book, slot->value, now);
	stretches_flush(&waits->book.stretches, now);
}

static void make_sample(struct waits *waits, const struct life *life, const struct blocked_thread *seen,
			struct buffer *made)
{
	const struct planned_event *event = waits->plan->stretch_events[STRETCH_BLOCKED];
	const struct architecture *architecture =
		architecture_find(registers_machine(), PERF_SAMPLE_REGS_ABI_64);
	const uint64_t chain[] = { (uint64_t)PERF_CONTEXT_USER, seen->address },
		       mask = event->attribute.sample_regs_user;
	struct sample sample = { seen->address,	    seen->argument,
				 life->look_time,   .id = event->stored->ids.items[0],
				 .pid = life->pid,  .tid = life->tid,
				 .cpu = life->cpu,  .callchain_count = COUNT_OF(chain),
				 .callchain = chain };
	uint64_t values[64] = { 0 }, *value = values;

	for (unsigned number = 0; architecture && number < COUNT_OF(values); number++)
		if (mask >> number & 1)
			*value++ = number == architecture->sample_registers[architecture->stack_pointer] ?
					   seen->stack_pointer :
				   number == architecture->sample_registers[architecture->program_counter] ?
					   seen->address :
					   0;
	sample.user_registers = (struct registers){ PERF_SAMPLE_REGS_ABI_64, mask, values };
	sample.user_stack = (struct span){ (const uint8_t *)waits->stack.data, waits->stack.size };
	stretch_put_sample(made, event->written, &sample);
}

static int32_t first_known(const struct waits *waits, const struct life *life,
			   const struct blocked_thread *seen)
{
	for (const int32_t *owner = seen->owners; owner < seen->owners + COUNT_OF(seen->owners); owner++)
		if (*owner != life->tid && hash_table_get(&waits->lives, (uint32_t)*owner))
			return *owner;
	return 0;
}

static void look_at(struct waits *waits, struct life *life, struct buffer *made)
{
	/* Room for the sample's other fields. */
	enum { MOST_COPIED_BYTES = 64000 };
	uint32_t copied = waits->plan->stretch_events[STRETCH_BLOCKED]->attribute.sample_stack_user;
	struct blocked_thread seen;
	int code = outside_look(life->pid, life->tid, &seen);

	if (!code && !life->held.size)
		outside_copy_stack(life->tid, seen.stack_pointer,
				   MINIMUM(copied, (uint32_t)MOST_COPIED_BYTES), &waits->stack);
	uint64_t now = clock_nanoseconds(waits->plan->clock_id);

	waits->was_refused |= code == EPERM || code == EACCES;
	if (code == EAGAIN && life->state == LIFE_BLOCKED && !life->wake_time)
		life->wake_time = now;
	if (code)
		return;
	life->state = LIFE_BLOCKED;
	life->look_time = now;
	life->detail = (struct wait_detail){ seen.kind, first_known(waits, life, &seen) };
	life->has_stack_from_outside = !life->held.size;
	if (life->has_stack_from_outside)
		make_sample(waits, life, &seen, made);
}

static void tend_probes(struct waits *waits, struct buffer *made)
{
	size_t kept = 0;

	VECTOR_FOR_EACH (tid, &waits->probed) {
		struct life *life = hash_table_get(&waits->lives, (uint32_t)*tid);

		if (life && !life->probe)
			life->probe = stack_probe_create(waits->plan->stretch_events[STRETCH_RUNNABLE], *tid);
		if (!life || !life->probe)
			continue;
		waits->probed.items[kept++] = *tid;
		stack_probe_collect(life->probe, made);
		if (waits->book.is_on && life_is_yielding(life) && life->stackless_runnable &&
		    waits->last_look - life->probe_time > PROBE_PACE) {
			stack_probe_set(life->probe);
			life->probe_time = waits->last_wait = waits->last_look;
		}
	}
	waits->probed.count = kept;
}

void waits_look(struct waits *waits, struct buffer *made)
{
	if (!waits)
		return;
	waits->last_look = clock_nanoseconds(CLOCK_MONOTONIC);
	if (waits->unlooked.count)
		waits->last_wait = waits->last_look;
	tend_probes(waits, made);
	for (size_t looks = 0; waits->unlooked.count && looks < MOST_LOOKS_AT_ONCE;) {
		struct life *life = hash_table_get(&waits->lives,
						   (uint32_t)waits->unlooked.items[--waits->unlooked.count]);

		if (waits->book.is_on && life && !life->look_time && !life->wake_time &&
		    (life->state == LIFE_BLOCKED || life->state == LIFE_UNKNOWN)) {
			look_at(waits, life, made);
			looks++;
		}
	}
}

uint64_t waits_next_look(const struct waits *waits)
{
	if (!waits || !waits->book.is_on || !(waits->unlooked.count || looks_at_every_wait(waits->plan)))
		return UINT64_MAX;
	if (waits->unlooked.count)
		return waits->last_look;
	return waits->last_look +
	       (waits->last_look - waits->last_wait < BUSY_PACE_KEPT_FOR ? BUSY_PACE : IDLE_PACE);
}

void waits_explain(const struct waits *waits, struct notes *notes)
{
	double share = waits ? percent_of(waits->book.blocked_without_stack, waits->book.blocked) : 0;

	if (share < 5)
		return;
	notes_add(notes, "%.0f%% of the waiting time has no stack: %s%s", share,
		  waits->was_refused ?
			  "the threads may not be read from outside (see kernel.yama.ptrace_scope)" :
			  "those waits ended before they could be read from outside",
		  waits->plan->samples_switches ?
			  "" :
			  "; with kernel.perf_event_paranoid at 1, the kernel gives every stack");
}

#include "profile/wall_time.h"

#include "profile/events.h"

static bool is_in_any(const struct profile_frame *frame, const char *const *prefixes)
{
	for (; frame->binary_path && *prefixes; prefixes++)
		if (text_starts_with(path_base_name(frame->binary_path), *prefixes))
			return true;
	return false;
}

bool frame_is_in_c_library(const struct profile_frame *frame)
{
	return is_in_any(frame, (const char *const[]){ "libc.so", "libc-2.", "libpthread", "ld-musl-",
						       "[vdso", NULL });
}

bool frame_is_in_openmp(const struct profile_frame *frame)
{
	return is_in_any(frame, (const char *const[]){ "libgomp", "libomp.", "libomp-", "libiomp5", NULL });
}

static bool names_barrier(const char *name)
{
	/* A parallel region, and most loops, end with one. */
	static const char *const parts[] = { "barrier",		  "GOMP_parallel",	"GOMP_loop_end",
					     "GOMP_sections_end", "gomp_team_end",	"gomp_thread_start",
					     "__kmpc_fork_call",  "__kmp_launch_worker" };

	for (size_t i = 0; name && i < COUNT_OF(parts); i++)
		if (strstr(name, parts[i]))
			return !strstr(name, "nowait");
	return false;
}

/* A stripped runtime has names only where the program calls it, and none where its own threads start. */
bool stack_is_at_barrier(const struct profile *profile, uint32_t stack)
{
	const struct profile_frame *entry = NULL;

	STACK_FOR_EACH (each, profile, stack) {
		const struct profile_frame *frame = stack_frame(profile, each);

		if (frame_is_in_openmp(frame))
			entry = frame;
		else if (entry)
			return names_barrier(entry->name) || frame_is_in_c_library(frame);
		else if (frame->kind != FRAME_KERNEL && frame->kind != FRAME_STATE &&
			 !frame_is_in_c_library(frame))
			break;
	}
	return entry && names_barrier(entry->name);
}

uint32_t ledger_wall_time_event(struct ledger *ledger)
{
	return ledger_event(ledger,
			    (struct profile_event){ WALL_TIME_EVENT_NAME, UINT64_MAX - 1, true, true });
}

/* Returns false if there is no wall time to make. */
static bool find_clock(const struct profile *profile, uint32_t *clock)
{
	bool has_stretches = false, has_others = false;

	*clock = NO_EVENT;
	for (uint32_t i = 0; i < profile->own_event_count; i++) {
		const struct profile_event *event = &profile->events.items[i];

		if (!event_has_samples(event))
			continue;
		if (text_equal(event->name, WALL_TIME_EVENT_NAME))
			return false;
		if (stretch_kind_of(event->name))
			has_stretches = true;
		else if (*clock == NO_EVENT && event_name_is_clock(event->name))
			*clock = i;
		else
			has_others = true;
	}
	return has_stretches && (*clock != NO_EVENT || !has_others ||
				 profile_event_named(profile, UNSAMPLED_EVENT_NAME) != NO_EVENT);
}

static bool has_openmp(const struct profile *profile)
{
	VECTOR_FOR_EACH (frame, &profile->frames)
		if (frame_is_in_openmp(*frame))
			return true;
	return false;
}

bool ledger_add_wall_time(struct ledger *ledger, const struct profile *profile, struct wall_rows *rows)
{
	static const char *const states[STRETCH_LIMIT] = { NULL, WAITING_FRAME_NAME, RUNNABLE_FRAME_NAME,
							   UNSAMPLED_FRAME_NAME };
	uint32_t clock;

	if (!find_clock(profile, &clock))
		return false;
	uint32_t wall_time = ledger_wall_time_event(ledger);
	bool finds_barriers = has_openmp(profile);
	AUTO_LEDGER_WRITER writer;

	ledger_writer_init(&writer, ledger);
	if (rows)
		VECTOR_RESIZE(rows, profile->row_limit);
	VECTOR_FOR_EACH (each, &profile->rows) {
		const struct profile_row *row = *each;
		enum stretch_kind kind = stretch_kind_of(profile->events.items[row->event].name);
		struct profile_row key = { row->place, row->details, wall_time, row->thread, row->stack };

		if (!kind && row->event != clock)
			continue;
		if (finds_barriers && stack_is_at_barrier(profile, row->stack))
			key.stack = ledger_state(&writer, key.stack, BARRIER_FRAME_NAME);
		if (kind)
			key.stack = ledger_state(&writer, key.stack, states[kind]);
		struct profile_row *sum = ledger_row(&writer, key);

		if (sum)
			ledger_count(sum,
				     &(struct row_increase){ row->tally, row->squares, row->first_seen });
		if (rows)
			rows->items[row->number] = sum;
	}
	return true;
}

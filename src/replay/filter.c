#include "replay/filter.h"

bool filter_is_empty(const struct filter *filter)
{
	return !filter->comms.count && !filter->processes.count && !filter->pids.count &&
	       !filter->tids.count && !filter->cpus.count && !filter->times.count && !filter->side &&
	       !filter_needs_location(filter);
}

bool filter_accepts_time(const struct filter *filter, uint64_t time)
{
	if (!filter->times.count || time == NO_TIME || !time)
		return true;
	VECTOR_FOR_EACH (range, &filter->times)
		if (time >= range->first && time <= range->last)
			return true;
	return false;
}

static bool accepts_number(const struct number_ranges *ranges, uint32_t number)
{
	return !ranges->count || number_ranges_contain(ranges, number);
}

/* The kernel keeps 15 bytes of a name, so a longer one that was typed matches on those. */
static bool is_comm(const char *wanted, const char *comm)
{
	enum { KEPT_BYTES = 15 };

	return comm &&
	       (text_equal(wanted, comm) || (strlen(comm) == KEPT_BYTES && text_starts_with(wanted, comm)));
}

static bool accepts_comm(const struct string_list *comms, const char *comm)
{
	VECTOR_FOR_EACH (wanted, comms)
		if (is_comm(*wanted, comm))
			return true;
	return !comms->count;
}

static bool lists_pid(const struct string_list *processes, int32_t pid)
{
	uint64_t number;

	VECTOR_FOR_EACH (wanted, processes)
		if (text_to_unsigned(*wanted, 10, &number) && number == (uint32_t)pid)
			return true;
	return false;
}

bool filter_accepts_thread(const struct filter *filter, int32_t pid, int32_t tid, const char *comm,
			   const char *process_comm)
{
	return accepts_number(&filter->pids, (uint32_t)pid) && accepts_number(&filter->tids, (uint32_t)tid) &&
	       accepts_comm(&filter->comms, comm) &&
	       (accepts_comm(&filter->processes, process_comm) || accepts_comm(&filter->processes, comm) ||
		lists_pid(&filter->processes, pid));
}

void filter_cut_stretch(const struct filter *filter, struct item *item)
{
	struct sample *sample = &item->sample;

	if (!filter->times.count || !event_is_stretch(item->event))
		return;
	uint64_t start = sample->time - MINIMUM(sample->period, sample->time), end = 0, length = 0;

	VECTOR_FOR_EACH (range, &filter->times) {
		uint64_t from = MAXIMUM(start, range->first), to = MINIMUM(sample->time, range->last);

		length += from < to ? to - from : 0;
		end = from < to ? MAXIMUM(end, to) : end;
	}
	if (length) {
		sample->time = end;
		sample->period = MINIMUM(sample->period, length);
	}
}

bool filter_accepts_context(const struct filter *filter, const struct item *item)
{
	const struct thread_view *thread = item->thread;

	return filter_accepts_time(filter, item->sample.time) &&
	       (!filter->side || filter->side & side_of_cpu_mode(item->sample.cpu_mode)) &&
	       accepts_number(&filter->cpus, item->sample.cpu) &&
	       filter_accepts_thread(filter, thread->pid, thread->tid, thread->comm, thread->process_comm);
}

bool filter_needs_location(const struct filter *filter)
{
	return filter->binaries.count || filter->symbols.count;
}

static bool accepts_symbol(const struct filter *filter, const char *name, uint64_t address)
{
	uint64_t start, range = MAXIMUM(filter->address_range, UINT64_C(1));

	VECTOR_FOR_EACH (wanted, &filter->symbols) {
		if (name && text_equal(*wanted, name))
			return true;
		if (text_to_unsigned(*wanted, 16, &start) && address - start < range)
			return true;
	}
	return !filter->symbols.count;
}

bool filter_accepts_code(const struct filter *filter, const char *binary_path, const char *binary_name,
			 const char *name, uint64_t address)
{
	return (!filter->binaries.count ||
		(binary_path && string_list_contains(&filter->binaries, binary_path)) ||
		(binary_name && string_list_contains(&filter->binaries, binary_name))) &&
	       accepts_symbol(filter, name, address);
}

bool filter_accepts_location(const struct filter *filter, const struct frame *location)
{
	struct binary *binary = filter->binaries.count ? location->binary : NULL;

	return filter_accepts_code(filter, binary ? binary_name(binary) : NULL,
				   binary ? binary_short_name(binary) : NULL, location->name,
				   location->address);
}

void filter_deinit(struct filter *filter)
{
	string_list_deinit(&filter->comms);
	string_list_deinit(&filter->binaries);
	string_list_deinit(&filter->symbols);
	string_list_deinit(&filter->processes);
	number_ranges_deinit(&filter->pids);
	number_ranges_deinit(&filter->tids);
	number_ranges_deinit(&filter->cpus);
	VECTOR_DEINIT(&filter->times);
}

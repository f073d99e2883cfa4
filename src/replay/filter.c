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

	return text_equal(wanted, comm) || (strlen(comm) == KEPT_BYTES && text_starts_with(wanted, comm));
}

static bool accepts_comm(const struct string_list *comms, const struct thread_view *thread)
{
	VECTOR_FOR_EACH (wanted, comms)
		if (is_comm(*wanted, thread->comm))
			return true;
	return !comms->count;
}

static bool is_process(const char *wanted, const struct thread_view *thread)
{
	uint64_t pid;

	if (text_to_unsigned(wanted, 10, &pid) && pid == (uint32_t)thread->pid)
		return true;
	return is_comm(wanted, thread->process_comm) || is_comm(wanted, thread->comm);
}

static bool accepts_process(const struct string_list *processes, const struct thread_view *thread)
{
	VECTOR_FOR_EACH (wanted, processes)
		if (is_process(*wanted, thread))
			return true;
	return !processes->count;
}

bool filter_accepts_context(const struct filter *filter, const struct item *item)
{
	const struct thread_view *thread = item->thread;

	return filter_accepts_time(filter, item->sample.time) &&
	       (!filter->side || filter->side & side_of_cpu_mode(item->sample.cpu_mode)) &&
	       accepts_number(&filter->cpus, item->sample.cpu) &&
	       accepts_number(&filter->pids, (uint32_t)thread->pid) &&
	       accepts_number(&filter->tids, (uint32_t)thread->tid) && accepts_comm(&filter->comms, thread) &&
	       accepts_process(&filter->processes, thread);
}

bool filter_needs_location(const struct filter *filter)
{
	return filter->binaries.count || filter->symbols.count;
}

static bool accepts_symbol(const struct filter *filter, const struct frame *location)
{
	uint64_t address, range = MAXIMUM(filter->address_range, UINT64_C(1));

	VECTOR_FOR_EACH (wanted, &filter->symbols) {
		if (location->name && text_equal(*wanted, location->name))
			return true;
		if (text_to_unsigned(*wanted, 16, &address) && location->address - address < range)
			return true;
	}
	return !filter->symbols.count;
}

bool filter_accepts_location(const struct filter *filter, const struct frame *location)
{
	if (filter->binaries.count &&
	    !(location->binary &&
	      (string_list_contains(&filter->binaries, binary_short_name(location->binary)) ||
	       string_list_contains(&filter->binaries, binary_name(location->binary)))))
		return false;
	return accepts_symbol(filter, location);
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

#include "perfdata/counts/sheet.h"

#include "base/text.h"

void count_sheet_begin_round(struct count_sheet *sheet)
{
	sheet->previous_time = sheet->time;
	VECTOR_FOR_EACH (event, &sheet->events)
		VECTOR_FOR_EACH (cell, &event->cells)
			cell->previous = cell->total;
}

void count_sheet_deinit(struct count_sheet *sheet)
{
	VECTOR_FOR_EACH (event, &sheet->events) {
		free(event->name);
		free(event->unit);
		free(event->cgroup);
		free(event->pmu_name);
		VECTOR_DEINIT(&event->cells);
	}
	VECTOR_DEINIT(&sheet->events);
	VECTOR_DEINIT(&sheet->cpus);
	VECTOR_DEINIT(&sheet->threads);
}

static uint64_t growth(uint64_t from, uint64_t to)
{
	return to > from ? to - from : 0;
}

struct counter_reading count_cell_change(const struct counted_event *event, const struct count_cell *cell)
{
	return (struct counter_reading){
		.value = growth(event->is_snapshot ? 0 : cell->previous.value, cell->total.value),
		.enabled = growth(cell->previous.enabled, cell->total.enabled),
		.running = growth(cell->previous.running, cell->total.running),
	};
}

const char *counted_event_name_within_core(const struct counted_event *event)
{
	const char *slash = strchr(event->name, '/');
	bool is_core = text_starts_with(event->name, "cpu_") || text_starts_with(event->name, "armv") ||
		       text_starts_with(event->name, "apple_");

	return slash && is_core ? slash + 1 : NULL;
}

#include "output/counts/readings.h"

#include <inttypes.h>

#include "base/escape.h"
#include "perfdata/counts/stat_reader.h"
#include "perfdata/record_stream.h"

struct printer {
	struct stat_reader reader;
	struct sink *sink;
	struct buffer text;
};

static struct error *take_record(void *context, const struct record *record)
{
	struct printer *printer = context;
	const struct count_sheet *sheet = &printer->reader.sheet;
	bool is_cumulative = printer->reader.style.grouping == COUNTS_IN_TOTAL; /* as in perf */

	TRY(stat_reader_add(&printer->reader, record));
	if (!printer->reader.has_round_ended)
		return NULL;
	VECTOR_FOR_EACH (event, &sheet->events) {
		VECTOR_FOR_EACH (cell, &event->cells) {
			struct counter_reading shown =
				is_cumulative ? cell->total : count_cell_change(event, cell);

			buffer_printf(&printer->text,
				      "%3d %8d %15" PRIu64 " %15" PRIu64 " %15" PRIu64 " %15" PRIu64 " ",
				      cell->cpu, sheet->threads.items[cell->thread].tid, shown.value,
				      shown.enabled, shown.running, sheet->time);
			escape_terminal(&printer->text, event->name, strlen(event->name));
			buffer_add_char(&printer->text, '\n');
		}
	}
	return sink_flush(printer->sink, &printer->text);
}

struct error *readings_print(struct recording *recording, struct sink *sink)
{
	struct printer printer = { .sink = sink };

	stat_reader_init(&printer.reader, recording);
	buffer_printf(&printer.text, "CPU   THREAD %15s %15s %15s %15s EVENT\n", "VAL", "ENA", "RUN", "TIME");
	struct error *error = recording_for_each_record(recording, take_record, &printer);

	buffer_deinit(&printer.text);
	stat_reader_deinit(&printer.reader);
	return error;
}

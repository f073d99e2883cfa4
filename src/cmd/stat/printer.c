#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "cmd/stat/settings.h"

struct error *stat_printer_open(struct stat_printer *printer, const struct stat_settings *settings,
				bool is_live)
{
	const char *path = settings->output_path;
	int descriptor = settings->output_descriptor;

	*printer = (struct stat_printer){ settings, settings->layout, settings->table };
	printer->layout.metrics = &printer->metrics;
	/* As in perf, unless that would hide counts that were asked for. */
	if (settings->metrics.is_topdown && !settings->has_chosen_rows)
		printer->layout.metrics_only = !settings->counted.events.count && !settings->detail;
	printer->table.topology = &printer->topology;
	if (printer->layout.separator && text_equal(printer->layout.separator, "\\t"))
		printer->layout.separator = "\t";
	if (printer->layout.separator && printer->layout.is_json)
		return error_usage("-x and -j exclude each other");
	if (path && descriptor != STDERR_FILENO)
		return error_usage("-o and --log-fd exclude each other");
	if (descriptor != STDERR_FILENO && fcntl(descriptor, F_GETFD) < 0)
		return error_usage("--log-fd: descriptor %d is not open", descriptor);
	if (!path || text_equal(path, "-")) {
		sink_init(&printer->sink, descriptor,
			  descriptor == STDERR_FILENO ? "standard error" : "--log-fd");
		return NULL;
	}
	printer->is_unused_file = true;
	/* Intervals are to be read as they come. */
	return sink_open(&printer->sink, path, 0666 | (is_live || settings->appends ? SINK_IN_PLACE : 0));
}

static struct error *begin_file(struct stat_printer *printer)
{
	AUTO_BUFFER text = { 0 };
	time_t now = time(NULL);
	struct stat status;
	char date[32];

	printer->is_unused_file = false;
	if (!printer->settings->appends && printer->sink.owns_descriptor &&
	    !fstat(printer->sink.descriptor, &status) && S_ISREG(status.st_mode) &&
	    ftruncate(printer->sink.descriptor, 0))
		return error_system(errno, "cannot write %s", printer->sink.name);
	if (!printer->layout.is_json && ctime_r(&now, date))
		buffer_printf(&text, "# started on %s\n", date);
	return sink_flush(&printer->sink, &text);
}

static struct error *print(struct stat_printer *printer, struct buffer *text)
{
	if (printer->settings->quiet)
		return NULL;
	if (printer->is_unused_file)
		TRY(begin_file(printer));
	/* The names in it are escaped already, and --interval-clear must reach the terminal. */
	printer->sink.is_terminal = false;
	return sink_flush(&printer->sink, text);
}

struct error *stat_print_interval(struct stat_printer *printer, const struct count_sheet *sheet)
{
	AUTO_COUNT_TABLE table = { 0 };
	AUTO_BUFFER text = { 0 };

	TRY(count_table_init(&table, sheet, &printer->table, COUNTS_OF_ROUND));
	stat_text_add_interval(&text, &table, &printer->layout, sheet->time, printer->intervals++);
	return print(printer, &text);
}

struct error *stat_print_summary(struct stat_printer *printer, const struct count_table *table,
				 const struct stat_summary *summary)
{
	AUTO_BUFFER text = { 0 };

	printer->layout.marks_summary = printer->intervals && !printer->settings->omits_summary_mark;
	stat_text_add_summary(&text, table, &printer->layout, summary);
	return print(printer, &text);
}

struct error *stat_printer_close(struct stat_printer *printer, struct error *error)
{
	if (!printer->is_unused_file && (!error || error->kind == ERROR_DAMAGE))
		error = error_first(sink_finish(&printer->sink), error);
	VECTOR_DEINIT(&printer->topology);
	metric_plan_deinit(&printer->metrics);
	sink_deinit(&printer->sink);
	return error;
}

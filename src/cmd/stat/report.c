/* `stat report`. */
#include "cmd/stat/settings.h"
#include "cmd/support/reader.h"
#include "perfdata/counts/stat_reader.h"
#include "perfdata/record_stream.h"

struct report {
	const struct stat_settings *settings;
	struct recording *recording;
	struct stat_reader reader;
	struct stat_printer printer;
	uint64_t rounds;
};

static struct error *print_totals(struct report *report)
{
	AUTO_COUNT_TABLE table = { 0 };
	AUTO_BUFFER subject = { 0 };

	TRY(count_table_init(&table, &report->reader.sheet, &report->printer.table, COUNTS_SINCE_START));
	buffer_add_char(&subject, '\'');
	/* As in perf, whose streams do not carry it. */
	if (!report->recording->is_pipe_mode)
		string_list_join(&report->recording->features.command_line, " ", &subject);
	buffer_add_string(&subject, subject.size > 1 ? "'" : "pipe'");
	return stat_print_summary(&report->printer, &table,
				  &(struct stat_summary){ buffer_string(&subject) });
}

static struct error *take_record(void *context, const struct record *record)
{
	struct report *report = context;
	const struct stat_reader *reader = &report->reader;
	struct count_style *style = &report->printer.table.style;

	TRY(stat_reader_add(&report->reader, record));
	if (!reader->has_round_ended)
		return NULL;
	report->rounds++;
	if (!report->settings->has_grouping) {
		style->grouping = reader->style.grouping;
		style->cache_level = reader->style.cache_level;
	}
	style->scales = report->settings->table.style.scales && reader->style.scales;
	if (reader->style.interval_milliseconds && !reader->is_round_final)
		return stat_print_interval(&report->printer, &reader->sheet);
	return report->printer.intervals ? NULL : print_totals(report);
}

static struct error *print_all(struct report *report, struct notes *notes)
{
	const struct recording *recording = report->recording;
	struct stat_printer *printer = &report->printer;

	TRY(stat_printer_open(printer, report->settings, false));
	/* Most groupings do without it, and the others say what is missing. */
	if (error_discard(cpu_topology_from_features(&printer->topology, &recording->features)))
		VECTOR_DEINIT(&printer->topology);
	TRY(metric_plan_for_sheet(&printer->metrics, &report->settings->metrics, &report->reader.sheet,
				  notes));
	TRY(recording_for_each_record(report->recording, take_record, report));
	if (!report->rounds)
		return error_create(
			"%s holds no counts: 'brisk stat record' stores those, and 'brisk report' reads samples",
			recording->name);
	return printer->intervals && report->settings->adds_summary ? print_totals(report) : NULL;
}

/* Such options get here by preceding the word "report". */
static bool asks_for_counting(const struct stat_settings *settings)
{
	const struct target_options *target = &settings->counting.target;

	return settings->chosen_pmu || settings->counted.events.count || settings->detail ||
	       settings->each_cgroup.count || target->all_cpus || target->cpus || target->pids.count ||
	       target->tids.count || settings->repeats != 1 || settings->counting.interval_milliseconds;
}

struct error *stat_report(struct stat_settings *settings, struct invocation *invocation)
{
	const char *path = reader_input_path(&(struct reader_settings){ .input = settings->recording_path });
	struct report report = { settings };

	if (asks_for_counting(settings))
		return error_usage(
			"a report shows what was recorded: it takes no events, targets, repeats or intervals");
	TRY(recording_open(path, invocation->notes, &report.recording));
	stat_reader_init(&report.reader, report.recording);
	struct error *error = stat_printer_close(&report.printer, print_all(&report, invocation->notes));

	stat_reader_deinit(&report.reader);
	recording_destroy(report.recording);
	return error;
}

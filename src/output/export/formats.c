#include "output/export/format.h"

static const struct export_format formats[] = {
	{ "pprof", "profile.pb.gz", .write_profile = export_pprof, .is_binary = true, .holds_lines = true },
	{ "speedscope", "profile.speedscope.json", .write_profile = export_speedscope,
	  .holds_one_event = true },
	{ "firefox", "profile.firefox.json", .write_samples = export_firefox, .holds_one_event = true },
	{ "trace-event", "trace.json", .write_samples = export_trace_events },
	{ "jsonl", "-", export_json_totals, export_json_lines, .holds_lines = true },
	{ "csv", "-", export_csv_totals, export_csv, .holds_lines = true },
	{ "sqlite", "profile.sqlite", export_sqlite_totals, export_sqlite, .holds_lines = true,
	  .is_binary = true },
	{ "gmon", "gmon.out", .write_samples = export_gmon, .holds_one_event = true, .is_binary = true },
};

struct error *export_format_find(const char *name, const struct export_format **out)
{
	AUTO_STRING_LIST names = { 0 };
	AUTO_BUFFER list = { 0 };

	for (*out = formats; *out < formats + COUNT_OF(formats); ++*out) {
		if (name && text_equal((*out)->name, name))
			return NULL;
		string_list_add(&names, (*out)->name);
	}
	string_list_join(&names, ", ", &list);
	return error_usage("--format must be one of %s", buffer_string(&list));
}

struct error *export_collect(const struct export_job *job, const struct ledger_options *options,
			     struct sample_collector like, struct profile **out)
{
	AUTO_LEDGER *ledger = ledger_create(options);
	AUTO_SAMPLE_COLLECTOR collector;

	sample_collector_init(&collector, ledger, job->recording);
	collector.receive = like.receive;
	collector.context = like.context;
	struct consumer consumer = sample_collector_consumer(&collector);
	struct error *error = job->run(job->context, &consumer);

	*out = ledger_profile(ledger);
	return error;
}

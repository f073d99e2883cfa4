/* The formats of `export`. Adding one is a file with one function, and a row in formats.c. */
#pragma once

#include "base/json.h"
#include "base/sink.h"
#include "perfdata/rank.h"
#include "perfdata/recording.h"
#include "profile/collector.h"
#include "profile/events.h"

struct export_job {
	struct sink *sink;
	struct notes *notes;
	const char *title;
	uint32_t rank; /* NO_RANK if the input has none, or has several */
	bool has_lines;

	/* The rest is for formats of single samples. */
	const struct recording *recording;
	/* Runs the pipeline, once. After an error what preceded it was delivered: finish the output. */
	struct error *(*run)(void *context, const struct consumer *consumer);
	void *context;
};

/* `event` is NO_EVENT for all. */
typedef struct error *profile_exporter(const struct export_job *job, const struct profile *profile,
				       uint32_t event);
typedef struct error *sample_exporter(const struct export_job *job);

/* A format holds totals by stack, which any input gives, or single samples. One that can do both holds those of a recording. */
struct export_format {
	const char *name, *usual_file;
	profile_exporter *write_profile;
	sample_exporter *write_samples;
	bool holds_one_event, is_binary, holds_lines;
};

MUST_USE struct error *export_format_find(const char *name, const struct export_format **out);

profile_exporter export_pprof, export_speedscope, export_json_totals, export_csv_totals, export_sqlite_totals;
sample_exporter export_firefox, export_trace_events, export_json_lines, export_csv, export_sqlite,
	export_gmon, export_perf_json;

/* Runs the job with a collector of which `receive` and `context` may be set. Gives a profile also on error. */
MUST_USE struct error *export_collect(const struct export_job *job, const struct ledger_options *options,
				      struct sample_collector like, struct profile **out);

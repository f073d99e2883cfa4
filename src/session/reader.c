/* Settings, and reading a recording. */
#include "session/reader.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/findings.h"
#include "base/file.h"
#include "perfdata/counts/topology.h"
#include "symbols/kernel/guest.h"
#include "tracefmt/catalog.h"

#ifdef __SANITIZE_ADDRESS__
enum { LOOKS_FOR_LEAKS = true };
#else
enum { LOOKS_FOR_LEAKS = false };
#endif

void reader_settings_init(struct reader_settings *settings)
{
	settings->symbols.demangle = true;
	settings->stacks.most_frames = UINT32_MAX;
}

void reader_settings_deinit(struct reader_settings *settings)
{
	filter_deinit(&settings->filter);
	number_ranges_deinit(&settings->sockets);
}

const char *reader_input_path(const struct reader_settings *settings)
{
	struct stat status;

	if (settings->input)
		return settings->input;
	return !fstat(STDIN_FILENO, &status) && S_ISFIFO(status.st_mode) ? "-" : "perf.data";
}

unsigned reader_jobs(const struct reader_settings *settings)
{
	return settings->jobs ? (unsigned)settings->jobs : parallel_default_jobs();
}

static struct error *check_cpu_filter(const struct filter *filter, const struct recording *recording)
{
	VECTOR_FOR_EACH (event, &recording->events)
		if (event_has(*event, PERF_SAMPLE_CPU))
			return NULL;
	return filter->cpus.count ?
		       error_create(
			       "%s does not say on which CPU each sample was taken; record with --sample-cpu, or choose no CPUs",
			       recording->name) :
		       NULL;
}

static struct error *keep_cpus_of_sockets(struct filter *filter, const struct number_ranges *sockets,
					  const struct recording *recording)
{
	struct cpu_topology topology = { 0 };
	struct number_ranges kept = { 0 };
	struct error *error = cpu_topology_from_features(&topology, &recording->features);

	for (uint32_t cpu = 0; cpu < topology.count; cpu++)
		if (number_ranges_contain(sockets, (uint32_t)topology.items[cpu].socket) &&
		    (!filter->cpus.count || number_ranges_contain(&filter->cpus, cpu)))
			VECTOR_PUSH(&kept, (struct number_range){ cpu, cpu });
	VECTOR_DEINIT(&topology);
	number_ranges_deinit(&filter->cpus);
	filter->cpus = kept;
	if (error || kept.count)
		return error;
	return error_create("--socket-filter: %s knows no such CPU; --header-only -I shows the sockets",
			    recording->name);
}

static void note_events(const struct recording *recording, struct notes *notes)
{
	VECTOR_FOR_EACH (event, &recording->events)
		notes_add(notes, "%s has the event %s", recording->name, (*event)->name);
}

static void note_what_was_read(const struct reader *reader)
{
	const struct binary_store *store = replay_binaries(reader->replay);

	notes_add(reader->host.notes, "%s has %" PRIu64 " samples and maps %zu binaries", reader->name,
		  replay_totals(reader->replay)->samples, binary_store_count(store));
	for (size_t i = 0; i < binary_store_count(store); i++) {
		struct binary *binary = binary_store_at(store, i);
		const char *path = binary_file_used(binary);

		if (path)
			notes_add(reader->host.notes, "%s was read from %s", binary_name(binary), path);
	}
}

static struct error *check_symbol_options(const struct symbol_options *options)
{
	const char *const files[] = { options->vmlinux, options->kallsyms };
	struct stat status;

	for (size_t i = 0; i < COUNT_OF(files); i++) {
		AUTO_CLOSE int descriptor = -1;

		if (files[i])
			TRY(error_prefix(file_open_regular(files[i], &descriptor),
					 i ? "--kallsyms" : "--vmlinux"));
	}
	if (options->symfs && *options->symfs && (stat(options->symfs, &status) || !S_ISDIR(status.st_mode)))
		return error_create("--symfs: %s is not a folder", options->symfs);
	return guest_files_check(&options->guest);
}

struct error *reader_take_recording(struct reader *reader, struct recording *recording,
				    struct reader_settings *settings, const struct reader_host *host)
{
	*reader = (struct reader){
		.name = recording->name,
		.recording = recording,
		.host = *host,
		.options = { reader_jobs(settings), settings->symbols, settings->stacks, &settings->filter },
	};
	reader->options.symbols.cache_folder = host->cache_folder;
	reader->options.symbols.show_downloads = host->show_downloads;
	reader->options.keeps_file_order = settings->keeps_file_order;
	reader->options.stitches_branches = settings->stitches_branches;
	reader->is_verbose = settings->is_verbose;
	recording_name_tracepoints(recording);
	if (reader->is_verbose)
		note_events(recording, host->notes);
	TRY(sample_gate_init(&reader->options.gate, &settings->gate, recording));
	if (settings->sockets.count)
		TRY(keep_cpus_of_sockets(&settings->filter, &settings->sockets, recording));
	TRY(check_symbol_options(&settings->symbols));
	TRY(check_cpu_filter(&settings->filter, recording));
	if (settings->filter.address_range && !settings->filter.symbols.count)
		return error_usage("--addr-range widens the addresses in --symbols; give some");
	settings->filter.times.count = 0;
	return settings->times ? filter_add_times(&settings->filter, settings->times, recording) : NULL;
}

struct error *reader_refuse_counts(const struct reader *reader)
{
	if (!reader->recording || !reader->recording->features.present[FEATURE_STAT])
		return NULL;
	return error_create(
		"%s holds the counts of 'stat record', and no samples; read it with 'brisk stat report'",
		reader->name);
}

struct error *reader_run(struct reader *reader, const struct consumer *consumer)
{
	struct replay_options options = reader->options;
	const struct reader_host *host = &reader->host;
	bool tells_host = host->progress && !reader->hide_progress && !options.progress;

	if (tells_host) {
		options.progress = host->progress;
		options.progress_context = host->progress_context;
	}
	reader->replay = replay_create(reader->recording, &options, host->notes);
	struct error *error = replay_run(reader->replay, consumer);

	if (tells_host)
		host->end_progress(host->progress_context);
	if (reader->is_verbose)
		note_what_was_read(reader);
	if (!reader->hide_findings && (!error || error->kind != ERROR_STOP)) {
		AUTO_FINDINGS findings = { 0 };

		findings_collect(&findings, reader->recording, reader->replay);
		findings_add_notes(&findings, host->notes);
	}
	return error;
}

void reader_deinit(struct reader *reader)
{
	sample_collector_deinit(&reader->collector);
	VECTOR_DEINIT(&reader->wall_rows);
	ledger_destroy(reader->ledger);
	if (reader->ends_process && reader->replay && !LOOKS_FOR_LEAKS)
		binary_store_end_downloads(replay_binaries(reader->replay));
	else
		replay_destroy(reader->replay);
	recording_destroy(reader->recording);
	reduction_deinit(&reader->stored);
	error_discard(reader->damage);
	*reader = (struct reader){ 0 };
}

#include "cmd/support/reduction_input.h"

#include <unistd.h>

#include "analysis/cluster/encoding.h"
#include "analysis/cluster/reducer.h"
#include "base/file.h"

struct error *reduce_recording(struct reader *reader, const struct rank *rank, struct reduction *out)
{
	const struct recording *recording = reader->recording;
	struct rank recorded_rank;

	TRY(reader_refuse_counts(reader));
	if (!rank)
		TRY(error_prefix(rank_read(&recording->features, &recorded_rank), "%s", recording->name));
	CLEANUP(reducer_deinit) struct reducer reducer;

	reducer_init(&reducer, recording, !filter_is_empty(reader->options.filter));
	struct consumer consumer = reducer_consumer(&reducer);

	TRY(reader_run(reader, &consumer));
	reducer_conclude(&reducer, reader->replay, rank ? *rank : recorded_rank, out);
	return NULL;
}

struct error *reduce_whole_recording(struct reader *reader, const struct rank *rank, struct reduction *out)
{
	const struct recording *recording = reader->recording;

	/* A recording in pipe mode shows only at its end that it was cut. */
	if (!recording->is_cut_short)
		TRY(reduce_recording(reader, rank, out));
	if (!recording->is_cut_short)
		return NULL;
	reduction_deinit(out);
	return error_create(
		"%s is damaged: it is truncated or unfinished; `brisk reduce` saves what it holds",
		recording->name);
}

struct error *reduction_input_accept(const struct reduction *reduction, const char *name,
				     const struct reader_settings *settings, struct invocation *invocation)
{
	static const struct option *const tables[] = { symbol_lookup_options, stack_walk_options };
	const struct filter *filter = &settings->filter;
	const char *needs_samples = settings->times	  ? "time" :
				    filter->cpus.count	  ? "cpu" :
				    filter->side	  ? "side" :
				    filter->address_range ? "addr-range" :
							    NULL;
	const char *reason = "needs a recording, and %s is a summary; give it to `reduce`";

	for (size_t i = 0; i < COUNT_OF(tables); i++)
		TRY(invocation_refuse_options(invocation, tables[i], reason, name));
	if (needs_samples)
		return error_append(error_usage("--%s ", needs_samples), reason, name);
	if (reduction->sources.count > 1 &&
	    (filter->pids.count || filter->tids.count || filter->processes.count))
		return error_usage(
			"%s is merged, and keeps only the names of threads; choose them with --comms", name);
	if (reduction->sources.count > 1)
		reduction_note_missing_ranks(reduction, name, invocation->notes);
	reduction_note_losses(reduction, name, invocation->notes);
	return NULL;
}

struct error *check_summary_output(const char *path)
{
	AUTO_CLOSE int descriptor = -1;
	uint8_t magic[8];

	if (!error_discard(file_open_regular(path, &descriptor)) &&
	    read(descriptor, magic, sizeof(magic)) == sizeof(magic) &&
	    recording_has_magic((struct span){ magic, sizeof(magic) }))
		return error_usage(
			"%s is a recording, which a summary would replace; name another file with -o", path);
	return reduction_check_output(path);
}

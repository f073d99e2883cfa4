#include "session/stored.h"

/* A tree of a few bytes can stand for very many frames. */
enum { FREELY_EXPANDED_FRAMES = 1 << 26, FRAMES_FOR_EACH_STACK = 256, MOST_EXPANDED_FRAMES = 1 << 28 };

static const char *const kind_names[] = {
	[INPUT_SUMMARY] = "a summary",
	[INPUT_SCRIPT_TEXT] = "the text of `script`",
	[INPUT_FOLDED] = "folded stacks",
};

struct error *reader_needs_recording(const struct reader *reader, const char *what)
{
	return reader->recording ? NULL :
				   error_usage("%s needs a recording, and %s is %s", what, reader->name,
					       kind_names[reader->kind]);
}

static struct error *check_expanded_size(const struct reader *reader)
{
	const struct profile *profile = reader->stored.profile;
	AUTO_FREE uint32_t *depths = NEW_ARRAY(uint32_t, profile->stacks.count);
	uint64_t frames = 0,
		 limit = FREELY_EXPANDED_FRAMES + (uint64_t)FRAMES_FOR_EACH_STACK * profile->rows.count;

	limit = MINIMUM(limit, (uint64_t)MOST_EXPANDED_FRAMES);
	for (size_t i = EMPTY_STACK + 1; i < profile->stacks.count; i++)
		depths[i] = depths[profile->stacks.items[i].caller] + 1;
	VECTOR_FOR_EACH (row, &profile->rows)
		frames += depths[(*row)->stack];
	if (frames <= limit)
		return NULL;
	return error_create(
		"%s: its stacks have more than the limit of %d million frames together; reduce with a lower --max-stack",
		reader->name, (int)(limit / 1000000));
}

/* Text and summaries of version 1 do not name processes, but their main threads do, by their latest names. */
static void name_processes(struct profile *profile)
{
	CLEANUP(hash_table_deinit) struct hash_table names = { 0 };

	VECTOR_FOR_EACH (row, &profile->rows) {
		const struct profile_thread *thread = row_thread(profile, *row);

		if (thread->pid != PROFILE_NO_ID && thread->pid == thread->tid && thread->comm)
			hash_table_put(&names, (uint32_t)thread->pid, (void *)thread->comm);
	}
	VECTOR_FOR_EACH (thread, &profile->threads) {
		bool is_main = thread->pid != PROFILE_NO_ID && thread->pid == thread->tid;

		if (!thread->process_comm)
			thread->process_comm =
				is_main ? thread->comm : hash_table_get(&names, (uint32_t)thread->pid);
	}
}

/* The option that asks for something which one of the threads does not say, or NULL. */
static const char *unanswerable_option(const struct profile *profile, const struct filter *filter)
{
	bool names_processes = false, numbers_processes = false;
	uint64_t pid;

	VECTOR_FOR_EACH (wanted, &filter->processes)
		*(text_to_unsigned(*wanted, 10, &pid) ? &numbers_processes : &names_processes) = true;
	VECTOR_FOR_EACH (thread, &profile->threads) {
		if (filter->comms.count && !thread->comm)
			return "--comms";
		if (filter->tids.count && thread->tid == PROFILE_NO_ID)
			return "--tid";
		if (filter->pids.count && thread->pid == PROFILE_NO_ID)
			return "--pid";
		if ((numbers_processes && thread->pid == PROFILE_NO_ID) ||
		    (names_processes && !thread->process_comm))
			return "--process";
	}
	return NULL;
}

static struct error *check_thread_filters(const struct reader *reader, const struct filter *filter)
{
	const char *option = unanswerable_option(reader->stored.profile, filter);

	if (!option)
		return NULL;
	if (reader->stored.sources.count > 1)
		return error_usage(
			"%s is merged, and keeps only the names of threads; choose them with --comms",
			reader->name);
	if (reader->kind == INPUT_FOLDED)
		return reader_needs_recording(reader, option);
	return error_usage("%s needs more than %s says of its threads; %s", option, reader->name,
			   reader->kind == INPUT_SUMMARY ?
				   "give --process their ids, or reduce the recording again" :
				   "save it with `script -F +pid`, or choose them with --comms");
}

static const char *option_for_recordings(const struct reader *reader, const struct reader_settings *settings,
					 const struct ledger_options *naming)
{
	const struct filter *filter = &settings->filter;
	const struct {
		bool is_given;
		const char *name;
	} options[] = {
		{ settings->times, "--time" },
		{ filter->cpus.count, "--cpu" },
		{ filter->side, "--side" },
		{ filter->address_range, "--addr-range" },
		{ filter->binaries.count && reader->kind == INPUT_FOLDED, "--dsos" },
		{ naming->keeps_addresses && reader->kind == INPUT_SUMMARY, "--addrs" },
		{ naming->keeps_source_lines && reader->kind == INPUT_SUMMARY, "--srcline" },
	};

	for (size_t i = 0; i < COUNT_OF(options); i++)
		if (options[i].is_given)
			return options[i].name;
	return NULL;
}

struct error *stored_input_accept(struct reader *reader, const struct reader_settings *settings,
				  const struct ledger_options *naming)
{
	const char *option = option_for_recordings(reader, settings, naming);

	if (option)
		return reader_needs_recording(reader, option);
	name_processes(reader->stored.profile);
	TRY(check_thread_filters(reader, &settings->filter));
	if (reader->kind != INPUT_SUMMARY)
		return NULL;
	if (reader->stored.sources.count > 1)
		reduction_note_missing_ranks(&reader->stored, reader->name, reader->host.notes);
	reduction_note_losses(&reader->stored, reader->name, reader->host.notes);
	return check_expanded_size(reader);
}

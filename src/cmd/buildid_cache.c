#include <errno.h>
#include <unistd.h>

#include "analysis/used_binaries.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/quantity.h"
#include "base/string_pool.h"
#include "cmd/support/reader.h"
#include "symbols/cache/build_id_cache.h"
#include "symbols/cache/entries.h"
#include "symbols/cache/file_identity.h"
#include "symbols/debuginfod.h"

enum { MEBIBYTE = 1 << 20 };

struct pruning {
	bool has_age, has_size;
	uint64_t most_age, most_bytes; /* the age in nanoseconds */
};

struct buildid_cache_settings {
	struct string_list added, updated, removed, purged;
	const char *recording, *servers;
	uint64_t namespace_pid;
	struct pruning pruning;
	bool list, purge_all, verbose, force;
};

/* One run of the command. */
struct job {
	const struct buildid_cache_settings *settings;
	struct invocation *invocation;
	const char *folder, *root;
};

#define SETTINGS struct buildid_cache_settings
static struct error *parse_servers(void *field, const char *value)
{
	*(const char **)field = value;
	return value || getenv("DEBUGINFOD_URLS") ? NULL :
						    error_usage("name the servers, or set DEBUGINFOD_URLS");
}

static struct error *parse_pruning(void *field, const char *value)
{
	AUTO_STRING_LIST limits = { 0 };
	struct pruning *pruning = field;

	string_list_split(&limits, value, ",");
	VECTOR_FOR_EACH (limit, &limits) {
		char unit = (*limit)[strlen(*limit) - 1];

		/* There are no minutes: "5m" would be 5 MB to one user and 5 minutes to another. */
		if (strchr("BKMG", unit) && size_parse(*limit, &pruning->most_bytes))
			pruning->has_size = true;
		else if (strchr("shd", unit) && duration_parse(*limit, &pruning->most_age))
			pruning->has_age = true;
		else
			return error_usage(
				"'%s' is neither an age, such as 30d, 12h or 90s, nor a size, such as 500M or 2G",
				*limit);
	}
	return limits.count ? NULL : error_usage("give an age such as 30d, or a size such as 2G");
}

static const struct option options[] = {
	OPTION_LIST('a', "add", SETTINGS, added, "FILES",
		    "copy these binaries, with their debug files, or these debug files"),
	OPTION_LIST('u', "update", SETTINGS, updated, "FILES",
		    "the same, also where a copy is there already"),
	OPTION_LIST('r', "remove", SETTINGS, removed, "FILES",
		    "remove the copies of these files as they are now, or of these ids"),
	OPTION_LIST('p', "purge", SETTINGS, purged, "FILES",
		    "remove every version that was kept under these paths"),
	OPTION_FLAG('P', "purge-all", SETTINGS, purge_all, "remove everything"),
	OPTION_CALLBACK(
		0, "prune", SETTINGS, pruning, "AGE|SIZE",
		"remove what was not used for that long (30d), or the least recently used down to that size (2G)",
		parse_pruning),
	OPTION_FLAG('l', "list", SETTINGS, list, "list the id and the path of each copy"),
	OPTION_STRING('M', "missing", SETTINGS, recording, "RECORDING",
		      "list the binaries of this recording that have no copy"),
	OPTION_UNSIGNED(0, "target-ns", SETTINGS, namespace_pid, "PID",
			"take the files as this process sees them"),
	OPTION_CALLBACK(0, "debuginfod", SETTINGS, servers, "[URLS]",
			"ask these servers for debug files (default: $DEBUGINFOD_URLS)", parse_servers),
	OPTION_FLAG('f', "force", SETTINGS, force, "do not complain if something to remove is not there"),
	OPTION_FLAG('v', "verbose", SETTINGS, verbose, "say what is added and removed"),
	OPTION_REFUSED('k', "kcore", "add vmlinux with --add instead"),
	OPTION_END,
};

static const struct option_group groups[] = { { .options = options }, { 0 } };

static void tell(const struct job *job, const char *deed, const struct build_id *id, const char *name)
{
	char text[BUILD_ID_TEXT_SIZE];

	if (job->settings->verbose)
		print_message("%s %s %s", deed, build_id_format(id, text), name);
}

/* As the kernel names it in a recording. The file need not exist any more. */
static char *recorded_name(const struct job *job, const char *path)
{
	char *real = *job->root ? NULL : realpath(path, NULL);
	AUTO_FREE char *here = getcwd(NULL, 0);

	if (real)
		return real;
	if (*path == '/' || *path == '[' || !here)
		return copy_string(path);
	return format_string("%s/%s", here, text_starts_with(path, "./") ? path + 2 : path);
}

static struct error *add_file(const struct job *job, const char *path, bool replace)
{
	AUTO_FREE char *name = recorded_name(job, path);
	struct build_id id;

	TRY(cache_add_file(job->folder, job->root, name, replace, &id));
	tell(job, "added", &id, name);
	return NULL;
}

static struct error *add(const struct job *job, const char *path)
{
	return add_file(job, path, false);
}

static struct error *update(const struct job *job, const char *path)
{
	return add_file(job, path, true);
}

static struct error *complain(const struct job *job, struct error *error)
{
	if (!job->settings->force || !error || error->system_code)
		return error;
	error_discard(error);
	return NULL;
}

static struct error *remove_copy(const struct job *job, const char *word)
{
	AUTO_FREE char *path = format_string("%s%s", job->root, word);
	AUTO_CLOSE int descriptor = -1;
	struct build_id id;

	if (!access(path, F_OK) || !build_id_parse(word, &id) || id.size < 2) {
		TRY(error_append(file_open_regular(path, &descriptor),
				 "; --purge removes by the path alone"));
		TRY(file_identify(descriptor, path, &id, NULL));
	}
	struct error *error = error_prefix(cache_remove(job->folder, &id), "%s", word);

	if (!error)
		tell(job, "removed", &id, word);
	return complain(job, error);
}

/* A NULL path stands for all. */
static struct error *purge(const struct job *job, const char *path)
{
	CLEANUP(cache_entries_deinit) struct cache_entries entries = { 0 };
	AUTO_FREE char *name = path ? recorded_name(job, path) : NULL;
	bool has_found = !path;

	TRY(cache_entries_read(&entries, job->folder));
	VECTOR_FOR_EACH (entry, &entries.all) {
		if (name && !text_equal(entry->name, name))
			continue;
		TRY(cache_remove(job->folder, &entry->id));
		tell(job, "removed", &entry->id, entry->name);
		has_found = true;
	}
	return has_found ?
		       NULL :
		       complain(job, error_create("the cache has nothing under %s; --list shows what it has",
						  name));
}

static int compare_last_uses(const void *first, const void *second)
{
	const struct cache_entry *a = first, *b = second;

	return COMPARE(a->last_use, b->last_use) ?: strcmp(a->name, b->name);
}

static struct error *prune(const struct job *job, const struct pruning *pruning)
{
	CLEANUP(cache_entries_deinit) struct cache_entries entries = { 0 };
	uint64_t now = clock_nanoseconds(CLOCK_REALTIME), bytes = 0, freed = 0;
	size_t removed = 0;

	TRY(cache_entries_read(&entries, job->folder));
	VECTOR_SORT(&entries.all, compare_last_uses);
	VECTOR_FOR_EACH (entry, &entries.all)
		bytes += entry->bytes;
	VECTOR_FOR_EACH (entry, &entries.all) {
		bool is_old = pruning->has_age && entry->last_use < now &&
			      now - entry->last_use > pruning->most_age;

		if (!is_old && !(pruning->has_size && bytes - freed > pruning->most_bytes))
			break;
		TRY(cache_remove(job->folder, &entry->id));
		tell(job, "removed", &entry->id, entry->name);
		freed += entry->bytes;
		removed++;
	}
	print_message("removed %zu of %zu entries, %.1f MB; %.1f MB are left", removed, entries.all.count,
		      (double)freed / MEBIBYTE, (double)(bytes - freed) / MEBIBYTE);
	return NULL;
}

static void add_line(struct string_pool *lines, const struct build_id *id, const char *name)
{
	char text[BUILD_ID_TEXT_SIZE];
	AUTO_FREE char *line = format_string("%s %s\n", build_id_format(id, text), name);

	string_pool_add_string(lines, line);
}

static struct error *list_entries(const struct job *job, struct string_pool *lines)
{
	CLEANUP(cache_entries_deinit) struct cache_entries entries = { 0 };

	TRY(cache_entries_read(&entries, job->folder));
	VECTOR_FOR_EACH (entry, &entries.all)
		add_line(lines, &entry->id, entry->name);
	return NULL;
}

static struct error *list_missing(const struct job *job, struct string_pool *lines)
{
	struct reader_settings settings = { .input = job->settings->recording };
	AUTO_READER reader = { 0 };
	CLEANUP(used_binaries_deinit) struct used_binaries used = { .with_stacks = true };
	struct consumer consumer = used_binaries_consumer(&used);

	reader_settings_init(&settings);
	TRY(reader_open(&reader, &settings, job->invocation));
	struct error *damage = reader_run(&reader, &consumer);
	const struct binary_store *store = replay_binaries(reader.replay);

	VECTOR_FOR_EACH (row, &reader.recording->features.build_ids) {
		AUTO_FREE char *path = file_identity_row_path(row->path);

		if (!cache_has_symbols(job->folder, &row->build_id))
			add_line(lines, &row->build_id, path);
	}
	for (size_t i = 0; i < binary_store_count(store); i++) {
		struct binary *binary = binary_store_at(store, i);
		const struct build_id *id = binary_build_id(binary);

		if (id->size && used_binaries_contain(&used, binary) && !cache_has_symbols(job->folder, id))
			add_line(lines, id, binary_name(binary));
	}
	return damage;
}

static struct error *print_lists(const struct job *job)
{
	CLEANUP(string_pool_deinit) struct string_pool lines = { 0 };
	AUTO_BUFFER text = { 0 };
	struct error *error = job->settings->list ? list_entries(job, &lines) : list_missing(job, &lines);

	VECTOR_FOR_EACH (line, &lines.strings)
		buffer_add_string(&text, *line);
	return error_first(error, sink_flush(invocation_output(job->invocation), &text));
}

/* One bad name does not keep the others from being done. */
static void do_each(const struct job *job, const struct string_list *names,
		    struct error *(*action)(const struct job *job, const char *name))
{
	VECTOR_FOR_EACH (name, names) {
		struct error *error = action(job, *name);

		job->invocation->exit_status |= !!error;
		notes_add_error(job->invocation->notes, error);
	}
}

static struct error *run(void *argument, struct invocation *invocation)
{
	const struct buildid_cache_settings *settings = argument;
	AUTO_FREE char *folder = build_id_cache_folder(invocation->cache_folder);
	AUTO_FREE char *root = format_string("/proc/%llu/root", (unsigned long long)settings->namespace_pid);
	struct job job = { settings, invocation, folder, settings->namespace_pid ? root : "" };
	bool prints = settings->list || settings->recording;
	bool prunes = settings->pruning.has_age || settings->pruning.has_size;

	if (!prints && !prunes && !settings->purge_all && !settings->added.count &&
	    !settings->updated.count && !settings->removed.count && !settings->purged.count)
		return error_usage(
			"say what to do: --add, --update, --remove, --purge, --purge-all, --prune, --list or --missing");
	if (settings->list && settings->recording)
		return error_usage(
			"--list and --missing cannot be told apart in one output; use one at a time");
	if (settings->namespace_pid && access(root, X_OK))
		return error_system(errno, "--target-ns: %s", root);
	if (settings->servers) {
		setenv("DEBUGINFOD_URLS", settings->servers, true);
		TRY(debuginfod_check_library());
	}
	if (settings->purge_all)
		TRY(purge(&job, NULL));
	if (prunes)
		TRY(prune(&job, &settings->pruning));
	do_each(&job, &settings->purged, purge);
	do_each(&job, &settings->removed, remove_copy);
	do_each(&job, &settings->added, add);
	do_each(&job, &settings->updated, update);
	return prints ? print_lists(&job) : NULL;
}

static const struct command buildid_cache = {
	.name = "buildid-cache",
	.summary = "look after the copies of binaries in ~/.debug",
	.description = "FILES are separated by commas. Removals come first, then additions, then lists.",
	.groups = groups,
	.settings_size = sizeof(struct buildid_cache_settings),
	.run = run,
};
REGISTER_COMMAND(buildid_cache);

/* The native options that a profile specification comes to. */
#include <inttypes.h>

#include "cmd/oprofile/input.h"

static void add_base_names(struct string_list *names, const struct string_list *paths, size_t most)
{
	VECTOR_FOR_EACH (path, paths) {
		AUTO_FREE char *name = copy_string_part(path_base_name(*path), most);

		if (!string_list_contains(names, name))
			string_list_add(names, name);
	}
}

static void words_add_ids(struct string_list *words, const char *option, const struct number_ranges *ids)
{
	AUTO_STRING_LIST items = { 0 };

	VECTOR_FOR_EACH (range, ids)
		VECTOR_PUSH(&items, range->first == range->last ?
					    format_string("%" PRIu32, range->first) :
					    format_string("%" PRIu32 "-%" PRIu32, range->first, range->last));
	words_add_list(words, option, &items);
}

static void words_add_images(struct string_list *words, const struct profile_spec *spec,
			     bool has_own_code_only)
{
	enum { COMM_LENGTH = 15 };
	AUTO_STRING_LIST comms = { 0 }, binaries = { 0 };

	add_base_names(has_own_code_only ? &binaries : &comms, &spec->images,
		       has_own_code_only ? SIZE_MAX : COMM_LENGTH);
	add_base_names(&binaries, &spec->libraries, SIZE_MAX);
	VECTOR_FOR_EACH (path, &spec->either_images) {
		bool is_binary = has_own_code_only || strstr(path_base_name(*path), ".so");

		add_base_names(is_binary ? &binaries : &comms, &(struct string_list){ path, 1 },
			       is_binary ? SIZE_MAX : COMM_LENGTH);
	}
	words_add_list(words, "--comms", &comms);
	words_add_list(words, "--dsos", &binaries);
}

static void note_omitted_tags(const struct profile_spec *spec, struct notes *notes)
{
	if (spec->excluded_images.count || spec->excluded_libraries.count || spec->events.count ||
	    spec->counts.count || spec->unit_masks.count)
		notes_add(
			notes,
			"event:, count:, unit-mask: and the -exclude: tags have no native equivalent, and are left out");
	if (spec->sessions.count > 1)
		notes_add(notes, "the native command reads only the first session");
}

void words_add_reading(struct string_list *words, const char *command,
		       const struct profile_settings *settings, struct invocation *invocation)
{
	const struct profile_spec *spec = settings->specs.items;

	if (spec->archive) {
		string_list_add(words, "--buildid-dir");
		VECTOR_PUSH(words, format_string("%s/" ARCHIVE_CACHE, spec->archive));
	}
	string_list_split(words, command, " ");
	for (size_t i = 0; i < settings->specs.count; i++) {
		AUTO_FREE char *samples = samples_folder(settings, &spec[i]);
		const char *name = spec[i].sessions.count ? spec[i].sessions.items[0] : SESSION_CURRENT;

		string_list_split(words, settings->specs.count > 1 ? "" : "-i", " ");
		VECTOR_PUSH(words, settings->reader.input ? copy_string(settings->reader.input) :
							    path_resolve(samples, name));
		note_omitted_tags(&spec[i], invocation->notes);
	}
	words_add_option(words, "--symfs", settings->reader.symbols.symfs);
	words_add_option(words, "--vmlinux", settings->reader.symbols.vmlinux);
	words_add_option(words, "--kallsyms", settings->reader.symbols.kallsyms);
	string_list_split(words, settings->reader.symbols.force ? "--force" : "", " ");
	explain_omitted(invocation, "image-path exclude-symbols");
	if (text_equal(command, "archive") || text_equal(command, "buildid-list"))
		return;
	words_add_images(words, spec, settings->selection.excludes_dependent);
	words_add_ids(words, "--cpu", &spec->cpus);
	words_add_ids(words, "--pid", &spec->pids);
	words_add_ids(words, "--tid", &spec->tids);
	words_add_list(words, "--symbols", &settings->selection.symbols);
	if (!settings->reader.symbols.demangle)
		string_list_add(words, "--no-demangle");
}

void words_add_threshold(struct string_list *words, const struct profile_settings *settings)
{
	if (settings->order.threshold)
		VECTOR_PUSH(words, format_string("--percent-limit=%g", settings->order.threshold));
}

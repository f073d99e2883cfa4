#include <inttypes.h>
#include <unistd.h>

#include "analysis/used_binaries.h"
#include "base/file.h"
#include "base/string_pool.h"
#include "capture/record/running_kernel.h"
#include "cmd/support/reader.h"
#include "symbols/cache/file_identity.h"
#include "symbols/kernel/running.h"

struct buildid_list_settings {
	struct reader_settings reader;
	bool with_hits, kernel, kernel_maps;
};

#define SETTINGS struct buildid_list_settings
static const struct option options[] = {
	OPTION_FLAG('H', "with-hits", SETTINGS, with_hits, "only the binaries in which a sample fell"),
	OPTION_FLAG('k', "kernel", SETTINGS, kernel, "print the running kernel's build-id instead"),
	OPTION_FLAG('m', "kernel-maps", SETTINGS, kernel_maps,
		    "list the running kernel and its modules instead, with their addresses"),
	OPTION_VERBOSE(SETTINGS, reader),
	OPTION_END,
};

static const struct option_group groups[] = {
	{ .options = options },
	READER_GROUP("Input", input_options, SETTINGS, reader),
	{ 0 },
};

static struct error *print_id(struct invocation *invocation, const char *owner, struct build_id id)
{
	AUTO_BUFFER line = { 0 };
	char text[BUILD_ID_TEXT_SIZE];

	if (!id.size)
		return error_create("%s has no build-id", owner);
	buffer_printf(&line, "%s\n", build_id_format(&id, text));
	return sink_flush(invocation_output(invocation), &line);
}

static void add_kernel_code(void *lines, struct mmap_record mapping, const char *name, struct build_id id)
{
	char text[BUILD_ID_TEXT_SIZE];

	buffer_printf(lines, "%s %16" PRIx64 " %16" PRIx64 " %s\n", build_id_format(&id, text), mapping.start,
		      mapping.start + mapping.length, name);
}

static struct error *print_kernel_maps(struct invocation *invocation)
{
	AUTO_BUFFER lines = { 0 };

	if (!running_kernel_visit_code(add_kernel_code, &lines))
		return error_create(RUNNING_KALLSYMS " hides the kernel's addresses; run as root");
	return sink_flush(invocation_output(invocation), &lines);
}

/* Returns false if the path is no ELF file. */
static bool identify_elf_file(const char *path, struct build_id *id)
{
	AUTO_CLOSE int descriptor = -1;
	char magic[4];
	bool is_digest;

	if (error_discard(file_open_regular(path, &descriptor)) ||
	    pread(descriptor, magic, sizeof(magic), 0) != sizeof(magic) ||
	    memcmp(magic, "\177ELF", sizeof(magic)) != 0)
		return false;
	if (error_discard(file_identify(descriptor, path, id, &is_digest)) || is_digest)
		id->size = 0;
	return true;
}

static void add_line(struct string_pool *lines, const struct build_id *id, const char *name)
{
	char text[BUILD_ID_TEXT_SIZE];
	AUTO_FREE char *line = format_string("%-40s %s\n", build_id_format(id, text), name);

	string_pool_add_string(lines, line);
}

static void list_table(const struct features *features, struct string_pool *lines)
{
	VECTOR_FOR_EACH (row, &features->build_ids) {
		AUTO_FREE char *path = file_identity_row_path(row->path);

		add_line(lines, &row->build_id, path);
	}
}

static struct error *list_mapped(struct reader *reader, bool only_hits, struct string_pool *lines)
{
	CLEANUP(used_binaries_deinit) struct used_binaries used = { 0 };
	struct consumer consumer = used_binaries_consumer(&used);
	struct error *error = reader_run(reader, &consumer);
	const struct binary_store *store = replay_binaries(reader->replay);

	for (size_t i = 0; i < binary_store_count(store); i++) {
		struct binary *binary = binary_store_at(store, i);

		if (used_binaries_contain(&used, binary) || (!only_hits && binary_build_id(binary)->size))
			add_line(lines, binary_build_id(binary), binary_name(binary));
	}
	return error;
}

static struct error *run(void *argument, struct invocation *invocation)
{
	struct buildid_list_settings *settings = argument;
	const char *path = reader_input_path(&settings->reader);
	CLEANUP(string_pool_deinit) struct string_pool lines = { 0 };
	AUTO_READER reader = { 0 };
	AUTO_BUFFER text = { 0 };
	struct error *error = NULL;
	struct build_id id;

	if (settings->kernel_maps)
		return print_kernel_maps(invocation);
	if (settings->kernel)
		return print_id(invocation, "the running kernel", running_kernel_build_id());
	if (identify_elf_file(path, &id))
		return print_id(invocation, path, id);
	TRY(reader_open(&reader, &settings->reader, invocation));
	/* Newer recorders put the ids into the records of the mappings instead. */
	if (settings->with_hits || reader.recording->is_pipe_mode ||
	    !reader.recording->features.present[FEATURE_BUILD_ID])
		error = list_mapped(&reader, settings->with_hits, &lines);
	else
		list_table(&reader.recording->features, &lines);
	VECTOR_FOR_EACH (line, &lines.strings)
		buffer_add_string(&text, *line);
	return error_first(error, sink_flush(invocation_output(invocation), &text));
}

static const struct command buildid_list = {
	.name = "buildid-list",
	.summary = "list the build-ids in a recording, or that of a binary",
	.groups = groups,
	.settings_size = sizeof(struct buildid_list_settings),
	.run = run,
};
REGISTER_COMMAND(buildid_list);

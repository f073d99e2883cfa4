#include "target.h"

#include <endian.h>
#include <err.h>
#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include "base/file.h"
#include "cmd/support/command.h"
#include "profile/summary/encoding.h"

enum { MOST_TABLE_BYTES = 1 << 16, CHECKSUM_AT = 12, SIZES_AT = 16, SUMMARY_HEADER_SIZE = 24 };

static const struct fuzz_target direct_targets[] = {
	{ "tracepoint", fuzz_tracepoint }, { "event", fuzz_event },	    { "metric", fuzz_metric },
	{ "probe", fuzz_probe },	   { "unwind", fuzz_unwind },	    { "go", fuzz_go },
	{ "python", fuzz_python },	   { "schedstat", fuzz_schedstat }, { "heap", fuzz_heap },
};

/* With a make-believe tracefs, an event that names a function cannot put a probe into the kernel. */
static void confine(void)
{
	static const char *const folders[][2] = {
		{ "HOME", "home" },	     { "TMPDIR", "tmp" },	  { "TRACEFS_PATH", "tracefs" },
		{ "SYSFS_PATH", "sysfs" },   { "XDG_DATA_HOME", "home" }, { "XDG_DATA_DIRS", "home" },
		{ "PERF_CONFIG", "config" },
	};

	for (size_t i = 0; i < COUNT_OF(folders); i++) {
		AUTO_FREE char *path = realpath(folders[i][1], NULL);

		if (!path)
			errx(2, "this folder has no '%s'; make one with fuzz/world.py", folders[i][1]);
		setenv(folders[i][0], path, true);
	}
	unsetenv("DEBUGINFOD_URLS");
	unsetenv("PERF_BUILDID_DIR");
}

void fuzz_target_init(struct fuzz_target *target, const char *name)
{
	AUTO_FREE char *path = format_string("targets/%s", name);
	AUTO_BUFFER table = { 0 };

	confine();
	*target = (struct fuzz_target){ .name = name, .nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC) };
	for (size_t i = 0; i < COUNT_OF(direct_targets); i++)
		if (text_equal(direct_targets[i].name, name))
			target->call = direct_targets[i].call;
	if (!target->call && error_discard(file_read(path, MOST_TABLE_BYTES, &table)))
		errx(2, "there is no target '%s'", name);
	string_list_split(&target->lines, buffer_string(&table), "\n");
}

void fuzz_target_deinit(struct fuzz_target *target)
{
	string_list_deinit(&target->lines);
	descriptor_close(&target->nowhere);
}

/* Makes a summary of a bare body, and mends the checksum, which no fuzzer would guess. */
static void seal_summary(struct span input, struct buffer *out)
{
	if (reduction_has_magic(input)) {
		buffer_add(out, input.data, input.size);
	} else {
		size_t room = ZSTD_compressBound(input.size);
		uint8_t *file = (uint8_t *)buffer_reserve(out, SUMMARY_HEADER_SIZE + room);
		size_t stored = ZSTD_compress(file + SUMMARY_HEADER_SIZE, room, input.data, input.size, -1);

		buffer_add(out, REDUCTION_MAGIC "\1\0\0\0", CHECKSUM_AT);
		store_u32(file + SIZES_AT, htole32((uint32_t)stored));
		store_u32(file + SIZES_AT + 4, htole32((uint32_t)input.size));
		out->size = SUMMARY_HEADER_SIZE + stored;
	}
	uint8_t *file = (uint8_t *)out->data;

	if (out->size >= SIZES_AT)
		store_u32(file + CHECKSUM_AT,
			  htole32((uint32_t)crc32_z(0, file + SIZES_AT, out->size - SIZES_AT)));
}

static void place(const char *path, struct span input)
{
	AUTO_CLOSE int descriptor = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	AUTO_BUFFER contents = { 0 };

	if (strstr(path, REDUCTION_SUFFIX))
		seal_summary(input, &contents);
	else
		buffer_add(&contents, input.data, input.size);
	if (descriptor < 0 || descriptor_write_all(descriptor, contents.data, contents.size) ||
	    ftruncate(descriptor, (off_t)contents.size))
		err(2, "cannot write %s", path);
}

/* As main does, but in this process. */
static void run_command(const char *line, int output)
{
	AUTO_STRING_LIST words = { 0 };
	struct notes notes;
	struct config config;

	string_list_split(&words, line, " ");
	AUTO_FREE char **typed = allocate_zeroed(words.count + 1, sizeof(*typed));

	memcpy(typed, words.items, words.count * sizeof(*typed));
	AUTO_FREE char **rest = copy_bytes(typed + 1, words.count * sizeof(*typed));

	notes_init(&notes);
	notes_add_error(&notes, config_load(&config, &notes));
	struct invocation invocation = { .command_line = typed, .config = &config, .notes = &notes };

	sink_init(&invocation.output, output, "standard output");
	struct error *error = command_run(command_find(typed[0]), &invocation,
					  (struct arguments){ rest, (int)words.count - 1 });

	invocation_finish(&invocation, error);
	config_deinit(&config);
	notes_deinit(&notes);
}

void fuzz_target_run(const struct fuzz_target *target, struct span input)
{
	if (target->call) {
		target->call(input);
	} else if (input.size) {
		size_t choice = input.data[--input.size] % (target->lines.count - 1);

		place(target->lines.items[0], input);
		run_command(target->lines.items[1 + choice], target->nowhere);
	}
}

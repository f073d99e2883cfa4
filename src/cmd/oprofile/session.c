#include "cmd/oprofile/session.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/file.h"
#include "base/input_stream.h"
#include "base/sink.h"
#include "rewriting/repair.h"

enum { SETTINGS_VERSION = 1, MOST_SETTINGS_BYTES = 1 << 16, BLOCK_SIZE = 1 << 20 };

static struct error *apply_line(struct session_settings *settings, char *line)
{
	const char *key = strsep(&line, "=");
	uint64_t number;

	if (line && text_equal(key, "vmlinux")) {
		free(settings->vmlinux);
		settings->vmlinux = copy_string(line);
	} else if (!line || !text_to_unsigned(line, 10, &number)) {
		return error_create(
			"the line '%s' is damaged; remove the file to read the samples without it", key);
	} else if (text_equal(key, "version") && number > SETTINGS_VERSION) {
		return error_create("it has version %" PRIu64 "; read it with a newer brisk", number);
	} else if (text_equal(key, "separate-thread")) {
		settings->separates_threads |= number != 0;
	} else if (text_equal(key, "separate-cpu")) {
		settings->separates_cpus |= number != 0;
	} else if (text_equal(key, "megahertz")) {
		settings->megahertz = number;
	}
	return NULL;
}

struct error *session_settings_read(struct session_settings *settings, const char *folder)
{
	AUTO_FREE char *path = format_string("%s/" SESSION_SETTINGS, folder);
	AUTO_STRING_LIST lines = { 0 };
	AUTO_BUFFER text = { 0 };

	if (access(path, F_OK))
		return NULL;
	TRY(file_read_text(path, MOST_SETTINGS_BYTES, &text));
	string_list_split(&lines, buffer_string(&text), "\n");
	VECTOR_FOR_EACH (line, &lines)
		TRY(error_prefix(apply_line(settings, *line), "%s", path));
	return NULL;
}

struct error *session_settings_write(const struct session_settings *settings, const char *folder)
{
	AUTO_FREE char *path = format_string("%s/" SESSION_SETTINGS, folder);
	AUTO_BUFFER text = { 0 };
	AUTO_SINK sink = { 0 };

	buffer_printf(&text, "version=%d\nseparate-thread=%d\nseparate-cpu=%d\nmegahertz=%" PRIu64 "\n",
		      SETTINGS_VERSION, settings->separates_threads, settings->separates_cpus,
		      settings->megahertz);
	if (settings->vmlinux)
		buffer_printf(&text, "vmlinux=%s\n", settings->vmlinux);
	TRY(sink_open(&sink, path, 0666));
	TRY(sink_flush(&sink, &text));
	return sink_finish(&sink);
}

void session_settings_deinit(struct session_settings *settings)
{
	free(TAKE(settings->vmlinux));
}

struct error *session_copy_file(const char *from, const char *to)
{
	AUTO_FREE char *block = allocate(BLOCK_SIZE);
	AUTO_CLOSE int descriptor = -1;
	AUTO_SINK sink = { 0 };
	ssize_t size;

	TRY(file_open_regular(from, &descriptor));
	TRY(sink_open(&sink, to, 0600));
	while ((size = read(descriptor, block, BLOCK_SIZE)) > 0)
		TRY(sink_write(&sink, block, (size_t)size));
	return size ? error_system(errno, "cannot read %s", from) : sink_finish(&sink);
}

struct error *session_add_run(const char *from, const char *to, struct notes *notes)
{
	struct recording *old = NULL, *new = NULL;
	uint64_t samples;
	struct error *error = recording_open(to, notes, &old)		?:
				      recording_open(from, notes, &new) ?:
				      join_recordings(old, new, to, notes, &samples);

	recording_destroy(old);
	recording_destroy(new);
	return error;
}

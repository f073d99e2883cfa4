#include "base/sink.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/escape.h"
#include "base/file.h"
#include "base/text.h"

enum { WORTHWHILE_WRITE = 128 * 1024, NAME_ATTEMPTS = 1000 };

void sink_init(struct sink *sink, int descriptor, const char *name)
{
	*sink = (struct sink){
		.descriptor = descriptor,
		.is_terminal = isatty(descriptor),
		.name = copy_string(name),
	};
}

static int create_beside(const char *path, unsigned mode, char **temporary_path)
{
	int folder_length = (int)(path_base_name(path) - path);

	/* Several hosts may share the folder, so the pid alone is not unique. */
	for (int attempt = 0; attempt < NAME_ATTEMPTS; attempt++) {
		char *candidate =
			format_string("%.*s.brisk-%d-%d.part", folder_length, path, getpid(), attempt);
		int descriptor = open(candidate, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);

		if (descriptor >= 0) {
			*temporary_path = candidate;
			return descriptor;
		}
		free(candidate);
		if (errno != EEXIST)
			break;
	}
	return -1;
}

struct error *sink_open(struct sink *sink, const char *path, unsigned mode)
{
	char *temporary_path = NULL;
	struct stat status;

	*sink = (struct sink){ 0 };
	if (text_equal(path, "-") || text_equal(path, "/dev/stdout")) {
		sink_init(sink, STDOUT_FILENO, "standard output");
		return NULL;
	}
	bool is_special = !stat(path, &status) && !S_ISREG(status.st_mode);
	/* A link is written through, not replaced. */
	AUTO_FREE char *target =
		!is_special && !lstat(path, &status) && S_ISLNK(status.st_mode) ? realpath(path, NULL) : NULL;
	const char *name = target ? target : path;
	int descriptor = is_special ? open(name, O_WRONLY | O_CLOEXEC | O_NOCTTY) :
				      create_beside(name, mode, &temporary_path);

	if (descriptor < 0)
		return error_system(errno, "cannot write %s", path);
	sink_init(sink, descriptor, name);
	sink->temporary_path = temporary_path;
	sink->owns_descriptor = true;
	return NULL;
}

struct error *sink_write(struct sink *sink, const void *bytes, size_t size)
{
	AUTO_BUFFER escaped = { 0 };

	if (sink->is_terminal) {
		escape_terminal_lines(&escaped, bytes, size);
		bytes = escaped.data;
		size = escaped.size;
	}
	int code = descriptor_write_all(sink->descriptor, bytes, size);

	if (code == EPIPE)
		return error_stop();
	return code ? error_system(code, "cannot write %s", sink->name) : NULL;
}

struct error *sink_flush(struct sink *sink, struct buffer *buffer)
{
	size_t size = buffer->size;

	buffer->size = 0;
	return sink_write(sink, buffer->data, size);
}

struct error *sink_flush_if_full(struct sink *sink, struct buffer *buffer)
{
	return buffer->size < WORTHWHILE_WRITE ? NULL : sink_flush(sink, buffer);
}

struct error *sink_finish(struct sink *sink)
{
	if (!sink->owns_descriptor)
		return NULL;
	sink->owns_descriptor = false;
	if (close(sink->descriptor) || (sink->temporary_path && rename(sink->temporary_path, sink->name)))
		return error_system(errno, "cannot write %s", sink->name);
	free(TAKE(sink->temporary_path));
	return NULL;
}

void sink_deinit(struct sink *sink)
{
	if (sink->owns_descriptor)
		close(sink->descriptor);
	if (sink->temporary_path)
		unlink(sink->temporary_path);
	free(sink->temporary_path);
	free(sink->name);
	*sink = (struct sink){ 0 };
}

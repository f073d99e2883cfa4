#include "base/sink.h"

#include <errno.h>
#include <unistd.h>

#include "base/escape.h"
#include "base/file.h"

enum { WORTHWHILE_WRITE = 128 * 1024 };

void sink_init(struct sink *sink, int descriptor, const char *name)
{
	*sink = (struct sink){
		.descriptor = descriptor,
		.is_terminal = isatty(descriptor),
		.name = copy_string(name),
	};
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

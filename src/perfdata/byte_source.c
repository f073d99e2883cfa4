#include "perfdata/byte_source.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/input_files.h"
#include "base/interrupt.h"

enum { READ_SIZE = 256 * 1024, PIPE_SIZE = 1 << 20 };

static struct error *examine(struct byte_source *source)
{
	struct stat status;

	if (fstat(source->descriptor, &status))
		return error_system(errno, "%s", source->name);
	source->is_seekable = S_ISREG(status.st_mode);
	if (S_ISFIFO(status.st_mode))
		fcntl(source->descriptor, F_SETPIPE_SZ, PIPE_SIZE);
	if (!source->is_seekable)
		return NULL;
	source->file_size = (uint64_t)status.st_size;
	byte_source_seek(source, 0);
	/* Under a limit on address space a large file cannot be mapped, but it can be read. */
	error_discard(mapped_file_from_descriptor(&source->map, source->descriptor, source->name));
	return NULL;
}

struct error *byte_source_init(struct byte_source *source, int descriptor, const char *name,
			       struct span consumed)
{
	*source = (struct byte_source){ .name = copy_string(name), .descriptor = descriptor, .end = NO_END };
	input_files_add(descriptor);
	buffer_add(&source->window, consumed.data, consumed.size);
	return examine(source);
}

void byte_source_deinit(struct byte_source *source)
{
	if (!source->name)
		return;
	mapped_file_close(&source->map);
	buffer_deinit(&source->window);
	descriptor_close(&source->descriptor);
	free(TAKE(source->name));
}

struct error *byte_source_make_seekable(struct byte_source *source)
{
	AUTO_CLOSE int copy = -1;
	struct span bytes;

	TRY(file_open_temporary(&copy));
	do {
		TRY(byte_source_peek(source, 1, &bytes));
		int code = descriptor_write_all(copy, bytes.data, bytes.size);

		if (code)
			return error_append(
				error_system(code, "cannot copy %s to a temporary file", source->name),
				"; name the file with -i, or record with -o -");
		byte_source_advance(source, bytes.size);
	} while (bytes.size);
	descriptor_close(&source->descriptor);
	source->descriptor = copy;
	copy = -1;
	return examine(source);
}

static struct error *fill_window(struct byte_source *source, size_t least)
{
	struct buffer *window = &source->window;

	if (window->size - source->window_start >= least)
		return NULL;
	window->size -= source->window_start;
	if (window->size)
		memmove(window->data, window->data + source->window_start, window->size);
	source->window_start = 0;
	while (window->size < least &&
	       (source->is_seekable || interrupt_wait_for_input(source->descriptor))) {
		ssize_t got = read(source->descriptor, buffer_reserve(window, READ_SIZE), READ_SIZE);

		if (got == 0)
			break;
		if (got > 0)
			window->size += (size_t)got;
		else if (errno == EAGAIN)
			poll(&(struct pollfd){ source->descriptor, POLLIN, 0 }, 1, -1);
		else if (errno != EINTR)
			return error_system(errno, "cannot read %s", source->name);
	}
	return NULL;
}

struct error *byte_source_peek(struct byte_source *source, size_t least, struct span *out)
{
	uint64_t allowed = source->end > source->offset ? source->end - source->offset : 0;

	*out = (struct span){ 0 };
	if (source->map.data) {
		if (source->offset < source->map.size)
			*out = (struct span){ source->map.data + source->offset,
					      source->map.size - source->offset };
	} else {
		TRY(fill_window(source, least));
		*out = (struct span){ (const uint8_t *)source->window.data + source->window_start,
				      source->window.size - source->window_start };
	}
	out->size = (size_t)MINIMUM((uint64_t)out->size, allowed);
	return NULL;
}

void byte_source_advance(struct byte_source *source, size_t size)
{
	source->offset += size;
	if (!source->map.data)
		source->window_start += size;
}

struct error *byte_source_take(struct byte_source *source, uint64_t size, struct buffer *out)
{
	for (struct span bytes; size; size -= bytes.size) {
		TRY(byte_source_peek(source, 1, &bytes));
		if (!bytes.size)
			break;
		bytes.size = (size_t)MINIMUM((uint64_t)bytes.size, size);
		if (out)
			buffer_add(out, bytes.data, bytes.size);
		byte_source_advance(source, bytes.size);
	}
	return NULL;
}

bool byte_source_would_wait(const struct byte_source *source, size_t size)
{
	return !source->is_seekable && source->window.size - source->window_start <= size &&
	       poll(&(struct pollfd){ source->descriptor, POLLIN, 0 }, 1, 0) == 0;
}

void byte_source_seek(struct byte_source *source, uint64_t offset)
{
	source->offset = offset;
	source->window.size = source->window_start = 0;
	lseek(source->descriptor, (off_t)MINIMUM(offset, source->file_size), SEEK_SET);
}

bool byte_source_holds(const struct byte_source *source, uint64_t offset, uint64_t size)
{
	return offset <= source->file_size && size <= source->file_size - offset;
}

struct error *byte_source_read_at(const struct byte_source *source, uint64_t offset, uint64_t size,
				  struct buffer *out)
{
	out->size = 0;
	if (!byte_source_holds(source, offset, size))
		return error_create("%" PRIu64 " bytes at offset %#" PRIx64 " lie beyond the end of the file",
				    size, offset);
	buffer_reserve(out, size);
	while (out->size < size) {
		ssize_t got = pread(source->descriptor, out->data + out->size, size - out->size,
				    (off_t)(offset + out->size));

		if (got <= 0 && (got == 0 || errno != EINTR))
			return error_system(got ? errno : EIO, "cannot read at offset %#" PRIx64, offset);
		out->size += got > 0 ? (size_t)got : 0;
	}
	return NULL;
}

/* Telling inputs apart by their first bytes, and loading those that are no recordings. */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/input_files.h"
#include "profile/summary/encoding.h"
#include "profile/text/text_input.h"
#include "session/reader.h"
#include "session/stored.h"

enum { MAGIC_SIZE = 8 };

/* The emptiest real recordings pack about 1,500 to 1. */
enum { MOST_EXPANSION = 4096, FREELY_UNPACKED_BYTES = 64 << 20 };

struct source {
	int descriptor;
	struct stat status;
	uint8_t magic[MAGIC_SIZE];
	struct span start; /* of the unpacked content */
	struct span consumed; /* what a pipe gave cannot be put back */
};

static void source_deinit(struct source *source)
{
	descriptor_close(&source->descriptor);
}

static struct error *read_magic(struct source *source, const char *name)
{
	size_t size = 0;

	while (size < MAGIC_SIZE) {
		ssize_t more = read(source->descriptor, source->magic + size, MAGIC_SIZE - size);

		if (more < 0 && errno != EINTR)
			return error_system(errno, "cannot read %s", name);
		if (!more)
			break;
		size += (size_t)MAXIMUM(more, 0);
	}
	source->start = (struct span){ source->magic, size };
	if (lseek(source->descriptor, -(off_t)size, SEEK_CUR) < 0)
		source->consumed = source->start;
	return NULL;
}

static bool is_recording(struct span start)
{
	return start.size >= MAGIC_SIZE && recording_has_magic(start);
}

/* A recording is not read from start to end, so it goes to a temporary file, which takes the source's place. */
static struct error *unpack(struct source *source, struct input_stream *stream)
{
	AUTO_CLOSE int copy = -1;
	AUTO_BUFFER bytes = { 0 };
	uint64_t size = 0;

	input_files_add(source->descriptor);
	TRY(file_open_temporary(&copy));
	do {
		bytes.size = 0;
		TRY(input_stream_read(stream, &bytes));
		if ((size += bytes.size) > FREELY_UNPACKED_BYTES + MOST_EXPANSION * stream->bytes_read)
			return error_create(
				"%s unpacks to more than the limit of %d times its size; unpack it first",
				stream->name, MOST_EXPANSION);
		int code = descriptor_write_all(copy, bytes.data, bytes.size);

		if (code)
			return error_append(error_system(code, "cannot unpack %s", stream->name),
					    "; set TMPDIR to a folder with more room");
	} while (!stream->has_ended);
	/* Its time says which files may be those that it recorded, and its mode who may read what is made of it. */
	futimens(copy, (struct timespec[]){ source->status.st_atim, source->status.st_mtim });
	fchmod(copy, source->status.st_mode & 0666);
	lseek(copy, 0, SEEK_SET);
	descriptor_close(&source->descriptor);
	source->descriptor = copy;
	source->consumed.size = 0;
	copy = -1;
	return NULL;
}

static struct error *load_text(struct reader *reader, struct input_stream *stream, uint64_t size,
			       const struct ledger_options *naming)
{
	AUTO_LEDGER *ledger = ledger_create(&(struct ledger_options){
		.keeps_addresses = naming->keeps_addresses || naming->grain != GRAIN_NAME,
		.keeps_source_lines = naming->keeps_source_lines || naming->keeps_source_paths });
	const struct reader_host *host = &reader->host;
	struct line_reader lines;
	bool is_folded = false;

	line_reader_init(&lines, stream);
	lines.size = size;
	lines.progress = host->progress;
	lines.progress_context = host->progress_context;
	reader->damage = ledger_read_text(ledger, &lines, host->notes, &is_folded);
	if (host->progress)
		host->end_progress(host->progress_context);
	line_reader_deinit(&lines);
	reader->kind = is_folded ? INPUT_FOLDED : INPUT_SCRIPT_TEXT;
	reader->stored.profile = ledger_profile(ledger);
	return reader->stored.profile->rows.count ? NULL : TAKE(reader->damage);
}

/* Leaves the reader's kind as INPUT_RECORDING, and the source ready to be opened as one, if it is one. */
static struct error *load(struct reader *reader, struct source *source, const struct ledger_options *naming)
{
	AUTO_INPUT_STREAM stream = { 0 };
	struct span start = source->start;

	input_stream_init(&stream, source->descriptor, reader->name, source->consumed);
	if (packing_of_file(start))
		TRY(input_stream_peek(&stream, MAGIC_SIZE, &start));
	bool is_summary = reduction_has_magic(start);

	if (!is_summary && !is_recording(start))
		return load_text(reader, &stream, (uint64_t)source->status.st_size, naming);
	if (packing_of_file(source->start))
		TRY(unpack(source, &stream));
	if (!is_summary)
		return NULL;
	reader->kind = INPUT_SUMMARY;
	return reduction_read_descriptor(&reader->stored, source->descriptor, source->consumed, reader->name);
}

struct error *reader_open_any(struct reader *reader, struct reader_settings *settings,
			      const struct reader_host *host, const struct ledger_options *naming)
{
	const char *path = reader_input_path(settings);
	bool is_standard_input = text_equal(path, "-");
	CLEANUP(source_deinit)
	struct source source = { is_standard_input ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) :
						     open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY) };
	struct recording *recording;

	*reader = (struct reader){ is_standard_input ? "standard input" : path, .host = *host,
				   .options = { reader_jobs(settings), .filter = &settings->filter } };
	/* The recording's own opener takes folders, and explains files that cannot be opened. */
	if (source.descriptor >= 0 && !fstat(source.descriptor, &source.status) &&
	    !S_ISDIR(source.status.st_mode) && !isatty(source.descriptor)) {
		TRY(read_magic(&source, reader->name));
		TRY(load(reader, &source, naming));
	}
	if (reader->kind != INPUT_RECORDING)
		return stored_input_accept(reader, settings, naming);
	if (source.consumed.size || (source.start.size && packing_of_file(source.start))) {
		int descriptor = source.descriptor;

		source.descriptor = -1;
		TRY(recording_open_descriptor(descriptor, reader->name, source.consumed, host->notes,
					      &recording));
	} else {
		TRY(recording_open(path, host->notes, &recording));
	}
	return reader_take_recording(reader, recording, settings, host);
}

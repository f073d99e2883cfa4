/* The header, the compression and the checksum round a summary's body. */
#include "profile/summary/encoding.h"

#include <endian.h>
#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include "base/file.h"
#include "base/input_files.h"
#include "base/sink.h"
#include "profile/summary/body.h"

enum { COMPRESSION_LEVEL = 7, READ_SIZE = 64 * 1024 };

/* Real bodies pack about 5 to 1, and each of their bytes can take 16 in memory. */
enum { MOST_EXPANSION = 100, FREELY_UNPACKED_BYTES = 16 << 20 };

/* Little-endian. */
struct header {
	char magic[8];
	uint32_t version;
	uint32_t checksum; /* of all that follows it */
	uint32_t stored_size, body_size;
};

static uint32_t checksum_of(const uint8_t *file, size_t size)
{
	size_t start = offsetof(struct header, stored_size);

	return (uint32_t)crc32_z(0, file + start, size - start);
}

bool reduction_has_magic(struct span start)
{
	return start.size >= strlen(REDUCTION_MAGIC) &&
	       !memcmp(start.data, REDUCTION_MAGIC, strlen(REDUCTION_MAGIC));
}

bool reduction_is_at(const char *path)
{
	AUTO_CLOSE int descriptor = -1;
	uint8_t magic[sizeof(REDUCTION_MAGIC) - 1];

	return !error_discard(file_open_regular(path, &descriptor)) &&
	       read(descriptor, magic, sizeof(magic)) == sizeof(magic) &&
	       reduction_has_magic((struct span){ magic, sizeof(magic) });
}

struct error *reduction_encode(const struct reduction *reduction, struct buffer *out)
{
	AUTO_BUFFER body = { 0 };
	struct header header = { .version = htole32(SUMMARY_VERSION) };

	memcpy(header.magic, REDUCTION_MAGIC, sizeof(header.magic));
	for (size_t i = 0; i < reduction->events.count; i++) {
		struct tally total = reduction_total(reduction, i);

		if (total.weight == UINT64_MAX || total.samples == UINT64_MAX)
			return error_create("the weights of %s add up to more than 64 bits hold",
					    reduction_event_name(reduction, i));
	}
	body_put(reduction, &body);
	size_t room = ZSTD_compressBound(body.size);

	if (sizeof(header) + room > REDUCTION_MOST_BYTES)
		return error_create(
			"the summary would hold more than 1 GiB; reduce with a lower --max-stack");
	uint8_t *file = (uint8_t *)buffer_reserve(out, sizeof(header) + room);
	size_t stored = ZSTD_compress(file + sizeof(header), room, body.data, body.size, COMPRESSION_LEVEL);

	if (ZSTD_isError(stored))
		return error_create("cannot compress the summary: %s", ZSTD_getErrorName(stored));
	header.stored_size = htole32((uint32_t)stored);
	header.body_size = htole32((uint32_t)body.size);
	memcpy(file, &header, sizeof(header));
	store_u32(file + offsetof(struct header, checksum),
		  htole32(checksum_of(file, sizeof(header) + stored)));
	out->size += sizeof(header) + stored;
	return NULL;
}

static struct error *damaged(const char *name, const char *how)
{
	return error_create("%s is damaged: %s; copy it again, or reduce its recording again", name, how);
}

static struct error *check_header(struct span file, const char *name, struct header *header)
{
	if (!reduction_has_magic(file))
		return error_create("%s is not a summary; make one with `brisk reduce`", name);
	if (file.size < sizeof(*header))
		return damaged(name, "it is cut short");
	memcpy(header, file.data, sizeof(*header));
	if (le32toh(header->version) > SUMMARY_VERSION)
		return error_create("%s is a summary of version %" PRIu32 ", and this brisk reads up to %d; "
				    "use a newer brisk",
				    name, le32toh(header->version), SUMMARY_VERSION);
	if (file.size - sizeof(*header) < le32toh(header->stored_size))
		return damaged(name, "it is cut short");
	if (file.size - sizeof(*header) > le32toh(header->stored_size))
		return damaged(name, "more follows its end");
	if (!header->version || checksum_of(file.data, file.size) != le32toh(header->checksum))
		return damaged(name, "its checksum is wrong");
	return NULL;
}

struct error *reduction_decode(struct reduction *out, struct span file, const char *name)
{
	struct header header = { 0 };

	TRY(check_header(file, name, &header));
	size_t size = le32toh(header.body_size);

	if (size > REDUCTION_MOST_BYTES)
		return damaged(name, "it claims more than 1 GiB");
	if (size > FREELY_UNPACKED_BYTES + (uint64_t)MOST_EXPANSION * file.size)
		return damaged(name, "it unpacks to more than the limit of 100 times its size");
	AUTO_FREE uint8_t *body = allocate(size);

	if (ZSTD_decompress(body, size, file.data + sizeof(header), file.size - sizeof(header)) != size)
		return damaged(name, "it cannot be unpacked");
	const char *problem = body_take(out, (struct span){ body, size }, le32toh(header.version));

	return problem ? damaged(name, problem) : NULL;
}

struct error *reduction_read_descriptor(struct reduction *out, int descriptor, struct span consumed,
					const char *name)
{
	AUTO_BUFFER file = { 0 };

	input_files_add(descriptor);
	buffer_add(&file, consumed.data, consumed.size);
	for (ssize_t got; (got = read(descriptor, buffer_reserve(&file, READ_SIZE), READ_SIZE));) {
		if (got < 0 && errno != EINTR)
			return error_system(errno, "cannot read %s", name);
		file.size += (size_t)MAXIMUM(got, 0);
		if (file.size > REDUCTION_MOST_BYTES)
			return damaged(name, "it is larger than 1 GiB");
	}
	return reduction_decode(out, (struct span){ (const uint8_t *)file.data, file.size }, name);
}

struct error *reduction_read(struct reduction *out, const char *path)
{
	AUTO_CLOSE int descriptor = -1;

	TRY(file_open_regular(path, &descriptor));
	return reduction_read_descriptor(out, descriptor, (struct span){ 0 }, path);
}

static struct error *open_output(struct sink *sink, const char *path)
{
	TRY(sink_open(sink, path, 0666 | SINK_SYNCS));
	return sink->is_terminal ? error_usage("a summary is not text; name a file with -o") : NULL;
}

struct error *reduction_check_output(const char *path)
{
	AUTO_SINK sink = { 0 };
	AUTO_CLOSE int descriptor = -1;
	uint8_t magic[8];
	struct stat status;

	if (!error_discard(file_open_regular(path, &descriptor)) &&
	    read(descriptor, magic, sizeof(magic)) == sizeof(magic) &&
	    recording_has_magic((struct span){ magic, sizeof(magic) }))
		return error_usage(
			"%s is a recording, which a summary would replace; name another file with -o", path);
	/* Its reader would take the trial for the whole output. */
	if (!stat(path, &status) && S_ISFIFO(status.st_mode))
		return NULL;
	return open_output(&sink, path);
}

struct error *reduction_write(const struct reduction *reduction, const char *path, size_t *size)
{
	AUTO_BUFFER file = { 0 };
	AUTO_SINK sink = { 0 };

	TRY(reduction_encode(reduction, &file));
	if (size)
		*size = file.size;
	TRY(open_output(&sink, path));
	TRY(sink_flush(&sink, &file));
	return sink_finish(&sink);
}

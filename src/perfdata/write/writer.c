#include "perfdata/write/writer.h"
#include "perfdata/write/sections.h"

#include <errno.h>
#include <unistd.h>

#include "perfdata/features.h"
#include "perfdata/write/compressor.h"
#include "perfdata/write/records.h"

enum {
	FLUSH_BYTES = 256 * 1024,
	DIRECT_BYTES = 16 * 1024, /* worth a system call of their own, instead of a copy */
	END_OF_FEATURES = FEATURE_PMU_CAPS + 1, /* as perf 6.1 knows it; it refuses any higher number */
};

struct writer {
	struct sink sink;
	bool is_pipe_mode;
	struct compressor *compressor; /* or NULL */
	struct buffer uncompressed, pending;
	uint64_t written, record_bytes;
	struct file_header header;
	uint64_t records_offset;
	bool has_feature[FEATURE_LIMIT];
	struct buffer features[FEATURE_LIMIT];
};

static struct error *writer_create(const struct writer_options *options, struct writer **out)
{
	struct compressor *compressor = NULL;

	if (options->compression_level)
		TRY(compressor_create(options->compression_level, &compressor));
	*out = NEW(struct writer);
	(*out)->compressor = compressor;
	return NULL;
}

struct error *writer_open_descriptor(int descriptor, const char *name, const struct writer_options *options,
				     struct writer **out)
{
	TRY(writer_create(options, out));
	sink_init(&(*out)->sink, descriptor, name);
	(*out)->is_pipe_mode = true;
	return NULL;
}

struct error *writer_open(const char *path, const struct writer_options *options, struct writer **out)
{
	AUTO_WRITER *writer = NULL;

	TRY(writer_create(options, &writer));
	/* Under that name, standard output that goes to a file gets a whole recording. */
	TRY(sink_open(&writer->sink, text_equal(path, "/dev/stdout") ? "/dev/fd/1" : path,
		      0600 | options->sink_flags));
	if (writer->sink.is_terminal)
		return error_create(
			"a recording is not text: redirect standard output, or name a file with -o");
	writer->is_pipe_mode =
		!writer->sink.owns_descriptor || lseek(writer->sink.descriptor, 0, SEEK_CUR) < 0;
	*out = TAKE(writer);
	return NULL;
}

void writer_destroy(struct writer *writer)
{
	if (!writer)
		return;
	sink_deinit(&writer->sink);
	for (unsigned feature = 0; feature < FEATURE_LIMIT; feature++)
		buffer_deinit(&writer->features[feature]);
	compressor_destroy(writer->compressor);
	buffer_deinit(&writer->uncompressed);
	buffer_deinit(&writer->pending);
	free(writer);
}

struct buffer *writer_set_feature(struct writer *writer, unsigned feature)
{
	writer->has_feature[feature] = true;
	writer->features[feature].size = 0;
	return &writer->features[feature];
}

struct error *writer_copy_features(struct writer *writer, const struct features *features)
{
	if (features->swap)
		return error_create(
			"the recording is in the other byte order: rewrite it on a machine like its own");
	for (unsigned feature = 0; feature < FEATURE_LIMIT; feature++) {
		struct span section = features->sections[feature];

		/* The end mark of a pipe's features would make perf refuse the copy. */
		if (!section.size && feature != FEATURE_BRANCH_STACK && feature != FEATURE_STAT)
			continue;
		if (features->present[feature] && feature != FEATURE_COMPRESSED &&
		    feature != FEATURE_DIR_FORMAT && feature != FEATURE_AUXTRACE &&
		    feature != FEATURE_GROUP_DESC && feature != FEATURE_BUILD_ID)
			buffer_add(writer_set_feature(writer, feature), section.data, section.size);
	}
	/* These may also have come as records. */
	if (features->build_ids.count)
		writer_set_feature(writer, FEATURE_BUILD_ID);
	VECTOR_FOR_EACH (entry, &features->build_ids)
		section_put_build_id(&writer->features[FEATURE_BUILD_ID], entry);
	return NULL;
}

static struct error *write_bytes(struct writer *writer, const void *bytes, size_t size)
{
	TRY(sink_write(&writer->sink, bytes, size));
	writer->written += size;
	return NULL;
}

static struct error *write_pending(struct writer *writer)
{
	size_t size = writer->pending.size;

	writer->pending.size = 0;
	return write_bytes(writer, writer->pending.data, size);
}

static struct error *compress_waiting(struct writer *writer)
{
	struct span records = { (const uint8_t *)writer->uncompressed.data, writer->uncompressed.size };

	writer->uncompressed.size = 0;
	return records.size ? compressor_add(writer->compressor, records, &writer->pending) : NULL;
}

struct error *writer_flush(struct writer *writer)
{
	TRY(compress_waiting(writer));
	return write_pending(writer);
}

struct error *writer_add(struct writer *writer, const void *records, size_t size)
{
	struct buffer *waiting = writer->compressor ? &writer->uncompressed : &writer->pending;

	writer->record_bytes += size;
	if (!writer->compressor && size >= DIRECT_BYTES) {
		TRY(write_pending(writer));
		return write_bytes(writer, records, size);
	}
	buffer_add(waiting, records, size);
	return waiting->size >= FLUSH_BYTES ? writer_flush(writer) : NULL;
}

struct error *writer_add_buffer(struct writer *writer, struct buffer *records)
{
	size_t size = records->size;

	records->size = 0;
	return writer_add(writer, records->data, size);
}

struct error *writer_add_plain(struct writer *writer, struct buffer *records)
{
	TRY(compress_waiting(writer));
	buffer_add(&writer->pending, records->data, records->size);
	writer->record_bytes += records->size;
	records->size = 0;
	return writer->pending.size >= FLUSH_BYTES ? write_pending(writer) : NULL;
}

static void put_file_start(struct writer *writer, struct event *const *events, size_t count)
{
	struct buffer *out = &writer->pending;
	struct file_header *header = &writer->header;
	uint32_t attribute_size = events_attribute_size(events, count);
	struct file_section ids = { .offset = sizeof(*header) };

	*header = (struct file_header){ .magic = FILE_MAGIC, .size = sizeof(*header) };
	buffer_add_repeated(out, 0, sizeof(*header));
	for (size_t i = 0; i < count; i++)
		buffer_add(out, events[i]->ids.items, events[i]->ids.count * sizeof(uint64_t));
	header->attribute_entry_size = attribute_size + sizeof(ids);
	header->attributes = (struct file_section){ out->size, count * header->attribute_entry_size };
	for (size_t i = 0; i < count; i++) {
		ids = (struct file_section){ ids.offset + ids.size, events[i]->ids.count * sizeof(uint64_t) };
		put_attribute(out, events[i], attribute_size);
		buffer_add(out, &ids, sizeof(ids));
	}
	header->data.offset = out->size;
	memcpy(out->data, header, sizeof(*header));
}

static struct error *put_pipe_start(struct buffer *out, struct event *const *events, size_t count)
{
	put_u64(out, FILE_MAGIC);
	put_u64(out, PIPE_HEADER_SIZE);
	for (size_t i = 0; i < count; i++) {
		size_t start = record_begin(out, RECORD_HEADER_ATTR, 0);

		put_attribute(out, events[i], events_attribute_size(events, count));
		buffer_add(out, events[i]->ids.items, events[i]->ids.count * sizeof(uint64_t));
		if (!record_end(out, start))
			return error_create("%s is open %zu times, too many for a pipe: write to a file",
					    events[i]->name, events[i]->ids.count);
	}
	return NULL;
}

static void put_feature_record(struct buffer *out, unsigned feature, const struct buffer *section)
{
	size_t start = record_begin(out, RECORD_HEADER_FEATURE, 0);

	put_u64(out, feature);
	buffer_add(out, section->data, section->size);
	record_end(out, start);
}

static void put_tracing_data_record(struct buffer *out, const struct buffer *section)
{
	size_t start = record_begin(out, RECORD_HEADER_TRACING_DATA, 0);
	size_t padded = ALIGN_UP(section->size, sizeof(uint64_t));

	put_u32(out, (uint32_t)padded);
	record_end(out, start);
	buffer_add(out, section->data, section->size);
	buffer_add_repeated(out, 0, padded - section->size);
}

/*
 * To perf 6.1, this number marks the end of the features. To perf 7.2 it is the scheduling domains of each
 * CPU, and damaged if it is empty. So the mark says of each CPU that no domain is described.
 */
static void put_end_of_features(struct writer *writer)
{
	const struct buffer *counts = &writer->features[FEATURE_NRCPUS];
	uint32_t online =
		counts->size >= 2 * sizeof(uint32_t) ? load_u32(counts->data + sizeof(uint32_t)) : 0;
	AUTO_BUFFER section = { 0 };

	if (!online || online > RECORD_MOST_BYTES / sizeof(uint64_t))
		return;
	put_u64(&section, 0); /* the version of /proc/schedstat, and the most domains */
	for (uint32_t cpu = 0; cpu < online; cpu++) {
		put_u32(&section, cpu);
		put_u32(&section, 0);
	}
	put_feature_record(&writer->pending, END_OF_FEATURES, &section);
}

/* The features as pipe mode has them. */
static void put_features_as_records(struct writer *writer, struct event *const *events, size_t count)
{
	struct buffer *out = &writer->pending;

	for (unsigned feature = FEATURE_HOSTNAME; feature < END_OF_FEATURES; feature++)
		if (writer->has_feature[feature])
			put_feature_record(out, feature, &writer->features[feature]);
	put_end_of_features(writer);
	if (writer->has_feature[FEATURE_TRACING_DATA])
		put_tracing_data_record(out, &writer->features[FEATURE_TRACING_DATA]);
	buffer_add(out, writer->features[FEATURE_BUILD_ID].data, writer->features[FEATURE_BUILD_ID].size);
	for (size_t i = 0; i < count; i++)
		record_put_event_updates(out, events[i], true);
}

struct error *writer_begin(struct writer *writer, struct event *const *events, size_t count)
{
	if (count)
		section_put_events(writer_set_feature(writer, FEATURE_EVENT_DESC), events, count);
	section_put_groups(writer_set_feature(writer, FEATURE_GROUP_DESC), events, count);
	writer->has_feature[FEATURE_GROUP_DESC] = writer->features[FEATURE_GROUP_DESC].size;
	if (writer->compressor)
		compressor_put_section(writer->compressor, writer_set_feature(writer, FEATURE_COMPRESSED));

	if (writer->is_pipe_mode)
		TRY(put_pipe_start(&writer->pending, events, count));
	else
		put_file_start(writer, events, count);
	put_features_as_records(writer, events, count);
	/* A finished file's data starts here, so its readers never see the features twice. */
	writer->records_offset = writer->pending.size;
	for (size_t i = 0; i < count && !writer->is_pipe_mode; i++)
		record_put_event_updates(&writer->pending, events[i], false);
	return write_pending(writer);
}

struct error *writer_publish(struct writer *writer)
{
	return sink_publish(&writer->sink);
}

static struct error *write_features(struct writer *writer)
{
	uint64_t offset = writer->written;

	if (writer->compressor)
		compressor_put_section(writer->compressor, writer_set_feature(writer, FEATURE_COMPRESSED));
	for (unsigned feature = 0; feature < FEATURE_LIMIT; feature++)
		offset += writer->has_feature[feature] * sizeof(struct file_section);
	for (unsigned feature = 0; feature < FEATURE_LIMIT; feature++) {
		if (!writer->has_feature[feature])
			continue;
		writer->header.features[feature / 64] |= UINT64_C(1) << feature % 64;
		put_u64(&writer->pending, offset);
		put_u64(&writer->pending, writer->features[feature].size);
		offset += writer->features[feature].size;
	}
	for (unsigned feature = 0; feature < FEATURE_LIMIT; feature++)
		buffer_add(&writer->pending, writer->features[feature].data, writer->features[feature].size);
	return write_pending(writer);
}

static struct error *complete_file(struct writer *writer)
{
	/* To perf, a file without data is one that was never finished. */
	if (writer->written == writer->records_offset) {
		record_put_empty(&writer->pending, RECORD_FINISHED_ROUND);
		TRY(write_pending(writer));
	}
	writer->header.data =
		(struct file_section){ writer->records_offset, writer->written - writer->records_offset };

	struct error *error = write_features(writer);
	if (error) {
		/* Half a feature table would read as damaged records. */
		UNUSED int ignored = ftruncate(writer->sink.descriptor, (off_t)(writer->header.data.offset +
										writer->header.data.size));
		return error;
	}
	if (pwrite(writer->sink.descriptor, &writer->header, sizeof(writer->header), 0) !=
	    sizeof(writer->header))
		return error_system(errno, "cannot write %s", writer->sink.name);
	return NULL;
}

struct error *writer_finish(struct writer *writer)
{
	TRY(writer_flush(writer));
	if (!writer->is_pipe_mode)
		TRY(complete_file(writer));
	return sink_finish(&writer->sink);
}

bool writer_is_pipe_mode(const struct writer *writer)
{
	return writer->is_pipe_mode;
}

bool writer_has_temporary_name(const struct writer *writer)
{
	return writer->sink.temporary_path;
}

uint64_t writer_size(const struct writer *writer)
{
	return writer->written + writer->pending.size;
}

uint64_t writer_record_bytes(const struct writer *writer)
{
	return writer->record_bytes;
}

#include "perfdata/file_header.h"

#include <ctype.h>
#include <inttypes.h>

#include "perfdata/header_records.h"
#include "perfdata/record_stream.h"

enum {
	HEADER_WITHOUT_FEATURES = offsetof(struct file_header, features),
	OLD_EVENT_NAME_SIZE = 64,
	LARGEST_ATTRIBUTE_ENTRY = 4096 + sizeof(struct file_section),
	LARGEST_SECTION = 256 << 20,
};

static struct span span_of(const struct buffer *buffer)
{
	return (struct span){ (const uint8_t *)buffer->data, buffer->size };
}

bool recording_has_magic(struct span start)
{
	return start.size >= 8 &&
	       (load_u64(start.data) == FILE_MAGIC || load_u64(start.data) == __builtin_bswap64(FILE_MAGIC) ||
		!memcmp(start.data, OLD_FILE_MAGIC, 8));
}

static const char *describe_foreign_file(struct span start)
{
	static const struct {
		const char *magic, *description;
	} kinds[] = {
		{ "\177ELF", "a program or library; record it with 'brisk record'" },
		{ "\x1f\x8b", "compressed with gzip; unpack it first" },
		{ "\x28\xb5\x2f\xfd", "compressed with zstd; unpack it first" },
		{ "\xfd"
		  "7zXZ",
		  "compressed with xz; unpack it first" },
		{ "BZh", "compressed with bzip2; unpack it first" },
		{ "BRISKSUM",
		  "a summary, without single samples; give its path to report, fold, flame, diff or html" },
		{ "PK\3\4", "a zip archive; unpack it first" },
	};

	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		if (start.size >= strlen(kinds[i].magic) &&
		    !memcmp(start.data, kinds[i].magic, strlen(kinds[i].magic)))
			return kinds[i].description;
	for (size_t i = 0; i < MINIMUM(start.size, (size_t)256); i++)
		if (start.data[i] < ' ' && !isspace(start.data[i]))
			return "of some other format; make one with 'brisk record'";
	return "text; 'brisk fold' and 'brisk flame' read saved script output";
}

static struct error *truncated_header(const struct byte_source *source, uint64_t size)
{
	return error_create("%s is truncated: it ends at offset %#" PRIx64
			    ", within its header, before any sample; "
			    "copy the file again from its source, or record again",
			    source->name, size);
}

static struct error *identify(struct recording *recording, struct byte_source *source)
{
	struct span start;

	TRY(byte_source_peek(source, PIPE_HEADER_SIZE, &start));
	if (!start.size)
		return error_create("%s is empty; make a recording with 'brisk record'", source->name);
	if (start.size < 8 && !memcmp(start.data, "PERFILE2", start.size))
		return truncated_header(source, start.size);
	if (!recording_has_magic(start))
		return error_create("%s is not a perf.data recording: it is %s", source->name,
				    describe_foreign_file(start));
	if (start.size < PIPE_HEADER_SIZE)
		return truncated_header(source, start.size);
	uint64_t size = load_u64(start.data + 8);

	recording->has_old_magic = !memcmp(start.data, OLD_FILE_MAGIC, 8);
	/* The old magic is the same in both byte orders, but no header is that large. */
	recording->is_foreign_order =
		!recording->has_old_magic ? load_u64(start.data) != FILE_MAGIC : size > UINT32_MAX;
	recording->features.swap = recording->is_foreign_order;
	recording->is_pipe_mode =
		(recording->is_foreign_order ? __builtin_bswap64(size) : size) == PIPE_HEADER_SIZE;
	return NULL;
}

/* The bitmap is an array of longs, whose size on the other machine shows only in a bit that is always set. */
static void repair_foreign_bitmap(uint64_t *words)
{
	if (words[0] >> FEATURE_HOSTNAME & 1 || !(words[0] >> (32 + FEATURE_HOSTNAME) & 1))
		return;
	for (size_t i = 0; i < FEATURE_LIMIT / 64; i++)
		words[i] = words[i] << 32 | words[i] >> 32;
}

static struct error *read_fixed_part(struct recording *recording, struct byte_source *source)
{
	struct file_header *header = &recording->header;
	struct span start;

	TRY(byte_source_peek(source, sizeof(*header), &start));
	memcpy(header, start.data, MINIMUM(start.size, sizeof(*header)));
	for (size_t at = 8; recording->is_foreign_order && at < sizeof(*header); at += 8)
		swap_u64((char *)header + at);
	if (header->size < HEADER_WITHOUT_FEATURES || header->size > LARGEST_ATTRIBUTE_ENTRY)
		return damage_error(source->name, 8,
				    error_create("no header has size %" PRIu64, header->size));
	if (source->file_size < header->size)
		return truncated_header(source, source->file_size);
	if (header->size < sizeof(*header))
		memset(header->features, 0, sizeof(header->features));
	if (recording->is_foreign_order)
		repair_foreign_bitmap(header->features);
	return NULL;
}

static struct error *read_section(const struct byte_source *source, struct file_section section,
				  struct buffer *out)
{
	if (section.size > LARGEST_SECTION)
		return error_create("a header section of %" PRIu64 " bytes is beyond the limit of %d MB",
				    section.size, LARGEST_SECTION >> 20);
	return byte_source_read_at(source, section.offset, section.size, out);
}

static struct error *next_section(struct cursor *cursor, struct file_section *out)
{
	TRY(cursor_u64(cursor, &out->offset));
	return cursor_u64(cursor, &out->size);
}

static struct error *read_events(struct recording *recording, const struct byte_source *source)
{
	uint64_t entry_size = recording->header.attribute_entry_size, id_bytes = 0;
	AUTO_BUFFER entries = { 0 };
	AUTO_BUFFER ids = { 0 };

	if (entry_size < PERF_ATTR_SIZE_VER0 + sizeof(struct file_section) ||
	    entry_size > LARGEST_ATTRIBUTE_ENTRY)
		return error_create("no event's entry has size %" PRIu64, entry_size);
	TRY(read_section(source, recording->header.attributes, &entries));
	struct cursor cursor = cursor_over(entries.data, entries.size, recording->is_foreign_order);

	while (cursor_remaining(&cursor) >= entry_size) {
		struct span attribute = { .size = (size_t)entry_size - sizeof(struct file_section) };
		struct file_section section;

		TRY(cursor_bytes(&cursor, attribute.size, &attribute.data));
		TRY(next_section(&cursor, &section));
		TRY(read_section(source, section, &ids));
		id_bytes += ids.size;
		if (id_bytes > source->file_size)
			return error_create("the events' lists of ids overlap");
		TRY(recording_add_event(recording, attribute, span_of(&ids)));
	}
	return NULL;
}

static struct error *read_old_event_names(struct recording *recording, const struct byte_source *source)
{
	AUTO_BUFFER table = { 0 };

	TRY(read_section(source, recording->header.event_types, &table));
	struct cursor cursor = cursor_over(table.data, table.size, recording->is_foreign_order);

	while (cursor_remaining(&cursor)) {
		const uint8_t *name;
		uint64_t id;

		TRY(cursor_u64(&cursor, &id));
		TRY(cursor_bytes(&cursor, OLD_EVENT_NAME_SIZE, &name));
		header_name_tracepoints(recording, id, (const char *)name, OLD_EVENT_NAME_SIZE);
	}
	return NULL;
}

/* Returns false if the file ends before the section does. */
static bool read_feature(struct recording *recording, const struct byte_source *source, unsigned feature,
			 uint64_t entry_offset)
{
	AUTO_BUFFER bytes = { 0 };
	struct file_section section = { 0 };

	if (error_discard(byte_source_read_at(source, entry_offset, sizeof(section), &bytes)))
		return false;
	struct cursor cursor = cursor_over(bytes.data, bytes.size, recording->is_foreign_order);

	if (error_discard(next_section(&cursor, &section)) ||
	    !byte_source_holds(source, section.offset, section.size))
		return false;
	struct error *error = read_section(source, section, &bytes);

	if (!error)
		error = header_feature_apply(recording, feature, span_of(&bytes));
	/* The samples precede the features, so they are still given. */
	recording->late_damage = error_first(recording->late_damage,
					     damage_error(source->name, section.offset,
							  error_prefix(error, "header feature %u", feature)));
	return true;
}

static void read_features(struct recording *recording, const struct byte_source *source)
{
	const struct file_header *header = &recording->header;
	uint64_t entry_offset = header->data.offset + header->data.size;

	for (unsigned feature = 0; feature < FEATURE_LIMIT; feature++) {
		if (!(header->features[feature / 64] >> feature % 64 & 1))
			continue;
		recording->is_cut_short |= !read_feature(recording, source, feature, entry_offset);
		entry_offset += sizeof(struct file_section);
	}
	if (recording->is_cut_short)
		notes_add(recording->notes,
			  "%s is truncated: it ends at offset %#" PRIx64
			  ", after the last sample; details of the run, "
			  "such as build-ids, may be missing",
			  source->name, source->file_size);
}

/* A finished file may hold no records. The first offset of its features' table is no record's header. */
static bool features_start_at_data(const struct recording *recording, const struct byte_source *source)
{
	AUTO_BUFFER word = { 0 };

	if (error_discard(byte_source_read_at(source, recording->header.data.offset, 8, &word)))
		return false;
	if (recording->is_foreign_order)
		swap_u64(word.data);
	return load_u64(word.data) > recording->header.data.offset &&
	       load_u64(word.data) <= source->file_size;
}

static struct error *read_file_mode(struct recording *recording, struct byte_source *source)
{
	const struct file_header *header = &recording->header;

	if (!source->is_seekable)
		TRY(byte_source_make_seekable(source));
	TRY(read_fixed_part(recording, source));
	if (!byte_source_holds(source, header->attributes.offset, header->attributes.size) &&
	    header->attributes.offset < header->data.offset)
		return truncated_header(source, source->file_size);
	TRY(damage_error(source->name, header->attributes.offset, read_events(recording, source)));
	error_discard(read_old_event_names(recording, source));
	if (header->data.offset < header->size || header->data.size > INT64_MAX ||
	    header->data.offset > INT64_MAX)
		return damage_error(source->name, offsetof(struct file_header, data),
				    error_create("the data cannot lie where the header says"));
	recording->is_unfinished = !header->data.size && !features_start_at_data(recording, source);
	recording->is_cut_short = recording->is_unfinished ||
				  !byte_source_holds(source, header->data.offset, header->data.size);
	if (!recording->is_cut_short)
		read_features(recording, source);
	byte_source_seek(source, MINIMUM(header->data.offset, source->file_size));
	source->end = recording->is_unfinished ? NO_END : header->data.offset + header->data.size;
	return NULL;
}

struct error *file_header_read(struct recording *recording, struct byte_source *source)
{
	TRY(identify(recording, source));
	if (!recording->is_pipe_mode)
		return read_file_mode(recording, source);
	byte_source_advance(source, PIPE_HEADER_SIZE);
	return NULL;
}

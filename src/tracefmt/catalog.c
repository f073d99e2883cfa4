#include "tracefmt/catalog.h"

#include "tracefmt/tracing_data.h"

struct section_reader {
	struct cursor cursor;
	struct trace_machine machine;
	struct trace_catalog *catalog;
	struct notes *notes;
};

/* Reads a length of `length_size` bytes, and that much text. */
static struct error *read_text(struct cursor *cursor, size_t length_size, struct span *text)
{
	uint64_t size;

	TRY(cursor_unsigned(cursor, length_size, &size));
	TRY(cursor_bytes(cursor, size, &text->data));
	text->size = size;
	return NULL;
}

static struct error *read_named_text(struct cursor *cursor, const char *wanted, struct span *text)
{
	const char *name;

	TRY(cursor_string(cursor, &name));
	if (!text_equal(name, wanted))
		return error_create("%s is missing", wanted);
	return read_text(cursor, sizeof(uint64_t), text);
}

/* The section states the recorder's long; a 32-bit recorder may have run on a 64-bit kernel. */
static uint8_t kernel_long_size(struct span header_page, uint8_t stated)
{
	AUTO_FREE char *text = copy_string_part((const char *)header_page.data, header_page.size);
	const char *commit = strstr(text, " commit;"), *size = commit ? strstr(commit, "size:") : NULL;

	if (size)
		return text_starts_with(size, "size:4;") ? 4 : 8;
	return stated == 4 ? 4 : 8;
}

static struct error *read_header(struct section_reader *reader)
{
	struct cursor *cursor = &reader->cursor;
	uint8_t is_big_endian, long_size;
	struct span page = { 0 }, event;
	const uint8_t *magic;
	const char *version;

	TRY(cursor_bytes(cursor, strlen(TRACING_DATA_MAGIC), &magic));
	if (memcmp(magic, TRACING_DATA_MAGIC, strlen(TRACING_DATA_MAGIC)) != 0)
		return error_create("its signature is wrong");
	TRY(cursor_string(cursor, &version));
	TRY(cursor_u8(cursor, &is_big_endian));
	TRY(cursor_u8(cursor, &long_size));
	cursor->swap = (is_big_endian != 0) != HOST_IS_BIG_ENDIAN;
	TRY(cursor_u32(cursor, &reader->catalog->page_size));
	TRY(read_named_text(cursor, "header_page", &page));
	TRY(read_named_text(cursor, "header_event", &event));
	reader->machine = (struct trace_machine){ cursor->swap, kernel_long_size(page, long_size) };
	return NULL;
}

static struct error *read_formats(struct section_reader *reader, const char *system)
{
	struct trace_catalog *catalog = reader->catalog;
	uint32_t count;

	TRY(cursor_u32(&reader->cursor, &count));
	for (uint32_t i = 0; i < count; i++) {
		struct trace_format *format = NULL;
		struct span text;

		TRY(read_text(&reader->cursor, sizeof(uint64_t), &text));
		notes_add_error(reader->notes,
				trace_format_parse(&catalog->arena, system, text, reader->machine, &format));
		if (!format || hash_table_get(&catalog->formats_by_id, format->id))
			continue;
		VECTOR_PUSH(&catalog->formats, format);
		hash_table_add(&catalog->formats_by_id, format->id, format);
	}
	return NULL;
}

/* Takes lines of the form: 0xADDRESS : "TEXT" */
static void add_kernel_strings(struct trace_catalog *catalog, struct span table)
{
	char *rest = arena_copy_text(&catalog->arena, (const char *)table.data, table.size);

	for (char *line, *text; (line = strsep(&rest, "\n"));) {
		uint64_t address = strtoull(line, &text, 16);

		if (!text_starts_with(text, " : \""))
			continue;
		text += strlen(" : \"");
		if (text_ends_with(text, "\""))
			text[strlen(text) - 1] = '\0';
		if (text_ends_with(text, "\\n"))
			text[strlen(text) - 2] = '\0';
		hash_table_put(&catalog->strings_by_address, address, text);
	}
}

struct error *trace_catalog_parse(struct trace_catalog *catalog, struct span section, struct notes *notes)
{
	struct section_reader reader = { cursor_over(section.data, section.size, false), .catalog = catalog,
					 .notes = notes };
	struct span kallsyms, strings;
	uint32_t system_count;

	if (!section.size)
		return NULL;
	TRY(read_header(&reader));
	TRY(read_formats(&reader, "ftrace"));
	TRY(cursor_u32(&reader.cursor, &system_count));
	for (uint32_t i = 0; i < system_count; i++) {
		const char *system;

		TRY(cursor_string(&reader.cursor, &system));
		TRY(read_formats(&reader, system));
	}
	TRY(read_text(&reader.cursor, sizeof(uint32_t), &kallsyms));
	TRY(read_text(&reader.cursor, sizeof(uint32_t), &strings));
	add_kernel_strings(catalog, strings);
	return NULL;
}

struct error *trace_catalog_read(struct trace_catalog *catalog, const struct recording *recording,
				 struct notes *notes)
{
	struct span section = recording->features.sections[FEATURE_TRACING_DATA];

	return error_prefix(trace_catalog_parse(catalog, section, notes),
			    "%s: the description of its tracepoints is damaged", recording->name);
}

void trace_catalog_deinit(struct trace_catalog *catalog)
{
	VECTOR_DEINIT(&catalog->formats);
	hash_table_deinit(&catalog->formats_by_id);
	hash_table_deinit(&catalog->strings_by_address);
	arena_deinit(&catalog->arena);
}

const char *trace_catalog_string_at(const struct trace_catalog *catalog, uint64_t address)
{
	return hash_table_get(&catalog->strings_by_address, address);
}

static bool is_unnamed_tracepoint(const struct event *event)
{
	AUTO_FREE char *placeholder = event_name_from_attribute(&event->attribute);

	return event->attribute.type == PERF_TYPE_TRACEPOINT && text_equal(event->name, placeholder);
}

void recording_name_tracepoints(struct recording *recording)
{
	AUTO_TRACE_CATALOG catalog = { 0 };
	bool is_read = false;

	VECTOR_FOR_EACH (event, &recording->events) {
		if (!is_unnamed_tracepoint(*event))
			continue;
		if (!is_read) /* whoever needs the formats themselves reports any damage */
			error_discard(trace_catalog_read(&catalog, recording, NULL));
		is_read = true;

		const struct trace_format *format = trace_catalog_format_of(&catalog, *event);

		if (format) {
			free((*event)->name);
			(*event)->name = format_string("%s:%s", format->system, format->name);
		}
	}
}

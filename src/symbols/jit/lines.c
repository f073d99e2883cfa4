#include "symbols/jit/lines.h"

#include "base/cursor.h"
#include "base/parallel.h"
#include "symbols/jit/dump_format.h"

#define SAME_FILE "\xff"

/* The file of every entry, whatever bytes of its length stand in its place. */
struct known_file {
	const char *path;
	bool is_repeated; /* otherwise the entries after the first have SAME_FILE */
};

static size_t stored_size(const struct known_file *file, bool is_first)
{
	return strlen(is_first || file->is_repeated ? file->path : SAME_FILE) + 1;
}

/* `file` may be NULL. */
static struct error *read_entries(const struct jit_dump *dump, const struct jit_code *code,
				  struct cursor *cursor, const struct known_file *file, struct jit_lines *out)
{
	uint64_t start = code->address + (dump->has_exact_line_addresses ? 0 : JIT_LINE_ADDRESS_BIAS), count;

	out->count = 0;
	TRY(cursor_skip(cursor, sizeof(uint64_t)));
	TRY(cursor_u64(cursor, &count));
	for (uint64_t i = 0; i < count; i++) {
		struct jit_line line = { .file = file ? file->path : NULL };

		TRY(cursor_u64(cursor, &line.offset));
		TRY(cursor_u32(cursor, &line.line));
		TRY(cursor_skip(cursor, sizeof(uint32_t)));
		TRY(file ? cursor_skip(cursor, stored_size(file, !i)) : cursor_string(cursor, &line.file));
		if (out->count && text_equal(line.file, SAME_FILE))
			line.file = VECTOR_LAST(out).file;
		line.offset -= start;
		if (line.offset > code->size + JIT_LINE_ADDRESS_BIAS)
			return error_create("a line lies outside its code");
		VECTOR_PUSH(out, line);
	}
	return NULL;
}

/* The length of the text's first `length` bytes without a ":NUMBER" at their end. */
static size_t length_before_number(const char *text, size_t length)
{
	size_t start = length;

	while (start && text[start - 1] >= '0' && text[start - 1] <= '9')
		start--;
	return start && start < length && text[start - 1] == ':' ? start - 1 : length;
}

/*
 * Node 18 and 20 write rubbish, with NULs in it, in place of a script's path. The path is also in the code's
 * name, "JS:*function PATH:LINE[:COLUMN]", and the record's size tells where it starts.
 */
static bool read_entries_of_node(struct jit_dump *dump, struct jit_code *code, struct cursor record,
				 bool is_repeated, struct jit_lines *out)
{
	enum { FIELDS = sizeof(struct jit_debug_record) - sizeof(struct jit_record_header) };
	size_t end = length_before_number(code->name, length_before_number(code->name, strlen(code->name)));
	struct cursor fields = record;
	uint64_t count;

	if (error_discard(cursor_skip(&fields, sizeof(uint64_t))) ||
	    error_discard(cursor_u64(&fields, &count)) || !count || count > cursor_remaining(&record))
		return false;
	for (size_t start = 1; start < end; start++) {
		size_t first = end - start + 1, later = is_repeated ? first : sizeof(SAME_FILE);
		size_t size = FIELDS + count * sizeof(struct jit_debug_entry) + first + (count - 1) * later;

		if (code->name[start - 1] != ' ' || ALIGN_UP(size, 8) != cursor_remaining(&record))
			continue;
		AUTO_FREE char *script = copy_string_part(code->name + start, end - start);
		struct cursor entries = record;

		if (error_discard(read_entries(dump, code, &entries,
					       &(struct known_file){ script, is_repeated }, out)))
			continue;
		HOLD_LOCK(&dump->lock);
		const char *kept = string_pool_add_string(&dump->scripts, script);

		VECTOR_FOR_EACH (line, out)
			line->file = kept;
		return true;
	}
	return false;
}

static bool is_javascript(const char *name)
{
	static const char *const kinds[] = { "JS:", "LazyCompile:", "Function:", "Script:", "Eval:" };

	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		if (text_starts_with(name, kinds[i]))
			return true;
	return false;
}

static int compare_lines(const void *first, const void *second)
{
	const struct jit_line *a = first, *b = second;

	return a->offset != b->offset ? COMPARE(a->offset, b->offset) : COMPARE(a->line, b->line);
}

/* Leaves the cursor after the entries. */
static void read_lines(struct jit_dump *dump, struct jit_code *code, struct cursor *cursor,
		       struct jit_lines *out)
{
	struct span record = jit_dump_attachment(dump, &code->debug_info);
	const struct cursor whole = *cursor = cursor_over(record.data, record.size, dump->swap);

	if (!record.size)
		return;
	bool is_sound = !error_discard(read_entries(dump, code, cursor, NULL, out));

	if ((!is_sound || cursor_remaining(cursor) >= 8) && is_javascript(code->name))
		is_sound = read_entries_of_node(dump, code, whole, true, out) ||
			   read_entries_of_node(dump, code, whole, false, out);
	if (!is_sound)
		out->count = 0;
	for (size_t i = 1; i < out->count; i++) {
		if (out->items[i].offset < out->items[i - 1].offset)
			VECTOR_SORT(out, compare_lines);
	}
}

void jit_dump_lines(struct jit_dump *dump, struct jit_code *code, struct jit_lines *out)
{
	struct cursor rest;

	read_lines(dump, code, &rest, out);
}

/* Sets `found` to the (function, line) pairs of the range that covers the offset. */
static struct error *find_range(struct cursor *cursor, uint32_t range_count, uint64_t offset,
				struct cursor *found)
{
	for (uint32_t i = 0; i < range_count; i++) {
		uint32_t start, depth;

		TRY(cursor_u32(cursor, &start));
		TRY(cursor_u32(cursor, &depth));
		if (start > offset)
			break;
		TRY(cursor_section(cursor, (uint64_t)depth * 2 * sizeof(uint32_t), found));
	}
	return NULL;
}

static struct error *read_inlines(struct cursor *cursor, uint64_t offset,
				  struct source_frame frames[SOURCE_MOST_FRAMES], size_t *count)
{
	uint32_t version, function_count, range_count;
	struct cursor range = { 0 };

	TRY(cursor_skip(cursor, strlen(JIT_INLINES_MAGIC)));
	TRY(cursor_u32(cursor, &version));
	TRY(cursor_u32(cursor, &function_count));
	TRY(cursor_u32(cursor, &range_count));
	if (version != JIT_INLINES_VERSION || function_count > cursor_remaining(cursor) / 2)
		return error_create("the inlined functions are of another version, or damaged");
	AUTO_FREE struct source_frame *functions = NEW_ARRAY(struct source_frame, function_count + 1);

	for (uint32_t i = 0; i < function_count; i++) {
		TRY(cursor_string(cursor, &functions[i].function));
		TRY(cursor_string(cursor, &functions[i].file));
	}
	TRY(find_range(cursor, range_count, offset, &range));
	while (cursor_remaining(&range)) {
		uint32_t function;

		/* Of a deeper nest, the last place goes to the compiled method. */
		*count -= *count == SOURCE_MOST_FRAMES;
		TRY(cursor_u32(&range, &function));
		if (function >= function_count)
			return error_create("an inlined function is not listed");
		frames[*count] = functions[function];
		TRY(cursor_u32(&range, &frames[(*count)++].line));
	}
	if (*count)
		frames[*count - 1].function = NULL;
	return NULL;
}

static bool has_inlines(const struct cursor *rest)
{
	return cursor_remaining(rest) > strlen(JIT_INLINES_MAGIC) &&
	       memcmp(rest->position, JIT_INLINES_MAGIC, strlen(JIT_INLINES_MAGIC)) == 0;
}

size_t jit_dump_find_source(struct jit_dump *dump, uint64_t offset,
			    struct source_frame frames[SOURCE_MOST_FRAMES])
{
	struct jit_code *code = jit_dump_find(dump, offset);
	struct jit_lines lines = { 0 };
	struct cursor rest;
	size_t count = 0;

	if (!code)
		return 0;
	offset -= code->offset;
	read_lines(dump, code, &rest, &lines);
	if (!has_inlines(&rest) || error_discard(read_inlines(&rest, offset, frames, &count))) {
		count = 0;
		VECTOR_FOR_EACH (line, &lines) {
			if (line->offset > offset)
				break;
			frames[0] = (struct source_frame){ NULL, line->file, line->line };
			count = line->line != 0;
		}
	}
	VECTOR_DEINIT(&lines);
	return count;
}

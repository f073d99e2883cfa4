#include "capture/python/codes.h"

#include "base/file.h"
#include "capture/python/scopes.h"
#include "capture/python/walk.h"

/* A program can make code without end. What comes after this much gets native frames only. */
enum { MOST_CODE_BYTES = 256 << 20, MOST_SOURCE_BYTES = 16 << 20, FIRST_WITH_QUALIFIED_NAMES = 11 };

void python_functions_deinit(struct python_functions *functions)
{
	HASH_TABLE_FOR_EACH (slot, &functions->scopes_by_path)
		python_scopes_deinit(slot->value);
	hash_table_deinit_freeing(&functions->scopes_by_path);
	hash_table_deinit_freeing(&functions->by_names);
	string_pool_deinit(&functions->strings);
}

void python_codes_deinit(struct python_codes *codes)
{
	HASH_TABLE_FOR_EACH (slot, &codes->by_key)
		VECTOR_DEINIT(&((struct python_code *)slot->value)->lines);
	hash_table_deinit_freeing(&codes->by_key);
	hash_table_deinit(&codes->used_by_number);
	VECTOR_DEINIT(&codes->used);
	codes->functions->code_bytes -= codes->bytes;
}

/* In UTF-8, but that Python keeps each stray byte of a file's name as a lone surrogate. */
static void add_character(struct buffer *out, uint32_t character)
{
	enum { FIRST_STRAY = 0xdc80, LAST_STRAY = 0xdcff };
	unsigned following = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);

	if (!following || (character >= FIRST_STRAY && character <= LAST_STRAY)) {
		buffer_add_char(out, (char)(character ?: '?'));
		return;
	}
	buffer_add_char(out, (char)(0xff80U >> following | character >> 6 * following));
	while (following--)
		buffer_add_char(out, (char)(0x80 | (character >> 6 * following & 0x3f)));
}

static const char *keep_text(struct python_functions *functions, const uint8_t *bytes, size_t size,
			     unsigned width)
{
	AUTO_BUFFER text = { 0 };

	width = width == 2 || width == 4 ? width : 1;
	for (size_t i = 0; i + width <= size; i += width)
		add_character(&text, width == 1 ? bytes[i] :
				     width == 2 ? (uint32_t)load_u16(bytes + i) :
						  load_u32(bytes + i));
	if (!text.size)
		buffer_add_string(&text, "<unnamed>");
	return string_pool_add(&functions->strings, buffer_string(&text), text.size);
}

/* A reader will be in another folder. Names such as "<string>" are no files, and stay. */
static const char *make_absolute(struct python_codes *codes, const char *path)
{
	if (*path == '/' || *path == '<')
		return path;
	AUTO_FREE char *within = format_string("/proc/%d/cwd/%s", codes->pid, path);
	AUTO_FREE char *absolute = realpath(within, NULL);

	return absolute ? string_pool_add(&codes->functions->strings, absolute, strlen(absolute)) : path;
}

static const char *qualify(struct python_functions *functions, const char *path, const char *name,
			   int32_t first_line)
{
	struct python_scopes *scopes = hash_table_get(&functions->scopes_by_path, (uintptr_t)path);
	AUTO_BUFFER source = { 0 }, qualified = { 0 };

	if (!scopes) {
		hash_table_add(&functions->scopes_by_path, (uintptr_t)path,
			       scopes = NEW(struct python_scopes));
		if (*path == '/' && !error_discard(file_read(path, MOST_SOURCE_BYTES, &source)) &&
		    source.size)
			python_scopes_read(scopes,
					   (struct span){ (const uint8_t *)source.data, source.size });
	}
	python_scopes_qualify(scopes, name, (uint32_t)first_line, &qualified);
	return string_pool_add(&functions->strings, buffer_string(&qualified),
			       MINIMUM(qualified.size, (size_t)4 * PYTHON_MOST_TEXT_BYTES));
}

static bool is_same_function(const void *value, const void *wanted)
{
	const struct python_function *a = value, *b = wanted;

	return a->path == b->path && a->name == b->name;
}

static const struct python_function *use_function(struct python_codes *codes, const char *path,
						  const char *name)
{
	struct hash_table *all = &codes->functions->by_names;
	struct python_function wanted = { (uint32_t)all->count, path, name };
	uint64_t hash = hash_pointer(hash_pointer(0, path), name);
	struct python_function *function = hash_table_find(all, hash, is_same_function, &wanted);

	if (!function)
		hash_table_add(all, hash, function = copy_bytes(&wanted, sizeof(wanted)));
	if (!hash_table_put(&codes->used_by_number, function->number, function))
		VECTOR_PUSH(&codes->used, function);
	return function;
}

static bool is_sound(const struct python_description *header, size_t size)
{
	return header->name_size <= PYTHON_MOST_TEXT_BYTES && header->file_size <= PYTHON_MOST_TEXT_BYTES &&
	       header->table_size <= PYTHON_MOST_TABLE_BYTES &&
	       sizeof(*header) + header->name_size + header->file_size + header->table_size <= size;
}

void python_codes_add(struct python_codes *codes, const void *description, size_t size)
{
	struct python_functions *functions = codes->functions;
	struct python_description header;

	if (size < sizeof(header) || functions->code_bytes > MOST_CODE_BYTES ||
	    functions->by_names.count == INTERPRETED_MOST_FUNCTIONS)
		return;
	memcpy(&header, description, sizeof(header));
	if (!is_sound(&header, size) || python_codes_find(codes, header.code))
		return;

	const uint8_t *bytes = (const uint8_t *)description + sizeof(header);
	const char *name = keep_text(functions, bytes, header.name_size, header.name_width);
	const char *path = make_absolute(
		codes, keep_text(functions, bytes + header.name_size, header.file_size, header.file_width));
	struct python_code *code = NEW(struct python_code);

	if (header.minor < FIRST_WITH_QUALIFIED_NAMES)
		name = qualify(functions, path, name, header.first_line);
	code->function = use_function(codes, path, name);
	code->minor = header.minor;
	code->bytecode_size = header.bytecode_size;
	python_lines_decode(&code->lines, header.minor,
			    (struct span){ bytes + header.name_size + header.file_size, header.table_size },
			    header.first_line);
	hash_table_add(&codes->by_key, header.code, code);

	size_t cost = sizeof(*code) + size + code->lines.capacity * sizeof(*code->lines.items);
	codes->bytes += cost;
	functions->code_bytes += cost;
}

void python_codes_announce(struct python_codes *codes, const struct trailer *trailer, struct buffer *out)
{
	for (; codes->announced < codes->used.count; codes->announced++) {
		const struct python_function *function = codes->used.items[codes->announced];

		record_put_interpreted_function(out, function->number, function->path, function->name,
						trailer);
	}
}

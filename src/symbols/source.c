#include "base/file.h"
#include "symbols/debuginfod.h"
#include "symbols/dwarf/debug_info.h"
#include "symbols/go/module.h"
#include "symbols/private.h"

enum { MOST_SOURCE_BYTES = 64 << 20 };

struct source_file {
	struct buffer text; /* with a NUL at the end of each line */
	VECTOR(uint32_t) line_starts;
	char path[];
};

void binary_load_source(struct binary *binary)
{
	struct elf_image *image = binary_image(binary);
	struct debug_search search = binary_debug_search(binary);

	if (image && !elf_image_has_dwarf(image))
		image = binary_debug_image(binary);
	if (image && elf_image_has_dwarf(image))
		binary->debug_info = debug_info_create(image, &search, binary_is_demangled(binary),
						       binary->store->options.jobs, binary->store->notes);
}

void binary_unload_source(struct binary *binary)
{
	debug_info_destroy(binary->debug_info);
	HASH_TABLE_FOR_EACH (slot, &binary->source_files) {
		struct source_file *file = slot->value;

		buffer_deinit(&file->text);
		VECTOR_DEINIT(&file->line_starts);
	}
	hash_table_deinit_freeing(&binary->source_files);
}

bool binary_has_source(struct binary *binary)
{
	if (binary->identity.supplier)
		return binary->identity.supplier->find_source;
	binary_need(binary, PART_SOURCE);
	return binary->debug_info || binary_go_table(binary);
}

static size_t find(struct binary *binary, uint64_t offset, bool with_lines, struct source_frame *frames)
{
	uint64_t address;

	if (!binary_has_source(binary))
		return 0;
	if (binary->identity.supplier) {
		binary_need(binary, PART_SYMBOLS);
		return binary->identity.supplier->find_source(binary->supplier_state, offset, frames);
	}
	if (!binary_offset_to_address(binary, offset, &address))
		return 0;
	/* In files that use cgo, the DWARF of some Go releases has wrong lines for inlined calls. */
	size_t count = binary_go_table(binary) ? go_table_find_source(binary->go_table, address, frames) : 0;

	return count || !binary->debug_info ?
		       count :
		       debug_info_find(binary->debug_info, address, with_lines, frames);
}

size_t binary_find_source(struct binary *binary, uint64_t offset,
			  struct source_frame frames[SOURCE_MOST_FRAMES])
{
	return find(binary, offset, true, frames);
}

size_t binary_find_inlines(struct binary *binary, uint64_t offset,
			   struct source_frame frames[SOURCE_MOST_FRAMES])
{
	return find(binary, offset, false, frames);
}

static bool try_source(const char *path, struct buffer *text)
{
	text->size = 0;
	return path && !error_discard(file_read(path, MOST_SOURCE_BYTES, text));
}

static bool read_source(struct binary *binary, const char *path, struct buffer *text)
{
	const char *symfs = binary->store->options.symfs;
	AUTO_FREE char *under_symfs = symfs ? format_string("%s/%s", symfs, path) : NULL;

	if (try_source(under_symfs, text) || try_source(path, text))
		return true;
	AUTO_FREE char *fetched =
		binary_image(binary) ? debuginfod_fetch_source(&binary->image->build_id, path) : NULL;

	return try_source(fetched, text);
}

static struct source_file *load_source_file(struct binary *binary, const char *path)
{
	struct source_file *file = allocate_zeroed(1, sizeof(*file) + strlen(path) + 1);

	strcpy(file->path, path);
	if (!read_source(binary, path, &file->text))
		file->text.size = 0;
	char *text = (char *)buffer_string(&file->text);

	for (size_t start = 0, end; start < file->text.size; start = end + 1) {
		const char *newline = memchr(text + start, '\n', file->text.size - start);

		end = newline ? (size_t)(newline - text) : file->text.size;
		text[end - (end > start && text[end - 1] == '\r')] = '\0';
		VECTOR_PUSH(&file->line_starts, start);
	}
	return file;
}

static bool has_path(const void *file, const void *path)
{
	return text_equal(((const struct source_file *)file)->path, path);
}

const char *binary_source_text(struct binary *binary, const char *path, uint32_t line)
{
	uint64_t hash = hash_bytes(0, path, strlen(path));
	HOLD_LOCK(&binary->parts[PART_SOURCE].lock);
	struct source_file *file = hash_table_find(&binary->source_files, hash, has_path, path);

	if (!file) {
		file = load_source_file(binary, path);
		hash_table_add(&binary->source_files, hash, file);
	}
	return line && line <= file->line_starts.count ? file->text.data + file->line_starts.items[line - 1] :
							 NULL;
}

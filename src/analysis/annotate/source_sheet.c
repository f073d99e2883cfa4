#include "analysis/annotate/source_sheet.h"

#include "base/text.h"
#include "symbols/source.h"

enum { MOST_LEAD_IN = 5, MOST_PROBES = 1 << 16 };

char *source_paths_apply(const struct source_paths *paths, const char *path)
{
	if (!paths->prefix)
		return copy_string(path);
	size_t length = strlen(paths->prefix);

	for (uint64_t i = 0; i < paths->stripped_folders && strchr(path + 1, '/'); i++)
		path = strchr(path + 1, '/');
	while (length && paths->prefix[length - 1] == '/')
		length--;
	return format_string("%.*s%s%s", (int)length, paths->prefix, *path == '/' ? "" : "/", path);
}

static struct tally *new_counts(struct source_sheet *sheet)
{
	return ARENA_NEW_ARRAY(&sheet->arena, struct tally, sheet->event_count);
}

struct source_sheet *source_sheet_create(const struct source_paths *paths, size_t event_count)
{
	struct source_sheet *sheet = NEW(struct source_sheet);

	sheet->paths = *paths;
	sheet->event_count = event_count;
	sheet->unplaced = new_counts(sheet);
	return sheet;
}

void source_sheet_destroy(struct source_sheet *sheet)
{
	if (!sheet)
		return;
	VECTOR_FOR_EACH (file, &sheet->files) {
		VECTOR_DEINIT(&(*file)->lines);
		hash_table_deinit(&(*file)->by_number);
	}
	VECTOR_DEINIT(&sheet->files);
	hash_table_deinit(&sheet->by_path);
	arena_deinit(&sheet->arena);
	free(sheet);
}

static bool file_has_path(const void *file, const void *path)
{
	return text_equal(((const struct sheet_file *)file)->path, path);
}

static struct sheet_file *get_file(struct source_sheet *sheet, struct binary *binary, const char *compiled)
{
	AUTO_FREE char *path = source_paths_apply(&sheet->paths, compiled);
	uint64_t hash = hash_bytes(0, path, strlen(path));
	struct sheet_file *file = hash_table_find(&sheet->by_path, hash, file_has_path, path);

	if (!file) {
		file = ARENA_NEW(&sheet->arena, struct sheet_file);
		*file = (struct sheet_file){ arena_copy_string(&sheet->arena, path), binary,
					     new_counts(sheet) };
		hash_table_add(&sheet->by_path, hash, file);
		VECTOR_PUSH(&sheet->files, file);
	}
	return file;
}

static struct sheet_line *get_line(struct source_sheet *sheet, struct sheet_file *file, uint32_t number)
{
	struct sheet_line *line = hash_table_get(&file->by_number, number);

	if (!line) {
		line = ARENA_NEW(&sheet->arena, struct sheet_line);
		*line = (struct sheet_line){ number, false, new_counts(sheet), new_counts(sheet) };
		hash_table_add(&file->by_number, number, line);
		VECTOR_PUSH(&file->lines, line);
	}
	return line;
}

const struct sheet_line *sheet_file_line(const struct sheet_file *file, uint32_t number)
{
	return hash_table_get(&file->by_number, number);
}

static bool has_line(const struct source_frame *frame)
{
	return frame->file && frame->line;
}

/* A function that is inlined into itself passes one line several times. */
static bool repeats_line(const struct source_frame *frames, size_t index)
{
	for (size_t i = 0; i < index; i++)
		if (frames[i].line == frames[index].line && frames[i].file &&
		    text_equal(frames[i].file, frames[index].file))
			return true;
	return false;
}

static void add_offset(struct source_sheet *sheet, struct binary *binary,
		       const struct sampled_offset *sampled)
{
	struct source_frame frames[SOURCE_MOST_FRAMES];
	size_t count = binary_find_source(binary, sampled->offset, frames);

	if (!count || !has_line(frames))
		tally_add(&sheet->unplaced[sampled->event], sampled->counts);
	for (size_t i = 0; i < count; i++) {
		if (!has_line(&frames[i]) || repeats_line(frames, i))
			continue;
		struct sheet_file *file = get_file(sheet, binary, frames[i].file);
		struct sheet_line *line = get_line(sheet, file, frames[i].line);

		tally_add(&(i ? line->inlined : line->counts)[sampled->event], sampled->counts);
		if (!i)
			tally_add(&file->totals[sampled->event], sampled->counts);
	}
}

void source_sheet_add(struct source_sheet *sheet, const struct sampled_function *function)
{
	VECTOR_FOR_EACH (sampled, &function->offsets)
		add_offset(sheet, function->binary, sampled);
}

void source_sheet_add_extent(struct source_sheet *sheet, const struct sampled_function *function)
{
	uint64_t size = function->symbol->end - function->symbol->start;
	uint64_t step = size / MOST_PROBES + 1;
	struct source_frame frames[SOURCE_MOST_FRAMES], last = { 0 };

	for (uint64_t probe = 0; probe < size / step; probe++) {
		size_t count =
			binary_find_source(function->binary, function->symbol->start + probe * step, frames);
		const struct source_frame *own = count ? &frames[count - 1] : &last;

		if (!has_line(own) || (own->line == last.line && own->file == last.file))
			continue;
		last = *own;
		get_line(sheet, get_file(sheet, function->binary, own->file), own->line)->is_own = true;
	}
}

static int compare_lines(const void *a, const void *b)
{
	return COMPARE((*(struct sheet_line *const *)a)->number, (*(struct sheet_line *const *)b)->number);
}

static int compare_files(const void *first, const void *second, void *sheet)
{
	const struct sheet_file *a = *(struct sheet_file *const *)first;
	const struct sheet_file *b = *(struct sheet_file *const *)second;

	for (size_t i = 0; i < ((struct source_sheet *)sheet)->event_count; i++)
		if (a->totals[i].weight != b->totals[i].weight)
			return COMPARE(b->totals[i].weight, a->totals[i].weight);
	return strcmp(a->path, b->path);
}

void source_sheet_finish(struct source_sheet *sheet)
{
	VECTOR_FOR_EACH (file, &sheet->files)
		VECTOR_SORT(&(*file)->lines, compare_lines);
	if (sheet->files.count)
		qsort_r(sheet->files.items, sheet->files.count, VECTOR_ITEM_SIZE(&sheet->files),
			compare_files, sheet);
}

uint32_t source_lead_in(struct binary *binary, const char *path, uint32_t number, uint32_t floor)
{
	uint32_t count = 0;

	for (; count < MOST_LEAD_IN && number - count - 1 > floor; count++) {
		const char *text = binary_source_text(binary, path, number - count - 1);

		if (!text || !text[strspn(text, " \t")] || *text == '}')
			break;
	}
	return count;
}

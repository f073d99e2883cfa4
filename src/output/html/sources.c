#include "output/html/sources.h"

#include "symbols/source.h"

enum {
	LONGEST_GAP = 8, /* more lines than this without code are left out */
	LONGEST_LINE = 400,
	MOST_LINES_SHOWN_WHOLE = 400, /* of a longer function, only the sampled parts are shown */
	TRIES_FOR_EACH_WANTED = 4, /* looking for source costs the reading of a binary's debug data */
};

struct hot_function {
	double heat; /* its shares of the events, added up */
	size_t arrival;
	VECTOR(size_t) series; /* of its instructions, in the grid */
	struct source_sheet *sheet; /* NULL unless its source is shown */
};

static int compare_heat(const void *first, const void *second)
{
	const struct hot_function *a = *(struct hot_function *const *)first;
	const struct hot_function *b = *(struct hot_function *const *)second;

	return COMPARE(b->heat, a->heat) ?: COMPARE(a->arrival, b->arrival);
}

static void rank_functions(const struct html_report *report, struct hot_functions *functions)
{
	const struct time_grid *grid = report->grid;
	struct hash_table by_symbol = { 0 };

	for (size_t i = 0; i < grid->series.count; i++) {
		struct grid_series *series = grid->series.items[i];

		if (!series->symbol)
			continue;
		struct hot_function *function = hash_table_get(&by_symbol, (uintptr_t)series->symbol);

		if (!function) {
			function = NEW(struct hot_function);
			function->arrival = i;
			hash_table_add(&by_symbol, (uintptr_t)series->symbol, function);
			VECTOR_PUSH(functions, function);
		}
		function->heat += percent_of(series->total.weight,
					     report->profile->events.items[series->row->event].total.weight);
		VECTOR_PUSH(&function->series, i);
		series->is_dropped = true;
	}
	hash_table_deinit(&by_symbol);
	VECTOR_SORT(functions, compare_heat);
}

static const char *text_of(const struct sheet_file *file, uint32_t line)
{
	return binary_source_may_be_embedded(file->binary, file->path) ?
		       binary_source_text(file->binary, file->path, line) :
		       NULL;
}

static bool is_readable(const struct sheet_file *file)
{
	return text_of(file, file->lines.items[0]->number);
}

/* NULL if none of its files can be read. */
static struct source_sheet *sheet_of(const struct html_report *report, const struct hot_function *function)
{
	struct grid_series *const *series = report->grid->series.items, *first = series[function->arrival];

	struct sampled_function *sampled = sampled_function_create(first->binary, first->symbol, 1);
	AUTO_SOURCE_SHEET *sheet = source_sheet_create(&report->source_paths, 1);

	VECTOR_FOR_EACH (index, &function->series)
		sampled_function_add(
			sampled, (struct sampled_offset){ series[*index]->offset, 0, series[*index]->total });
	sampled_function_finish(sampled);
	source_sheet_add(sheet, sampled);
	source_sheet_add_extent(sheet, sampled);
	source_sheet_finish(sheet);
	sampled_function_destroy(sampled);
	VECTOR_FOR_EACH (file, &sheet->files)
		if (is_readable(*file))
			return TAKE(sheet);
	return NULL;
}

static void write_line(const struct sheet_file *file, uint32_t number, struct json *json)
{
	const char *text = text_of(file, number) ?: "";

	json_open(json, NULL, '[');
	json_unsigned(json, NULL, number);
	json_text_part(json, NULL, text, strnlen(text, LONGEST_LINE));
	json_close(json, ']');
}

static void write_file(const struct sheet_file *file, struct json *json)
{
	uint32_t last = 0;

	json_open(json, NULL, '{');
	json_text(json, "path", file->path);
	json_open(json, "lines", '[');
	VECTOR_FOR_EACH (each, &file->lines) {
		const struct sheet_line *line = *each;

		if (file->lines.count > MOST_LINES_SHOWN_WHOLE && !line->counts->samples &&
		    !line->inlined->samples)
			continue;
		uint32_t before = last && line->number - last <= LONGEST_GAP ?
					  line->number - last - 1 :
					  source_lead_in(file->binary, file->path, line->number, last);

		for (uint32_t back = before + 1; back-- > 0;)
			write_line(file, line->number - back, json);
		last = line->number;
	}
	json_close(json, ']');
	json_close(json, '}');
}

/*
 * Pairs of a file's index and a line: the instruction's own, and those of the calls that inlined it. A file that the
 * sheet lacks has the index after its last.
 */
static void write_places(const struct html_report *report, const struct source_sheet *sheet,
			 const struct grid_series *series, struct json *json)
{
	struct source_frame frames[SOURCE_MOST_FRAMES];
	size_t count = binary_find_source(series->binary, series->offset, frames);

	json_open(json, "places", '[');
	for (size_t i = 0; i < count; i++) {
		AUTO_FREE char *path =
			frames[i].file ? source_paths_apply(&report->source_paths, frames[i].file) : NULL;
		size_t file = 0;

		while (file < sheet->files.count &&
		       !(path && text_equal(sheet->files.items[file]->path, path)))
			file++;
		json_open(json, NULL, '[');
		json_unsigned(json, NULL, file);
		json_unsigned(json, NULL, frames[i].line);
		json_close(json, ']');
	}
	json_close(json, ']');
}

/* The labels of the functions inlined at the instruction, and last that of the real one. */
static void write_labels(const struct profile *profile, const struct grid_series *series,
			 const struct flame_tree *tree, struct json *json)
{
	json_open(json, "labels", '[');
	STACK_FOR_EACH (stack, profile, series->row->stack) {
		json_unsigned(json, NULL, tree->frame_labels[stack_frame(profile, stack)->number]);
		if (!stack_frame(profile, stack)->is_inlined)
			break;
	}
	json_close(json, ']');
}

static void write_function(const struct html_report *report, const struct hot_function *function,
			   const struct flame_tree *tree, const size_t *kept_before, struct json *json)
{
	json_open(json, NULL, '{');
	json_open(json, "files", '[');
	VECTOR_FOR_EACH (file, &function->sheet->files)
		write_file(*file, json);
	json_close(json, ']');
	json_open(json, "instructions", '[');
	VECTOR_FOR_EACH (index, &function->series) {
		const struct grid_series *series = report->grid->series.items[*index];

		json_open(json, NULL, '{');
		json_unsigned(json, "series", kept_before[*index]);
		write_labels(report->profile, series, tree, json);
		write_places(report, function->sheet, series, json);
		json_close(json, '}');
	}
	json_close(json, ']');
	json_close(json, '}');
}

/* `verdicts` has, by binary, 1 for no and 2 for yes. */
static bool may_have_source(const struct html_report *report, struct binary *binary,
			    struct hash_table *verdicts)
{
	uintptr_t verdict = (uintptr_t)hash_table_get(verdicts, (uintptr_t)binary);

	if (!verdict) {
		verdict = 1 + (report->source_paths.prefix ? binary_has_source :
							     binary_may_have_source_here)(binary);
		hash_table_add(verdicts, (uintptr_t)binary, (void *)verdict);
	}
	return verdict == 2;
}

void sources_choose(const struct html_report *report, struct hot_functions *functions)
{
	uint64_t wanted = report->source_functions, found = 0;
	CLEANUP(hash_table_deinit) struct hash_table verdicts = { 0 };

	rank_functions(report, functions);
	for (size_t i = 0; i < functions->count && found < wanted && i / TRIES_FOR_EACH_WANTED < wanted;
	     i++) {
		struct hot_function *function = functions->items[i];

		if (may_have_source(report, report->grid->series.items[function->arrival]->binary, &verdicts))
			function->sheet = sheet_of(report, function);
		if (!function->sheet)
			continue;
		found++;
		VECTOR_FOR_EACH (index, &function->series)
			report->grid->series.items[*index]->is_dropped = false;
	}
}

void sources_write(const struct html_report *report, struct hot_functions *functions,
		   const struct flame_tree *tree, struct json *json)
{
	const struct time_grid *grid = report->grid;
	AUTO_FREE size_t *kept_before = NEW_ARRAY(size_t, grid->series.count + 1);

	for (size_t i = 0; i < grid->series.count; i++)
		kept_before[i + 1] = kept_before[i] + !grid->series.items[i]->is_dropped;
	json_open(json, "sources", '[');
	VECTOR_FOR_EACH (function, functions) {
		if ((*function)->sheet)
			write_function(report, *function, tree, kept_before, json);
		source_sheet_destroy((*function)->sheet);
		VECTOR_DEINIT(&(*function)->series);
		free(*function);
	}
	json_close(json, ']');
	VECTOR_DEINIT(functions);
}

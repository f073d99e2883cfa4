/* opannotate's listings: source files, and instructions with or without their source. */
#include <inttypes.h>
#include <unistd.h>

#include "base/file.h"
#include "output/annotate/style.h"
#include "output/oprofile/reports.h"

enum { MARGIN_WIDTH = 15 };

struct annotator {
	const struct oprofile_report *report;
	const struct annotation_plan *plan;
	size_t columns;
	struct symbol_rows rows;
	VECTOR(const struct sampled_function *) functions;
	struct buffer out;
	size_t written; /* files or functions */
};

static void annotator_deinit(struct annotator *annotator)
{
	symbol_rows_deinit(&annotator->rows);
	VECTOR_DEINIT(&annotator->functions);
	buffer_deinit(&annotator->out);
}

static void add_counts(struct annotator *annotator, const struct tally *counts)
{
	for (size_t i = 0; i < annotator->columns; i++) {
		buffer_add_unsigned(&annotator->out, counts[i].samples, 6);
		buffer_add_char(&annotator->out, ' ');
		oprofile_add_percent(
			&annotator->out,
			percent_of(counts[i].samples, annotator->report->selection->columns.items[i]->total));
		buffer_add_char(&annotator->out, ' ');
	}
}

/* `counts` may be NULL. */
static void add_margin(struct annotator *annotator, const struct tally *counts)
{
	bool has_samples = false;

	for (size_t i = 0; counts && i < annotator->columns; i++)
		has_samples |= counts[i].samples != 0;
	if (has_samples)
		add_counts(annotator, counts);
	else
		buffer_add_repeated(&annotator->out, ' ', MARGIN_WIDTH * annotator->columns);
	buffer_add_char(&annotator->out, ':');
}

static void add_function_total(struct annotator *annotator, const struct sampled_function *function)
{
	buffer_add_string(&annotator->out, " /* ");
	annotation_add_name(&annotator->out, sampled_function_name(function));
	buffer_add_string(&annotator->out, " total: ");
	add_counts(annotator, function->totals);
	buffer_add_string(&annotator->out, "*/");
}

static void add_command_comment(struct annotator *annotator)
{
	buffer_add_string(&annotator->out, "/* \n * Command line: ");
	annotation_add_name(&annotator->out, annotator->plan->command_line);
	buffer_add_string(&annotator->out, "\n * \n");
	oprofile_add_preamble(&annotator->out, annotator->report, " * ");
	buffer_add_string(&annotator->out, " */\n");
}

static void add_file_comment(struct annotator *annotator, const struct sheet_file *file)
{
	buffer_add_string(&annotator->out, "/* \n * Total samples for file : \"");
	annotation_add_name(&annotator->out, file->path);
	buffer_add_string(&annotator->out, "\"\n * \n * ");
	add_counts(annotator, file->totals);
	annotator->out.size--;
	buffer_add_string(&annotator->out, "\n */\n\n\n");
}

static bool is_wanted_file(const struct annotation_plan *plan, const char *path)
{
	return (!plan->files.count || (path && path_matches_any(&plan->files, path))) &&
	       !(path && path_matches_any(&plan->excluded_files, path));
}

static const char *without_base(const struct annotation_plan *plan, const char *path)
{
	VECTOR_FOR_EACH (base, &plan->base_folders)
		if (text_starts_with(path, *base) &&
		    (text_ends_with(*base, "/") || path[strlen(*base)] == '/'))
			return path + strlen(*base);
	return path;
}

/* In each search folder, ever less of the path is tried. The caller frees the result. */
static char *find_source(const struct annotation_plan *plan, const char *path)
{
	const char *rest = without_base(plan, path);

	if (rest == path && !access(path, R_OK))
		return copy_string(path);
	for (; rest && *rest; rest = strchr(rest + 1, '/')) {
		VECTOR_FOR_EACH (folder, &plan->search_folders) {
			AUTO_FREE char *candidate =
				source_paths_apply(&(struct source_paths){ *folder }, rest);

			if (!access(candidate, R_OK))
				return TAKE(candidate);
		}
	}
	return copy_string(path);
}

static void note_missing(const struct annotation_plan *plan, struct binary *binary, const char *path,
			 const char *found)
{
	if (!binary_source_has_changed(binary, found))
		notes_add(plan->notes,
			  "cannot read %s; say where the sources are with --search-dirs and --base-dirs",
			  path);
}

struct function_start {
	uint32_t line;
	const struct sampled_function *function;
};

static void add_source_lines(struct annotator *annotator, const struct sheet_file *file, const char *found)
{
	VECTOR(struct function_start) starts = { 0 };
	const char *text;

	VECTOR_FOR_EACH (row, &annotator->rows) {
		struct source_frame start = symbol_source(row->symbol);

		if (start.file && text_equal(start.file, file->path))
			VECTOR_PUSH(&starts, (struct function_start){ start.line, row->symbol->code });
	}
	for (uint32_t number = 1; (text = binary_source_text(file->binary, found, number)); number++) {
		const struct sheet_line *line = sheet_file_line(file, number);

		add_margin(annotator, line ? line->counts : NULL);
		buffer_add_string(&annotator->out, text);
		VECTOR_FOR_EACH (start, &starts)
			if (start->line == number)
				add_function_total(annotator, start->function);
		buffer_add_char(&annotator->out, '\n');
	}
	VECTOR_DEINIT(&starts);
}

/* Debug data may name any path: none leads out of the folder. The caller frees the result. */
static char *path_within(const char *folder, const char *path)
{
	AUTO_STRING_LIST parts = { 0 };
	AUTO_BUFFER joined = { 0 };

	string_list_split(&parts, path, "/");
	VECTOR_FOR_EACH (part, &parts) {
		if (text_equal(*part, ".."))
			while (joined.size && joined.data[--joined.size] != '/')
				;
		else if (!text_equal(*part, "."))
			buffer_printf(&joined, "/%s", *part);
	}
	return format_string("%s/%s", folder, buffer_string(&joined) + !!joined.size);
}

static struct error *write_own_file(struct annotator *annotator, const struct sheet_file *file,
				    const char *found)
{
	AUTO_FREE char *path = path_within(annotator->plan->output_folder, file->path);
	AUTO_FREE char *folder = copy_string_part(path, (size_t)(path_base_name(path) - path));
	AUTO_SINK sink = { 0 };

	if (file_is_same(path, found) || file_is_same(path, file->path))
		return error_create("%s is the source itself; choose another --output-dir", path);
	add_source_lines(annotator, file, found);
	add_file_comment(annotator, file);
	add_command_comment(annotator);
	TRY(folder_create(folder, 0777));
	TRY(sink_open(&sink, path, 0666));
	TRY(sink_flush(&sink, &annotator->out));
	return sink_finish(&sink);
}

static struct error *write_file(struct annotator *annotator, const struct sheet_file *file)
{
	AUTO_FREE char *found = find_source(annotator->plan, file->path);

	if (!binary_source_text(file->binary, found, 1)) {
		note_missing(annotator->plan, file->binary, file->path, found);
		return NULL;
	}
	if (!binary_source_text(file->binary, found, VECTOR_LAST(&file->lines)->number))
		notes_add(annotator->plan->notes,
			  "%s has fewer lines than when it was compiled, so the counts are misplaced", found);
	annotator->written++;
	if (annotator->plan->output_folder)
		return write_own_file(annotator, file, found);
	if (annotator->written == 1)
		add_command_comment(annotator);
	add_file_comment(annotator, file);
	add_source_lines(annotator, file, found);
	return sink_flush(annotator->report->sink, &annotator->out);
}

static struct error *write_sources(struct annotator *annotator)
{
	AUTO_SOURCE_SHEET *sheet = source_sheet_create(&(struct source_paths){ 0 }, annotator->columns);

	VECTOR_FOR_EACH (function, &annotator->functions)
		source_sheet_add(sheet, *function);
	source_sheet_finish(sheet);
	if (!sheet->files.count)
		return error_create(
			"no sampled function has line numbers; compile with -g, or use --assembly");
	VECTOR_FOR_EACH (file, &sheet->files)
		if (is_wanted_file(annotator->plan, (*file)->path))
			TRY(write_file(annotator, *file));
	return annotator->written ? NULL :
				    error_create("no source file with samples is both chosen and at hand");
}

/* `shown` is the last line that was printed of the instruction's file, or 0. */
static void add_lines_of(struct annotator *annotator, struct binary *binary,
			 const struct instruction *instruction, uint32_t shown)
{
	AUTO_FREE char *path = find_source(annotator->plan, instruction->file);
	uint32_t line = instruction->line;

	if (!binary_source_text(binary, path, line)) {
		note_missing(annotator->plan, binary, instruction->file, path);
		return;
	}
	for (uint32_t number = line - (shown < line ? source_lead_in(binary, path, line, shown) : 0);
	     number <= line; number++) {
		add_margin(annotator, NULL);
		buffer_printf(&annotator->out, "%s\n", binary_source_text(binary, path, number));
	}
}

static void add_instruction(struct annotator *annotator, const struct instruction *instruction)
{
	add_margin(annotator, instruction->counts);
	buffer_printf(&annotator->out, "%8" PRIx64 ":\t", instruction->address);
	if (annotator->plan->shows_bytes)
		annotation_add_bytes(&annotator->out, instruction);
	annotation_add_name(&annotator->out, instruction->text);
	buffer_add_char(&annotator->out, '\n');
}

static void add_listing(struct annotator *annotator, const struct sampled_function *function,
			const struct listing *listing)
{
	const char *file = "";
	uint32_t line = 0, furthest = 0;

	add_margin(annotator, NULL);
	buffer_printf(&annotator->out, "\n%016" PRIx64 " <", listing->instructions.items->address);
	annotation_add_name(&annotator->out, sampled_function_name(function));
	buffer_add_string(&annotator->out, ">:");
	add_function_total(annotator, function);
	buffer_add_char(&annotator->out, '\n');
	VECTOR_FOR_EACH (instruction, &listing->instructions) {
		bool is_same_file = instruction->file && text_equal(instruction->file, file);

		if (instruction->file && instruction->line && (!is_same_file || instruction->line != line)) {
			add_lines_of(annotator, listing->binary, instruction, is_same_file ? furthest : 0);
			file = instruction->file;
			line = instruction->line;
			furthest = is_same_file ? MAXIMUM(furthest, line) : line;
		}
		add_instruction(annotator, instruction);
	}
}

static struct error *write_listing(void *context, size_t index, const struct listing *listing)
{
	struct annotator *annotator = context;

	if (listing->lacks_objdump)
		return error_create("%s", listing->error->message);
	if (listing->error) {
		notes_add(annotator->plan->notes, "%s: %s", binary_short_name(listing->binary),
			  listing->error->message);
		return NULL;
	}
	if (!annotator->written++)
		add_command_comment(annotator);
	add_listing(annotator, annotator->functions.items[index], listing);
	return sink_flush(annotator->report->sink, &annotator->out);
}

static struct error *write_instructions(struct annotator *annotator)
{
	struct listing_options options = annotator->plan->listing;

	options.skips_source = !annotator->plan->shows_source;
	TRY(listings_visit(annotator->functions.items, annotator->functions.count, &options,
			   annotator->plan->jobs, write_listing, annotator));
	return annotator->written ? NULL : error_create("the code of no sampled function is at hand");
}

struct error *annotated_code_write(const struct oprofile_report *report, const struct annotation_plan *plan)
{
	CLEANUP(annotator_deinit)
	struct annotator annotator = { report, plan, report->selection->columns.count };
	bool chooses_files = plan->shows_assembly && (plan->files.count || plan->excluded_files.count);

	symbol_rows_fill(&annotator.rows, report->selection, NULL, &report->order);
	VECTOR_FOR_EACH (row, &annotator.rows)
		if (row->symbol->code->symbol &&
		    (!chooses_files || is_wanted_file(plan, symbol_source(row->symbol).file)))
			VECTOR_PUSH(&annotator.functions, row->symbol->code);
	if (!annotator.functions.count)
		return error_create(
			"no named function is left to annotate; 'opreport -l' lists the functions");
	return plan->shows_assembly ? write_instructions(&annotator) : write_sources(&annotator);
}

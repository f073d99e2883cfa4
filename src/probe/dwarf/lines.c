#include "probe/dwarf/lines.h"

#include <unistd.h>

#include "base/input_stream.h"

enum { MOST_SOURCE_BYTES = 64 << 20 };

/* An instance, with what is asked of it for every row. */
struct candidate {
	struct code_instance *instance;
	uint64_t low, high;
	unsigned line; /* where it is declared; 0 if that is in another file */
};

struct row {
	uint64_t address;
	unsigned line;
	int column;
	bool is_call; /* no row of the table, but the start of a function that the line inlines */
	bool continues_line; /* the statement before it is on the same line */
	const char *file;
	const struct candidate *owner;
};

struct unit_search {
	const struct line_query *query;
	struct code_instances instances;
	VECTOR(struct candidate) candidates;
	VECTOR(struct row) rows;
};

static void unit_search_deinit(struct unit_search *search)
{
	code_instances_deinit(&search->instances);
	VECTOR_DEINIT(&search->candidates);
	VECTOR_DEINIT(&search->rows);
}

static bool unit_has_file(Dwarf_Die *unit, const char *file)
{
	Dwarf_Files *files;
	size_t count;

	if (dwarf_getsrcfiles(unit, &files, &count))
		return false;
	for (size_t i = 0; i < count; i++)
		if (source_paths_agree(dwarf_filesrc(files, i, NULL, NULL), file))
			return true;
	return false;
}

static struct candidate candidate_of(struct code_instance *instance, const char *file)
{
	struct candidate candidate = { instance, instance->entry, instance->entry };
	Dwarf_Addr base, start, end;

	for (ptrdiff_t next = 0; (next = dwarf_ranges(&instance->die, next, &base, &start, &end)) > 0;) {
		candidate.low = MINIMUM(candidate.low, start);
		candidate.high = MAXIMUM(candidate.high, end);
	}
	if (source_paths_agree(entry_file(&instance->die, DW_AT_decl_file), file))
		candidate.line = (unsigned)entry_number(&instance->die, DW_AT_decl_line, 0);
	return candidate;
}

/*
 * Several instances may cover the address, for a line's first instruction can be that of a function
 * which it inlines. The line belongs to the one that is declared last before it.
 */
static const struct candidate *find_owner(const struct unit_search *search, const struct row *row)
{
	const struct candidate *best = NULL;

	VECTOR_FOR_EACH (candidate, &search->candidates) {
		struct code_instance *instance = candidate->instance;

		if (row->address < candidate->low || row->address > candidate->high ||
		    candidate->line > row->line ||
		    (best && (!candidate->line || candidate->line < best->line)))
			continue;
		if (row->address == instance->entry || dwarf_haspc(&instance->die, row->address) > 0)
			best = candidate;
	}
	return best;
}

static void add_row(struct unit_search *search, struct row row)
{
	const struct line_query *query = search->query;

	if (!row.line || row.line < query->first || row.line > query->last ||
	    !source_paths_agree(row.file, query->file))
		return;
	row.owner = find_owner(search, &row);
	if (row.owner && (!query->function_line || row.owner->line == query->function_line))
		VECTOR_PUSH(&search->rows, row);
}

/* Fails for a row that starts no statement. */
static bool read_row(Dwarf_Lines *lines, size_t index, struct row *row)
{
	Dwarf_Line *line = dwarf_onesrcline(lines, index);
	bool is_statement, is_end;
	int number;

	if (dwarf_linebeginstatement(line, &is_statement) || dwarf_lineendsequence(line, &is_end) ||
	    !is_statement || is_end || dwarf_lineaddr(line, &row->address) || dwarf_lineno(line, &number) ||
	    dwarf_linecol(line, &row->column))
		return false;
	row->line = (unsigned)number;
	row->file = dwarf_linesrc(line, NULL, NULL);
	return true;
}

static void add_rows(struct unit_search *search, Dwarf_Die *unit)
{
	struct row row = { 0 }, previous = { 0 };
	Dwarf_Lines *lines;
	size_t count;

	if (dwarf_getsrclines(unit, &lines, &count))
		return;
	for (size_t i = 0; i < count; i++) {
		if (!read_row(lines, i, &row))
			continue;
		row.continues_line = row.line == previous.line && row.file == previous.file;
		add_row(search, previous = row);
	}
	VECTOR_FOR_EACH (instance, &search->instances)
		if (instance->is_inlined)
			add_row(search, (struct row){ .address = instance->entry,
						      .line = (unsigned)entry_number(&instance->die,
										     DW_AT_call_line, 0),
						      .is_call = true,
						      .file = entry_file(&instance->die, DW_AT_call_file) });
}

/*
 * When it optimises, GCC marks each statement once for each copy that it makes of it, as in an
 * unrolled loop. Otherwise, and from other compilers, further rows are only parts of the line.
 */
static bool marks_each_copy(const char *producer)
{
	const char *level = NULL;

	for (const char *next = producer; (next = strstr(next, " -O")); next++)
		level = next + strlen(" -O");
	return text_starts_with(producer, "GNU ") && level && *level != '0';
}

/* LLVM describes a function's calls only when it optimises. */
static bool is_optimised_by_llvm(const char *producer, struct code_instance *instance)
{
	return strstr(producer, "clang") && (dwarf_hasattr(&instance->outer, DW_AT_call_all_calls) ||
					     dwarf_hasattr(&instance->outer, DW_AT_GNU_all_call_sites));
}

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return COMPARE(a->line, b->line)	       ?:
		       COMPARE(a->owner, b->owner)     ?:
		       COMPARE(a->is_call, b->is_call) ?:
		       COMPARE(a->address, b->address) ?:
							 COMPARE(a->column, b->column);
}

static const char *whole_path(struct probe_target *target, Dwarf_Die *unit, const char *file)
{
	Dwarf_Attribute attribute;
	const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));

	return *file == '/' || !folder || text_starts_with(file, folder) ?
		       file :
		       probe_target_format(target, "%s/%s", folder, file);
}

static void search_unit(struct line_starts *starts, struct probe_target *target,
			const struct line_query *query, struct unit_walk *walk)
{
	CLEANUP(unit_search_deinit) struct unit_search search = { query };
	Dwarf_Attribute attribute;
	const char *producer = dwarf_formstring(dwarf_attr(&walk->unit, DW_AT_producer, &attribute)) ?: "";
	bool takes_copies = marks_each_copy(producer);
	const struct row *first = NULL;

	code_instances_add(&search.instances, target, &walk->unit);
	VECTOR_FOR_EACH (instance, &search.instances)
		VECTOR_PUSH(&search.candidates, candidate_of(instance, query->file));
	add_rows(&search, &walk->skeleton);
	VECTOR_SORT(&search.rows, compare_rows);
	VECTOR_FOR_EACH (row, &search.rows) {
		if (!first || row->line != first->line || row->owner != first->owner)
			first = row;
		else if (!takes_copies || row->is_call || row->continues_line ||
			 row->column != first->column || row->address == row[-1].address)
			continue;
		VECTOR_PUSH(starts,
			    (struct line_start){ row->address, row->line,
						 whole_path(target, &walk->skeleton, row->file),
						 *row->owner->instance,
						 is_optimised_by_llvm(producer, row->owner->instance) });
	}
}

void line_starts_find(struct line_starts *starts, struct probe_target *target, const struct line_query *query)
{
	for (struct unit_walk walk = { 0 }; unit_walk_next(&walk, target);)
		if (unit_has_file(&walk.skeleton, query->file))
			search_unit(starts, target, query, &walk);
}

static bool is_an_entry(const struct code_instances *instances, uint64_t address)
{
	VECTOR_FOR_EACH (instance, instances)
		if (instance->entry == address)
			return true;
	return false;
}

/* Where GCC gives the entry a view, it marks each copy with a statement at the function's declaration. */
void inlined_entries_add(struct inlined_entries *entries, struct unit_walk *walk,
			 const struct code_instances *all, struct code_instance *instance)
{
	Dwarf_Die *die = &instance->die;
	uint64_t line = entry_number(die, DW_AT_decl_line, 0),
		 column = entry_number(die, DW_AT_decl_column, 0);
	Dwarf_Lines *lines;
	struct row row;
	size_t count;

	if (!dwarf_hasattr(die, DW_AT_GNU_entry_view) || !column ||
	    dwarf_getsrclines(&walk->skeleton, &lines, &count))
		return;
	for (size_t i = 0; i < count; i++)
		if (read_row(lines, i, &row) && row.line == line && (uint64_t)row.column == column &&
		    dwarf_haspc(die, row.address) > 0 && !is_an_entry(all, row.address) &&
		    source_paths_agree(row.file, entry_file(die, DW_AT_decl_file)))
			VECTOR_PUSH(entries, row.address);
}

uint64_t line_after_prologue(struct code_instance *function)
{
	Dwarf_Addr *addresses = NULL;
	uint64_t address = dwarf_entry_breakpoints(&function->die, &addresses) > 0 ? addresses[0] : 0;

	free(addresses);
	return address;
}

/* Under a source folder, ever shorter ends of the path are tried. */
static char *locate_source(const char *folder, const char *path)
{
	for (const char *end = path; folder && end; end = strchr(end + 1, '/')) {
		AUTO_FREE char *tried = format_string("%s/%s", folder, end);

		if (!access(tried, R_OK))
			return TAKE(tried);
	}
	return copy_string(path);
}

struct error *source_lines_read(const struct probe_target *target, const char *path,
				struct string_list *lines)
{
	AUTO_FREE char *located = locate_source(target->options->source_folder, path);
	AUTO_BUFFER text = { 0 };

	TRY(error_append(file_read_text(located, MOST_SOURCE_BYTES, &text),
			 "; name the folder that has the sources with --source"));
	for (const char *next = buffer_string(&text); *next;) {
		size_t length = strcspn(next, "\n");

		VECTOR_PUSH(lines, copy_string_part(next, length));
		next += length + !!next[length];
	}
	return NULL;
}

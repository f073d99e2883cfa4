#include <inttypes.h>

#include "output/oprofile/reports.h"
#include "output/oprofile/xml.h"

struct document {
	const struct oprofile_report *report;
	struct symbol_rows rows;
	struct selected_symbols table; /* those that were referred to, by id */
	struct hash_table ids; /* one more than each */
	struct buffer out;
};

static void document_deinit(struct document *document)
{
	symbol_rows_deinit(&document->rows);
	VECTOR_DEINIT(&document->table);
	hash_table_deinit(&document->ids);
	buffer_deinit(&document->out);
}

static void add_id(struct buffer *out, const char *name, int64_t id)
{
	if (id != MERGED)
		buffer_printf(out, " %s=\"%" PRId64 "\"", name, id);
}

static void add_setup(struct buffer *out, const struct profile_selection *selection)
{
	buffer_add_string(out, "<setup>\n");
	VECTOR_FOR_EACH (class, &selection->columns) {
		buffer_printf(out, "<eventsetup id=\"%" PRIu32 "\"", (*class)->column);
		xml_add_attribute(out, "eventname", (*class)->event);
		buffer_printf(out, " unitmask=\"%" PRIu64 "\" setupcount=\"%" PRIu64 "\"/>\n",
			      (*class)->unit_mask, (*class)->count);
	}
	buffer_add_string(out, "</setup>\n<classes>\n");
	VECTOR_FOR_EACH (class, &selection->columns) {
		buffer_printf(out, "<class name=\"c%1$" PRIu32 "\" event=\"%1$" PRIu32 "\"",
			      (*class)->column);
		add_id(out, "cpu", (*class)->cpu);
		add_id(out, "pid", (*class)->pid);
		add_id(out, "tid", (*class)->tid);
		buffer_add_string(out, "/>\n");
	}
	buffer_add_string(out, "</classes>\n");
}

static void add_count(struct buffer *out, size_t column, uint64_t samples)
{
	if (samples)
		buffer_printf(out, "<count class=\"c%zu\">%" PRIu64 "</count>\n", column, samples);
}

static void add_counts(struct document *document, const uint64_t *samples)
{
	for (size_t i = 0; i < document->report->selection->columns.count; i++)
		add_count(&document->out, i, samples[i]);
}

static void open_symbol(struct document *document, const struct selected_symbol *symbol)
{
	uintptr_t id = (uintptr_t)hash_table_get(&document->ids, (uintptr_t)symbol);

	if (!id) {
		VECTOR_PUSH(&document->table, (struct selected_symbol *)symbol);
		id = document->table.count;
		hash_table_add(&document->ids, (uintptr_t)symbol, (void *)id);
	}
	buffer_printf(&document->out, "<symbol idref=\"%" PRIuPTR "\">\n", id - 1);
}

static void add_calls(struct document *document, const struct selected_calls *calls, bool are_callers)
{
	buffer_add_string(&document->out, are_callers ? "<callers>\n" : "<callees>\n");
	VECTOR_FOR_EACH (call, calls) {
		open_symbol(document, are_callers ? (*call)->caller : (*call)->callee);
		add_counts(document, (*call)->samples);
		buffer_add_string(&document->out, "</symbol>\n");
	}
	buffer_add_string(&document->out, are_callers ? "</callers>\n" : "</callees>\n");
}

static void add_source(struct buffer *out, struct source_frame source)
{
	if (!source.file)
		return;
	xml_add_attribute(out, "file", source.file);
	add_id(out, "line", source.line);
}

static void add_details(struct document *document, const struct sampled_function *code)
{
	struct buffer *out = &document->out;

	VECTOR_FOR_EACH (sampled, &code->offsets) {
		buffer_printf(out, "<detaildata vmaoffset=\"%" PRIx64 "\"",
			      sampled->offset - (code->symbol ? code->symbol->start : 0));
		if (document->report->layout.shows_source)
			add_source(out, offset_source(code->binary, sampled->offset));
		buffer_add_string(out, ">\n");
		add_count(out, sampled->event, sampled->counts.samples);
		buffer_add_string(out, "</detaildata>\n");
	}
}

static void add_symbols(struct document *document, const struct image_use *use)
{
	const struct report_layout *layout = &document->report->layout;

	VECTOR_FOR_EACH (row, &document->rows) {
		const struct selected_symbol *symbol = row->symbol;

		if (symbol->use != use)
			continue;
		open_symbol(document, symbol);
		for (size_t i = 0; i < symbol->code->event_count; i++)
			add_count(&document->out, i, symbol->code->totals[i].samples);
		if (layout->shows_details)
			add_details(document, symbol->code);
		if (layout->shows_calls) {
			add_calls(document, &symbol->callers, true);
			add_calls(document, &symbol->callees, false);
		}
		buffer_add_string(&document->out, "</symbol>\n");
	}
}

static void open_image(struct document *document, const char *element, const struct image_use *use)
{
	buffer_printf(&document->out, "<%s", element);
	xml_add_attribute(&document->out, "name", (use->image ?: use->application)->path);
	buffer_add_string(&document->out, ">\n");
	add_counts(document, use->samples);
}

static void add_application(struct document *document, const struct image_use *whole)
{
	open_image(document, "binary", whole);
	VECTOR_FOR_EACH (part, &whole->parts)
		if ((*part)->image == whole->application)
			add_symbols(document, *part);
	VECTOR_FOR_EACH (part, &whole->parts) {
		if ((*part)->image == whole->application)
			continue;
		open_image(document, "module", *part);
		add_symbols(document, *part);
		buffer_add_string(&document->out, "</module>\n");
	}
	buffer_add_string(&document->out, "</binary>\n");
}

static void add_symbol_table(struct document *document)
{
	struct buffer *out = &document->out;

	buffer_add_string(out, "<symboltable>\n");
	VECTOR_FOR_EACH (symbol, &document->table) {
		buffer_printf(out, "<symboldata id=\"%td\"", symbol - document->table.items);
		xml_add_attribute(out, "name", (*symbol)->name);
		if (document->report->layout.shows_source)
			add_source(out, symbol_source(*symbol));
		buffer_printf(out, " startingaddr=\"%08" PRIx64 "\"/>\n", (*symbol)->address);
	}
	buffer_add_string(out, "</symboltable>\n");
}

struct error *xml_report_write(const struct oprofile_report *report, bool has_symbols)
{
	CLEANUP(document_deinit) struct document document = { report };
	struct buffer *out = &document.out;

	if (has_symbols)
		symbol_rows_fill(&document.rows, report->selection, NULL, &report->order);
	buffer_add_string(out, "<?xml version=\"1.0\" ?>\n<profile");
	xml_add_attribute(out, "cputype", report->cpu_model);
	buffer_printf(out, " mhz=\"%" PRIu64 "\">\n", report->megahertz);
	add_setup(out, report->selection);
	VECTOR_FOR_EACH (application, &report->selection->applications) {
		add_application(&document, *application);
		TRY(sink_flush_if_full(report->sink, out));
	}
	if (has_symbols)
		add_symbol_table(&document);
	buffer_add_string(out, "</profile>\n");
	return sink_flush(report->sink, out);
}

#include "output/annotate/listing_text.h"

#include <inttypes.h>

#include "base/text.h"

/* -l names the line of an instruction with more than this percentage. */
#define NOTABLE_PERCENT 0.5

enum { RULE_WIDTH = 48, TAB_WIDTH = 8 };

struct printer {
	struct buffer *out;
	const struct listing *listing;
	const struct sampled_function *function;
	const struct annotation_style *style;
	int digits; /* of an address or label */
	const struct instruction *last_named; /* by -l */
};

static int count_digits(uint64_t value, unsigned base)
{
	int digits = 1;

	while (value /= base)
		digits++;
	return digits;
}

static void add_line_name(struct printer *printer, const struct instruction *instruction)
{
	const struct instruction *last = printer->last_named;

	if (!printer->style->shows_line_names || !instruction->file ||
	    (last && last->file == instruction->file && last->line == instruction->line) ||
	    annotation_top_percent(printer->style, printer->function, instruction->counts) <= NOTABLE_PERCENT)
		return;
	buffer_add_string(printer->out, " // ");
	annotation_add_line_name(printer->out, printer->style, instruction->file, instruction->line);
	printer->last_named = instruction;
}

void listing_add_row_text(struct buffer *out, const struct listing_row *row)
{
	if (row->kind == ROW_FUNCTION) {
		annotation_add_name(out, row->text);
		buffer_add_string(out, "():");
	} else {
		annotation_add_source(out, row->text + strspn(row->text, " \t"));
	}
}

struct view {
	/* Starts a line that is no instruction. `line` is its number in the source, or 0. */
	void (*begin_text)(struct printer *printer, uint32_t line);
	void (*add_instruction)(struct printer *printer, const struct instruction *instruction);
};

static void add_body(struct printer *printer, const struct view *view, bool with_source)
{
	const struct listing *listing = printer->listing;
	struct buffer *out = printer->out;

	view->begin_text(printer, 0);
	buffer_add_string(out, "Disassembly of section ");
	annotation_add_name(out, listing->section);
	buffer_add_string(out, ":\n");
	view->begin_text(printer, 0);
	buffer_printf(out, "%016" PRIx64 " <", listing->instructions.items[0].address);
	annotation_add_name(out, sampled_function_name(printer->function));
	buffer_add_string(out, ">:\n");
	VECTOR_FOR_EACH (row, &listing->rows) {
		const struct instruction *instruction = &listing->instructions.items[row->instruction];

		if (row->kind == ROW_INSTRUCTION) {
			view->add_instruction(printer, instruction);
			add_line_name(printer, instruction);
		} else if (with_source) {
			view->begin_text(printer, row->line);
			listing_add_row_text(out, row);
		} else {
			continue;
		}
		buffer_add_char(out, '\n');
	}
}

static void begin_plain_text(struct printer *printer, uint32_t line)
{
	annotation_add_margin(printer->out, printer->style, printer->function, NULL);
	buffer_add_char(printer->out, ' ');
	if (line)
		buffer_add_unsigned(printer->out, line, -printer->digits);
	buffer_add_repeated(printer->out, ' ', line ? 1 : (size_t)printer->digits + 1);
}

static void add_addressed(struct buffer *out, const struct instruction *instruction, int digits,
			  bool with_bytes)
{
	buffer_add_hex(out, instruction->address, digits);
	buffer_add_char(out, ':');
	buffer_add_repeated(out, ' ', TAB_WIDTH - ((size_t)digits + 1) % TAB_WIDTH);
	if (with_bytes)
		annotation_add_bytes(out, instruction);
	annotation_add_name(out, instruction->text);
}

static void add_plain_instruction(struct printer *printer, const struct instruction *instruction)
{
	annotation_add_margin(printer->out, printer->style, printer->function, instruction->counts);
	buffer_add_string(printer->out, "   ");
	add_addressed(printer->out, instruction, printer->digits, printer->style->shows_bytes);
}

void listing_add_plain(struct buffer *out, const struct listing *listing,
		       const struct sampled_function *function, const struct annotation_style *style,
		       bool with_source)
{
	static const struct view view = { begin_plain_text, add_plain_instruction };
	struct printer printer = { out, listing, function, style,
				   count_digits(VECTOR_LAST(&listing->instructions).address, 16) };

	annotation_add_heading(out, style, function, "Source code & Disassembly");
	add_body(&printer, &view, with_source);
}

static int labelled_width(const struct annotation_style *style)
{
	return style->value == VALUE_PERIOD ? annotation_value_width(style) :
					      annotation_value_width(style) - 1;
}

static void begin_labelled_text(struct printer *printer, UNUSED uint32_t line)
{
	size_t margin = printer->function->event_count * ((size_t)labelled_width(printer->style) + 1);

	buffer_add_repeated(printer->out, ' ', margin + (size_t)printer->digits + strlen(" : "));
}

const char *listing_arrow(const struct listing *listing, const struct instruction *instruction)
{
	if (instruction->target != NO_INSTRUCTION)
		return &listing->instructions.items[instruction->target] > instruction ? "↓ " : "↑ ";
	if (instruction->kind == INSTRUCTION_RETURN)
		return "← ";
	return instruction->kind == INSTRUCTION_PLAIN ? "  " : "→ ";
}

static void add_labelled_instruction(struct printer *printer, const struct instruction *instruction)
{
	const struct sampled_function *function = printer->function;
	struct buffer *out = printer->out;
	int width = labelled_width(printer->style);
	bool has_samples = false;

	for (size_t i = 0; i < function->event_count; i++)
		has_samples |= instruction->counts[i].samples > 0;
	for (size_t i = 0; i < function->event_count; i++) {
		if (has_samples)
			annotation_add_value(out, printer->style, function, i, instruction->counts[i], width);
		buffer_add_repeated(out, ' ', has_samples ? 1 : (size_t)width + 1);
	}
	if (instruction->jumps_here) {
		buffer_add_hex(out, listing_distance(printer->listing, instruction), printer->digits + 1);
		buffer_add_string(out, ": ");
	} else {
		buffer_add_repeated(out, ' ', (size_t)printer->digits + strlen(" : "));
	}
	buffer_add_string(out, listing_arrow(printer->listing, instruction));
	if (printer->style->shows_bytes)
		annotation_add_bytes(out, instruction);
	annotation_add_name(out, text_starts_with(instruction->brief, "nop") ? "nop" : instruction->brief);
}

static void add_labelled_heading(struct buffer *out, const struct sampled_function *function,
				 const struct annotation_style *style)
{
	uint64_t samples = 0;
	const char *unit = " KMG";

	for (size_t i = 0; i < function->event_count; i++)
		samples += function->totals[i].samples;
	for (; samples > 1000 && unit[1]; unit++)
		samples /= 1000;
	buffer_printf(out, "Samples: %" PRIu64 "%c of event%s '%s', ", samples, *unit,
		      function->event_count > 1 ? "s" : "", style->event_name);
	if (style->frequency)
		buffer_printf(out, "%" PRIu64 " Hz, ", style->frequency);
	buffer_printf(out, "Event count (approx.): %" PRIu64 ", [", function->totals->weight);
	annotation_add_base(out, style);
	buffer_add_string(out, "]\n");
	annotation_add_name(out, sampled_function_name(function));
	buffer_add_string(out, "() ");
	annotation_add_name(out, binary_name(function->binary));
	buffer_printf(out, "\n%s\n", annotation_value_title(style));
}

void listing_add_labelled(struct buffer *out, const struct listing *listing,
			  const struct sampled_function *function, const struct annotation_style *style,
			  bool with_source)
{
	static const struct view view = { begin_labelled_text, add_labelled_instruction };
	struct printer printer = { out, listing, function, style,
				   count_digits(listing->symbol->end - listing->symbol->start, 16) };

	add_labelled_heading(out, function, style);
	add_body(&printer, &view, with_source);
}

static void add_rule(struct buffer *out)
{
	buffer_add_repeated(out, '=', RULE_WIDTH);
	buffer_add_char(out, '\n');
}

void listing_add_counted(struct buffer *out, const struct listing *listing, const char *event_name,
			 const char *name, uint64_t address, bool shows_bytes)
{
	uint64_t total = listing->totals->samples;
	int width = MAXIMUM(count_digits(total, 10), 2) + 1;
	int digits = count_digits(VECTOR_LAST(&listing->instructions).address, 16);

	add_rule(out);
	buffer_add_string(out, "Perf-Event:[");
	annotation_add_name(out, event_name);
	buffer_printf(out, "],Samples=[%" PRIu64 "]\n", total);
	add_rule(out);
	buffer_add_string(out, "Function:[");
	annotation_add_name(out, name);
	buffer_printf(out, "] \tAddr:[0x%" PRIx64 "]\n", address);
	VECTOR_FOR_EACH (instruction, &listing->instructions) {
		uint64_t samples = instruction->counts->samples;

		if (samples)
			buffer_printf(out, "%*" PRIu64 " -> %6.2f%%", width, samples,
				      percent_of(samples, total));
		else
			buffer_add_repeated(out, ' ', (size_t)width + strlen(" -> 100.00%"));
		buffer_add_string(out, "  ");
		add_addressed(out, instruction, digits, shows_bytes);
		buffer_add_char(out, '\n');
	}
}

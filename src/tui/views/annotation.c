/* One function's instructions and source, with their shares and an arrow for the jump at the cursor. */
#include <inttypes.h>

#include "output/annotate/listing_text.h"
#include "output/report/report_text.h"
#include "symbols/source.h"
#include "tui/view.h"

struct annotation_view {
	struct view view;
	struct listing *listing;
	struct code_profile *profile;
	struct sampled_function *unsampled; /* stands in while the profile lacks the function */
	const struct sampled_function *function;
	VECTOR(const struct listing_row *) rows; /* those that are shown */
	size_t *row_of; /* by instruction */
};

static struct annotation_view *annotation_of(struct view *view)
{
	return (struct annotation_view *)view;
}

static struct annotation_choices *choices_of(const struct annotation_view *annotation)
{
	return &annotation->view.browser->options.annotation;
}

static struct annotation_style style_of(const struct annotation_view *annotation)
{
	struct annotation_style style = choices_of(annotation)->style;

	style.profile_totals = annotation->profile->totals;
	return style;
}

/* The one at the cursor, or the next. */
static uint32_t current_instruction(const struct annotation_view *annotation)
{
	return annotation->rows.items[annotation->view.cursor]->instruction;
}

static void choose_rows(struct annotation_view *annotation)
{
	annotation->rows.count = 0;
	VECTOR_FOR_EACH (row, &annotation->listing->rows) {
		if (row->kind == ROW_INSTRUCTION)
			annotation->row_of[row->instruction] = annotation->rows.count;
		if (row->kind == ROW_INSTRUCTION || choices_of(annotation)->shows_source)
			VECTOR_PUSH(&annotation->rows, row);
	}
	annotation->view.row_count = annotation->rows.count;
}

static void find_counts(struct annotation_view *annotation)
{
	const struct browser *browser = annotation->view.browser;
	const struct browser_table *table = &browser->options.tables[browser->table];

	code_profile_destroy(annotation->profile);
	annotation->profile = code_profile_create(browser->snapshot, table->events, table->count,
						  &browser->options.histogram.zoom);
	annotation->function = code_profile_find(annotation->profile, annotation->unsampled->symbol) ?:
				       annotation->unsampled;
}

static void refresh(struct view *view)
{
	find_counts(annotation_of(view));
	listing_count(annotation_of(view)->listing, annotation_of(view)->function);
}

/* Drawing */

static void add_title(struct view *view, struct line *line)
{
	const struct sampled_function *function = annotation_of(view)->function;

	line_printf(line, LOOK_PLAIN, "%s  %s", sampled_function_name(function),
		    binary_name(function->binary));
}

static void add_header(struct view *view, struct line *line)
{
	const struct sampled_function *function = annotation_of(view)->function;
	struct annotation_style style = style_of(annotation_of(view));
	AUTO_BUFFER text = { 0 };
	uint64_t samples = 0;

	for (size_t i = 0; i < function->event_count; i++) {
		buffer_printf(&text, "%*s ", annotation_value_width(&style), annotation_value_title(&style));
		samples += function->totals[i].samples;
	}
	buffer_printf(&text, "│ %" PRIu64 " samples of '", samples);
	report_add_event_name(&text, view->browser->histogram);
	buffer_add_string(&text, "' [");
	annotation_add_base(&text, &style);
	buffer_add_char(&text, ']');
	line_take(line, LOOK_PLAIN, &text);
}

static void add_counts(const struct annotation_view *annotation, const struct tally *counts,
		       struct line *line)
{
	struct annotation_style style = style_of(annotation);
	int width = annotation_value_width(&style);
	AUTO_BUFFER text = { 0 };

	for (size_t i = 0; i < annotation->function->event_count; i++) {
		size_t end = line->count + (size_t)width + 1;

		if (counts && (counts[i].samples || counts[i].weight)) {
			annotation_add_value(&text, &style, annotation->function, i, counts[i], width);
			line_take(
				line,
				look_of_share(annotation_percent(&style, annotation->function, i, counts[i])),
				&text);
		}
		line_fit(line, MAXIMUM(end, line->count + 1), LOOK_PLAIN);
	}
	line_add(line, LOOK_PLAIN, "│");
}

static void add_label(const struct annotation_view *annotation, const struct instruction *instruction,
		      struct line *line)
{
	const struct annotation_choices *choices = choices_of(annotation);
	const struct listing *listing = annotation->listing;
	bool is_absolute = choices->shows_addresses || choices->shows_objdump_text;
	uint64_t base = is_absolute ? 0 : listing->instructions.items[0].address;
	AUTO_BUFFER widest = { 0 };

	buffer_add_hex(&widest, VECTOR_LAST(&listing->instructions).address - base, 0);
	if (choices->shows_jump_counts && instruction && instruction->jumps_here)
		line_printf(line, LOOK_BOLD, "%3u", instruction->jumps_here);
	else if (choices->shows_jump_counts)
		line_add(line, LOOK_PLAIN, "   ");
	if (instruction && (is_absolute || choices->shows_all_offsets || instruction->jumps_here))
		line_printf(line, LOOK_PLAIN, " %*" PRIx64 ": ", (int)widest.size,
			    instruction->address - base);
	else
		line_fit(line, line->count + widest.size + strlen(" : "), LOOK_PLAIN);
}

/* Three columns of the line from the jump at the cursor to its target. */
static const char *arrow_part(const struct annotation_view *annotation, size_t row)
{
	size_t from = annotation->view.cursor;
	const struct listing_row *current = annotation->rows.items[from];
	uint32_t target = annotation->listing->instructions.items[current->instruction].target;

	if (choices_of(annotation)->hides_arrows || current->kind != ROW_INSTRUCTION ||
	    target == NO_INSTRUCTION)
		return "   ";
	size_t to = annotation->row_of[target];

	if (row == to)
		return to < from ? "┌─→" : "└─→";
	if (row == from)
		return to < from ? "└──" : "┌──";
	return (row < from) != (row < to) ? "│  " : "   ";
}

static void add_instruction(const struct annotation_view *annotation, const struct instruction *instruction,
			    struct line *line)
{
	const struct annotation_choices *choices = choices_of(annotation);
	AUTO_BUFFER text = { 0 };

	buffer_add_string(&text, listing_arrow(annotation->listing, instruction));
	if (choices->style.shows_bytes)
		annotation_add_bytes(&text, instruction);
	buffer_add_string(&text, choices->shows_objdump_text ? instruction->text : instruction->brief);
	line_take(line, LOOK_PLAIN, &text);
	if (choices->style.shows_line_names && instruction->file) {
		buffer_add_string(&text, "  // ");
		annotation_add_line_name(&text, &choices->style, instruction->file, instruction->line);
		line_take(line, LOOK_SOURCE, &text);
	}
}

static void add_row(struct view *view, size_t index, struct line *line)
{
	const struct annotation_view *annotation = annotation_of(view);
	const struct listing_row *row = annotation->rows.items[index];
	const struct instruction *instruction =
		row->kind == ROW_INSTRUCTION ? &annotation->listing->instructions.items[row->instruction] :
					       NULL;
	AUTO_BUFFER text = { 0 };

	add_counts(annotation, instruction ? instruction->counts : NULL, line);
	add_label(annotation, instruction, line);
	line_add(line, LOOK_BOLD, arrow_part(annotation, index));
	if (instruction) {
		add_instruction(annotation, instruction, line);
		return;
	}
	if (row->kind == ROW_SOURCE && choices_of(annotation)->shows_line_numbers)
		buffer_printf(&text, "%-4u ", row->line);
	listing_add_row_text(&text, row);
	line_take(line, LOOK_SOURCE, &text);
}

/* Keys */

static double heat_of(const struct annotation_view *annotation, uint32_t instruction)
{
	struct annotation_style style = style_of(annotation);

	return annotation_top_percent(&style, annotation->function,
				      annotation->listing->instructions.items[instruction].counts);
}

static bool is_hotter(const struct annotation_view *annotation, uint32_t a, uint32_t b)
{
	return (COMPARE(heat_of(annotation, a), heat_of(annotation, b)) ?: COMPARE(b, a)) > 0;
}

/* The next sampled instruction in order of heat. From NO_INSTRUCTION, the first in that direction. */
static uint32_t next_by_heat(const struct annotation_view *annotation, uint32_t from, bool is_cooler)
{
	uint32_t found = NO_INSTRUCTION;

	for (uint32_t i = 0; i < annotation->listing->instructions.count; i++)
		if (i != from && heat_of(annotation, i) > 0 &&
		    (from == NO_INSTRUCTION || is_hotter(annotation, from, i) == is_cooler) &&
		    (found == NO_INSTRUCTION || is_hotter(annotation, i, found) == is_cooler))
			found = i;
	return found;
}

static void go_to(struct annotation_view *annotation, uint32_t instruction)
{
	if (instruction != NO_INSTRUCTION)
		view_jump(&annotation->view, annotation->row_of[instruction]);
}

static void go_to_hottest(struct view *view)
{
	go_to(annotation_of(view), next_by_heat(annotation_of(view), NO_INSTRUCTION, true));
}

static void cycle_by_heat(struct view *view)
{
	struct annotation_view *annotation = annotation_of(view);
	bool is_cooler = view->browser->key == PRESS_TAB;
	uint32_t next = next_by_heat(annotation, current_instruction(annotation), is_cooler);

	go_to(annotation,
	      next == NO_INSTRUCTION ? next_by_heat(annotation, NO_INSTRUCTION, is_cooler) : next);
}

static void follow(struct view *view)
{
	struct annotation_view *annotation = annotation_of(view);
	const struct instruction *instruction =
		&annotation->listing->instructions.items[current_instruction(annotation)];

	if (instruction->target != NO_INSTRUCTION)
		go_to(annotation, instruction->target);
	else if (instruction->callee)
		open_annotation(view->browser,
				&(struct selection){ annotation->listing->binary, instruction->callee });
	else if (instruction->kind == INSTRUCTION_RETURN)
		browser_pop(view->browser);
	else
		browser_say(view->browser, "This instruction leads to no known place");
}

static void toggle_source(struct view *view)
{
	struct annotation_view *annotation = annotation_of(view);
	uint32_t instruction = current_instruction(annotation);
	size_t height_on_screen = view->cursor - MINIMUM(view->top, view->cursor);

	choices_of(annotation)->shows_source = annotation->rows.count < annotation->listing->rows.count;
	choose_rows(annotation);
	view->cursor = annotation->row_of[instruction];
	view->top = view->cursor - MINIMUM(view->cursor, height_on_screen);
	if (annotation->listing->rows.count == annotation->listing->instructions.count) {
		choices_of(annotation)->shows_source = true;
		browser_say(view->browser,
			    "There is no source; compile with -g or install the debug package");
	}
}

static void cycle_value(struct view *view)
{
	static const enum annotation_value next[] = { [VALUE_PERCENT] = VALUE_PERIOD,
						      [VALUE_PERIOD] = VALUE_SAMPLES,
						      [VALUE_SAMPLES] = VALUE_PERCENT };
	enum annotation_value *value = &choices_of(annotation_of(view))->style.value;

	*value = next[*value];
}

static void toggle_choice(struct view *view)
{
	struct annotation_choices *choices = choices_of(annotation_of(view));
	bool *const by_key[] = {
		['j'] = &choices->hides_arrows,
		['J'] = &choices->shows_jump_counts,
		['o'] = &choices->shows_objdump_text,
		['O'] = &choices->shows_all_offsets,
		['f'] = &choices->shows_addresses,
		['k'] = &choices->shows_line_numbers,
		['l'] = &choices->style.shows_line_names,
		['p'] = &choices->style.base.is_global,
		['b'] = &choices->style.base.counts_samples,
	};

	*by_key[view->browser->key] ^= true;
}

static void run_scripts(struct view *view)
{
	const struct listing *listing = annotation_of(view)->listing;

	open_scripts(view->browser, &(struct selection){ listing->binary, listing->symbol });
}

static bool has_scripts(const struct view *view)
{
	return view->browser->options.script_command;
}

static const struct binding bindings[] = {
	{ { PRESS_ENTER }, "Enter", "follow the jump, call or return", follow },
	{ { 'H' }, "H", "go to the hottest instruction", go_to_hottest },
	{ { PRESS_TAB, PRESS_BACK_TAB },
	  "Tab Shift-Tab",
	  "go to the next cooler or hotter one",
	  cycle_by_heat },
	{ { 's' }, "s", "hide or show the source", toggle_source },
	{ { 'j' }, "j", "hide or show the arrow of a jump", toggle_choice },
	{ { 'J' }, "J", "count the jumps to each target", toggle_choice },
	{ { 'o' }, "o", "show objdump's own text", toggle_choice },
	{ { 'O' }, "O", "show every instruction's offset", toggle_choice },
	{ { 'f' }, "f", "show whole addresses", toggle_choice },
	{ { 'k' }, "k", "number the source lines", toggle_choice },
	{ { 'l' }, "l", "name each instruction's file and line", toggle_choice },
	{ { 't' }, "t", "show shares, event counts or samples", cycle_value },
	{ { 'p' }, "p", "take shares of the function, or of everything", toggle_choice },
	{ { 'b' }, "b", "take shares of event counts, or of samples", toggle_choice },
	{ { 'r' }, "r", "run a script on the function's samples", run_scripts, has_scripts },
	{ { '?' }, "?", "search backwards", view_ask_for_search },
	{ { 0 } },
};

static void destroy(struct view *view)
{
	struct annotation_view *annotation = annotation_of(view);

	listing_destroy(annotation->listing);
	code_profile_destroy(annotation->profile);
	sampled_function_destroy(annotation->unsampled);
	VECTOR_DEINIT(&annotation->rows);
	free(annotation->row_of);
	free(annotation);
}

static const struct view_operations operations = {
	.bindings = bindings,
	.hint = "Enter follow  Tab next hottest  s source  / search  h help  q back",
	.add_title = add_title,
	.add_row = add_row,
	.destroy = destroy,
	.add_header = add_header,
	.refresh = refresh,
};

static void explain_no_symbol(struct browser *browser, const struct selection *selection)
{
	AUTO_BUFFER problem = { 0 };

	if (selection->binary)
		binary_explain_problem(selection->binary, &problem);
	browser_say(browser, "There is no function to annotate here%s%s", problem.size ? ": " : "",
		    buffer_string(&problem));
}

static void explain_gaps(struct browser *browser, const struct listing *listing)
{
	if (listing->missing_file && browser->options.annotation.shows_source)
		browser_say(
			browser,
			binary_source_has_changed(listing->binary, listing->missing_file) ?
				"%s has changed since it was compiled; --force shows it all the same" :
				"%s is missing or too short; say where the sources are with --prefix and --prefix-strip",
			listing->missing_file);
	if (listing->misaligned_samples)
		browser_say(browser,
			    "%" PRIu64
			    " samples fell inside instructions; the code that ran may differ from this",
			    listing->misaligned_samples);
}

void open_annotation(struct browser *browser, const struct selection *selection)
{
	if (!selection->symbol) {
		explain_no_symbol(browser, selection);
		return;
	}
	struct annotation_view *annotation = NEW(struct annotation_view);

	browser->has_chosen_table = true;
	annotation->view.operations = &operations;
	annotation->unsampled = sampled_function_create(selection->binary, selection->symbol,
							browser->options.tables[browser->table].count);
	browser_push(browser, &annotation->view);
	find_counts(annotation);
	struct listing *listing = listing_create(annotation->function, &browser->options.annotation.listing);

	annotation->listing = listing;
	if (listing->error) {
		browser_say(browser, "Cannot annotate %s: %s", sampled_function_name(annotation->function),
			    listing->error->message);
		browser_pop(browser);
		return;
	}
	annotation->row_of = NEW_ARRAY(size_t, listing->instructions.count);
	choose_rows(annotation);
	go_to_hottest(&annotation->view);
	explain_gaps(browser, listing);
}

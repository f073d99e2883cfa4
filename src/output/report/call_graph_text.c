#include "output/report/call_graph_text.h"

#include "base/escape.h"

#define MARGIN "            "
#define INDENT "          "

/* A node on the way to the end of a stack. */
struct step {
	const struct call_node *node;
	size_t parent; /* an index, or SIZE_MAX */
};

struct call_graph_printer {
	const struct histogram *histogram;
	struct call_graph_options options;
	const struct table_style *style;
	bool names_symbol_first;
	struct call_graph_builder *builder;
	struct arena arena;
	VECTOR(struct span) labels; /* escaped, by the label's number */

	struct buffer prefix; /* the margin, and the lines of the branches above */
	VECTOR(struct step) steps;
	VECTOR(size_t) ends;
	struct buffer *out;
	struct piece *piece;
};

struct call_graph_printer *call_graph_printer_create(const struct histogram *histogram,
						     const struct call_graph_options *options,
						     const struct table_style *style, bool names_symbol_first)
{
	struct call_graph_printer *printer = NEW(struct call_graph_printer);

	printer->histogram = histogram;
	printer->options = *options;
	printer->style = style;
	printer->names_symbol_first = names_symbol_first;
	printer->builder = call_graph_builder_create(histogram, options);
	return printer;
}

void call_graph_printer_destroy(struct call_graph_printer *printer)
{
	if (!printer)
		return;
	call_graph_builder_destroy(printer->builder);
	arena_deinit(&printer->arena);
	buffer_deinit(&printer->prefix);
	VECTOR_DEINIT(&printer->labels);
	VECTOR_DEINIT(&printer->steps);
	VECTOR_DEINIT(&printer->ends);
	free(printer);
}

static void add_label(struct call_graph_printer *printer, const struct call_node *node)
{
	const char *label = call_graph_label(printer->builder, call_graph_place(printer->histogram, node));

	if (pooled_number(label) >= printer->labels.count)
		VECTOR_RESIZE(&printer->labels, pooled_number(label) + 1);
	struct span *escaped = &printer->labels.items[pooled_number(label)];

	if (!escaped->data) {
		AUTO_BUFFER text = { 0 };

		escape_terminal(&text, label, pooled_length(label));
		*escaped = (struct span){ arena_copy(&printer->arena, buffer_string(&text), text.size + 1),
					  text.size };
	}
	buffer_add(printer->out, escaped->data, escaped->size);
}

static void add_value(struct call_graph_printer *printer, uint64_t samples, uint64_t period, uint64_t total)
{
	if (printer->options.value != CALL_VALUE_PERCENT) {
		buffer_add_unsigned(printer->out,
				    printer->options.value == CALL_VALUE_COUNT ? samples : period, 0);
		return;
	}
	double percent = percent_of(period, total);
	bool is_coloured = table_begin_colour(printer->out, percent, printer->style);

	buffer_printf(printer->out, "%.2f%%", percent);
	table_end_colour(printer->out, is_coloured);
}

static bool is_at_limit(const struct call_graph_printer *printer, size_t printed)
{
	return printer->options.print_limit && printed >= printer->options.print_limit;
}

/* Trees */

static void begin_line(struct call_graph_printer *printer, const char *text)
{
	buffer_add(printer->out, printer->prefix.data, printer->prefix.size);
	buffer_add_string(printer->out, text);
}

static void begin_branch(struct call_graph_printer *printer, bool has_more, uint64_t samples, uint64_t period,
			 uint64_t total)
{
	begin_line(printer, has_more ? "|--" : " --");
	add_value(printer, samples, period, total);
	buffer_add_string(printer->out, "--");
}

/* Ends the line with the node's name, and lists its continuations. Returns the last of them. */
static const struct call_node *add_run(struct call_graph_printer *printer, const struct call_node *node,
				       size_t most_lines)
{
	for (size_t lines = 0;; lines++) {
		const struct call_node *next = call_node_continuation(node);

		if (lines < most_lines) {
			if (lines)
				begin_line(printer, "");
			add_label(printer, node);
			buffer_add_char(printer->out, '\n');
		}
		if (!next)
			return node;
		node = next;
	}
}

/* In the fractal style `whole` is what the branches are shares of; otherwise only its period counts. */
static struct error *add_branches(struct call_graph_printer *printer, const struct call_node *parent,
				  struct tally whole)
{
	bool is_fractal = printer->options.style == CALL_GRAPH_FRACTAL;
	struct tally rest = whole;
	size_t prefix_size = printer->prefix.size;
	size_t printed = 0;

	CALL_NODE_FOR_EACH_CHILD (child, parent) {
		const struct call_node *node = child;

		if (is_at_limit(printer, printed++))
			break;
		rest.samples -= node->total.samples;
		rest.weight -= node->total.weight;
		bool has_more = call_node_holds(parent, node + node->size) || (is_fractal && rest.weight);

		begin_line(printer, "|" INDENT "\n");
		begin_branch(printer, has_more, node->total.samples, node->total.weight, whole.weight);
		buffer_add_string(&printer->prefix, has_more ? "|" INDENT : " " INDENT);
		node = add_run(printer, node, SIZE_MAX);
		TRY(piece_flush_if_full(printer->piece));

		struct tally below = node->total;

		tally_subtract(&below, node->self);
		TRY(add_branches(printer, node, is_fractal ? below : whole));
		printer->prefix.size = prefix_size;
	}
	if (is_fractal && rest.weight && rest.weight != whole.weight) {
		begin_branch(printer, false, rest.samples, rest.weight, whole.weight);
		buffer_add_string(printer->out, "[...]\n");
	}
	return NULL;
}

static struct error *add_tree(struct call_graph_printer *printer, const struct histogram_entry *entry,
			      const struct call_node *root)
{
	const struct histogram *histogram = printer->histogram;
	struct tally own = entry->counts[histogram->stack_event].inclusive;
	const struct call_node *node = root;
	bool has_trunk = false;

	printer->prefix.size = 0;
	buffer_add_string(&printer->prefix, MARGIN);
	/* What all the samples share needs no figure. */
	if (call_node_has_one_child(root) && root[1].total.weight == own.weight) {
		const struct call_node *first = node = root + 1;

		if (printer->names_symbol_first &&
		    call_graph_place(histogram, first)->function == entry->place->function)
			first = call_node_continuation(first);
		if (first) {
			size_t limit = printer->options.print_limit;

			begin_line(printer, "|\n");
			begin_line(printer, "---");
			buffer_add_string(&printer->prefix, "   ");
			node = add_run(printer, first, limit ? limit : SIZE_MAX);
			has_trunk = true;
		}
	}
	TRY(add_branches(printer, node,
			 printer->options.style == CALL_GRAPH_FRACTAL ?
				 own :
				 *histogram_total(histogram, histogram->stack_event)));
	if (has_trunk || node->size > 1)
		buffer_add_char(printer->out, '\n');
	return NULL;
}

/* Lists of whole stacks */

static void find_ends(struct call_graph_printer *printer, const struct call_node *parent, size_t parent_step,
		      uint64_t least_period)
{
	CALL_NODE_FOR_EACH_CHILD (node, parent) {
		size_t step = printer->steps.count;

		VECTOR_PUSH(&printer->steps, (struct step){ node, parent_step });
		find_ends(printer, node, step, least_period);
		if (node->self.weight && node->self.weight >= least_period)
			VECTOR_PUSH(&printer->ends, step);
	}
}

static int compare_ends(const void *first, const void *second, void *context)
{
	const struct step *steps = context;
	size_t a = *(const size_t *)first, b = *(const size_t *)second;
	int order = COMPARE(steps[b].node->self.weight, steps[a].node->self.weight);

	return order ? order : COMPARE(a, b);
}

static void add_steps(struct call_graph_printer *printer, size_t index, const char *between)
{
	struct step step = printer->steps.items[index];

	if (step.parent != SIZE_MAX) {
		add_steps(printer, step.parent, between);
		buffer_add_string(printer->out, between);
	}
	add_label(printer, step.node);
}

static struct error *add_stacks(struct call_graph_printer *printer, const struct call_node *root)
{
	uint64_t total = histogram_total(printer->histogram, printer->histogram->stack_event)->weight;
	const char *separator = printer->style->separator;

	printer->steps.count = printer->ends.count = 0;
	find_ends(printer, root, SIZE_MAX, call_graph_least_period(printer->histogram, &printer->options));
	if (printer->ends.count)
		qsort_r(printer->ends.items, printer->ends.count, sizeof(size_t), compare_ends,
			printer->steps.items);
	for (size_t i = 0; i < printer->ends.count && !is_at_limit(printer, i); i++) {
		size_t end = printer->ends.items[i];
		const struct call_node *node = printer->steps.items[end].node;

		if (printer->options.style == CALL_GRAPH_FOLDED) {
			add_value(printer, node->self.samples, node->self.weight, total);
			buffer_add_char(printer->out, ' ');
			add_steps(printer, end, separator ? separator : ";");
		} else {
			buffer_add_string(printer->out, " " INDENT);
			add_value(printer, node->total.samples, node->total.weight, total);
			buffer_add_string(printer->out, "\n    " MARGIN);
			add_steps(printer, end, "\n    " MARGIN);
			buffer_add_char(printer->out, '\n');
		}
		buffer_add_char(printer->out, '\n');
		TRY(piece_flush_if_full(printer->piece));
	}
	return NULL;
}

struct error *call_graph_print(struct call_graph_printer *printer, const struct histogram_entry *entry,
			       struct piece *piece)
{
	const struct call_node *root = call_graph_build(printer->builder, entry);
	enum call_graph_style style = printer->options.style;

	if (!root)
		return NULL;
	printer->out = &piece->text;
	printer->piece = piece;
	return style == CALL_GRAPH_FLAT || style == CALL_GRAPH_FOLDED ? add_stacks(printer, root) :
									add_tree(printer, entry, root);
}

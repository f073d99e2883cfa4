#include "output/flame/svg.h"

#include "base/escape.h"
#include "base/text.h"
#include "output/flame/style.h"

extern const char asset_flame_js[], asset_flame_css[];

/* In pixels. flame.js gets them with the data. */
enum { WIDTH = 1200, MARGIN = 12, HEADER = 62, ROW = 18, TEXT_INSET = 3, FEWEST_COLUMNS = 4 };
#define COLUMN_WIDTH 6.65

/* A change in share that is smaller never gets the full colour, so that two like runs look alike. */
#define LEAST_FULL_CHANGE 0.05

/* These bound the file's size. */
enum {
	MOST_DRAWN_BOXES = 4000,
	MOST_STORED_BOXES = 100000,
	MOST_ROWS = 2000,
	TOOLTIP_COLUMNS = 100,
	STORED_NAME_COLUMNS = 1000,
	TITLE_COLUMNS = 90,
};

struct drawing {
	const struct flame_tree *tree;
	const struct flame_picture *picture;
	struct buffer *out;
	struct buffer scratch;
	struct string_pool pool;
	struct flame_caption *captions; /* by label number, made on first use */
	uint64_t least_weight; /* of a drawn box */
	unsigned height;
};

static const struct flame_caption *caption_of(struct drawing *drawing, const struct flame_label *label)
{
	struct flame_caption *caption = &drawing->captions[label->number];

	if (!caption->name)
		*caption = flame_caption_of(label, &drawing->pool);
	return caption;
}

typedef void escape_function(struct buffer *out, const char *text, size_t length);

static void add_fitted(struct drawing *drawing, const char *text, size_t columns, escape_function *escape)
{
	drawing->scratch.size = 0;
	flame_text_fit(text, columns, &drawing->scratch);
	escape(drawing->out, drawing->scratch.data, drawing->scratch.size);
}

static void add_name(struct drawing *drawing, const struct flame_label *label, size_t columns)
{
	drawing->scratch.size = 0;
	flame_caption_fit(caption_of(drawing, label), columns, &drawing->scratch);
	escape_xml(drawing->out, drawing->scratch.data, drawing->scratch.size);
}

static void add_grouped(struct buffer *out, uint64_t number)
{
	if (number < 1000) {
		buffer_add_unsigned(out, number, 0);
		return;
	}
	add_grouped(out, number / 1000);
	buffer_add_char(out, ',');
	buffer_add_zero_padded(out, number % 1000, 3);
}

static void add_samples(struct buffer *out, uint64_t samples)
{
	add_grouped(out, samples);
	buffer_add_string(out, samples == 1 ? " sample" : " samples");
}

static double share_of(const struct drawing *drawing, uint64_t weight)
{
	return (double)weight / (double)MAXIMUM(drawing->tree->root->total.weight, 1);
}

/* Skips what lies beyond the last row, so that one runaway recursion cannot fill the file. */
static const struct flame_node *next_box(const struct flame_node *node, uint64_t least_weight)
{
	do
		node = flame_node_next(node, least_weight);
	while (node && node->depth >= MOST_ROWS);
	return node;
}

/* The least weight that leaves about that many boxes, but never so much that wide ones go. */
static uint64_t least_weight_for(const struct flame_tree *tree, size_t most_boxes)
{
	return MINIMUM(flame_tree_weight_for(tree, most_boxes), tree->root->total.weight / 20 + 1);
}

static double full_change(const struct flame_change *change)
{
	return MAXIMUM(change->largest, LEAST_FULL_CHANGE);
}

static uint32_t colour_of(const struct drawing *drawing, const struct flame_node *node)
{
	const struct flame_change *change = drawing->picture->change;

	if (!change)
		return flame_colour(node->label);
	return flame_change_colour(flame_change_of(change, drawing->tree, node) / full_change(change));
}

static void draw_box(struct drawing *drawing, const struct flame_node *node)
{
	struct buffer *out = drawing->out;
	double x = MARGIN + share_of(drawing, node->start) * (WIDTH - 2 * MARGIN);
	double width = share_of(drawing, node->total.weight) * (WIDTH - 2 * MARGIN);
	double columns = (width - 2 * TEXT_INSET) / COLUMN_WIDTH;
	unsigned y = drawing->picture->is_icicle ? HEADER + node->depth * ROW :
						   drawing->height - MARGIN - (node->depth + 1) * ROW;

	buffer_add_string(out, "<g><title>");
	add_name(drawing, node->label, TOOLTIP_COLUMNS);
	buffer_add_string(out, " (");
	add_samples(out, node->total.samples);
	buffer_printf(out, ", %.2f%%", 100 * share_of(drawing, node->total.weight));
	if (drawing->picture->change)
		buffer_printf(out, ", was %.2f%%",
			      100 * drawing->picture->change->shares_before[node->number]);
	buffer_printf(out, ")</title><rect x=\"%.1f\" y=\"%u\" width=\"%.1f\" height=\"%d\" fill=\"#%06x\"/>",
		      x, y, width > 2 ? width - 0.5 : width, ROW - 1, colour_of(drawing, node));
	if (columns >= FEWEST_COLUMNS) {
		buffer_printf(out, "<text x=\"%.1f\" y=\"%u\">", x + TEXT_INSET, y + ROW - 6);
		add_name(drawing, node->label, (size_t)columns);
		buffer_add_string(out, "</text>");
	}
	buffer_add_string(out, "</g>\n");
}

/* The legend grows to the left, from `*x`. */
static void draw_legend_item(struct drawing *drawing, int *x, uint32_t colour, const char *text)
{
	*x -= 24 + (int)(COLUMN_WIDTH * (double)strlen(text));
	buffer_printf(drawing->out,
		      "<rect x=\"%d\" y=\"40\" width=\"10\" height=\"10\" rx=\"2\" fill=\"#%06x\"/>"
		      "<text x=\"%d\" y=\"49\">%s</text>",
		      *x + 10, colour, *x + 24, text);
}

static void draw_legend(struct drawing *drawing)
{
	const struct flame_change *change = drawing->picture->change;
	bool present[FLAME_KIND_COUNT] = { false };
	int x = 0;

	for (size_t i = 1; !change && i < drawing->tree->nodes.count; i++)
		present[drawing->tree->nodes.items[i]->label->kind] = true;
	buffer_printf(drawing->out, "<g id=\"legend\" transform=\"translate(%d 0)\">", WIDTH - MARGIN);
	for (int kind = FLAME_KIND_COUNT - 1; kind >= 0; kind--)
		if (present[kind])
			draw_legend_item(drawing, &x, flame_kind_colour(kind), flame_kind_name(kind));
	for (int sign = 1; change && sign >= -1; sign--) {
		AUTO_FREE char *text =
			sign ? format_string("%+.1f points", sign * 100 * full_change(change)) :
			       copy_string("same share");

		draw_legend_item(drawing, &x, flame_change_colour(sign), text);
	}
	buffer_add_string(drawing->out, "</g>\n");
}

static void add_earlier_run(struct buffer *out, const struct flame_change *change)
{
	buffer_add_string(out, ", against ");
	add_grouped(out, change->samples_before);
	buffer_add_string(out, " before");
	if (change->share_gone > 0)
		buffer_printf(out, " (%.2f%% in stacks that are gone)", 100 * change->share_gone);
}

static void draw_header(struct drawing *drawing)
{
	const struct flame_picture *picture = drawing->picture;
	struct buffer *out = drawing->out;

	buffer_printf(
		out,
		"<g id=\"header\"><rect class=\"paper\" width=\"100%%\" height=\"%d\" fill=\"#fcfbf9\"/>\n"
		"<text id=\"title\" x=\"%d\" y=\"28\">",
		HEADER - 4, MARGIN);
	add_fitted(drawing, picture->title, TITLE_COLUMNS, escape_xml);
	buffer_printf(out, "</text>\n<text id=\"subtitle\" x=\"%d\" y=\"49\">", MARGIN);
	add_samples(out, drawing->tree->root->total.samples);
	if (*picture->event_name) {
		buffer_add_string(out, " of ");
		add_fitted(drawing, picture->event_name, TITLE_COLUMNS / 2, escape_xml);
	}
	if (picture->change)
		add_earlier_run(out, picture->change);
	if (picture->is_reversed)
		buffer_add_string(out, ", merged from the innermost function");
	buffer_add_string(out, "</text>\n");
	draw_legend(drawing);
	buffer_add_string(out, "</g>\n");
}

static void store_label(struct drawing *drawing, const struct flame_label *label)
{
	const struct flame_caption *caption = caption_of(drawing, label);
	const char *const texts[] = {
		caption->name,
		text_equal(caption->brief, caption->name) ? "" : caption->brief,
		caption->unqualified == caption->brief ? "" : caption->unqualified,
		label->binary,
	};

	buffer_add_string(drawing->out, "[\"");
	for (size_t i = 0; i < COUNT_OF(texts); i++) {
		add_fitted(drawing, texts[i], STORED_NAME_COLUMNS, escape_json);
		buffer_add_string(drawing->out, "\",\"");
	}
	buffer_printf(drawing->out, "#%06x\"]", flame_colour(label));
}

/* The StoredGraph of flame.js. Each label is stored once, in order of first use. */
static void store_graph(struct drawing *drawing)
{
	const struct flame_tree *tree = drawing->tree;
	uint64_t least_weight = MINIMUM(least_weight_for(tree, MOST_STORED_BOXES), drawing->least_weight);
	AUTO_FREE uint32_t *places = NEW_ARRAY(uint32_t, tree->labels.count); /* from 1 */
	AUTO_BUFFER boxes = { 0 };
	AUTO_BUFFER changes = { 0 };
	const struct flame_node *previous = tree->root;
	uint32_t label_count = 0;
	size_t stored = 0, weighty = 0;

	buffer_add_string(drawing->out, "<script id=\"graph\" type=\"application/json\">{\"labels\":[");
	for (const struct flame_node *node = tree->root; node; node = next_box(node, least_weight)) {
		if (!places[node->label->number]) {
			buffer_add_string(drawing->out, label_count ? ",\n" : "\n");
			store_label(drawing, node->label);
			places[node->label->number] = ++label_count;
		}
		const uint64_t fields[] = { places[node->label->number] - 1,
					    node->depth,
					    node->start - previous->start,
					    node->total.weight,
					    node->total.samples,
					    node->self.weight };

		for (size_t i = 0; i < COUNT_OF(fields); i++) {
			buffer_add_string(&boxes, i ? "," : stored ? ",\n" : "\n");
			buffer_add_unsigned(&boxes, fields[i], 0);
		}
		if (drawing->picture->change)
			buffer_printf(&changes, "%s[%.6f,\"#%06x\"]", stored ? ",\n" : "\n",
				      drawing->picture->change->shares_before[node->number],
				      colour_of(drawing, node));
		previous = node;
		stored++;
	}
	VECTOR_FOR_EACH (node, &tree->nodes)
		weighty += (*node)->total.weight > 0;
	buffer_printf(
		drawing->out,
		"],\n\"isIcicle\":%s,\"isComplete\":%s,\"margin\":%d,\"header\":%d,\"row\":%d,\"boxes\":[",
		drawing->picture->is_icicle ? "true" : "false", stored >= weighty ? "true" : "false", MARGIN,
		HEADER, ROW);
	buffer_add(drawing->out, boxes.data, boxes.size);
	if (changes.size)
		buffer_printf(drawing->out, "],\n\"changes\":[%s", buffer_string(&changes));
	buffer_add_string(drawing->out, "]}</script>\n");
}

/* Boxes are drawn down to half a pixel, or less far if there are too many. */
static void measure(struct drawing *drawing)
{
	const struct flame_node *root = drawing->tree->root;
	uint32_t depth = 0;

	drawing->least_weight = MAXIMUM(root->total.weight / (2 * WIDTH), 1);
	drawing->least_weight =
		MAXIMUM(drawing->least_weight, least_weight_for(drawing->tree, MOST_DRAWN_BOXES));
	for (const struct flame_node *node = root; node; node = next_box(node, drawing->least_weight))
		depth = MAXIMUM(depth, node->depth);
	drawing->height = HEADER + (depth + 1) * ROW + MARGIN;
}

void flame_svg_write(const struct flame_tree *tree, const struct flame_picture *picture, struct buffer *out)
{
	AUTO_FREE struct flame_caption *captions = NEW_ARRAY(struct flame_caption, tree->labels.count);
	struct drawing drawing = { .tree = tree, .picture = picture, .out = out, .captions = captions };

	measure(&drawing);
	buffer_printf(
		out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" viewBox=\"0 0 %d %u\" "
		"font-family=\"monospace\" font-size=\"11\">\n<title>",
		WIDTH, drawing.height, WIDTH, drawing.height);
	escape_xml(out, picture->title, strlen(picture->title));
	buffer_printf(
		out,
		"</title>\n<style><![CDATA[\n%s]]></style>\n"
		"<rect class=\"paper\" width=\"100%%\" height=\"100%%\" fill=\"#fcfbf9\"/>\n<g id=\"boxes\">\n",
		asset_flame_css);
	for (const struct flame_node *node = tree->root; node; node = next_box(node, drawing.least_weight))
		draw_box(&drawing, node);
	buffer_add_string(out, "</g>\n");
	draw_header(&drawing);
	store_graph(&drawing);
	buffer_printf(out, "<script><![CDATA[\n%s]]></script>\n</svg>\n", asset_flame_js);
	buffer_deinit(&drawing.scratch);
	string_pool_deinit(&drawing.pool);
}

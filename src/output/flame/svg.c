#include "output/flame/svg.h"

#include "base/escape.h"
#include "base/json.h"
#include "base/pieces.h"
#include "base/quantity.h"
#include "output/flame/boxes.h"
#include "output/flame/style.h"
#include "perfdata/heap.h"

extern const char asset_flame_js[], asset_flame_css[];

/* In pixels. flame.js gets them with the data. */
enum { WIDTH = 1200, MARGIN = 12, HEADER = 62, ROW = 18, TEXT_INSET = 3, FEWEST_COLUMNS = 4 };
#define COLUMN_WIDTH 6.65

/* A change in share that is smaller never gets the full colour, so that two like runs look alike. */
#define LEAST_FULL_CHANGE 0.05

enum { TOOLTIP_COLUMNS = 100, STORED_NAME_COLUMNS = 1000, TITLE_COLUMNS = 90 };

/* Each piece of the file gets a copy, with buffers of its own. */
struct drawing {
	const struct flame_tree *tree;
	const struct flame_picture *picture;
	const struct flame_boxes *boxes;
	unsigned height;
	struct buffer *out;
	struct buffer scratch, brief;
};

static void add_fitted(struct drawing *drawing, const char *text, size_t columns)
{
	drawing->scratch.size = 0;
	flame_text_fit(text, columns, &drawing->scratch);
	escape_xml(drawing->out, drawing->scratch.data, drawing->scratch.size);
}

static void add_name(struct drawing *drawing, const struct flame_caption *caption, size_t columns)
{
	drawing->scratch.size = 0;
	flame_caption_fit(caption, columns, &drawing->scratch);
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

/* Fractional weights count no samples. */
static void add_amount(const struct drawing *drawing, struct tally tally)
{
	if (drawing->picture->event->decimals) {
		event_add_weight(drawing->picture->event, tally.weight, drawing->out);
		return;
	}
	if (event_name_is_bytes(drawing->picture->event->name)) {
		buffer_add_size(drawing->out, tally.weight);
		return;
	}
	add_grouped(drawing->out, tally.samples);
	buffer_add_string(drawing->out, tally.samples == 1 ? " sample" : " samples");
}

static double share_of(const struct drawing *drawing, uint64_t weight)
{
	return (double)weight / (double)MAXIMUM(flame_root(drawing->tree)->total.weight, 1);
}

static double full_change(const struct flame_change *change)
{
	return MAXIMUM(change->largest, LEAST_FULL_CHANGE);
}

static uint32_t colour_of(const struct drawing *drawing, const struct call_node *node)
{
	const struct flame_change *change = drawing->picture->change;

	if (!change)
		return flame_colour(flame_label(drawing->tree, node));
	return flame_change_colour(flame_change_of(change, drawing->tree, node) / full_change(change));
}

static void draw_box(struct drawing *drawing, size_t index)
{
	const struct call_node *node = drawing->boxes->drawn.items[index].node;
	struct flame_caption caption = flame_caption_of(flame_label(drawing->tree, node), &drawing->brief);
	struct buffer *out = drawing->out;
	double x =
		MARGIN + share_of(drawing, drawing->boxes->drawn.items[index].start) * (WIDTH - 2 * MARGIN);
	double width = share_of(drawing, node->total.weight) * (WIDTH - 2 * MARGIN);
	double columns = (width - 2 * TEXT_INSET) / COLUMN_WIDTH;
	unsigned y = drawing->picture->is_icicle ? HEADER + node->depth * ROW :
						   drawing->height - MARGIN - (node->depth + 1) * ROW;

	buffer_add_string(out, "<g><title>");
	add_name(drawing, &caption, TOOLTIP_COLUMNS);
	buffer_add_string(out, " (");
	add_amount(drawing, node->total);
	buffer_printf(out, ", %.2f%%", 100 * share_of(drawing, node->total.weight));
	if (drawing->picture->change)
		buffer_printf(
			out, ", %+.2f points, was %.2f%%",
			100 * flame_change_of(drawing->picture->change, drawing->tree, node),
			100 * drawing->picture->change->shares_before[node - flame_root(drawing->tree)]);
	buffer_printf(out, ")</title><rect x=\"%.1f\" y=\"%u\" width=\"%.1f\" height=\"%d\" fill=\"#%06x\"/>",
		      x, y, width > 2 ? width - 0.5 : width, ROW - 1, colour_of(drawing, node));
	if (columns >= FEWEST_COLUMNS) {
		buffer_printf(out, "<text x=\"%.1f\" y=\"%u\">", x + TEXT_INSET, y + ROW - 6);
		add_name(drawing, &caption, (size_t)columns);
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

/* Returns its width. */
static int draw_legend(struct drawing *drawing)
{
	const struct flame_change *change = drawing->picture->change;
	const struct numbers *labels = &drawing->boxes->labels.numbers;
	bool present[FLAME_KIND_COUNT] = { false };
	int x = 0;

	/* The first label is the root's. */
	for (size_t i = 1; !change && i < labels->count; i++)
		present[flame_kind_of(drawing->tree->labels.items[labels->items[i]])] = true;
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
	return -x;
}

static void add_earlier_run(struct buffer *out, const struct flame_change *change)
{
	buffer_add_string(out, ", against ");
	add_grouped(out, change->samples_before);
	buffer_add_string(out, " before");
	if (change->share_gone > 0)
		buffer_printf(out, " (%.2f%% in stacks that are gone)", 100 * change->share_gone);
}

static void describe_graph(struct drawing drawing, struct buffer *out)
{
	const struct flame_picture *picture = drawing.picture;

	drawing.out = out;
	add_amount(&drawing, flame_root(drawing.tree)->total);
	if (*picture->event->name) {
		buffer_add_string(out, " of ");
		flame_text_fit(picture->event->name, TITLE_COLUMNS / 2, out);
	}
	if (picture->change && !picture->event->decimals)
		add_earlier_run(out, picture->change);
	if (picture->is_reversed)
		buffer_add_string(out, ", merged from the innermost function");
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
	add_fitted(drawing, picture->title, TITLE_COLUMNS);
	buffer_add_string(out, "</text>\n");
	int room = WIDTH - 3 * MARGIN - draw_legend(drawing);
	AUTO_BUFFER subtitle = { 0 };

	describe_graph(*drawing, &subtitle);
	buffer_printf(out, "<text id=\"subtitle\" x=\"%d\" y=\"49\">", MARGIN);
	add_fitted(drawing, buffer_string(&subtitle), (size_t)(MAXIMUM(room, 0) / COLUMN_WIDTH));
	buffer_add_string(out, "</text>\n</g>\n");
}

static void begin_document(struct drawing *drawing)
{
	buffer_printf(
		drawing->out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" viewBox=\"0 0 %d %u\" "
		"font-family=\"monospace\" font-size=\"11\">\n<title>",
		WIDTH, drawing->height, WIDTH, drawing->height);
	escape_xml(drawing->out, drawing->picture->title, strlen(drawing->picture->title));
	buffer_printf(
		drawing->out,
		"</title>\n<style><![CDATA[\n%s]]></style>\n"
		"<rect class=\"paper\" width=\"100%%\" height=\"100%%\" fill=\"#fcfbf9\"/>\n<g id=\"boxes\">\n",
		asset_flame_css);
}

/* What follows is the StoredGraph of flame.js. Each label is stored once, in order of first use. */
static void begin_labels(struct drawing *drawing)
{
	buffer_add_string(drawing->out, "</g>\n");
	draw_header(drawing);
	buffer_add_string(drawing->out, "<script id=\"graph\" type=\"application/json\">{\"labels\":[");
}

/* For an item of a list, on a line of its own. */
static struct json json_at(const struct drawing *drawing, size_t index)
{
	return (struct json){ drawing->out, .escapes_markup = true,
			      .place = index ? JSON_AFTER_VALUE : JSON_AFTER_BRACKET, .line_break = "\n" };
}

static void store_label(struct drawing *drawing, size_t index)
{
	const struct profile_frame *label =
		drawing->tree->labels.items[drawing->boxes->labels.numbers.items[index]];
	struct flame_caption caption = flame_caption_of(label, &drawing->brief);
	const char *const texts[] = {
		caption.name,
		text_equal(caption.brief, caption.name) ? "" : caption.brief,
		caption.unqualified == caption.brief ? "" : caption.unqualified,
		flame_binary_of(label),
	};
	struct json json = json_at(drawing, index);

	json_open(&json, NULL, '[');
	for (size_t i = 0; i < COUNT_OF(texts); i++) {
		drawing->scratch.size = 0;
		flame_text_fit(texts[i], STORED_NAME_COLUMNS, &drawing->scratch);
		json_text(&json, NULL, buffer_string(&drawing->scratch));
	}
	buffer_printf(json_value(&json, NULL), "\"#%06x\"", flame_colour(label));
	json_close(&json, ']');
}

static void begin_boxes(struct drawing *drawing)
{
	struct json json = json_at(drawing, 1);

	json_close(&(struct json){ drawing->out }, ']');
	json_bool(&json, "isIcicle", drawing->picture->is_icicle);
	json_bool(&json, "isComplete", drawing->boxes->is_complete);
	json_unsigned(&json, "isBytes", event_name_is_bytes(drawing->picture->event->name));
	json_unsigned(&json, "decimals", drawing->picture->event->decimals);
	json_unsigned(&json, "margin", MARGIN);
	json_unsigned(&json, "header", HEADER);
	json_unsigned(&json, "row", ROW);
	json_open(&json, "boxes", '[');
}

static void store_box(struct drawing *drawing, size_t index)
{
	const struct flame_box *box = &drawing->boxes->stored.items[index];
	const uint64_t fields[] = {
		renumbered(&drawing->boxes->labels, box->node->label),
		box->node->depth,
		index ? box->start - box[-1].start : 0,
		box->node->total.weight,
		box->node->total.samples,
		box->node->self.weight,
	};
	struct json json = json_at(drawing, index);

	for (size_t i = 0; i < COUNT_OF(fields); i++)
		json_unsigned(&json, NULL, fields[i]);
}

static void begin_changes(struct drawing *drawing)
{
	if (drawing->picture->change)
		buffer_add_string(drawing->out, "],\n\"changes\":[");
}

static void store_change(struct drawing *drawing, size_t index)
{
	const struct call_node *node = drawing->boxes->stored.items[index].node;
	struct json json = json_at(drawing, index);

	json_open(&json, NULL, '[');
	json_fixed(&json, NULL, drawing->picture->change->shares_before[node - flame_root(drawing->tree)], 6);
	buffer_printf(json_value(&json, NULL), "\"#%06x\"", colour_of(drawing, node));
	json_close(&json, ']');
}

static void end_document(struct drawing *drawing)
{
	buffer_printf(drawing->out, "]}</script>\n<script><![CDATA[\n%s]]></script>\n</svg>\n",
		      asset_flame_js);
}

/* The file is a few lists, each after some text. Every list is cut into as many pieces. */
struct section {
	void (*begin)(struct drawing *drawing);
	void (*add)(struct drawing *drawing, size_t index);
	size_t count;
};

struct document {
	struct drawing drawing;
	const struct section *sections;
	size_t pieces_in_a_section;
};

static struct error *write_piece(void *context, struct piece *piece)
{
	const struct document *document = context;
	size_t pieces = document->pieces_in_a_section, part = piece->index % pieces;
	const struct section *section = &document->sections[piece->index / pieces];
	struct drawing drawing = document->drawing;

	drawing.out = &piece->text;
	if (!part)
		section->begin(&drawing);
	for (size_t i = section->count * part / pieces; i < section->count * (part + 1) / pieces; i++)
		section->add(&drawing, i);
	buffer_deinit(&drawing.scratch);
	buffer_deinit(&drawing.brief);
	return NULL;
}

struct error *flame_svg_write(const struct flame_tree *tree, const struct flame_picture *picture,
			      unsigned jobs, struct sink *sink)
{
	CLEANUP(flame_boxes_deinit) struct flame_boxes boxes;

	/* Down to half a pixel. */
	flame_boxes_init(&boxes, tree, 2 * WIDTH);
	const struct section sections[] = {
		{ begin_document, draw_box, boxes.drawn.count },
		{ begin_labels, store_label, boxes.labels.numbers.count },
		{ begin_boxes, store_box, boxes.stored.count },
		{ begin_changes, store_change, picture->change ? boxes.stored.count : 0 },
		{ end_document },
	};
	struct document document = { { tree, picture, &boxes,
				       HEADER + (boxes.deepest_drawn + 1) * ROW + MARGIN },
				     sections,
				     1 + boxes.stored.count / 4096 };

	return pieces_write(jobs, COUNT_OF(sections) * document.pieces_in_a_section, write_piece, &document,
			    sink);
}

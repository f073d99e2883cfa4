/* The flame graph, with its root at the top. A row is a depth; the cursor is a box. */
#include <inttypes.h>

#include "output/flame/style.h"
#include "tui/view.h"

#define MATCH_COLOUR 0xff87ffU

struct flame_view {
	struct view view;
	struct flame_tree tree;
	uint64_t *starts; /* by node */
	const struct call_node *focus; /* as wide as the screen */
	const struct call_node *chosen; /* the focus, or above or below it */
	const char *sought; /* or NULL */
	bool is_reversed;
};

static struct flame_view *flame_of(struct view *view)
{
	return (struct flame_view *)view;
}

/* The tree */

static const struct profile_frame *label_of(const struct flame_view *flame, const struct call_node *node)
{
	return flame_label(&flame->tree, node);
}

static uint64_t start_of(const struct flame_view *flame, const struct call_node *node)
{
	return flame->starts[node - flame_root(&flame->tree)];
}

static bool same_label(const struct profile_frame *a, const struct profile_frame *b)
{
	return a->kind == b->kind && a->is_inlined == b->is_inlined && text_equal(a->name, b->name) &&
	       text_equal(flame_binary_of(a), flame_binary_of(b));
}

/* The box that one of an older tree stands for, or the nearest above it. */
static const struct call_node *counterpart(const struct flame_view *flame, const struct flame_tree *old_tree,
					   const struct call_node *old)
{
	if (!old || !old->up)
		return flame_root(&flame->tree);
	const struct call_node *parent = counterpart(flame, old_tree, call_node_parent(old));

	CALL_NODE_FOR_EACH_CHILD (child, parent)
		if (child->depth == old->depth &&
		    same_label(label_of(flame, child), flame_label(old_tree, old)))
			return child;
	return parent;
}

static void choose(struct flame_view *flame, const struct call_node *node)
{
	flame->chosen = node;
	flame->view.cursor = node->depth;
}

static void refresh(struct view *view)
{
	struct flame_view *flame = flame_of(view);
	const struct histogram *histogram = view->browser->histogram;
	const struct histogram_zoom *zoom = &histogram->options.zoom;
	const struct profile *profile = histogram->profile;
	AUTO_FLAME_TREE old = flame->tree;
	AUTO_FREE bool *kept = NEW_ARRAY(bool, profile->rows.count);

	for (size_t i = 0; i < profile->rows.count; i++)
		kept[i] = zoom_keeps_row(zoom, profile, profile->rows.items[i]) &&
			  zoom_keeps_place(zoom, profile->rows.items[i]->place);
	flame_tree_init(&flame->tree, profile,
			(struct flame_choice){ histogram->events.items[histogram->stack_event].index, kept,
					       flame->is_reversed });
	free(flame->starts);
	flame->starts = flame_tree_starts(&flame->tree);
	flame->focus = counterpart(flame, &old, flame->focus);
	choose(flame, counterpart(flame, &old, flame->chosen));
	view->row_count = 0;
	VECTOR_FOR_EACH (node, &flame->tree.calls.nodes)
		view->row_count = MAXIMUM(view->row_count, (size_t)node->depth + 1);
}

/* Drawing */

static size_t column_at(const struct flame_view *flame, uint64_t weight)
{
	const struct call_node *focus = flame->focus;

	if (weight <= start_of(flame, focus))
		return 0;
	if (weight - start_of(flame, focus) >= focus->total.weight)
		return flame->view.width;
	return (size_t)((double)(weight - start_of(flame, focus)) / (double)focus->total.weight *
				(double)flame->view.width +
			0.5);
}

static size_t box_width(const struct flame_view *flame, const struct call_node *node)
{
	return column_at(flame, start_of(flame, node) + node->total.weight) -
	       column_at(flame, start_of(flame, node));
}

static bool matches(const struct flame_view *flame, const struct call_node *node)
{
	return flame->sought && node->up && strstr(label_of(flame, node)->name, flame->sought);
}

static void add_box(const struct flame_view *flame, const struct call_node *node, struct line *line)
{
	size_t start = column_at(flame, start_of(flame, node)), width = box_width(flame, node);
	uint32_t look = LOOK_BOX | (matches(flame, node) ? MATCH_COLOUR | LOOK_BOLD :
							   flame_colour(label_of(flame, node)));
	AUTO_BUFFER brief = { 0 };
	struct flame_caption caption = flame_caption_of(label_of(flame, node), &brief);
	AUTO_BUFFER text = { 0 };

	if (node == flame->chosen)
		look = LOOK_REVERSED | LOOK_BOLD;
	line_fit(line, start, LOOK_PLAIN);
	buffer_add_string(&text, "│");
	flame_caption_fit(&caption, width - 1, &text);
	line_take(line, look, &text);
	line_fit(line, start + width, look);
}

/* Walks the boxes that are at least a column wide, parents first and left to right. */
static const struct call_node *next_box(const struct flame_view *flame, const struct call_node *node,
					size_t deepest)
{
	const struct call_node *root = flame_root(&flame->tree);

	for (node += node->depth < deepest ? 1 : node->size; call_node_holds(root, node); node += node->size)
		if (box_width(flame, node))
			return node;
	return NULL;
}

static void add_row(struct view *view, size_t depth, struct line *line)
{
	const struct flame_view *flame = flame_of(view);

	for (const struct call_node *node = flame_root(&flame->tree); node;
	     node = next_box(flame, node, depth))
		if (node->depth == depth && box_width(flame, node))
			add_box(flame, node, line);
}

static void add_header(struct view *view, struct line *line)
{
	const struct flame_view *flame = flame_of(view);
	const struct call_node *node = flame->chosen;
	uint64_t whole = flame_root(&flame->tree)->total.weight;

	line_printf(line, LOOK_PLAIN, "%.2f%% (%" PRIu64 " samples, self %.2f%%)  %s  %s",
		    percent_of(node->total.weight, whole), node->total.samples,
		    percent_of(node->self.weight, whole), label_of(flame, node)->name,
		    flame_binary_of(label_of(flame, node)));
}

static void select_box(struct view *view, struct selection *out)
{
	const struct flame_view *flame = flame_of(view);
	const struct profile *profile = view->browser->snapshot;

	for (const struct call_node *node = flame->chosen; node->up; node -= node->up)
		if (label_of(flame, node)->kind == FRAME_THREAD)
			out->comm = browser_keep(view->browser, label_of(flame, node)->name);
	VECTOR_FOR_EACH (row, &profile->rows) {
		STACK_FOR_EACH (stack, profile, (*row)->stack) {
			const struct profile_frame *frame = stack_frame(profile, stack);

			if (frame->name && flame->tree.frame_labels[frame->number] == flame->chosen->label) {
				selection_set_place(out, view->browser, frame);
				return;
			}
		}
	}
}

/* Keys */

static void move_up(struct view *view)
{
	struct flame_view *flame = flame_of(view);

	choose(flame, call_node_parent(flame->chosen) ?: flame->chosen);
}

static const struct call_node *widest_child(const struct flame_view *flame, const struct call_node *node)
{
	const struct call_node *widest = NULL;

	CALL_NODE_FOR_EACH_CHILD (child, node)
		if (box_width(flame, child) && (!widest || child->total.weight > widest->total.weight))
			widest = child;
	return widest;
}

static void move_down(struct view *view)
{
	struct flame_view *flame = flame_of(view);

	choose(flame, widest_child(flame, flame->chosen) ?: flame->chosen);
}

static void move_far(struct view *view)
{
	uint32_t key = view->browser->key;

	for (size_t steps = key == PRESS_HOME || key == PRESS_END ? view->row_count : view->height; steps;
	     steps--)
		(key == PRESS_HOME || key == PRESS_PAGE_UP ? move_up : move_down)(view);
}

static void move_sideways(struct view *view)
{
	struct flame_view *flame = flame_of(view);
	const struct call_node *chosen = flame->chosen, *found = NULL;
	bool is_right = view->browser->key == PRESS_RIGHT;

	for (const struct call_node *node = flame_root(&flame->tree); node;
	     node = next_box(flame, node, chosen->depth))
		if (node->depth == chosen->depth &&
		    (is_right ? !found && start_of(flame, node) > start_of(flame, chosen) :
				start_of(flame, node) < start_of(flame, chosen)))
			found = node;
	choose(flame, found ?: chosen);
}

static void zoom_in(struct view *view)
{
	flame_of(view)->focus = flame_of(view)->chosen;
}

static void zoom_out(struct view *view)
{
	struct flame_view *flame = flame_of(view);
	uint64_t weight = flame->focus->total.weight;

	if (!flame->focus->up)
		view_zoom_out(view);
	else if (view->browser->key == PRESS_ESCAPE)
		flame->focus = flame_root(&flame->tree);
	else
		while (flame->focus->up && flame->focus->total.weight == weight)
			flame->focus -= flame->focus->up;
}

static void reverse(struct view *view)
{
	struct flame_view *flame = flame_of(view);

	flame->is_reversed ^= true;
	flame->focus = flame->chosen = NULL;
	refresh(view);
}

/* Orders matches by weight, the largest first. */
static bool precedes(const struct call_node *a, const struct call_node *b)
{
	return a->total.weight != b->total.weight ? a->total.weight > b->total.weight : a < b;
}

static void visit_match(struct view *view)
{
	struct flame_view *flame = flame_of(view);
	const struct call_node *from = matches(flame, flame->chosen) ? flame->chosen : NULL, *found = NULL;
	bool is_forwards = view->browser->key != 'N';

	VECTOR_FOR_EACH (node, &flame->tree.calls.nodes)
		if (matches(flame, node) && node != from && (!from || precedes(from, node) == is_forwards) &&
		    (!found || precedes(node, found) == is_forwards))
			found = node;
	if (!found)
		return;
	choose(flame, found);
	if (!call_node_holds(flame->focus, found))
		flame->focus = flame_root(&flame->tree);
	if (!box_width(flame, found))
		flame->focus = found;
}

static void take_search(struct view *view, const char *answer)
{
	struct flame_view *flame = flame_of(view);
	uint64_t weight = 0, end = 0;

	flame->sought = *answer ? answer : NULL;
	if (!flame->sought)
		return;
	VECTOR_FOR_EACH (node, &flame->tree.calls.nodes) {
		if (matches(flame, node) && start_of(flame, node) >= end) {
			weight += node->total.weight;
			end = start_of(flame, node) + node->total.weight;
		}
	}
	browser_say(view->browser, "Stacks with '%s': %.2f%%", answer,
		    percent_of(weight, flame_root(&flame->tree)->total.weight));
	if (!matches(flame, flame->chosen))
		visit_match(view);
}

static void ask_for_search(struct view *view)
{
	browser_ask(view->browser, "Highlight functions that contain:", take_search);
}

static void close_view(struct view *view)
{
	browser_pop(view->browser);
}

static const struct binding bindings[] = {
	{ { PRESS_UP }, "Up", "go to the box above", move_up },
	{ { PRESS_DOWN }, "Down", "go to the widest box below", move_down },
	{ { PRESS_LEFT, PRESS_RIGHT }, "Left Right", "go to a neighbour", move_sideways },
	{ { PRESS_PAGE_UP, PRESS_PAGE_DOWN, ' ' }, "PgUp PgDn Space", "go up or down by a page", move_far },
	{ { PRESS_HOME, PRESS_END }, "Home End", "go all the way up or down", move_far },
	{ { PRESS_ENTER, '+' }, "Enter +", "zoom into the box", zoom_in },
	{ { '-', PRESS_BACKSPACE }, "- Backspace", "zoom out by a step", zoom_out },
	{ { PRESS_ESCAPE }, "Esc", "zoom out all the way", zoom_out },
	{ { '/', '\\' }, "/ \\", "highlight the functions that contain a text", ask_for_search },
	{ { 'n', 'N' }, "n N", "go to the next smaller or larger match", visit_match },
	{ { 'v' }, "v", "merge from the innermost function, or from the outermost", reverse },
	{ { 'g' }, "g", "go back to the table", close_view },
	{ { 0 } },
};

static void destroy(struct view *view)
{
	flame_tree_deinit(&flame_of(view)->tree);
	free(flame_of(view)->starts);
	free(view);
}

static const struct view_operations operations = {
	.bindings = bindings,
	.hint = "Arrows move  Enter zoom  Esc zoom out  / search  a annotate  h help  q back",
	.shows_profile = true,
	.marks_own_cursor = true,
	.add_title = add_profile_title,
	.add_row = add_row,
	.destroy = destroy,
	.add_header = add_header,
	.refresh = refresh,
	.select = select_box,
};

void open_flame_graph(struct view *view)
{
	struct flame_view *flame = NEW(struct flame_view);

	flame->view.operations = &operations;
	browser_push(view->browser, &flame->view);
	refresh(&flame->view);
}

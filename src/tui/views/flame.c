/* The flame graph, with its root at the top. A row is a depth; the cursor is a box. */
#include <inttypes.h>

#include "output/flame/style.h"
#include "tui/view.h"

#define MATCH_COLOUR 0xff87ffU

struct flame_view {
	struct view view;
	struct flame_tree tree;
	const struct flame_node *focus; /* as wide as the screen */
	const struct flame_node *chosen; /* the focus, or above or below it */
	const char *sought; /* or NULL */
	bool is_reversed;
};

static struct flame_view *flame_of(struct view *view)
{
	return (struct flame_view *)view;
}

/* The tree */

static const struct profile_frame *frame_of(struct profile *profile, const struct place *place)
{
	enum binary_kind kind = place->binary ? binary_kind(place->binary) : BINARY_FILE;
	bool is_kernel = place->cpu_mode == PERF_RECORD_MISC_KERNEL ||
			 place->cpu_mode == PERF_RECORD_MISC_GUEST_KERNEL;
	bool is_jit = kind == BINARY_JIT_MAP || kind == BINARY_JIT_DUMP;

	return profile_frame(profile,
			     (struct profile_frame){ .name = profile_string(profile, place->name),
						     .binary = profile_string(profile, place->binary_name),
						     .kind = is_kernel ? CODE_KERNEL :
							     is_jit    ? CODE_JIT :
									 CODE_USER,
						     .is_inlined = place->is_inlined });
}

static void fill_profile(struct profile *profile, const struct profile_event *event,
			 const struct histogram *histogram)
{
	const struct histogram_zoom *zoom = &histogram->options.zoom;
	AUTO_FREE const struct profile_frame **by_place =
		NEW_ARRAY(const struct profile_frame *, histogram->snapshot->place_count);
	VECTOR(const struct profile_frame *) frames = { 0 };

	VECTOR_FOR_EACH (counted, &histogram->snapshot->rows) {
		const struct ledger_row *row = counted->row;

		if (row->event != histogram->events.items[histogram->stack_event].index ||
		    !zoom_keeps_row(zoom, counted) || !zoom_keeps_place(zoom, row->place))
			continue;
		frames.count = 0;
		for (size_t i = row->path ? row->path->count : 1; i--;) {
			const struct place *place = row->path ? row->path->places[i] : row->place;

			by_place[place->number] = by_place[place->number] ?: frame_of(profile, place);
			VECTOR_PUSH(&frames, by_place[place->number]);
		}
		const struct profile_thread *thread = profile_thread(
			profile, (struct profile_thread){ profile_string(profile, counted->comm),
							  PROFILE_NO_ID, PROFILE_NO_ID });

		tally_add(&profile_entry(profile, event, thread,
					 profile_stack(profile, frames.items, frames.count))
				   ->tally,
			  (struct tally){ counted->counts.samples, counted->counts.period });
	}
	VECTOR_DEINIT(&frames);
}

static bool same_label(const struct flame_label *a, const struct flame_label *b)
{
	return a->kind == b->kind && text_equal(a->name, b->name) && text_equal(a->binary, b->binary);
}

/* The box of the tree that an older tree's box stands for, or the nearest above it. */
static const struct flame_node *counterpart(const struct flame_tree *tree, const struct flame_node *old)
{
	if (!old || !old->parent)
		return tree->root;
	const struct flame_node *parent = counterpart(tree, old->parent);

	for (const struct flame_node *child = parent->first_child; child; child = child->next_sibling)
		if (child->depth == old->depth && same_label(child->label, old->label))
			return child;
	return parent;
}

static void choose(struct flame_view *flame, const struct flame_node *node)
{
	flame->chosen = node;
	flame->view.cursor = node->depth;
}

static void refresh(struct view *view)
{
	struct flame_view *flame = flame_of(view);
	struct flame_tree old = flame->tree;
	AUTO_PROFILE profile = { 0 };
	const struct profile_event *event = profile_event(&profile, profile_string(&profile, ""), 0);

	fill_profile(&profile, event, view->browser->histogram);
	flame->tree = (struct flame_tree){ 0 };
	flame_tree_add_profile(&flame->tree, &profile, event, flame->is_reversed);
	flame_tree_lay_out(&flame->tree);
	flame->focus = counterpart(&flame->tree, flame->focus);
	choose(flame, counterpart(&flame->tree, flame->chosen));
	flame_tree_deinit(&old);
	view->row_count = 0;
	VECTOR_FOR_EACH (node, &flame->tree.nodes)
		view->row_count = MAXIMUM(view->row_count, (size_t)(*node)->depth + 1);
}

/* Drawing */

static size_t column_at(const struct flame_view *flame, uint64_t weight)
{
	const struct flame_node *focus = flame->focus;

	if (weight <= focus->start)
		return 0;
	if (weight - focus->start >= focus->total.weight)
		return flame->view.width;
	return (size_t)((double)(weight - focus->start) / (double)focus->total.weight *
				(double)flame->view.width +
			0.5);
}

static size_t box_width(const struct flame_view *flame, const struct flame_node *node)
{
	return column_at(flame, node->start + node->total.weight) - column_at(flame, node->start);
}

static bool matches(const struct flame_view *flame, const struct flame_node *node)
{
	return flame->sought && node->parent && strstr(node->label->name, flame->sought);
}

static void add_box(const struct flame_view *flame, const struct flame_node *node, struct line *line)
{
	size_t start = column_at(flame, node->start), width = box_width(flame, node);
	uint32_t look =
		LOOK_BOX | (matches(flame, node) ? MATCH_COLOUR | LOOK_BOLD : flame_colour(node->label));
	CLEANUP(string_pool_deinit) struct string_pool pool = { 0 };
	struct flame_caption caption = flame_caption_of(node->label, &pool);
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
static const struct flame_node *next_box(const struct flame_view *flame, const struct flame_node *node,
					 size_t deepest)
{
	const struct flame_node *next = node->depth < deepest ? node->first_child : NULL;

	for (; node; next = node->next_sibling, node = node->parent) {
		while (next && !box_width(flame, next))
			next = next->next_sibling;
		if (next)
			return next;
	}
	return NULL;
}

static void add_row(struct view *view, size_t depth, struct line *line)
{
	const struct flame_view *flame = flame_of(view);

	for (const struct flame_node *node = flame->tree.root; node; node = next_box(flame, node, depth))
		if (node->depth == depth && box_width(flame, node))
			add_box(flame, node, line);
}

static void add_header(struct view *view, struct line *line)
{
	const struct flame_view *flame = flame_of(view);
	const struct flame_node *node = flame->chosen;
	uint64_t whole = flame->tree.root->total.weight;

	line_printf(line, LOOK_PLAIN, "%.2f%% (%" PRIu64 " samples, self %.2f%%)  %s  %s",
		    percent_of(node->total.weight, whole), node->total.samples,
		    percent_of(node->self.weight, whole), node->label->name, node->label->binary);
}

static bool select_place(struct view *view, const struct place *place, struct selection *out)
{
	const struct flame_label *label = flame_of(view)->chosen->label;

	if (!place->name || !text_equal(place->name, label->name) ||
	    (*label->binary && !text_equal(place->binary_name ?: "", label->binary)))
		return false;
	selection_set_place(out, view->browser, place);
	return true;
}

static void select_box(struct view *view, struct selection *out)
{
	const struct flame_node *chosen = flame_of(view)->chosen;

	for (const struct flame_node *node = chosen; node->parent; node = node->parent)
		if (node->label->kind == FLAME_THREAD)
			out->comm = browser_keep(view->browser, node->label->name);
	if (chosen->label->kind == FLAME_THREAD)
		return;
	VECTOR_FOR_EACH (counted, &view->browser->snapshot->rows) {
		const struct call_path *path = counted->row->path;

		for (size_t i = 0; i < (path ? path->count : 1); i++)
			if (select_place(view, path ? path->places[i] : counted->row->place, out))
				return;
	}
}

/* Keys */

static void move_up(struct view *view)
{
	struct flame_view *flame = flame_of(view);

	choose(flame, flame->chosen->parent ?: flame->chosen);
}

static const struct flame_node *widest_child(const struct flame_view *flame, const struct flame_node *node)
{
	const struct flame_node *widest = NULL;

	for (const struct flame_node *child = node->first_child; child; child = child->next_sibling)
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
	const struct flame_node *chosen = flame->chosen, *found = NULL;
	bool is_right = view->browser->key == PRESS_RIGHT;

	for (const struct flame_node *node = flame->tree.root; node;
	     node = next_box(flame, node, chosen->depth))
		if (node->depth == chosen->depth &&
		    (is_right ? !found && node->start > chosen->start : node->start < chosen->start))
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

	if (!flame->focus->parent)
		view_zoom_out(view);
	else if (view->browser->key == PRESS_ESCAPE)
		flame->focus = flame->tree.root;
	else
		while (flame->focus->parent && flame->focus->total.weight == weight)
			flame->focus = flame->focus->parent;
}

static void reverse(struct view *view)
{
	struct flame_view *flame = flame_of(view);

	flame->is_reversed ^= true;
	flame->focus = flame->chosen = NULL;
	refresh(view);
}

static bool is_below(const struct flame_node *node, const struct flame_node *above)
{
	while (node->depth > above->depth)
		node = node->parent;
	return node == above;
}

/* Orders matches by weight, the largest first. */
static bool precedes(const struct flame_node *a, const struct flame_node *b)
{
	return a->total.weight != b->total.weight ? a->total.weight > b->total.weight : a->number < b->number;
}

static void visit_match(struct view *view)
{
	struct flame_view *flame = flame_of(view);
	const struct flame_node *from = matches(flame, flame->chosen) ? flame->chosen : NULL, *found = NULL;
	bool is_forwards = view->browser->key != 'N';

	VECTOR_FOR_EACH (node, &flame->tree.nodes)
		if (matches(flame, *node) && *node != from &&
		    (!from || precedes(from, *node) == is_forwards) &&
		    (!found || precedes(*node, found) == is_forwards))
			found = *node;
	if (!found)
		return;
	choose(flame, found);
	if (!is_below(found, flame->focus))
		flame->focus = flame->tree.root;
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
	for (const struct flame_node *node = flame->tree.root; node; node = flame_node_next(node, 1)) {
		if (matches(flame, node) && node->start >= end) {
			weight += node->total.weight;
			end = node->start + node->total.weight;
		}
	}
	browser_say(view->browser, "Stacks with '%s': %.2f%%", answer,
		    percent_of(weight, flame->tree.root->total.weight));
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

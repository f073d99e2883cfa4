#include "tui/views/outline.h"

#include "base/text.h"

/* One whole stack, for the flat and folded styles. */
struct chain {
	const struct profile_frame **places;
	size_t count, position;
	struct call_node end; /* with the counts of the stacks that end there */
};

struct builder {
	struct outline *outline;
	const struct histogram *histogram;
	const struct histogram_text_options *options;
	const struct histogram_entry *entry;
	size_t entries_left;
	uint64_t least_period;
	VECTOR(const struct profile_frame *) path;
	VECTOR(struct chain) chains;
};

/* Where the rows that follow belong. */
struct parent {
	uint64_t identity;
	uint32_t depth;
	bool is_all_open;
};

static uint64_t hash_text(uint64_t hash, const char *text)
{
	return hash_bytes(hash_combine(hash, 1), text, strlen(text));
}

/* Adds a row. Returns true if it is open, and then makes `parent` that row. */
static bool add_row(struct builder *builder, struct outline_row row, struct parent *parent)
{
	const enum fold *chosen = row.fold ? hash_table_get(&builder->outline->folds, row.identity) : NULL;
	enum fold fold = chosen ? *chosen : row.fold && parent->is_all_open ? FOLD_ALL_OPEN : row.fold;

	row.entry = builder->entry;
	row.depth = parent->depth;
	row.fold = MINIMUM(fold, FOLD_OPEN);
	VECTOR_PUSH(&builder->outline->rows, row);
	*parent = (struct parent){ row.identity, row.depth + 1, fold == FOLD_ALL_OPEN };
	return row.fold == FOLD_OPEN;
}

static struct outline_row call_row(struct builder *builder, const struct profile_frame *place, uint64_t above)
{
	const char *label = call_graph_label(builder->outline->graphs, place);

	return (struct outline_row){ .place = place,
				     .label = label,
				     .identity =
					     hash_text(hash_text(above, label), place->binary_name ?: "") };
}

/* Adds a call that follows from the row before without a choice. */
static void add_step(struct builder *builder, const struct profile_frame *place, struct parent *parent)
{
	struct outline_row row = call_row(builder, place, parent->identity);
	struct parent same = *parent;

	add_row(builder, row, &same);
	parent->identity = row.identity;
}

static size_t within_limit(const struct builder *builder, size_t count)
{
	uint64_t limit = builder->options->call_graph.print_limit;

	return limit && limit < count ? (size_t)limit : count;
}

static uint64_t total_period(const struct builder *builder)
{
	return histogram_total(builder->histogram, builder->histogram->stack_event)->weight;
}

static void add_branches(struct builder *builder, const struct call_node *fork, struct parent parent)
{
	bool is_fractal = builder->options->call_graph.style == CALL_GRAPH_FRACTAL;
	uint64_t whole = is_fractal ? fork->total.weight - fork->self.weight : total_period(builder);
	size_t left = within_limit(builder, fork->size);

	CALL_NODE_FOR_EACH_CHILD (child, fork) {
		if (!left--)
			break;
		const struct call_node *node = child;
		struct outline_row row =
			call_row(builder, call_graph_place(builder->histogram, node), parent.identity);
		struct parent below = parent;

		row.branch = node;
		row.percent = percent_of(node->total.weight, whole);
		row.fold = node->size == 1		 ? FOLD_NOTHING :
			   call_node_has_one_child(fork) ? FOLD_OPEN :
							   FOLD_CLOSED;
		if (!add_row(builder, row, &below))
			continue;
		while (call_node_continuation(node)) {
			node++;
			add_step(builder, call_graph_place(builder->histogram, node), &below);
		}
		add_branches(builder, node, below);
	}
}

static void collect_chains(struct builder *builder, const struct call_node *node)
{
	size_t count = builder->path.count;

	if (count && node->self.samples && node->self.weight >= builder->least_period)
		VECTOR_PUSH(&builder->chains,
			    (struct chain){ arena_copy(&builder->outline->arena, builder->path.items,
						       count * VECTOR_ITEM_SIZE(&builder->path)),
					    count,
					    builder->chains.count,
					    { .total = node->self } });
	CALL_NODE_FOR_EACH_CHILD (child, node) {
		VECTOR_PUSH(&builder->path, call_graph_place(builder->histogram, child));
		collect_chains(builder, child);
		builder->path.count--;
	}
}

static int compare_chains(const void *first, const void *second)
{
	const struct chain *a = first, *b = second;

	return COMPARE(b->end.total.weight, a->end.total.weight) ?: COMPARE(a->position, b->position);
}

static void add_chain(struct builder *builder, const struct chain *chain, struct parent parent)
{
	struct outline *outline = builder->outline;
	struct outline_row row = call_row(builder, chain->places[0], 0);
	AUTO_BUFFER joined = { 0 };

	for (size_t i = 0; i < chain->count; i++)
		buffer_printf(&joined, "%s%s", i ? ";" : "",
			      call_graph_label(outline->graphs, chain->places[i]));
	row.identity = hash_text(parent.identity, buffer_string(&joined));
	row.branch = arena_copy(&outline->arena, &chain->end, sizeof(chain->end));
	row.percent = percent_of(chain->end.total.weight, total_period(builder));
	if (builder->options->call_graph.style == CALL_GRAPH_FOLDED)
		row.label = arena_copy_text(&outline->arena, joined.data, joined.size);
	else if (chain->count > 1)
		row.fold = FOLD_CLOSED;
	if (add_row(builder, row, &parent))
		for (size_t i = 1; i < chain->count; i++)
			add_step(builder, chain->places[i], &parent);
}

static void add_call_tree(struct builder *builder, struct parent parent)
{
	enum call_graph_style style = builder->options->call_graph.style;
	const struct call_node *root = call_graph_build(builder->outline->graphs, builder->entry);

	if (!root)
		return;
	if (style != CALL_GRAPH_FLAT && style != CALL_GRAPH_FOLDED) {
		add_branches(builder, arena_copy(&builder->outline->arena, root, root->size * sizeof(*root)),
			     parent);
		return;
	}
	builder->chains.count = 0;
	collect_chains(builder, root);
	VECTOR_SORT(&builder->chains, compare_chains);
	for (size_t i = 0; i < within_limit(builder, builder->chains.count); i++)
		add_chain(builder, &builder->chains.items[i], parent);
}

static uint64_t identity_of(const struct builder *builder, const struct histogram_entry *entry)
{
	uint64_t identity = 0;

	for (size_t key = 0; key < builder->histogram->options.layout->keys.count && key <= entry->key; key++)
		identity = hash_text(identity, entry->cells[key].text);
	return identity;
}

static void add_entries(struct builder *builder, const struct entry_list *entries, struct parent parent)
{
	VECTOR_FOR_EACH (item, entries) {
		const struct histogram_entry *entry = *item;
		bool has_more = entry->children.count ||
				entry_has_call_graph(builder->histogram, entry, builder->least_period);
		struct parent below = parent;

		if (!builder->entries_left ||
		    histogram_percent(builder->histogram, entry) < builder->options->percent_limit)
			continue;
		builder->entries_left--;
		builder->entry = entry;
		if (!add_row(builder,
			     (struct outline_row){ .identity = identity_of(builder, entry),
						   .fold = has_more ? FOLD_CLOSED : FOLD_NOTHING },
			     &below))
			continue;
		if (entry->children.count)
			add_entries(builder, &entry->children, below);
		else
			add_call_tree(builder, below);
	}
}

static void drop_rows(struct outline *outline)
{
	call_graph_builder_destroy(TAKE(outline->graphs));
	arena_deinit(&outline->arena);
	outline->arena = (struct arena){ 0 };
	outline->rows.count = 0;
}

void outline_build(struct outline *outline, const struct histogram *histogram,
		   const struct histogram_text_options *options)
{
	struct builder builder = { outline, histogram, options,
				   .entries_left = options->most_rows ?: SIZE_MAX,
				   .least_period = call_graph_least_period(histogram, &options->call_graph) };

	drop_rows(outline);
	if (histogram->options.keeps_stacks)
		outline->graphs = call_graph_builder_create(histogram, &options->call_graph);
	add_entries(&builder, &histogram->entries, (struct parent){ .is_all_open = outline->is_all_open });
	VECTOR_DEINIT(&builder.path);
	VECTOR_DEINIT(&builder.chains);
}

void outline_fold(struct outline *outline, size_t row, enum fold fold)
{
	const struct outline_row *rows = outline->rows.items;

	for (size_t i = row + 1; i < outline->rows.count && rows[i].depth > rows[row].depth; i++)
		free(hash_table_remove(&outline->folds, rows[i].identity));
	free(hash_table_put(&outline->folds, rows[row].identity, copy_bytes(&fold, sizeof(fold))));
}

void outline_fold_all(struct outline *outline, bool opens)
{
	hash_table_deinit_freeing(&outline->folds);
	outline->folds = (struct hash_table){ 0 };
	outline->is_all_open = opens;
}

void outline_deinit(struct outline *outline)
{
	drop_rows(outline);
	VECTOR_DEINIT(&outline->rows);
	hash_table_deinit_freeing(&outline->folds);
}

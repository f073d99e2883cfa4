#include "analysis/oprofile/symbol_order.h"

static const char *const key_names[SYMBOL_KEY_COUNT] = { "sample", "app-name", "image",
							 "symbol", "debug",    "vma" };

struct error *symbol_order_parse(struct symbol_order *order, const char *text)
{
	AUTO_STRING_LIST words = { 0 };

	string_list_split(&words, text, ",");
	VECTOR_FOR_EACH (word, &words) {
		enum symbol_key key = 0;

		while (key < SYMBOL_KEY_COUNT && !text_equal(key_names[key], *word))
			key++;
		if (key == SYMBOL_KEY_COUNT)
			return error_usage("'%s' is none of vma, sample, symbol, debug, app-name and image",
					   *word);
		if (order->count < SYMBOL_KEY_COUNT)
			order->keys[order->count++] = key;
	}
	return NULL;
}

struct source_frame offset_source(struct binary *binary, uint64_t offset)
{
	struct source_frame frames[SOURCE_MOST_FRAMES];

	return binary && binary_find_source(binary, offset, frames) ? frames[0] : (struct source_frame){ 0 };
}

struct source_frame symbol_source(const struct selected_symbol *symbol)
{
	const struct sampled_function *code = symbol->code;
	struct source_frame frames[SOURCE_MOST_FRAMES];
	size_t count = code->symbol ? binary_find_source(code->binary, code->symbol->start, frames) : 0;

	return count ? frames[count - 1] : (struct source_frame){ 0 };
}

static int compare_samples(const struct symbol_row *a, const struct symbol_row *b)
{
	const struct sampled_function *first = a->symbol->code, *second = b->symbol->code;
	int order = COMPARE(a->is_gone, b->is_gone);

	for (size_t i = 0; !order && i < first->event_count; i++)
		order = COMPARE(second->totals[i].samples, first->totals[i].samples);
	return order;
}

static int compare_sources(struct source_frame a, struct source_frame b)
{
	return strcmp(a.file ?: "", b.file ?: "") ?: COMPARE(a.line, b.line);
}

static int compare_by(enum symbol_key key, const struct symbol_row *first, const struct symbol_row *second)
{
	const struct selected_symbol *a = first->symbol, *b = second->symbol;

	switch (key) {
	case BY_SAMPLES:
		return compare_samples(first, second);
	case BY_APPLICATION:
		return strcmp(a->use->application->name, b->use->application->name);
	case BY_IMAGE:
		return strcmp(a->use->image->name, b->use->image->name);
	case BY_NAME:
		return strcmp(a->name, b->name);
	case BY_SOURCE:
		return compare_sources(symbol_source(a), symbol_source(b));
	default:
		return COMPARE(a->address, b->address);
	}
}

static int compare_rows(const void *a, const void *b, void *context)
{
	const struct symbol_order *order = context;
	int result = 0;

	for (size_t i = 0; !result && i < order->count; i++)
		result = compare_by(order->keys[i], a, b);
	for (enum symbol_key key = 0; !result && key < SYMBOL_KEY_COUNT; key++)
		result = compare_by(key, a, b);
	return order->is_reversed ? -result : result;
}

static bool is_listed(const struct selected_symbol *symbol, const struct profile_selection *selection,
		      const struct symbol_order *order)
{
	if (!selected_symbol_has_samples(symbol) &&
	    !(order->keeps_callers && (symbol->callers.count || symbol->callees.count)))
		return false;
	for (size_t i = 0; i < selection->columns.count; i++)
		if (percent_of(symbol->code->totals[i].samples, selection->columns.items[i]->total) >=
		    order->threshold)
			return true;
	return false;
}

/* Two builds may lie in two folders, and have their functions at other addresses. */
struct namesakes {
	const struct selected_symbol *first;
	bool is_matched;
	uint64_t samples[];
};

static uint64_t hash_names(const struct selected_symbol *symbol)
{
	const char *image = symbol->use->image->name;

	return hash_bytes(hash_bytes(0, image, strlen(image)), symbol->name, strlen(symbol->name));
}

static bool has_same_names(const void *namesakes, const void *symbol)
{
	const struct selected_symbol *a = ((const struct namesakes *)namesakes)->first, *b = symbol;

	return text_equal(a->name, b->name) && text_equal(a->use->image->name, b->use->image->name) &&
	       text_equal(a->use->application->name, b->use->application->name);
}

static struct namesakes *find_namesakes(const struct hash_table *table, const struct selected_symbol *symbol)
{
	return hash_table_find(table, hash_names(symbol), has_same_names, symbol);
}

static void index_by_names(struct hash_table *table, struct arena *arena, const struct profile_selection *old)
{
	VECTOR_FOR_EACH (symbol, &old->symbols) {
		struct namesakes *namesakes = find_namesakes(table, *symbol);

		if (!namesakes) {
			namesakes = arena_allocate(arena, sizeof(*namesakes) +
								  old->columns.count * sizeof(uint64_t));
			namesakes->first = *symbol;
			hash_table_add(table, hash_names(*symbol), namesakes);
		}
		for (size_t i = 0; i < old->columns.count; i++)
			namesakes->samples[i] += (*symbol)->code->totals[i].samples;
	}
}

void symbol_rows_fill(struct symbol_rows *rows, const struct profile_selection *selection,
		      const struct profile_selection *old, const struct symbol_order *order)
{
	CLEANUP(hash_table_deinit) struct hash_table earlier = { 0 };

	if (old)
		index_by_names(&earlier, &rows->arena, old);
	VECTOR_FOR_EACH (symbol, &selection->symbols) {
		struct namesakes *namesakes = find_namesakes(&earlier, *symbol);

		if (namesakes)
			namesakes->is_matched = true;
		if (is_listed(*symbol, selection, order))
			VECTOR_PUSH(rows, (struct symbol_row){ *symbol, false,
							       namesakes ? namesakes->samples : NULL });
	}
	for (size_t i = 0; old && i < old->symbols.count; i++) {
		const struct selected_symbol *symbol = old->symbols.items[i];
		const struct namesakes *namesakes = find_namesakes(&earlier, symbol);

		if (!namesakes->is_matched && is_listed(symbol, old, order))
			VECTOR_PUSH(rows, (struct symbol_row){ symbol, true, namesakes->samples });
	}
	if (rows->count)
		qsort_r(rows->items, rows->count, sizeof(*rows->items), compare_rows, (void *)order);
}

void symbol_rows_deinit(struct symbol_rows *rows)
{
	VECTOR_DEINIT(rows);
	arena_deinit(&rows->arena);
}

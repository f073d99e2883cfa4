#include "unwind/rule_cache.h"

enum { MOST_RULE_BYTES = 8 << 20 };

static bool is_same_place(const void *value, const void *wanted)
{
	const struct cached_rule *a = value, *b = wanted;

	return a->place.binary == b->place.binary && a->place.offset == b->place.offset &&
	       a->architecture == b->architecture;
}

static const struct cached_rule *rule_at(struct rule_cache *cache, struct cached_rule *wanted)
{
	uint64_t hash = hash_pointer(wanted->place.offset << 20, wanted->place.binary);
	struct cached_rule *cached = hash_table_find(&cache->by_place, hash, is_same_place, wanted);

	if (cached)
		return cached;
	if (wanted->place.binary)
		unwind_tables_rule(cache->tables, wanted->architecture, wanted->place.binary,
				   wanted->place.offset, &wanted->rule);
	else
		wanted->rule = (struct unwind_rule){ .kind = RULE_NONE };
	cached = arena_copy(&cache->arena, wanted,
			    offsetof(struct cached_rule, rule) + unwind_rule_size(&wanted->rule));
	hash_table_add(&cache->by_place, hash, cached);
	return cached;
}

const struct cached_rule *rule_cache_fill(struct rule_cache *cache, const struct architecture *architecture,
					  const struct code_map *code, uint64_t address,
					  struct rule_slot *slot)
{
	struct cached_rule wanted;

	wanted.architecture = architecture;
	wanted.place = (struct code_place){ 0 };
	/* What is not code is not cached: such addresses are rubbish, and would only push others out. */
	if (!code->locate(code->context, address, &wanted.place))
		return NULL;
	/* Mostly it is only another mapping that has changed. */
	bool is_same = slot->address == address && slot->cached && is_same_place(slot->cached, &wanted);

	*slot = (struct rule_slot){ address, code->id, is_same ? slot->cached : rule_at(cache, &wanted) };
	return slot->cached;
}

void rule_cache_trim(struct rule_cache *cache)
{
	if (LIKELY(cache->arena.size < MOST_RULE_BYTES))
		return;
	rule_cache_deinit(cache);
	cache->arena = (struct arena){ 0 };
	cache->by_place = (struct hash_table){ 0 };
	memset(cache->slots, 0, sizeof(cache->slots));
}

void rule_cache_deinit(struct rule_cache *cache)
{
	arena_deinit(&cache->arena);
	hash_table_deinit(&cache->by_place);
}

/* One thread's rules: by address for speed, and behind that by binary, which processes share. */
#pragma once

#include "base/arena.h"
#include "base/hash_table.h"
#include "unwind/unwinder.h"

struct cached_rule {
	struct code_place place;
	const struct architecture *architecture;
	struct unwind_rule rule; /* as long as its count needs */
};

enum { RULE_CACHE_SLOT_BITS = 14 };

struct rule_slot {
	uint64_t address, map_id;
	const struct cached_rule *cached;
};

struct rule_cache {
	struct unwind_tables *tables;
	struct arena arena;
	struct hash_table by_place;
	struct rule_slot slots[1 << RULE_CACHE_SLOT_BITS];
};

const struct cached_rule *rule_cache_fill(struct rule_cache *cache, const struct architecture *architecture,
					  const struct code_map *code, uint64_t address,
					  struct rule_slot *slot);

/* NULL if the address holds no code. The rule lives until rule_cache_trim. */
static inline const struct cached_rule *rule_cache_find(struct rule_cache *cache,
							const struct architecture *architecture,
							const struct code_map *code, uint64_t address)
{
	struct rule_slot *slot =
		&cache->slots[address * 0x9e3779b97f4a7c15ULL >> (64 - RULE_CACHE_SLOT_BITS)];

	if (LIKELY(slot->address == address && slot->map_id == code->id))
		return slot->cached;
	return rule_cache_fill(cache, architecture, code, address, slot);
}

/* Starts over if the cache has grown too large. */
void rule_cache_trim(struct rule_cache *cache);
void rule_cache_deinit(struct rule_cache *cache);

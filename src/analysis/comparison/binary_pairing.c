#include "analysis/comparison/binary_pairing.h"

#include "base/text.h"

enum { MOST_CANDIDATES = 256 };
#define LEAST_LIKENESS 0.5

const char *binary_aliases_apply(const struct binary_aliases *aliases, const char *name)
{
	for (size_t i = 0; aliases && i < aliases->count; i++)
		if (text_equal(aliases->items[i].name, name))
			return aliases->items[i].shown_name;
	return name;
}

const char *binary_aliases_apply_to_thread(const struct binary_aliases *aliases, const char *comm)
{
	for (size_t i = 0; aliases && i < aliases->count; i++)
		if (strncmp(aliases->items[i].name, comm, THREAD_NAME_LENGTH) == 0)
			return aliases->items[i].shown_comm;
	return comm;
}

void sampled_code_add(struct sampled_code *code, const char *binary, const char *function, uint64_t weight)
{
	uint32_t number = pooled_number(string_pool_add_string(&code->binaries, binary));

	VECTOR_RESIZE(&code->weights, code->binaries.strings.count);
	if (!function)
		return;
	struct hash_table *weights = &code->weights.items[number];
	uint32_t key = pooled_number(string_pool_add_string(&code->functions, function));
	uint64_t *sum = hash_table_get(weights, key);

	if (!sum)
		hash_table_add(weights, key, sum = NEW(uint64_t));
	*sum += weight;
}

void sampled_code_deinit(struct sampled_code *code)
{
	VECTOR_FOR_EACH (weights, &code->weights)
		hash_table_deinit_freeing(weights);
	VECTOR_DEINIT(&code->weights);
	string_pool_deinit(&code->binaries);
	string_pool_deinit(&code->functions);
}

/* How much of a binary's functions the other has too, from 0 to 1. */
static double share_in_common(const struct sampled_code *code, const char *binary,
			      const struct sampled_code *other_code, const char *other_binary)
{
	const struct hash_table *weights = &code->weights.items[pooled_number(binary)];
	const struct hash_table *other_weights = &other_code->weights.items[pooled_number(other_binary)];
	uint64_t weight = 0, common_weight = 0, common_count = 0;

	HASH_TABLE_FOR_EACH (slot, weights) {
		const char *name = code->functions.strings.items[slot->key];
		const char *other = string_pool_find(&other_code->functions, name, pooled_length(name));
		bool is_common = other && hash_table_get(other_weights, pooled_number(other));

		weight += *(uint64_t *)slot->value;
		common_weight += is_common ? *(uint64_t *)slot->value : 0;
		common_count += is_common;
	}
	if (!common_count)
		return 0;
	return MAXIMUM((double)common_count / (double)weights->count,
		       (double)common_weight / (double)MAXIMUM(weight, 1U));
}

struct candidate {
	const char *before, *after;
	double likeness;
};

static int compare_candidates(const void *first, const void *second)
{
	const struct candidate *a = first, *b = second;

	return COMPARE(b->likeness, a->likeness)    ?:
		       strcmp(a->before, b->before) ?:
						      strcmp(a->after, b->after);
}

struct binary_list {
	const char *items[MOST_CANDIDATES];
	size_t count;
};

static struct binary_list unmatched_binaries(const struct sampled_code *code,
					     const struct sampled_code *other)
{
	struct binary_list list = { 0 };

	VECTOR_FOR_EACH (name, &code->binaries.strings)
		if (list.count < MOST_CANDIDATES && code->weights.items[pooled_number(*name)].count &&
		    !string_pool_find(&other->binaries, *name, pooled_length(*name)))
			list.items[list.count++] = *name;
	return list;
}

static void add_unless_taken(struct binary_aliases *aliases, const struct candidate *candidate)
{
	struct binary_alias added = { candidate->after, candidate->before };

	VECTOR_FOR_EACH (alias, aliases)
		if (alias->name == candidate->after || alias->shown_name == candidate->before)
			return;
	memcpy(added.shown_comm, candidate->before, strnlen(candidate->before, THREAD_NAME_LENGTH));
	VECTOR_PUSH(aliases, added);
}

void binary_aliases_find(struct binary_aliases *aliases, const struct sampled_code *before,
			 const struct sampled_code *after)
{
	struct binary_list gone = unmatched_binaries(before, after), come = unmatched_binaries(after, before);
	VECTOR(struct candidate) candidates = { 0 };

	for (size_t i = 0; i < gone.count; i++) {
		for (size_t j = 0; j < come.count; j++) {
			double forth = share_in_common(before, gone.items[i], after, come.items[j]);
			double back = share_in_common(after, come.items[j], before, gone.items[i]);

			if (MAXIMUM(forth, back) >= LEAST_LIKENESS)
				VECTOR_PUSH(&candidates,
					    (struct candidate){ gone.items[i], come.items[j], forth + back });
		}
	}
	VECTOR_SORT(&candidates, compare_candidates);
	VECTOR_FOR_EACH (candidate, &candidates)
		add_unless_taken(aliases, candidate);
	VECTOR_DEINIT(&candidates);
}

/* From a ledger's shared tables to a profile's plain arrays. */
#include "profile/ledger_store.h"

enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS };

struct seen_row {
	uint64_t first_seen;
	const struct profile_row *row;
};

/* A stable radix sort. Returns whichever of the two arrays holds the result. */
static struct seen_row *sort_by_first_seen(struct seen_row *rows, struct seen_row *spare, size_t count,
					   uint64_t all_bits)
{
	for (unsigned shift = 0; shift < 64 && all_bits >> shift; shift += DIGIT_BITS) {
		uint32_t starts[DIGITS + 1] = { 0 };
		struct seen_row *sorted = spare;

		for (size_t i = 0; i < count; i++)
			starts[(rows[i].first_seen >> shift) % DIGITS + 1]++;
		for (size_t digit = 0; digit < DIGITS; digit++)
			starts[digit + 1] += starts[digit];
		for (size_t i = 0; i < count; i++)
			sorted[starts[(rows[i].first_seen >> shift) % DIGITS]++] = rows[i];
		spare = rows;
		rows = sorted;
	}
	return rows;
}

static const struct profile_row *copy_row(struct profile *profile, struct profile_row *row, bool empties)
{
	struct profile_row *copy = ARENA_NEW(&profile->arena, struct profile_row);

	spin_lock(&row->is_locked);
	memcpy((void *)copy, row, offsetof(struct profile_row, is_locked));
	if (empties) {
		row->tally = (struct tally){ 0 };
		row->squares = 0;
	}
	spin_unlock(&row->is_locked);
	return copy;
}

static void take_rows(struct profile *profile, struct shared_table *table, enum row_use use)
{
	size_t limit = profile->row_limit = shared_table_freeze(table), count = 0;
	AUTO_FREE struct seen_row *rows = allocate_to_fill(2 * limit * sizeof(*rows));
	uint64_t all_bits = 0;

	for (uint32_t i = 0; i < limit; i++) {
		struct profile_row *stored = shared_table_item(table, i);
		const struct profile_row *row =
			use == ROWS_SHARED ? stored : copy_row(profile, stored, use == ROWS_MOVED);

		if (!row->tally.samples && !row->tally.weight)
			continue;
		rows[count++] = (struct seen_row){ row->first_seen, row };
		all_bits |= row->first_seen;
		if (row->event >= profile->events.count)
			VECTOR_RESIZE(&profile->events, (size_t)row->event + 1);
		tally_add(&profile->events.items[row->event].total, row->tally);
	}
	shared_table_thaw(table);

	const struct seen_row *sorted = sort_by_first_seen(rows, rows + limit, count, all_bits);

	VECTOR_RESERVE(&profile->rows, count);
	for (; profile->rows.count < count; sorted++)
		profile->rows.items[profile->rows.count++] = sorted->row;
}

/* `take` makes the list's item from the address of the table's. */
#define TAKE_TABLE(list, table, take)                                        \
	do {                                                                 \
		uint32_t count = shared_table_freeze(table);                 \
		VECTOR_RESERVE(list, count);                                 \
		for (uint32_t i = 0; i < count; i++)                         \
			(list)->items[i] = take shared_table_item(table, i); \
		(list)->count = count;                                       \
		shared_table_thaw(table);                                    \
	} while (0)

/* Rows come first, and each table before those that it refers to, so that nothing refers beyond a list's end. */
struct profile *ledger_store_profile(struct ledger_store *store, unsigned details, enum row_use use)
{
	struct profile *profile = NEW(struct profile);

	profile->store = store;
	profile->details = details;
	store->references++;
	take_rows(profile, &store->rows, use);
	TAKE_TABLE(&profile->stacks, &store->stacks, *(const struct profile_stack *));
	TAKE_TABLE(&profile->threads, &store->threads, *(const struct profile_thread *));
	TAKE_TABLE(&profile->frames, &store->frames, (const struct profile_frame *));
	profile->function_limit = store->functions.count;
	return profile;
}

void profile_destroy(struct profile *profile)
{
	if (!profile)
		return;
	VECTOR_DEINIT(&profile->events);
	VECTOR_DEINIT(&profile->threads);
	VECTOR_DEINIT(&profile->frames);
	VECTOR_DEINIT(&profile->stacks);
	VECTOR_DEINIT(&profile->rows);
	hash_table_deinit(&profile->cgroup_paths);
	arena_deinit(&profile->arena);
	ledger_store_release(profile->store);
	free(profile);
}

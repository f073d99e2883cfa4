/*
 * Memory is cut into cells, at several levels of size. A mapping is listed in the cell where it starts, at
 * the first level whose cells are as large as itself. So an address can only be covered from its own cell or
 * the one before, on each level.
 */
#include "replay/jit_space.h"

#include <stdatomic.h>

#include "base/arena.h"
#include "base/hash_table.h"

enum { SMALLEST_CELL_BITS = 9, LEVEL_BITS = 3, LEVEL_COUNT = 19, FIRST_CAPACITY = 64 };

/* A cell's mappings, the newest first, without those that a newer one covers. Lists share their tails. */
struct link {
	const struct entry *entry;
	const struct link *next;
};

struct entry {
	struct mapping mapping;
	struct link list; /* the cell as it was once this had been added */
	const struct entry *earlier; /* in the same cell */
};

/* The latest entry of each cell. A table that has been outgrown stays, for a worker may be reading it. */
struct cells {
	size_t capacity;
	struct cell {
		uint64_t key; /* written once, before `latest` */
		const struct entry *_Atomic latest;
	} all[];
};

struct jit_journal {
	struct cells *_Atomic cells;
	_Atomic uint32_t levels; /* a bit for each that is used */
	struct jit_space base; /* what the process had at its fork */

	/* The rest is the sequencer's. */
	const void *owner;
	uint64_t last_id;
	size_t cell_count;
	unsigned references;
	struct arena arena;
};

static unsigned cell_bits(unsigned level)
{
	return SMALLEST_CELL_BITS + LEVEL_BITS * level;
}

/* The last level has two cells, so it holds whatever is larger still. */
static unsigned level_of(const struct mapping *mapping)
{
	unsigned level = 0;

	while (level + 1 < LEVEL_COUNT && (mapping->end - mapping->start - 1) >> cell_bits(level))
		level++;
	return level;
}

static uint64_t cell_key(unsigned level, uint64_t number)
{
	return number * LEVEL_COUNT + level;
}

static uint64_t cell_of(const struct mapping *mapping)
{
	unsigned level = level_of(mapping);

	return cell_key(level, mapping->start >> cell_bits(level));
}

/* Gives the cell's place in the table, or the free one that it would take. */
static const struct entry *find_cell(const struct cells *cells, uint64_t key, size_t *place)
{
	for (*place = hash_combine(1, key) & (cells->capacity - 1);;
	     *place = (*place + 1) & (cells->capacity - 1)) {
		const struct entry *entry =
			atomic_load_explicit(&cells->all[*place].latest, memory_order_acquire);

		if (!entry || cells->all[*place].key == key)
			return entry;
	}
}

/* Returns the newer of `best` and what the cell has for the address. */
static const struct mapping *search_cell(const struct cells *cells, uint64_t key, uint64_t last_id,
					 uint64_t address, const struct mapping *best)
{
	size_t place;
	const struct entry *entry = find_cell(cells, key, &place);

	while (entry && entry->mapping.id > last_id)
		entry = entry->earlier;
	for (const struct link *link = entry ? &entry->list : NULL; link; link = link->next) {
		const struct mapping *mapping = &link->entry->mapping;

		if (best && mapping->id < best->id)
			break;
		if (address >= mapping->start && address < mapping->end)
			return mapping;
	}
	return best;
}

const struct mapping *jit_space_find(struct jit_space space, uint64_t address)
{
	const struct mapping *best = NULL;

	for (; space.journal && !best; space = space.journal->base) {
		const struct cells *cells = atomic_load_explicit(&space.journal->cells, memory_order_acquire);
		uint32_t levels = atomic_load_explicit(&space.journal->levels, memory_order_relaxed);

		for (; levels; levels &= levels - 1) {
			unsigned level = (unsigned)__builtin_ctz(levels);
			uint64_t number = address >> cell_bits(level);

			best = search_cell(cells, cell_key(level, number), space.last_id, address, best);
			if (number)
				best = search_cell(cells, cell_key(level, number - 1), space.last_id, address,
						   best);
		}
	}
	return best && best->binary ? best : NULL;
}

static struct cells *grow_cells(struct jit_journal *journal, const struct cells *old)
{
	size_t capacity = old ? 2 * old->capacity : FIRST_CAPACITY, place;
	struct cells *cells =
		arena_allocate(&journal->arena, sizeof(*cells) + capacity * sizeof(struct cell));

	cells->capacity = capacity;
	for (size_t i = 0; old && i < old->capacity; i++) {
		const struct entry *entry = atomic_load_explicit(&old->all[i].latest, memory_order_relaxed);

		if (!entry || find_cell(cells, old->all[i].key, &place))
			continue;
		cells->all[place].key = old->all[i].key;
		atomic_store_explicit(&cells->all[place].latest, entry, memory_order_relaxed);
	}
	atomic_store_explicit(&journal->cells, cells, memory_order_release);
	return cells;
}

/* Puts the older list after the new entry's link. It is copied only as far as the last one that goes. */
static void append_uncovered(struct arena *arena, struct entry *entry, const struct link *older)
{
	struct link *last = &entry->list;

	for (const struct link *link = older; link; link = link->next) {
		if (link->entry->mapping.start < entry->mapping.start ||
		    link->entry->mapping.end > entry->mapping.end)
			continue;
		for (; older != link; older = older->next) {
			struct link *copy = arena_copy(arena, older, sizeof(*older));

			last->next = copy;
			last = copy;
		}
		older = link->next;
	}
	last->next = older;
}

static void add_entry(struct jit_journal *journal, struct mapping mapping)
{
	struct cells *cells = atomic_load_explicit(&journal->cells, memory_order_relaxed);
	struct entry *entry = ARENA_NEW(&journal->arena, struct entry);
	size_t place;

	if (!cells || 2 * journal->cell_count >= cells->capacity)
		cells = grow_cells(journal, cells);
	*entry = (struct entry){ mapping, { entry }, find_cell(cells, cell_of(&mapping), &place) };
	append_uncovered(&journal->arena, entry, entry->earlier ? &entry->earlier->list : NULL);
	if (!entry->earlier) {
		cells->all[place].key = cell_of(&mapping);
		journal->cell_count++;
	}
	journal->last_id = mapping.id;
	atomic_fetch_or_explicit(&journal->levels, 1U << level_of(&mapping), memory_order_relaxed);
	atomic_store_explicit(&cells->all[place].latest, entry, memory_order_release);
}

void jit_space_map(struct jit_space *space, const void *owner, struct mapping mapping)
{
	if (mapping.end <= mapping.start)
		return;
	if (!space->journal || space->journal->owner != owner || space->journal->last_id != space->last_id) {
		struct jit_journal *journal = NEW(struct jit_journal);

		journal->base = *space;
		journal->owner = owner;
		journal->references = 1;
		space->journal = journal;
	}
	add_entry(space->journal, mapping);
	space->last_id = mapping.id;
}

struct jit_space jit_space_retain(struct jit_space space)
{
	if (space.journal)
		space.journal->references++;
	return space;
}

void jit_space_release(struct jit_space *space)
{
	for (struct jit_journal *journal = space->journal, *base; journal && !--journal->references;
	     journal = base) {
		base = journal->base.journal;
		arena_deinit(&journal->arena);
		free(journal);
	}
	*space = (struct jit_space){ 0 };
}

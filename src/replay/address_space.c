/* A treap keyed by start address, whose nodes are shared between versions and copied on write. */

#include "replay/address_space.h"

#include "base/hash_table.h"

struct address_space {
	uint64_t start, end; /* repeated here, so that a search reads nodes only */
	struct address_space *left, *right;
	struct shared_mapping *shared;
	uint32_t priority, references;
};

struct shared_mapping {
	struct address_space first_node; /* most never get a second */
	struct mapping mapping;
	unsigned references;
};

const struct mapping *address_space_find(const struct address_space *space, uint64_t address)
{
	while (space && (address < space->start || address >= space->end))
		space = address < space->start ? space->left : space->right;
	return space ? &space->shared->mapping : NULL;
}

const struct mapping *address_space_next(const struct address_space *space, uint64_t address)
{
	const struct mapping *next = NULL;

	for (; space; space = address < space->end ? space->left : space->right)
		if (address < space->end)
			next = &space->shared->mapping;
	return next;
}

struct address_space *address_space_retain(struct address_space *space)
{
	if (space)
		space->references++;
	return space;
}

void address_space_release(struct address_space *space)
{
	if (!space || --space->references)
		return;
	struct shared_mapping *shared = space->shared;

	/* Those of a process that ended long ago are in no cache. */
	prefetch_line(space->right);
	prefetch_line(&shared->references);
	address_space_release(space->left);
	address_space_release(space->right);
	if (space != &shared->first_node)
		free(space);
	if (!--shared->references)
		free(shared);
}

/* Returns a node that no other version sees, and that may therefore be changed. */
static struct address_space *own(struct address_space *node)
{
	if (node->references == 1)
		return node;
	struct address_space *copy = copy_bytes(node, sizeof(*node));

	node->references--;
	copy->references = 1;
	copy->shared->references++;
	address_space_retain(copy->left);
	address_space_retain(copy->right);
	return copy;
}

static void split(struct address_space *node, uint64_t start, struct address_space **below,
		  struct address_space **rest)
{
	if (!node) {
		*below = *rest = NULL;
		return;
	}
	node = own(node);
	if (node->start < start) {
		*below = node;
		split(node->right, start, &node->right, rest);
	} else {
		*rest = node;
		split(node->left, start, below, &node->left);
	}
}

static struct address_space *join(struct address_space *low, struct address_space *high)
{
	if (!low || !high)
		return low ? low : high;
	if (low->priority > high->priority) {
		low = own(low);
		low->right = join(low->right, high);
		return low;
	}
	high = own(high);
	high->left = join(low, high->left);
	return high;
}

static struct address_space *single(struct mapping mapping, uint64_t *next_id)
{
	struct shared_mapping *shared = allocate(sizeof(*shared));

	mapping.id = ++*next_id;
	/* Mixing in an address keeps a recording from choosing the tree's shape. */
	uint32_t priority = (uint32_t)hash_combine(hash_pointer(mapping.id, next_id), mapping.id);

	*shared = (struct shared_mapping){ { mapping.start, mapping.end, .shared = shared,
					     .priority = priority, .references = 1 },
					   mapping,
					   1 };
	return &shared->first_node;
}

static struct address_space *part_of(struct mapping mapping, uint64_t start, uint64_t end, uint64_t *next_id)
{
	mapping.page_offset += start - mapping.start;
	mapping.start = start;
	mapping.end = end;
	return single(mapping, next_id);
}

/* Puts `replacement` in the place of whatever lies in the range. */
static struct address_space *replace(struct address_space *space, uint64_t start, uint64_t end,
				     struct address_space *replacement, uint64_t *next_id)
{
	const struct mapping *first = address_space_find(space, start),
			     *last = address_space_find(space, end - 1);
	struct address_space *below, *within, *above;

	if (first && first->start < start)
		replacement = join(part_of(*first, first->start, start, next_id), replacement);
	if (last && last->end > end)
		replacement = join(replacement, part_of(*last, end, last->end, next_id));
	split(space, first ? first->start : start, &below, &above);
	split(above, end, &within, &above);
	address_space_release(within);
	return join(join(below, replacement), above);
}

struct address_space *address_space_map(struct address_space *space, struct mapping mapping,
					uint64_t *next_id)
{
	if (mapping.end <= mapping.start)
		return space;
	return replace(space, mapping.start, mapping.end, single(mapping, next_id), next_id);
}

struct address_space *address_space_unmap(struct address_space *space, uint64_t start, uint64_t end,
					  uint64_t *next_id)
{
	return end <= start ? space : replace(space, start, end, NULL, next_id);
}

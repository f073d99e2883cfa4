#include "analysis/task_tree.h"

#include "replay/machine_records.h"

struct origin {
	int32_t parent_tid;
	/* Tells the parent from a later holder of its tid, so that no thread descends from itself. */
	uint32_t parent_number;
};

struct task_tree {
	/* Unlike the pipeline's, this one is never told of an exit. */
	struct machine machine;
	struct graveyard graveyard;
	struct hash_table origins; /* by thread number */
	VECTOR(uint64_t) inodes; /* by binary number */
};

struct task_tree *task_tree_create(struct binary_store *binaries)
{
	struct task_tree *tree = NEW(struct task_tree);

	machine_init(&tree->machine, binaries, &tree->graveyard);
	return tree;
}

void task_tree_destroy(struct task_tree *tree)
{
	machine_deinit(&tree->machine);
	graveyard_deinit(&tree->graveyard);
	hash_table_deinit_freeing(&tree->origins);
	VECTOR_DEINIT(&tree->inodes);
	free(tree);
}

static const struct thread *find_thread(const struct task_tree *tree, int32_t tid)
{
	return hash_table_get(&tree->machine.threads, (uint32_t)tid);
}

static struct error *note_origin(struct task_tree *tree, const struct record *record)
{
	struct task_record task;

	TRY(task_record_decode(record, &task));
	const struct thread *child = find_thread(tree, task.tid),
			    *parent = find_thread(tree, task.parent_tid);
	struct origin origin = { task.parent_tid,
				 parent && parent->number < child->number ? parent->number : UINT32_MAX };

	free(hash_table_put(&tree->origins, child->number, copy_bytes(&origin, sizeof(origin))));
	return NULL;
}

static struct error *note_inode(struct task_tree *tree, const struct record *record)
{
	struct mmap_record mmap;

	TRY(mmap_record_decode(record, &mmap));
	const struct thread *thread = find_thread(tree, mmap.tid);
	const struct mapping *mapping =
		thread ? address_space_find(thread->process->space, mmap.start) : NULL;

	if (!mapping)
		return NULL;
	if (binary_number(mapping->binary) >= tree->inodes.count)
		VECTOR_RESIZE(&tree->inodes, binary_number(mapping->binary) + 1);
	tree->inodes.items[binary_number(mapping->binary)] = mmap.inode;
	return NULL;
}

static struct error *commit(void *context, struct item *item, UNUSED struct buffer *output)
{
	struct task_tree *tree = context;

	if (item_is_sample(item))
		return NULL;
	TRY(machine_apply(&tree->machine, item->record));
	if (item->record->type == PERF_RECORD_FORK)
		return note_origin(tree, item->record);
	return item->record->type == PERF_RECORD_MMAP2 ? note_inode(tree, item->record) : NULL;
}

struct consumer task_tree_consumer(struct task_tree *tree)
{
	return (struct consumer){
		.context = tree,
		.record_types = { [PERF_RECORD_COMM] = true,
				  [PERF_RECORD_FORK] = true,
				  [PERF_RECORD_MMAP] = true,
				  [PERF_RECORD_MMAP2] = true },
		.commit = commit,
	};
}

static int compare_later_first(const void *left, const void *right)
{
	const struct task *a = left, *b = right;

	return COMPARE(b->thread->tid, a->thread->tid);
}

/* Puts each thread among its parent's children, which are indexed by its number, or else among the roots. */
static void sort_into_families(const struct task_tree *tree, struct task_list *children,
			       struct task_list *roots)
{
	HASH_TABLE_FOR_EACH (slot, &tree->machine.threads) {
		const struct thread *thread = slot->value;
		const struct origin *origin = hash_table_get(&tree->origins, thread->number);
		const struct thread *parent = origin ? find_thread(tree, origin->parent_tid) : NULL;
		struct task_list *family =
			parent && parent->number == origin->parent_number ? &children[parent->number] : roots;

		VECTOR_PUSH(family, (struct task){ thread, origin ? origin->parent_tid : -1 });
	}
}

void task_tree_list(const struct task_tree *tree, struct task_list *out)
{
	AUTO_FREE struct task_list *children = NEW_ARRAY(struct task_list, tree->machine.thread_count);
	struct task_list pending = { 0 };

	sort_into_families(tree, children, &pending);
	VECTOR_SORT(&pending, compare_later_first);
	while (pending.count) {
		struct task task = pending.items[--pending.count];
		struct task_list *own = &children[task.thread->number];

		VECTOR_PUSH(out, task);
		VECTOR_SORT(own, compare_later_first);
		VECTOR_FOR_EACH (child, own)
			VECTOR_PUSH(&pending,
				    (struct task){ child->thread, child->parent_tid, task.depth + 1 });
		VECTOR_DEINIT(own);
	}
	VECTOR_DEINIT(&pending);
}

uint64_t task_tree_inode(const struct task_tree *tree, const struct mapping *mapping)
{
	uint32_t number = binary_number(mapping->binary);

	return number < tree->inodes.count ? tree->inodes.items[number] : 0;
}

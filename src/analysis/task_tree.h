/* The threads of a recording as they were at its end, with who started whom and what each mapped. */
#pragma once

#include "replay/consumer.h"
#include "replay/machine.h"

struct task {
	const struct thread *thread;
	int32_t parent_tid; /* or -1 */
	size_t depth; /* 0 if its parent is not known */
};

struct task_list {
	struct task *items;
	size_t count, capacity;
};

/* The store is to be the tree's own, and must outlive it. */
struct task_tree *task_tree_create(struct binary_store *binaries);
void task_tree_destroy(struct task_tree *tree);

struct consumer task_tree_consumer(struct task_tree *tree);

/* Adds each thread after its parent. Siblings are in order of tid. */
void task_tree_list(const struct task_tree *tree, struct task_list *out);

/* 0 if the recording does not say. */
uint64_t task_tree_inode(const struct task_tree *tree, const struct mapping *mapping);

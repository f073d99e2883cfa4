/* The files that another machine needs in its cache to read a recording as this one does. */
#pragma once

#include "symbols/binary_store.h"

struct manifest_item {
	char *name; /* the recorded path */
	struct build_id id;
	char *file_name; /* within the entry */
	const struct elf_image *image; /* the contents, or NULL if they are at `path` */
	const char *path;
};

/* Zeroed, it is empty. The store must outlive it. */
struct manifest {
	VECTOR(struct manifest_item) items;
};

/*
 * Adds a binary's file or kallsyms, its debug file, and what its DWARF has needed so far. Says
 * whether there is something to name its symbols with.
 */
bool manifest_add_binary(struct manifest *manifest, struct binary *binary);

/* Adds the JIT maps and dumps that have been read. */
void manifest_add_located(struct manifest *manifest, struct binary_store *store);

/* Copies the files into a cache. */
MUST_USE struct error *manifest_install(const struct manifest *manifest, const char *cache_folder);

void manifest_deinit(struct manifest *manifest);

/*
 * Open files that stand in for entries of the build-id cache. They need no names, so nothing is left
 * of them however the program ends. Thread-safe.
 */
#pragma once

#include "base/build_id.h"
#include "base/text.h"

struct held_files;
struct held_file;

struct held_files *held_files_create(void);
void held_files_destroy(struct held_files *held); /* takes NULL */

/* Takes over the descriptor. `kind` is a constant: the file's name in an entry of the cache. */
struct held_file *held_files_add(struct held_files *held, const struct build_id *id, const char *kind,
				 int descriptor);

/* Closes the file, unless held_files_list has given out its path. Takes NULL for the file. */
void held_files_remove(struct held_files *held, struct held_file *file);

/* Adds a path for each such file, which this process can open as long as `held` lives. Takes NULL. */
void held_files_list(struct held_files *held, const struct build_id *id, const char *kind,
		     struct string_list *paths);

/* Whether there are descriptors to spare for more. */
bool held_files_have_room(struct held_files *held);

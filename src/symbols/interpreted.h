/* A source file as a binary. Its functions become known one by one, as perfdata/interpreted.h stores them. */
#pragma once

#include "symbols/binary_store.h"

/*
 * Returns the file's binary, and the offset at which the function starts in it. For the thread that calls
 * binary_store_get; others may use the binary meanwhile.
 */
struct binary *interpreted_add_function(struct binary_store *store, const char *path, const char *name,
					uint64_t *offset);

/* The kernel's code as it ran, from the kcore_dir of a recording that was made with --kcore. */
#pragma once

#include "symbols/binary_store.h"

/* Looks for that folder beside a recording's file. Call it before any binary is used. */
void binary_store_find_kernel_copy(struct binary_store *store, const char *recording_path);

/* The copy, if it holds this place of the kernel or a module, and the place's address in the run. Or NULL. */
const struct elf_image *binary_copied_code(const struct binary *binary, uint64_t offset, uint64_t *address);

/* The symbol at an address in the run: the binary's own, or else the kernel's. Or NULL. */
const struct symbol *copied_code_find_symbol(struct binary *binary, uint64_t address, uint64_t *distance);

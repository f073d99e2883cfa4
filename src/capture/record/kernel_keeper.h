/* Keeps the kernel's symbols, and the file of a module, once a sample has fallen in it. */
#pragma once

#include "base/buffer.h"
#include "base/vector.h"
#include "capture/record/copier.h"

struct kernel_module {
	uint64_t start, length;
	char *path; /* of a module's file; NULL once it is kept */
};

/* A zeroed one keeps nothing. */
struct kernel_keeper {
	bool lacks_symbols;
	VECTOR(struct kernel_module) modules; /* in order of address */
};

/* Takes the MMAP records of the kernel and its modules. */
void kernel_keeper_describe(struct kernel_keeper *keeper, const struct buffer *records);
void kernel_keeper_note_sample(struct kernel_keeper *keeper, uint64_t address, struct copier *copier);
void kernel_keeper_deinit(struct kernel_keeper *keeper);

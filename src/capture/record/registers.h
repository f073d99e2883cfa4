/* The registers that this machine's kernel can put in a sample, as PERF_REG_ bits. */
#pragma once

#include "base/memory.h"

/* Our own ELF machine, or EM_NONE for one that we do not know. */
unsigned registers_machine(void);

/* Those that perf samples if none are named, or 0 if we cannot unwind this machine's stacks. */
uint64_t registers_for_unwinding(void);

/* The PERF_REG_ number of the one that keeps a system call's first argument while the call lasts, or -1. */
int registers_first_argument(void);

/* A list such as "ax,bx"; NULL for all. "?" is an error that lists them. */
MUST_USE struct error *registers_parse(const char *text, uint64_t *out);

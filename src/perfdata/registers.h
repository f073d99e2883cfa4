/* The names of the registers in samples, by ELF machine and PERF_REG_ number. */
#pragma once

#include "base/buffer.h"
#include "perfdata/sample.h"

enum { REGISTER_NAME_SIZE = 16 };

/* As perf prints it, such as "AX" or "x29". Returns `name`, or NULL if there is no such register. */
const char *register_name(unsigned machine, unsigned number, char name[REGISTER_NAME_SIZE]);

/* In either case. */
MUST_USE bool register_number(unsigned machine, const char *name, unsigned *out);

/* Appends "   AX:0x1 " and so on. */
void registers_describe(struct buffer *out, const struct registers *registers, unsigned machine);

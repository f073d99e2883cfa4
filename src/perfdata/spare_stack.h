/*
 * The registers and the copied stack of a sample that the recorder could not unwind, because the runtime had not
 * yet written the tables for its code. Readers have the whole jitdump, and try again.
 *
 * They follow the sample's last field, where other readers do not look:
 *
 *     u64 registers[]; u64 stack[words]; u64 register mask; u64 register ABI; u64 SPARE_STACK_MAGIC | words
 *
 * Another layout would have another magic, and so be passed over.
 */
#pragma once

#include "base/buffer.h"
#include "perfdata/sample.h"
#include "perfdata/stack_end.h"

/* Appends them to the record that begins at `start`, with as much of the stack as a record has room for. */
void spare_stack_put(const struct sample *sample, size_t start, struct buffer *out);

/* Spares the look at the record's end. */
static inline bool spare_stack_may_follow(uint16_t misc)
{
	return (misc & STACK_END_BITS) == stack_end_into_misc(STACK_NO_RULE, 0);
}

/* Sets the sample's user registers and stack, if the record has them. */
MUST_USE bool spare_stack_find(const struct record *record, struct sample *sample);

/*
 * Why an unwound stack ended. Recordings hold these numbers, so a new one goes last.
 *
 * A recorder that unwinds puts the number plus one into bits 4 to 7 of a sample's `misc`, which the
 * kernel leaves 0 and other readers pass over. They mean this only for an event that was unwound.
 */
#pragma once

#include <stdint.h>

enum stack_end {
	STACK_COMPLETE, /* it reached the start of the program, thread or fiber */
	STACK_TOO_DEEP, /* it has more frames than were asked for */
	STACK_CUT_SHORT, /* it goes on beyond the bytes that were copied */
	STACK_NOT_COPIED, /* the kernel could not read it */
	STACK_NO_FILE, /* in code whose file cannot be had, and no frame pointer leads on */
	STACK_NO_RULE, /* in code without unwind tables, and no frame pointer leads on */
	STACK_BROKEN, /* the tables led to something that is not code */
	STACK_UNFINISHED, /* it does not reach the start, and the recorder did not say why */
	STACK_FOREIGN, /* an architecture that we cannot unwind */
	STACK_ABSENT, /* there is no user stack, as in a kernel thread or during an exec */
	STACK_ELSEWHERE, /* it goes on in other memory, and no frame pointer leads there */
	STACK_CHAIN_LIMIT, /* the kernel followed its frame pointers as far as it may */
	STACK_END_COUNT,
};

enum { STACK_END_SHIFT = 4, STACK_END_BITS = 15 << STACK_END_SHIFT };

static inline uint16_t stack_end_into_misc(enum stack_end end, uint16_t misc)
{
	return (uint16_t)((misc & ~STACK_END_BITS) | (end + 1) << STACK_END_SHIFT);
}

static inline enum stack_end stack_end_from_misc(uint16_t misc)
{
	unsigned end = ((unsigned)(misc & STACK_END_BITS) >> STACK_END_SHIFT) - 1;

	return end < STACK_END_COUNT ? end : STACK_UNFINISHED;
}

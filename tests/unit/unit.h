/* What every unit test includes. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/memory.h"

#define TEST(name) static void name(UNUSED void **state)

/* cmocka 2 deprecates assert_in_range, and older versions lack its successor. */
#define assert_between(value, least, most)                                        \
	do {                                                                      \
		uintmax_t found = (value), low = (least), high = (most);          \
		if (found < low || found > high)                                  \
			fail_msg("%ju is not from %ju to %ju", found, low, high); \
	} while (0)

static inline void assert_succeeds(struct error *error)
{
	if (error)
		fail_msg("%s", error->message);
}

static inline void assert_fails_with(struct error *error, const char *part)
{
	if (!error || !strstr(error->message, part))
		fail_msg("expected an error with '%s', got '%s'", part, error ? error->message : "none");
	error_discard(error);
}

/* For seeded property tests (splitmix64). */
static inline uint64_t next_random(uint64_t *seed)
{
	uint64_t value = *seed += 0x9e3779b97f4a7c15ULL;

	value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9ULL;
	value = (value ^ value >> 27) * 0x94d049bb133111ebULL;
	return value ^ value >> 31;
}

/* Errors are objects. A function that can fail returns NULL, or an error that the caller owns. */
#pragma once

#include <stdbool.h>

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define MUST_USE __attribute__((warn_unused_result))

enum error_kind {
	ERROR_FAILURE, /* exit status 1 */
	ERROR_DAMAGE, /* the same, for an input of which what preceded the damage was delivered */
	ERROR_USAGE, /* a wrong command line: exit status 129, as in perf */
	ERROR_STOP, /* not a fault: the reader of our output left, or a consumer has seen enough */
};

struct error {
	enum error_kind kind;
	int system_code; /* errno, or 0 */
	char *message; /* names the file, the cause and the fix; no full stop or newline at its end */
};

MUST_USE PRINTF_LIKE(1) struct error *error_create(const char *format, ...) __attribute__((returns_nonnull));
MUST_USE PRINTF_LIKE(1) struct error *error_usage(const char *format, ...) __attribute__((returns_nonnull));
MUST_USE struct error *error_stop(void) __attribute__((returns_nonnull));

/* Appends ": " and the text of errno `code`. */
MUST_USE PRINTF_LIKE(2) struct error *error_system(int code, const char *format, ...)
	__attribute__((returns_nonnull));

/* Puts "CONTEXT: " before the message. Passes NULL through. */
MUST_USE PRINTF_LIKE(2) struct error *error_prefix(struct error *error, const char *format, ...);

/* Adds text after the message, such as "; try ...". Passes NULL through. */
MUST_USE PRINTF_LIKE(2) struct error *error_append(struct error *error, const char *format, ...);

/* Returns the first of the two that is set, and destroys the other. */
MUST_USE struct error *error_first(struct error *first, struct error *second);

/* Destroys the error, if there is one, and says whether there was. */
bool error_discard(struct error *error);

#define TRY(call)                                       \
	do {                                            \
		struct error *tried_error = (call);     \
		if (__builtin_expect(!!tried_error, 0)) \
			return tried_error;             \
	} while (0)

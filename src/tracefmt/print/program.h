/* A compiled print format: steps, each a piece of literal text and one conversion. */
#pragma once

#include "tracefmt/print/expression.h"

enum conversion {
	CONVERSION_NONE,
	CONVERSION_SIGNED,
	CONVERSION_UNSIGNED,
	CONVERSION_HEX,
	CONVERSION_UPPER_HEX,
	CONVERSION_OCTAL,
	CONVERSION_CHARACTER,
	CONVERSION_STRING,
	CONVERSION_POINTER,
};

enum { NO_PRECISION = -1, MOST_WIDTH = 4096, SHORT_LITERAL = 16 };

struct print_style {
	int width, precision;
	bool aligns_left, pads_with_zeros, has_base_prefix;
	char positive_sign; /* '+', ' ' or 0 */
};

struct print_step {
	const char *literal; /* SHORT_LITERAL bytes may be read from here, however short it is */
	size_t literal_length;
	enum conversion conversion;
	struct integer_type type;
	/* A number with no prefix, sign or precision and a fixed width, which the buffer can print itself. */
	bool is_plain;
	bool is_bare; /* it also has no width, a short literal and a `place` */
	/* If `size` is not 0, the value is simply this integer of the raw data. */
	struct trace_field place;
	struct print_style style;
	char extension[8]; /* what follows %p */
	const struct expression *value, *width, *precision; /* the last two stand for a `*` */
};

struct print_program {
	const struct print_step *steps;
	size_t step_count;
};

/*
 * Compiles `text`, a string and its arguments, against the format's fields. Returns NULL if it is
 * beyond us. `tables` gets the list of its flag and symbol tables.
 */
const struct print_program *print_program_compile(struct arena *arena, const struct trace_format *format,
						  const char *text, const struct trace_name_table **tables);

/* The first %s argument of the format's program that uses the field, or NULL. */
const struct expression *print_program_text_of(const struct trace_format *format,
					       const struct trace_field *field);

/* short_forms.c: returns NULL if the tracepoint has none. */
const struct print_program *print_program_compile_short_form(struct arena *arena,
							     const struct trace_format *format);

/* pointer.c: the length of the extension at `text`, which follows %p. */
size_t pointer_extension_length(const char *text);
/* Returns false if the width has served as a length, and must not pad the result. */
bool pointer_print(const struct print_step *step, int width, const struct trace_record *record,
		   struct buffer *out);

/* One tracepoint's format. It never changes once it is parsed, so any thread may use it. */
#pragma once

#include "base/arena.h"
#include "tracefmt/field.h"

/* What the recorded kernel's integers look like. */
struct trace_machine {
	bool swap;
	uint8_t long_size;
};

struct trace_name {
	uint64_t value;
	const char *name;
};

/* A __print_flags or __print_symbolic of the print format. */
struct trace_name_table {
	const struct trace_field *field; /* the last one in the expression that it is applied to, or NULL */
	const char *delimiter; /* between flags; NULL in a table of symbols */
	const struct trace_name *names;
	size_t count;
	const struct trace_name_table *next;
};

struct trace_format {
	const char *system, *name;
	uint64_t id;
	struct trace_machine machine;
	const struct trace_field *fields; /* the common ones first */
	size_t field_count, common_field_count;
	const char *print_format; /* the text after "print fmt: ", or "" */
	const struct trace_name_table *tables; /* a list, in the print format's order */
	const struct print_program *program; /* NULL if the print format could not be compiled */
	const struct print_program *short_program; /* NULL for most */
};

/* Parses the text of a tracefs `format` file into the arena. */
MUST_USE struct error *trace_format_parse(struct arena *arena, const char *system, struct span text,
					  struct trace_machine machine, struct trace_format **out);

/* Returns NULL if `format` is NULL or has no such field. */
const struct trace_field *trace_format_field(const struct trace_format *format, const char *name);

/* The field's bit in a set of fields. Only the first 64 have one. */
static inline uint64_t trace_format_field_bit(const struct trace_format *format,
					      const struct trace_field *field)
{
	return field - format->fields < 64 ? UINT64_C(1) << (field - format->fields) : 0;
}

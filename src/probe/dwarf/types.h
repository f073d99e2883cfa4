/* The types of variables, and the way from a variable to one of its members. */
#pragma once

#include "probe/dwarf/instances.h"

enum { ACCESS_MOST_STEPS = 12 };

/* What an expression such as "a.b->c[2]" does to its variable. */
struct access {
	/* The first is within the variable. Before each other one, a pointer is followed. */
	uint64_t offsets[ACCESS_MOST_STEPS];
	size_t count;
	Dwarf_Die type; /* of the result, without typedefs and qualifiers */
	unsigned indexed_dimensions; /* of that type, if it is an array */
	unsigned bit_count, first_bit; /* of a bit field, counted from the low end of its type */
};

/* The type of a variable, member, pointer or function, without typedefs and qualifiers. Fails for void. */
bool type_of(Dwarf_Die *entry, Dwarf_Die *type);

/* These take such a type. An integer is also a pointer or an enumeration, but has at most 8 bytes. */
bool type_is_integer(Dwarf_Die *type);
bool type_is_floating(Dwarf_Die *type);

/* Appends the name of the entry's type, such as "struct stat*". */
void type_add_name(Dwarf_Die *entry, struct buffer *out);

/* `steps` is what follows the variable's name in the expression. */
MUST_USE struct error *access_parse(struct access *access, Dwarf_Die *variable, const char *steps);

/*
 * Gives the kernel's type for the result, such as "s32". `cast` is what the user asked for, or NULL.
 * For a string behind a pointer, this adds a step.
 */
MUST_USE struct error *access_choose_type(struct access *access, const char *cast, struct buffer *out);

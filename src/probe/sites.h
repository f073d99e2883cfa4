/* From a probe point to the addresses that it stands for, and back. */
#pragma once

#include "probe/functions.h"

/* Fills an empty list, in order of address. To find none, or more than the options allow, is an error. */
MUST_USE struct error *probe_sites_find(struct probe_sites *sites, struct probe_target *target,
					const struct probe_point *point);

/* The lines of one function or one file at which probes can be placed. */
struct line_listing {
	const char *function; /* or NULL */
	unsigned base_line; /* the function's own, or 0 */
	unsigned first, last; /* in the file */
	struct line_starts starts; /* not empty, and all in one file */
};

/* Fills a zeroed listing. The caller ends `starts`, also if this fails. */
MUST_USE struct error *line_listing_find(struct line_listing *listing, struct probe_target *target,
					 const struct line_range *range);

/* Appends "SYMBOL+OFFSET", or the address if no symbol covers it. */
void probe_address_add_name(const struct probe_target *target, uint64_t address, struct buffer *out);

/* Appends a point that stands for the address, such as "main:3@main.c". */
void probe_address_add_point(struct probe_target *target, uint64_t address, bool is_return,
			     struct buffer *out);

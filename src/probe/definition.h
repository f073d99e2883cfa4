/* What the user types to name a probe (docs/probe.md). Parsing looks at no file. */
#pragma once

#include "base/text.h"

/* A string that was not given is NULL. */
struct probe_point {
	char *function; /* a shell pattern, or an address as 0x... */
	char *file; /* the end of a source file's path */
	char *pattern; /* for the text of source lines */
	uint64_t offset;
	unsigned line; /* counted from the function's own line, if there is a function */
	bool has_line, is_return;
};

struct probe_definition {
	char *group, *event; /* or NULL */
	char *spelling; /* of the point or the marker, for messages */
	struct probe_point point;
	/* For an SDT marker, in place of the point: shell patterns, and a file if one was named. */
	char *provider, *marker, *marker_file;
	struct string_list arguments;
};

struct line_range {
	struct probe_point point; /* its line is the first */
	unsigned last_line; /* counted in the same way; UINT_MAX for no limit */
};

/* These fill a zeroed structure, which must be ended also if they fail. */
MUST_USE struct error *probe_definition_parse(struct probe_definition *definition, const char *text);
MUST_USE struct error *line_range_parse(struct line_range *range, const char *text);

void probe_definition_deinit(struct probe_definition *definition);
void line_range_deinit(struct line_range *range);

#define AUTO_PROBE_DEFINITION CLEANUP(probe_definition_deinit) struct probe_definition

static inline bool pattern_has_wildcard(const char *pattern)
{
	return strpbrk(pattern, "*?[");
}

/* The length of the C identifier that the text starts with. */
size_t identifier_length(const char *text);

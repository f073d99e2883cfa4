/* Taking single lines of `perf script` text apart, whichever fields it was printed with. */
#pragma once

#include "profile/text/slice.h"

/* ADDRESS [SYMBOL[+0xOFFSET]] [(BINARY)]. What perf calls [unknown] is absent. */
struct script_location {
	uint64_t address;
	struct slice name, binary;
	bool is_inlined;
};

/* [COMM] [[PID/]TID] [[CPU]] [MISC] [DATE] [TIME:] [PERIOD] [EVENT:] [anything] [LOCATION] */
struct script_heading {
	struct slice comm, event;
	struct slice location; /* for script_location_parse */
	int32_t pid, tid; /* or PROFILE_NO_ID */
	uint64_t period; /* 1 if there is none */
	bool has_time;
	bool is_side_band; /* a PERF_RECORD_ line, not a sample */
};

bool script_location_parse(struct slice text, struct script_location *out);

/* Since every field is optional, any line gives a heading. */
struct script_heading script_heading_parse(struct slice line);

/* Whether the line has enough of the fields to be nothing but a heading. */
bool script_heading_is_certain(const struct script_heading *heading);

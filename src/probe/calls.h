/* Makes a probe on a function's entry or return fire once for each call, and leave the program as it is. */
#pragma once

#include "probe/functions.h"

/*
 * Moves the sites, which are entries, or replaces them by the instructions that return. Where neither helps it
 * fails; or if the point has a wildcard, it leaves that function out with a note.
 */
MUST_USE struct error *call_sites_settle(struct probe_sites *sites, struct probe_target *target,
					 const struct probe_point *point);

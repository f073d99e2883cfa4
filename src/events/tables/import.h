#pragma once

#include "base/memory.h"

struct import_totals {
	size_t tables, events, metrics;
};

/*
 * Installs the tables in perf's JSON schema that lie in `source`: a kernel's source tree, its
 * pmu-events/arch, one architecture's folder with its mapfile.csv, or a plain folder of JSON files,
 * which is taken to be for this processor. Nothing is installed unless all can be read. Tables that
 * were installed earlier stay, unless one of the same name replaces them.
 */
MUST_USE struct error *event_tables_import(const char *source, const char *destination,
					   struct import_totals *totals);

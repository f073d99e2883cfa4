/* Stores a sheet, round after round, as `perf stat record` does. */
#pragma once

#include "perfdata/counts/sheet.h"
#include "perfdata/write/writer.h"

/* Takes the place of writer_begin. The sheet's events and cells must stay the same afterwards. */
MUST_USE struct error *stat_write_begin(struct writer *writer, const struct count_sheet *sheet,
					const struct count_style *style);

/* Writes the totals, and flushes them. */
MUST_USE struct error *stat_write_round(struct writer *writer, const struct count_sheet *sheet,
					bool is_final);

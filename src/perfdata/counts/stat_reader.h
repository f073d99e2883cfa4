/*
 * Turns the records that `stat record` writes back into a sheet. Pass it every record, or those for
 * which stat_reader_wants is true, in the order stored, and use the sheet whenever a round ends.
 */
#pragma once

#include "perfdata/counts/sheet.h"
#include "perfdata/recording.h"

struct cpu_numbers {
	int *items;
	size_t count, capacity;
};

struct stat_reader {
	/* Events are in the recording's order; cells in the order of their first record. */
	struct count_sheet sheet;
	struct count_style style;
	bool has_round_ended; /* with the last record that was added */
	bool is_round_final; /* and not an interval */

	/* The rest is private. */
	const struct recording *recording;
	struct cpu_numbers *own_cpus; /* by event; empty if it uses the sheet's */
	struct hash_table *cell_numbers; /* by event */
	bool has_cpu_positions;
};

void stat_reader_init(struct stat_reader *reader, const struct recording *recording);
void stat_reader_deinit(struct stat_reader *reader);

bool stat_reader_wants(uint32_t record_type);
MUST_USE struct error *stat_reader_add(struct stat_reader *reader, const struct record *record);

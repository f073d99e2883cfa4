/*
 * Exact counts and times, stored between the samples. docs/summary.md specifies the format.
 *
 * Each row is a HEADER_EVENT_TYPE record, which every perf since 3.11 passes over. Its body is 64-bit
 * words: a magic number, the format's version, the row's kind, its time, and then its fields.
 */
#pragma once

#include "base/buffer.h"
#include "perfdata/format.h"

#define TOTALS_MAGIC UINT64_C(0x544f544b53495242) /* "BRISKTOT" in little-endian order */
#define TOTALS_NONE UINT64_MAX

enum { TOTALS_VERSION = 1, TOTALS_RECORD_TYPE = RECORD_HEADER_EVENT_TYPE };

/* A reader passes over kinds, and further fields, that it does not know. */
enum totals_kind {
	TOTALS_START = 1,
	TOTALS_COUNTER,
	TOTALS_SPAN,
	TOTALS_COUNT,
	TOTALS_THREAD_TIME,
	TOTALS_THREAD_COUNT,
	TOTALS_USAGE,
	TOTALS_PARTIAL,
	TOTALS_PEAK_MEMORY,
};

enum totals_scope { SCOPE_COMMAND = 1, SCOPE_TASKS, SCOPE_SYSTEM };

/* Times are nanoseconds. All but TOTALS_THREAD_COUNT and TOTALS_USAGE give increases, to be added up. */
struct totals_row {
	uint64_t kind, time;
	union {
		struct {
			uint64_t scope;
			uint64_t continues; /* an earlier file has the run's beginning */
		} start;
		struct {
			uint64_t number;
			uint64_t event_index; /* or TOTALS_NONE, if it was only counted */
			uint64_t scale_bits; /* a double */
		} counter;
		/* The stretch of measured time that ends now. The split is in steps of a clock tick. */
		struct {
			uint64_t wall, cpu, user, system;
		} span;
		/* One counter in the last span. It ran for less than it should if it shared the PMU. */
		struct {
			uint64_t counter, value, should_run, ran;
		} count;
		struct {
			uint64_t pid, tid, cpu, user, system;
		} thread_time;
		/* A part of a thread's count over its whole life; with TOTALS_NONE for tid, of a process's. */
		struct {
			uint64_t pid, tid, counter, value;
		} thread_count;
		/* getrusage for the command and all its descendants. */
		struct {
			uint64_t user, system;
		} usage;
		/* The counter is on only some of the CPUs whose time the spans give. */
		struct {
			uint64_t counter, is_of_one_kind, is_of_chosen_cpus;
		} partial;
		/* The most that the process has had resident so far. */
		struct {
			uint64_t pid, bytes;
		} peak_memory;
		uint64_t fields[5];
	};
	const char *name, *unit; /* of a counter; they follow the fields */
};

void totals_row_put(struct buffer *out, const struct totals_row *row);

bool record_is_totals_row(const struct record *record);

/* Strings point into the record. Refuses a newer version. */
MUST_USE struct error *totals_row_decode(const struct record *record, bool is_foreign_order,
					 struct totals_row *out);

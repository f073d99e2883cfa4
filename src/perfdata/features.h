/* What the header says about the run and its machine. */
#pragma once

#include "base/arena.h"
#include "base/cursor.h"
#include "base/text.h"
#include "perfdata/side_band.h"

struct pmu_mapping {
	uint32_t type;
	const char *name;
};

/* Ties the sample clock to the time of day. */
struct clock_reference {
	bool known;
	uint32_t clock_id;
	uint64_t wall_nanoseconds, clock_nanoseconds;
};

/* A string that was not recorded is NULL. */
struct features {
	/* Every section as it was stored, also those that we do not know. */
	bool present[FEATURE_LIMIT];
	struct span sections[FEATURE_LIMIT];
	bool swap;

	const char *hostname, *os_release, *version, *architecture, *cpu_description, *cpu_id;
	uint32_t cpus_available, cpus_online;
	uint64_t memory_kilobytes;
	struct string_list command_line;
	uint64_t first_sample_time, last_sample_time; /* or 0 */
	struct clock_reference clock;
	VECTOR(struct build_id_record) build_ids;
	VECTOR(struct pmu_mapping) pmus;

	struct arena arena;
};

/* Keeps a copy of the section and decodes it, if it is one of those above. */
MUST_USE struct error *features_add(struct features *features, unsigned feature, struct span section);

/* A stream can bring features and build-ids without end. Fails unless `size` more bytes may be held. */
MUST_USE struct error *features_check_room(const struct features *features, uint64_t size);

/* Adds an entry to `build_ids`. */
void features_add_build_id(struct features *features, const struct build_id_record *entry);

/* A cursor over a section, in the right byte order; empty if there is no such section. */
struct cursor features_cursor(const struct features *features, unsigned feature);

/* Reads a string as the sections store them: a length, then padded text. */
MUST_USE struct error *feature_string_read(struct cursor *cursor, const char **out);

void features_deinit(struct features *features);

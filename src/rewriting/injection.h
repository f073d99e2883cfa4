/* Copies a recording in time order, and adds what perf needs to name its code. */
#pragma once

#include "perfdata/write/writer.h"
#include "replay/replay.h"

struct injection;

struct injection_options {
	bool jit; /* turn each jitdump into ELF files and mappings of them */
	bool build_ids, all_build_ids; /* of the binaries that have samples, or of all that are mapped */
	bool ids_in_mappings; /* each mapping of a file carries that file's build-id */
	bool drops_unused_mappings; /* see used_mappings.h; it needs build_ids */
	bool masks_addresses; /* see address_mask.h */
	bool merges_sleeps; /* see sleep_merger.h */
	bool converts_chains; /* see chain_conversion.h */
	struct string_list known_ids; /* "BUILD_ID PATH": these stand in for what the files say */
	const char *output_path;
	const struct symbol_options *symbols;
};

/* Writes the header. The recording, the writer and the options must outlive the injection. */
MUST_USE struct error *injection_create(const struct recording *recording, struct writer *writer,
					const struct injection_options *options, struct notes *notes,
					struct injection **out);
void injection_destroy(struct injection *injection);

struct consumer injection_consumer(struct injection *injection);

/* After the replay: completes the output and gives it its name. */
MUST_USE struct error *injection_finish(struct injection *injection);

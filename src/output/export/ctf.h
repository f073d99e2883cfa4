/* `data convert --to-ctf`: a folder in the Common Trace Format 1.8, with perf's names for events and fields. */
#pragma once

#include "replay/consumer.h"
#include "tracefmt/catalog.h"

struct ctf_options {
	const char *folder; /* exists, and is empty */
	bool has_tasks; /* also names, forks, exits and mappings */
	bool has_time_of_day;
};

struct ctf_stream {
	struct buffer events; /* of the next packet */
	uint64_t first_time, last_time;
};

struct ctf_writer {
	struct ctf_options options;
	const struct recording *recording;
	struct trace_catalog catalog;
	struct hash_table streams; /* by CPU */
	uint64_t late_records; /* they got the time of the record before */
};

/* Fills a zeroed writer, which must be deinitialised also on error, and writes the metadata. */
MUST_USE struct error *ctf_writer_init(struct ctf_writer *writer, const struct recording *recording,
				       const struct ctf_options *options, struct notes *notes);
struct consumer ctf_writer_consumer(struct ctf_writer *writer);
MUST_USE struct error *ctf_writer_finish(struct ctf_writer *writer);
void ctf_writer_deinit(struct ctf_writer *writer);

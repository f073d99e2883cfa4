/* What the recorder saw of a mapped file, beyond the build-id. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/*
 * Tells apart builds that share a build-id, as the outputs of BOLT do. Each member is the digest of one
 * part of an ELF file, or 0 if the file lacks that part. symbols/cache/fingerprint.h makes and compares them.
 */
struct fingerprint {
	uint32_t layout; /* where the code lies */
	uint32_t code, names, lines;
	uint32_t link; /* to the debug file */
};

struct file_facts {
	struct fingerprint fingerprint;
	uint32_t owner, group;
	uint32_t modified_seconds, modified_nanoseconds; /* the first is 0 only if there are no facts */
};

/*
 * In an MMAP2 record the facts lie between the padded path and the sample's ids, where other readers do
 * not look. All is in the recorder's byte order. Another layout would get another mark.
 */
struct marked_file_facts {
	uint32_t mark;
	struct file_facts facts;
};

enum { FILE_FACTS_MARK = 0x31664b42 };

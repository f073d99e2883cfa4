/* The records that describe processes and their code. Strings point into the record. */
#pragma once

#include "base/build_id.h"
#include "perfdata/file_facts.h"
#include "perfdata/format.h"

struct mmap_record {
	int32_t pid, tid;
	uint64_t start, length, page_offset;
	uint32_t major, minor; /* these four, or the build-id, in MMAP2 */
	uint64_t inode, inode_generation;
	struct build_id build_id;
	uint32_t protection, flags; /* PROT_ and MAP_; for MMAP, PROT_EXEC unless it maps data */
	const char *path;
	struct file_facts facts;
};

struct comm_record {
	int32_t pid, tid;
	const char *comm;
	bool is_exec;
};

/* FORK and EXIT */
struct task_record {
	int32_t pid, parent_pid, tid, parent_tid;
	uint64_t time;
};

struct ksymbol_record {
	uint64_t address;
	uint32_t length;
	uint16_t type, flags;
	const char *name;
};

/* An entry of the build-id table, or a HEADER_BUILD_ID record. */
struct build_id_record {
	int32_t pid; /* -1 for the host */
	uint8_t cpu_mode;
	struct build_id build_id;
	const char *path;
};

MUST_USE struct error *mmap_record_decode(const struct record *record, struct mmap_record *out);
MUST_USE struct error *comm_record_decode(const struct record *record, struct comm_record *out);
MUST_USE struct error *task_record_decode(const struct record *record, struct task_record *out);
MUST_USE struct error *ksymbol_record_decode(const struct record *record, struct ksymbol_record *out);
MUST_USE struct error *build_id_record_decode(const struct record *record, struct build_id_record *out);

/* Whether it maps memory that no file backs. */
bool mmap_record_is_anonymous(const struct mmap_record *mmap);

/* The count in a LOST or LOST_SAMPLES record. */
uint64_t lost_record_count(const struct record *record);

/*
 * The kernel reports a loss only with the next event in that buffer, which may be long after. So in a recording of
 * system calls brisk also marks where a buffer was full: a LOST record with the time at which that began, a count
 * of 0, and after the count the time at which it had room again. Returns that, or 0 for any other LOST record.
 */
uint64_t gap_record_end(const struct record *record);

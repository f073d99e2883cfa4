/* Encoding records, in the host's byte order. Each function appends whole records to `out`. */
#pragma once

#include "base/buffer.h"
#include "perfdata/sample.h"
#include "perfdata/side_band.h"

static inline void put_u16(struct buffer *out, uint16_t value)
{
	buffer_add(out, &value, sizeof(value));
}

static inline void put_u32(struct buffer *out, uint32_t value)
{
	buffer_add(out, &value, sizeof(value));
}

static inline void put_u64(struct buffer *out, uint64_t value)
{
	buffer_add(out, &value, sizeof(value));
}

/* The text, a NUL, and zeros up to a multiple of `alignment`. */
void put_padded_text(struct buffer *out, const char *text, size_t alignment);

/* Starts a record and returns where, for record_end. */
size_t record_begin(struct buffer *out, uint32_t type, uint16_t misc);

/* Pads the record to 8 bytes and sets its size. One that is too large is removed: returns false. */
bool record_end(struct buffer *out, size_t start);

/* A record without a body, such as FINISHED_ROUND. */
void record_put_empty(struct buffer *out, uint32_t type);

/* The size at which all of these attributes are stored. */
uint32_t events_attribute_size(struct event *const *events, size_t count);
void put_attribute(struct buffer *out, const struct event *event, uint32_t size);

/* What ends a kernel record other than a sample. Fields that the event lacks are left out. */
struct trailer {
	const struct event *event;
	int32_t pid, tid;
	uint64_t time, id;
	uint32_t cpu;
};

void record_put_trailer(struct buffer *out, const struct trailer *trailer);

void record_put_comm(struct buffer *out, const struct comm_record *comm, const struct trailer *trailer);

/* `type` is PERF_RECORD_FORK or PERF_RECORD_EXIT. */
void record_put_task(struct buffer *out, uint32_t type, uint16_t misc, const struct task_record *task,
		     const struct trailer *trailer);

/* `type` is PERF_RECORD_MMAP or PERF_RECORD_MMAP2. The latter holds the build-id if there is one. */
void record_put_mmap(struct buffer *out, uint32_t type, uint16_t misc, const struct mmap_record *mapping,
		     const struct trailer *trailer);

/* EVENT_UPDATE records for the event's unit and scale, if it has them, and its name if asked. */
void record_put_event_updates(struct buffer *out, const struct event *event, bool with_name);

struct named_thread {
	int32_t tid;
	char comm[16];
};

void record_put_thread_map(struct buffer *out, const struct named_thread *threads, size_t count);

/* A CPU of -1 means any. */
void record_put_cpu_map(struct buffer *out, const int *cpus, size_t count);

struct id_index_entry {
	uint64_t id, index;
	int64_t cpu, tid;
};

void record_put_id_index(struct buffer *out, const struct id_index_entry *entries, size_t count);

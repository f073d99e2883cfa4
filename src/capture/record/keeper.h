/*
 * Identifies each binary when it is mapped and keeps a copy, so that readers find the right names
 * whatever becomes of the file. symbols/cache/file_identity.h has the reader's side.
 */
#pragma once

#include "capture/record/plan.h"

struct keeper;

/* `cache_folder` is NULL for the usual one. */
struct keeper *keeper_create(const struct plan *plan, const char *cache_folder);

/* Waits for the copies. Takes NULL. */
void keeper_destroy(struct keeper *keeper);

/* Appends the MMAP2 record with its file's identity, after the HEADER_BUILD_ID that it may need. */
void keeper_take_mapping(struct keeper *keeper, const struct event *event, const struct record *record,
			 struct buffer *out);

/* Takes what running_kernel_describe gives. */
void keeper_take_kernel(struct keeper *keeper, const struct buffer *records, const struct buffer *rows);

/* Binaries of processes that ran before a system-wide recording are copied only if they are sampled. */
void keeper_note_sampled_process(struct keeper *keeper, int32_t pid);
void keeper_note_kernel_sample(struct keeper *keeper, uint64_t address);

/* Appends the build-id table. */
void keeper_put_table(const struct keeper *keeper, struct buffer *out);

/* After this, the next file gets its own HEADER_BUILD_ID records. */
void keeper_end_file(struct keeper *keeper);

/*
 * Identifies each binary when it is mapped, and keeps a copy of those that samples and stacks fall in, so
 * that readers find the right names whatever becomes of the file. symbols/cache/file_identity.h has the
 * reader's side.
 */
#pragma once

#include "capture/record/plan.h"

struct keeper;

/* `cache_folder` is NULL for the usual one. */
struct keeper *keeper_create(const struct plan *plan, const char *cache_folder);

/* Waits for the copies. Takes NULL. */
void keeper_destroy(struct keeper *keeper);

/* The files that it has found, and that are not in the cache. */
struct held_files *keeper_held_files(const struct keeper *keeper);

/* Appends the MMAP2 record with its file's identity, after the HEADER_BUILD_ID that it may need. */
void keeper_take_mapping(struct keeper *keeper, const struct event *event, const struct record *record,
			 struct buffer *out);

/* Takes what running_kernel_describe gives. */
void keeper_take_kernel(struct keeper *keeper, const struct buffer *records, const struct buffer *rows);

/* Takes a FORK or an EXIT. */
void keeper_note_task(struct keeper *keeper, const struct record *record);

/* Takes a sample as the file will have it. */
void keeper_note_sample(struct keeper *keeper, const struct event *event, const struct record *record);

/* Call it whenever all rings have been read. */
void keeper_settle(struct keeper *keeper);

/* Appends the build-id table. */
void keeper_put_table(struct keeper *keeper, struct buffer *out);

/* After this, the next file gets its own HEADER_BUILD_ID records. */
void keeper_end_file(struct keeper *keeper);

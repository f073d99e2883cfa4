/* Records for the kernels of the virtual machines whose files the user has named. */
#pragma once

#include "capture/record/plan.h"

/* Appends MMAP for each kernel and module to `records`, and rows of the build-id table to `build_ids`. */
MUST_USE struct error *guest_kernels_describe(const struct plan *plan, struct buffer *records,
					      struct buffer *build_ids);

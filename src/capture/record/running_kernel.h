/* Records for the kernel's code as it is when the recording begins. */
#pragma once

#include "capture/record/plan.h"

/*
 * Appends MMAP for the kernel and each module and KSYMBOL for each BPF program to `records`, and
 * their rows of the build-id table to `build_ids`. Nothing if no event looks at the kernel.
 */
void running_kernel_describe(const struct plan *plan, struct buffer *records, struct buffer *build_ids);

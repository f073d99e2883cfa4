/* Records for the kernel's code as it is when the recording begins. */
#pragma once

#include "capture/record/plan.h"
#include "perfdata/write/records.h"

typedef void kernel_code_visitor(void *context, struct mmap_record mapping, const char *name,
				 struct build_id id);

/* Visits the kernel and then its modules. Returns false if their addresses are hidden. */
bool running_kernel_visit_code(kernel_code_visitor *visit, void *context);

/*
 * Appends MMAP for the kernel and each module and KSYMBOL for each BPF program to `records`, and
 * their rows of the build-id table to `build_ids`. Nothing if no event looks at the kernel.
 */
void running_kernel_describe(const struct plan *plan, struct buffer *records, struct buffer *build_ids);

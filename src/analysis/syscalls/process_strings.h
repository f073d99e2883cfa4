/* String arguments that the kernel did not copy. */
#pragma once

#include "analysis/syscalls/call.h"
#include "replay/thread_view.h"

/* Finds a constant in a read-only mapping of an ELF file. The recording must have data mappings. */
bool call_string_read_binary(struct call_string *string, const struct thread_view *thread, uint64_t address);

/* Reads what a running process has at the address now. Of a string that was cut, the start must still match. */
bool call_string_read_memory(struct call_string *string, int32_t pid, uint64_t address);

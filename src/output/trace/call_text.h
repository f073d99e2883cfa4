/* The arguments and results of system calls as text. */
#pragma once

#include "analysis/syscalls/tracker.h"

/* "fd: 3</etc/passwd>, count: 4096". As in perf, arguments that are 0 are left out unless 0 has a name. */
void call_print_arguments(const struct call_tracker *tracker, const struct call *call, struct buffer *out);

/* "3", "0x7f331e6de000" or "-1 ENOENT (No such file or directory)" */
void call_print_result(const struct call_tracker *tracker, const struct call *call, struct buffer *out);

/* "14858 (sh)" */
void print_pid_with_name(const struct call_tracker *tracker, int32_t pid, struct buffer *out);

/* In double quotes, with C's escapes for quotes and backslashes, and \xNN for control characters. */
void print_quoted(const char *text, size_t length, struct buffer *out);

static inline void print_address(uint64_t address, struct buffer *out)
{
	if (address)
		buffer_add(out, "0x", 2);
	buffer_add_hex(out, address, 0);
}

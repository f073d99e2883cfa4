/* What finding the JIT files of a running process needs from /proc. */
#pragma once

#include <stdint.h>

/* The pid that the process has in its own namespace; `pid` itself if it is gone. */
int32_t process_inner_pid(int32_t pid);

/* When it started, as a time of day in nanoseconds; 0 if it is gone. */
uint64_t process_start_time(int32_t pid);

/* The user whose files it makes; 0 if it is gone. */
uint32_t process_user(int32_t pid);

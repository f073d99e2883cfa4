/* What finding the JIT files of a running process needs from /proc. */
#pragma once

#include <stdint.h>

/* The pid that the process has in its own namespace; `pid` itself if it is gone. */
int32_t process_inner_pid(int32_t pid);

/* When it started, by the time of day; 0 if it is gone. */
int64_t process_start_seconds(int32_t pid);

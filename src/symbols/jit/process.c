#include "symbols/jit/process.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

enum { MOST_STATUS_BYTES = 1 << 20, START_FIELD_AFTER_NAME = 19 };

/* The last number in a line of /proc/PID/status. */
static int64_t last_number(int32_t pid, const char *key, int64_t otherwise)
{
	AUTO_FREE char *path = format_string("/proc/%d/status", pid);
	AUTO_BUFFER status = { 0 };

	if (error_discard(file_read(path, MOST_STATUS_BYTES, &status)))
		return otherwise;
	const char *line = strstr(buffer_string(&status), key);
	const char *last = line ? memrchr(line, '\t', strcspn(line + 1, "\n")) : NULL;

	return last ? strtoll(last, NULL, 10) : otherwise;
}

int32_t process_inner_pid(int32_t pid)
{
	return (int32_t)last_number(pid, "\nNStgid:", pid);
}

uint32_t process_user(int32_t pid)
{
	return (uint32_t)last_number(pid, "\nUid:", 0);
}

uint64_t process_start_time(int32_t pid)
{
	AUTO_FREE char *line = file_read_line("/proc/%d/stat", pid);
	const char *name_end = line ? strrchr(line, ')') : NULL;
	AUTO_STRING_LIST fields = { 0 };
	uint64_t ticks;

	if (name_end)
		string_list_split(&fields, name_end + 1, " ");
	if (fields.count <= START_FIELD_AFTER_NAME ||
	    !text_to_unsigned(fields.items[START_FIELD_AFTER_NAME], 10, &ticks))
		return 0;
	uint64_t boot = clock_nanoseconds(CLOCK_REALTIME) - clock_nanoseconds(CLOCK_BOOTTIME);

	return boot + ticks * (NANOSECONDS_PER_SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
}

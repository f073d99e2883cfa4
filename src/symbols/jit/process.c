#include "symbols/jit/process.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

enum { MOST_STATUS_BYTES = 1 << 20, START_FIELD_AFTER_NAME = 19 };

int32_t process_inner_pid(int32_t pid)
{
	AUTO_FREE char *path = format_string("/proc/%d/status", pid);
	AUTO_BUFFER status = { 0 };

	if (error_discard(file_read(path, MOST_STATUS_BYTES, &status)))
		return pid;
	const char *line = strstr(buffer_string(&status), "\nNStgid:");
	const char *last = line ? memrchr(line, '\t', strcspn(line + 1, "\n")) : NULL;

	return last ? (int32_t)strtol(last, NULL, 10) : pid;
}

int64_t process_start_seconds(int32_t pid)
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

	return (int64_t)(boot / NANOSECONDS_PER_SECOND + ticks / (uint64_t)sysconf(_SC_CLK_TCK));
}

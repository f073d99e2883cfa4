#include "capture/proc.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/folder.h"
#include "base/text.h"

static int compare_pids(const void *a, const void *b)
{
	return COMPARE(*(const pid_t *)a, *(const pid_t *)b);
}

static void list_numbered(const char *path, struct pid_list *out)
{
	AUTO_STRING_LIST names = { 0 };
	size_t first = out->count;
	uint64_t number;

	folder_list(path, &names);
	VECTOR_FOR_EACH (name, &names)
		if (text_to_unsigned(*name, 10, &number))
			VECTOR_PUSH(out, (pid_t)number);
	if (out->count > first)
		qsort(out->items + first, out->count - first, sizeof(pid_t), compare_pids);
}

void proc_list_processes(struct pid_list *out)
{
	list_numbered("/proc", out);
}

void proc_list_threads(pid_t pid, struct pid_list *out)
{
	AUTO_FREE char *path = format_string("/proc/%d/task", pid);

	list_numbered(path, out);
}

bool proc_read(char *text, size_t size, const char *path_format, ...)
{
	va_list arguments;

	va_start(arguments, path_format);
	AUTO_FREE char *path = format_string_v(path_format, arguments);
	va_end(arguments);

	AUTO_CLOSE int descriptor = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t length = descriptor < 0 ? -1 : read(descriptor, text, size - 1);
	text[MAXIMUM(length, 0)] = '\0';
	return length > 0;
}

/* The fields of a stat file are numbered from 1, and the state is the third. */
static uint64_t stat_field(const char *state, unsigned number)
{
	for (unsigned field = 3; state && field < number; field++)
		state = strchr(state + 1, ' ');
	return state ? strtoull(state, NULL, 10) : 0;
}

bool proc_task_status(pid_t pid, pid_t tid, struct task_status *out)
{
	enum { PARENT = 4, USER_TICKS = 14, SYSTEM_TICKS = 15 };
	uint64_t tick = NANOSECONDS_PER_SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
	char text[1024];

	if (!proc_read(text, sizeof(text), "/proc/%d/task/%d/stat", pid, tid))
		return false;

	const char *name = strchr(text, '('), *name_end = strrchr(text, ')');
	if (!name || !name_end || name_end < name || !name_end[1])
		return false;
	*out = (struct task_status){
		.state = name_end[2],
		.parent_pid = (pid_t)stat_field(name_end + 2, PARENT),
		.user_nanoseconds = stat_field(name_end + 2, USER_TICKS) * tick,
		.system_nanoseconds = stat_field(name_end + 2, SYSTEM_TICKS) * tick,
	};
	memcpy(out->comm, name + 1, MINIMUM((size_t)(name_end - name - 1), sizeof(out->comm) - 1));
	return true;
}

bool proc_status_number(pid_t tid, const char *key, uint64_t *out)
{
	AUTO_FREE char *label = format_string("\n%s:", key);
	char text[4096];
	const char *line = proc_read(text, sizeof(text), "/proc/%d/status", tid) ? strstr(text, label) : NULL;

	if (line)
		*out = strtoull(line + strlen(label), NULL, text_starts_with(key, "Cap") ? 16 : 10);
	return line;
}

int64_t proc_kernel_setting(const char *name, int64_t otherwise)
{
	char text[32];

	return proc_read(text, sizeof(text), "/proc/sys/kernel/%s", name) ? strtoll(text, NULL, 10) :
									    otherwise;
}

uint64_t proc_usage_nanoseconds(struct timeval time)
{
	return (uint64_t)time.tv_sec * NANOSECONDS_PER_SECOND +
	       (uint64_t)time.tv_usec * NANOSECONDS_PER_MICROSECOND;
}

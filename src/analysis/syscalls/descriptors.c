#include "analysis/syscalls/descriptors.h"

#include <limits.h>
#include <unistd.h>

#include "base/folder.h"
#include "capture/proc.h"

enum { CLOSE_RANGE_AT_EXEC = 4, IOCTL_KEEP_AT_EXEC = 0x5450, IOCTL_CLOSE_AT_EXEC = 0x5451 };

static struct descriptor_name *name_create(const char *text, size_t length)
{
	struct descriptor_name *name = allocate(sizeof(*name) + length);

	*name = (struct descriptor_name){ 1, (uint32_t)length };
	memcpy(name->text, text, length);
	return name;
}

static struct descriptor_name *name_retain(struct descriptor_name *name)
{
	if (name)
		name->references++;
	return name;
}

static struct descriptor *find(const struct descriptor_table *table, uint64_t number)
{
	return (uint32_t)number < table->count ? &table->items[(uint32_t)number] : NULL;
}

/* Takes over the reference to `name`, which may be NULL. */
static void set(struct descriptor_table *table, uint64_t number, struct descriptor_name *name,
		bool closes_on_exec)
{
	if (name && !table->is_polled && number >= table->count && number < MOST_NAMED_DESCRIPTORS)
		VECTOR_RESIZE(table, number + 1);

	struct descriptor *descriptor = find(table, number);

	descriptor_name_release(descriptor ? descriptor->name : name);
	if (descriptor)
		*descriptor = (struct descriptor){ name, closes_on_exec };
}

static void set_closing(const struct descriptor_table *table, uint64_t number, bool closes_on_exec)
{
	struct descriptor *descriptor = find(table, number);

	if (descriptor)
		descriptor->closes_on_exec = closes_on_exec;
}

static bool read_closing(int32_t pid, const char *number)
{
	char text[256];
	const char *flags = proc_read(text, sizeof(text), "/proc/%d/fdinfo/%s", pid, number) ?
				    strstr(text, "flags:") :
				    NULL;

	return !flags || strtoul(flags + strlen("flags:"), NULL, 8) & SYSCALL_O_CLOEXEC;
}

void descriptor_table_read_process(struct descriptor_table *table, int32_t pid)
{
	AUTO_FREE char *folder = format_string("/proc/%d/fd", pid);
	AUTO_STRING_LIST numbers = { 0 };

	folder_list(folder, &numbers);
	VECTOR_FOR_EACH (word, &numbers) {
		AUTO_FREE char *link = format_string("%s/%s", folder, *word);
		char target[PATH_MAX];
		uint64_t number;

		if (!text_to_unsigned(*word, 10, &number) || number >= MOST_NAMED_DESCRIPTORS)
			continue;

		ssize_t length = readlink(link, target, sizeof(target));

		if (length > 0)
			set(table, number, name_create(target, (size_t)length), read_closing(pid, *word));
	}
}

void descriptor_table_copy(struct descriptor_table *table, const struct descriptor_table *original)
{
	table->is_polled = false;
	VECTOR_FOR_EACH (descriptor, original)
		VECTOR_PUSH(table,
			    (struct descriptor){ name_retain(descriptor->name), descriptor->closes_on_exec });
}

void descriptor_table_apply_exec(struct descriptor_table *table)
{
	table->is_polled = false;
	VECTOR_FOR_EACH (descriptor, table)
		if (descriptor->closes_on_exec)
			descriptor_name_release(TAKE(descriptor->name));
}

void descriptor_table_deinit(struct descriptor_table *table)
{
	VECTOR_FOR_EACH (descriptor, table)
		descriptor_name_release(descriptor->name);
	VECTOR_DEINIT(table);
}

void descriptor_table_apply_thread(struct descriptor_table *table, const char *comm)
{
	if (text_starts_with(comm, "iou-sqp-")) {
		descriptor_table_deinit(table);
		table->is_polled = true;
	}
}

bool syscall_changes_descriptors(const struct syscall *syscall)
{
	return syscall->role >= CALL_OPEN && syscall->role <= CALL_IOCTL;
}

static void close_range_of(struct descriptor_table *table, const uint64_t *arguments)
{
	for (size_t number = (uint32_t)arguments[0];
	     number <= (uint32_t)arguments[1] && number < table->count; number++) {
		if (arguments[2] & CLOSE_RANGE_AT_EXEC)
			set_closing(table, number, true);
		else
			set(table, number, NULL, false);
	}
}

/* Another thread can be given the number before the close returns, so closing counts at the entry. */
void descriptor_table_apply_entry(struct descriptor_table *table, struct call *call)
{
	for (unsigned rest = call->syscall->descriptors; rest; rest &= rest - 1) {
		int index = __builtin_ctz(rest);
		const struct descriptor *descriptor = find(table, call->arguments[index]);

		call->descriptors[index] = descriptor ? name_retain(descriptor->name) : NULL;
	}
	if (call->syscall->role == CALL_CLOSE)
		set(table, call->arguments[0], NULL, false);
	if (call->syscall->role == CALL_CLOSE_RANGE)
		close_range_of(table, call->arguments);
	if (call->syscall->role == CALL_SUBMIT && (uint32_t)call->arguments[1])
		descriptor_table_deinit(table);
}

static struct descriptor_name *name_of_opened(const struct call *call, int index)
{
	const struct call_string *path = &call->strings[index];
	const struct descriptor_name *folder = index ? call->descriptors[0] : NULL;
	AUTO_BUFFER name = { 0 };

	if (!path->source || !path->text.size)
		return NULL;
	if (index && path->text.data[0] != '/' && (int32_t)call->arguments[0] != SYSCALL_AT_FDCWD) {
		if (!folder || folder->length + path->text.size >= PATH_MAX)
			return NULL;
		buffer_add(&name, folder->text, folder->length);
		buffer_add(&name, "/", folder->text[folder->length - 1] != '/');
	}
	buffer_add(&name, path->text.data, path->text.size);
	buffer_add_string(&name, call_string_mark(path));
	return name_create(name.data, name.size);
}

static void apply_open(struct descriptor_table *table, const struct call *call)
{
	int path = __builtin_ctz(call->syscall->strings);
	/* openat2 has its flags in a structure. Forgetting too much at an exec is the safe mistake. */
	bool closes_on_exec = call->syscall->arguments[path + 1].type.kind != VALUE_CONSTANT ||
			      call->arguments[path + 1] & SYSCALL_O_CLOEXEC;

	set(table, (uint64_t)call->result, name_of_opened(call, path), closes_on_exec);
}

static void apply_duplicate(struct descriptor_table *table, const struct call *call, bool closes_on_exec)
{
	if ((uint32_t)call->result != (uint32_t)call->arguments[0])
		set(table, (uint64_t)call->result, name_retain(call->descriptors[0]), closes_on_exec);
}

void descriptor_table_apply_return(struct descriptor_table *table, const struct call *call)
{
	enum syscall_role role = call->syscall->role;
	uint32_t command = (uint32_t)call->arguments[1];

	if (call->result < 0)
		return;
	if (role == CALL_OPEN)
		apply_open(table, call);
	else if (role == CALL_DUPLICATE)
		apply_duplicate(table, call,
				call->syscall->argument_count > 2 && call->arguments[2] & SYSCALL_O_CLOEXEC);
	else if (role == CALL_FCNTL && (command == FCNTL_DUPFD || command == FCNTL_DUPFD_CLOEXEC))
		apply_duplicate(table, call, command == FCNTL_DUPFD_CLOEXEC);
	else if (role == CALL_FCNTL && command == FCNTL_SETFD)
		set_closing(table, call->arguments[0], call->arguments[2] & 1);
	else if (role == CALL_IOCTL && (command == IOCTL_KEEP_AT_EXEC || command == IOCTL_CLOSE_AT_EXEC))
		set_closing(table, call->arguments[0], command == IOCTL_CLOSE_AT_EXEC);
}

#include "output/trace/call_text.h"

#include "base/escape.h"

enum {
	MAP_IS_ANONYMOUS = 0x20,
	MREMAP_IS_FIXED = 2,
	FAMILY_INET = 2,
	FAMILY_INET6 = 10,
	FUTEX_COMMAND_MASK = 0x7f,
	CLONE_USES_PARENT_POINTER = 0x101000,
	CLONE_USES_TLS = 0x80000,
	CLONE_USES_CHILD_POINTER = 0x1200000,
	PRCTL_SET_NAME = 15,
	PRCTL_GET_NAME = 16,
};

#define ARGUMENT(index) (1U << (index))

void print_quoted(const char *text, size_t length, struct buffer *out)
{
	size_t start = 0;

	buffer_add_char(out, '"');
	for (size_t i = 0; i < length; i++) {
		if (text[i] != '"' && text[i] != '\\')
			continue;
		escape_terminal(out, text + start, i - start);
		buffer_add_char(out, '\\');
		start = i;
	}
	escape_terminal(out, length ? text + start : "", length - start);
	buffer_add_char(out, '"');
}

void print_pid_with_name(const struct call_tracker *tracker, int32_t pid, struct buffer *out)
{
	const char *comm = pid > 0 ? call_tracker_comm(tracker, pid) : NULL;

	buffer_add_signed(out, pid, 0);
	if (!comm)
		return;
	buffer_add(out, " (", 2);
	escape_terminal(out, comm, strlen(comm));
	buffer_add_char(out, ')');
}

/* An ioctl's number holds a direction, a type, a number and a size. */
static void print_ioctl_parts(uint32_t command, struct buffer *out)
{
	static const char *const directions[] = { "NONE", "WRITE", "READ", "READ|WRITE" };
	const uint32_t parts[] = { command >> 8 & 0xff, command & 0xff, command >> 16 & 0x3fff };

	buffer_add_char(out, '(');
	buffer_add_string(out, directions[command >> 30]);
	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		buffer_add(out, ", ", 2);
		print_address(parts[i], out);
	}
	buffer_add_char(out, ')');
}

/* Returns false, and adds nothing, if no name applies. */
static bool print_constants(const struct constant_set *set, uint32_t value, struct buffer *out)
{
	size_t start = out->size;
	uint64_t named = 0;

	for (const struct constant *constant = set->items; constant < set->items + set->count; constant++) {
		if ((value & constant->mask) != constant->bits || named & constant->mask)
			continue;
		if (named && !set->is_joined)
			buffer_add_char(out, '|');
		buffer_add_string(out, constant->name);
		named |= constant->mask;
		if (!(value & ~named))
			return true;
	}
	if (out->size == start)
		return false;
	buffer_add_char(out, '|');
	print_address(value & ~named, out);
	return true;
}

static void print_value(const struct call_tracker *tracker, const struct syscall *syscall,
			struct value_type type, uint64_t value, struct buffer *out)
{
	switch (type.kind) {
	case VALUE_CONSTANT:
		if (print_constants(type.constants, (uint32_t)value, out))
			break;
		if (syscall->role == CALL_IOCTL)
			print_ioctl_parts((uint32_t)value, out);
		else if (type.constants->is_choice)
			buffer_add_signed(out, (int32_t)value, 0);
		else
			print_address((uint32_t)value, out);
		break;
	case VALUE_FOLDER:
		if ((int32_t)value == SYSCALL_AT_FDCWD)
			buffer_add(out, "CWD", 3);
		else
			buffer_add_signed(out, (int32_t)value, 0);
		break;
	case VALUE_INT:
	case VALUE_DESCRIPTOR:
		buffer_add_signed(out, (int32_t)value, 0);
		break;
	case VALUE_UNSIGNED:
		buffer_add_unsigned(out, (uint32_t)value, 0);
		break;
	case VALUE_SIZE:
		buffer_add_unsigned(out, value, 0);
		break;
	case VALUE_ADDRESS:
	case VALUE_STRING:
		print_address(syscall->is_narrow ? (uint32_t)value : value, out);
		break;
	case VALUE_PID:
		print_pid_with_name(tracker, (int32_t)value, out);
		break;
	default:
		buffer_add_signed(out, syscall->is_narrow ? (int32_t)value : (int64_t)value, 0);
	}
}

static struct value_type constants_named(const struct call_tracker *tracker, const char *name)
{
	return (struct value_type){ VALUE_CONSTANT, constants_find(&tracker->table->constants, name) };
}

static unsigned unused_by_open(const struct call *call)
{
	int flags = __builtin_ctz(call->syscall->strings) + 1;
	bool has_mode =
		flags + 2 == call->syscall->argument_count && call->syscall->arguments[flags].type.constants;

	return has_mode && !(call->arguments[flags] & (SYSCALL_O_CREAT | SYSCALL_O_TMPFILE)) ?
		       ARGUMENT(flags + 1) :
		       0;
}

static unsigned unused_by_futex(uint64_t operation)
{
	enum { VALUE = ARGUMENT(2), TIME = ARGUMENT(3), SECOND = ARGUMENT(4), THIRD = ARGUMENT(5) };
	/* In the order of the commands. */
	static const uint8_t unused[] = {
		SECOND | THIRD,
		TIME | SECOND | THIRD,
		TIME | SECOND | THIRD,
		THIRD,
		0,
		0,
		VALUE | SECOND | THIRD,
		VALUE | TIME | SECOND | THIRD,
		VALUE | TIME | SECOND | THIRD,
		SECOND,
		TIME | SECOND,
		THIRD,
		0,
		VALUE | SECOND | THIRD,
	};

	operation &= FUTEX_COMMAND_MASK;
	return operation < COUNT_OF(unused) ? unused[operation] : 0;
}

/* Architectures order clone's arguments differently. */
static unsigned unused_by_clone(const struct call *call)
{
	static const struct {
		const char *name;
		uint32_t flags;
	} uses[] = { { "parent_tidptr", CLONE_USES_PARENT_POINTER },
		     { "child_tidptr", CLONE_USES_CHILD_POINTER },
		     { "tls", CLONE_USES_TLS } };
	const struct syscall_argument *arguments = call->syscall->arguments;
	uint64_t flags = call->arguments[!arguments[0].type.constants];
	unsigned unused = 0;

	for (int i = 0; i < call->syscall->argument_count; i++)
		for (size_t use = 0; use < COUNT_OF(uses); use++)
			if (!(flags & uses[use].flags) && text_equal(arguments[i].name, uses[use].name))
				unused |= ARGUMENT(i);
	return unused;
}

static bool fcntl_takes_nothing(uint32_t command)
{
	return command == FCNTL_GETFD || command == FCNTL_GETFL || command == FCNTL_GETOWN ||
	       command == FCNTL_GETSIG || command == FCNTL_GETLEASE || command == FCNTL_GETPIPE_SZ ||
	       command == FCNTL_GET_SEALS;
}

/* Registers that the call does not read hold anything. */
static unsigned unused_arguments(const struct call *call)
{
	const uint64_t *arguments = call->arguments;

	switch (call->syscall->role) {
	case CALL_OPEN:
		return unused_by_open(call);
	case CALL_FCNTL:
		return fcntl_takes_nothing((uint32_t)arguments[1]) ? ARGUMENT(2) : 0;
	case CALL_MMAP:
		return arguments[3] & MAP_IS_ANONYMOUS ? ARGUMENT(4) | ARGUMENT(5) : 0;
	case CALL_MREMAP:
		return arguments[3] & MREMAP_IS_FIXED ? 0 : ARGUMENT(4);
	case CALL_FUTEX:
		return unused_by_futex(arguments[1]);
	case CALL_CLONE:
		return unused_by_clone(call);
	case CALL_PRCTL:
		return arguments[0] == PRCTL_SET_NAME || arguments[0] == PRCTL_GET_NAME ?
			       ARGUMENT(2) | ARGUMENT(3) | ARGUMENT(4) :
			       0;
	default:
		return 0;
	}
}

static struct value_type type_of_fcntl_value(const struct call_tracker *tracker, uint32_t command)
{
	switch (command) {
	case FCNTL_GETFL:
	case FCNTL_SETFL:
		return constants_named(tracker, "open");
	case FCNTL_GETFD:
	case FCNTL_SETFD:
		return constants_named(tracker, "descriptor");
	case FCNTL_SETSIG:
		return constants_named(tracker, "signal");
	case FCNTL_SETOWN:
		return (struct value_type){ VALUE_PID };
	case FCNTL_DUPFD:
	case FCNTL_DUPFD_CLOEXEC:
	case FCNTL_SETPIPE_SZ:
		return (struct value_type){ VALUE_INT };
	default:
		return (struct value_type){ VALUE_ADDRESS };
	}
}

static inline struct value_type type_of_argument(const struct call_tracker *tracker, const struct call *call,
						 int index)
{
	enum syscall_role role = call->syscall->role;

	if (UNLIKELY(index == 2 && role == CALL_FCNTL))
		return type_of_fcntl_value(tracker, (uint32_t)call->arguments[1]);
	if (UNLIKELY(index == 2 && role == CALL_SOCKET) && call->arguments[index] &&
	    (call->arguments[0] == FAMILY_INET || call->arguments[0] == FAMILY_INET6))
		return constants_named(tracker, "protocol");
	return call->syscall->arguments[index].type;
}

void call_print_arguments(const struct call_tracker *tracker, const struct call *call, struct buffer *out)
{
	const struct syscall *syscall = call->syscall;
	unsigned unused = syscall->role ? unused_arguments(call) : 0;
	size_t start = out->size;

	for (int i = 0; i < syscall->argument_count; i++) {
		struct value_type type = type_of_argument(tracker, call, i);
		const struct call_string *string = &call->strings[i];
		const struct descriptor_name *name = call->descriptors[i];

		if (unused & ARGUMENT(i) ||
		    (!call->arguments[i] && !name && !(type.constants && type.constants->shows_zero)))
			continue;
		if (out->size != start)
			buffer_add(out, ", ", 2);
		buffer_add(out, syscall->arguments[i].name, syscall->arguments[i].name_length);
		buffer_add(out, ": ", 2);
		if (type.kind == VALUE_STRING && string->source) {
			print_quoted(string->text.data, string->text.size, out);
			buffer_add_string(out, call_string_mark(string));
			continue;
		}
		print_value(tracker, syscall, type, call->arguments[i], out);
		if (name) {
			buffer_add_char(out, '<');
			escape_terminal(out, name->text, name->length);
			buffer_add_char(out, '>');
		}
	}
}

static void print_error(int code, struct buffer *out)
{
	const char *name = syscall_error_name(code);

	buffer_add(out, "-1 ", 3);
	if (name)
		buffer_add_string(out, name);
	else
		buffer_add_signed(out, code, 0);
	buffer_add(out, " (", 2);
	buffer_add_string(out, syscall_error_text(code) ?: "Unknown error");
	buffer_add_char(out, ')');
}

void call_print_result(const struct call_tracker *tracker, const struct call *call, struct buffer *out)
{
	struct value_type type = call->syscall->result;
	uint32_t command = (uint32_t)call->arguments[1];

	if (call_error(call)) {
		print_error(call_error(call), out);
		return;
	}
	if (call->syscall->role == CALL_FCNTL && call->entered != NO_TIME &&
	    (command == FCNTL_GETFL || command == FCNTL_GETFD))
		type = type_of_fcntl_value(tracker, command);
	print_value(tracker, call->syscall, type, (uint64_t)call->result, out);
	if (type.kind == VALUE_READY && !call->result)
		buffer_add_string(out, " (Timeout)");
}

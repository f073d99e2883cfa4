/* The system calls of one architecture: their numbers, names, arguments and results. */
#pragma once

#include "analysis/syscalls/constants.h"
#include "perfdata/recording.h"

enum { SYSCALL_MOST_ARGUMENTS = 6, SYSCALL_DENSE_NUMBERS = 1024 };

enum value_kind {
	VALUE_INT,
	VALUE_UNSIGNED,
	VALUE_LONG,
	VALUE_SIZE,
	VALUE_ADDRESS,
	VALUE_STRING,
	VALUE_DESCRIPTOR,
	VALUE_FOLDER, /* a descriptor, or AT_FDCWD */
	VALUE_PID,
	VALUE_READY, /* a count of descriptors, where 0 is a timeout */
	VALUE_RESTORED, /* a register's old value, which never means failure */
	VALUE_NONE, /* the call does not return */
	VALUE_CONSTANT,
};

struct value_type {
	enum value_kind kind;
	const struct constant_set *constants; /* of VALUE_CONSTANT */
};

struct syscall_argument {
	const char *name;
	uint32_t name_length;
	struct value_type type;
};

/* Calls that change descriptors (from OPEN to IOCTL), or whose arguments depend on each other. */
enum syscall_role {
	CALL_ORDINARY,
	CALL_OPEN,
	CALL_CLOSE,
	CALL_CLOSE_RANGE,
	CALL_SUBMIT, /* to io_uring, which may close any */
	CALL_DUPLICATE,
	CALL_FCNTL,
	CALL_IOCTL,
	CALL_EXEC,
	CALL_MMAP,
	CALL_MREMAP,
	CALL_FUTEX,
	CALL_CLONE,
	CALL_SOCKET,
	CALL_PRCTL,
};

struct syscall {
	const char *name; /* "syscall_N" if the number has none */
	uint32_t name_length;
	int32_t number;
	struct syscall_argument arguments[SYSCALL_MOST_ARGUMENTS];
	uint8_t argument_count;
	uint8_t strings, descriptors; /* a bit for each argument that is one */
	struct value_type result;
	enum syscall_role role;
	bool is_named;
	bool is_narrow; /* of a 32-bit architecture */
	bool is_selected; /* true, unless a selection clears it */
};

struct syscall_table {
	unsigned machine; /* EM_ */
	bool is_big_endian;
	struct constants constants;
	VECTOR(struct syscall *) dense; /* by number, up to SYSCALL_DENSE_NUMBERS */
	bool selects_others; /* numbers beyond those */

	/* The rest is private. */
	uint32_t architecture;
	struct hash_table sparse;
	struct arena arena;
};

/* `machine` is an EM_ number. One that libseccomp does not know has only unnamed calls. */
struct syscall_table *syscall_table_create(unsigned machine, bool is_big_endian);

static inline struct syscall_table *syscall_table_for_recording(const struct recording *recording)
{
	return syscall_table_create(recording_machine(recording),
				    HOST_IS_BIG_ENDIAN != recording->is_foreign_order);
}

/* Takes NULL. */
void syscall_table_destroy(struct syscall_table *table);

const struct syscall *syscall_table_find_sparse(struct syscall_table *table, int32_t number);

/* Never NULL. The call lives as long as the table. */
static inline const struct syscall *syscall_table_find(struct syscall_table *table, int32_t number)
{
	return LIKELY((uint32_t)number < SYSCALL_DENSE_NUMBERS) ? table->dense.items[number] :
								  syscall_table_find_sparse(table, number);
}

/* "ENOENT" and "No such file or directory". Both know the kernel's restart codes, and give NULL for others. */
const char *syscall_error_name(int code);
const char *syscall_error_text(int code);

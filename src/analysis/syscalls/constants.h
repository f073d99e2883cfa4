/* The names of flags and other constants in the arguments of system calls. */
#pragma once

#include "base/arena.h"
#include "base/vector.h"

/* It applies to a value if `(value & mask) == bits`. */
struct constant {
	const char *name;
	uint64_t mask, bits;
};

struct constant_set {
	const char *name;
	struct constant *items; /* the choices, which exclude each other, and then the flags */
	size_t count;
	bool is_choice; /* it has no flags */
	bool shows_zero;
	bool is_joined; /* no bar between the names */
};

struct constants {
	struct constant_set *sets;
	struct arena arena;
};

/* `machine` is an EM_ number. */
void constants_init(struct constants *constants, unsigned machine);
void constants_deinit(struct constants *constants);

/* Returns NULL if there is no such set. */
const struct constant_set *constants_find(const struct constants *constants, const char *name);

/* Values that are the same on every architecture whose calls have names. */
enum {
	SYSCALL_AT_FDCWD = -100,
	SYSCALL_O_CREAT = 0x40,
	SYSCALL_O_CLOEXEC = 0x80000,
	SYSCALL_O_TMPFILE = 0x400000,
};

enum fcntl_command {
	FCNTL_DUPFD,
	FCNTL_GETFD,
	FCNTL_SETFD,
	FCNTL_GETFL,
	FCNTL_SETFL,
	FCNTL_GETLK,
	FCNTL_SETLK,
	FCNTL_SETLKW,
	FCNTL_SETOWN,
	FCNTL_GETOWN,
	FCNTL_SETSIG,
	FCNTL_GETSIG,
	FCNTL_GETLEASE = 1025,
	FCNTL_DUPFD_CLOEXEC = 1030,
	FCNTL_SETPIPE_SZ,
	FCNTL_GETPIPE_SZ,
	FCNTL_GET_SEALS = 1034,
};

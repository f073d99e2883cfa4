#include "capture/waits/outside.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "capture/proc.h"

enum { ARGUMENTS = 6, OF_DESCRIPTOR = WAIT_KIND_LIMIT };

static const struct {
	long number;
	uint8_t kind;
} calls[] = {
	{ -1, WAIT_PAGE_FAULT }, /* it is in no call */
	{ SYS_futex, WAIT_FUTEX },	{ SYS_read, OF_DESCRIPTOR },   { SYS_write, OF_DESCRIPTOR },
	{ SYS_readv, OF_DESCRIPTOR },	{ SYS_writev, OF_DESCRIPTOR }, { SYS_pread64, WAIT_FILE },
	{ SYS_pwrite64, WAIT_FILE },	{ SYS_preadv, WAIT_FILE },     { SYS_pwritev, WAIT_FILE },
	{ SYS_fsync, WAIT_FILE },	{ SYS_fdatasync, WAIT_FILE },  { SYS_openat, WAIT_FILE },
	{ SYS_flock, WAIT_FILE },	{ SYS_recvfrom, WAIT_SOCKET }, { SYS_recvmsg, WAIT_SOCKET },
	{ SYS_sendto, WAIT_SOCKET },	{ SYS_sendmsg, WAIT_SOCKET },  { SYS_accept4, WAIT_SOCKET },
	{ SYS_connect, WAIT_SOCKET },	{ SYS_ppoll, WAIT_POLL },      { SYS_pselect6, WAIT_POLL },
	{ SYS_epoll_pwait, WAIT_POLL }, { SYS_nanosleep, WAIT_SLEEP }, { SYS_clock_nanosleep, WAIT_SLEEP },
	{ SYS_wait4, WAIT_CHILD },	{ SYS_waitid, WAIT_CHILD },
#ifdef SYS_accept
	{ SYS_accept, WAIT_SOCKET },
#endif
#ifdef SYS_poll
	{ SYS_poll, WAIT_POLL },	{ SYS_epoll_wait, WAIT_POLL },
#endif
};

static enum wait_kind kind_of_descriptor(pid_t tid, uint64_t descriptor)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/fd/%d", tid, (int)descriptor);
	/* A stalled file system must not stall the recorder, so nothing is fetched from it. */
	struct statx known;

	if (statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_TYPE, &known))
		return WAIT_UNKNOWN;
	return S_ISFIFO(known.stx_mode)				  ? WAIT_PIPE :
	       S_ISSOCK(known.stx_mode)				  ? WAIT_SOCKET :
	       S_ISREG(known.stx_mode) || S_ISBLK(known.stx_mode) ? WAIT_FILE :
								    WAIT_UNKNOWN;
}

static enum wait_kind kind_of_call(pid_t tid, long number, uint64_t argument)
{
	for (size_t i = 0; i < COUNT_OF(calls); i++)
		if (calls[i].number == number)
			return calls[i].kind == OF_DESCRIPTOR ? kind_of_descriptor(tid, argument) :
								calls[i].kind;
	return WAIT_UNKNOWN;
}

static size_t copy_memory(pid_t tid, uint64_t address, size_t size, void *out)
{
	ssize_t got = process_vm_readv(tid, &(struct iovec){ out, size }, 1,
				       &(struct iovec){ (void *)(uintptr_t)address, size }, 1, 0);

	return got < 0 ? 0 : (size_t)got;
}

/*
 * In glibc, a mutex waits on its first word and has its owner in the third. A read-write lock waits on its third
 * or fourth, and has its writer in the seventh.
 */
static void find_owners(pid_t tid, const uint64_t *arguments, int32_t owners[3])
{
	uint64_t operation = arguments[1] & (uint32_t)FUTEX_CMD_MASK;
	int32_t words[5] = { 0 };

	copy_memory(tid, arguments[0], sizeof(words), words);
	if (operation == FUTEX_LOCK_PI) {
		owners[0] = words[0] & FUTEX_TID_MASK;
		return;
	}
	owners[0] = words[2];
	owners[1] = operation == FUTEX_WAIT ? 0 : words[4];
	owners[2] = operation == FUTEX_WAIT ? 0 : words[3];
}

/* The file has the call's number and its arguments, or -1, and then the stack pointer and the address. */
int outside_look(pid_t pid, pid_t tid, struct blocked_thread *out)
{
	uint64_t arguments[ARGUMENTS] = { 0 };
	char text[256], *next;

	if (!proc_read(text, sizeof(text), "/proc/%d/task/%d/syscall", pid, tid))
		return errno ?: ESRCH;
	long number = strtol(text, &next, 10);

	if (next == text)
		return EAGAIN;
	for (size_t i = 0; number >= 0 && i < ARGUMENTS; i++)
		arguments[i] = strtoull(next, &next, 16);
	*out = (struct blocked_thread){ .argument = arguments[0],
					.kind = kind_of_call(tid, number, arguments[0]) };
	out->stack_pointer = strtoull(next, &next, 16);
	out->address = strtoull(next, &next, 16);
	if (out->kind == WAIT_FUTEX)
		find_owners(tid, arguments, out->owners);
	return out->address ? 0 : ESRCH;
}

void outside_copy_stack(pid_t tid, uint64_t stack_pointer, size_t size, struct buffer *out)
{
	out->size = 0;
	out->size = copy_memory(tid, stack_pointer, size, buffer_reserve(out, size));
}

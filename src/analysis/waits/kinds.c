#include "analysis/waits/kinds.h"

#include "profile/wall_time.h"

enum { NEAR_THE_TOP = 6 };

struct sign {
	const char *part; /* of a function's name */
	enum wait_kind kind;
};

/* Python's global lock, and PostgreSQL's two kinds. */
static const struct sign runtime_locks[] = { { "take_gil", WAIT_MUTEX },
					     { "LWLockAcquire", WAIT_READ_WRITE_LOCK },
					     { "ProcSleep", WAIT_READ_WRITE_LOCK } };

/* A runtime may build its locks from other things, so these count wherever they are near the top. */
static const struct sign runtime_signs[] = {
	{ "PyThread_acquire_lock", WAIT_MUTEX }, { "ObjectMonitor::Enter", WAIT_MUTEX },
	{ "ObjectMonitor::enter", WAIT_MUTEX },	 { "JVM_Sleep", WAIT_SLEEP },
	{ "GOMP_critical", WAIT_MUTEX },	 { "omp_set_lock", WAIT_MUTEX },
	{ "Condvar::wait", WAIT_CONDITION },	 { "Mutex::lock_contended", WAIT_MUTEX },
	{ "RwLock::", WAIT_READ_WRITE_LOCK },	 { "std::thread::join", WAIT_JOIN },
	{ "Thread::join", WAIT_JOIN },
};

/* The innermost frame with any of these decides. */
static const struct sign library_signs[] = {
	{ "lll_lock_wait", WAIT_MUTEX },
	{ "mutex_", WAIT_MUTEX },
	{ "pthread_rwlock_", WAIT_READ_WRITE_LOCK },
	{ "pthread_cond_", WAIT_CONDITION },
	{ "sem_wait", WAIT_CONDITION },
	{ "sem_timedwait", WAIT_CONDITION },
	{ "sem_clockwait", WAIT_CONDITION },
	{ "pthread_barrier_wait", WAIT_BARRIER },
	{ "join", WAIT_JOIN },
	{ "sleep", WAIT_SLEEP },
	{ "poll", WAIT_POLL },
	{ "select", WAIT_POLL },
	{ "wait4", WAIT_CHILD },
	{ "waitpid", WAIT_CHILD },
	{ "waitid", WAIT_CHILD },
	{ "accept", WAIT_SOCKET },
	{ "recv", WAIT_SOCKET },
	{ "connect", WAIT_SOCKET },
	{ "send", WAIT_SOCKET },
	{ "fsync", WAIT_FILE },
	{ "fdatasync", WAIT_FILE },
};

/* The outermost frame with any of these decides: what a call waits for within is an accident. */
static const struct sign kernel_signs[] = {
	{ "page_fault", WAIT_PAGE_FAULT },
	{ "handle_mm_fault", WAIT_PAGE_FAULT },
	{ "pipe_read", WAIT_PIPE },
	{ "pipe_write", WAIT_PIPE },
	{ "sock_", WAIT_SOCKET },
	{ "sys_recv", WAIT_SOCKET },
	{ "sys_send", WAIT_SOCKET },
	{ "sys_accept", WAIT_SOCKET },
	{ "sys_connect", WAIT_SOCKET },
	{ "sys_futex", WAIT_FUTEX },
	{ "do_futex", WAIT_FUTEX },
	{ "nanosleep", WAIT_SLEEP },
	{ "poll", WAIT_POLL },
	{ "do_select", WAIT_POLL },
	{ "do_wait", WAIT_CHILD },
	{ "kernel_clone", WAIT_CHILD },
	{ "tty_read", WAIT_POLL },
	{ "fsync", WAIT_FILE },
	{ "file_read_iter", WAIT_FILE },
	{ "write_iter", WAIT_FILE },
	{ "filemap_", WAIT_FILE },
	{ "path_openat", WAIT_FILE },
	{ "io_schedule", WAIT_FILE },
	{ "sys_flock", WAIT_FILE },
	{ "fcntl_setlk", WAIT_FILE },
};

#define FIND(signs, frame) find(signs, COUNT_OF(signs), (frame)->name)

static enum wait_kind find(const struct sign *signs, size_t count, const char *name)
{
	for (size_t i = 0; name && i < count; i++)
		if (strstr(name, signs[i].part))
			return signs[i].kind;
	return WAIT_UNKNOWN;
}

uint32_t wait_in_runtime_lock(const struct profile *profile, uint32_t stack)
{
	unsigned callers = 0;

	STACK_FOR_EACH (each, profile, stack) {
		const struct profile_frame *frame = stack_frame(profile, each);

		if (FIND(runtime_locks, frame))
			return each;
		if (frame->kind != FRAME_KERNEL && !frame_is_in_c_library(frame) && ++callers == NEAR_THE_TOP)
			break;
	}
	return EMPTY_STACK;
}

enum wait_kind wait_kind_of_stack(const struct profile *profile, uint32_t stack, enum wait_kind recorded)
{
	enum wait_kind kernel = WAIT_UNKNOWN, library = WAIT_UNKNOWN, runtime = WAIT_UNKNOWN;
	uint32_t lock = wait_in_runtime_lock(profile, stack);
	unsigned callers = 0;

	if (lock)
		return FIND(runtime_locks, stack_frame(profile, lock));
	STACK_FOR_EACH (each, profile, stack) {
		const struct profile_frame *frame = stack_frame(profile, each);

		if (frame->kind == FRAME_KERNEL)
			kernel = FIND(kernel_signs, frame) ?: kernel;
		/* In a static program, the library's functions are known only by their names. */
		else if (!callers && (frame_is_in_c_library(frame) || strstr(frame->name ?: "", "pthread_") ||
				      text_starts_with(frame->name ?: "", "__")))
			library = library ?: FIND(library_signs, frame);
		else if (callers++ < NEAR_THE_TOP)
			runtime = runtime ?: FIND(runtime_signs, frame);
	}
	enum wait_kind call = kernel ?: recorded;

	if (call && call != WAIT_FUTEX)
		return call;
	if (stack_is_at_barrier(profile, stack))
		return WAIT_BARRIER;
	return runtime ?: library ?: call;
}

const char *wait_kind_name(enum wait_kind kind)
{
	static const char *const names[WAIT_KIND_LIMIT] = {
		[WAIT_UNKNOWN] = "other",
		[WAIT_MUTEX] = "mutex",
		[WAIT_READ_WRITE_LOCK] = "read-write lock",
		[WAIT_FUTEX] = "futex",
		[WAIT_CPU] = "CPU",
		[WAIT_PAGE_FAULT] = "page fault",
		[WAIT_FILE] = "file",
		[WAIT_CONDITION] = "condition",
		[WAIT_BARRIER] = "barrier",
		[WAIT_JOIN] = "join",
		[WAIT_CHILD] = "child",
		[WAIT_PIPE] = "pipe",
		[WAIT_SOCKET] = "socket",
		[WAIT_POLL] = "poll",
		[WAIT_SLEEP] = "sleep",
	};

	return names[kind];
}

bool wait_kind_is_contention(enum wait_kind kind)
{
	return wait_kind_has_holder(kind) || kind == WAIT_CPU || kind == WAIT_PAGE_FAULT || kind == WAIT_FILE;
}

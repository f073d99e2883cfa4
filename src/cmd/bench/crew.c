#include "cmd/bench/crew.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/proc.h"

enum { STACK_BYTES = 512 << 10, MOST_CPUS = 8192, POLL_MICROSECONDS = 1000 };
enum { GATE_IS_CLOSED, GATE_IS_OPEN, GATE_IS_ABANDONED };

struct gate {
	_Atomic uint32_t state, arrivals;
	struct member members[];
};

static size_t gate_size(size_t capacity)
{
	return sizeof(struct gate) + capacity * sizeof(struct member);
}

struct error *crew_init(struct crew *crew, uint64_t capacity, bool has_threads)
{
	*crew = (struct crew){ .capacity = capacity, .has_threads = has_threads };
	if (capacity > MOST_MEMBERS)
		return error_usage("that takes more than %d threads or processes", MOST_MEMBERS);
	struct gate *gate =
		mmap(NULL, gate_size(capacity), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (gate == MAP_FAILED)
		return error_system(errno, "cannot map shared memory");
	crew->gate = gate;
	crew->members = gate->members;
	/* We may have been started with children's statuses thrown away. */
	signal(SIGCHLD, SIG_DFL);
	return NULL;
}

static void set_gate(struct gate *gate, uint32_t state)
{
	gate->state = state;
	syscall(SYS_futex, &gate->state, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

void crew_deinit(struct crew *crew)
{
	if (!crew->gate)
		return;
	if (crew->gate->state == GATE_IS_CLOSED) {
		set_gate(crew->gate, GATE_IS_ABANDONED);
		error_discard(crew_join(crew));
	}
	munmap(crew->gate, gate_size(crew->capacity));
}

static void *run_member(void *argument)
{
	struct member *member = argument;
	struct gate *gate = member->gate;

	member->tid = member->tid ?: (pid_t)syscall(SYS_gettid);
	gate->arrivals++;
	while (gate->state == GATE_IS_CLOSED)
		syscall(SYS_futex, &gate->state, FUTEX_WAIT, GATE_IS_CLOSED, NULL, NULL, 0);
	member->has_begun = true;
	if (gate->state == GATE_IS_OPEN)
		member->code = member->job(member->argument);
	return NULL;
}

static int start_thread(struct member *member)
{
	pthread_attr_t attributes;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	int code = pthread_create(&member->thread, &attributes, run_member, member);

	pthread_attr_destroy(&attributes);
	return code;
}

static int start_process(struct member *member)
{
	pid_t parent = getpid(), child = fork();

	if (child < 0)
		return errno;
	if (child) {
		member->tid = child;
		return 0;
	}
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() == parent)
		run_member(member);
	_exit(member->code);
}

struct error *crew_add(struct crew *crew, crew_job *job, void *argument)
{
	struct member *member = &crew->members[crew->count];

	*member = (struct member){ job, argument, .gate = crew->gate };
	int code = crew->has_threads ? start_thread(member) : start_process(member);

	if (code)
		return error_append(error_system(code, "cannot start %s number %zu",
						 crew->has_threads ? "thread" : "process", crew->count + 1),
				    "; ask for fewer, or raise `ulimit -u`");
	crew->count++;
	return NULL;
}

struct error *crew_gather(struct crew *crew)
{
	while (crew->gate->arrivals < crew->count) {
		siginfo_t ended = { 0 };

		if (!crew->has_threads && !waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT))
			for (size_t i = 0; i < crew->count; i++)
				if (crew->members[i].tid == ended.si_pid)
					return error_create(
						"a process of the benchmark was ended from outside");
		usleep(POLL_MICROSECONDS);
	}
	return NULL;
}

void crew_release(struct crew *crew)
{
	set_gate(crew->gate, GATE_IS_OPEN);
}

struct cpu_mask {
	cpu_set_t sets[MOST_CPUS / CPU_SETSIZE];
};

size_t crew_cpu_count(void)
{
	struct cpu_mask allowed;

	return sched_getaffinity(0, sizeof(allowed), allowed.sets) ?
		       1 :
		       (size_t)CPU_COUNT_S(sizeof(allowed), allowed.sets);
}

void crew_pin(const struct crew *crew)
{
	struct cpu_mask allowed;

	if (sched_getaffinity(0, sizeof(allowed), allowed.sets))
		return;
	for (size_t i = 0, cpu = 0; i < crew->count; i++, cpu = (cpu + 1) % MOST_CPUS) {
		struct cpu_mask one = { 0 };

		while (!CPU_ISSET_S(cpu, sizeof(allowed), allowed.sets))
			cpu = (cpu + 1) % MOST_CPUS;
		CPU_SET_S(cpu, sizeof(one), one.sets);
		sched_setaffinity(crew->members[i].tid, sizeof(one), one.sets);
	}
}

void crew_wait_until_asleep(const struct crew *crew)
{
	struct task_status status;

	for (const struct member *member = crew->members; member < crew->members + crew->count; member++)
		while (!member->has_begun ||
		       (proc_task_status(getpid(), member->tid, &status) && status.state != 'S'))
			usleep(POLL_MICROSECONDS);
}

static int join_threads(struct crew *crew)
{
	int code = 0;

	for (size_t i = 0; i < crew->count; i++) {
		pthread_join(crew->members[i].thread, NULL);
		code = code ?: crew->members[i].code;
	}
	return code;
}

static struct member *member_with_pid(struct crew *crew, pid_t pid)
{
	for (size_t i = 0; i < crew->count; i++)
		if (crew->members[i].tid == pid)
			return &crew->members[i];
	return NULL;
}

static int join_processes(struct crew *crew)
{
	int code = 0, status;

	for (size_t left = crew->count; left;) {
		pid_t pid = wait(&status);
		struct member *member = pid < 0 ? NULL : member_with_pid(crew, pid);

		if (pid < 0 && errno != EINTR)
			return errno;
		if (!member)
			continue;
		member->tid = 0;
		left--;
		if (!status || code)
			continue;
		code = WIFEXITED(status) ? WEXITSTATUS(status) : ECANCELED;
		for (size_t i = 0; i < crew->count; i++)
			if (crew->members[i].tid)
				kill(crew->members[i].tid, SIGKILL);
	}
	return code;
}

struct error *crew_join(struct crew *crew)
{
	int code = crew->has_threads ? join_threads(crew) : join_processes(crew);

	return code ? error_system(code, "a %s of the benchmark failed",
				   crew->has_threads ? "thread" : "process") :
		      NULL;
}

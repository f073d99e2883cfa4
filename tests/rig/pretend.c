/*
 * Preloaded into brisk, makes the kernel answer as that of another machine does. tests/support/pretend.py sets it up.
 * It imitates refusals and times, not a PMU: cpu-clock serves every hardware event.
 *
 * $PRETEND holds the traits below. A file under $PRETEND_ROOT hides the one of /proc or /sys with that path. With
 * $PRETEND_CPUS there are that many CPUs; those from 2 on have events that are inherited, but never run.
 *
 * $PRETEND_COUNTS scripts what `stat` reads, as " TYPE:CONFIG=COUNT" for each hardware event, in hexadecimal. A group
 * then has $PRETEND_COUNTERS counters, one fewer with the trait "watchdog". Slots and their shares take none.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	REAL_CPUS = 2,
	FIRST_MADE_UP_TYPE = 4000,
	SMALL_CORES = 4008,
	IBS_OP = 4012,
	MOST_MEMBERS = 16,
	MOST_DESCRIPTORS = 1 << 16
};

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static struct {
	bool never_runs;
	bool is_tied; /* to the CPU of its kind, though it was opened for any: its ring cannot be shared */
	unsigned slowdown; /* it gets the PMU for this part of the time: 1 is always, and 0 never */
	bool is_hardware, follows_to_any_cpu;
	/* For scripted counts. A leader has those of its group. */
	bool is_scripted, is_group, is_slots;
	unsigned counters, members;
	uint64_t counts[MOST_MEMBERS];
} descriptors[MOST_DESCRIPTORS];

/* The command that is recorded runs on the real machine. */
__attribute__((constructor)) static void start(void)
{
	unsetenv("LD_PRELOAD");
}

static bool has(const char *trait)
{
	return strstr(getenv("PRETEND") ?: "", trait);
}

static int cpu_count(void)
{
	return (int)strtol(getenv("PRETEND_CPUS") ?: "0", NULL, 10);
}

static int open_pretended(const char *path, int flags, va_list rest)
{
	mode_t mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
	char other[PATH_MAX];

	snprintf(other, sizeof(other), "%s%s", getenv("PRETEND_ROOT") ?: "", path);
	return openat(AT_FDCWD,
		      (!strncmp(path, "/sys/", 5) || !strncmp(path, "/proc/", 6)) && !access(other, F_OK) ?
			      other :
			      path,
		      flags, mode);
}

int open64(const char *path, int flags, ...)
{
	va_list rest;

	va_start(rest, flags);
	int descriptor = open_pretended(path, flags, rest);
	va_end(rest);
	return descriptor;
}

long sysconf(int name)
{
	bool counts_cpus = name == _SC_NPROCESSORS_ONLN || name == _SC_NPROCESSORS_CONF;

	return counts_cpus && cpu_count() ? cpu_count() : REAL(sysconf)(name);
}

/* Whoever may run on both real CPUs is not bound. */
int sched_getaffinity(pid_t tid, size_t size, cpu_set_t *set)
{
	int result = REAL(sched_getaffinity)(tid, size, set);

	if (!result && CPU_ISSET_S(0, size, set) && CPU_ISSET_S(1, size, set)) {
		CPU_ZERO_S(size, set);
		for (int cpu = 0; cpu < (cpu_count() ?: REAL_CPUS); cpu++)
			CPU_SET_S(cpu, size, set);
	}
	return result;
}

static bool is_known(int descriptor)
{
	return descriptor >= 0 && descriptor < MOST_DESCRIPTORS;
}

int close(int descriptor)
{
	if (is_known(descriptor))
		memset(&descriptors[descriptor], 0, sizeof(*descriptors));
	return REAL(close)(descriptor);
}

int ioctl(int descriptor, unsigned long request, ...)
{
	va_list rest;

	va_start(rest, request);
	void *argument = va_arg(rest, void *);
	va_end(rest);
	if (request == PERF_EVENT_IOC_ENABLE && is_known(descriptor) && descriptors[descriptor].never_runs)
		return 0;
	if (request == PERF_EVENT_IOC_SET_OUTPUT && is_known((int)(long)argument) &&
	    descriptors[(int)(long)argument].is_tied)
		return 0;
	if (request == PERF_EVENT_IOC_SET_OUTPUT && has("linux-7.3") && is_known(descriptor) &&
	    descriptors[descriptor].follows_to_any_cpu) {
		errno = EINVAL;
		return -1;
	}
	return REAL(ioctl)(descriptor, request, argument);
}

static unsigned counter_count(void)
{
	return (unsigned)strtol(getenv("PRETEND_COUNTERS") ?: "8", NULL, 10);
}

/* The kernel checks that a group fits without regard to what is pinned, and then never runs it. */
static void read_scripted(int descriptor, uint64_t *words)
{
	enum { ENABLED = 1, RUNNING, MEMBERS, NANOSECONDS = 1000000 };
	bool runs = descriptors[descriptor].slowdown &&
		    descriptors[descriptor].counters + has("watchdog") <= counter_count();

	for (unsigned i = 0; i < descriptors[descriptor].members; i++)
		words[descriptors[descriptor].is_group ? MEMBERS + 2 * i : 0] =
			runs ? descriptors[descriptor].counts[i] : 0;
	words[ENABLED] = NANOSECONDS;
	words[RUNNING] = runs ? NANOSECONDS / descriptors[descriptor].slowdown : 0;
}

ssize_t read(int descriptor, void *buffer, size_t size)
{
	enum { VALUE, ENABLED, RUNNING, WORDS };
	ssize_t length = REAL(read)(descriptor, buffer, size);
	uint64_t words[WORDS];

	if (length > 0 && is_known(descriptor) && descriptors[descriptor].is_scripted) {
		read_scripted(descriptor, buffer);
		return length;
	}
	if (length < (ssize_t)sizeof(words) || !is_known(descriptor) || !descriptors[descriptor].is_hardware)
		return length;

	unsigned slowdown = descriptors[descriptor].slowdown;
	memcpy(words, buffer, sizeof(words));
	words[VALUE] = slowdown ? words[VALUE] / slowdown : 0;
	words[RUNNING] = slowdown ? words[RUNNING] / slowdown : 0;
	memcpy(buffer, words, sizeof(words));
	return length;
}

static bool is_for_small_cores(const struct perf_event_attr *event)
{
	return (event->type < PERF_TYPE_RAW ? event->config >> 32 : event->type) == SMALL_CORES;
}

static int refusal_by_kernel(const struct perf_event_attr *event)
{
	enum { READ_FORMAT_LOST = 1 << 4 };

	/* Debian's patch, at perf_event_paranoid 3. */
	if (has("forbidden"))
		return EACCES;
	if (has("linux-5.4") &&
	    (event->read_format & READ_FORMAT_LOST || event->build_id || event->text_poke))
		return EINVAL;
	return has("no-mmap2") && event->mmap2 ? EINVAL : 0;
}

static int refusal_by_pmu(const struct perf_event_attr *event, int cpu)
{
	bool excludes = event->exclude_guest || event->exclude_host || event->exclude_kernel ||
			event->exclude_user || event->exclude_hv;

	/* x86_pmu_hw_config without an APIC, as in many virtual machines. */
	if (has("no-interrupt") && event->sample_period)
		return EOPNOTSUPP;
	/* m1_pmu_set_event_filter. */
	if (has("apple") && !event->exclude_guest)
		return EOPNOTSUPP;
	/* Precise events are forwarded to IBS, which has PERF_PMU_CAP_NO_EXCLUDE. */
	if (has("amd") && event->precise_ip > 2)
		return EOPNOTSUPP;
	if (has("amd") && (event->precise_ip || event->type == IBS_OP) && excludes)
		return EINVAL;
	/* x86_pmu_event_init. CPU 0 is the large core, and CPU 1 the small one. */
	if (has("hybrid") && cpu >= 0 && cpu != is_for_small_cores(event))
		return ENOENT;
	return has("small-cores-offline") && is_for_small_cores(event) ? ENOENT : 0;
}

static unsigned slowdown_of(const struct perf_event_attr *event)
{
	if (has("no-free-counter"))
		return 0;
	if (has("only-large-cores") && is_for_small_cores(event))
		return 0;
	/* Small cores have fewer counters. */
	return !has("multiplexed") ? 1 : is_for_small_cores(event) ? 4 : 2;
}

static bool is_share_of_slots(const struct perf_event_attr *event)
{
	return event->type == PERF_TYPE_RAW && (event->config & ~0x700ULL) == 0x8000;
}

/* Returns an errno if the group cannot take the event, as in intel_pmu_hw_config and validate_group. */
static int add_scripted(const struct perf_event_attr *event, int descriptor, int leader)
{
	bool is_slots = event->type == PERF_TYPE_RAW && event->config == 0x400;
	bool takes_counter = !is_slots && !is_share_of_slots(event);
	__typeof__(&descriptors[0]) group = &descriptors[leader >= 0 ? leader : descriptor];
	char key[40];

	snprintf(key, sizeof(key), " %x:%llx=", event->type, (unsigned long long)event->config);
	const char *count = strstr(getenv("PRETEND_COUNTS") ?: "", key);

	if (!count)
		return ENOENT;
	if ((is_share_of_slots(event) && !group->is_slots) || group->members == MOST_MEMBERS ||
	    group->counters + takes_counter > counter_count())
		return EINVAL;
	group->is_scripted = true;
	group->is_group = event->read_format & PERF_FORMAT_GROUP;
	group->is_slots |= is_slots && leader < 0;
	group->counters += takes_counter;
	group->counts[group->members++] = strtoull(count + strlen(key), NULL, 16);
	return 0;
}

static long open_event(const struct perf_event_attr *asked, pid_t tid, int cpu, int leader,
		       unsigned long flags)
{
	struct perf_event_attr event = *asked;
	bool is_hardware = event.type == PERF_TYPE_HARDWARE || event.type == PERF_TYPE_HW_CACHE ||
			   event.type == PERF_TYPE_RAW || event.type >= FIRST_MADE_UP_TYPE;
	/* The flags are checked first. */
	int refusal = flags >> 4	       ? EINVAL :
		      refusal_by_kernel(asked) ?:
		      is_hardware	       ? refusal_by_pmu(asked, cpu) :
						 0;

	if (refusal) {
		errno = refusal;
		return -1;
	}
	if (is_hardware) {
		event.type = PERF_TYPE_SOFTWARE;
		event.config = PERF_COUNT_SW_CPU_CLOCK;
		event.config1 = event.precise_ip = 0;
	}
	/* A clock has no branches. An empty list of them looks the same as an empty stack. */
	if (has("empty-branches") && event.sample_type & PERF_SAMPLE_BRANCH_STACK) {
		event.sample_type ^= PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_STACK_USER;
		event.branch_sample_type = event.sample_stack_user = 0;
	}
	if (cpu >= REAL_CPUS) {
		event.disabled = 1;
		event.enable_on_exec = 0;
	}

	bool is_tied = is_hardware && has("hybrid") && cpu < 0;
	if (is_tied)
		cpu = is_for_small_cores(asked);

	long descriptor = REAL(syscall)(SYS_perf_event_open, &event, tid,
					cpu < REAL_CPUS ? cpu : REAL_CPUS - 1, leader, flags);
	if (is_known((int)descriptor)) {
		descriptors[descriptor].never_runs = cpu >= REAL_CPUS;
		descriptors[descriptor].is_tied = is_tied;
		descriptors[descriptor].follows_to_any_cpu = event.inherit && cpu < 0;
		descriptors[descriptor].slowdown = slowdown_of(asked);
		descriptors[descriptor].is_hardware = is_hardware &&
						      event.read_format & PERF_FORMAT_TOTAL_TIME_RUNNING &&
						      !(event.read_format & PERF_FORMAT_GROUP);
		refusal = is_hardware && getenv("PRETEND_COUNTS") ?
				  add_scripted(asked, (int)descriptor, leader) :
				  0;
	}
	if (refusal) {
		close((int)descriptor);
		errno = refusal;
		return -1;
	}
	return descriptor;
}

long syscall(long number, ...)
{
	void *words[6];
	va_list rest;

	va_start(rest, number);
	for (size_t i = 0; i < 6; i++)
		words[i] = va_arg(rest, void *);
	va_end(rest);
	if (number == SYS_perf_event_open)
		return open_event(words[0], (pid_t)(long)words[1], (int)(long)words[2], (int)(long)words[3],
				  (unsigned long)words[4]);
	return REAL(syscall)(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

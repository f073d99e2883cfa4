#include "capture/refusal.h"

#include <errno.h>
#include <glob.h>
#include <inttypes.h>
#include <linux/capability.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "capture/event_open.h"
#include "capture/proc.h"
#include "events/pmu.h"

enum { SECCOMP_FILTERING = 2, DEFAULT_PARANOID_LEVEL = 2 };

static bool is_in_user_namespace(void)
{
	char map[256];

	return proc_read(map, sizeof(map), "/proc/self/uid_map") && !strstr(map, "4294967295");
}

bool rights_include(unsigned capability)
{
	uint64_t capabilities = 0;

	proc_status_number(getpid(), "CapEff", &capabilities);
	return capabilities >> capability & 1 && !is_in_user_namespace();
}

bool rights_include_monitoring(void)
{
	return rights_include(CAP_PERFMON) || rights_include(CAP_SYS_ADMIN);
}

int rights_paranoid_level(void)
{
	if (rights_include_monitoring())
		return -1;
	return (int)proc_kernel_setting("perf_event_paranoid", DEFAULT_PARANOID_LEVEL);
}

static bool machine_has_core_pmu(void)
{
	AUTO_FREE char *pattern =
		format_string("%s/bus/event_source/devices/{cpu,cpum_cf,*/cpus}", sysfs_root());
	glob_t found;
	bool exists = !glob(pattern, GLOB_BRACE, NULL, &found);

	globfree(&found);
	return exists;
}

/* The kernel checks the flags before any right, so only a filter answers bad ones with anything else. */
static bool is_blocked_by_seccomp(void)
{
	struct perf_event_attr attribute = { .size = sizeof(attribute) };
	uint64_t mode = 0;

	proc_status_number(getpid(), "Seccomp", &mode);
	return mode == SECCOMP_FILTERING && event_open_once(&attribute, 0, -1, -1, 1UL << 31) != -EINVAL;
}

static char *paranoid_cause(const char *what, int needed)
{
	return format_string("kernel.perf_event_paranoid is %d, and %s needs %d or less; run "
			     "'sysctl kernel.perf_event_paranoid=%d' as root, or get CAP_PERFMON",
			     rights_paranoid_level(), what, needed, needed);
}

static bool belongs_to_other_user(pid_t tid)
{
	uint64_t owner;

	return tid > 0 && proc_status_number(tid, "Uid", &owner) && owner != getuid();
}

/* Above 2, the kernels of Debian and Ubuntu refuse every event, also to CAP_PERFMON. Others behave as at 2. */
static char *cause_of_total_ban(void)
{
	int64_t level = proc_kernel_setting("perf_event_paranoid", DEFAULT_PARANOID_LEVEL);
	struct perf_event_attr harmless = { .type = PERF_TYPE_SOFTWARE,
					    .exclude_kernel = 1,
					    .exclude_hv = 1 };

	if (level <= DEFAULT_PARANOID_LEVEL || rights_include(CAP_SYS_ADMIN) || event_try(harmless) != EACCES)
		return NULL;
	return format_string("kernel.perf_event_paranoid is %" PRId64
			     ", and any measuring needs 2 or less; run "
			     "'sysctl kernel.perf_event_paranoid=2' as root, or get CAP_SYS_ADMIN",
			     level);
}

static char *permission_cause(const struct perf_event_attr *attribute, pid_t tid)
{
	int level = rights_paranoid_level();

	if (tid < 0 && level > 0)
		return paranoid_cause("measuring whole CPUs", 0);
	if (!rights_include_monitoring() && belongs_to_other_user(tid))
		return format_string(
			"thread %d belongs to another user; run as that user, or get CAP_PERFMON", tid);
	if (level > 1 && (!attribute->exclude_kernel || attribute->sample_type & PERF_SAMPLE_PHYS_ADDR))
		return paranoid_cause("measuring the kernel", 1);
	if (attribute->namespaces && !rights_include_monitoring())
		return copy_string("--namespaces needs CAP_PERFMON");
	if (level > -1 && attribute->type == PERF_TYPE_TRACEPOINT)
		return paranoid_cause("reading a tracepoint's data", -1);
	if (!rights_include_monitoring())
		return copy_string("it needs CAP_PERFMON, or the right to trace that process");
	return copy_string(
		"the kernel forbids it even with CAP_PERFMON: look for lockdown or a security module");
}

static bool needs_core_pmu(const struct perf_event_attr *attribute)
{
	return attribute->type == PERF_TYPE_HARDWARE || attribute->type == PERF_TYPE_HW_CACHE ||
	       attribute->type == PERF_TYPE_RAW;
}

static char *support_cause(int code, const struct perf_event_attr *attribute)
{
	if (needs_core_pmu(attribute) && !machine_has_core_pmu())
		return copy_string("this machine has no PMU, as is usual for a virtual one; "
				   "software events such as cpu-clock work");
	if (code != ENOENT && attribute->sample_type & PERF_SAMPLE_BRANCH_STACK)
		return copy_string("it cannot record branches here: -b, -j and --call-graph lbr need a "
				   "hardware event, on a CPU with such branch records");
	if (code != ENOENT && attribute->precise_ip)
		return copy_string("it cannot be that precise here; use fewer 'p' modifiers, or :P");
	if (code == EOPNOTSUPP && attribute->sample_period)
		return copy_string("its PMU can count but not sample; try 'brisk stat', or -e cpu-clock");
	return copy_string("this machine does not have that event; see 'brisk list'");
}

/* On AMD, precise events go to IBS, which samples both spaces or neither. */
static bool needs_both_spaces(const struct perf_event_attr *attribute)
{
	AUTO_FREE char *type = file_read_line("%s/bus/event_source/devices/ibs_op/type", sysfs_root());

	return type && (attribute->precise_ip || attribute->type == strtoul(type, NULL, 10));
}

static char *invalid_cause(const struct perf_event_attr *attribute, pid_t tid)
{
	int64_t most = proc_kernel_setting("perf_event_max_sample_rate", INT64_MAX);

	if (attribute->freq && attribute->sample_freq > (uint64_t)most)
		return format_string("the frequency is above kernel.perf_event_max_sample_rate, %" PRId64,
				     most);
	if (needs_both_spaces(attribute) && (attribute->exclude_kernel || attribute->exclude_user))
		return copy_string(
			"AMD's IBS cannot tell user from kernel space: leave out :u and :k, or the 'p'");
	if (needs_both_spaces(attribute) && rights_paranoid_level() > 1)
		return paranoid_cause("AMD's IBS, which cannot leave out the kernel,", 1);
	if (attribute->type == PERF_TYPE_BREAKPOINT)
		return copy_string("the CPU cannot watch that address with that length and kind of access");
	if (attribute->sample_type & PERF_SAMPLE_BRANCH_STACK || attribute->precise_ip)
		return support_cause(EINVAL, attribute);
	if (attribute->type >= PERF_TYPE_MAX && attribute->sample_period)
		return copy_string("its PMU refuses these settings; it may only count, with 'brisk stat'");
	if (attribute->type >= PERF_TYPE_MAX && tid >= 0)
		return copy_string("its PMU refuses these settings; it may only count whole CPUs, with -a");
	return copy_string("the kernel refuses these settings, or the group does not fit the PMU");
}

static char *descriptor_cause(void)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	return format_string("it takes a descriptor for each event, thread and CPU, and the limit is %ju; "
			     "raise 'ulimit -Hn', or measure less",
			     (uintmax_t)limit.rlim_max);
}

static char *cause_of(int code, const struct perf_event_attr *attribute, pid_t tid)
{
	if (is_blocked_by_seccomp())
		return copy_string("a seccomp filter blocks perf_event_open; in a container, add "
				   "--cap-add PERFMON or --security-opt seccomp=unconfined");
	switch (code) {
	case EACCES:
	case EPERM:
		return cause_of_total_ban() ?: permission_cause(attribute, tid);
	case ENOENT:
	case ENODEV:
	case ENXIO:
	case EOPNOTSUPP:
		return support_cause(code, attribute);
	case EINVAL:
		return invalid_cause(attribute, tid);
	case EMFILE:
		return descriptor_cause();
	case ENOSYS:
		return copy_string("this kernel was built without CONFIG_PERF_EVENTS");
	case ESRCH:
		return copy_string("the process has ended");
	case EBUSY:
		return copy_string("another profiler has the PMU to itself");
	case ENOSPC:
		return copy_string("the CPU has no free breakpoint register");
	case EOVERFLOW:
		return copy_string("the stack depth is above kernel.perf_event_max_stack");
	case E2BIG:
		return copy_string(
			"it uses a setting that is newer than this kernel, or its group is too large");
	default:
		return copy_string(strerror(code));
	}
}

struct error *refusal_explain(int code, const char *name, const struct perf_event_attr *attribute, pid_t tid)
{
	AUTO_FREE char *cause = cause_of(code, attribute, tid);
	struct error *error = error_create("cannot open %s: %s", name, cause);

	error->system_code = code;
	return error;
}

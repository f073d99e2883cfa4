#include "capture/target.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <mntent.h>
#include <sched.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash_table.h"
#include "base/linkage.h"
#include "base/number_ranges.h"
#include "capture/proc.h"
#include "capture/refusal.h"

enum { CPU_LIMIT = 65535, CPU_SETS = 8, SPARE_DESCRIPTORS = 24 };

bool cpu_list_contains(const struct cpu_list *cpus, int cpu)
{
	VECTOR_FOR_EACH (listed, cpus)
		if (*listed == cpu)
			return true;
	return false;
}

struct error *cpu_list_parse(struct cpu_list *cpus, const char *text)
{
	CLEANUP(number_ranges_deinit) struct number_ranges ranges = { 0 };
	uint32_t last = 0;

	TRY(number_ranges_parse(&ranges, text));
	VECTOR_FOR_EACH (range, &ranges)
		last = MAXIMUM(last, range->last);
	if (last >= CPU_LIMIT)
		return error_usage("there is no CPU %u", last);
	for (uint32_t cpu = 0; cpu <= last; cpu++)
		if (number_ranges_contain(&ranges, cpu))
			VECTOR_PUSH(cpus, (int)cpu);
	return NULL;
}

struct error *cpu_list_add_online(struct cpu_list *cpus)
{
	AUTO_FREE char *online = file_read_line("/sys/devices/system/cpu/online");

	if (online)
		return cpu_list_parse(cpus, online);
	for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_ONLN); cpu++)
		VECTOR_PUSH(cpus, cpu);
	return NULL;
}

static struct error *choose_cpus(struct target *target, const char *wanted)
{
	struct cpu_list online = { 0 };

	if (!wanted)
		return cpu_list_add_online(&target->cpus);

	struct error *error = cpu_list_parse(&target->cpus, wanted) ?: cpu_list_add_online(&online);
	VECTOR_FOR_EACH (cpu, &target->cpus)
		if (!error && !cpu_list_contains(&online, *cpu))
			error = error_usage("CPU %d is not online", *cpu);
	if (!error && !target->cpus.count)
		error = error_usage("the list is empty");
	VECTOR_DEINIT(&online);
	return error_prefix(error, "-C %s", wanted);
}

void target_add_thread(struct target *target, pid_t pid, pid_t tid)
{
	VECTOR_PUSH(&target->threads, (struct target_thread){ pid, tid });
}

static void add_process(struct target *target, pid_t pid)
{
	struct pid_list tids = { 0 };

	proc_list_threads(pid, &tids);
	VECTOR_FOR_EACH (tid, &tids)
		target_add_thread(target, pid, *tid);
	VECTOR_DEINIT(&tids);
}

/* A user's process may be closed to that user, as ssh-agent is. The kernel guards this link alike. */
static bool may_measure(pid_t pid)
{
	AUTO_FREE char *path = format_string("/proc/%d/ns/mnt", pid);
	char first;

	return readlink(path, &first, 1) >= 0 || errno != EACCES || rights_include_monitoring();
}

static struct error *add_listed(struct target *target, const struct string_list *list, bool whole_process)
{
	const char *kind = whole_process ? "process" : "thread";

	VECTOR_FOR_EACH (text, list) {
		uint64_t tid, pid;

		if (!text_to_unsigned(*text, 10, &tid) || !tid || tid > INT_MAX)
			return error_usage("'%s' is not a %s id", *text, kind);
		if (!proc_status_number((pid_t)tid, "Tgid", &pid))
			target->ended = (pid_t)tid;
		else if (whole_process)
			add_process(target, (pid_t)pid);
		else
			target_add_thread(target, (pid_t)pid, (pid_t)tid);
	}
	return target->ended && !target->threads.count ?
		       error_create("there is no %s %d", kind, target->ended) :
		       NULL;
}

/* Neither we nor our command count, although we may descend from the target. */
static void find_descendants(struct target *target, bool includes)
{
	CLEANUP(hash_table_deinit) struct hash_table family = { 0 };
	VECTOR(struct target_thread) others = { 0 }; /* a pid and its parent's */
	struct pid_list pids = { 0 };
	struct task_status status;

	VECTOR_FOR_EACH (thread, &target->threads)
		hash_table_put(&family, (uint32_t)thread->pid, target);
	proc_list_processes(&pids);
	VECTOR_FOR_EACH (pid, &pids)
		if (*pid != getpid() && proc_task_status(*pid, *pid, &status) && status.state != 'Z')
			VECTOR_PUSH(&others, (struct target_thread){ *pid, status.parent_pid });
	for (size_t known = 0; known != family.count;) {
		known = family.count;
		VECTOR_FOR_EACH (other, &others) {
			if (hash_table_get(&family, (uint32_t)other->pid) ||
			    !hash_table_get(&family, (uint32_t)other->tid))
				continue;
			hash_table_add(&family, (uint32_t)other->pid, target);
			if (includes && may_measure(other->pid))
				add_process(target, other->pid);
			else
				target->left_out_descendants++;
		}
	}
	VECTOR_DEINIT(&others);
	VECTOR_DEINIT(&pids);
}

static struct error *add_user(struct target *target, const char *name)
{
	uid_t named = 0;
	bool is_name = user_find(name, &named, NULL);
	struct pid_list pids = { 0 };
	uint64_t uid = named, owner;

	if (!is_name && !text_to_unsigned(name, 10, &uid))
		return error_usage("there is no user '%s'", name);
	proc_list_processes(&pids);
	VECTOR_FOR_EACH (pid, &pids)
		if (*pid != getpid() && proc_status_number(*pid, "Uid", &owner) && owner == uid &&
		    may_measure(*pid))
			add_process(target, *pid);
	VECTOR_DEINIT(&pids);
	return target->threads.count ? NULL :
				       error_create("user '%s' runs no process that you may measure", name);
}

static int compare_threads(const void *left, const void *right)
{
	const struct target_thread *a = left, *b = right;

	return COMPARE(a->pid, b->pid) ?: COMPARE(a->tid, b->tid);
}

/* A thread that was named twice would be counted twice. */
static void remove_repeats(struct target *target)
{
	size_t kept = 0;

	VECTOR_SORT(&target->threads, compare_threads);
	VECTOR_FOR_EACH (thread, &target->threads)
		if (!kept || target->threads.items[kept - 1].tid != thread->tid)
			target->threads.items[kept++] = *thread;
	target->threads.count = kept;
}

static void add_affinity(cpu_set_t allowed[CPU_SETS], pid_t tid)
{
	cpu_set_t own[CPU_SETS];

	if (!sched_getaffinity(tid, sizeof(own), own))
		CPU_OR_S(sizeof(own), allowed, allowed, own);
}

/* A command inherits our own affinity. */
static void find_usual_cpus(struct target *target)
{
	cpu_set_t allowed[CPU_SETS] = { 0 };

	if (!target->is_system_wide && !target->is_attached)
		add_affinity(allowed, 0);
	VECTOR_FOR_EACH (thread, &target->threads)
		add_affinity(allowed, thread->tid);
	VECTOR_FOR_EACH (cpu, &target->cpus)
		if (CPU_ISSET_S(*cpu, sizeof(allowed), allowed))
			VECTOR_PUSH(&target->usual_cpus, *cpu);
	if (!target->usual_cpus.count)
		VECTOR_FOR_EACH (cpu, &target->cpus)
			VECTOR_PUSH(&target->usual_cpus, *cpu);
}

struct error *target_init(struct target *target, const struct target_options *options, bool has_command)
{
	bool has_tasks = options->pids.count || options->tids.count;

	*target = (struct target){ .has_cpu_list = options->cpus, .is_attached = has_tasks || options->user };
	target->is_system_wide = !target->is_attached && (options->all_cpus || options->cpus || !has_command);
	if (has_tasks && options->user)
		return error_usage("-u cannot be combined with -p or -t");
	if (options->includes_descendants && !options->pids.count)
		return error_usage("--tree needs -p");
	TRY(choose_cpus(target, options->cpus));
	TRY(add_listed(target, &options->pids, true));
	if (options->pids.count)
		find_descendants(target, options->includes_descendants);
	TRY(add_listed(target, &options->tids, false));
	if (options->user)
		TRY(add_user(target, options->user));
	remove_repeats(target);
	find_usual_cpus(target);
	return NULL;
}

/* Counts the threads that the list lacks. Unless `only_count`, the present list then replaces it. */
static size_t take_new_threads(struct target *target, const struct target_options *options, bool only_count)
{
	CLEANUP(target_deinit) struct target present = { 0 };
	size_t count = 0;

	if (!(options->pids.count || options->user) || error_discard(target_init(&present, options, true)))
		return 0;
	VECTOR_FOR_EACH (thread, &present.threads)
		count += !bsearch(thread, target->threads.items, target->threads.count, sizeof(*thread),
				  compare_threads);
	if (count && !only_count) {
		target_deinit(target);
		*target = present;
		present = (struct target){ 0 };
	}
	return count;
}

/* Otherwise the want of descriptors would show later, as a binary or a list of symbols that cannot be read. */
static struct error *open_leaving_descriptors(struct target_opener opener)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max - MINIMUM(limit.rlim_max / 2, SPARE_DESCRIPTORS);
	setrlimit(RLIMIT_NOFILE, &limit);

	struct error *error = opener.open(opener.context);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
	return error;
}

struct error *target_open(struct target *target, const struct target_options *options,
			  struct target_opener opener, struct notes *notes)
{
	enum { MOST_TRIES = 10 };

	if (target->ended)
		notes_add(notes, "%d has ended, and is left out", target->ended);
	for (int tries = 1;; tries++) {
		TRY(open_leaving_descriptors(opener));
		size_t new_threads =
			target->threads.count ? take_new_threads(target, options, tries == MOST_TRIES) : 0;

		if (new_threads && tries == MOST_TRIES)
			notes_add(
				notes,
				"threads kept starting while the events were being opened, and %zu of them may be "
				"left out; -a misses none",
				new_threads);
		if (!new_threads || tries == MOST_TRIES)
			return NULL;
		opener.close(opener.context);
	}
}

void target_deinit(struct target *target)
{
	VECTOR_DEINIT(&target->cpus);
	VECTOR_DEINIT(&target->usual_cpus);
	VECTOR_DEINIT(&target->threads);
}

bool target_is_alive(const struct target *target)
{
	struct task_status status;

	VECTOR_FOR_EACH (thread, &target->threads)
		if (proc_task_status(thread->pid, thread->tid, &status) && status.state != 'Z' &&
		    status.state != 'X')
			return true;
	return false;
}

char *cgroup_root(void)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	struct mntent entry;
	char text[2 * PATH_MAX], *root = NULL;

	while (mounts && getmntent_r(mounts, &entry, text, sizeof(text))) {
		/* A version 1 hierarchy takes the controller away from the unified one. */
		bool is_version_1 = text_equal(entry.mnt_type, "cgroup") && hasmntopt(&entry, "perf_event");

		if (is_version_1 || (!root && text_equal(entry.mnt_type, "cgroup2"))) {
			free(root);
			root = copy_string(entry.mnt_dir);
		}
	}
	if (mounts)
		endmntent(mounts);
	return root;
}

struct error *cgroup_open(const char *name, int *descriptor)
{
	AUTO_FREE char *root = cgroup_root();

	if (!root)
		return error_create("cannot use cgroup '%s': no cgroup file system is mounted", name);

	AUTO_FREE char *path = format_string("%s/%s", root, name);
	*descriptor = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return *descriptor < 0 ? error_create("cannot use cgroup '%s': %s: %s", name, path, strerror(errno)) :
				 NULL;
}

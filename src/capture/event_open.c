#include "capture/event_open.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "capture/refusal.h"
#include "perfdata/format.h"

/* What we can do without, newest first. A kernel or PMU that lacks one answers with EINVAL. */
static const struct perf_event_attr optional_features[] = {
	{ .read_format = READ_FORMAT_LOST }, /* Linux 6.0 */
	{ .build_id = 1 }, /* 5.12 */
	{ .text_poke = 1 }, /* 5.9 */
	{ .branch_sample_type = PERF_SAMPLE_BRANCH_HW_INDEX }, /* 5.7 */
	{ .ksymbol = 1, .bpf_event = 1 }, /* 5.1 */
	{ .branch_sample_type = PERF_SAMPLE_BRANCH_NO_FLAGS | PERF_SAMPLE_BRANCH_NO_CYCLES }, /* 4.5 */
	{ .mmap2 = 1, .comm_exec = 1 }, /* 3.16 */
	{ .exclude_guest = 1 }, /* some PMUs, such as AMD's IBS, have no such filter */
};

enum { GUEST_FILTER = COUNT_OF(optional_features) - 1 };

/* Returns whether the attribute had any of the feature's bits. */
static bool remove_feature(struct perf_event_attr *attribute, const struct perf_event_attr *feature)
{
	uint8_t *bytes = (uint8_t *)attribute, removed = 0;

	for (size_t i = 0; i < sizeof(*feature); i++) {
		uint8_t bits = ((const uint8_t *)feature)[i];

		removed |= bytes[i] & bits;
		bytes[i] &= (uint8_t)~bits;
	}
	return removed;
}

static void remove_features(struct perf_event_attr *attribute, uint32_t features)
{
	for (size_t i = 0; i < COUNT_OF(optional_features); i++)
		if (features >> i & 1)
			remove_feature(attribute, &optional_features[i]);
}

int event_open_once(const struct perf_event_attr *attribute, pid_t tid, int cpu, int leader,
		    unsigned long flags)
{
	long result;

	do
		result = syscall(SYS_perf_event_open, attribute, tid, cpu, leader,
				 flags | PERF_FLAG_FD_CLOEXEC);
	while (result < 0 && errno == EINTR);
	return result < 0 ? -errno : (int)result;
}

/* Apple's PMU insists on that filter, and others have none. */
int event_try(struct perf_event_attr attribute)
{
	attribute.size = sizeof(attribute);
	attribute.disabled = attribute.exclude_guest = 1;

	AUTO_CLOSE int descriptor = event_open_once(&attribute, 0, -1, -1, 0);
	if (descriptor == -EINVAL) {
		attribute.exclude_guest = 0;
		descriptor = event_open_once(&attribute, 0, -1, -1, 0);
	}
	return MAXIMUM(-descriptor, 0);
}

/* One event on its way to being open. */
struct attempt {
	struct event_opener *opener;
	const struct open_request *request;
	struct opened_event *opened;
	int cgroup; /* or -1 */
	size_t leader_position;
	/* Where it is opened next. */
	pid_t tid;
	int cpu, leader;
};

static int try_open(const struct attempt *attempt)
{
	bool in_cgroup = attempt->cgroup >= 0;

	return event_open_once(attempt->request->attribute, in_cgroup ? attempt->cgroup : attempt->tid,
			       attempt->cpu, attempt->leader, in_cgroup ? PERF_FLAG_PID_CGROUP : 0);
}

typedef int way_to_open(const struct attempt *attempt);

static int try_each_precision(const struct attempt *attempt, way_to_open *try)
{
	struct perf_event_attr *attribute = attempt->request->attribute;
	unsigned wanted = attribute->precise_ip;
	int result = try(attempt);

	while (result < 0 && result != -ESRCH && attribute->precise_ip) {
		attribute->precise_ip--;
		result = try(attempt);
	}
	if (result < 0)
		attribute->precise_ip = wanted & 3;
	return result;
}

static int try_with_features_as_they_are(const struct attempt *attempt)
{
	return attempt->request->precision == PRECISION_IF_FREE ? try_each_precision(attempt, try_open) :
								  try_open(attempt);
}

static int try_without(const struct attempt *attempt, const struct perf_event_attr *wanted, uint32_t features)
{
	*attempt->request->attribute = *wanted;
	remove_features(attempt->request->attribute, features);
	return try_with_features_as_they_are(attempt);
}

/* EINVAL does not say which feature is meant. So they go until it opens, and then each is tried again. */
static int try_without_refused_features(const struct attempt *attempt)
{
	struct perf_event_attr *attribute = attempt->request->attribute, wanted = *attribute;
	int result = try_with_features_as_they_are(attempt);
	uint32_t removed = 0;

	for (size_t i = 0; result == -EINVAL && i < COUNT_OF(optional_features); i++) {
		if ((i == GUEST_FILTER && attempt->request->insists_on_host) ||
		    !remove_feature(attribute, &optional_features[i]))
			continue;
		removed |= 1U << i;
		result = try_with_features_as_they_are(attempt);
	}
	/* The last that went is known to be refused. Each try is closed, for it may hold a counter that the next needs. */
	for (uint32_t feature = 1; result >= 0 && 2 * feature <= removed; feature *= 2) {
		if (!(removed & feature))
			continue;
		close(result);
		result = try_without(attempt, &wanted, removed & ~feature);
		if (result >= 0)
			removed &= ~feature;
		else
			result = try_without(attempt, &wanted, removed);
	}
	if (result < 0)
		*attribute = wanted;
	else
		attempt->opener->missing_features |= removed & ~(1U << GUEST_FILTER);
	return result;
}

static int try_without_features(const struct attempt *attempt)
{
	return attempt->request->precision == PRECISION_HIGHEST ?
		       try_each_precision(attempt, try_without_refused_features) :
		       try_without_refused_features(attempt);
}

static int try_user_space_only(const struct attempt *attempt, int refusal)
{
	struct perf_event_attr *attribute = attempt->request->attribute, wanted = *attribute;

	/* A tracepoint would open, and then hardly ever fire. */
	if (attribute->exclude_user || rights_paranoid_level() < 2 ||
	    (attribute->type == PERF_TYPE_TRACEPOINT && !attribute->exclude_kernel))
		return refusal;
	attribute->exclude_hv |= !attribute->exclude_kernel;
	attribute->exclude_kernel = 1;
	/* Newer kernels want this said too. */
	attribute->exclude_callchain_kernel = !!(attribute->sample_type & PERF_SAMPLE_CALLCHAIN);

	int result = try_without_features(attempt);
	if (result < 0) {
		/* The refusal then speaks of what is in the way besides kernel space. */
		if (result != -EACCES && result != -EPERM)
			*attribute = wanted;
		return result;
	}
	if (wanted.exclude_kernel)
		return result;
	attempt->opened->is_narrowed_to_user = true;
	notes_add(attempt->opener->notes,
		  "kernel space is left out, because kernel.perf_event_paranoid is %d; 1 would allow it",
		  rights_paranoid_level());
	return result;
}

/* Only the first descriptor may change the attribute: all must write the same layout. */
static int open_descriptor(const struct attempt *attempt)
{
	if (attempt->opened->descriptors.count)
		return try_open(attempt);

	int result = try_without_features(attempt);
	return result == -EACCES || result == -EPERM ? try_user_space_only(attempt, result) : result;
}

/* Members are opened in their leader's order, so the search goes on where it ended. */
static bool find_leader(struct attempt *attempt)
{
	const struct opened_event *leader = attempt->request->leader;

	attempt->leader = -1;
	for (size_t tried = 0; leader && tried < leader->descriptors.count; tried++) {
		size_t position = (attempt->leader_position + tried) % leader->descriptors.count;
		const struct event_descriptor *candidate = &leader->descriptors.items[position];

		if (candidate->cpu == attempt->cpu && candidate->tid == attempt->tid) {
			attempt->leader_position = position;
			attempt->leader = candidate->descriptor;
			return true;
		}
	}
	return !leader;
}

static struct error *open_at(struct attempt *attempt, int cpu, pid_t tid)
{
	const struct open_request *request = attempt->request;

	attempt->cpu = cpu;
	attempt->tid = tid;
	if (!find_leader(attempt))
		return NULL;

	struct event_descriptor opened = { open_descriptor(attempt), cpu, tid, 0 };
	if (opened.descriptor == -ESRCH)
		return NULL;
	if (opened.descriptor < 0)
		return refusal_explain(-opened.descriptor, request->name, request->attribute, tid);
	ioctl(opened.descriptor, PERF_EVENT_IOC_ID, &opened.id);
	VECTOR_PUSH(&attempt->opened->descriptors, opened);
	if (request->filter && ioctl(opened.descriptor, PERF_EVENT_IOC_SET_FILTER, request->filter))
		return error_system(errno, "the kernel refuses the filter '%s' on %s", request->filter,
				    request->name);
	return NULL;
}

static struct error *open_on_cpu(struct attempt *attempt, int cpu)
{
	const struct target *target = attempt->opener->target;

	if (target->is_system_wide || attempt->request->is_per_cpu_only)
		return open_at(attempt, cpu, -1);
	VECTOR_FOR_EACH (thread, &target->threads)
		TRY(open_at(attempt, cpu, thread->tid));
	return NULL;
}

static struct error *open_everywhere(struct attempt *attempt)
{
	const struct target *target = attempt->opener->target;
	const struct open_request *request = attempt->request;
	const struct cpu_list *covered = request->cpus && request->cpus->count ? request->cpus : NULL;
	bool has_cpu = false;

	if (attempt->opener->threads_on_any_cpu && !target->is_system_wide && !target->has_cpu_list &&
	    !request->is_per_cpu_only) {
		has_cpu = true;
		TRY(open_on_cpu(attempt, -1));
	} else {
		VECTOR_FOR_EACH (cpu, &target->cpus) {
			if (covered && !cpu_list_contains(covered, *cpu))
				continue;
			has_cpu = true;
			TRY(open_on_cpu(attempt, *cpu));
		}
	}
	if (!has_cpu)
		return error_system(ENODEV, "cannot open %s on any of the chosen CPUs", request->name);
	if (!attempt->opened->descriptors.count)
		return refusal_explain(ESRCH, request->name, request->attribute, 0);
	return NULL;
}

struct error *event_open(struct event_opener *opener, const struct open_request *request,
			 struct opened_event *out)
{
	AUTO_CLOSE int cgroup = -1;

	*out = (struct opened_event){ 0 };
	if (request->cgroup && !opener->target->is_system_wide)
		return error_usage("a cgroup is measured on whole CPUs: add -a or -C");
	if (request->cgroup)
		TRY(cgroup_open(request->cgroup, &cgroup));
	remove_features(request->attribute, opener->missing_features);

	struct attempt attempt = { .opener = opener, .request = request, .opened = out, .cgroup = cgroup };
	struct error *error = open_everywhere(&attempt);
	if (error)
		opened_event_close(out);
	return error;
}

bool event_error_is_unsupported(const struct error *error)
{
	int code = error ? error->system_code : 0;

	return code == ENOENT || code == ENODEV || code == ENXIO || code == EOPNOTSUPP;
}

void opened_event_control(const struct opened_event *event, unsigned long request)
{
	VECTOR_FOR_EACH (opened, &event->descriptors)
		ioctl(opened->descriptor, request, 0);
}

void opened_event_close(struct opened_event *event)
{
	VECTOR_FOR_EACH (opened, &event->descriptors)
		close(opened->descriptor);
	VECTOR_DEINIT(&event->descriptors);
}

#include "capture/machine_checks.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/resource.h>
#include <unistd.h>

#include "capture/event_open.h"
#include "capture/proc.h"
#include "capture/record/buffer_size.h"
#include "capture/refusal.h"
#include "symbols/cache/build_id_cache.h"
#include "symbols/kernel/kallsyms.h"
#include "symbols/kernel/running.h"
#include "tracefmt/tracefs.h"

enum { USUAL_FREQUENCY = 4000, AMPLE_RING_KIBIBYTES = 4096, DESCRIPTORS_PER_CPU = 500 };

/* Each returns NULL if all is well, or else the cause and its fix. */
typedef struct error *machine_check(const char *cache_folder);

static struct error *try_event(const char *name, struct perf_event_attr attribute)
{
	attribute.sample_period = 1000000;

	int code = event_try(attribute);
	return code ? refusal_explain(code, name, &attribute, 0) : NULL;
}

static struct error *check_own_programs(UNUSED const char *cache_folder)
{
	return try_event("cpu-clock:u",
			 (struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE, .exclude_kernel = 1 });
}

static struct error *check_kernel_space(UNUSED const char *cache_folder)
{
	return try_event("cpu-clock", (struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE });
}

static struct error *check_whole_cpus(UNUSED const char *cache_folder)
{
	struct perf_event_attr attribute = { .type = PERF_TYPE_SOFTWARE };

	return rights_paranoid_level() > 0 ? refusal_explain(EACCES, "an event on a CPU", &attribute, -1) :
					     NULL;
}

static struct error *check_pmu(UNUSED const char *cache_folder)
{
	return try_event("cycles:u",
			 (struct perf_event_attr){ .type = PERF_TYPE_HARDWARE, .exclude_kernel = 1 });
}

static struct error *check_tracepoints(UNUSED const char *cache_folder)
{
	struct perf_event_attr attribute = { .type = PERF_TYPE_TRACEPOINT };

	TRY(tracefs_check_mounted());
	return rights_paranoid_level() > -1 ? refusal_explain(EPERM, "a tracepoint", &attribute, 0) : NULL;
}

static struct error *check_kernel_names(UNUSED const char *cache_folder)
{
	if (kallsyms_shows_addresses(RUNNING_KALLSYMS))
		return NULL;
	return error_create(RUNNING_KALLSYMS
			    " hides its addresses; that needs kernel.kptr_restrict 0 and "
			    "kernel.perf_event_paranoid 1 or less, or root with kptr_restrict 1 or less");
}

static struct error *check_frequency(UNUSED const char *cache_folder)
{
	int64_t most = proc_kernel_setting("perf_event_max_sample_rate", USUAL_FREQUENCY);

	if (most >= USUAL_FREQUENCY)
		return NULL;
	return error_create("kernel.perf_event_max_sample_rate is %" PRId64
			    "; the kernel lowers it when samples take "
			    "long, and sysctl raises it",
			    most);
}

static struct error *check_locked_memory(UNUSED const char *cache_folder)
{
	uint64_t per_cpu = buffer_size_lock_limit() / 1024 / (uint64_t)sysconf(_SC_NPROCESSORS_ONLN);

	if (per_cpu >= AMPLE_RING_KIBIBYTES)
		return NULL;
	return error_create("this user may lock %" PRIu64
			    " KiB for each CPU, so copied stacks can be lost; raise "
			    "'ulimit -l' or kernel.perf_event_mlock_kb to %d for each",
			    per_cpu, AMPLE_RING_KIBIBYTES);
}

static struct error *check_descriptors(UNUSED const char *cache_folder)
{
	rlim_t wanted = (rlim_t)sysconf(_SC_NPROCESSORS_ONLN) * DESCRIPTORS_PER_CPU;
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	if (limit.rlim_max >= wanted)
		return NULL;
	return error_create(
		"-p takes a descriptor for each event, thread and CPU, and the limit is %ju; raise 'ulimit -Hn' "
		"to %ju",
		(uintmax_t)limit.rlim_max, (uintmax_t)wanted);
}

static struct error *check_cache(const char *cache_folder)
{
	AUTO_FREE char *folder = build_id_cache_folder(cache_folder), *existing = copy_string(folder);

	for (char *slash; access(existing, F_OK) && (slash = strrchr(existing, '/'));)
		*slash = '\0';
	if (!access(*existing ? existing : "/", W_OK) || (errno == ENOENT && !access(".", W_OK)))
		return NULL;
	return error_append(error_system(errno, "cannot write to %s", folder),
			    "; choose another with --buildid-dir");
}

static const struct {
	const char *title;
	machine_check *run;
} checks[] = {
	{ "record your own programs", check_own_programs }, { "see kernel space", check_kernel_space },
	{ "record whole CPUs (-a)", check_whole_cpus },	    { "use hardware events", check_pmu },
	{ "use tracepoints", check_tracepoints },	    { "name kernel functions", check_kernel_names },
	{ "sample at 4000 Hz", check_frequency },	    { "lock large buffers", check_locked_memory },
	{ "attach to many threads", check_descriptors },    { "keep copies of binaries", check_cache },
};

bool machine_checks_print(struct buffer *out, const char *cache_folder)
{
	for (size_t i = 0; i < COUNT_OF(checks); i++) {
		struct error *error = checks[i].run(cache_folder);

		buffer_printf(out, "%-4s%s\n", error ? "no" : "yes", checks[i].title);
		if (error)
			buffer_printf(out, "      %s\n", error->message);
		/* The rest would only repeat the cause. */
		if (error_discard(error) && i == 0)
			return false;
	}
	return true;
}

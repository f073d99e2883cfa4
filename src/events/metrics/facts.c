#include "events/metrics/facts.h"

#include <math.h>
#include <strings.h>
#include <unistd.h>

#if defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>
#endif

#include "base/file.h"
#include "events/catalog.h"
#include "events/machine.h"

enum level { SOCKETS, DIES, CORES, ONLINE_CPUS, ALL_CPUS };

static double count_at_level(enum level level)
{
	struct cpu_topology topology = { 0 };
	size_t count = 0;

	machine_read_topology(&topology);
	VECTOR_FOR_EACH (cpu, &topology) {
		bool is_new = cpu->socket >= 0 || level == ALL_CPUS;

		for (const struct cpu_position *other = topology.items; level <= CORES && other < cpu;
		     other++)
			is_new &= other->socket != cpu->socket || (level >= DIES && other->die != cpu->die) ||
				  (level == CORES && other->core != cpu->core);
		count += is_new;
	}
	VECTOR_DEINIT(&topology);
	return (double)count;
}

static double has_smt(UNUSED const struct metric_facts *facts)
{
	return count_at_level(ONLINE_CPUS) > count_at_level(CORES);
}

static double is_core_wide(const struct metric_facts *facts)
{
	return facts->counts_whole_cores;
}

static double has_persistent_memory(UNUSED const struct metric_facts *facts)
{
	AUTO_FREE char *path = format_string("%s/firmware/acpi/tables/NFIT", sysfs_root());

	return access(path, F_OK) == 0;
}

/* Arm's cores say how many operations they issue in a cycle. */
static double slots(const struct metric_facts *facts)
{
	const struct pmu_set *pmus = &event_list_catalog(facts->events)->pmus;
	AUTO_FREE char *text = pmus->count ? file_read_line("%s/caps/slots", pmus->items[0]->folder) : NULL;
	uint64_t count;

	return text && text_to_unsigned(text, 0, &count) && count ? (double)count : NAN;
}

static double time_stamp_hertz(UNUSED const struct metric_facts *facts)
{
#if defined(__x86_64__) || defined(__i386__)
	unsigned divisor, multiplier, crystal, megahertz, unused;

	if (__get_cpuid(0x15, &divisor, &multiplier, &crystal, &unused) && divisor && multiplier && crystal)
		return (double)crystal * multiplier / divisor;
	if (__get_cpuid(0x16, &megahertz, &unused, &unused, &unused) && megahertz)
		return 1e6 * megahertz;
#endif
	return NAN;
}

static const struct {
	const char *name;
	double (*value)(const struct metric_facts *facts); /* or NULL, for a count */
	enum level level;
} constants[] = {
	{ "smt_on", has_smt },
	{ "core_wide", is_core_wide },
	{ "has_pmem", has_persistent_memory },
	{ "slots", slots },
	{ "system_tsc_freq", time_stamp_hertz },
	{ "num_packages", NULL, SOCKETS },
	{ "num_dies", NULL, DIES },
	{ "num_cores", NULL, CORES },
	{ "num_cpus_online", NULL, ONLINE_CPUS },
	{ "num_cpus", NULL, ALL_CPUS },
};

/* On how many PMUs the event would be counted. */
static double count_sources(struct event_list *events, const char *name)
{
	size_t start = events->count;

	error_discard(event_list_parse(events, name));
	size_t count = events->count - start;

	event_list_truncate(events, start);
	return (double)count;
}

static double is_cpu(const char *pattern)
{
	AUTO_FREE char *id = machine_cpu_id(0);
	uint64_t number;

	if (!text_starts_with(pattern, "0x") || !text_to_unsigned(pattern, 16, &number))
		return cpu_id_matches(id, pattern);
	AUTO_FREE char *padded = format_string("0x%016llx", (unsigned long long)number);

	return cpu_id_matches(id, pattern) || cpu_id_matches(id, padded);
}

struct error *metric_fact(const struct metric_facts *facts, const char *name, const char *argument,
			  double *out)
{
	for (size_t i = 0; !argument && i < COUNT_OF(constants); i++) {
		if (strcasecmp(constants[i].name, name) == 0) {
			*out = constants[i].value ? constants[i].value(facts) :
						    count_at_level(constants[i].level);
			return NULL;
		}
	}
	if (!argument)
		return error_create("#%s is not a known constant", name);
	if (text_equal(name, "source_count"))
		*out = count_sources(facts->events, argument);
	else if (text_equal(name, "has_event"))
		*out = count_sources(facts->events, argument) > 0;
	else if (text_equal(name, "strcmp_cpuid_str"))
		*out = is_cpu(argument);
	else
		return error_create("%s is not a known function", name);
	return NULL;
}

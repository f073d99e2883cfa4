#include "events/machine.h"

#include <regex.h>
#include <unistd.h>

#if defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>
#endif

#include "base/file.h"
#include "base/folder.h"
#include "events/pmu.h"

static int read_topology_number(unsigned cpu, const char *name, int otherwise)
{
	AUTO_FREE char *text =
		file_read_line("%s/devices/system/cpu/cpu%u/topology/%s", sysfs_root(), cpu, name);
	int64_t number;

	return text && text_to_signed(text, &number) ? (int)MAXIMUM(number, 0) : otherwise;
}

static int read_node(unsigned cpu)
{
	AUTO_FREE char *folder = format_string("%s/devices/system/cpu/cpu%u", sysfs_root(), cpu);
	AUTO_STRING_LIST names = { 0 };
	uint64_t node;

	folder_list(folder, &names);
	VECTOR_FOR_EACH (name, &names)
		if (text_starts_with(*name, "node") && text_to_unsigned(*name + strlen("node"), 10, &node))
			return (int)node;
	return 0;
}

static void read_caches(unsigned cpu, struct cpu_position *position)
{
	static const char format[] = "%s/devices/system/cpu/cpu%u/cache/index%u/%s";

	for (unsigned index = 0;; index++) {
		AUTO_FREE char *level_text = file_read_line(format, sysfs_root(), cpu, index, "level");
		/* Where the firmware gives no ids, the first CPU stands for the cache. */
		AUTO_FREE char *id =
			file_read_line(format, sysfs_root(), cpu, index, "id") ?:
				file_read_line(format, sysfs_root(), cpu, index, "shared_cpu_list");
		uint64_t level;

		if (!level_text || !text_to_unsigned(level_text, 10, &level))
			return;
		if (id && level && level <= MOST_CACHE_LEVELS)
			position->caches[level - 1] = (int)(strtoul(id, NULL, 10) % INT32_MAX) + 1;
	}
}

void machine_read_caches(struct cpu_topology *topology)
{
	for (unsigned cpu = 0; cpu < topology->count; cpu++) {
		topology->items[cpu].cluster = read_topology_number(cpu, "cluster_id", -1) + 1;
		read_caches(cpu, &topology->items[cpu]);
	}
}

void machine_read_topology(struct cpu_topology *topology)
{
	AUTO_FREE char *text = file_read_line("%s/devices/system/cpu/online", sysfs_root());
	CLEANUP(number_ranges_deinit) struct number_ranges online = { 0 };

	error_discard(number_ranges_parse(&online, text ?: "0"));
	for (unsigned cpu = 0; online.count && cpu <= MINIMUM(VECTOR_LAST(&online).last, UINT16_MAX); cpu++) {
		struct cpu_position position = { .socket = -1 };

		if (number_ranges_contain(&online, cpu))
			position = (struct cpu_position){ read_node(cpu),
							  read_topology_number(cpu, "physical_package_id", 0),
							  read_topology_number(cpu, "die_id", 0),
							  read_topology_number(cpu, "core_id", (int)cpu) };
		VECTOR_PUSH(topology, position);
	}
}

#if defined(__x86_64__) || defined(__i386__)
static char *read_cpu_id(UNUSED unsigned cpu)
{
	unsigned vendor[4] = { 0 }, version = 0, unused;

	__get_cpuid(0, &unused, &vendor[0], &vendor[2], &vendor[1]);
	__get_cpuid(1, &version, &unused, &unused, &unused);
	unsigned family = version >> 8 & 0xf, model = version >> 4 & 0xf;

	if (family >= 6)
		model |= version >> 12 & 0xf0;
	if (family == 0xf)
		family += version >> 20 & 0xff;
	return format_string("%s-%u-%X-%X", (const char *)vendor, family, model, version & 0xf);
}
#elif defined(__powerpc__)
static char *read_cpu_id(UNUSED unsigned cpu)
{
	unsigned long version;

	__asm__ volatile("mfpvr %0" : "=r"(version));
	return format_string("0x%08lx", version & 0xffffffff);
}
#else
static char *read_cpu_id(unsigned cpu)
{
	return file_read_line("%s/devices/system/cpu/cpu%u/regs/identification/midr_el1", sysfs_root(), cpu) ?:
		       copy_string("");
}
#endif

char *machine_cpu_id(unsigned cpu)
{
	const char *given = getenv("PERF_CPUID");

	return given ? copy_string(given) : read_cpu_id(cpu);
}

/* Arm's ids are numbers. A row serves its own variant and revision, and later ones. */
static bool arm_id_matches(uint64_t id, uint64_t wanted)
{
	const uint64_t version_bits = 0xf0000f;

	return (id & ~version_bits) == (wanted & ~version_bits) &&
	       (id & version_bits) >= (wanted & version_bits);
}

bool cpu_id_matches(const char *id, const char *pattern)
{
	enum { ARM_ID_LENGTH = 18 };
	uint64_t number, wanted;
	regex_t expression;
	regmatch_t match;

	if (strlen(pattern) == ARM_ID_LENGTH && text_to_unsigned(pattern, 16, &wanted))
		return strlen(id) == ARM_ID_LENGTH && text_to_unsigned(id, 16, &number) &&
		       arm_id_matches(number, wanted);
	if (regcomp(&expression, pattern, REG_EXTENDED))
		return false;
	bool is_found = regexec(&expression, id, 1, &match, 0) == 0;

	regfree(&expression);
	/* Most x86 rows leave out the stepping. */
	return is_found && match.rm_so == 0 && (!id[match.rm_eo] || id + match.rm_eo == strrchr(id, '-'));
}

#include "capture/machine_features.h"

#include <sys/sysinfo.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/folder.h"
#include "capture/proc.h"
#include "capture/topology_features.h"
#include "events/pmu.h"
#include "perfdata/write/sections.h"

static void write_string(struct writer *writer, unsigned feature, const char *text)
{
	if (text)
		section_put_string(writer_set_feature(writer, feature), text);
}

/* The value of a "KEY : VALUE" line, or NULL. */
static char *cpu_fact(const char *facts, const char *key)
{
	for (const char *line = facts; line; line = strchr(line + 1, '\n')) {
		const char *start = line + (*line == '\n');

		if (!text_starts_with(start, key))
			continue;
		start += strlen(key);
		start += strspn(start, " \t");
		if (*start == ':') {
			start += 1 + strspn(start + 1, " ");
			return copy_string_part(start, strcspn(start, "\n"));
		}
	}
	return NULL;
}

static char *cpu_identity(const char *facts)
{
	AUTO_FREE char *vendor = cpu_fact(facts, "vendor_id"), *family = cpu_fact(facts, "cpu family");
	AUTO_FREE char *model = cpu_fact(facts, "model"), *stepping = cpu_fact(facts, "stepping");

	if (vendor && family && model && stepping)
		return format_string("%s,%s,%s,%s", vendor, family, model, stepping);
	return file_read_line("/sys/devices/system/cpu/cpu0/regs/identification/midr_el1");
}

static void write_processor(struct writer *writer)
{
	char facts[2048]; /* the first processor: reading them all wakes every CPU */

	proc_read(facts, sizeof(facts), "/proc/cpuinfo");

	AUTO_FREE char *description = cpu_fact(facts, "model name") ?: cpu_fact(facts, "cpu");
	AUTO_FREE char *identity = cpu_identity(facts);
	write_string(writer, FEATURE_CPUDESC, description);
	write_string(writer, FEATURE_CPUID, identity);
}

static void write_command_line(struct writer *writer, char *const *words)
{
	struct buffer *out = writer_set_feature(writer, FEATURE_CMDLINE);
	AUTO_FREE char *program = realpath("/proc/self/exe", NULL);
	uint32_t count = 0;

	while (words[count])
		count++;
	put_u32(out, count);
	for (uint32_t i = 0; i < count; i++)
		section_put_string(out, i == 0 && program ? program : words[i]);
}

/* Appends a count, then pairs of name and value. Returns the count. */
static size_t put_capabilities(struct buffer *out, const struct pmu *pmu)
{
	AUTO_FREE char *folder =
		format_string("%s/bus/event_source/devices/%s/caps", sysfs_root(), pmu->name);
	AUTO_STRING_LIST names = { 0 };

	folder_list(folder, &names);
	put_u32(out, (uint32_t)names.count);
	VECTOR_FOR_EACH (name, &names) {
		AUTO_FREE char *value = file_read_line("%s/%s", folder, *name);

		section_put_string(out, *name);
		section_put_string(out, value ?: "");
	}
	return names.count;
}

static void write_capabilities(struct writer *writer, const struct pmu_set *pmus)
{
	AUTO_BUFFER others = { 0 };
	uint32_t other_count = 0;

	VECTOR_FOR_EACH (pmu, pmus) {
		AUTO_BUFFER own = { 0 };

		if (!put_capabilities(&own, *pmu))
			continue;
		if (text_equal((*pmu)->name, "cpu")) {
			buffer_add(writer_set_feature(writer, FEATURE_CPU_PMU_CAPS), own.data, own.size);
			continue;
		}
		buffer_add(&others, own.data, own.size);
		section_put_string(&others, (*pmu)->name);
		other_count++;
	}
	if (other_count) {
		struct buffer *out = writer_set_feature(writer, FEATURE_PMU_CAPS);

		put_u32(out, other_count);
		buffer_add(out, others.data, others.size);
	}
}

static void write_hybrid_topology(struct writer *writer, const struct pmu_set *pmus, size_t count)
{
	struct buffer *out = writer_set_feature(writer, FEATURE_HYBRID_TOPOLOGY);

	put_u32(out, (uint32_t)count);
	for (size_t i = 0; i < count; i++) {
		const char *name = pmus->items[i]->name;
		AUTO_FREE char *cpus =
			file_read_line("%s/bus/event_source/devices/%s/cpus", sysfs_root(), name);

		section_put_string(out, name);
		section_put_string(out, cpus ?: "");
	}
}

static void write_pmus(struct writer *writer)
{
	CLEANUP(pmu_set_deinit) struct pmu_set pmus = { 0 };

	pmu_set_read(&pmus);
	if (!pmus.count)
		return;

	struct buffer *out = writer_set_feature(writer, FEATURE_PMU_MAPPINGS);
	put_u32(out, (uint32_t)pmus.count);
	VECTOR_FOR_EACH (pmu, &pmus) {
		put_u32(out, (*pmu)->type);
		section_put_string(out, (*pmu)->name);
	}
	write_capabilities(writer, &pmus);
	if (pmu_set_hybrid_count(&pmus))
		write_hybrid_topology(writer, &pmus, pmu_set_hybrid_count(&pmus));
}

void machine_features_write(struct writer *writer, char *const *command_line)
{
	struct utsname names = { 0 };
	struct sysinfo memory = { 0 };

	uname(&names);
	sysinfo(&memory);
	write_string(writer, FEATURE_HOSTNAME, names.nodename);
	write_string(writer, FEATURE_OSRELEASE, names.release);
	write_string(writer, FEATURE_VERSION, "brisk-" BRISK_VERSION);
	write_string(writer, FEATURE_ARCH, names.machine);
	put_u64(writer_set_feature(writer, FEATURE_TOTAL_MEM),
		(uint64_t)memory.totalram * memory.mem_unit / 1024);
	write_processor(writer);
	write_command_line(writer, command_line);
	write_pmus(writer);
	topology_features_write(writer);
}

void machine_features_write_clock(struct writer *writer, int clock_id)
{
	struct buffer *out = writer_set_feature(writer, FEATURE_CLOCK_DATA);
	struct timespec resolution = { 0 };

	put_u32(out, 1); /* the section's version */
	put_u32(out, (uint32_t)clock_id);
	put_u64(out, clock_nanoseconds(CLOCK_REALTIME));
	put_u64(out, clock_nanoseconds(clock_id));
	clock_getres(clock_id, &resolution);
	put_u64(writer_set_feature(writer, FEATURE_CLOCKID), (uint64_t)resolution.tv_nsec);
}

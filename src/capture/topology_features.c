#include "capture/topology_features.h"

#include "base/file.h"
#include "base/folder.h"
#include "base/number_ranges.h"
#include "capture/proc.h"
#include "capture/target.h"
#include "perfdata/write/sections.h"

#define CPU_FOLDER "/sys/devices/system/cpu"
#define NODE_FOLDER "/sys/devices/system/node"

enum { LINE_SIZE = 4096 };

static bool read_cpu_line(char line[LINE_SIZE], int cpu, const char *folder, const char *name)
{
	bool exists = proc_read(line, LINE_SIZE, CPU_FOLDER "/cpu%d/%s/%s", cpu, folder, name);

	line[strcspn(line, "\n")] = '\0';
	return exists;
}

/* UINT32_MAX if it is not known. */
static uint32_t read_cpu_number(int cpu, const char *folder, const char *name)
{
	char line[LINE_SIZE];

	return read_cpu_line(line, cpu, folder, name) ? (uint32_t)strtol(line, NULL, 10) : UINT32_MAX;
}

/* Adds the distinct lists of CPUs that share something. */
static void list_siblings(const struct cpu_list *online, const char *name, struct string_list *lists)
{
	CLEANUP(number_ranges_deinit) struct number_ranges covered = { 0 };
	char line[LINE_SIZE];

	VECTOR_FOR_EACH (cpu, online) {
		if (number_ranges_contain(&covered, (uint32_t)*cpu) ||
		    !read_cpu_line(line, *cpu, "topology", name))
			continue;
		string_list_add(lists, line);
		error_discard(number_ranges_parse(&covered, line));
	}
}

size_t topology_count(const char *unit)
{
	AUTO_FREE char *nodes = text_equal(unit, "numa") ? file_read_line(NODE_FOLDER "/has_cpu") : NULL;
	AUTO_STRING_LIST lists = { 0 };
	struct cpu_list members = { 0 };

	error_discard(text_equal(unit, "numa") ? cpu_list_parse(&members, nodes ?: "0") :
						 cpu_list_add_online(&members));

	size_t count = text_equal(unit, "numa") || text_equal(unit, "cpu") ? MAXIMUM(members.count, 1) : 0;
	if (text_equal(unit, "core") || text_equal(unit, "package")) {
		list_siblings(&members,
			      text_equal(unit, "core") ? "thread_siblings_list" : "core_siblings_list",
			      &lists);
		count = MAXIMUM(lists.count, 1);
	}
	VECTOR_DEINIT(&members);
	return count;
}

/* Returns the number of lists. */
static size_t put_siblings(struct buffer *out, const struct cpu_list *online, const char *name)
{
	AUTO_STRING_LIST lists = { 0 };

	list_siblings(online, name, &lists);
	put_u32(out, (uint32_t)lists.count);
	VECTOR_FOR_EACH (list, &lists)
		section_put_string(out, *list);
	return lists.count;
}

static void write_cpus(struct writer *writer, const struct cpu_list *online)
{
	AUTO_FREE char *present = file_read_line(CPU_FOLDER "/present");
	struct cpu_list cpus = { 0 };

	if (present)
		error_discard(cpu_list_parse(&cpus, present));

	int count = 1 + MAXIMUM(cpus.count ? VECTOR_LAST(&cpus) : 0, VECTOR_LAST(online));
	struct buffer *out = writer_set_feature(writer, FEATURE_NRCPUS);
	VECTOR_DEINIT(&cpus);
	put_u32(out, (uint32_t)count);
	put_u32(out, (uint32_t)online->count);

	out = writer_set_feature(writer, FEATURE_CPU_TOPOLOGY);
	put_siblings(out, online, "core_siblings_list");
	put_siblings(out, online, "thread_siblings_list");
	for (int cpu = 0; cpu < count; cpu++) {
		put_u32(out, read_cpu_number(cpu, "topology", "core_id"));
		put_u32(out, read_cpu_number(cpu, "topology", "physical_package_id"));
	}

	size_t size_without_dies = out->size;
	if (!put_siblings(out, online, "die_cpus_list")) {
		out->size = size_without_dies;
		return;
	}
	for (int cpu = 0; cpu < count; cpu++)
		put_u32(out, read_cpu_number(cpu, "topology", "die_id"));
}

static uint64_t kilobytes_after(const char *text, const char *label)
{
	const char *found = strstr(text, label);

	return found ? strtoull(found + strlen(label), NULL, 10) : 0;
}

static void write_nodes(struct writer *writer)
{
	AUTO_FREE char *online = file_read_line(NODE_FOLDER "/online");
	struct cpu_list nodes = { 0 };

	if (!online || error_discard(cpu_list_parse(&nodes, online)))
		return;

	struct buffer *out = writer_set_feature(writer, FEATURE_NUMA_TOPOLOGY);
	put_u32(out, (uint32_t)nodes.count);
	VECTOR_FOR_EACH (node, &nodes) {
		AUTO_FREE char *cpus = file_read_line(NODE_FOLDER "/node%d/cpulist", *node);
		char memory[LINE_SIZE];

		proc_read(memory, sizeof(memory), NODE_FOLDER "/node%d/meminfo", *node);
		put_u32(out, (uint32_t)*node);
		put_u64(out, kilobytes_after(memory, "MemTotal:"));
		put_u64(out, kilobytes_after(memory, "MemFree:"));
		section_put_string(out, cpus ?: "");
	}
	VECTOR_DEINIT(&nodes);
}

/* Appends a bitmap of the node's blocks of memory. */
static void put_memory_blocks(struct buffer *out, int node)
{
	AUTO_FREE char *folder = format_string(NODE_FOLDER "/node%d", node);
	AUTO_STRING_LIST names = { 0 };
	VECTOR(uint64_t) words = { 0 };
	uint64_t block, count = 0;

	folder_list(folder, &names);
	VECTOR_FOR_EACH (name, &names) {
		if (!text_starts_with(*name, "memory") ||
		    !text_to_unsigned(*name + strlen("memory"), 10, &block))
			continue;
		count = MAXIMUM(count, block + 1);
		VECTOR_RESIZE(&words, (count + 63) / 64);
		words.items[block / 64] |= UINT64_C(1) << block % 64;
	}
	put_u64(out, (uint64_t)node);
	put_u64(out, count); /* the node's size, and then the bitmap's */
	put_u64(out, count);
	buffer_add(out, words.items, words.count * sizeof(uint64_t));
	VECTOR_DEINIT(&words);
}

void topology_features_write_memory(struct writer *writer)
{
	AUTO_FREE char *online = file_read_line(NODE_FOLDER "/online");
	AUTO_FREE char *size_text = file_read_line("/sys/devices/system/memory/block_size_bytes");
	struct cpu_list nodes = { 0 };
	uint64_t block_size;

	if (!online || !size_text || !text_to_unsigned(size_text, 16, &block_size) ||
	    error_discard(cpu_list_parse(&nodes, online)))
		return;

	struct buffer *out = writer_set_feature(writer, FEATURE_MEM_TOPOLOGY);
	put_u64(out, 1); /* the section's version */
	put_u64(out, block_size);
	put_u64(out, nodes.count);
	VECTOR_FOR_EACH (node, &nodes)
		put_memory_blocks(out, *node);
	VECTOR_DEINIT(&nodes);
}

/* Appends one level of cache for each group of CPUs that share it. Returns how many. */
static uint32_t put_caches(struct buffer *out, const struct cpu_list *online, unsigned index)
{
	static const char *const numbers[] = { "level", "coherency_line_size", "number_of_sets",
					       "ways_of_associativity" };
	static const char *const texts[] = { "type", "size", "shared_cpu_list" };
	CLEANUP(number_ranges_deinit) struct number_ranges covered = { 0 };
	AUTO_FREE char *folder = format_string("cache/index%u", index);
	char line[LINE_SIZE];
	uint32_t count = 0;

	VECTOR_FOR_EACH (cpu, online) {
		if (number_ranges_contain(&covered, (uint32_t)*cpu) ||
		    !read_cpu_line(line, *cpu, folder, "size"))
			continue;
		for (size_t i = 0; i < COUNT_OF(numbers); i++)
			put_u32(out, read_cpu_number(*cpu, folder, numbers[i]));
		for (size_t i = 0; i < COUNT_OF(texts); i++) {
			read_cpu_line(line, *cpu, folder, texts[i]);
			section_put_string(out, line);
		}
		error_discard(number_ranges_parse(&covered, line));
		count++;
	}
	return count;
}

static void write_caches(struct writer *writer, const struct cpu_list *online)
{
	AUTO_BUFFER caches = { 0 };
	uint32_t count = 0;

	for (unsigned index = 0, found; (found = put_caches(&caches, online, index)); index++)
		count += found;
	if (!count)
		return;

	struct buffer *out = writer_set_feature(writer, FEATURE_CACHE);
	put_u32(out, 1); /* the section's version */
	put_u32(out, count);
	buffer_add(out, caches.data, caches.size);
}

void topology_features_write(struct writer *writer)
{
	struct cpu_list online = { 0 };

	if (!error_discard(cpu_list_add_online(&online)) && online.count) {
		write_cpus(writer, &online);
		write_caches(writer, &online);
	}
	write_nodes(writer);
	VECTOR_DEINIT(&online);
}

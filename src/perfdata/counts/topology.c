#include "perfdata/counts/topology.h"

#include "base/number_ranges.h"

static struct error *skip_strings(struct cursor *cursor)
{
	const char *text;
	uint32_t count;

	TRY(cursor_u32(cursor, &count));
	while (count--)
		TRY(feature_string_read(cursor, &text));
	return NULL;
}

/* The section grew over time: lists of siblings, then cores and sockets, then dies. */
static struct error *read_cores(struct cpu_topology *topology, struct cursor cursor, uint32_t cpu_count)
{
	uint32_t core, socket, die;

	if (!cursor_remaining(&cursor))
		return NULL;
	TRY(skip_strings(&cursor) ?: skip_strings(&cursor));
	for (uint32_t cpu = 0; cpu < cpu_count && cursor_remaining(&cursor); cpu++) {
		TRY(cursor_u32(&cursor, &core) ?: cursor_u32(&cursor, &socket));
		VECTOR_PUSH(topology, (struct cpu_position){ .socket = (int)socket, .core = (int)core });
	}
	if (cursor_remaining(&cursor) < sizeof(uint32_t) * (1 + topology->count))
		return NULL;
	TRY(skip_strings(&cursor));
	VECTOR_FOR_EACH (position, topology) {
		TRY(cursor_u32(&cursor, &die));
		position->die = MAXIMUM((int)die, 0);
	}
	return NULL;
}

static struct error *read_nodes(struct cpu_topology *topology, struct cursor cursor)
{
	uint32_t count = 0, node;

	if (cursor_remaining(&cursor))
		TRY(cursor_u32(&cursor, &count));
	while (count--) {
		CLEANUP(number_ranges_deinit) struct number_ranges cpus = { 0 };
		const char *text;

		TRY(cursor_u32(&cursor, &node) ?: cursor_skip(&cursor, 2 * sizeof(uint64_t)));
		TRY(feature_string_read(&cursor, &text));
		if (error_discard(number_ranges_parse(&cpus, text)))
			return error_create("'%s' is not a list of CPUs", text);
		VECTOR_FOR_EACH (range, &cpus)
			for (size_t cpu = range->first; cpu <= range->last && cpu < topology->count; cpu++)
				topology->items[cpu].node = (int)node;
	}
	return NULL;
}

/* The section has no ids, so as in perf a cache goes by its first CPU. */
static struct error *read_caches(struct cpu_topology *topology, struct cursor cursor)
{
	uint32_t count = 0, level;

	if (cursor_remaining(&cursor))
		TRY(cursor_skip(&cursor, sizeof(uint32_t)) ?: cursor_u32(&cursor, &count));
	while (count--) {
		CLEANUP(number_ranges_deinit) struct number_ranges cpus = { 0 };
		const char *text;

		TRY(cursor_u32(&cursor, &level) ?: cursor_skip(&cursor, 3 * sizeof(uint32_t)));
		for (int i = 0; i < 3; i++) /* its type, its size and its CPUs */
			TRY(feature_string_read(&cursor, &text));
		if (!level || level > MOST_CACHE_LEVELS || error_discard(number_ranges_parse(&cpus, text)))
			continue;
		VECTOR_FOR_EACH (range, &cpus)
			for (size_t cpu = range->first; cpu <= range->last && cpu < topology->count; cpu++)
				topology->items[cpu].caches[level - 1] = (uint16_t)cpus.items[0].first + 1;
	}
	return NULL;
}

struct error *cpu_topology_from_features(struct cpu_topology *topology, const struct features *features)
{
	TRY(read_cores(topology, features_cursor(features, FEATURE_CPU_TOPOLOGY), features->cpus_available));
	error_discard(read_caches(topology, features_cursor(features, FEATURE_CACHE)));
	return read_nodes(topology, features_cursor(features, FEATURE_NUMA_TOPOLOGY));
}

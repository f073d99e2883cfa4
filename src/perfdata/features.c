#include "perfdata/features.h"

enum { MOST_MEGABYTES = 256, MOST_COMMAND_WORDS = 1 << 21, MOST_PMUS = 65536 };

struct error *features_check_room(const struct features *features, uint64_t size)
{
	if (features->arena.size + features->build_ids.count * sizeof(struct build_id_record) + size <=
	    (uint64_t)MOST_MEGABYTES << 20)
		return NULL;
	return error_create("what it says of the run is beyond the limit of %d MB", MOST_MEGABYTES);
}

static struct error *read_count(struct cursor *cursor, uint32_t most, const char *things, uint32_t *count)
{
	TRY(cursor_u32(cursor, count));
	return *count > most ? error_create("it lists more than the limit of %u %s", most, things) : NULL;
}

struct error *feature_string_read(struct cursor *cursor, const char **out)
{
	struct cursor text;
	uint32_t size;

	*out = "";
	TRY(cursor_u32(cursor, &size));
	TRY(cursor_section(cursor, size, &text));
	return size ? cursor_string(&text, out) : NULL;
}

static struct error *read_command_line(struct features *features, struct cursor *cursor)
{
	const char *word;
	uint32_t count;

	string_list_deinit(&features->command_line);
	TRY(read_count(cursor, MOST_COMMAND_WORDS, "words", &count));
	while (count--) {
		TRY(feature_string_read(cursor, &word));
		string_list_add(&features->command_line, word);
	}
	return NULL;
}

static struct error *read_pmus(struct features *features, struct cursor *cursor)
{
	struct pmu_mapping pmu;
	uint32_t count;

	features->pmus.count = 0;
	TRY(read_count(cursor, MOST_PMUS, "PMUs", &count));
	while (count--) {
		TRY(cursor_u32(cursor, &pmu.type));
		TRY(feature_string_read(cursor, &pmu.name));
		VECTOR_PUSH(&features->pmus, pmu);
	}
	return NULL;
}

static struct error *read_clock(struct clock_reference *clock, struct cursor *cursor)
{
	uint32_t version;

	TRY(cursor_u32(cursor, &version));
	TRY(cursor_u32(cursor, &clock->clock_id));
	TRY(cursor_u64(cursor, &clock->wall_nanoseconds));
	TRY(cursor_u64(cursor, &clock->clock_nanoseconds));
	clock->known = version == 1;
	return NULL;
}

void features_add_build_id(struct features *features, const struct build_id_record *entry)
{
	VECTOR_PUSH(&features->build_ids, *entry);
	VECTOR_LAST(&features->build_ids).path = arena_copy_string(&features->arena, entry->path);
}

/* Rebuilds a row as a record in our byte order. Before Linux 2.6.35 a row had no pid. */
static struct error *read_build_id_row(struct cursor *cursor, bool has_pid, struct buffer *out)
{
	struct record header;
	uint16_t misc, size;
	uint32_t pid = UINT32_MAX;
	const uint8_t *rest;

	TRY(cursor_skip(cursor, sizeof(header.type)));
	TRY(cursor_u16(cursor, &misc));
	TRY(cursor_u16(cursor, &size));
	if (has_pid)
		TRY(cursor_u32(cursor, &pid));
	uint64_t rest_size = (uint64_t)size - sizeof(header) - (has_pid ? sizeof(pid) : 0);

	TRY(cursor_bytes(cursor, rest_size, &rest));
	header = (struct record){ RECORD_HEADER_BUILD_ID, misc,
				  (uint16_t)MINIMUM(sizeof(header) + sizeof(pid) + rest_size,
						    (uint64_t)RECORD_MOST_BYTES) };
	out->size = 0;
	buffer_add(out, &header, sizeof(header));
	buffer_add(out, &pid, sizeof(pid));
	buffer_add(out, rest, rest_size);
	return NULL;
}

static bool rows_have_pids(struct cursor cursor)
{
	enum { OLD_PATH_OFFSET = 32 };
	static const char kernel[] = "[kernel.kallsyms]";

	return cursor_remaining(&cursor) < OLD_PATH_OFFSET + sizeof(kernel) ||
	       memcmp(cursor.position + OLD_PATH_OFFSET, kernel, sizeof(kernel)) != 0;
}

static struct error *read_build_ids(struct features *features, struct cursor *cursor)
{
	bool has_pid = rows_have_pids(*cursor);
	AUTO_BUFFER row = { 0 };

	while (cursor_remaining(cursor)) {
		struct build_id_record entry;

		TRY(read_build_id_row(cursor, has_pid, &row));
		TRY(build_id_record_decode((const struct record *)row.data, &entry));
		features_add_build_id(features, &entry);
	}
	return NULL;
}

static struct error *decode(struct features *features, unsigned feature, struct cursor *cursor)
{
	switch (feature) {
	case FEATURE_BUILD_ID:
		return read_build_ids(features, cursor);
	case FEATURE_HOSTNAME:
		return feature_string_read(cursor, &features->hostname);
	case FEATURE_OSRELEASE:
		return feature_string_read(cursor, &features->os_release);
	case FEATURE_VERSION:
		return feature_string_read(cursor, &features->version);
	case FEATURE_ARCH:
		return feature_string_read(cursor, &features->architecture);
	case FEATURE_CPUDESC:
		return feature_string_read(cursor, &features->cpu_description);
	case FEATURE_CPUID:
		return feature_string_read(cursor, &features->cpu_id);
	case FEATURE_NRCPUS:
		TRY(cursor_u32(cursor, &features->cpus_available));
		return cursor_u32(cursor, &features->cpus_online);
	case FEATURE_TOTAL_MEM:
		return cursor_u64(cursor, &features->memory_kilobytes);
	case FEATURE_CMDLINE:
		return read_command_line(features, cursor);
	case FEATURE_PMU_MAPPINGS:
		return read_pmus(features, cursor);
	case FEATURE_SAMPLE_TIME:
		TRY(cursor_u64(cursor, &features->first_sample_time));
		return cursor_u64(cursor, &features->last_sample_time);
	case FEATURE_CLOCK_DATA:
		return read_clock(&features->clock, cursor);
	default:
		return NULL;
	}
}

struct error *features_add(struct features *features, unsigned feature, struct span section)
{
	if (feature >= FEATURE_LIMIT)
		return NULL;
	TRY(features_check_room(features, section.size));
	features->present[feature] = true;
	features->sections[feature] =
		(struct span){ arena_copy(&features->arena, section.data, section.size), section.size };
	struct cursor cursor = features_cursor(features, feature);

	/* A writer that had nothing to say may leave the section empty. */
	return section.size ? decode(features, feature, &cursor) : NULL;
}

struct cursor features_cursor(const struct features *features, unsigned feature)
{
	return cursor_over(features->sections[feature].data, features->sections[feature].size,
			   features->swap);
}

void features_deinit(struct features *features)
{
	string_list_deinit(&features->command_line);
	VECTOR_DEINIT(&features->build_ids);
	VECTOR_DEINIT(&features->pmus);
	arena_deinit(&features->arena);
}

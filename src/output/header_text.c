#include "output/header_text.h"

#include <inttypes.h>

#include "base/clock.h"
#include "output/attribute_text.h"
#include "output/machine_text.h"
#include "perfdata/rank.h"

static struct error *print_string(const char *label, struct cursor *section, struct buffer *out)
{
	const char *text;

	TRY(feature_string_read(section, &text));
	buffer_printf(out, "# %s : %s\n", label, text);
	return NULL;
}

static struct error *print_cpu_counts(const struct recording *recording, UNUSED struct cursor *section,
				      struct buffer *out)
{
	buffer_printf(out, "# nrcpus online : %u\n# nrcpus avail : %u\n", recording->features.cpus_online,
		      recording->features.cpus_available);
	return NULL;
}

static struct error *print_memory(const struct recording *recording, UNUSED struct cursor *section,
				  struct buffer *out)
{
	buffer_printf(out, "# total memory : %" PRIu64 " kB\n", recording->features.memory_kilobytes);
	return NULL;
}

static struct error *print_command_line(const struct recording *recording, UNUSED struct cursor *section,
					struct buffer *out)
{
	buffer_add_string(out, "# cmdline : ");
	VECTOR_FOR_EACH (word, &recording->features.command_line) {
		for (const char *letter = *word; *letter; letter++) {
			if (*letter == '\'')
				buffer_add_char(out, '\\');
			/* A line of a script in the command must stay inside the comment. */
			buffer_add(out, *letter == '\n' ? "\n# " : letter, *letter == '\n' ? 3 : 1);
		}
		buffer_add_char(out, ' ');
	}
	buffer_add_char(out, '\n');
	return NULL;
}

static struct error *print_events(const struct recording *recording, UNUSED struct cursor *section,
				  struct buffer *out)
{
	VECTOR_FOR_EACH (event, &recording->events) {
		buffer_printf(out, "# event : name = %s, ", (*event)->name);
		for (size_t i = 0; i < (*event)->ids.count; i++)
			buffer_printf(out, "%s %" PRIu64, i ? "," : ", id = {", (*event)->ids.items[i]);
		buffer_add_string(out, (*event)->ids.count ? " }" : "");
		attribute_text_print(&(*event)->attribute, " = ", out);
		buffer_add_char(out, '\n');
	}
	return NULL;
}

static struct error *print_pmus(const struct recording *recording, UNUSED struct cursor *section,
				struct buffer *out)
{
	const struct features *features = &recording->features;

	buffer_add_string(out, features->pmus.count ? "# pmu mappings: " : "# pmu mappings: not available");
	for (size_t i = 0; i < features->pmus.count; i++)
		buffer_printf(out, "%s%s = %u", i ? ", " : "", features->pmus.items[i].name,
			      features->pmus.items[i].type);
	buffer_add_char(out, '\n');
	return NULL;
}

void group_text_print(const struct recording *recording, const struct event *leader, struct buffer *out)
{
	buffer_add_string(out, leader->group_name ? leader->group_name : "");
	for (unsigned i = 0; i < leader->group_size; i++)
		buffer_printf(out, "%c%s", i ? ',' : '{', recording->events.items[leader->index + i]->name);
	buffer_add_char(out, '}');
}

static struct error *print_groups(const struct recording *recording, UNUSED struct cursor *section,
				  struct buffer *out)
{
	VECTOR_FOR_EACH (event, &recording->events) {
		if ((*event)->group_size < 2)
			continue;
		buffer_add_string(out, "# group: ");
		group_text_print(recording, *event, out);
		buffer_add_char(out, '\n');
	}
	return NULL;
}

static void print_time(const char *label, uint64_t time, struct buffer *out)
{
	buffer_printf(out, "# time of %s sample : %" PRIu64 ".%06" PRIu64 "\n", label,
		      time / NANOSECONDS_PER_SECOND,
		      time % NANOSECONDS_PER_SECOND / NANOSECONDS_PER_MICROSECOND);
}

static struct error *print_sample_times(const struct recording *recording, UNUSED struct cursor *section,
					struct buffer *out)
{
	uint64_t first = recording->features.first_sample_time, last = recording->features.last_sample_time;

	print_time("first", first, out);
	print_time("last", last, out);
	buffer_printf(out, "# sample duration : %10.3f ms\n",
		      (double)(last - first) / NANOSECONDS_PER_MILLISECOND);
	return NULL;
}

static struct error *print_clock_resolution(UNUSED const struct recording *recording, struct cursor *section,
					    struct buffer *out)
{
	uint64_t nanoseconds;

	TRY(cursor_u64(section, &nanoseconds));
	buffer_printf(out, "# clockid frequency: %" PRIu64 " MHz\n", nanoseconds * 1000);
	return NULL;
}

static struct error *print_folder_version(UNUSED const struct recording *recording, struct cursor *section,
					  struct buffer *out)
{
	uint64_t version;

	TRY(cursor_u64(section, &version));
	buffer_printf(out, "# directory data version : %" PRIu64 "\n", version);
	return NULL;
}

static struct error *print_compression(UNUSED const struct recording *recording, struct cursor *section,
				       struct buffer *out)
{
	uint32_t version, type, level, ratio;

	TRY(cursor_u32(section, &version));
	TRY(cursor_u32(section, &type));
	TRY(cursor_u32(section, &level));
	TRY(cursor_u32(section, &ratio));
	buffer_printf(out, "# compressed : %s, level = %d, ratio = %d\n", type == 1 ? "Zstd" : "Unknown",
		      (int32_t)level, (int32_t)ratio);
	return NULL;
}

static struct error *print_clock(const struct recording *recording, UNUSED struct cursor *section,
				 struct buffer *out)
{
	static const char *const names[] = {
		[CLOCK_REALTIME] = "realtime",
		[CLOCK_MONOTONIC] = "monotonic",
		[CLOCK_MONOTONIC_RAW] = "monotonic_raw",
		[CLOCK_BOOTTIME] = "boottime",
		[CLOCK_TAI] = "tai",
	};
	const struct clock_reference *clock = &recording->features.clock;
	const char *name = clock->clock_id < COUNT_OF(names) && names[clock->clock_id] ?
				   names[clock->clock_id] :
				   "(not found)";
	time_t seconds = (time_t)(clock->wall_nanoseconds / NANOSECONDS_PER_SECOND);
	uint64_t microseconds =
		clock->wall_nanoseconds % NANOSECONDS_PER_SECOND / NANOSECONDS_PER_MICROSECOND;
	struct tm parts = { 0 };
	char date[64];

	localtime_r(&seconds, &parts);
	strftime(date, sizeof(date), "%F %T", &parts);
	buffer_printf(out, "# clockid: %s (%u)\n", name, clock->clock_id);
	buffer_printf(out,
		      "# reference time: %s.%06" PRIu64 " = %" PRId64 ".%06" PRIu64 " (TOD) = %" PRIu64
		      ".%09" PRIu64 " (%s)\n",
		      date, microseconds, (int64_t)seconds, microseconds,
		      clock->clock_nanoseconds / NANOSECONDS_PER_SECOND,
		      clock->clock_nanoseconds % NANOSECONDS_PER_SECOND, name);
	return NULL;
}

/* A feature has a printer, or is one string with a label, or is a fixed line, or prints nothing. */
static const struct feature_row {
	const char *name;
	struct error *(*print)(const struct recording *recording, struct cursor *section, struct buffer *out);
	bool only_in_full;
	const char *label, *line;
} rows[] = {
	[FEATURE_TRACING_DATA] = { "TRACING_DATA" },
	[FEATURE_BUILD_ID] = { "BUILD_ID" },
	[FEATURE_HOSTNAME] = { "HOSTNAME", .label = "hostname" },
	[FEATURE_OSRELEASE] = { "OSRELEASE", .label = "os release" },
	[FEATURE_VERSION] = { "VERSION", .label = "perf version" },
	[FEATURE_ARCH] = { "ARCH", .label = "arch" },
	[FEATURE_NRCPUS] = { "NRCPUS", print_cpu_counts },
	[FEATURE_CPUDESC] = { "CPUDESC", .label = "cpudesc" },
	[FEATURE_CPUID] = { "CPUID", .label = "cpuid" },
	[FEATURE_TOTAL_MEM] = { "TOTAL_MEM", print_memory },
	[FEATURE_CMDLINE] = { "CMDLINE", print_command_line },
	[FEATURE_EVENT_DESC] = { "EVENT_DESC", print_events },
	[FEATURE_CPU_TOPOLOGY] = { "CPU_TOPOLOGY", machine_text_cpus, true },
	[FEATURE_NUMA_TOPOLOGY] = { "NUMA_TOPOLOGY", machine_text_nodes, true },
	[FEATURE_BRANCH_STACK] = { "BRANCH_STACK", .line = "contains samples with branch stack" },
	[FEATURE_PMU_MAPPINGS] = { "PMU_MAPPINGS", print_pmus },
	[FEATURE_GROUP_DESC] = { "GROUP_DESC", print_groups },
	[FEATURE_AUXTRACE] = { "AUXTRACE", .line = "contains AUX area data (e.g. instruction trace)" },
	[FEATURE_STAT] = { "STAT", .line = "contains stat data" },
	[FEATURE_CACHE] = { "CACHE", machine_text_caches, true },
	[FEATURE_SAMPLE_TIME] = { "SAMPLE_TIME", print_sample_times },
	[FEATURE_MEM_TOPOLOGY] = { "MEM_TOPOLOGY", machine_text_memory, true },
	[FEATURE_CLOCKID] = { "CLOCKID", print_clock_resolution },
	[FEATURE_DIR_FORMAT] = { "DIR_FORMAT", print_folder_version },
	[FEATURE_BPF_PROG_INFO] = { "BPF_PROG_INFO", machine_text_bpf_programs },
	[FEATURE_BPF_BTF] = { "BPF_BTF", machine_text_bpf_types },
	[FEATURE_COMPRESSED] = { "COMPRESSED", print_compression },
	[FEATURE_CPU_PMU_CAPS] = { "CPU_PMU_CAPS", machine_text_cpu_capabilities },
	[FEATURE_CLOCK_DATA] = { "CLOCK_DATA", print_clock },
	[FEATURE_HYBRID_TOPOLOGY] = { "HYBRID_TOPOLOGY", machine_text_hybrid, true },
	[FEATURE_PMU_CAPS] = { "PMU_CAPS", machine_text_pmu_capabilities },
};

static struct error *print_feature(const struct recording *recording, unsigned feature, bool in_full,
				   struct buffer *out)
{
	const struct feature_row *row = &rows[feature];
	struct cursor section = features_cursor(&recording->features, feature);

	if (row->only_in_full && !in_full)
		buffer_printf(out, "# %s info available, use -I to display\n", row->name);
	else if (row->line)
		buffer_printf(out, "# %s\n", row->line);
	else if (row->label && cursor_remaining(&section))
		return print_string(row->label, &section, out);
	else if (row->print && cursor_remaining(&section))
		return row->print(recording, &section, out);
	return NULL;
}

static void print_rank(const struct features *features, struct buffer *out)
{
	struct rank rank;

	if (error_discard(rank_read(features, &rank)))
		buffer_add_string(out, "# RANK is damaged\n");
	else if (rank.job_size)
		buffer_printf(out, "# rank : %" PRIu32 " of %" PRIu32 "\n", rank.number, rank.job_size);
	else if (rank.number != NO_RANK)
		buffer_printf(out, "# rank : %" PRIu32 "\n", rank.number);
}

static void print_features(const struct recording *recording, bool in_full, struct buffer *out)
{
	for (unsigned feature = 1; feature < COUNT_OF(rows); feature++) {
		size_t start = out->size;

		if (recording->features.present[feature] &&
		    error_discard(print_feature(recording, feature, in_full, out))) {
			out->size = start;
			buffer_printf(out, "# %s is damaged\n", rows[feature].name);
		}
	}
	print_rank(&recording->features, out);
}

static void print_missing_features(const struct features *features, struct buffer *out)
{
	buffer_add_string(out, "# missing features: ");
	for (unsigned feature = 1; feature < COUNT_OF(rows); feature++)
		if (!features->present[feature])
			buffer_printf(out, "%s ", rows[feature].name);
	buffer_add_char(out, '\n');
}

void header_text_print(const struct recording *recording, bool in_full, struct buffer *out)
{
	const struct file_section *data = &recording->header.data;
	time_t captured = recording->modified_seconds ? (time_t)recording->modified_seconds : time(NULL);
	char date[64] = "\n";

	ctime_r(&captured, date);
	buffer_printf(out, "# ========\n# captured on    : %s# header version : %d\n", date,
		      !recording->has_old_magic);
	buffer_printf(out,
		      "# data offset    : %" PRIu64 "\n# data size      : %" PRIu64
		      "\n# feat offset    : %" PRIu64 "\n",
		      data->offset, data->size, data->offset + data->size);
	if (!recording->is_pipe_mode) {
		print_features(recording, in_full, out);
		print_missing_features(&recording->features, out);
	}
	buffer_add_string(out, "# ========\n#\n");
	if (recording->is_pipe_mode)
		print_features(recording, in_full, out);
}

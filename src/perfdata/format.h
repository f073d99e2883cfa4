/* The constants and fixed structures of perf.data, beyond those in <linux/perf_event.h>. */
#pragma once

#include <linux/perf_event.h>

#include "base/bytes.h"

#define FILE_MAGIC UINT64_C(0x32454c4946524550) /* "PERFILE2", in the writer's byte order */
#define OLD_FILE_MAGIC "PERFFILE"

enum {
	PIPE_HEADER_SIZE = 16,
	FEATURE_LIMIT = 256,
	RECORD_TYPE_LIMIT = 128,
	RECORD_MOST_BYTES = 65535,
	ATTRIBUTE_MOST_BYTES = 256, /* of a larger attribute, the rest is skipped */
};

struct file_section {
	uint64_t offset, size;
};

struct file_header {
	uint64_t magic;
	uint64_t size;
	uint64_t attribute_entry_size;
	struct file_section attributes, data, event_types;
	uint64_t features[FEATURE_LIMIT / 64];
};

/* Record types that are newer than our kernel headers, or written by the tool itself. */
enum record_type {
	RECORD_CALLCHAIN_DEFERRED = 22,
	RECORD_FIRST_TOOL_TYPE = 64,
	RECORD_HEADER_ATTR = 64,
	RECORD_HEADER_EVENT_TYPE = 65,
	RECORD_HEADER_TRACING_DATA = 66,
	RECORD_HEADER_BUILD_ID = 67,
	RECORD_FINISHED_ROUND = 68,
	RECORD_ID_INDEX = 69,
	RECORD_AUXTRACE_INFO = 70,
	RECORD_AUXTRACE = 71,
	RECORD_AUXTRACE_ERROR = 72,
	RECORD_THREAD_MAP = 73,
	RECORD_CPU_MAP = 74,
	RECORD_STAT_CONFIG = 75,
	RECORD_STAT = 76,
	RECORD_STAT_ROUND = 77,
	RECORD_EVENT_UPDATE = 78,
	RECORD_TIME_CONV = 79,
	RECORD_HEADER_FEATURE = 80,
	RECORD_COMPRESSED = 81,
	RECORD_FINISHED_INIT = 82,
	RECORD_COMPRESSED2 = 83,
	RECORD_BPF_METADATA = 84,
};

enum feature {
	FEATURE_TRACING_DATA = 1,
	FEATURE_BUILD_ID,
	FEATURE_HOSTNAME,
	FEATURE_OSRELEASE,
	FEATURE_VERSION,
	FEATURE_ARCH,
	FEATURE_NRCPUS,
	FEATURE_CPUDESC,
	FEATURE_CPUID,
	FEATURE_TOTAL_MEM,
	FEATURE_CMDLINE,
	FEATURE_EVENT_DESC,
	FEATURE_CPU_TOPOLOGY,
	FEATURE_NUMA_TOPOLOGY,
	FEATURE_BRANCH_STACK,
	FEATURE_PMU_MAPPINGS,
	FEATURE_GROUP_DESC,
	FEATURE_AUXTRACE,
	FEATURE_STAT,
	FEATURE_CACHE,
	FEATURE_SAMPLE_TIME,
	FEATURE_MEM_TOPOLOGY,
	FEATURE_CLOCKID,
	FEATURE_DIR_FORMAT,
	FEATURE_BPF_PROG_INFO,
	FEATURE_BPF_BTF,
	FEATURE_COMPRESSED,
	FEATURE_CPU_PMU_CAPS,
	FEATURE_CLOCK_DATA,
	FEATURE_HYBRID_TOPOLOGY,
	FEATURE_PMU_CAPS,
};

enum event_update_kind {
	EVENT_UPDATE_UNIT,
	EVENT_UPDATE_SCALE,
	EVENT_UPDATE_NAME,
	EVENT_UPDATE_CPUS,
};

#define CONTEXT_USER_DEFERRED ((uint64_t)-640)
#define BRANCH_SAMPLE_COUNTERS (UINT64_C(1) << 19)
#define READ_FORMAT_LOST (UINT64_C(1) << 4)
#define BUILD_ID_MISC_HAS_SIZE (1U << 15)

/* A record where it lies. The reader has put it in the host's byte order and checked its size. */
struct record {
	uint32_t type;
	uint16_t misc;
	uint16_t size; /* with this header */
	uint8_t body[];
} __attribute__((packed, may_alias));

static inline size_t record_body_size(const struct record *record)
{
	return record->size - sizeof(*record);
}

/* One of PERF_RECORD_MISC_KERNEL, _USER, _HYPERVISOR, _GUEST_KERNEL, _GUEST_USER, or 0. */
static inline uint8_t record_cpu_mode(const struct record *record)
{
	return record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
}

/* As perf spells it, without "PERF_RECORD_"; NULL for a type that we do not know. */
const char *record_type_name(uint32_t type);

#include "perfdata/format.h"

#include "base/memory.h"

static const char *const kernel_names[] = {
	NULL,
	"MMAP",
	"LOST",
	"COMM",
	"EXIT",
	"THROTTLE",
	"UNTHROTTLE",
	"FORK",
	"READ",
	"SAMPLE",
	"MMAP2",
	"AUX",
	"ITRACE_START",
	"LOST_SAMPLES",
	"SWITCH",
	"SWITCH_CPU_WIDE",
	"NAMESPACES",
	"KSYMBOL",
	"BPF_EVENT",
	"CGROUP",
	"TEXT_POKE",
	"AUX_OUTPUT_HW_ID",
	"CALLCHAIN_DEFERRED",
};

static const char *const tool_names[] = {
	"ATTR",		 "EVENT_TYPE",	"TRACING_DATA",	  "BUILD_ID",	"FINISHED_ROUND", "ID_INDEX",
	"AUXTRACE_INFO", "AUXTRACE",	"AUXTRACE_ERROR", "THREAD_MAP", "CPU_MAP",	  "STAT_CONFIG",
	"STAT",		 "STAT_ROUND",	"EVENT_UPDATE",	  "TIME_CONV",	"FEATURE",	  "COMPRESSED",
	"FINISHED_INIT", "COMPRESSED2", "BPF_METADATA",
};

const char *record_type_name(uint32_t type)
{
	if (type < COUNT_OF(kernel_names))
		return kernel_names[type];
	return type - RECORD_FIRST_TOOL_TYPE < COUNT_OF(tool_names) ?
		       tool_names[type - RECORD_FIRST_TOOL_TYPE] :
		       NULL;
}

/* The fields of `script`'s text, and which of them each kind of event prints. */
#pragma once

#include "perfdata/recording.h"

#define FIELD(name) (UINT64_C(1) << FIELD_##name)

enum script_field {
	FIELD_COMM,
	FIELD_TID,
	FIELD_PID,
	FIELD_TIME,
	FIELD_CPU,
	FIELD_EVENT,
	FIELD_TRACE,
	FIELD_IP,
	FIELD_SYMBOL,
	FIELD_BINARY,
	FIELD_ADDRESS,
	FIELD_SYMBOL_OFFSET,
	FIELD_PERIOD,
	FIELD_INTERRUPT_REGISTERS,
	FIELD_USER_REGISTERS,
	FIELD_BRANCHES,
	FIELD_BRANCH_SYMBOLS,
	FIELD_BRANCH_OFFSETS,
	FIELD_DATA_SOURCE,
	FIELD_WEIGHT,
	FIELD_BPF_OUTPUT,
	FIELD_PHYSICAL_ADDRESS,
	FIELD_MISC,
	FIELD_TIME_OF_DAY,
	FIELD_DATA_PAGE_SIZE,
	FIELD_CODE_PAGE_SIZE,
	FIELD_INSTRUCTION_LATENCY,
	FIELD_SOURCE_LINE,
	FIELD_SOURCE_CODE,
	FIELD_INSTRUCTION,
	FIELD_INSTRUCTION_LENGTH,
	FIELD_PATH,
	FIELD_PATH_LENGTHS,
	FIELD_METRIC,
	FIELD_BINARY_OFFSET,
	FIELD_DISASSEMBLY,
	FIELD_PATH_DISASSEMBLY,
	FIELD_CGROUP,
	FIELD_RETIRE_LATENCY,
	FIELD_COUNT,
};

#define PATH_FIELDS (FIELD(PATH) | FIELD(PATH_LENGTHS) | FIELD(PATH_DISASSEMBLY))

/* The kinds are the kernel's PERF_TYPE_ values, and one for all other PMUs. */
enum { EVENT_KIND_OTHER = PERF_TYPE_MAX, EVENT_KINDS };

/* What -F said. A zeroed one asks for the defaults. */
struct field_choice {
	struct {
		bool replaces_defaults;
		bool is_named; /* by a prefix such as "sw:" */
		uint64_t added, removed;
	} kinds[EVENT_KINDS];
};

MUST_USE struct error *field_choice_parse(struct field_choice *choice, const char *text);

/* Gives each event's fields, by its index. A field that was asked for but not recorded is an error. */
MUST_USE struct error *field_choice_apply(const struct field_choice *choice,
					  const struct recording *recording, bool shows_stacks,
					  uint64_t *fields);

/* Not an error: one command line must serve machines with and without hardware counters. */
void field_choice_note_unused(const struct field_choice *choice, const struct recording *recording,
			      struct notes *notes);

static inline bool event_has_stacks(const struct event *event)
{
	return event_has(event, PERF_SAMPLE_CALLCHAIN);
}

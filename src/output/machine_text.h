/* The lines of the header that describe the recorded machine. Each reads its feature's section. */
#pragma once

#include "perfdata/recording.h"

typedef struct error *section_printer(const struct recording *recording, struct cursor *section,
				      struct buffer *out);

section_printer machine_text_cpus, machine_text_nodes, machine_text_caches, machine_text_memory,
	machine_text_hybrid, machine_text_cpu_capabilities, machine_text_pmu_capabilities,
	machine_text_bpf_programs, machine_text_bpf_types;

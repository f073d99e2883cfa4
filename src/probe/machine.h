/* What the kernel's probes call each processor's registers, and where a call's arguments are. */
#pragma once

#include "base/memory.h"

struct probe_machine {
	uint16_t number; /* EM_ */
	const char *const *registers; /* by DWARF number */
	size_t register_count;
	const uint8_t *argument_registers; /* for integers and pointers, in order */
	size_t argument_register_count;
};

/* NULL for a processor on which variables cannot be fetched. */
const struct probe_machine *probe_machine_find(uint16_t number);

/* Such as "di", or NULL for a register that probes cannot read. */
const char *probe_machine_register(const struct probe_machine *machine, uint64_t dwarf_number);

/* The same for an assembler's name of a register or of its lowest part, such as "edi". */
const char *probe_machine_register_named(const struct probe_machine *machine, const char *name);

#include "probe/machine.h"

#include <elf.h>

#include "base/text.h"

#define TABLE(array) array, COUNT_OF(array)

static const char *const x86_64_registers[] = { "ax", "dx", "cx",  "bx",  "si",	 "di",	"bp",  "sp",
						"r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15" };
static const uint8_t x86_64_arguments[] = { 5, 4, 1, 2, 8, 9 };

static const char *const arm64_registers[] = { "x0",  "x1",  "x2",  "x3",  "x4",  "x5",	 "x6",	"x7",
					       "x8",  "x9",  "x10", "x11", "x12", "x13", "x14", "x15",
					       "x16", "x17", "x18", "x19", "x20", "x21", "x22", "x23",
					       "x24", "x25", "x26", "x27", "x28", "x29", "x30", "sp" };
static const uint8_t arm64_arguments[] = { 0, 1, 2, 3, 4, 5, 6, 7 };

static const struct probe_machine machines[] = {
	{ EM_X86_64, TABLE(x86_64_registers), TABLE(x86_64_arguments) },
	{ EM_AARCH64, TABLE(arm64_registers), TABLE(arm64_arguments) },
};

const struct probe_machine *probe_machine_find(uint16_t number)
{
	for (size_t i = 0; i < COUNT_OF(machines); i++)
		if (machines[i].number == number)
			return &machines[i];
	return NULL;
}

const char *probe_machine_register(const struct probe_machine *machine, uint64_t dwarf_number)
{
	return dwarf_number < machine->register_count ? machine->registers[dwarf_number] : NULL;
}

/* "ax" is also rax, eax and al; "si" is also sil; "r8" is also r8d, r8w and r8b. */
static bool is_x86_part(const char *whole, const char *name)
{
	if (text_starts_with(name, whole))
		return strlen(name) == strlen(whole) + 1 && strchr("ldwb", name[strlen(whole)]);
	if (strchr("re", *name))
		return text_equal(name + 1, whole);
	return whole[1] == 'x' && name[0] == whole[0] && text_equal(name + 1, "l");
}

const char *probe_machine_register_named(const struct probe_machine *machine, const char *name)
{
	for (size_t i = 0; *name && i < machine->register_count; i++) {
		const char *whole = machine->registers[i];
		bool is_part = machine->number == EM_X86_64 ? is_x86_part(whole, name) :
							      *name == 'w' && text_equal(name + 1, whole + 1);

		if (is_part || text_equal(name, whole))
			return whole;
	}
	return NULL;
}

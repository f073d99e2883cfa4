#include "perfdata/registers.h"

#include <elf.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

/* A row is either a numbered series, or names that are separated by spaces. */
static const struct register_row {
	unsigned machine, first, count;
	const char *names;
	int first_suffix; /* -1 for a list of names */
} rows[] = {
	{ EM_X86_64, 0, 16, "AX BX CX DX SI DI BP SP IP FLAGS CS SS DS ES FS GS", -1 },
	{ EM_X86_64, 16, 8, "R", 8 },
	{ EM_AARCH64, 0, 30, "x", 0 },
	{ EM_AARCH64, 30, 3, "lr sp pc", -1 },
	{ EM_AARCH64, 46, 1, "vg", -1 },
	{ EM_ARM, 0, 11, "r", 0 },
	{ EM_ARM, 11, 5, "fp ip sp lr pc", -1 },
	{ EM_PPC64, 0, 32, "r", 0 },
	{ EM_PPC64, 32, 19,
	  "nip msr orig_r3 ctr link xer ccr softe trap dar dsisr sier mmcra mmcr0 mmcr1 mmcr2 mmcr3 sier2 sier3",
	  -1 },
	{ EM_PPC64, 51, 6, "pmc", 1 },
	{ EM_PPC64, 57, 2, "sdar siar", -1 },
	{ EM_S390, 0, 16, "R", 0 },
	{ EM_S390, 16, 16, "FP", 0 },
	{ EM_S390, 32, 2, "MASK PC", -1 },
	{ EM_RISCV, 0, 18, "pc ra sp gp tp t0 t1 t2 s0 s1 a0 a1 a2 a3 a4 a5 a6 a7", -1 },
	{ EM_RISCV, 18, 10, "s", 2 },
	{ EM_RISCV, 28, 4, "t", 3 },
};

static void name_in_row(const struct register_row *row, unsigned index, char name[REGISTER_NAME_SIZE])
{
	const char *word = row->names;

	if (row->first_suffix >= 0) {
		snprintf(name, REGISTER_NAME_SIZE, "%.3s%u", word, (unsigned)row->first_suffix + index);
		return;
	}
	while (index--)
		word += strcspn(word, " ") + 1;
	snprintf(name, REGISTER_NAME_SIZE, "%.*s", (int)strcspn(word, " "), word);
}

const char *register_name(unsigned machine, unsigned number, char name[REGISTER_NAME_SIZE])
{
	enum { FIRST_XMM = 32, XMM_COUNT = 16 };

	machine = machine == EM_386 ? EM_X86_64 : machine == EM_PPC ? EM_PPC64 : machine;
	/* Each of these takes two numbers. */
	if (machine == EM_X86_64 && number - FIRST_XMM < 2 * XMM_COUNT) {
		snprintf(name, REGISTER_NAME_SIZE, "XMM%u", (number - FIRST_XMM) / 2);
		return name;
	}
	for (const struct register_row *row = rows; row < rows + COUNT_OF(rows); row++) {
		if (row->machine == machine && number - row->first < row->count) {
			name_in_row(row, number - row->first, name);
			return name;
		}
	}
	return NULL;
}

bool register_number(unsigned machine, const char *name, unsigned *out)
{
	char known[REGISTER_NAME_SIZE];

	for (*out = 0; *out < 64; ++*out)
		if (register_name(machine, *out, known) && !strcasecmp(known, name))
			return true;
	return false;
}

void registers_describe(struct buffer *out, const struct registers *registers, unsigned machine)
{
	char name[REGISTER_NAME_SIZE];
	uint64_t value;

	for (unsigned number = 0; number < 64; number++) {
		if (!registers_get(registers, number, &value))
			continue;
		buffer_add_padded(out, register_name(machine, number, name) ? name : "unknown", 5);
		buffer_add(out, ":0x", 3);
		buffer_add_hex(out, value, 0);
		buffer_add_char(out, ' ');
	}
}

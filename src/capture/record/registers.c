#include "capture/record/registers.h"

#include <elf.h>

#include "base/text.h"
#include "perfdata/registers.h"
#include "unwind/unwinder.h"

static const struct {
	unsigned machine;
	uint64_t registers;
} host = {
#if defined(__x86_64__)
	EM_X86_64, 0xff0fff, /* the kernel refuses DS, ES, FS and GS */
#elif defined(__i386__)
	EM_386,
	0xffff,
#elif defined(__aarch64__)
	EM_AARCH64,
	0x1ffffffff,
#elif defined(__arm__)
	EM_ARM,
	0xffff,
#elif defined(__powerpc64__)
	EM_PPC64,
	0x1fffffffffff,
#elif defined(__s390x__)
	EM_S390,
	0x3ffffffff,
#elif defined(__riscv)
	EM_RISCV,
	0xffffffff,
#else
	EM_NONE,
	0,
#endif
};

unsigned registers_machine(void)
{
	return host.machine;
}

uint64_t registers_for_unwinding(void)
{
	return unwinder_register_mask(host.machine) ? host.registers : 0;
}

int registers_first_argument(void)
{
	return host.machine == EM_X86_64  ? 5 :
	       host.machine == EM_AARCH64 ? 0 :
	       host.machine == EM_PPC64	  ? 3 :
					    -1;
}

static struct error *append_names(struct error *error)
{
	char name[REGISTER_NAME_SIZE];

	for (unsigned number = 0; number < 64; number++)
		if (host.registers >> number & 1 && register_name(host.machine, number, name))
			error = error_append(error, " %s", name);
	return error;
}

struct error *registers_parse(const char *text, uint64_t *out)
{
	AUTO_STRING_LIST names = { 0 };
	unsigned number;

	*out = text ? 0 : host.registers;
	string_list_split(&names, text ?: "", ",");
	VECTOR_FOR_EACH (name, &names) {
		if (text_equal(*name, "?"))
			return append_names(error_usage("the registers are"));
		if (!register_number(host.machine, *name, &number) || number >= 64)
			return append_names(error_usage("'%s' is not a register; there are", *name));
		*out |= UINT64_C(1) << number;
	}
	return *out ? NULL : error_usage("no register is named or known");
}

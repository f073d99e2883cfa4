/*
 * Linked into a POWER or RISC-V program, samples each instruction of the program and of its C library once, when
 * it first runs. That works under qemu-user, and gives the same samples every time: the code is overwritten with
 * zeros, which are illegal, and the signal's handler puts one instruction back.
 *
 * Prints "map START SIZE OFFSET PATH" for the code. The file "samples" gets, for each sample, the registers in
 * perf's order, the number of words on the stack, and those words.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef __riscv
#define REGISTERS(context) (context)->uc_mcontext.__gregs
#define HALVES(first_half) (((first_half)&3) == 3 ? 2 : 1)
enum { REGISTER_COUNT = 32, STACK_POINTER = 2, PROGRAM_COUNTER = 0 };
#elif defined(__powerpc64__)
#define REGISTERS(context) (context)->uc_mcontext.gp_regs
#define HALVES(first_half) 2
/* Jump tables lie among the code. No common instruction starts as a small number does. */
#define IS_DATA(halves, place) ((uint8_t)(((halves)[(place) | 1] >> 8) + 1) < 2)
enum { REGISTER_COUNT = 37, STACK_POINTER = 1, PROGRAM_COUNTER = 32 };
#else
#define REGISTERS(context) (context)
#define HALVES(first_half) 1
enum { REGISTER_COUNT = 1, STACK_POINTER = 0, PROGRAM_COUNTER = 0 };
#endif
#ifndef IS_DATA
#define IS_DATA(halves, place) 0
#endif

/* What runs while the code is gone. It must call nothing else, so its loops write through volatile pointers. */
#define SPARED __attribute__((section("spared"), noinline))

enum { MOST_SECTIONS = 32, MOST_WORDS = 1 << 26 };

static struct section {
	volatile uint16_t *code;
	const uint16_t *original;
	size_t count;
} sections[MOST_SECTIONS];
static size_t section_count, word_count;
static volatile unsigned long words[MOST_WORDS];

SPARED static void take_sample(__attribute__((unused)) int number, __attribute__((unused)) siginfo_t *info,
			       void *context)
{
	const unsigned long *registers = (const unsigned long *)REGISTERS((ucontext_t *)context);
	const unsigned long *stack = (const unsigned long *)registers[STACK_POINTER];
	size_t depth = (const unsigned long *)environ - stack;

	for (int i = 0; i < REGISTER_COUNT; i++)
		words[word_count++] = registers[i];
	words[word_count++] = depth;
	for (size_t i = 0; i < depth; i++)
		words[word_count++] = stack[i];
	for (const struct section *section = sections; section < sections + section_count; section++) {
		size_t place = (registers[PROGRAM_COUNTER] - (uintptr_t)section->code) / 2;

		for (size_t i = 0; place < section->count && i < HALVES(section->original[place]); i++)
			section->code[place + i] = section->original[place + i];
	}
}

SPARED static void overwrite_code(uint16_t kept_bits)
{
	for (const struct section *section = sections; section < sections + section_count; section++)
		for (size_t i = 0; i < section->count; i++)
			if (!IS_DATA(section->original, i))
				section->code[i] = section->original[i] & kept_bits;
}

static void add_sections(const char *path, uintptr_t base)
{
	int file = open(path, O_RDONLY);
	const char *image = mmap(NULL, lseek(file, 0, SEEK_END), PROT_READ, MAP_PRIVATE, file, 0);
	const ElfW(Ehdr) *header = (const void *)image;
	const ElfW(Shdr) *all = (const void *)(image + header->e_shoff);

	for (const ElfW(Shdr) *section = all; section < all + header->e_shnum; section++) {
		uintptr_t start = base + section->sh_addr, before = start % getpagesize();

		if (!(section->sh_flags & SHF_EXECINSTR) ||
		    !strcmp(image + all[header->e_shstrndx].sh_offset + section->sh_name, "spared"))
			continue;
		mprotect((void *)(start - before), before + section->sh_size,
			 PROT_READ | PROT_WRITE | PROT_EXEC);
		sections[section_count++] =
			(struct section){ (void *)start, (const void *)(image + section->sh_offset),
					  section->sh_size / 2 };
	}
}

static int add_file(struct dl_phdr_info *file, __attribute__((unused)) size_t size,
		    __attribute__((unused)) void *context)
{
	for (const ElfW(Phdr) *segment = file->dlpi_phdr; segment < file->dlpi_phdr + file->dlpi_phnum;
	     segment++)
		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
			printf("map %lx %lx %lx %s\n", file->dlpi_addr + segment->p_vaddr, segment->p_memsz,
			       segment->p_offset, file->dlpi_name);
	if (!*file->dlpi_name || strstr(file->dlpi_name, "/libc.so"))
		add_sections(*file->dlpi_name ? file->dlpi_name : program_invocation_name, file->dlpi_addr);
	return 0;
}

SPARED __attribute__((constructor)) static void start(void)
{
	dl_iterate_phdr(add_file, NULL);
	sigaction(SIGILL, &(struct sigaction){ .sa_sigaction = take_sample, .sa_flags = SA_SIGINFO }, NULL);
	overwrite_code(0);
}

SPARED __attribute__((destructor)) static void finish(void)
{
	overwrite_code(UINT16_MAX);
	FILE *file = fopen("samples", "w");

	if (!file || fwrite((const void *)words, sizeof(*words), word_count, file) != word_count ||
	    fclose(file))
		_exit(1);
}

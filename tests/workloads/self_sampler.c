/*
 * Linked into a POWER or RISC-V program, samples it with a timer signal, which works under qemu-user.
 * Prints "map START SIZE OFFSET PATH" for its code, and writes each struct sample to the file "samples".
 * The registers are in perf's order.
 */
#define _GNU_SOURCE
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#include <unistd.h>

#ifdef __riscv
#define REGISTERS(context) (context)->uc_mcontext.__gregs
enum { REGISTER_COUNT = 32, STACK_POINTER = 2 };
#elif defined(__powerpc64__)
#define REGISTERS(context) (context)->uc_mcontext.gp_regs
enum { REGISTER_COUNT = 37, STACK_POINTER = 1 };
#else
#define REGISTERS(context) (context)
enum { REGISTER_COUNT = 1, STACK_POINTER = 0 };
#endif

enum { MOST_SAMPLES = 1000, STACK_BYTES = 32768, PIECE = 256 };

static struct sample {
	unsigned long registers[REGISTER_COUNT], stack[STACK_BYTES / sizeof(long)], size;
} samples[MOST_SAMPLES];
static int sample_count, copier[2];

static void take_sample(__attribute__((unused)) int number, __attribute__((unused)) siginfo_t *info,
			void *context)
{
	const unsigned long *registers = (const unsigned long *)REGISTERS((ucontext_t *)context);

	if (sample_count == MOST_SAMPLES)
		return;
	struct sample *sample = &samples[sample_count++];

	for (int i = 0; i < REGISTER_COUNT; i++)
		sample->registers[i] = registers[i];
	/* Through a pipe, because the stack's end is not known. */
	while (sample->size < STACK_BYTES &&
	       write(copier[1], (const char *)registers[STACK_POINTER] + sample->size, PIECE) == PIECE &&
	       read(copier[0], (char *)sample->stack + sample->size, PIECE) == PIECE)
		sample->size += PIECE;
}

__attribute__((constructor)) static void start(void)
{
	const struct timeval period = { .tv_usec = 1000 };

	if (pipe(copier))
		_exit(1);
	sigaction(SIGPROF,
		  &(struct sigaction){ .sa_sigaction = take_sample, .sa_flags = SA_SIGINFO | SA_RESTART },
		  NULL);
	setitimer(ITIMER_PROF, &(struct itimerval){ period, period }, NULL);
}

static int print_code(struct dl_phdr_info *file, __attribute__((unused)) size_t size,
		      __attribute__((unused)) void *context)
{
	for (const ElfW(Phdr) *segment = file->dlpi_phdr; segment < file->dlpi_phdr + file->dlpi_phnum;
	     segment++)
		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
			printf("map %lx %lx %lx %s\n", file->dlpi_addr + segment->p_vaddr, segment->p_memsz,
			       segment->p_offset, file->dlpi_name);
	return 0;
}

__attribute__((destructor)) static void finish(void)
{
	signal(SIGPROF, SIG_IGN);
	dl_iterate_phdr(print_code, NULL);
	fflush(stdout);
	FILE *file = fopen("samples", "w");

	if (!file || fwrite(samples, sizeof(*samples), sample_count, file) != (size_t)sample_count ||
	    fclose(file))
		_exit(1);
}

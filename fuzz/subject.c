/* A tiny library for the seeds. It has inlined calls, cold code, stubs, a frame of varying size and a marker. */
#define INLINED static inline __attribute__((always_inline))

extern long outside(void *, long) __attribute__((weak));
extern void give_up(void) __attribute__((weak, cold, noreturn));
long parse(long count);
long walk(long count);
long mangled(long count) __asm__("_ZN5space4nameIiE4callEl");

INLINED long leaf(long count)
{
	long total = 0;

	for (long i = 0; i < count; i++)
		total += outside(0, i);
	return total;
}

INLINED long middle(long count)
{
	if (count == 7)
		give_up();
	return leaf(count) + 1;
}

__attribute__((noinline)) long parse(long count)
{
	return middle(count) * middle(count + 2);
}

__attribute__((noinline)) long walk(long count)
{
	return outside(__builtin_alloca_with_align(count, 512), parse(count)) + 1;
}

long mangled(long count)
{
	return walk(count) + leaf(count);
}

__asm__(".pushsection .note.stapsdt,\"\",\"note\"\n"
	".long 8, 2f - 1f, 3\n"
	".asciz \"stapsdt\"\n"
	"1: .quad 0x400, 0, 0\n"
	".asciz \"app\", \"marker\", \"-4@%edi 8@-8(%rbp)\"\n"
	"2: .balign 4\n"
	".popsection");

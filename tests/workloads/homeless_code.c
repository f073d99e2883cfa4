/*
 * Runs code that lies in no ordinary file, for x86-64: homeless_code WAY [ARGUMENTS]. Prints each map that it writes.
 *
 *     memfd, shm    from a second mapping of shared memory
 *     worker        a forked child adds code to its parent's area
 *     buffered      without a frame pointer, and the jitdump gets its tables only at the end
 *     moved [stay]  a copy of its own text, in anonymous memory at the same address
 *     zip FILE OFFSET ADDRESS   a library that is stored at that offset, whose function is at that address
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { PAGE = 4096, ROUNDS = 1000000, ALL = PROT_READ | PROT_WRITE | PROT_EXEC };

typedef void spinner(long rounds);

/* push %rbp; xor %ebp,%ebp; dec %rdi; jnz back; pop %rbp; ret */
static const unsigned char loop[] = { 0x55, 0x31, 0xed, 0x48, 0xff, 0xcf, 0x75, 0xfb, 0x5d, 0xc3 };

__attribute__((noinline, noclone)) static void drive(spinner *spin)
{
	for (clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;)
		spin(ROUNDS);
}

static void name(const void *code, const char *text)
{
	char path[32];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	FILE *map = fopen(path, "a");

	fprintf(map, "%p %zx %s\n", code, sizeof(loop), text);
	fclose(map);
	puts(path);
	fflush(stdout);
}

static spinner *compile(char *place, const char *text)
{
	name(memcpy(place, loop, sizeof(loop)), text);
	return (spinner *)place;
}

static void run_shared(int file)
{
	if (ftruncate(file, PAGE) || write(file, loop, sizeof(loop)) < 0)
		exit(1);
	void *code = mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_SHARED, file, 0);

	if (code == MAP_FAILED)
		exit(77);
	name(code, "managed");
	drive((spinner *)code);
}

static void run_worker(void)
{
	char *area = mmap(NULL, PAGE, ALL, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	spinner *early = compile(area, "before the fork");
	pid_t child = fork();

	drive(compile(area + 64, child ? "of the parent" : "of the worker"));
	if (!child)
		drive(early);
	wait(NULL);
}

static void run_buffered(void)
{
	/* A CIE, an FDE with the push and the pop, the end, and an empty header. */
	static const char tables[] =
		"\x14\0\0\0\0\0\0\0\1zR\0\1\x78\x10\1\x1b\x0c\7\x08\x90\1\0\0"
		"\x18\0\0\0\x1c\0\0\0\xd0\xff\xff\xff\x0a\0\0\0\0\x41\x0e\x10\x86\2\x48\x0e\x08\0\0\0"
		"\0\0\0\0\1\xff\xff\xff";
	enum { TABLES = sizeof(tables) - 1 };
	char *code = mmap(NULL, PAGE, ALL, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), path[32];
	uint32_t header[10] = { 0x4a695444, 1, sizeof(header), 62, 0, getpid() };
	uint64_t unwinding[] = { 4 | (uint64_t)(40 + TABLES) << 32, 1, TABLES, 4, 0 };
	uint64_t load[] = {
		(56 + 8 + sizeof(loop)) << 32, 1, 0, (uintptr_t)code, (uintptr_t)code, sizeof(loop), 0
	};

	snprintf(path, sizeof(path), "jit-%d.dump", getpid());
	FILE *dump = fopen(path, "w+");

	fwrite(header, sizeof(header), 1, dump);
	fwrite(unwinding, sizeof(unwinding), 1, dump);
	fwrite(tables, TABLES, 1, dump);
	fwrite(load, sizeof(load), 1, dump);
	fwrite("compile", 8, 1, dump);
	fwrite(loop, sizeof(loop), 1, dump);
	if (mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) == MAP_FAILED)
		exit(77);
	drive((spinner *)memcpy(code, loop, sizeof(loop)));
	/* Long enough for the recorder to have seen the samples. */
	usleep(300000);
	fclose(dump);
}

/* It has a page to itself, so that the code that moves it stays. */
__attribute__((section("moved"), aligned(PAGE), noinline)) static void moved_spin(long rounds)
{
	for (volatile long i = 0; i < rounds; i++)
		;
}

__asm__(".pushsection moved,\"ax\",@progbits; .subsection 1; .balign 4096; .popsection");

static void run_moved(int stays)
{
	char *text = (char *)moved_spin, copy[PAGE];

	memcpy(copy, text, PAGE);
	if (mmap(text, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != text)
		exit(1);
	mprotect(memcpy(text, copy, PAGE), PAGE, PROT_READ | PROT_EXEC);
	puts("moved");
	fflush(stdout);
	do
		drive(moved_spin);
	while (stays);
}

static void run_from_zip(const char *path, long offset, long address)
{
	char *page = mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, open(path, O_RDONLY),
			  offset + address / PAGE * PAGE);

	if (page == MAP_FAILED)
		exit(77);
	drive((spinner *)(page + address % PAGE));
}

int main(int count, char **words)
{
	const char *way = count > 1 ? words[1] : "";

	if (!strcmp(way, "memfd"))
		run_shared(memfd_create("doublemapper", 0));
	else if (!strcmp(way, "shm"))
		run_shared(open(".", O_TMPFILE | O_RDWR, 0600));
	else if (!strcmp(way, "worker"))
		run_worker();
	else if (!strcmp(way, "buffered"))
		run_buffered();
	else if (!strcmp(way, "moved"))
		run_moved(count > 2);
	else if (!strcmp(way, "zip") && count == 5)
		run_from_zip(words[2], strtol(words[3], NULL, 0), strtol(words[4], NULL, 0));
	else
		return 2;
	return 0;
}

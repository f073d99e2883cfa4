/* Runs a copy of a loop from anonymous memory, names it in a map, and may wait for input: tiny_jit [NAME [stay]] */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { SIZE = 128 };

static void count_down(void)
{
	for (volatile int i = 100000; i; i--)
		;
}

int main(int count, char **words)
{
	char path[32], *code = mmap(NULL, SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
				    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memcpy(code, (const void *)count_down, SIZE);
	__builtin___clear_cache(code, code + SIZE);
	while (clock() < CLOCKS_PER_SEC / 20)
		((void (*)(void))code)();
	/* Long enough for a busy recorder to have looked into our namespace. */
	usleep(200000);
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	FILE *map = count > 1 ? fopen(path, "w") : NULL;

	if (map) {
		fprintf(map, "%p %x %s\n", (void *)code, SIZE, words[1]);
		fclose(map);
	}
	printf("%p %s\n", (void *)code, path);
	fflush(stdout);
	if (count > 2)
		getchar();
	return 0;
}

/* usage: touch_pages PAGES [LOOPS]. Faults on so many pages, then spins through an empty loop. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int main(int count, char **arguments)
{
	size_t page = (size_t)getpagesize(), size = page * strtoul(arguments[1], NULL, 10);
	char *memory = mmap(NULL, size + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise(memory, size + page, MADV_NOHUGEPAGE);
	for (size_t offset = 0; offset < size; offset += page)
		memory[offset] = 1;
	for (unsigned long loops = count > 2 ? strtoul(arguments[2], NULL, 10) : 0; loops; loops--)
		__asm__ volatile("");
	return 0;
}

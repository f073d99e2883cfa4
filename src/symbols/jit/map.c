#include "symbols/jit/map.h"

#include <ctype.h>
#include <elf.h>
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

enum { BLOCK_BYTES = 1 << 20 }; /* a longer line is passed over */
enum { MOST_GIGABYTES = 4 };

char *jit_map_path(int32_t pid)
{
	return format_string("/tmp/perf-%d.map", pid);
}

/* Reads a number and the blanks after it. */
static bool read_number(char **text, uint64_t *out)
{
	if (!isxdigit((unsigned char)**text))
		return false;
	errno = 0;
	*out = strtoull(*text, text, 16);
	size_t blanks = strspn(*text, " \t");

	*text += blanks;
	return !errno && blanks;
}

static void add_line(struct symbol_table *table, char *line)
{
	uint64_t start, size;

	line += strspn(line, " \t");
	if (!read_number(&line, &start) || !read_number(&line, &size))
		return;
	size_t length = strlen(line);

	length -= length && line[length - 1] == '\r';
	if (length && size)
		symbol_table_add(table, start, size, arena_copy_text(&table->names, line, length), STB_GLOBAL,
				 true);
}

struct error *jit_map_read(const char *path, struct symbol_table *table)
{
	AUTO_CLOSE int descriptor = -1;
	AUTO_FREE char *block = allocate(BLOCK_BYTES + 1);
	bool is_overlong = false;
	size_t kept = 0;
	struct stat status;
	ssize_t got;

	TRY(file_open_regular(path, &descriptor));
	if (!fstat(descriptor, &status) && status.st_size > (off_t)MOST_GIGABYTES << 30)
		return error_create("%s: is larger than the limit of %d GB", path, MOST_GIGABYTES);
	while ((got = read(descriptor, block + kept, BLOCK_BYTES - kept)) > 0) {
		char *line = block, *end = block + kept + got;

		for (char *newline; (newline = memchr(line, '\n', end - line)); line = newline + 1) {
			*newline = '\0';
			if (!is_overlong)
				add_line(table, line);
			is_overlong = false;
		}
		is_overlong |= end - line == BLOCK_BYTES;
		kept = is_overlong ? 0 : (size_t)(end - line);
		memmove(block, line, kept);
	}
	block[kept] = '\0';
	add_line(table, block);
	return got ? error_system(errno, "cannot read %s", path) : NULL;
}

void jit_map_drop_replaced(struct symbol_table *table)
{
	VECTOR(struct symbol) open = { 0 }; /* those that reach the current address, the newest last */
	size_t kept = 0;

	/* The table fills this member only when it is finished; until then it holds the line's number. */
	for (size_t i = 0; i < table->symbols.count; i++)
		table->symbols.items[i].distance_to_outer = (uint32_t)i;
	symbol_table_sort(table);
	VECTOR_FOR_EACH (symbol, &table->symbols) {
		bool is_alias = symbol != &VECTOR_LAST(&table->symbols) && symbol[1].start == symbol->start;

		while (open.count && VECTOR_LAST(&open).end <= symbol->start)
			open.count--;
		if (is_alias ||
		    (open.count && VECTOR_LAST(&open).distance_to_outer > symbol->distance_to_outer))
			continue;
		VECTOR_PUSH(&open, *symbol);
		table->symbols.items[kept++] = *symbol;
	}
	table->symbols.count = kept;
	VECTOR_DEINIT(&open);
}

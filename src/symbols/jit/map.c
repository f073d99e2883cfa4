#include "symbols/jit/map.h"

#include <ctype.h>
#include <elf.h>
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

enum { BLOCK_BYTES = 1 << 20 }; /* a longer line is passed over */
enum { MOST_GIGABYTES = 4 };

char *jit_map_path(int32_t pid)
{
	return format_string("/tmp/perf-%d.map", pid);
}

static const char *skip_blanks(const char *text)
{
	while (*text == ' ' || *text == '\t')
		text++;
	return text;
}

/* Reads a number and the blanks after it. strtoull would take most of the time that a map needs. */
static bool read_number(const char **text, uint64_t *out)
{
	const char *next = *text + (**text == '0' && ((*text)[1] | ' ') == 'x' ? 2 : 0), *start = next;
	uint64_t number = 0;

	for (; isxdigit((unsigned char)*next); next++) {
		if (number >> 60)
			return false;
		number = number << 4 | (uint64_t)((*next & 0xf) + (*next >> 6) * 9);
	}
	*out = number;
	*text = skip_blanks(next);
	return next > start && *text > next;
}

static void add_line(struct symbol_table *table, const char *line)
{
	uint64_t start, size;

	line = skip_blanks(line);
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

static void mark_contested(struct symbol_table *table, uint64_t start, uint64_t end)
{
	if (table->contested.count && start <= VECTOR_LAST(&table->contested).end)
		VECTOR_LAST(&table->contested).end = MAXIMUM(VECTOR_LAST(&table->contested).end, end);
	else
		VECTOR_PUSH(&table->contested, (struct offset_range){ start, end });
}

void jit_map_mark_overlaps(struct symbol_table *table)
{
	struct symbol furthest = { 0 }; /* of the lines so far, the one that reaches furthest */
	uint64_t others_end = 0; /* how far those with other names than that one reach */
	size_t kept = 0;

	symbol_table_sort(table);
	VECTOR_FOR_EACH (next, &table->symbols) {
		struct symbol line = *next;
		bool is_namesake = furthest.end > line.start && text_equal(furthest.raw_name, line.raw_name);
		uint64_t rivals_end = is_namesake ? others_end : furthest.end;

		if (rivals_end > line.start)
			mark_contested(table, line.start, MINIMUM(rivals_end, line.end));
		if (!is_namesake)
			others_end = MAXIMUM(others_end, MINIMUM(furthest.end, line.end));
		/* One that ends within an earlier line names nothing that the other does not. */
		if (line.end <= furthest.end)
			continue;
		kept -= kept && furthest.start == line.start;
		table->symbols.items[kept++] = furthest = line;
	}
	table->symbols.count = kept;
}

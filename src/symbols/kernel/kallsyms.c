#include "symbols/kernel/kallsyms.h"

#include <elf.h>
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/file.h"
#include "base/text.h"

enum { BLOCK_SIZE = 256 * 1024, USUAL_LINE_SIZE = 40 };

#define EACH_BYTE(value) (0x0101010101010101ULL * (value))

/* Eight lower-case hexadecimal digits at once: a kernel has over a hundred thousand lines. */
static inline bool parse_eight_digits(const char *text, uint64_t *value)
{
	uint64_t word = le64toh(load_u64(text)), letters = word >> 6 & EACH_BYTE(1);
	uint64_t digits = ((word & EACH_BYTE(0x0f)) + letters * 9) & EACH_BYTE(0x0f);
	uint64_t above_nine = (digits + EACH_BYTE(6)) >> 4 & EACH_BYTE(1);

	if (digits + EACH_BYTE('0') + above_nine * ('a' - '0' - 10) != word)
		return false;
	digits = (digits << 4 | digits >> 8) & 0x00ff00ff00ff00ffULL;
	digits = (digits << 8 | digits >> 16) & 0x0000ffff0000ffffULL;
	*value = (digits << 16 | digits >> 32) & 0xffffffffULL;
	return true;
}

/* Returns what follows the address. */
static char *parse_address(char *line, size_t length, uint64_t *address)
{
	uint64_t high, low;
	char *rest;

	if (length > 16 && line[16] == ' ' && parse_eight_digits(line, &high) &&
	    parse_eight_digits(line + 8, &low)) {
		*address = high << 32 | low;
		return line + 16;
	}
	*address = strtoull(line, &rest, 16);
	return rest;
}

static struct symbol_table *table_of_module(struct kallsyms *list, const char *name)
{
	/* A module's lines come together. */
	if (!list->modules.count || !text_equal(VECTOR_LAST(&list->modules).name, name))
		VECTOR_PUSH(&list->modules, (struct kallsyms_module){ name });
	return &VECTOR_LAST(&list->modules).table;
}

/* `line` ends in a NUL at `end`. Lines that make no sense are passed over. */
static void parse_line(struct kallsyms *list, char *line, char *end, const char *reference)
{
	uint64_t address;

	if (end > line && end[-1] == '\r')
		*--end = '\0';
	char *rest = parse_address(line, (size_t)(end - line), &address);

	if (!address || end - rest < 4 || rest[0] != ' ' || rest[2] != ' ')
		return;
	char type = rest[1], kind = (char)(type | 0x20), *name = rest + 3;
	char *module = end[-1] == ']' ? strpbrk(name, "\t ") : NULL;

	if (reference && !list->reference_address && *name == *reference && text_equal(name, reference))
		list->reference_address = address;
	/* A dollar sign marks where ARM code and data alternate. */
	if ((kind != 't' && kind != 'w' && kind != 'd' && kind != 'b') || *name == '$')
		return;
	struct symbol_table *table =
		module ? table_of_module(list, module + strspn(module, "\t ")) : &list->core;
	uint8_t binding = type == kind ? STB_LOCAL : STB_GLOBAL;

	if (module)
		*module = '\0';
	symbol_table_add(table, address, 0, name, type == 'W' ? STB_WEAK : binding,
			 kind == 't' || kind == 'w');
}

/* Returns the unfinished last line. */
static struct span parse_block(struct kallsyms *list, char *block, size_t size, const char *reference)
{
	char *line = block, *end;

	for (; (end = memchr(line, '\n', (size_t)(block + size - line))); line = end + 1) {
		*end = '\0';
		parse_line(list, line, end, reference);
	}
	return (struct span){ (const uint8_t *)line, (size_t)(block + size - line) };
}

/* The names stay in the blocks. A copy of the list fits into one; the kernel's own has no size. */
static struct error *read_blocks(struct kallsyms *list, int descriptor, size_t room, const char *reference)
{
	struct span rest = { (const uint8_t *)"", 0 };

	for (ssize_t got = 1; got && rest.size < room;) {
		char *block = memcpy(arena_allocate(&list->core.names, room + 1), rest.data, rest.size);
		size_t size = rest.size;

		while (size < room && (got = read(descriptor, block + size, room - size)) > 0)
			size += (size_t)got;
		if (got < 0)
			return error_system(errno, "%s", list->path);
		block[size] = '\n';
		rest = parse_block(list, block, size + !got, reference);
	}
	return NULL;
}

struct error *kallsyms_read(struct kallsyms *list, const char *path, const char *reference)
{
	AUTO_CLOSE int descriptor = -1;
	struct stat status;

	TRY(file_open_regular(path, &descriptor));
	if (fstat(descriptor, &status) || status.st_size > KALLSYMS_MOST_BYTES)
		return error_create("%s: is too large for a list of kernel symbols", path);
	list->path = arena_copy_string(&list->core.names, path);
	symbol_table_reserve(&list->core, (size_t)status.st_size / USUAL_LINE_SIZE);
	return read_blocks(list, descriptor, status.st_size ? (size_t)status.st_size + 1 : BLOCK_SIZE,
			   reference);
}

const char *kallsyms_read_part(struct kallsyms *list, int descriptor, size_t offset, size_t size,
			       const char *reference)
{
	char *block = arena_allocate(&list->core.names, size + 1);

	if (pread(descriptor, block, size, (off_t)offset) != (ssize_t)size)
		return NULL;
	block[size] = '\n';
	symbol_table_reserve(&list->core, size / USUAL_LINE_SIZE);
	parse_block(list, block, size + 1, reference);
	return block;
}

void kallsyms_finish_table(struct symbol_table *table, uint64_t distance)
{
	symbol_table_sort(table);
	symbol_table_close_gaps(table, NULL, NULL);
	if (distance)
		symbol_table_move(table, distance);
	symbol_table_finish(table, false);
}

void kallsyms_deinit(struct kallsyms *list)
{
	VECTOR_FOR_EACH (module, &list->modules)
		symbol_table_deinit(&module->table);
	VECTOR_DEINIT(&list->modules);
	symbol_table_deinit(&list->core);
	list->reference_address = 0;
}

bool kallsyms_shows_addresses(const char *path)
{
	AUTO_CLOSE int descriptor = -1;
	char start[1024] = "";

	/* Per-CPU symbols may come first, and only the very first of them are at address 0. */
	if (error_discard(file_open_regular(path, &descriptor)) ||
	    read(descriptor, start, sizeof(start) - 1) < 0)
		return false;
	for (const char *line = start; line; line = strchr(line + 1, '\n'))
		if (strtoull(line, NULL, 16))
			return true;
	return false;
}

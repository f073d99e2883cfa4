#include "symbols/kernel/module_list.h"

#include "base/file.h"
#include "base/text.h"

enum { MOST_LIST_BYTES = 16 << 20 };

static uint64_t module_address(const char *line)
{
	const char *address = strstr(line, " 0x");

	return address ? strtoull(address, NULL, 16) : 0;
}

static int compare_modules(const void *a, const void *b)
{
	return COMPARE(module_address(*(char *const *)a), module_address(*(char *const *)b));
}

struct error *module_list_read(const char *path,
			       void (*visit)(void *context, const char *name, uint64_t start, uint64_t size),
			       void *context)
{
	AUTO_STRING_LIST lines = { 0 };
	AUTO_BUFFER text = { 0 };

	TRY(file_read(path, MOST_LIST_BYTES, &text));
	string_list_split(&lines, buffer_string(&text), "\n");
	VECTOR_SORT(&lines, compare_modules);
	VECTOR_FOR_EACH (line, &lines) {
		AUTO_FREE char *name = copy_string_part(*line, strcspn(*line, " "));

		if (module_address(*line))
			visit(context, name, module_address(*line), strtoull(*line + strlen(name), NULL, 10));
	}
	return NULL;
}

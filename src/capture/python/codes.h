/* The code objects of one process, and the functions of the recording that they stand for. */
#pragma once

#include "base/hash_table.h"
#include "base/string_pool.h"
#include "capture/python/lines.h"
#include "perfdata/interpreted.h"

struct python_function {
	uint32_t number;
	const char *path, *name;
};

/* Those of all processes. A zeroed set is empty. */
struct python_functions {
	struct string_pool strings;
	struct hash_table by_names, scopes_by_path;
	size_t code_bytes; /* of all living processes */
};

void python_functions_deinit(struct python_functions *functions);

struct python_code {
	const struct python_function *function;
	uint32_t bytecode_size;
	unsigned minor; /* of the version */
	struct python_lines lines;
};

/* Set the first two, and leave the rest zero. */
struct python_codes {
	struct python_functions *functions;
	int32_t pid;

	struct hash_table by_key, used_by_number;
	VECTOR(const struct python_function *) used;
	size_t announced, bytes;
};

void python_codes_deinit(struct python_codes *codes);

/* Takes a struct python_description, which need not be sound. */
void python_codes_add(struct python_codes *codes, const void *description, size_t size);

/* Or NULL. It lives as long as the set. */
static inline const struct python_code *python_codes_find(const struct python_codes *codes, uint64_t key)
{
	return hash_table_get(&codes->by_key, key);
}

/* Appends the records of the functions from `announced` on. */
void python_codes_announce(struct python_codes *codes, const struct trailer *trailer, struct buffer *out);

#define PYTHON_UNKNOWN_OFFSET INT32_MIN

/* What stands in a call chain for that instruction. */
static inline uint64_t python_code_address(const struct python_code *code, int32_t offset)
{
	return interpreted_address(code->function->number, offset == PYTHON_UNKNOWN_OFFSET ?
								   0 :
								   python_lines_find(&code->lines, offset));
}

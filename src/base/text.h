/* Small things done to strings: tests, numbers, lists and near misses. */
#pragma once

#include "base/buffer.h"
#include "base/vector.h"

static inline bool text_equal(const char *a, const char *b)
{
	return strcmp(a, b) == 0;
}

static inline bool text_starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix);

/* The part after the last slash. */
const char *path_base_name(const char *path);

/* Where a path leads when it is taken from the folder. The caller frees it. */
MUST_USE char *path_resolve(const char *folder, const char *path);

/* Each takes the whole text or fails. Base 0 allows 0x. No sign or space passes as unsigned. */
MUST_USE bool text_to_unsigned(const char *text, int base, uint64_t *out);
MUST_USE bool text_to_signed(const char *text, int64_t *out);
MUST_USE bool text_to_double(const char *text, double *out);

/* Owns its strings. A zeroed list is empty. */
struct string_list {
	char **items;
	size_t count, capacity;
};

void string_list_add(struct string_list *list, const char *text);
/* Adds the parts between any of the separators, without outer spaces, leaving out empty ones. */
void string_list_split(struct string_list *list, const char *text, const char *separators);
bool string_list_contains(const struct string_list *list, const char *text);
void string_list_sort(struct string_list *list);
void string_list_join(const struct string_list *list, const char *separator, struct buffer *out);
void string_list_deinit(struct string_list *list);

#define AUTO_STRING_LIST CLEANUP(string_list_deinit) struct string_list

/* Whether the two differ, but only in case or by one slip of a finger. */
bool text_is_misspelt(const char *typed, const char *word);

/* Appends "; did you mean A or B?" to the error if some candidates are near what was typed. */
MUST_USE struct error *error_suggest(struct error *error, const char *typed,
				     const struct string_list *candidates);

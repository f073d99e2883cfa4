#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>

enum { LONGEST_COMPARED = 64, MOST_SUGGESTIONS = 5 };

bool text_ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), suffix_length = strlen(suffix);

	return length >= suffix_length && text_equal(text + length - suffix_length, suffix);
}

const char *path_base_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

char *path_resolve(const char *folder, const char *path)
{
	return *path == '/' ? copy_string(path) : format_string("%s/%s", folder, path);
}

bool text_to_unsigned(const char *text, int base, uint64_t *out)
{
	char *end;

	/* A leading zero is not octal to anybody who types 010. */
	if (base == 0)
		base = text[0] == '0' && tolower((unsigned char)text[1]) == 'x' ? 16 : 10;
	errno = 0;
	*out = strtoull(text, &end, base);
	return isxdigit((unsigned char)*text) && !*end && !errno;
}

bool text_to_signed(const char *text, int64_t *out)
{
	char *end;

	errno = 0;
	*out = strtoll(text, &end, 10);
	return end != text && !*end && !errno;
}

bool text_to_double(const char *text, double *out)
{
	char *end;

	*out = strtod(text, &end);
	return end != text && !*end && isfinite(*out);
}

void string_list_add(struct string_list *list, const char *text)
{
	VECTOR_PUSH(list, copy_string(text));
}

void string_list_split(struct string_list *list, const char *text, const char *separators)
{
	while (*text) {
		const char *next = text + strcspn(text, separators);
		const char *end = next;

		while (text < end && isspace((unsigned char)*text))
			text++;
		while (end > text && isspace((unsigned char)end[-1]))
			end--;
		if (end > text)
			VECTOR_PUSH(list, copy_string_part(text, (size_t)(end - text)));
		text = *next ? next + 1 : next;
	}
}

bool string_list_contains(const struct string_list *list, const char *text)
{
	VECTOR_FOR_EACH (item, list)
		if (text_equal(*item, text))
			return true;
	return false;
}

static int compare_strings(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

void string_list_sort(struct string_list *list)
{
	VECTOR_SORT(list, compare_strings);
}

void string_list_join(const struct string_list *list, const char *separator, struct buffer *out)
{
	for (size_t i = 0; i < list->count; i++)
		buffer_printf(out, "%s%s", i ? separator : "", list->items[i]);
}

void string_list_deinit(struct string_list *list)
{
	VECTOR_FOR_EACH (item, list)
		free(*item);
	VECTOR_DEINIT(list);
}

static bool same_letter(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Edit distance, in which two letters that changed places count once. */
static size_t distance(const char *a, const char *b)
{
	size_t rows = strnlen(a, LONGEST_COMPARED), columns = strnlen(b, LONGEST_COMPARED);
	unsigned char cost[LONGEST_COMPARED + 1][LONGEST_COMPARED + 1];

	for (size_t i = 0; i <= rows; i++) {
		for (size_t j = 0; j <= columns; j++) {
			size_t best = i + j;

			if (i && j) {
				best = MINIMUM(cost[i - 1][j], cost[i][j - 1]) + 1U;
				size_t replace = cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]);

				best = MINIMUM(best, replace);
			}
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				best = MINIMUM(best, cost[i - 2][j - 2] + 1U);
			cost[i][j] = (unsigned char)best;
		}
	}
	return cost[rows][columns];
}

bool text_is_misspelt(const char *typed, const char *word)
{
	return !text_equal(typed, word) && distance(typed, word) <= 1;
}

static size_t nearness(const char *typed, const char *candidate)
{
	size_t edits = distance(typed, candidate);

	return edits > 2 && strlen(typed) > 2 && strcasestr(candidate, typed) ? 2 : edits;
}

struct error *error_suggest(struct error *error, const char *typed, const struct string_list *candidates)
{
	size_t length = strlen(typed);
	size_t best = length < 4 ? 1 : MAXIMUM((size_t)2, length / 4);
	AUTO_STRING_LIST near = { 0 };
	AUTO_BUFFER joined = { 0 };

	VECTOR_FOR_EACH (candidate, candidates) {
		size_t edits = nearness(typed, *candidate);

		if (edits < best) {
			string_list_deinit(&near);
			best = edits;
		}
		if (edits == best && near.count < MOST_SUGGESTIONS &&
		    !string_list_contains(&near, *candidate))
			string_list_add(&near, *candidate);
	}
	if (!near.count)
		return error;
	string_list_join(&near, " or ", &joined);
	return error_append(error, "; did you mean %s?", buffer_string(&joined));
}

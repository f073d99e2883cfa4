#include "analysis/kernel/ranking.h"

void ranking_add(struct ranking *ranking, uint8_t key)
{
	for (size_t i = 0; i < ranking->count; i++)
		if ((ranking->keys[i] | RISING) == (key | RISING))
			return;
	ranking->keys[ranking->count++] = key;
}

static struct error *explain_choices(const struct figure_name *names, const char *word)
{
	AUTO_STRING_LIST known = { 0 };
	AUTO_BUFFER list = { 0 };

	for (; names->name; names++)
		string_list_add(&known, names->name);
	string_list_join(&known, ", ", &list);
	return error_suggest(error_usage("'%s' is none of %s", word, buffer_string(&list)), word, &known);
}

struct error *ranking_parse(struct ranking *ranking, const struct figure_name *names, const char *list)
{
	AUTO_STRING_LIST words = { 0 };

	string_list_split(&words, list, ", ");
	VECTOR_FOR_EACH (word, &words) {
		const struct figure_name *figure = names;

		while (figure->name && !text_equal(figure->name, *word))
			figure++;
		if (!figure->name)
			return explain_choices(names, *word);
		ranking_add(ranking, figure->key);
	}
	return words.count ? NULL : explain_choices(names, list);
}

static int compare_rows(const void *first, const void *second, void *context)
{
	const uint64_t *a = *(void *const *)first, *b = *(void *const *)second;
	const struct ranking *ranking = context;

	for (size_t i = 0; i < ranking->count; i++) {
		unsigned figure = ranking->keys[i] & (RISING - 1);

		if (a[figure] != b[figure])
			return (a[figure] < b[figure]) == !(ranking->keys[i] & RISING) ? 1 : -1;
	}
	return 0;
}

/* Keeps the best rows at the front, and sorts them only when twice as many as are wanted have gathered. */
static size_t gather_best(const struct ranking *ranking, void **rows, size_t count, size_t wanted)
{
	size_t kept = 0;
	void *worst = NULL;

	for (size_t i = 0; i < count; i++) {
		void *row = rows[i];

		if (worst && compare_rows(&row, &worst, (void *)ranking) >= 0)
			continue;
		rows[i] = rows[kept];
		rows[kept++] = row;
		if (kept < 2 * wanted)
			continue;
		qsort_r(rows, kept, sizeof(*rows), compare_rows, (void *)ranking);
		kept = wanted;
		worst = rows[wanted - 1];
	}
	return kept;
}

void ranking_sort(const struct ranking *ranking, void *rows, size_t count, size_t wanted)
{
	if (wanted && wanted < count / 2)
		count = gather_best(ranking, rows, count, wanted);
	if (wanted && count > 1)
		qsort_r(rows, count, sizeof(void *), compare_rows, (void *)ranking);
}

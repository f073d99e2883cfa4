#include "symbols/symbol_table.h"

#include <elf.h>
#include <stdatomic.h>

#include "base/text.h"
#include "symbols/demangle.h"

enum { PAGE = 4096, RADIX_BITS = 11, RADIX = 1 << RADIX_BITS };

struct sort_key {
	uint64_t start;
	size_t index;
};

void symbol_table_reserve(struct symbol_table *table, size_t more)
{
	if (table->symbols.capacity || !more) {
		VECTOR_RESERVE(&table->symbols, table->symbols.count + more);
		return;
	}
	table->symbols.items = allocate_to_fill(more * sizeof(struct symbol));
	table->symbols.capacity = more;
}

static bool is_sorted(const struct symbol_table *table)
{
	for (size_t i = 1; i < table->symbols.count; i++)
		if (table->symbols.items[i - 1].start > table->symbols.items[i].start)
			return false;
	return true;
}

static void sort_by_digit(const struct sort_key *from, struct sort_key *to, size_t count, unsigned shift)
{
	size_t places[RADIX + 1] = { 0 };

	for (size_t i = 0; i < count; i++)
		places[(from[i].start >> shift) % RADIX + 1]++;
	for (size_t digit = 1; digit < RADIX; digit++)
		places[digit] += places[digit - 1];
	for (size_t i = 0; i < count; i++)
		to[places[(from[i].start >> shift) % RADIX]++] = from[i];
}

/* A radix sort: it is stable, and large programs have hundreds of thousands of symbols. */
void symbol_table_sort(struct symbol_table *table)
{
	if (is_sorted(table))
		return;
	size_t count = table->symbols.count;
	AUTO_FREE struct symbol *unsorted = table->symbols.items;
	AUTO_FREE struct sort_key *keys = reallocate(NULL, count, sizeof(*keys));
	AUTO_FREE struct sort_key *spare = reallocate(NULL, count, sizeof(*spare));
	uint64_t varying = 0;

	for (size_t i = 0; i < count; i++) {
		keys[i] = (struct sort_key){ unsorted[i].start, i };
		varying |= unsorted[i].start ^ unsorted[0].start;
	}
	for (unsigned shift = 0; shift < 64 && varying >> shift; shift += RADIX_BITS) {
		struct sort_key *sorted = spare;

		sort_by_digit(keys, sorted, count, shift);
		spare = keys;
		keys = sorted;
	}
	table->symbols.items = allocate_to_fill(count * sizeof(*unsorted));
	table->symbols.capacity = count;
	for (size_t i = 0; i < count; i++)
		table->symbols.items[i] = unsorted[keys[i].index];
}

void symbol_table_close_gaps(struct symbol_table *table,
			     uint64_t (*limit)(const void *context, uint64_t start), const void *context)
{
	VECTOR_FOR_EACH (symbol, &table->symbols) {
		if (symbol->end != symbol->start)
			continue;
		uint64_t end = symbol != &VECTOR_LAST(&table->symbols) ? symbol[1].start :
									 ALIGN_UP(symbol->start, PAGE) + PAGE;
		uint64_t most = limit ? limit(context, symbol->start) : UINT64_MAX;

		symbol->end = MAXIMUM(symbol->start, MINIMUM(end, most));
	}
}

/* C++ compilers give most constructors and destructors two names that are shown alike. */
static bool are_variants(const char *a, const char *b)
{
	size_t i = 0;

	while (a[i] && a[i] == b[i])
		i++;
	return a[i] == b[i] || (i && (a[i - 1] == 'C' || a[i - 1] == 'D') && a[i] >= '0' && a[i] <= '2' &&
				b[i] >= '0' && b[i] <= '2' && text_equal(a + i + 1, b + i + 1));
}

static bool is_better_name(const char *challenger, const char *holder, bool demangled)
{
	if (are_variants(challenger, holder))
		return false;
	AUTO_FREE char *shown_challenger = demangled ? demangle(challenger) : NULL;
	AUTO_FREE char *shown_holder = demangled ? demangle(holder) : NULL;
	const char *a = shown_challenger ?: challenger, *b = shown_holder ?: holder;

	if (strspn(a, "_") != strspn(b, "_"))
		return strspn(a, "_") < strspn(b, "_");
	if (strlen(a) != strlen(b))
		return strlen(a) > strlen(b);
	/* Older kernels have a wrapper of this name beside each system call. */
	return text_starts_with(b, "SyS") || text_starts_with(b, "compat_SyS");
}

static int rank(const struct symbol *symbol)
{
	return 4 * (symbol->end > symbol->start) + 2 * (symbol->binding != STB_WEAK) +
	       (symbol->binding == STB_GLOBAL);
}

static bool is_better(const struct symbol *challenger, const struct symbol *holder, bool demangled)
{
	if (rank(challenger) != rank(holder))
		return rank(challenger) > rank(holder);
	return holder->end > holder->start &&
	       is_better_name(challenger->raw_name, holder->raw_name, demangled);
}

/* Walks outwards from a symbol that starts at or before the offset. */
static const struct symbol *first_covering(const struct symbol *symbol, uint64_t offset)
{
	while (symbol->end <= offset) {
		if (!symbol->distance_to_outer)
			return NULL;
		symbol -= symbol->distance_to_outer;
	}
	return symbol;
}

void symbol_table_finish(struct symbol_table *table, bool demangled)
{
	size_t kept = 0;

	symbol_table_sort(table);
	struct symbol *symbols = table->symbols.items;

	for (size_t i = 0; i < table->symbols.count; i++) {
		if (!kept || symbols[kept - 1].start != symbols[i].start)
			symbols[kept++] = symbols[i];
		else if (is_better(&symbols[i], &symbols[kept - 1], demangled))
			symbols[kept - 1] = symbols[i];
	}
	table->symbols.count = kept;
	for (size_t i = 0; i < kept; i++) {
		const struct symbol *outer = i ? first_covering(&symbols[i - 1], symbols[i].start) : NULL;

		symbols[i].distance_to_outer = outer ? (uint32_t)(&symbols[i] - outer) : 0;
	}
}

const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t offset)
{
	size_t low = 0, high = table->symbols.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (table->symbols.items[middle].start <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? first_covering(&table->symbols.items[low - 1], offset) : NULL;
}

void symbol_table_deinit(struct symbol_table *table)
{
	VECTOR_FOR_EACH (symbol, &table->symbols) {
		const char *shown = atomic_load_explicit(&symbol->shown_name, memory_order_relaxed);

		if (shown && shown != symbol->raw_name)
			free((void *)shown);
	}
	VECTOR_DEINIT(&table->symbols);
	arena_deinit(&table->names);
}

void symbol_table_move(struct symbol_table *table, uint64_t distance)
{
	VECTOR_FOR_EACH (symbol, &table->symbols) {
		symbol->start += distance;
		symbol->end += distance;
	}
}

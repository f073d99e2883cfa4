#include "symbols/symbol_table.h"

#include <elf.h>
#include <stdatomic.h>

#include "base/spin.h"
#include "base/text.h"
#include "symbols/demangle.h"

enum { LEAST_ZONED_SYMBOLS = 64, SYMBOLS_IN_ZONE = 4 };
enum { PAGE = 4096, RADIX_BITS = 11, RADIX = 1 << RADIX_BITS };

void symbol_table_reserve(struct symbol_table *table, size_t more)
{
	if (table->symbols.capacity || !more) {
		VECTOR_RESERVE(&table->symbols, table->symbols.count + more);
		return;
	}
	table->symbols.items = allocate_to_fill(more * sizeof(struct symbol));
	table->symbols.capacity = more;
}

static void sort_by_digit(const struct address_key *from, struct address_key *to, size_t count,
			  unsigned shift)
{
	uint32_t places[RADIX + 1] = { 0 };

	for (size_t i = 0; i < count; i++)
		places[(from[i].part >> shift) % RADIX + 1]++;
	for (size_t digit = 1; digit < RADIX; digit++)
		places[digit] += places[digit - 1];
	for (size_t i = 0; i < count; i++)
		to[places[(from[i].part >> shift) % RADIX]++] = from[i];
}

/* A radix sort, for large programs have hundreds of thousands of symbols. */
struct address_key *sort_addresses(const void *first, size_t stride, size_t count)
{
	const uint8_t *addresses = first;
	struct address_key *keys = allocate_to_fill(count * sizeof(*keys));
	AUTO_FREE struct address_key *spare = allocate_to_fill(count * sizeof(*keys));
	uint64_t varying = 0;

	for (size_t i = 0; i < count; i++) {
		keys[i] = (struct address_key){ (uint32_t)load_u64(addresses + i * stride), i };
		varying |= load_u64(addresses + i * stride) ^ load_u64(addresses);
	}
	for (unsigned shift = 0; shift < 64 && varying >> shift;
	     shift = MINIMUM(shift + RADIX_BITS, (shift | 31) + 1)) {
		struct address_key *sorted = spare;

		for (size_t i = 0; shift == 32 && i < count; i++)
			keys[i].part = load_u64(addresses + keys[i].index * stride) >> 32;
		sort_by_digit(keys, sorted, count, shift % 32);
		spare = keys;
		keys = sorted;
	}
	return keys;
}

/* Often only a few were added to a sorted table, so the rest is sorted apart and merged in. */
void symbol_table_sort(struct symbol_table *table)
{
	struct symbol *symbols = table->symbols.items;
	size_t sorted = 1;

	while (sorted < table->symbols.count && symbols[sorted - 1].start <= symbols[sorted].start)
		sorted++;
	if (sorted >= table->symbols.count)
		return;
	size_t count = table->symbols.count - sorted;
	AUTO_FREE struct address_key *keys = sort_addresses(&symbols[sorted].start, sizeof(*symbols), count);
	AUTO_FREE struct symbol *rest = allocate_to_fill(count * sizeof(*rest));

	for (size_t i = 0; i < count; i++)
		rest[i] = symbols[sorted + keys[i].index];
	for (size_t place = table->symbols.count; count;)
		symbols[--place] = sorted && symbols[sorted - 1].start > rest[count - 1].start ?
					   symbols[--sorted] :
					   rest[--count];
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

static const struct symbol *with_name(struct unread_names *names, struct symbol *symbol)
{
	if (!symbol || !atomic_load_explicit(&symbol->is_unread, memory_order_acquire))
		return symbol;
	HOLD_BUSY_LOCK(&names->lock);

	if (!symbol->is_unread)
		return symbol;
	const char *best = elf_strings_get(&names->strings, symbol->unread.offset, &names->arena);

	for (size_t i = symbol->unread.aliases; i && names->aliases.items[i - 1]; i++) {
		const char *alias =
			elf_strings_get(&names->strings, names->aliases.items[i - 1], &names->arena);

		best = is_better_name(alias, best, names->is_demangled) ? alias : best;
	}
	symbol->raw_name = best;
	atomic_store_explicit(&symbol->is_unread, false, memory_order_release);
	return symbol;
}

void symbol_table_read_names(const struct symbol_table *table)
{
	for (size_t i = 0; table->unread && i < table->symbols.count; i++)
		with_name(table->unread, &table->symbols.items[i]);
}

/* Where two symbols differ in nothing else, choosing a name can wait. */
static bool postpone_choice(struct unread_names *names, const struct symbol *challenger,
			    struct symbol *holder)
{
	if (!challenger->is_unread || !holder->is_unread || challenger->end != holder->end ||
	    holder->end == holder->start || challenger->binding != holder->binding ||
	    challenger->is_code != holder->is_code)
		return false;
	if (holder->unread.aliases)
		names->aliases.count--;
	else
		holder->unread.aliases = names->aliases.count + 1;
	VECTOR_PUSH(&names->aliases, challenger->unread.offset);
	VECTOR_PUSH(&names->aliases, 0);
	return true;
}

static bool is_better(struct unread_names *names, struct symbol *challenger, struct symbol *holder,
		      bool demangled)
{
	if (rank(challenger) != rank(holder))
		return rank(challenger) > rank(holder);
	return holder->end > holder->start && is_better_name(with_name(names, challenger)->raw_name,
							     with_name(names, holder)->raw_name, demangled);
}

/* Walks outwards from a symbol that starts at or before the offset. */
static struct symbol *first_covering(struct symbol *symbol, uint64_t offset)
{
	while (symbol->end <= offset) {
		if (!symbol->distance_to_outer)
			return NULL;
		symbol -= symbol->distance_to_outer;
	}
	return symbol;
}

static void divide_into_zones(struct symbol_table *table)
{
	const struct symbol *symbols = table->symbols.items;
	size_t count = table->symbols.count;

	table->zones.count = table->zone_bits = 0;
	if (count < LEAST_ZONED_SYMBOLS)
		return;
	while ((symbols[count - 1].start - symbols[0].start) >> table->zone_bits > count / SYMBOLS_IN_ZONE)
		table->zone_bits++;
	uint64_t first = symbols[0].start;
	unsigned bits = table->zone_bits;

	VECTOR_RESIZE(&table->zones, ((symbols[count - 1].start - first) >> bits) + 1);
	uint32_t *zones = table->zones.items;

	/* Each zone gets its first symbol, and then each empty one that of the next. */
	for (size_t i = count; i--;)
		zones[(symbols[i].start - first) >> bits] = (uint32_t)i;
	for (size_t zone = table->zones.count - 1; zone > 1; zone--)
		zones[zone - 1] = zones[zone - 1] ?: zones[zone];
}

void symbol_table_merge_aliases(struct symbol_table *table, bool demangled)
{
	struct unread_names *names = table->unread;
	bool may_postpone = names && !names->aliases.count;

	if (may_postpone)
		names->is_demangled = demangled;
	symbol_table_sort(table);
	if (!table->symbols.count)
		return;
	struct symbol *holder = table->symbols.items, *end = holder + table->symbols.count;

	for (struct symbol *next = holder + 1; next < end; next++) {
		if (holder->start != next->start) {
			if (++holder != next)
				*holder = *next;
		} else if (!(may_postpone && postpone_choice(names, next, holder)) &&
			   is_better(names, next, holder, demangled)) {
			*holder = *next;
		}
	}
	table->symbols.count = (size_t)(holder + 1 - table->symbols.items);
}

void symbol_table_finish(struct symbol_table *table, bool demangled)
{
	symbol_table_merge_aliases(table, demangled);
	struct symbol *symbols = table->symbols.items;

	for (size_t i = 0; i < table->symbols.count; i++) {
		const struct symbol *outer = i ? first_covering(&symbols[i - 1], symbols[i].start) : NULL;

		symbols[i].distance_to_outer = outer ? (uint32_t)(&symbols[i] - outer) : 0;
	}
	divide_into_zones(table);
}

static int compare_offset_to_range(const void *wanted, const void *item)
{
	const struct offset_range *range = item;
	uint64_t offset = *(const uint64_t *)wanted;

	return offset < range->start ? -1 : offset >= range->end;
}

const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t offset)
{
	uint64_t zone = table->zones.count ? (offset - table->symbols.items->start) >> table->zone_bits : 0;
	bool is_zoned = table->zones.count && zone < table->zones.count - 1;
	size_t low = is_zoned ? table->zones.items[zone] : 0;
	size_t high = is_zoned ? table->zones.items[zone + 1] : table->symbols.count;

	if (table->contested.count && bsearch(&offset, table->contested.items, table->contested.count,
					      sizeof(struct offset_range), compare_offset_to_range))
		return NULL;
	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (table->symbols.items[middle].start <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? with_name(table->unread, first_covering(&table->symbols.items[low - 1], offset)) : NULL;
}

void symbol_table_deinit(struct symbol_table *table)
{
	VECTOR_FOR_EACH (symbol, &table->symbols) {
		const char *shown = atomic_load_explicit(&symbol->shown_name, memory_order_relaxed);

		if (shown && shown != symbol->raw_name)
			free((void *)shown);
	}
	VECTOR_DEINIT(&table->symbols);
	VECTOR_DEINIT(&table->contested);
	arena_deinit(&table->names);
	VECTOR_DEINIT(&table->zones);
	if (!table->unread)
		return;
	pthread_mutex_destroy(&table->unread->lock);
	VECTOR_DEINIT(&table->unread->aliases);
	arena_deinit(&table->unread->arena);
	free(TAKE(table->unread));
}

void symbol_table_move(struct symbol_table *table, uint64_t distance)
{
	VECTOR_FOR_EACH (symbol, &table->symbols) {
		symbol->start += distance;
		symbol->end += distance;
	}
}

#include "symbols/elf/symbols.h"

#include <stdatomic.h>

#include "base/decompress.h"
#include "base/text.h"
#include "symbols/elf/section.h"

enum { MOST_EMBEDDED_BYTES = 256 << 20 };

static bool is_function(const struct elf_symbol *symbol)
{
	return symbol->type == STT_FUNC || symbol->type == STT_GNU_IFUNC;
}

static bool is_wanted_label(const struct elf_symbol *symbol, const struct elf_section *section)
{
	return symbol->type == STT_NOTYPE && symbol->visibility != STV_HIDDEN &&
	       symbol->visibility != STV_INTERNAL &&
	       (strstr(section->name, "text") || strstr(section->name, "data"));
}

/* Labels that start with a dollar sign mark where code and data alternate. */
static bool has_marks(const struct elf_image *image)
{
	return image->machine == EM_ARM || image->machine == EM_AARCH64 || image->machine == EM_RISCV;
}

static void add_symbol(const struct elf_image *image, const struct elf_symbol *symbol,
		       struct elf_strings *names, struct symbol_table *table)
{
	if (!symbol->name || symbol->name >= names->size ||
	    symbol->section >= MINIMUM(image->section_count, SHN_LORESERVE))
		return;
	const struct elf_section *section = &image->sections[symbol->section];
	uint64_t address = symbol->value + (image->type == ET_REL ? section->address : 0);
	bool is_unread = table->unread && names == &table->unread->strings;
	const char *name = is_unread ? NULL : elf_strings_get(names, symbol->name, &table->names);

	if (!section->has_address || (name && !*name) ||
	    !(is_function(symbol) || symbol->type == STT_OBJECT || is_wanted_label(symbol, section)))
		return;
	if (symbol->type == STT_NOTYPE && has_marks(image) && elf_strings_all(names).size &&
	    names->all.data[symbol->name] == '$')
		return;
	if (image->machine == EM_ARM && is_function(symbol))
		address &= ~1ULL; /* the mark of Thumb code */
	symbol_table_add(table, address, symbol->size, name, symbol->binding, section->flags & SHF_EXECINSTR);
	if (!is_unread)
		return;
	VECTOR_LAST(&table->symbols).unread.offset = symbol->name;
	atomic_init(&VECTOR_LAST(&table->symbols).is_unread, true);
}

/* Reads the entries into `entries`, and returns the names. */
static struct elf_strings read_table(struct elf_image *image, uint32_t section_type, struct buffer *entries)
{
	const struct elf_section *section = elf_image_find_section_of_type(image, section_type);
	bool is_read = section && !error_discard(elf_section_read(image, section, entries));

	return elf_strings_open(image, is_read ? elf_section_linked(image, section) : NULL);
}

void elf_symbols_add(struct elf_image *image, uint32_t section_type, struct symbol_table *table)
{
	AUTO_BUFFER entries = { 0 };
	struct elf_strings own = read_table(image, section_type, &entries), *names = &own;
	struct elf_symbol symbol;

	if (own.size > own.all.size && !table->unread) {
		table->unread = copy_bytes(&(struct unread_names){ PTHREAD_MUTEX_INITIALIZER, own },
					   sizeof(*table->unread));
		names = &table->unread->strings;
	}
	size_t size = image->is_64_bit ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym), count = entries.size / size;
	/* Adding them in order spares moving them. With a stride of 0 they come as they are. */
	bool is_plain = image->is_64_bit && !image->swap && image->type != ET_REL;
	AUTO_FREE struct address_key *order =
		count ? sort_addresses(entries.data + offsetof(Elf64_Sym, st_value), is_plain ? size : 0,
				       count) :
			NULL;

	symbol_table_reserve(table, count);
	for (size_t i = 0; i < count; i++) {
		prefetch_line(entries.data + order[MINIMUM(i + 16, count - 1)].index * size);
		if (order[i].index && elf_symbol_at(image, span_of_buffer(&entries), order[i].index, &symbol))
			add_symbol(image, &symbol, names, table);
	}
}

bool elf_symbols_find_value(struct elf_image *image, const char *name, uint64_t *value)
{
	AUTO_BUFFER entries = { 0 };
	struct elf_strings names = read_table(image, SHT_SYMTAB, &entries);
	struct span all = elf_strings_all(&names);
	struct elf_symbol symbol;

	for (size_t i = 1; elf_symbol_at(image, span_of_buffer(&entries), i, &symbol); i++) {
		if (symbol.name < all.size && text_equal((const char *)all.data + symbol.name, name)) {
			*value = symbol.value;
			return true;
		}
	}
	return false;
}

bool elf_symbols_mention(struct elf_image *image, uint32_t section_type, const char *text)
{
	const struct elf_section *section = elf_image_find_section_of_type(image, section_type);
	struct elf_strings names =
		elf_strings_open(image, section ? elf_section_linked(image, section) : NULL);
	struct span all = elf_strings_all(&names);

	return all.size && memmem(all.data, all.size, text, strlen(text));
}

static uint64_t start_of_next_section(const void *context, uint64_t address)
{
	const struct elf_image *image = context;
	uint64_t next = UINT64_MAX;

	for (size_t i = 0; i < image->section_count; i++) {
		const struct elf_section *section = &image->sections[i];

		if (section->has_address && section->address > address)
			next = MINIMUM(next, section->address);
	}
	return next;
}

/* A label in the middle of a function does not start another. */
static void drop_inner_labels(struct symbol_table *table)
{
	uint64_t sized_start = 0, sized_end = 0;
	size_t kept = 0;

	VECTOR_FOR_EACH (symbol, &table->symbols) {
		if (symbol->end == symbol->start && symbol->start > sized_start && symbol->start < sized_end)
			continue;
		if (symbol->end > MAXIMUM(symbol->start, sized_end)) {
			sized_start = symbol->start;
			sized_end = symbol->end;
		}
		if (&table->symbols.items[kept++] != symbol)
			table->symbols.items[kept - 1] = *symbol;
	}
	table->symbols.count = kept;
}

void elf_symbols_close_gaps(const struct elf_image *image, struct symbol_table *table)
{
	symbol_table_sort(table);
	drop_inner_labels(table);
	symbol_table_close_gaps(table, start_of_next_section, image);
}

struct elf_image *elf_symbols_open_embedded(const struct elf_image *image)
{
	const struct elf_section *section = elf_image_find_section(image, ".gnu_debugdata");
	AUTO_BUFFER packed = { 0 };
	AUTO_BUFFER unpacked = { 0 };
	struct elf_image *embedded;

	if (!section || error_discard(elf_section_read(image, section, &packed)) ||
	    error_discard(decompress(PACKING_XZ, span_of_buffer(&packed), MOST_EMBEDDED_BYTES, &unpacked)))
		return NULL;
	size_t size = unpacked.size;

	error_discard(elf_image_adopt(image->path, buffer_take_string(&unpacked), size, &embedded));
	return embedded;
}

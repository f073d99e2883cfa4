/* Changes what the dynamic linker has bound, and what it will bind. */
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "heap.h"

/* NOLINTBEGIN(performance-no-int-to-ptr) */

#ifdef __x86_64__
enum { CALL_SLOT = R_X86_64_JUMP_SLOT, ADDRESS_SLOT = R_X86_64_GLOB_DAT, POINTER = R_X86_64_64 };
#else
enum { CALL_SLOT = R_AARCH64_JUMP_SLOT, ADDRESS_SLOT = R_AARCH64_GLOB_DAT, POINTER = R_AARCH64_ABS64 };
#endif

struct diversion {
	const char *name;
	uintptr_t own;
};

struct tables {
	const struct dl_phdr_info *file;
	uintptr_t entries[DT_NUM], gnu_hash;
};

void binding_store(void *word, uintptr_t value, int protection)
{
	size_t page_size = (size_t)getpagesize();
	char *page = (char *)word - (uintptr_t)word % page_size;

	if (mprotect(page, page_size, protection | PROT_WRITE))
		return;
	*(uintptr_t *)word = value;
	mprotect(page, page_size, protection);
}

/* The dynamic linker makes the whole pages of PT_GNU_RELRO read-only. */
static int protection_at(const struct dl_phdr_info *file, uintptr_t address)
{
	uintptr_t page_size = (uintptr_t)getpagesize();
	int protection = PROT_READ;

	for (const ElfW(Phdr) *segment = file->dlpi_phdr; segment < file->dlpi_phdr + file->dlpi_phnum;
	     segment++) {
		uintptr_t start = file->dlpi_addr + segment->p_vaddr, end = start + segment->p_memsz;

		if (segment->p_type == PT_GNU_RELRO && address >= start - start % page_size &&
		    address < end - end % page_size)
			return PROT_READ;
		if (segment->p_type == PT_LOAD && address >= start && address < end)
			protection |= (segment->p_flags & PF_W ? PROT_WRITE : 0) |
				      (segment->p_flags & PF_X ? PROT_EXEC : 0);
	}
	return protection;
}

static void store(const struct dl_phdr_info *file, uintptr_t address, uintptr_t value)
{
	binding_store((void *)address, value, protection_at(file, address));
}

static struct tables find_tables(const struct dl_phdr_info *file)
{
	struct tables tables = { file };
	const ElfW(Dyn) *entry = NULL;

	/* Only in a writable section are the addresses those of the loaded file. The vDSO's is not. */
	for (size_t i = 0; i < file->dlpi_phnum; i++)
		if (file->dlpi_phdr[i].p_type == PT_DYNAMIC && file->dlpi_phdr[i].p_flags & PF_W)
			entry = (const void *)(file->dlpi_addr + file->dlpi_phdr[i].p_vaddr);
	for (; entry && entry->d_tag != DT_NULL; entry++) {
		if (entry->d_tag < DT_NUM)
			tables.entries[entry->d_tag] = entry->d_un.d_ptr;
		else if (entry->d_tag == DT_GNU_HASH)
			tables.gnu_hash = entry->d_un.d_ptr;
	}
	return tables;
}

static ElfW(Sym) * symbol_if_named(const struct tables *tables, size_t index, const char *name)
{
	ElfW(Sym) *symbol = (ElfW(Sym) *)tables->entries[DT_SYMTAB] + index;

	return strcmp((const char *)tables->entries[DT_STRTAB] + symbol->st_name, name) ? NULL : symbol;
}

static void divert_uses(const struct tables *tables, int list_tag, int size_tag,
			const struct diversion *diversion)
{
	const ElfW(Rela) *uses = (const void *)tables->entries[list_tag];

	for (size_t i = 0; i < tables->entries[size_tag] / sizeof(*uses); i++) {
		uint32_t type = ELF64_R_TYPE(uses[i].r_info);

		if ((type == CALL_SLOT || type == ADDRESS_SLOT || type == POINTER) &&
		    symbol_if_named(tables, ELF64_R_SYM(uses[i].r_info), diversion->name))
			store(tables->file, tables->file->dlpi_addr + uses[i].r_offset, diversion->own);
	}
}

/* The GNU hash table has a filter, then the first symbol of each bucket, then a word for each symbol that is odd for a bucket's last. */
static void divert_definition(const struct tables *tables, const struct diversion *diversion)
{
	const struct {
		uint32_t bucket_count, first_symbol, filter_words, filter_shift;
		uint64_t filter[];
	} *table = (const void *)tables->gnu_hash;
	const uint32_t *buckets = (const void *)(table->filter + table->filter_words);
	const uint32_t *chains = buckets + table->bucket_count;
	uint32_t hash = 5381;

	for (const char *letter = diversion->name; *letter; letter++)
		hash = hash * 33 + (uint8_t)*letter;
	for (uint32_t index = buckets[hash % table->bucket_count]; index;
	     index = chains[index - table->first_symbol] & 1 ? 0 : index + 1) {
		ElfW(Sym) *symbol = symbol_if_named(tables, index, diversion->name);

		if (symbol)
			store(tables->file, (uintptr_t)&symbol->st_value,
			      diversion->own - tables->file->dlpi_addr);
	}
}

/* The allocator's calls of its own functions stay as they are, or a block would count twice. */
static int divert_in_file(struct dl_phdr_info *file, UNUSED size_t size, void *diversion)
{
	struct tables tables = find_tables(file);

	if (!code_range_holds(allocator_code, tables.entries[DT_SYMTAB])) {
		divert_uses(&tables, DT_RELA, DT_RELASZ, diversion);
		divert_uses(&tables, DT_JMPREL, DT_PLTRELSZ, diversion);
	} else if (tables.gnu_hash) {
		divert_definition(&tables, diversion);
	}
	return 0;
}

void binding_divert(const char *name, const void *own)
{
	dl_iterate_phdr(divert_in_file, &(struct diversion){ name, (uintptr_t)own });
}

/* NOLINTEND(performance-no-int-to-ptr) */

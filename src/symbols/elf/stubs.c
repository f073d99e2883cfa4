/*
 * Names for PLT stubs. A stub jumps through a slot in the GOT, and the slot's relocation says where
 * to. Counting entries instead would go wrong wherever the linker orders the two differently.
 */
#include <inttypes.h>

#include "base/hash_table.h"
#include "base/text.h"
#include "symbols/elf/section.h"
#include "symbols/elf/symbols.h"

enum { X86_STUB_SIZE = 16, X86_SHORT_STUB_SIZE = 8, ARM64_LONGEST_STUB = 24, RISCV_STUB_SIZE = 16 };
enum { RELOCATIONS_AT_ONCE = 4096 };

#define ARM64_BTI_C 0xd503245fU
#define POWER_SAVE_TOC 0xf8410018U /* std r2, 24(r1) */
#define POWER_MTCTR_R12 0x7d8903a6U
#define POWER_BCTR 0x4e800420U

struct stub {
	uint64_t address, size;
	uint64_t slot; /* in the GOT */
	const char *name;
};

struct search {
	struct elf_image *image;
	struct symbol_table *table;
	const struct stub_format *format;
	const struct elf_section *lazy_section; /* .rela.plt, or NULL */
	struct span lazy_relocations;
	VECTOR(struct stub) stubs;
};

struct stub_format {
	uint16_t machine;
	uint32_t relative, indirect; /* relocation types */
	void (*find)(struct search *search, const struct elf_section *section, struct span code);
	uint8_t header_size, entry_size; /* for find_by_counting */
};

static bool lazy_slot(const struct search *search, size_t index, uint64_t *slot)
{
	struct elf_relocation relocation;

	if (!search->lazy_section || !elf_relocation_at(search->image, search->lazy_section,
							search->lazy_relocations, index, &relocation))
		return false;
	*slot = relocation.offset;
	return true;
}

/* `code` has X86_STUB_SIZE bytes and eight more. */
static bool decode_x86(const struct search *search, const uint8_t *code, uint64_t address, uint64_t *slot)
{
	bool is_i386 = search->image->machine == EM_386;
	size_t at = memcmp(code, "\xf3\x0f\x1e", 3) ? 0 : 4; /* endbr */

	/* With branch tracking, the half of a stub that calls the dynamic linker stands apart. */
	if (at && code[at] == 0x68)
		return lazy_slot(search, le32toh(load_u32(code + at + 1)) / (is_i386 ? sizeof(Elf32_Rel) : 1),
				 slot);
	/* mold passes the stub's number in a register. */
	at += !memcmp(code + at, "\x41\xbb", 2) ? 6 : code[at] == 0xb9 ? 5 : 0;
	at += code[at] == 0xf2; /* bnd */
	int32_t operand = (int32_t)le32toh(load_u32(code + at + 2));

	if (!memcmp(code + at, "\xff\x25", 2)) {
		*slot = is_i386 ? (uint32_t)operand : address + at + 6 + (uint64_t)operand;
		return true;
	}
	if (!is_i386 || memcmp(code + at, "\xff\xa3", 2) != 0)
		return false;
	const struct elf_section *table = elf_image_find_section(search->image, ".got.plt") ?:
						  elf_image_find_section(search->image, ".got");

	*slot = (uint32_t)((table ? table->address : 0) + (uint32_t)operand);
	return true;
}

static void find_x86(struct search *search, const struct elf_section *section, struct span code)
{
	for (size_t at = 0; at < code.size; at += X86_SHORT_STUB_SIZE) {
		struct stub stub = { section->address + at, MINIMUM(code.size - at, X86_STUB_SIZE) };
		uint8_t bytes[X86_STUB_SIZE + 8] = { 0 };

		memcpy(bytes, code.data + at, stub.size);
		if (decode_x86(search, bytes, stub.address, &stub.slot))
			VECTOR_PUSH(&search->stubs, stub);
	}
}

/* Each has "adrp x16, PAGE" and then "ldr x17, [x16, OFFSET]". */
static void find_arm64(struct search *search, const struct elf_section *section, struct span code)
{
	for (size_t at = 0; at + 8 <= code.size; at += 4) {
		uint32_t adrp = le32toh(load_u32(code.data + at)),
			 load = le32toh(load_u32(code.data + at + 4));

		if ((adrp & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
			continue;
		uint64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);
		uint64_t page = ((section->address + at) >> 12) + pages - (pages >> 20 << 21);
		size_t start = at >= 4 && le32toh(load_u32(code.data + at - 4)) == ARM64_BTI_C ? at - 4 : at;

		VECTOR_PUSH(&search->stubs, (struct stub){ section->address + start,
							   MINIMUM(code.size - start, ARM64_LONGEST_STUB),
							   (page << 12) + (load >> 10 & 0xfff) * 8 });
	}
}

/* Each has "auipc t3, PAGE" and then "ld t3, OFFSET(t3)", or "lw". */
static void find_riscv(struct search *search, const struct elf_section *section, struct span code)
{
	for (size_t at = 0; at + RISCV_STUB_SIZE <= code.size; at += RISCV_STUB_SIZE) {
		uint32_t auipc = le32toh(load_u32(code.data + at)),
			 load = le32toh(load_u32(code.data + at + 4));
		int64_t distance = (int64_t)(int32_t)(auipc & ~0xfffU) + ((int32_t)load >> 20);

		if ((auipc & 0xfff) == 0xe17 && (load & 0xfefff) == 0xe2e03)
			VECTOR_PUSH(&search->stubs,
				    (struct stub){ section->address + at, RISCV_STUB_SIZE,
						   section->address + at + (uint64_t)distance });
	}
}

/* What r2 holds, or 0 if parts of the file have their own. */
static uint64_t find_power_toc(struct elf_image *image)
{
	const struct elf_section *table = elf_image_find_section(image, ".got");
	struct span tags = elf_section_contents(image, elf_image_find_section_of_type(image, SHT_DYNAMIC));

	for (size_t at = 0; at + sizeof(Elf64_Dyn) <= tags.size; at += sizeof(Elf64_Dyn))
		if (elf_load(image, tags.data + at, 8) == DT_PPC64_OPT &&
		    elf_load(image, tags.data + at + 8, 8) & PPC64_OPT_MULTI_TOC)
			return 0;
	return table ? table->address + 0x8000 : 0;
}

/* `before` holds the instructions before the stub's "mtctr r12; bctr", the last first. They load r12. */
static bool decode_power(const uint32_t before[3], uint64_t toc, struct stub *stub)
{
	uint32_t load = before[0] & 0xffff0000;
	uint64_t low = (uint64_t)(int16_t)before[0];
	unsigned count = 2;

	if (load == 0xe5800000 && before[1] >> 18 == 0x104) { /* pld r12, DISTANCE(pc) */
		uint64_t distance = (uint64_t)(before[1] & 0x3ffff) << 16 | (before[0] & 0xffff);

		stub->slot = stub->address - 8 + distance - (distance >> 33 << 34);
	} else if (toc && load == 0xe98c0000 && before[1] >> 16 == 0x3d82) { /* addis r12, r2, HIGH; ld */
		stub->slot = toc + ((uint64_t)(int16_t)before[1] << 16) + low;
	} else if (toc && load == 0xe9820000) { /* ld r12, LOW(r2) */
		stub->slot = toc + low;
		count = 1;
	} else {
		return false;
	}
	count += before[count] == POWER_SAVE_TOC;
	stub->address -= 4 * count;
	stub->size = 4 * count + 8;
	return true;
}

static void find_power(struct search *search, const struct elf_section *section, struct span code)
{
	const struct elf_image *image = search->image;
	uint64_t toc = find_power_toc(search->image);

	for (size_t at = 0; at + 8 <= code.size; at += 4) {
		if (elf_load(image, code.data + at, 4) != POWER_MTCTR_R12 ||
		    elf_load(image, code.data + at + 4, 4) != POWER_BCTR)
			continue;
		struct stub stub = { section->address + at };
		uint32_t before[3] = { 0 };

		for (size_t i = 0; i < COUNT_OF(before) && 4 * i < at; i++)
			before[i] = (uint32_t)elf_load(image, code.data + at - 4 * (i + 1), 4);
		if (decode_power(before, toc, &stub))
			VECTOR_PUSH(&search->stubs, stub);
	}
}

/* For machines whose code is not decoded, and only if the section has just the size for that. */
static void find_by_counting(struct search *search, const struct elf_section *section, struct span code)
{
	const struct stub_format *format = search->format;
	size_t count =
		code.size > format->header_size ? (code.size - format->header_size) / format->entry_size : 0;
	uint64_t slot;

	if (!count || !lazy_slot(search, count - 1, &slot) || lazy_slot(search, count, &slot))
		return;
	for (size_t i = 0; lazy_slot(search, i, &slot); i++)
		VECTOR_PUSH(&search->stubs,
			    (struct stub){ section->address + format->header_size + i * format->entry_size,
					   format->entry_size, slot });
}

static const struct stub_format formats[] = {
	{ EM_X86_64, R_X86_64_RELATIVE, R_X86_64_IRELATIVE, find_x86 },
	{ EM_386, R_386_RELATIVE, R_386_IRELATIVE, find_x86 },
	{ EM_AARCH64, R_AARCH64_RELATIVE, R_AARCH64_IRELATIVE, find_arm64 },
	{ EM_ARM, R_ARM_RELATIVE, R_ARM_IRELATIVE, find_by_counting, 20, 12 },
	{ EM_S390, R_390_RELATIVE, R_390_IRELATIVE, find_by_counting, 32, 32 },
	{ EM_RISCV, R_RISCV_RELATIVE, R_RISCV_IRELATIVE, find_riscv },
	{ EM_PPC64, R_PPC64_RELATIVE, R_PPC64_IRELATIVE, find_power },
};

/* The symbol at an indirect function's resolver has the function's name. */
static char *name_of_indirect(const struct search *search, const struct elf_section *section,
			      const struct elf_relocation *relocation)
{
	uint64_t resolver = relocation->addend, offset;
	uint8_t stored[4];

	if (section->type == SHT_REL &&
	    elf_image_address_to_offset(search->image, relocation->offset, &offset) &&
	    !error_discard(elf_image_read(search->image, offset, sizeof(stored), stored)))
		resolver = elf_load(search->image, stored, sizeof(stored));
	const struct symbol *symbol = symbol_table_find(search->table, resolver);

	if (!symbol || symbol->start != resolver)
		return format_string("*ABS*+0x%" PRIx64 "@plt", resolver);
	return format_string("%.*s@plt", (int)strcspn(symbol->raw_name, "@"), symbol->raw_name);
}

/* A large program has megabytes of the relative kind, which name nothing. */
static void read_symbolic_relocations(const struct search *search, const struct elf_section *section,
				      struct buffer *out)
{
	CLEANUP(elf_section_stream_deinit) struct elf_section_stream stream;
	size_t size = (search->image->is_64_bit ? 8 : 4) * (section->type == SHT_RELA ? 3 : 2);
	AUTO_BUFFER part = { 0 };
	struct elf_relocation relocation;

	if (error_discard(elf_section_stream_init(&stream, search->image, section)))
		return;
	for (uint64_t rest = stream.size; rest; rest -= part.size) {
		part.size = 0;
		if (error_discard(elf_section_stream_read(&stream, MINIMUM(rest, RELOCATIONS_AT_ONCE * size),
							  &part)))
			return;
		for (size_t i = 0;
		     elf_relocation_at(search->image, section, span_of_buffer(&part), i, &relocation); i++)
			if (relocation.type != search->format->relative)
				buffer_add(out, part.data + i * size, size);
	}
}

static void name_stubs(struct search *search, const struct elf_section *section,
		       const struct hash_table *stubs_by_slot)
{
	struct elf_image *image = search->image;
	const struct elf_section *symbol_section = elf_section_linked(image, section);
	AUTO_BUFFER relocations = { 0 };
	AUTO_BUFFER symbols = { 0 };
	struct elf_strings names =
		elf_strings_open(image, symbol_section ? elf_section_linked(image, symbol_section) : NULL);
	struct elf_relocation relocation;
	struct elf_symbol symbol;

	read_symbolic_relocations(search, section, &relocations);
	if (symbol_section)
		error_discard(elf_section_read(image, symbol_section, &symbols));
	for (size_t i = 0; elf_relocation_at(image, section, span_of_buffer(&relocations), i, &relocation);
	     i++) {
		struct stub *stub = hash_table_get(stubs_by_slot, relocation.offset);
		AUTO_FREE char *name = NULL;

		if (stub && relocation.type == search->format->indirect)
			name = name_of_indirect(search, section, &relocation);
		else if (stub && elf_symbol_at(image, span_of_buffer(&symbols), relocation.symbol, &symbol) &&
			 symbol.name && symbol.name < names.size)
			name = format_string("%s@plt",
					     elf_strings_get(&names, symbol.name, &search->table->names));
		if (name)
			stub->name = arena_copy_string(&search->table->names, name);
	}
}

/* POWER's linkers put stubs among the functions that call them. */
static bool may_hold_stubs(const struct elf_image *image, const struct elf_section *section)
{
	if (image->machine == EM_PPC64)
		return section->flags & SHF_EXECINSTR;
	return text_equal(section->name, ".plt") || text_equal(section->name, ".plt.sec") ||
	       text_equal(section->name, ".plt.got") || text_equal(section->name, ".iplt");
}

static void find_stubs(struct search *search)
{
	struct elf_image *image = search->image;

	search->lazy_section =
		elf_image_find_section(image, ".rela.plt") ?: elf_image_find_section(image, ".rel.plt");
	search->lazy_relocations = elf_section_contents(image, search->lazy_section);
	for (const struct elf_section *section = image->sections;
	     section < image->sections + image->section_count; section++) {
		AUTO_BUFFER code = { 0 };

		if (section->type != SHT_NOBITS && may_hold_stubs(image, section) &&
		    !error_discard(elf_section_read(image, section, &code)))
			search->format->find(search, section, span_of_buffer(&code));
	}
}

void elf_symbols_add_stubs(struct elf_image *image, struct symbol_table *table)
{
	struct search search = { image, table };
	CLEANUP(hash_table_deinit) struct hash_table stubs_by_slot = { 0 };

	for (size_t i = 0; i < COUNT_OF(formats); i++)
		if (formats[i].machine == image->machine)
			search.format = &formats[i];
	if (!search.format || image->type == ET_REL)
		return;
	find_stubs(&search);
	VECTOR_FOR_EACH (stub, &search.stubs)
		hash_table_put(&stubs_by_slot, stub->slot, stub);
	for (size_t i = 0; search.stubs.count && i < image->section_count; i++)
		if ((image->sections[i].type == SHT_RELA || image->sections[i].type == SHT_REL) &&
		    (image->sections[i].flags & SHF_ALLOC))
			name_stubs(&search, &image->sections[i], &stubs_by_slot);
	VECTOR_FOR_EACH (stub, &search.stubs) {
		const struct stub *named = hash_table_get(&stubs_by_slot, stub->slot);
		uint64_t room =
			stub != &VECTOR_LAST(&search.stubs) ? stub[1].address - stub->address : UINT64_MAX;

		if (named->name)
			symbol_table_add(table, stub->address, MINIMUM(stub->size, room), named->name,
					 STB_GLOBAL, true);
	}
	VECTOR_DEINIT(&search.stubs);
}

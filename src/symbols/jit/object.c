#include "symbols/jit/object.h"

#include <gelf.h>

#include "base/hash_table.h"
#include "perfdata/write/sections.h"
#include "symbols/elf/section.h"
#include "symbols/jit/object_dwarf.h"

struct builder {
	Elf *elf;
	bool is_64_bit, has_failed;
	uint64_t end; /* of the sections so far */
	struct buffer section_names;
};

/* The bytes must live until the file is written. Returns the section's index. */
static size_t add_section(struct builder *builder, const char *name, GElf_Shdr header, struct span bytes)
{
	Elf_Scn *section = elf_newscn(builder->elf);
	Elf_Data *data = section ? elf_newdata(section) : NULL;

	if (!data) {
		builder->has_failed = true;
		return 0;
	}
	if (name) {
		header.sh_name = builder->section_names.size;
		put_padded_text(&builder->section_names, name, 1);
	}
	header.sh_addralign = header.sh_addralign ?: 1;
	header.sh_offset = ALIGN_UP(builder->end, header.sh_addralign);
	header.sh_addr = header.sh_flags & SHF_ALLOC ? header.sh_offset : 0;
	header.sh_size = bytes.size;
	builder->end = header.sh_offset + bytes.size;
	*data = (Elf_Data){ (void *)bytes.data, ELF_T_BYTE, EV_CURRENT, bytes.size, 0, 1 };
	builder->has_failed |= !gelf_update_shdr(section, &header);
	return elf_ndxscn(section);
}

static size_t add_plain(struct builder *builder, const char *name, uint32_t type, const struct buffer *bytes)
{
	return add_section(builder, name, (GElf_Shdr){ .sh_type = type }, span_of_buffer(bytes));
}

static void add_loaded(struct builder *builder, const char *name, uint64_t flags, uint64_t alignment,
		       struct span bytes)
{
	GElf_Shdr header = { .sh_type = SHT_PROGBITS,
			     .sh_flags = SHF_ALLOC | flags,
			     .sh_addralign = alignment };

	if (bytes.size)
		add_section(builder, name, header, bytes);
}

struct contents {
	struct buffer code, note, symbols, names;
	struct object_dwarf dwarf;
};

static void contents_deinit(struct contents *contents)
{
	buffer_deinit(&contents->code);
	buffer_deinit(&contents->note);
	buffer_deinit(&contents->symbols);
	buffer_deinit(&contents->names);
	object_dwarf_deinit(&contents->dwarf);
}

static void build_symbols(struct contents *contents, const struct jit_code *code, bool is_64_bit)
{
	enum { INFO = ELF32_ST_INFO(STB_GLOBAL, STT_FUNC), TEXT = 1 };
	Elf64_Sym wide[2] = { { 0 }, { 1, INFO, 0, TEXT, JIT_OBJECT_CODE_OFFSET, code->size } };
	Elf32_Sym narrow[2] = { { 0 }, { 1, JIT_OBJECT_CODE_OFFSET, (uint32_t)code->size, INFO, 0, TEXT } };

	buffer_add(&contents->symbols, is_64_bit ? (void *)wide : narrow,
		   is_64_bit ? sizeof(wide) : sizeof(narrow));
	buffer_add_char(&contents->names, 0);
	put_padded_text(&contents->names, code->name, 1);
}

static struct build_id build_note(struct contents *contents)
{
	const struct buffer *parts[] = { &contents->code, &contents->names, &contents->dwarf.lines };
	uint64_t hashes[2] = { 1, 2 };

	for (size_t i = 0; i < COUNT_OF(hashes) * COUNT_OF(parts); i++)
		hashes[i % 2] = hash_bytes(hashes[i % 2], parts[i / 2]->data ?: "", parts[i / 2]->size);
	put_u32(&contents->note, sizeof(ELF_NOTE_GNU));
	put_u32(&contents->note, sizeof(hashes));
	put_u32(&contents->note, NT_GNU_BUILD_ID);
	put_padded_text(&contents->note, ELF_NOTE_GNU, 4);
	buffer_add(&contents->note, hashes, sizeof(hashes));
	return build_id_from_bytes(hashes, sizeof(hashes));
}

static void add_descriptions(struct builder *builder, const struct contents *contents)
{
	GElf_Shdr symbols = { .sh_type = SHT_SYMTAB, .sh_info = 1, .sh_addralign = 8 };

	add_section(builder, ".note.gnu.build-id", (GElf_Shdr){ .sh_type = SHT_NOTE, .sh_addralign = 4 },
		    span_of_buffer(&contents->note));
	symbols.sh_link = add_plain(builder, ".strtab", SHT_STRTAB, &contents->names);
	symbols.sh_entsize = contents->symbols.size / 2;
	add_section(builder, ".symtab", symbols, span_of_buffer(&contents->symbols));
	if (!contents->dwarf.lines.size)
		return;
	add_plain(builder, ".debug_abbrev", SHT_PROGBITS, &contents->dwarf.abbreviations);
	add_plain(builder, ".debug_info", SHT_PROGBITS, &contents->dwarf.info);
	add_plain(builder, ".debug_line", SHT_PROGBITS, &contents->dwarf.lines);
}

static bool lay_out(struct builder *builder, uint32_t machine, const struct contents *contents,
		    struct jit_unwind_tables tables)
{
	GElf_Phdr segment = { .p_type = PT_LOAD, .p_flags = PF_R | PF_X, .p_align = 8 };
	GElf_Ehdr header;

	if (!gelf_newehdr(builder->elf, builder->is_64_bit ? ELFCLASS64 : ELFCLASS32) ||
	    !gelf_newphdr(builder->elf, 1) || !gelf_getehdr(builder->elf, &header))
		return false;
	buffer_add(&builder->section_names, "\0.shstrtab", sizeof("\0.shstrtab"));
	builder->end = JIT_OBJECT_CODE_OFFSET;
	add_loaded(builder, ".text", SHF_EXECINSTR, 16, span_of_buffer(&contents->code));
	add_loaded(builder, ".eh_frame", 0, 8, tables.frames);
	add_loaded(builder, ".eh_frame_hdr", 0, 1, tables.header);
	segment.p_filesz = segment.p_memsz = builder->end;
	add_descriptions(builder, contents);
	header.e_shstrndx = add_section(builder, NULL, (GElf_Shdr){ .sh_name = 1, .sh_type = SHT_STRTAB },
					span_of_buffer(&builder->section_names));
	header.e_ident[EI_DATA] = HOST_IS_BIG_ENDIAN ? ELFDATA2MSB : ELFDATA2LSB;
	header.e_type = ET_DYN;
	header.e_machine = machine;
	header.e_version = EV_CURRENT;
	header.e_phoff = builder->is_64_bit ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr);
	header.e_shoff = ALIGN_UP(builder->end, 8);
	elf_flagelf(builder->elf, ELF_C_SET, ELF_F_LAYOUT);
	return !builder->has_failed && gelf_update_ehdr(builder->elf, &header) &&
	       gelf_update_phdr(builder->elf, 0, &segment) && elf_update(builder->elf, ELF_C_WRITE) >= 0;
}

struct error *jit_object_write(struct jit_dump *dump, struct jit_code *code, int descriptor, const char *name,
			       struct jit_object *out)
{
	struct builder builder = { .is_64_bit = dump->machine != EM_386 && dump->machine != EM_ARM };
	struct dwarf_function function = { code->name, JIT_OBJECT_CODE_OFFSET, code->size,
					   builder.is_64_bit ? 8 : 4 };
	struct jit_unwind_tables tables = jit_dump_unwind_tables(dump, code);
	CLEANUP(contents_deinit) struct contents contents = { 0 };
	struct jit_lines lines = { 0 };

	TRY(jit_dump_read_bytes(dump, code->offset, code->size, buffer_reserve(&contents.code, code->size)));
	contents.code.size = code->size;
	build_symbols(&contents, code, builder.is_64_bit);
	jit_dump_lines(dump, code, &lines);
	if (lines.count)
		object_dwarf_build(&contents.dwarf, &function, &lines);
	VECTOR_DEINIT(&lines);
	out->build_id = build_note(&contents);
	out->mapped_size = tables.are_mapped ?
				   ALIGN_UP(code->size, 8) + tables.frames.size + tables.header.size :
				   code->size;

	elf_version(EV_CURRENT);
	builder.elf = elf_begin(descriptor, ELF_C_WRITE, NULL);
	bool is_written = builder.elf && lay_out(&builder, dump->machine, &contents, tables);

	elf_end(builder.elf);
	buffer_deinit(&builder.section_names);
	return is_written ? NULL : error_create("cannot write %s: %s", name, elf_errmsg(-1));
}

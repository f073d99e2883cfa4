#include "unwind/tables.h"

#include <linux/perf_event.h>
#include <stdatomic.h>

#include "base/hash_table.h"
#include "base/spin.h"
#include "base/text.h"
#include "symbols/elf/section.h"
#include "symbols/jit/binaries.h"
#include "unwind/cfi.h"
#include "unwind/go.h"

enum {
	MOST_TABLE_BYTES = 1 << 30,
	KNOWN_USES = 1 << 14,
	CODE_REACH = 16, /* how much code is looked at, on either side of an address */
	ENTRY_CODE_BYTES = 128, /* how far a program's entry code may reach if it has no table */
	ENTRY_FIELD_OFFSET = offsetof(Elf64_Ehdr, e_entry), /* the same in both classes */
};

struct binary_tables {
	pthread_mutex_t lock;
	bool has_eh_frame, has_debug_frame; /* it was looked for */
	struct cfi_table eh_frame, debug_frame;
	struct dwarf_section large_eh_frame;
	VECTOR(void *) allocations;
};

struct unwind_tables {
	pthread_mutex_t lock;
	struct hash_table by_binary;
	/* Each process that runs a binary asks about the same places. These hold a place, and its use in two bits. */
	_Atomic uint64_t known_uses[KNOWN_USES];
};

struct unwind_tables *unwind_tables_create(void)
{
	struct unwind_tables *tables = NEW(struct unwind_tables);

	pthread_mutex_init(&tables->lock, NULL);
	return tables;
}

void unwind_tables_destroy(struct unwind_tables *tables)
{
	if (!tables)
		return;
	HASH_TABLE_FOR_EACH (slot, &tables->by_binary) {
		struct binary_tables *own = slot->value;

		dwarf_section_deinit(&own->large_eh_frame);
		cfi_table_deinit(&own->eh_frame);
		cfi_table_deinit(&own->debug_frame);
		VECTOR_FOR_EACH (allocation, &own->allocations)
			free(*allocation);
		VECTOR_DEINIT(&own->allocations);
		pthread_mutex_destroy(&own->lock);
	}
	hash_table_deinit_freeing(&tables->by_binary);
	pthread_mutex_destroy(&tables->lock);
	free(tables);
}

static struct binary_tables *tables_of(struct unwind_tables *tables, const struct binary *binary)
{
	HOLD_BUSY_LOCK(&tables->lock);
	struct binary_tables *own = hash_table_get(&tables->by_binary, binary_number(binary));

	if (!own) {
		own = NEW(struct binary_tables);
		pthread_mutex_init(&own->lock, NULL);
		hash_table_add(&tables->by_binary, binary_number(binary), own);
	}
	return own;
}

static struct cfi_section section_named(struct elf_image *image, const char *name)
{
	const struct elf_section *section = elf_image_find_section(image, name);

	return (struct cfi_section){ elf_section_contents(image, section), section ? section->address : 0 };
}

/* What was loaded at an address, up to `most` bytes or the end of its segment. */
static struct cfi_section read_loaded(struct binary_tables *own, const struct elf_image *image,
				      uint64_t address, uint64_t most)
{
	for (size_t i = 0; i < image->segment_count; i++) {
		const struct elf_segment *segment = &image->segments[i];
		uint64_t inside = address - segment->address;

		if (segment->type != PT_LOAD || inside >= segment->file_size)
			continue;
		uint64_t size = MINIMUM(segment->file_size - inside, most);
		if (size > image->size || size > MOST_TABLE_BYTES)
			break;
		void *bytes = allocate(size);
		VECTOR_PUSH(&own->allocations, bytes);
		if (!error_discard(elf_image_read(image, segment->offset + inside, size, bytes)))
			return (struct cfi_section){ { bytes, size }, address };
		break;
	}
	return (struct cfi_section){ 0 };
}

static struct cfi_table table_for(const struct elf_image *image)
{
	return (struct cfi_table){ .swap = image->swap, .address_size = image->is_64_bit ? 8 : 4 };
}

static const struct cfi_table *eh_frame_of(struct binary_tables *own, struct elf_image *image)
{
	struct cfi_table *table = &own->eh_frame;

	if (own->has_eh_frame)
		return table;
	own->has_eh_frame = true;
	*table = table_for(image);
	const struct elf_section *section = elf_image_find_section(image, ".eh_frame");

	if (elf_section_keep_open(image, section)) {
		dwarf_section_init(table->source = &own->large_eh_frame, image, section, 1);
		table->frames = (struct cfi_section){ { table->source->bytes, table->source->size },
						      section->address };
	}
	if (!table->frames.bytes.size) {
		table->source = NULL;
		table->frames = section_named(image, ".eh_frame");
	}
	/* The segment is there also in a file whose section headers were stripped. */
	const struct elf_segment *header = elf_image_find_segment(image, PT_GNU_EH_FRAME);
	if (header && header->file_size) {
		table->header = read_loaded(own, image, header->address, header->file_size);
		uint64_t address = cfi_table_frames_address(table);
		if (!table->frames.bytes.size && address)
			table->frames = read_loaded(own, image, address, UINT64_MAX);
	}
	cfi_table_prepare(table);
	return table;
}

static const struct cfi_table *debug_frame_of(struct binary_tables *own, struct binary *binary,
					      struct elf_image *image)
{
	struct cfi_table *table = &own->debug_frame;

	if (own->has_debug_frame)
		return table;
	own->has_debug_frame = true;
	*table = table_for(image);
	table->is_debug_frame = true;
	table->frames = section_named(image, ".debug_frame");
	if (!table->frames.bytes.size && (image = binary_debug_image(binary)))
		table->frames = section_named(image, ".debug_frame");
	cfi_table_prepare(table);
	return table;
}

/* Sets `address` to what the tables call the offset. */
static bool find_function(struct unwind_tables *tables, struct binary *binary, uint64_t offset,
			  uint64_t *address, struct cfi_function *out)
{
	enum binary_kind kind = binary_kind(binary);
	struct elf_image *image = kind == BINARY_FILE || kind == BINARY_VDSO ? binary_image(binary) : NULL;

	if (!image || !elf_image_offset_to_address(image, offset, address))
		return false;
	struct binary_tables *own = tables_of(tables, binary);
	HOLD_BUSY_LOCK(&own->lock);

	return cfi_table_find(eh_frame_of(own, image), *address, out) ||
	       cfi_table_find(debug_frame_of(own, binary, image), *address, out);
}

static bool is_in_stub(const struct elf_image *image, uint64_t address)
{
	for (size_t i = 0; i < image->section_count; i++) {
		const struct elf_section *section = &image->sections[i];

		/* These two functions have no tables, and are sampled at their start, when their page is read. */
		if (address == section->address &&
		    (text_equal(section->name, ".init") || text_equal(section->name, ".fini")))
			return true;
		if (address - section->address < section->size &&
		    (text_starts_with(section->name, ".plt") || text_equal(section->name, ".iplt")))
			return true;
	}
	return false;
}

static bool is_dynamic_linker(struct binary *binary)
{
	return text_starts_with(binary_short_name(binary), "ld-") ||
	       text_starts_with(binary_short_name(binary), "ld64.so");
}

/* The dynamic linker's entry code has no table. */
static bool is_at_entry(const struct elf_image *image, uint64_t address)
{
	uint8_t field[8];
	size_t size = image->is_64_bit ? 8 : 4;

	return !error_discard(elf_image_read(image, ENTRY_FIELD_OFFSET, size, field)) &&
	       address - elf_load(image, field, size) < ENTRY_CODE_BYTES;
}

static bool read_code(struct binary *binary, uint64_t offset, uint8_t bytes[2 * CODE_REACH],
		      struct code_window *out)
{
	size_t before = MINIMUM(offset, CODE_REACH);

	for (size_t after = CODE_REACH; after; after /= 2) {
		*out = (struct code_window){ { bytes, before + after }, before };
		if (binary_read(binary, offset - before, before + after, bytes))
			return true;
	}
	return false;
}

static bool read_rule_from_code(const struct architecture *architecture, struct binary *binary,
				uint64_t offset, struct unwind_rule *out)
{
	uint8_t bytes[2 * CODE_REACH];
	struct code_window code;

	return read_code(binary, offset, bytes, &code) && architecture->rule_from_code(&code, out);
}

static void mend_rule(const struct architecture *architecture, struct binary *binary, uint64_t offset,
		      struct unwind_rule *rule)
{
	uint8_t bytes[2 * CODE_REACH];
	struct code_window code;

	if (architecture->mend_unusual_return && rule->kind == RULE_RECOVER &&
	    rule->return_register != architecture->return_register && read_code(binary, offset, bytes, &code))
		architecture->mend_unusual_return(&code, rule);
}

/* Padding changes nothing, and tables written by hand, like libgcc's, may tell of an earlier change only after it. */
static uint64_t past_padding(const struct architecture *architecture, struct binary *binary, uint64_t offset)
{
	uint8_t bytes[2];
	bool is_padding = architecture->padding && offset % sizeof(bytes) == 0 &&
			  binary_read(binary, offset, sizeof(bytes), bytes) &&
			  !memcmp(bytes, architecture->padding, sizeof(bytes));

	return is_padding ? offset + sizeof(bytes) : offset;
}

/* Linkers and BOLT also put constants and unwind tables into executable segments. */
static bool is_data(const struct elf_image *image, uint64_t offset)
{
	for (size_t i = 0; i < image->section_count; i++) {
		const struct elf_section *section = &image->sections[i];

		if (section->type != SHT_NOBITS && offset - section->offset < section->size)
			return !(section->flags & SHF_EXECINSTR);
	}
	return false;
}

/* A JIT's interpreter plants return addresses in the midst of a stack, so only files count. */
static bool is_no_call(const struct architecture *architecture, struct binary *binary, uint64_t offset)
{
	uint8_t bytes[2 * CODE_REACH];
	struct code_window code;

	return architecture->ends_call && binary_kind(binary) == BINARY_FILE &&
	       read_code(binary, offset, bytes, &code) && !architecture->ends_call(&code) &&
	       !is_data(binary_image(binary), offset + 1);
}

static bool trace_rule(const struct architecture *architecture, struct binary *binary, uint64_t offset,
		       struct unwind_rule *out)
{
	if (!architecture->rule_by_tracing || !architecture->rule_by_tracing(binary, offset, out))
		return false;
	const struct symbol *function = binary_find_symbol(binary, offset);

	out->is_at_end = function && offset + 1 == function->end;
	return true;
}

/* glibc's RISC-V assembly has tables that say nothing. An odd offset is in a call, so something was saved. */
static bool is_blank(const struct architecture *architecture, uint64_t offset, const struct unwind_rule *rule)
{
	return architecture->rule_by_tracing && offset % 2 && rule->kind == RULE_RECOVER && !rule->count;
}

static bool is_for_architecture(struct binary *binary, const struct architecture *architecture)
{
	const struct elf_image *image = binary_image(binary);

	return image ? image->machine == architecture->machine : jit_is_compiled_code(binary);
}

/* A runtime's table describes one function. Not every runtime gets its address right. */
static bool read_rule_from_dump(const struct architecture *architecture, struct jit_dump *dump,
				uint64_t offset, struct unwind_rule *out)
{
	const uint64_t start = 1 << 30; /* anywhere but 0 */
	struct jit_code *code = jit_dump_find(dump, offset);
	struct cfi_function function;

	if (!code)
		return false;
	struct cfi_table table = {
		.frames = { jit_dump_unwind_tables(dump, code).frames, start + ALIGN_UP(code->size, 8) },
		.swap = dump->swap,
		.address_size = architecture->word_size,
	};

	cfi_table_prepare(&table);
	uint64_t address =
		(table.index.count == 1 ? table.index.items[0].start : start) + offset - code->offset;
	bool is_found = cfi_table_find(&table, address, &function) &&
			cfi_function_rule(&function, architecture, address, out);

	cfi_table_deinit(&table);
	return is_found;
}

static enum rule_kind kind_without_tables(struct binary *binary, uint64_t offset)
{
	const struct elf_image *image = binary_image(binary);
	uint64_t address;

	if (!image || !elf_image_offset_to_address(image, offset, &address))
		return RULE_NONE;
	if (is_in_stub(image, address))
		return RULE_STUB;
	return is_dynamic_linker(binary) && is_at_entry(image, address) ? RULE_OUTERMOST : RULE_NONE;
}

static void find_rule(struct unwind_tables *tables, const struct architecture *architecture,
		      struct binary *binary, uint64_t offset, struct unwind_rule *out)
{
	struct jit_dump *dump = jit_dump_of(binary);
	struct cfi_function function;
	uint64_t address;

	if (!is_for_architecture(binary, architecture)) {
		*out = (struct unwind_rule){ .kind = RULE_NO_FILE };
		return;
	}
	/* Some kernels' tables for the return from a signal handler are wrong. */
	if (binary_kind(binary) == BINARY_VDSO && read_rule_from_code(architecture, binary, offset, out) &&
	    out->is_signal_frame)
		return;
	if (go_rule(architecture, binary, offset, out))
		return;
	offset = past_padding(architecture, binary, offset);
	if (dump ? read_rule_from_dump(architecture, dump, offset, out) :
		   find_function(tables, binary, offset, &address, &function) &&
			    cfi_function_rule(&function, architecture, address, out) &&
			    !is_blank(architecture, offset, out)) {
		mend_rule(architecture, binary, offset, out);
		return;
	}
	enum rule_kind kind = kind_without_tables(binary, offset);

	if (kind != RULE_NONE || !(read_rule_from_code(architecture, binary, offset, out) ||
				   trace_rule(architecture, binary, offset, out)))
		*out = (struct unwind_rule){ .kind = kind };
}

void unwind_tables_rule(struct unwind_tables *tables, const struct architecture *architecture,
			struct binary *binary, uint64_t offset, struct unwind_rule *out)
{
	struct jit_dump *dump = jit_dump_of(binary);
	const struct jit_code *code = dump ? jit_dump_find(dump, offset) : NULL;

	find_rule(tables, architecture, binary, offset, out);
	/* HotSpot's stubs for virtual calls make no frame. */
	if (code && out->kind == RULE_NONE &&
	    (text_equal(code->name, "vtable stub") || text_equal(code->name, "itable stub")))
		out->kind = RULE_STUB;
	if (code) {
		out->function_slot = code->function_slot;
		out->is_interpreted =
			code->is_interpreted && offset == code->offset + INTERPRETED_FUNCTION_PLACE;
	}
	if (!out->is_signal_frame && (out->kind == RULE_NONE || out->is_at_end || out->is_for_innermost))
		out->planted = is_no_call(architecture, binary, offset) ? PLANTED_ROOT : PLANTED_NOT;
}

bool unwind_tables_function_start(struct unwind_tables *tables, struct binary *binary, uint64_t offset,
				  uint64_t *start)
{
	struct cfi_function function;
	uint64_t address;

	if (!find_function(tables, binary, offset, &address, &function))
		return false;
	*start = offset - (address - function.start);
	return true;
}

uint64_t unwind_tables_size_from(struct unwind_tables *tables, struct binary *binary, uint64_t offset)
{
	struct cfi_function function;
	uint64_t address;

	return find_function(tables, binary, offset, &address, &function) && function.start == address ?
		       function.end - function.start :
		       0;
}

static enum frame_pointer_use find_frame_pointer_use(struct unwind_tables *tables, struct binary *binary,
						     uint64_t offset)
{
	struct cfi_function function;
	struct unwind_rule rule;
	uint64_t address;
	const struct elf_image *image = binary_kind(binary) == BINARY_FILE ? binary_image(binary) : NULL;
	const struct architecture *architecture =
		image ? architecture_find(image->machine, PERF_SAMPLE_REGS_ABI_64) : NULL;

	if (!architecture)
		return FRAME_POINTER_UNKNOWN;
	/* Go's .debug_frame does not mention the frame pointers that it keeps. */
	if (go_rule(architecture, binary, offset, &rule))
		return image->machine == EM_X86_64 || image->machine == EM_AARCH64 ? FRAME_POINTER_KEPT :
										     FRAME_POINTER_UNKNOWN;
	bool has_rule = find_function(tables, binary, offset, &address, &function) ?
				cfi_function_rule(&function, architecture, address, &rule) :
				trace_rule(architecture, binary, offset, &rule);

	if (!has_rule || rule.kind != RULE_RECOVER)
		return FRAME_POINTER_UNKNOWN;
	if (architecture_keeps_frame_pointer(architecture, &rule))
		return FRAME_POINTER_KEPT;
	return rule.cfa.value > 2 * architecture->word_size ? FRAME_POINTER_OMITTED : FRAME_POINTER_NO_FRAME;
}

enum frame_pointer_use unwind_tables_frame_pointer_use(struct unwind_tables *tables, struct binary *binary,
						       uint64_t offset)
{
	uint64_t place = ((binary_number(binary) + UINT64_C(1)) << 32 | offset) << 2;
	_Atomic uint64_t *slot = &tables->known_uses[hash_combine(1, place) % KNOWN_USES];
	uint64_t known = atomic_load_explicit(slot, memory_order_relaxed);

	if (offset > UINT32_MAX)
		return find_frame_pointer_use(tables, binary, offset);
	if ((known ^ place) > 3)
		atomic_store_explicit(slot, known = place | find_frame_pointer_use(tables, binary, offset),
				      memory_order_relaxed);
	return known & 3;
}

bool unwind_is_start_routine(struct binary *binary, uint64_t offset)
{
	static const char *const routines[] = {
		"_start",
		"__libc_start",
		"libc_start_main",
		"start_thread",
		"thread_start",
		"__thread_start",
		"clone",
		"__clone",
		"__GI___clone",
		"_dl_start",
		"__start_context",
		"make_fcontext",
		"execute_native_thread_routine",
	};
	static const char *const libraries[] = { "libc.so", "libc-",   "libpthread",
						 "ld-",	    "ld64.so", "libstdc++" };
	const struct symbol *symbol = binary_find_symbol(binary, offset);
	const char *const *prefixes = symbol ? routines : libraries;
	const char *name = symbol ? symbol->raw_name : binary_short_name(binary);

	for (size_t i = 0; i < (symbol ? COUNT_OF(routines) : COUNT_OF(libraries)); i++) {
		if (text_starts_with(name, prefixes[i]))
			return true;
	}
	return symbol && go_is_root(name);
}

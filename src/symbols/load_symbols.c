/* Choosing where a binary's symbols come from, and placing them at offsets. */
#include "symbols/debuginfod.h"
#include "symbols/elf/symbols.h"
#include "symbols/go/module.h"
#include "symbols/private.h"

static bool has_full_symbols(const struct elf_image *image)
{
	return image && elf_image_find_section_of_type(image, SHT_SYMTAB);
}

/* The cache may hold the stripped form of a file that is whole at its path. */
static struct elf_image *open_unstripped(const struct binary *binary, const char *root)
{
	AUTO_FREE char *path = format_string("%s%s", root, binary->name);
	AUTO_ELF_IMAGE *image = NULL;

	if (!binary->image->build_id.size || error_discard(elf_image_open(path, &image)) ||
	    !build_id_equal(&image->build_id, &binary->image->build_id))
		return NULL;
	return elf_image_has_dwarf(image) || (has_full_symbols(image) && !has_full_symbols(binary->image)) ?
		       TAKE(image) :
		       NULL;
}

struct debug_search binary_debug_search(const struct binary *binary)
{
	return (struct debug_search){ binary->store->options.symfs ?: "", binary->store->cache_folder,
				      binary->name };
}

void binary_load_debug_image(struct binary *binary)
{
	struct elf_image *image = binary_image(binary);
	struct debug_search search = binary_debug_search(binary);

	if (!image || (elf_image_has_dwarf(image) && has_full_symbols(image)))
		return;
	binary->debug_image = debug_file_find(&search, image)		   ?:
				      open_unstripped(binary, search.root) ?:
									     debug_file_fetch(&image->build_id);
	if (!binary->debug_image)
		notes_add_error(binary->store->notes,
				error_prefix(debuginfod_check_library(), "DEBUGINFOD_URLS is not used"));
}

/* Fills and finishes the table, at the file's addresses. Returns the image with all symbols, or NULL. */
static struct elf_image *read_elf_symbols(struct binary *binary)
{
	struct elf_image *image = binary->image, *full = image;

	if (!has_full_symbols(full))
		full = binary_debug_image(binary);
	if (!has_full_symbols(full)) {
		full = binary->embedded_image = elf_symbols_open_embedded(image);
		elf_symbols_add(image, SHT_DYNSYM, &binary->table);
		if (binary_go_table(binary))
			go_module_add_symbols(binary->go_table, &binary->table);
	}
	if (full)
		elf_symbols_add(full, SHT_SYMTAB, &binary->table);
	elf_symbols_close_gaps(image, &binary->table);
	symbol_table_finish(&binary->table, binary_is_demangled(binary));
	return full;
}

/* A variable in .bss has no place in the file, and must not take that of another segment's code. */
static bool offset_of_symbol(const struct elf_image *image, const struct symbol *symbol, uint64_t *offset)
{
	uint64_t address;

	return elf_image_address_to_offset(image, symbol->start, offset) &&
	       (symbol->is_code || !elf_image_offset_to_address(image, *offset, &address) ||
		address == symbol->start);
}

static void move_to_offsets(const struct elf_image *image, struct symbol_table *table)
{
	size_t kept = 0;
	uint64_t offset;

	VECTOR_FOR_EACH (symbol, &table->symbols) {
		if (!offset_of_symbol(image, symbol, &offset))
			continue;
		symbol->end += offset - symbol->start;
		symbol->start = offset;
		table->symbols.items[kept++] = *symbol;
	}
	table->symbols.count = kept;
}

static void load_from_file(struct binary *binary)
{
	if (!binary_image(binary)) {
		binary_set_problem(binary, binary->image_problem, "%s", binary->image_explanation);
		return;
	}
	if (!read_elf_symbols(binary) && binary->identity.kind != BINARY_VDSO)
		binary_set_problem(binary, BINARY_IS_STRIPPED,
				   "the file is stripped; install its debug package, or set DEBUGINFOD_URLS");
	if (binary->image->type == ET_REL)
		return;
	elf_symbols_add_stubs(binary->image, &binary->table);
	move_to_offsets(binary->image, &binary->table);
	symbol_table_finish(&binary->table, binary_is_demangled(binary));
}

static bool find_slide(struct binary *kernel, struct elf_image *vmlinux)
{
	const struct binary_identity *identity = &kernel->identity;
	uint64_t address;

	/* Where the recording has no address, only the user can know that the kernel was not moved. */
	if (!identity->reference_symbol || !identity->reference_address)
		return binary_given_vmlinux(kernel);
	if (!elf_symbols_find_value(vmlinux, identity->reference_symbol, &address))
		return false;
	kernel->slide = identity->reference_address - address;
	return true;
}

static void load_kernel(struct binary *kernel)
{
	struct elf_image *vmlinux = binary_image(kernel);

	if (vmlinux && !has_full_symbols(vmlinux))
		vmlinux = binary_debug_image(kernel);
	kernel->has_slide = vmlinux && find_slide(kernel, vmlinux);
	if (!kernel->has_slide || (kernel->store->options.kallsyms && !binary_is_guest_kernel(kernel))) {
		kernel_load_kallsyms(kernel);
		return;
	}
	read_elf_symbols(kernel);
	symbol_table_move(&kernel->table, kernel->slide);
	symbol_table_finish(&kernel->table, false);
}

static void load_supplied(struct binary *binary)
{
	binary->supplier_state = binary->identity.supplier_argument;
	struct error *error = binary->identity.supplier->load(binary->store, &binary->identity,
							      &binary->table, &binary->supplier_state);

	if (error)
		binary_set_problem(binary, BINARY_IS_MISSING, "%s", error->message);
	error_discard(error);
	symbol_table_finish(&binary->table, false);
}

void binary_load_symbols(struct binary *binary)
{
	const struct binary_identity *identity = &binary->identity;

	if (identity->supplier)
		load_supplied(binary);
	else if (identity->kind == BINARY_KERNEL)
		load_kernel(binary);
	else if (identity->kind == BINARY_KERNEL_SYMBOL)
		symbol_table_add(&binary->table, 0, identity->length, identity->path, STB_GLOBAL, true);
	else if (identity->kind == BINARY_FILE || identity->kind == BINARY_VDSO ||
		 (identity->kind == BINARY_MODULE && !module_load_kallsyms(binary)))
		load_from_file(binary);
}

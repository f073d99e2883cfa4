/* Choosing where a binary's symbols come from, and placing them at offsets. */
#include "symbols/cache/fingerprint.h"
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
	if (!elf_image_has_dwarf(image) && (!has_full_symbols(image) || has_full_symbols(binary->image)))
		return NULL;
	const struct fingerprint *recorded = &binary->identity.facts.fingerprint;
	struct fingerprint ran = recorded->code ? *recorded : fingerprint_of_image(binary->image);
	struct fingerprint found = fingerprint_of_image(image);

	return fingerprints_agree(&ran, &found) ? TAKE(image) : NULL;
}

struct debug_search binary_debug_search(const struct binary *binary)
{
	const struct binary_store *store = binary->store;

	return (struct debug_search){
		.root = store->options.symfs ?: "",
		.cache_folder = store->cache_folder,
		.binary_path = binary->name,
		.cache_id = binary_cache_id(binary),
		.run_time = binary_store_is_local(store) ? store->system.end_time : 0,
		.held = store->system.held,
		.downloads = store->downloads,
	};
}

/* A process in a container has other files than ours at the same paths. */
static struct elf_image *find_in_root_of_process(const struct binary *binary, struct debug_search search)
{
	AUTO_FREE char *root = format_string("/proc/%d/root", binary->first_pid);

	search.root = root;
	return binary_store_process_runs(binary->store, binary->first_pid) ?
		       debug_file_find(&search, binary->image) :
		       NULL;
}

static struct elf_image *fetch_debug_file(const struct binary *binary, const struct debug_search *search)
{
	binary_store_foresee_downloads(binary->store);
	AUTO_ELF_IMAGE *debug = debug_file_fetch(search, &binary->image->build_id);

	return debug && debug_file_fits(debug, binary->image) ? TAKE(debug) : NULL;
}

void binary_load_debug_image(struct binary *binary)
{
	struct elf_image *image = binary_image(binary);

	if (!image || (elf_image_has_dwarf(image) && has_full_symbols(image)))
		return;
	struct debug_search search = binary_debug_search(binary);
	struct elf_image *found = debug_file_find(&search, image) ?: open_unstripped(binary, search.root);

	found = found ?: find_in_root_of_process(binary, search);
	binary->debug_image = found ?: fetch_debug_file(binary, &search);
}

/* Fills the table and merges its aliases, at the file's addresses. Returns the image with all symbols, or NULL. */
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
	symbol_table_merge_aliases(&binary->table, binary_is_demangled(binary));
	return full;
}

/* A variable in .bss has no place in the file, and must not take that of another segment's code. */
static bool has_place(const struct elf_image *image, const struct elf_segment *segment,
		      const struct symbol *symbol)
{
	uint64_t offset = symbol->start - segment->address + segment->offset, address;

	return symbol->is_code || !elf_image_offset_to_address(image, offset, &address) ||
	       address == symbol->start;
}

static void move_to_offsets(const struct elf_image *image, struct symbol_table *table)
{
	const struct elf_segment *segment = NULL;
	struct symbol *kept = table->symbols.items;

	VECTOR_FOR_EACH (symbol, &table->symbols) {
		if (!segment || symbol->start - segment->address >= segment->memory_size)
			segment = elf_image_segment_at(image, symbol->start);
		if (!segment || !has_place(image, segment, symbol))
			continue;
		if (kept != symbol)
			*kept = *symbol;
		kept->start += segment->offset - segment->address;
		kept++->end += segment->offset - segment->address;
	}
	table->symbols.count = (size_t)(kept - table->symbols.items);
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
	if (binary->image->type != ET_REL) {
		elf_symbols_add_stubs(binary->image, &binary->table);
		move_to_offsets(binary->image, &binary->table);
	}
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
	else if (binary->table.contested.count)
		binary_set_problem(
			binary, BINARY_IS_AMBIGUOUS,
			"its lines overlap, and a map does not say which code was there at the time; "
			"have the runtime write a jitdump (docs/jit.md has the flags)");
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

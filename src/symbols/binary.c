#include "symbols/demangle.h"
#include "symbols/go/module.h"
#include "symbols/kernel/copied_code.h"
#include "symbols/private.h"

struct binary *binary_create(struct binary_store *store, const struct binary_identity *identity)
{
	struct binary *binary = NEW(struct binary);

	binary->store = store;
	binary->identity = *identity;
	for (size_t i = 0; i < PART_COUNT; i++)
		pthread_mutex_init(&binary->parts[i].lock, NULL);
	return binary;
}

void binary_destroy(struct binary *binary)
{
	const struct binary_supplier *supplier = binary->identity.supplier;

	if (supplier && supplier->unload && binary->parts[PART_SYMBOLS].is_loaded)
		supplier->unload(binary->supplier_state);
	binary_unload_source(binary);
	symbol_table_deinit(&binary->table);
	kallsyms_pieces_destroy(binary->pieces);
	if (binary->kallsyms)
		kallsyms_deinit(binary->kallsyms);
	free(binary->kallsyms);
	free(binary->go_table);
	elf_image_destroy(binary->embedded_image);
	elf_image_destroy(binary->debug_image);
	elf_image_destroy(binary->image);
	for (size_t i = 0; i < PART_COUNT; i++)
		pthread_mutex_destroy(&binary->parts[i].lock);
	free(binary->image_explanation);
	free(binary->explanation);
	free(binary);
}

static void load_go_table(struct binary *binary)
{
	if (binary->identity.kind == BINARY_FILE && binary_image(binary))
		binary->go_table = go_module_read(binary->image);
}

void binary_need(struct binary *binary, enum binary_part part)
{
	static void (*const loaders[PART_COUNT])(struct binary *) = {
		[PART_IMAGE] = binary_load_image,
		[PART_GO_TABLE] = load_go_table,
		[PART_DEBUG_IMAGE] = binary_load_debug_image,
		[PART_SYMBOLS] = binary_load_symbols,
		[PART_SOURCE] = binary_load_source,
	};

	if (LIKELY(atomic_load_explicit(&binary->parts[part].is_loaded, memory_order_acquire)))
		return;
	HOLD_LOCK(&binary->parts[part].lock);

	if (!binary->parts[part].is_loaded)
		loaders[part](binary);
	binary->parts[part].is_loaded = true;
}

enum binary_kind binary_kind(const struct binary *binary)
{
	return binary->identity.kind;
}

uint32_t binary_number(const struct binary *binary)
{
	return binary->number;
}

const char *binary_file_name(struct binary *binary)
{
	bool is_from_vmlinux = binary->identity.kind == BINARY_KERNEL && !binary->store->options.kallsyms &&
			       binary_image(binary);

	if (!is_from_vmlinux || text_starts_with(binary->image->path, binary->store->cache_folder))
		return binary->name;
	return binary->image->path;
}

const char *binary_name(struct binary *binary)
{
	/* perf knows a module's path only from the build-id table. */
	bool is_unlisted_module = binary->identity.kind == BINARY_MODULE && !binary->build_id.size;

	return is_unlisted_module ? binary->short_name : binary_file_name(binary);
}

const char *binary_short_name(struct binary *binary)
{
	if (binary->identity.kind == BINARY_KERNEL && !binary_is_guest_kernel(binary) &&
	    strstr(binary->name, "vmlinux"))
		return "[kernel.vmlinux]";
	return binary->short_name;
}

const struct build_id *binary_build_id(const struct binary *binary)
{
	return &binary->build_id;
}

const struct symbol *binary_find_symbol(struct binary *binary, uint64_t offset)
{
	binary_need(binary, PART_SYMBOLS);
	if (binary->identity.supplier && binary->identity.supplier->find_symbol)
		return binary->identity.supplier->find_symbol(binary->supplier_state, offset);
	return binary->pieces ? kallsyms_pieces_find(binary->pieces, offset) :
				symbol_table_find(&binary->table, offset);
}

bool binary_is_demangled(const struct binary *binary)
{
	enum binary_kind kind = binary->identity.kind;

	if (kind == BINARY_KERNEL || kind == BINARY_MODULE)
		return binary->store->options.demangle_kernel;
	return binary->store->options.demangle && kind != BINARY_JIT_MAP;
}

const char *symbol_name(struct binary *binary, const struct symbol *symbol)
{
	const char *shown = atomic_load_explicit(&symbol->shown_name, memory_order_acquire);

	if (shown)
		return shown;
	char *demangled = binary_is_demangled(binary) ? demangle(symbol->raw_name) : NULL;
	const char *ours = demangled ?: symbol->raw_name;

	if (atomic_compare_exchange_strong(&((struct symbol *)symbol)->shown_name, &shown, ours))
		return ours;
	free(demangled);
	return shown;
}

const struct symbol *binary_symbols(struct binary *binary, size_t *count)
{
	binary_need(binary, PART_SYMBOLS);
	const struct symbol_table *table =
		binary->pieces ? kallsyms_pieces_whole(binary->pieces) : &binary->table;

	symbol_table_read_names(table);
	*count = table->symbols.count;
	return table->symbols.items;
}

const struct symbol *binary_find_symbol_named(struct binary *binary, const char *name,
					      const struct symbol *previous)
{
	size_t count;
	const struct symbol *symbols = binary_symbols(binary, &count);

	for (size_t i = previous ? (size_t)(previous - symbols) + 1 : 0; i < count; i++)
		if (text_equal(symbols[i].raw_name, name) ||
		    text_equal(symbol_name(binary, &symbols[i]), name))
			return &symbols[i];
	return NULL;
}

struct elf_image *binary_image(struct binary *binary)
{
	binary_need(binary, PART_IMAGE);
	return binary->image;
}

const struct go_table *binary_go_table(struct binary *binary)
{
	binary_need(binary, PART_GO_TABLE);
	return binary->go_table;
}

struct elf_image *binary_debug_image(struct binary *binary)
{
	binary_need(binary, PART_DEBUG_IMAGE);
	return binary->debug_image;
}

/* The kernel and its modules are moved as a whole, not mapped by segments. */
static bool slides(struct binary *binary)
{
	if (binary->identity.kind == BINARY_KERNEL)
		binary_need(binary, PART_SYMBOLS);
	return binary->identity.kind == BINARY_KERNEL || binary->image->type == ET_REL;
}

bool binary_offset_to_address(struct binary *binary, uint64_t offset, uint64_t *address)
{
	if (!binary_image(binary))
		return false;
	if (!slides(binary))
		return elf_image_offset_to_address(binary->image, offset, address);
	*address = offset - binary->slide;
	return binary->identity.kind != BINARY_KERNEL || binary->has_slide;
}

bool binary_address_to_offset(struct binary *binary, uint64_t address, uint64_t *offset)
{
	if (!binary_image(binary))
		return false;
	if (!slides(binary))
		return elf_image_address_to_offset(binary->image, address, offset);
	*offset = address + binary->slide;
	return binary->identity.kind != BINARY_KERNEL || binary->has_slide;
}

static bool offset_in_file(struct binary *binary, uint64_t offset, uint64_t *out)
{
	const struct elf_image *image = binary->image;
	uint64_t address;

	*out = offset;
	if (!slides(binary))
		return true;
	if (!binary_offset_to_address(binary, offset, &address))
		return false;
	for (size_t i = 0; i < image->section_count; i++) {
		const struct elf_section *section = &image->sections[i];

		if (section->has_address && section->type != SHT_NOBITS &&
		    address - section->address < section->size) {
			*out = address - section->address + section->offset;
			return true;
		}
	}
	return false;
}

bool binary_read(struct binary *binary, uint64_t offset, size_t size, void *out)
{
	const struct binary_supplier *supplier = binary->identity.supplier;

	if (supplier) {
		if (supplier->read)
			binary_need(binary, PART_SYMBOLS);
		return supplier->read && supplier->read(binary->supplier_state, offset, size, out);
	}
	uint64_t address;
	const struct elf_image *copy = binary_copied_code(binary, offset, &address);

	if (copy)
		return elf_image_address_to_offset(copy, address, &offset) &&
		       !error_discard(elf_image_read(copy, offset, size, out));
	return binary_image(binary) && offset_in_file(binary, offset, &offset) &&
	       !error_discard(elf_image_read(binary->image, offset, size, out));
}

void binary_set_problem(struct binary *binary, enum binary_problem problem, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	free(binary->explanation);
	binary->explanation = format_string_v(format, arguments);
	binary->problem = problem;
	va_end(arguments);
}

enum binary_problem binary_problem(struct binary *binary)
{
	binary_need(binary, PART_SYMBOLS);
	return binary->problem;
}

void binary_explain_problem(struct binary *binary, struct buffer *out)
{
	if (binary_problem(binary) != BINARY_IS_FINE)
		buffer_add_string(out, binary->explanation);
}

const char *binary_file_used(const struct binary *binary)
{
	if (binary->parts[PART_SYMBOLS].is_loaded && binary->kallsyms_path)
		return binary->kallsyms_path;
	if (binary->parts[PART_DEBUG_IMAGE].is_loaded && binary->debug_image)
		return binary->debug_image->path;
	return binary->parts[PART_IMAGE].is_loaded && binary->image ? binary->image->path : NULL;
}

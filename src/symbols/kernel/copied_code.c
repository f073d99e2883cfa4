#include "symbols/kernel/copied_code.h"

#include <unistd.h>

#include "symbols/elf/image.h"
#include "symbols/private.h"

void binary_store_find_kernel_copy(struct binary_store *store, const char *recording_path)
{
	const char *name = path_base_name(recording_path);
	AUTO_FREE char *folder = format_string("%.*skcore_dir", (int)(name - recording_path), recording_path);
	AUTO_FREE char *code = format_string("%s/kcore", folder);

	if (!text_equal(name, "data") || access(folder, F_OK))
		return;
	store->copied_list = format_string("%s/kallsyms", folder);
	notes_add_error(store->notes, elf_image_open(code, &store->copied_code));
	if (store->copied_code && !store->copied_code->segment_count)
		notes_add(store->notes, "%s holds no code; copy the folder again from its source", code);
}

static uint64_t base_of(const struct binary *binary)
{
	return binary->identity.kind == BINARY_MODULE ? binary->identity.start : 0;
}

const struct elf_image *binary_copied_code(const struct binary *binary, uint64_t offset, uint64_t *address)
{
	const struct binary_store *store = binary->store;
	bool is_kernel = binary == store->kernel && !binary_given_vmlinux(binary);
	uint64_t place;

	*address = base_of(binary) + offset;
	if (!store->copied_code || (!is_kernel && binary->identity.kind != BINARY_MODULE))
		return NULL;
	return elf_image_address_to_offset(store->copied_code, *address, &place) ? store->copied_code : NULL;
}

const struct symbol *copied_code_find_symbol(struct binary *binary, uint64_t address, uint64_t *distance)
{
	if (address - binary->identity.start >= binary->identity.length && binary->store->kernel)
		binary = binary->store->kernel;
	uint64_t offset = address - base_of(binary);
	const struct symbol *symbol = binary_find_symbol(binary, offset);

	*distance = symbol ? offset - symbol->start : 0;
	return symbol;
}

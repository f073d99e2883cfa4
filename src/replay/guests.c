#include "replay/guests.h"

#include "base/text.h"
#include "symbols/kernel/guest.h"

struct guest {
	struct guest_kernel kernel;
	struct address_space *space; /* or NULL, until it is needed */
};

static struct guest *add_guest(struct guests *guests, int32_t pid)
{
	struct guest *guest = hash_table_get(&guests->by_pid, (uint32_t)pid);

	if (!guest) {
		guest = NEW(struct guest);
		guest_kernel_init(&guest->kernel, pid);
		hash_table_add(&guests->by_pid, (uint32_t)pid, guest);
	}
	return guest;
}

void guests_take_mapping(struct guests *guests, const struct mmap_record *mmap)
{
	struct guest_kernel *kernel = &add_guest(guests, mmap->pid)->kernel;

	if (text_starts_with(mmap->path, "[guest.kernel")) {
		if (text_ends_with(mmap->path, "]" GUEST_REFERENCE_SYMBOL))
			kernel->text_address = mmap->page_offset;
	} else if (mmap->path[0] == '[') {
		VECTOR_PUSH(&kernel->modules,
			    (struct guest_module){ arena_copy_string(&kernel->arena, mmap->path), mmap->start,
						   mmap->length });
	}
}

static void add_mapping(struct guest *guest, const struct binary_identity *identity,
			struct binary_store *binaries, uint64_t *next_id)
{
	struct mapping mapping = { identity->start, identity->start + identity->length,
				   .binary = binary_store_get(binaries, identity),
				   .is_identity = identity->kind == BINARY_KERNEL };

	if (mapping.end > mapping.start)
		guest->space = address_space_map(guest->space, mapping, next_id);
}

/* The kernel takes all that no module does: a guest in kernel mode runs nothing else that has names. */
static void make_space(struct guest *guest, struct binary_store *binaries, uint64_t *next_id)
{
	const struct guest_files *files = &binary_store_options(binaries)->guest;
	struct guest_kernel *kernel = &guest->kernel;
	bool uses_vmlinux = kernel->pid == ANY_GUEST && files->vmlinux;

	guest_kernel_read(kernel, files, binary_store_notes(binaries));
	add_mapping(guest,
		    &(struct binary_identity){ BINARY_KERNEL, kernel->name, .pid = kernel->pid,
					       .length = UINT64_MAX,
					       .reference_symbol = GUEST_REFERENCE_SYMBOL,
					       .reference_address = kernel->text_address,
					       .supplier = uses_vmlinux ? NULL : &guest_kallsyms_supplier },
		    binaries, next_id);
	VECTOR_FOR_EACH (module, &kernel->modules)
		add_mapping(guest,
			    &(struct binary_identity){ BINARY_MODULE, module->name, .pid = kernel->pid,
						       .start = module->start, .length = module->size,
						       .supplier = &guest_kallsyms_supplier },
			    binaries, next_id);
}

const struct address_space *guests_kernel_space(struct guests *guests, int32_t pid,
						struct binary_store *binaries, uint64_t *next_id)
{
	const struct guest_files *files = &binary_store_options(binaries)->guest;

	if (LIKELY(!guests->by_pid.count && !guest_files_are_given(files)) || pid <= 0)
		return NULL;

	struct guest *own = hash_table_get(&guests->by_pid, (uint32_t)pid), *guest = own;

	if (!own && guest_files_have_folder(files, pid))
		guest = add_guest(guests, pid);
	else if (!own && (files->kallsyms || files->modules || files->vmlinux))
		guest = add_guest(guests, ANY_GUEST);
	else if (!own)
		guest = hash_table_get(&guests->by_pid, ANY_GUEST);
	if (guest && !guest->space)
		make_space(guest, binaries, next_id);
	return guest ? guest->space : NULL;
}

void guests_deinit(struct guests *guests)
{
	HASH_TABLE_FOR_EACH (slot, &guests->by_pid) {
		struct guest *guest = slot->value;

		address_space_release(guest->space);
		guest_kernel_deinit(&guest->kernel);
	}
	hash_table_deinit_freeing(&guests->by_pid);
}

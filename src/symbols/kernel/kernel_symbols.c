/*
 * Symbols of the kernel and its modules from kallsyms. A kernel with the same build-id has the same
 * symbols after every boot, all moved by one distance. Modules land anywhere, so their lines count
 * only in a list from the recorded boot.
 */
#include "symbols/cache/build_id_cache.h"
#include "symbols/kernel/running.h"
#include "symbols/private.h"

#define HOW_TO_SUPPLY \
	"pass its symbols with --kallsyms or --vmlinux, or unpack `brisk archive` from that machine"

enum { PAGE = 4096 };

static bool is_running(const struct binary *kernel)
{
	if (!kernel->build_id.size)
		return !binary_is_guest_kernel(kernel) && binary_store_is_local(kernel->store);
	struct build_id ours = running_kernel_build_id();

	return !kernel->store->options.symfs && build_id_equal(&ours, &kernel->build_id);
}

/* `must_not_move` is for a list that nothing else ties to the recorded kernel. */
static bool try_list(struct binary *kernel, const char *path, bool must_not_move, struct kallsyms *list)
{
	const struct binary_identity *identity = &kernel->identity;

	if (!error_discard(kallsyms_read(list, path, identity->reference_symbol)) &&
	    list->reference_address &&
	    (!must_not_move || list->reference_address == identity->reference_address))
		return true;
	kallsyms_deinit(list);
	return false;
}

static bool read_given_list(struct binary *kernel, const char *path, struct kallsyms *list)
{
	struct error *error = kallsyms_read(list, path, kernel->identity.reference_symbol);

	if (!error && !list->core.symbols.count)
		error = error_create("%s: has no symbols with addresses; copy /proc/kallsyms as root", path);
	if (!error)
		return true;
	binary_set_problem(kernel, BINARY_IS_UNREADABLE, "%s", error->message);
	notes_add_error(kernel->store->notes, error_prefix(error, "--kallsyms is not used"));
	kallsyms_deinit(list);
	return false;
}

/* A copy comes first: the kernel takes many times longer to print its list than we to read one. */
static bool try_running(struct binary *kernel, struct kallsyms *list)
{
	struct build_id id = running_kernel_build_id();
	AUTO_FREE char *cached = build_id_cache_path(kernel->store->cache_folder, &id, CACHED_KALLSYMS);
	bool must_not_move = !kernel->build_id.size && !kernel->store->system.os_release;

	return (!kernel->build_id.size && id.size && try_list(kernel, cached, true, list)) ||
	       try_list(kernel, RUNNING_KALLSYMS, must_not_move, list);
}

static bool read_list(struct binary *kernel, struct kallsyms *list)
{
	const struct binary_store *store = kernel->store;
	struct build_id id = binary_cache_id(kernel);
	AUTO_FREE char *cached = build_id_cache_path(store->cache_folder, &id, CACHED_KALLSYMS);

	if (store->options.kallsyms && !binary_is_guest_kernel(kernel))
		return read_given_list(kernel, store->options.kallsyms, list);
	if (store->copied_list && !binary_is_guest_kernel(kernel) &&
	    try_list(kernel, store->copied_list, true, list))
		return true;
	if (!kernel->identity.reference_symbol || !kernel->identity.reference_address) {
		binary_set_problem(kernel, BINARY_ADDRESSES_ARE_HIDDEN,
				   "the recording does not say where the kernel was loaded; "
				   "record as root, or after `sysctl kernel.kptr_restrict=0`");
		return false;
	}
	/* The cache has the kernel's own text, which is sorted. */
	kernel->pieces = kallsyms_pieces_open(list, cached, kernel->identity.reference_symbol);
	if (kernel->pieces || try_list(kernel, cached, false, list) ||
	    (is_running(kernel) && try_running(kernel, list)))
		return true;
	if (is_running(kernel) && !kallsyms_shows_addresses(RUNNING_KALLSYMS))
		binary_set_problem(kernel, BINARY_ADDRESSES_ARE_HIDDEN,
				   RUNNING_KALLSYMS " hides its addresses from this user; "
						    "run as root, or after `sysctl kernel.kptr_restrict=0`");
	else
		binary_set_problem(kernel, BINARY_IS_MISSING,
				   "the recorded kernel is not the running one; " HOW_TO_SUPPLY);
	return false;
}

void kernel_load_kallsyms(struct binary *kernel)
{
	struct kallsyms list = { 0 };
	uint64_t recorded = kernel->identity.reference_address;

	if (!read_list(kernel, &list))
		return;
	uint64_t distance = recorded && list.reference_address ? recorded - list.reference_address : 0;

	kernel->kallsyms_path = list.path;
	/* The modules' names are in the kernel's table too, which lives as long as they do. */
	kernel->table = list.core;
	list.core = (struct symbol_table){ 0 };
	kallsyms_finish_table(&kernel->table, distance);
	if (kernel->pieces)
		kallsyms_pieces_move(kernel->pieces, distance);
	if (distance)
		kallsyms_deinit(&list);
	else
		kernel->kallsyms = copy_bytes(&list, sizeof(list));
}

/* Whether the module's code starts where it did in the run. */
static bool was_loaded_at(const struct symbol_table *table, uint64_t start)
{
	uint64_t lowest = UINT64_MAX;

	VECTOR_FOR_EACH (symbol, &table->symbols)
		if (symbol->is_code && symbol->start >= start)
			lowest = MINIMUM(lowest, symbol->start);
	return lowest - start < PAGE;
}

static bool take_from_list(struct binary *module, const struct kallsyms *list)
{
	const struct binary_identity *identity = &module->identity;

	VECTOR_FOR_EACH (listed, &list->modules) {
		if (!text_equal(listed->name, module->short_name))
			continue;
		VECTOR_FOR_EACH (symbol, &listed->table.symbols)
			if (symbol->start - identity->start < identity->length)
				symbol_table_add(&module->table, symbol->start, 0,
						 arena_copy_string(&module->table.names, symbol->raw_name),
						 symbol->binding, symbol->is_code);
	}
	if (!was_loaded_at(&module->table, identity->start)) {
		symbol_table_deinit(&module->table);
		return false;
	}
	kallsyms_finish_table(&module->table, -identity->start);
	return true;
}

static bool is_loaded_now(const struct binary *module)
{
	AUTO_FREE char *name = copy_string_part(module->short_name + 1, strcspn(module->short_name + 1, "]"));
	struct build_id ours = running_module_build_id(name);

	return !module->build_id.size || build_id_equal(&ours, &module->build_id);
}

bool module_load_kallsyms(struct binary *module)
{
	struct binary *kernel = module->store->kernel;

	/* A file with the module's own build-id is better proof than an address. */
	if (!kernel || *module->short_name != '[' ||
	    (module->build_id.size && !module->store->options.kallsyms && binary_image(module)))
		return false;
	binary_need(kernel, PART_SYMBOLS);
	if (kernel->kallsyms && take_from_list(module, kernel->kallsyms))
		return true;
	if (!is_running(kernel) || !is_loaded_now(module))
		return false;
	struct binary_store *store = module->store;
	HOLD_LOCK(&store->running_list_lock);

	if (!store->running_list) {
		store->running_list = NEW(struct kallsyms);
		try_list(kernel, RUNNING_KALLSYMS, true, store->running_list);
	}
	return take_from_list(module, store->running_list);
}

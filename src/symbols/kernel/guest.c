#include "symbols/kernel/guest.h"

#include <sys/stat.h>

#include "base/file.h"
#include "symbols/elf/image.h"
#include "symbols/kernel/kallsyms.h"
#include "symbols/kernel/module_list.h"
#include "symbols/kernel/running.h"

enum { PAGE = 4096 };

static bool is_folder(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

struct error *guest_files_check(const struct guest_files *files)
{
	const char *const given[][2] = { { "--guestkallsyms", files->kallsyms },
					 { "--guestmodules", files->modules },
					 { "--guestvmlinux", files->vmlinux } };

	for (size_t i = 0; i < COUNT_OF(given); i++) {
		AUTO_CLOSE int descriptor = -1;

		if (given[i][1])
			TRY(error_prefix(file_open_regular(given[i][1], &descriptor), "%s", given[i][0]));
	}
	if (files->mount && !is_folder(files->mount))
		return error_create(
			"--guestmount: %s is not a folder; it must hold each guest's root, named by the "
			"id of the guest's process",
			files->mount);
	return NULL;
}

bool guest_files_have_folder(const struct guest_files *files, int32_t pid)
{
	AUTO_FREE char *path = files->mount && pid > 0 ? format_string("%s/%d", files->mount, pid) : NULL;

	return path && is_folder(path);
}

/* The caller frees the path, which is NULL if there is no such file. */
static char *guest_path(const struct guest_files *files, int32_t pid, const char *given, const char *mounted)
{
	if (pid != ANY_GUEST && files->mount)
		return format_string("%s/%d/%s", files->mount, pid, mounted);
	return given ? copy_string(given) : NULL;
}

static struct error *read_kallsyms(const struct guest_files *files, int32_t pid, struct kallsyms *list)
{
	AUTO_FREE char *path = guest_path(files, pid, files->kallsyms, "proc/kallsyms");

	if (!path)
		return error_create("copy the guest's /proc/kallsyms, and pass it with --guestkallsyms");
	TRY(kallsyms_read(list, path, GUEST_REFERENCE_SYMBOL));
	if (!list->core.symbols.count)
		return error_create(
			"%s: has no symbols with addresses; copy the guest's /proc/kallsyms as root", path);
	return NULL;
}

void guest_kernel_init(struct guest_kernel *kernel, int32_t pid)
{
	AUTO_FREE char *name = format_string(
		pid == ANY_GUEST ? "[guest.kernel.kallsyms]" : "[guest.kernel.kallsyms.%d]", pid);

	*kernel = (struct guest_kernel){ pid };
	kernel->name = arena_copy_string(&kernel->arena, name);
}

static void add_module(void *context, const char *name, uint64_t start, uint64_t size)
{
	struct guest_kernel *kernel = context;
	AUTO_FREE char *bracketed = format_string(name[0] == '[' ? "%s" : "[%s]", name);

	VECTOR_PUSH(&kernel->modules,
		    (struct guest_module){ arena_copy_string(&kernel->arena, bracketed), start, size });
}

/* From the first function to the end of the last one's page. Returns a size of 0 if there is none. */
static uint64_t extent_of_code(const struct symbol_table *table, uint64_t *start)
{
	uint64_t last = 0;

	*start = UINT64_MAX;
	VECTOR_FOR_EACH (symbol, &table->symbols) {
		if (symbol->is_code) {
			*start = MINIMUM(*start, symbol->start);
			last = MAXIMUM(last, symbol->start);
		}
	}
	return last ? (last | (PAGE - 1)) + 1 - *start : 0;
}

static struct error *take_kallsyms(struct guest_kernel *kernel, const struct guest_files *files)
{
	CLEANUP(kallsyms_deinit) struct kallsyms list = { 0 };
	bool lacks_modules = !kernel->modules.count;
	uint64_t start, size;

	TRY(read_kallsyms(files, kernel->pid, &list));
	size = extent_of_code(&list.core, &start);
	kernel->end_address = start + size;
	if (!kernel->text_address)
		kernel->text_address = list.reference_address;
	VECTOR_FOR_EACH (module, &list.modules) {
		/* BPF programs and trampolines are listed like modules, but lie scattered among them. */
		bool is_scattered =
			text_equal(module->name, "[bpf]") || text_starts_with(module->name, "[__builtin");

		if (lacks_modules && !is_scattered && (size = extent_of_code(&module->table, &start)))
			add_module(kernel, module->name, start, size);
	}
	return NULL;
}

void guest_kernel_read(struct guest_kernel *kernel, const struct guest_files *files, struct notes *notes)
{
	AUTO_FREE char *modules = guest_path(files, kernel->pid, files->modules, "proc/modules");
	AUTO_FREE char *kernel_notes = guest_path(files, kernel->pid, NULL, "sys/kernel/notes");
	AUTO_CLOSE int vmlinux = -1;

	/* A mounted kernel without modules has no such file. */
	if (modules && !kernel->modules.count)
		error_discard(module_list_read(modules, add_module, kernel));
	if (kernel_notes || files->kallsyms)
		notes_add_error(notes, take_kallsyms(kernel, files));
	if (kernel_notes)
		kernel->build_id = build_id_in_notes_file(kernel_notes);
	else if (files->vmlinux && !error_discard(file_open_regular(files->vmlinux, &vmlinux)))
		notes_add_error(notes, elf_read_build_id(vmlinux, files->vmlinux, &kernel->build_id));
}

void guest_kernel_deinit(struct guest_kernel *kernel)
{
	VECTOR_DEINIT(&kernel->modules);
	arena_deinit(&kernel->arena);
}

static void take_module_symbols(const struct kallsyms *list, const struct binary_identity *identity,
				struct symbol_table *symbols)
{
	VECTOR_FOR_EACH (module, &list->modules) {
		if (!text_equal(module->name, identity->path))
			continue;
		VECTOR_FOR_EACH (symbol, &module->table.symbols)
			if (symbol->start - identity->start < identity->length)
				symbol_table_add(symbols, symbol->start - identity->start, 0,
						 arena_copy_string(&symbols->names, symbol->raw_name),
						 symbol->binding, symbol->is_code);
	}
}

static struct error *load_symbols(struct binary_store *store, const struct binary_identity *identity,
				  struct symbol_table *symbols, UNUSED void **state)
{
	CLEANUP(kallsyms_deinit) struct kallsyms list = { 0 };

	TRY(read_kallsyms(&binary_store_options(store)->guest, identity->pid, &list));
	if (identity->kind == BINARY_MODULE) {
		take_module_symbols(&list, identity, symbols);
	} else {
		*symbols = list.core;
		list.core = (struct symbol_table){ 0 };
	}
	symbol_table_sort(symbols);
	symbol_table_close_gaps(symbols, NULL, NULL);
	/* The list may be from another boot, in which the kernel lay elsewhere. */
	if (identity->reference_address && list.reference_address)
		symbol_table_move(symbols, identity->reference_address - list.reference_address);
	return NULL;
}

const struct binary_supplier guest_kallsyms_supplier = { load_symbols };

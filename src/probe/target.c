#include "probe/target.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/file.h"
#include "probe/companion_paths.h"
#include "symbols/binary_store.h"
#include "symbols/cache/build_id_cache.h"
#include "symbols/debug_file.h"
#include "symbols/kernel/kallsyms.h"
#include "symbols/kernel/running.h"

/* Where a module's sections are laid out. At 0 its first function would pass for a discarded one. */
enum { MODULE_BASE = 0x10000 };

const char *probe_target_format(struct probe_target *target, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *text = format_string_v(format, arguments);

	va_end(arguments);
	return arena_copy_string(&target->arena, text);
}

/* libdw asks again for the file that dwz shares between binaries, which it then finds by itself. */
static int give_debug_file(UNUSED Dwfl_Module *module, void **context, UNUSED const char *name,
			   UNUSED Dwarf_Addr base, UNUSED const char *path, UNUSED const char *link,
			   UNUSED GElf_Word checksum, UNUSED char **found_path)
{
	struct probe_target *target = *context;
	int descriptor = -1;

	if (target->debug_image && !target->has_given_debug_file)
		error_discard(elf_image_reopen(target->debug_image, &descriptor));
	target->has_given_debug_file = true;
	return descriptor;
}

static void read_elf_symbols(struct probe_target *target)
{
	for (int i = 1, count = dwfl_module_getsymtab(target->elf); i < count; i++) {
		GElf_Sym symbol;
		GElf_Addr address;
		GElf_Word section;
		const char *name =
			dwfl_module_getsym_info(target->elf, i, &symbol, &address, &section, NULL, NULL);

		if (!name || !*name || *name == '$' || section == SHN_UNDEF || section == (GElf_Word)-1)
			continue;
		unsigned type = GELF_ST_TYPE(symbol.st_info);

		if (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_OBJECT || type == STT_NOTYPE)
			VECTOR_PUSH(&target->symbols,
				    (struct probe_symbol){ name, address, symbol.st_size,
							   type == STT_FUNC || type == STT_GNU_IFUNC,
							   type == STT_GNU_IFUNC });
	}
}

/* Under --symfs, a stripped file's own path may hold it with its debug data. */
static struct elf_image *open_twin(const struct probe_target *target, const char *path)
{
	if (!target->options->symfs || !target->image->build_id.size)
		return NULL;
	AUTO_FREE char *twin = format_string("%s/%s", target->options->symfs, path);
	AUTO_ELF_IMAGE *image = NULL;

	if (error_discard(elf_image_open(twin, &image)) || !elf_image_has_dwarf(image) ||
	    !build_id_equal(&image->build_id, &target->image->build_id))
		return NULL;
	return TAKE(image);
}

static struct error *open_file(struct probe_target *target, const char *path)
{
	const struct probe_options *options = target->options;
	AUTO_FREE char *cache = build_id_cache_folder(options->cache_folder);
	const char *root = options->root && text_starts_with(path, options->root) ? options->root : "";
	void **context;

	TRY(elf_image_open(path, &target->image));
	if (!elf_image_has_dwarf(target->image))
		target->debug_image =
			open_twin(target, path + strlen(root)) ?:
				debug_file_find(&(struct debug_search){ options->symfs ?: root, cache, path + strlen(root) }, target->image) ?:
				debug_file_fetch(&(struct debug_search){ 0 }, &target->image->build_id);
	target->machine = target->image->is_64_bit ? probe_machine_find(target->image->machine) : NULL;
	target->callbacks = (Dwfl_Callbacks){ .find_debuginfo = give_debug_file,
					      .section_address = dwfl_offline_section_address };
	target->session = dwfl_begin(&target->callbacks);
	target->elf = dwfl_report_elf(target->session, "", path, -1,
				      target->image->type == ET_REL ? MODULE_BASE : 0, true);
	if (!target->elf || dwfl_report_end(target->session, NULL, NULL))
		return error_create("cannot read %s: %s", path, dwfl_errmsg(-1));
	dwfl_module_info(target->elf, &context, NULL, NULL, NULL, NULL, NULL, NULL);
	*context = target;
	read_elf_symbols(target);
	return NULL;
}

static struct error *read_kallsyms(struct probe_target *target)
{
	CLEANUP(kallsyms_deinit) struct kallsyms list = { 0 };
	const char *bracketed = probe_target_format(target, "[%s]", target->name);

	if (!kallsyms_shows_addresses(RUNNING_KALLSYMS))
		return error_create(RUNNING_KALLSYMS " hides its addresses; run as root, with "
						     "kernel.kptr_restrict at 0 or 1");
	TRY(kallsyms_read(&list, RUNNING_KALLSYMS, NULL));
	const struct symbol_table *table = target->is_module ? NULL : &list.core;

	VECTOR_FOR_EACH (module, &list.modules)
		if (text_equal(module->name, bracketed))
			table = &module->table;
	if (!table)
		return error_create("no module %s is loaded; load it, or give the path of its .ko file",
				    target->name);
	VECTOR_FOR_EACH (symbol, &table->symbols)
		VECTOR_PUSH(&target->symbols,
			    (struct probe_symbol){ arena_copy_string(&target->arena, symbol->raw_name),
						   symbol->start, 0, symbol->is_code });
	return NULL;
}

/* A running kernel or module is known by its file, if one with its build-id is found. */
static struct error *open_running(struct probe_target *target, struct build_id id)
{
	AUTO_FREE char *cache = build_id_cache_folder(target->options->cache_folder);
	AUTO_ELF_IMAGE *debug =
		debug_file_find_by_id(&(struct debug_search){ target->options->symfs ?: "", cache, "" }, &id);
	struct utsname system;

	if (debug)
		return open_file(target, debug->path);
	uname(&system);
	struct binary_store *store = binary_store_create(
		&(struct symbol_options){ .symfs = target->options->symfs, .cache_folder = cache },
		&(struct recorded_system){ .os_release = system.release }, NULL);
	struct binary_identity identity = { target->is_module ? BINARY_MODULE : BINARY_KERNEL,
					    target->is_module ? target->name : KERNEL_NAME, id };
	const struct elf_image *found = id.size ? binary_image(binary_store_get(store, &identity)) : NULL;
	struct error *error = found ? open_file(target, found->path) : read_kallsyms(target);

	binary_store_destroy(store);
	return error;
}

static struct error *open_kernel(struct probe_target *target)
{
	const char *vmlinux = target->options->vmlinux;

	target->name = "the kernel";
	TRY(vmlinux ? open_file(target, vmlinux) : open_running(target, running_kernel_build_id()));
	const struct probe_symbol *start = probe_target_symbol_named(target, "_text");
	const struct probe_symbol *end = probe_target_symbol_named(target, "_etext");

	if (start && end) {
		target->text_start = start->address;
		target->text_end = end->address;
	}
	return NULL;
}

static struct error *open_module(struct probe_target *target, const char *module)
{
	const char *base = path_base_name(module);
	char *name = arena_copy_text(&target->arena, base, strcspn(base, "."));

	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
	target->name = name;
	target->is_module = true;
	return strpbrk(module, "/.") ? open_file(target, module) :
				       open_running(target, running_module_build_id(name));
}

static char *find_program(const char *name)
{
	AUTO_STRING_LIST folders = { 0 };
	char *found = realpath(name, NULL);

	if (!found && !strchr(name, '/'))
		string_list_split(&folders, getenv("PATH") ?: "", ":");
	for (size_t i = 0; i < folders.count && !found; i++) {
		AUTO_FREE char *path = format_string("%s/%s", folders.items[i], name);

		found = realpath(path, NULL);
	}
	return found;
}

static struct error *open_program(struct probe_target *target, const char *name)
{
	const char *root = target->options->root;
	AUTO_FREE char *path =
		root ? format_string("%s%s%s", root, *name == '/' ? "" : "/", name) : find_program(name);

	if (!path)
		return error_system(errno, "cannot find %s", name);
	target->name = arena_copy_string(&target->arena, path);
	TRY(open_file(target, path));
	if (target->image->type != ET_EXEC && target->image->type != ET_DYN)
		return error_create("%s is no program or shared library; name a kernel module with -m", path);
	return NULL;
}

/* Higher for a name that only the library itself, or programs linked long ago, would use. */
static size_t obscurity(const char *name)
{
	return strchr(name, '@') && !strstr(name, "@@") ? SIZE_MAX : strspn(name, "_");
}

/* Of aliases the last is shown, so functions and then plain names sort last. */
static int compare_symbols(const void *left, const void *right)
{
	const struct probe_symbol *a = left, *b = right;

	return COMPARE(a->address, b->address)			       ?:
		       COMPARE(a->is_code, b->is_code)		       ?:
		       COMPARE(obscurity(b->name), obscurity(a->name)) ?:
									 strcmp(b->name, a->name);
}

struct error *probe_target_open_program(const struct probe_options *options, const char *program,
					struct probe_target **out)
{
	AUTO_PROBE_TARGET *target = NEW(struct probe_target);

	target->options = options;
	target->is_kernel = !program;
	if (program)
		TRY(open_program(target, program));
	else
		TRY(options->module ? open_module(target, options->module) : open_kernel(target));
	VECTOR_SORT(&target->symbols, compare_symbols);
	*out = TAKE(target);
	return NULL;
}

struct error *probe_target_open(const struct probe_options *options, struct probe_target **out)
{
	return probe_target_open_program(options, options->program, out);
}

void probe_target_destroy(struct probe_target *target)
{
	if (!target)
		return;
	dwfl_end(target->session);
	elf_image_destroy(target->image);
	elf_image_destroy(target->debug_image);
	VECTOR_DEINIT(&target->symbols);
	arena_deinit(&target->arena);
	free(target);
}

struct error *probe_target_check_running(const struct probe_target *target)
{
	if (!target->is_kernel || !target->image)
		return NULL;
	struct build_id id =
		target->is_module ? running_module_build_id(target->name) : running_kernel_build_id();

	if (!id.size || build_id_equal(&id, &target->image->build_id))
		return NULL;
	return error_create("%s is not the file of the running %s, for their build-ids differ; "
			    "--definition prints probes for another machine",
			    target->image->path, target->is_module ? "module" : "kernel");
}

static void load_dwarf(struct probe_target *target)
{
	const char *holder = (target->debug_image ?: target->image)->path;
	Dwarf_Addr bias;
	Dwarf *dwarf = dwfl_module_getdwarf(target->elf, &bias);
	struct error *error = dwarf ? companion_paths_check(dwarf, holder) : NULL;

	target->dwarf = error ? NULL : dwarf;
	if (error)
		target->dwarf_refusal = probe_target_format(target, "%s", error->message);
	error_discard(error);
}

Dwarf *probe_target_dwarf(struct probe_target *target)
{
	if (target->elf && !target->dwarf && !target->dwarf_refusal)
		load_dwarf(target);
	return target->dwarf;
}

struct error *probe_target_need_dwarf(struct probe_target *target, const char *purpose)
{
	const struct elf_image *holder = target->debug_image ?: target->image;

	if (probe_target_dwarf(target))
		return NULL;
	if (target->dwarf_refusal)
		return error_create(
			"%s needs the debug data in %s, but %s; remove that, or put the right file there",
			purpose, holder->path, target->dwarf_refusal);
	if (holder && elf_image_has_dwarf(holder))
		return error_create("%s needs the debug data in %s, which libdw cannot read (%s); if it is "
				    "compressed with zstd, use 'objcopy --decompress-debug-sections'",
				    purpose, holder->path, dwfl_errmsg(-1));
	const char *fix = !target->is_kernel ? "compile it with -g, or install its debug package" :
			  target->is_module  ? "install the kernel's debug package, or give -m the .ko file" :
					       "install its debug package, or name a vmlinux with -k";

	/* Scripts look for the words in brackets, which are perf's. */
	return error_create(
		"%s needs debug data, and none was found for %s (the file has no debug information); %s",
		purpose, target->name, fix);
}

const struct probe_symbol *probe_target_symbol_at(const struct probe_target *target, uint64_t address)
{
	const struct probe_symbol *symbols = target->symbols.items;
	size_t low = 0;

	for (size_t high = target->symbols.count; low < high;) {
		size_t middle = (low + high) / 2;

		if (symbols[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	/* Labels within a function have no size, and neither has anything in kallsyms. */
	for (size_t i = low; target->image && i--;) {
		if (address - symbols[i].address < symbols[i].size)
			return &symbols[i];
		if (symbols[i].size || symbols[i].is_code)
			return symbols[i].size ? NULL : &symbols[i];
	}
	return low ? &symbols[low - 1] : NULL;
}

const struct probe_symbol *probe_target_symbol_named(const struct probe_target *target, const char *name)
{
	VECTOR_FOR_EACH (symbol, &target->symbols)
		if (text_equal(symbol->name, name))
			return symbol;
	return NULL;
}

bool probe_target_has_code_at(const struct probe_target *target, uint64_t address)
{
	if (target->text_end)
		return address >= target->text_start && address < target->text_end;
	if (target->is_kernel)
		return probe_target_symbol_at(target, address);
	for (size_t i = 0; address && i < target->image->segment_count; i++) {
		const struct elf_segment *segment = &target->image->segments[i];

		if (segment->type == PT_LOAD && segment->flags & PF_X &&
		    address - segment->address < segment->file_size)
			return true;
	}
	return false;
}

void probe_target_add_place(const struct probe_target *target, uint64_t address, struct buffer *out)
{
	const struct probe_symbol *symbol = probe_target_symbol_at(target, address);
	uint64_t offset;

	if (!target->is_kernel && elf_image_address_to_offset(target->image, address, &offset))
		buffer_printf(out, "%s:%#" PRIx64, target->name, offset);
	else if (target->text_end) /* Names of static functions repeat; this is unique. */
		buffer_printf(out, "_text+%" PRIu64, address - target->text_start);
	else if (symbol)
		buffer_printf(out, "%s%s%s+%" PRIu64, target->is_module ? target->name : "",
			      target->is_module ? ":" : "", symbol->name, address - symbol->address);
}

bool probe_target_add_global(const struct probe_target *target, uint64_t site, uint64_t address,
			     struct buffer *out)
{
	const struct probe_symbol *symbol = probe_target_symbol_at(target, address);
	uint64_t site_offset;

	if (target->is_kernel) {
		if (symbol)
			buffer_printf(out, "@%s+%" PRIu64, symbol->name, address - symbol->address);
		return symbol;
	}
	if (!elf_image_address_to_offset(target->image, site, &site_offset))
		return false;
	/* The kernel adds this to where the file would start if all of it lay as the probed code does. */
	buffer_printf(out, "@+%" PRId64, (int64_t)(address - site + site_offset));
	return true;
}

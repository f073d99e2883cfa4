/*
 * What probes are placed in: a program or library, the kernel, or one of its modules. Addresses are
 * those of its ELF and DWARF data, or those of /proc/kallsyms if there is no file. Not thread-safe.
 */
#pragma once

#include <elfutils/libdwfl.h>

#include "base/arena.h"
#include "base/notes.h"
#include "probe/machine.h"
#include "symbols/elf/image.h"

enum { PROBE_USUAL_MOST_SITES = 128 };

/* From the command line. A string that was not given is NULL. */
struct probe_options {
	const char *program; /* a path, or a name to look for in $PATH */
	const char *module; /* the name of a loaded one, or a path */
	const char *vmlinux;
	const char *root; /* goes before the paths of programs, such as /proc/PID/root */
	const char *symfs; /* goes before the paths of debug files */
	const char *source_folder, *cache_folder;
	uint64_t most_sites; /* of one definition */
	bool without_inlines;
	struct notes *notes;
};

struct probe_symbol {
	const char *name;
	uint64_t address, size;
	bool is_code;
	bool is_indirect; /* its code only chooses the function that will be called */
};

struct probe_target {
	const struct probe_options *options;
	const char *name; /* the path of a program, the name of a module, or "the kernel" */
	bool is_kernel, is_module;
	struct elf_image *image; /* NULL if only /proc/kallsyms knows the target */
	const struct probe_machine *machine; /* NULL if unsupported, or without an image */
	VECTOR(struct probe_symbol) symbols; /* by address, with aliases */
	Dwfl_Module *elf; /* NULL without an image */
	struct arena arena; /* for what should live as long as the target */

	/* Private. */
	Dwfl *session;
	Dwfl_Callbacks callbacks;
	struct elf_image *debug_image;
	bool has_given_debug_file;
	Dwarf *dwarf; /* once it is loaded */
	const char *dwarf_refusal; /* why debug data that is there is not used, or NULL */
	uint64_t text_start, text_end; /* of the kernel, or 0 */
};

/* Without a program or a module, opens the kernel. The options must outlive the target. */
MUST_USE struct error *probe_target_open(const struct probe_options *options, struct probe_target **out);

/* The same for this program, whatever the options name. */
MUST_USE struct error *probe_target_open_program(const struct probe_options *options, const char *program,
						 struct probe_target **out);
void probe_target_destroy(struct probe_target *target);

static inline void probe_target_destroy_variable(struct probe_target **target)
{
	probe_target_destroy(*target);
}
#define AUTO_PROBE_TARGET CLEANUP(probe_target_destroy_variable) struct probe_target

/* Fails if the file is that of a kernel or a module other than the running one. */
MUST_USE struct error *probe_target_check_running(const struct probe_target *target);

/* NULL if there is no debug data. */
Dwarf *probe_target_dwarf(struct probe_target *target);

/* Without debug data, says that `purpose`, such as "a line number", needs it, and how to get it. */
MUST_USE struct error *probe_target_need_dwarf(struct probe_target *target, const char *purpose);

/* These return NULL if there is none. */
const struct probe_symbol *probe_target_symbol_at(const struct probe_target *target, uint64_t address);
const struct probe_symbol *probe_target_symbol_named(const struct probe_target *target, const char *name);

/* Whether code at the address can be there at run time: linkers and kernels discard some. */
bool probe_target_has_code_at(const struct probe_target *target, uint64_t address);

/* Appends the place as the kernel takes it: "PATH:0x1040", "_text+4096" or "MODULE:SYMBOL+8". */
void probe_target_add_place(const struct probe_target *target, uint64_t address, struct buffer *out);

/* Appends how a probe at `site` fetches the memory at `address`. Fails if it cannot. */
MUST_USE bool probe_target_add_global(const struct probe_target *target, uint64_t site, uint64_t address,
				      struct buffer *out);

/* A string that lives as long as the target. */
PRINTF_LIKE(2) const char *probe_target_format(struct probe_target *target, const char *format, ...);

/* The kernels of virtual machines, known through files that were copied or mounted from them. */
#pragma once

#include "base/arena.h"
#include "base/vector.h"
#include "symbols/supplier.h"

/* In a recording, stands for the guest whose files were named one by one. */
enum { ANY_GUEST = 0 };

struct guest_module {
	const char *name; /* with its brackets */
	uint64_t start, size;
};

/* What is known of one guest's kernel. What is not known is 0. */
struct guest_kernel {
	int32_t pid; /* of its process on the host, or ANY_GUEST */
	const char *name; /* "[guest.kernel.kallsyms]" or "[guest.kernel.kallsyms.PID]" */
	uint64_t text_address; /* of GUEST_REFERENCE_SYMBOL */
	uint64_t end_address;
	struct build_id build_id;
	VECTOR(struct guest_module) modules;
	struct arena arena;
};

#define GUEST_REFERENCE_SYMBOL "_text"

static inline bool guest_files_are_given(const struct guest_files *files)
{
	return files->kallsyms || files->modules || files->vmlinux || files->mount;
}

/* An error if a file or the folder cannot be used. */
MUST_USE struct error *guest_files_check(const struct guest_files *files);

/* Whether the mount has a folder for that process. */
bool guest_files_have_folder(const struct guest_files *files, int32_t pid);

/* Starts a description that holds only the name. */
void guest_kernel_init(struct guest_kernel *kernel, int32_t pid);
/* Adds what the guest's files say. What they fail to say becomes a note. */
void guest_kernel_read(struct guest_kernel *kernel, const struct guest_files *files, struct notes *notes);
void guest_kernel_deinit(struct guest_kernel *kernel);

/* Gives a guest's kernel or module the symbols of its kallsyms. The identity's pid is the guest's. */
extern const struct binary_supplier guest_kallsyms_supplier;

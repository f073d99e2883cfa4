#pragma once

#include <stdbool.h>

/* Where the user says that the symbols of virtual machines are. A path that was not given is NULL. */
struct guest_files {
	const char *kallsyms, *modules, *vmlinux; /* for each guest that has no folder in `mount` */
	const char *mount; /* holds each guest's root folder, named by the id of its process */
	bool code_is_in_host; /* a guest's addresses are those of its process, as in KVM's own tests */
};

/* Rows for option tables: where the symbols of virtual machines are, and which side to look at. */
#pragma once

#include "cmd/support/options.h"
#include "perfdata/side.h"

/* `files` is a struct guest_files. */
#define GUEST_FILE_OPTIONS(structure, files)                                       \
	OPTION_STRING(0, "guestkallsyms", structure, files.kallsyms, "FILE",       \
		      "a copy of a guest's /proc/kallsyms"),                       \
		OPTION_STRING(0, "guestmodules", structure, files.modules, "FILE", \
			      "a copy of a guest's /proc/modules"),                \
		OPTION_STRING(0, "guestvmlinux", structure, files.vmlinux, "FILE", \
			      "a guest's kernel image"),                           \
		OPTION_STRING(0, "guestmount", structure, files.mount, "DIR",      \
			      "holds each guest's root folder, named by the id of its process")

#define GUEST_CODE_OPTION(structure, files)                            \
	OPTION_FLAG(0, "guest-code", structure, files.code_is_in_host, \
		    "a guest's code is at the same addresses in its process on the host")

/* `field` is an enum side. */
#define SIDE_OPTION(structure, field, help) \
	OPTION_CALLBACK(0, "side", structure, field, "host|guest|both", help, side_option)

MUST_USE struct error *side_option(void *field, const char *value);
const char *side_name(enum side side);

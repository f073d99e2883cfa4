/*
 * perf's cache of binaries, usually ~/.debug:
 *
 *     FOLDER/usr/bin/ls/ID/elf      the copy, under the path that it was recorded at
 *     FOLDER/.build-id/I/D          a link to that entry; I is the id's first byte, D the rest
 *
 * Files appear whole or not at all, so any number of processes may share the folder.
 */
#pragma once

#include "base/build_id.h"
#include "base/bytes.h"

#define KERNEL_NAME "[kernel.kallsyms]"
#define VDSO_NAME "[vdso]"

/* The files that an entry may hold. */
enum cached_file {
	CACHED_ELF,
	CACHED_DEBUG, /* a separate debug file */
	CACHED_KALLSYMS,
	CACHED_VDSO,
	CACHED_JIT, /* a JIT's map or dump */
	CACHED_COPY, /* an ELF file to which its recording gives no id, under a stand-in id */
	CACHED_PACKAGE, /* a .dwp file; single split units are beside it as UNIT_ID.dwo */
	CACHED_FILE_KINDS,
};

const char *cached_file_name(enum cached_file kind);

/* `chosen` if it is not NULL; otherwise $PERF_BUILDID_DIR or ~/.debug. The caller frees it. */
MUST_USE char *build_id_cache_folder(const char *chosen);

/* The entry's link, and one of its files. Neither need exist. The caller frees them. */
MUST_USE char *build_id_cache_link(const char *folder, const struct build_id *id);
MUST_USE char *build_id_cache_path(const char *folder, const struct build_id *id, enum cached_file kind);

/*
 * Copies an open file, unless a copy of its own is there already: a hard link that perf left is
 * replaced. `id` comes from file_identify, and the copy is checked against it, so a file that is
 * overwritten meanwhile gives an error and no entry. `name` is the recorded path.
 */
MUST_USE struct error *build_id_cache_add(const char *folder, const char *name, const struct build_id *id,
					  enum cached_file kind, int descriptor);

/* The same, but it always copies. */
MUST_USE struct error *build_id_cache_replace(const char *folder, const char *name, const struct build_id *id,
					      enum cached_file kind, int descriptor);

/* The same for bytes in memory, which are not checked, and which replace an earlier copy. */
MUST_USE struct error *build_id_cache_add_bytes(const char *folder, const char *name,
						const struct build_id *id, enum cached_file kind,
						struct span bytes);

/*
 * These add the running kernel's symbols and this process's vDSO, under the ids that
 * kernel/running.h gives. They cost a few system calls if the copy is there. Symbols whose
 * addresses are hidden from this user are left out, which is no error.
 */
MUST_USE struct error *build_id_cache_add_kallsyms(const char *folder, const struct build_id *id);
MUST_USE struct error *build_id_cache_add_vdso(const char *folder, const struct build_id *id);

/* The general way to add or replace a file. */
struct cache_source {
	const char *file_name;
	unsigned mode;
	bool must_have_id;
	struct error *(*write)(void *context, int output, const char *output_name);
	void *context;
};
MUST_USE struct error *build_id_cache_install(const char *folder, const char *name, const struct build_id *id,
					      const struct cache_source *source);

/* An entry's place within the folder, which no name can lead out of. The caller frees it. */
MUST_USE char *build_id_cache_entry(const char *name, const struct build_id *id);

/*
 * perf's cache of binaries, usually ~/.debug:
 *
 *     FOLDER/usr/bin/ls/ID/elf      the copy, under the path that it was recorded at
 *     FOLDER/.build-id/I/D          a link to that entry; I is the id's first byte, D the rest
 *
 * The first build with an id has the plain names, and any other build those of fingerprint_file_name.
 *
 * Files appear whole or not at all, so any number of processes may share the folder.
 */
#pragma once

#include "base/build_id.h"
#include "base/bytes.h"
#include "base/text.h"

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

/* Adds the paths of the entry's files of that kind, one for each build. */
void build_id_cache_list(const char *folder, const struct build_id *id, enum cached_file kind,
			 struct string_list *paths);

/* Whether build_id_cache_add would have nothing to copy. */
bool build_id_cache_has(const char *folder, const struct build_id *id, enum cached_file kind, int descriptor);

/* Notes that a recording needs the entry, which `buildid-cache --prune` goes by. */
void build_id_cache_touch(const char *folder, const struct build_id *id);

/*
 * Copies an open file, unless a copy of its own is there already: a hard link that perf left is
 * replaced. `id` comes from file_identify, and the copy is checked against it, so a file that is
 * overwritten meanwhile gives an error and no entry. `name` is the recorded path.
 */
MUST_USE struct error *build_id_cache_add(const char *folder, const char *name, const struct build_id *id,
					  enum cached_file kind, int descriptor);

/* The same, but it always copies, and in the place of the first build with that id. */
MUST_USE struct error *build_id_cache_replace(const char *folder, const char *name, const struct build_id *id,
					      enum cached_file kind, int descriptor);

/*
 * Adds the running kernel's symbols, under the id that kernel/running.h gives. It costs a few system calls
 * if the copy is there. Symbols whose addresses are hidden from this user are left out, which is no error.
 */
MUST_USE struct error *build_id_cache_add_kallsyms(const char *folder, const struct build_id *id);

/* The general way to add or replace a file. */
struct cache_source {
	const char *file_name;
	unsigned mode;
	bool must_have_id;
	struct error *(*write)(void *context, int output, const char *output_name);
	void *context;
	bool replaces_other_build;
};
MUST_USE struct error *build_id_cache_install(const char *folder, const char *name, const struct build_id *id,
					      const struct cache_source *source);

/* An entry's place within the folder, which no name can lead out of. The caller frees it. */
MUST_USE char *build_id_cache_entry(const char *name, const struct build_id *id);

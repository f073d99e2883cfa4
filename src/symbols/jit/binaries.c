#include "symbols/jit/binaries.h"

#include <unistd.h>

#include "symbols/cache/file_identity.h"
#include "symbols/jit/lines.h"
#include "symbols/jit/map.h"
#include "symbols/jit/process.h"
#include "symbols/private.h"

#define HOW_TO_NAME "have the runtime write a map or a jitdump (docs/jit.md has the flags)"

char *jit_map_row_name(int32_t pid)
{
	AUTO_FREE char *path = jit_map_path(pid);

	return file_identity_row_name(path, 0, 0, 0, 0);
}

/* Whether the process that now has this pid may be the one that was recorded. */
static bool still_runs(const struct binary_store *store, int32_t pid)
{
	int64_t started = binary_store_is_local(store) ? process_start_seconds(pid) : 0;

	return started && (!store->system.end_seconds || started <= store->system.end_seconds + 1);
}

/* `inner_path` is what the process itself calls the file. */
static char *locate(struct binary_store *store, const char *row_name, int32_t pid, const char *inner_path)
{
	AUTO_FREE char *path = binary_store_locate(store, row_name);

	if ((path && text_starts_with(path, store->cache_folder)) || !still_runs(store, pid))
		return TAKE(path);
	AUTO_FREE char *own = format_string("/proc/%d/root%s", pid, inner_path);

	return access(own, R_OK) ? TAKE(path) : TAKE(own);
}

/* Anybody can leave a map in /tmp under the pid of a process that has ended. perf uses it, so we warn. */
static bool may_be_planted(const struct binary_store *store, const char *path)
{
	struct stat status;

	return !store->options.force && text_starts_with(path, "/tmp/perf-") && !lstat(path, &status) &&
	       status.st_uid && status.st_uid != geteuid();
}

static struct error *load_map(struct binary_store *store, const struct binary_identity *identity,
			      struct symbol_table *symbols, UNUSED void **state)
{
	AUTO_FREE char *row_name = jit_map_row_name(identity->pid);
	AUTO_FREE char *inner_path = jit_map_path(process_inner_pid(identity->pid));
	AUTO_FREE char *path = locate(store, row_name, identity->pid, inner_path);

	if (!path)
		return error_create("the map that was recorded is gone; bring it with brisk archive");
	if (access(path, F_OK))
		return error_create("there is no such file; " HOW_TO_NAME);
	if (may_be_planted(store, path))
		notes_add(store->notes,
			  "%s belongs to another user, who chose the names in it; --force omits this warning",
			  path);
	TRY(error_append(jit_map_read(path, symbols), "; " HOW_TO_NAME));
	jit_map_drop_replaced(symbols);
	return NULL;
}

const struct binary_supplier jit_map_supplier = { .load = load_map };

char *jit_dump_locate(struct binary_store *store, const struct binary_identity *mapped)
{
	AUTO_FREE char *row_name = file_identity_row_name(mapped->path, mapped->major, mapped->minor,
							  mapped->inode, mapped->inode_generation);

	return locate(store, row_name, mapped->pid, mapped->path);
}

static struct error *load_dump(UNUSED struct binary_store *store,
			       UNUSED const struct binary_identity *identity, struct symbol_table *symbols,
			       void **state)
{
	const struct jit_dump *dump = *state;

	VECTOR_FOR_EACH (code, &dump->codes)
		symbol_table_add(symbols, code->offset, code->size, code->name, STB_GLOBAL, true);
	return NULL;
}

static bool read_dump(void *dump, uint64_t offset, size_t size, void *out)
{
	return !error_discard(jit_dump_read_bytes(dump, offset, size, out));
}

static size_t find_source_in_dump(void *dump, uint64_t offset, struct source_frame frames[SOURCE_MOST_FRAMES])
{
	return jit_dump_find_source(dump, offset, frames);
}

static const struct binary_supplier dump_supplier = {
	.load = load_dump,
	.read = read_dump,
	.find_source = find_source_in_dump,
};

struct binary *jit_dump_binary(struct binary_store *store, struct jit_dump *dump, const char *name)
{
	struct binary_identity identity = {
		.kind = BINARY_JIT_DUMP,
		.path = name,
		.supplier = &dump_supplier,
		.supplier_argument = dump,
	};

	return binary_store_get(store, &identity);
}

struct jit_dump *jit_dump_of(struct binary *binary)
{
	return binary->identity.supplier == &dump_supplier ? binary->identity.supplier_argument : NULL;
}

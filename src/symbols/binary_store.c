#include <inttypes.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "symbols/cache/build_id_cache.h"
#include "symbols/cache/file_identity.h"
#include "symbols/elf/image.h"
#include "symbols/jit/process.h"
#include "symbols/private.h"

struct binary_store *binary_store_create(const struct symbol_options *options,
					 const struct recorded_system *system, struct notes *notes)
{
	struct binary_store *store = NEW(struct binary_store);

	store->options = *options;
	store->system = *system;
	store->notes = notes;
	if (options->symfs && !*options->symfs)
		store->options.symfs = NULL;
	if (store->options.symfs && !options->cache_folder)
		store->cache_folder = format_string("%s/.debug", options->symfs);
	else
		store->cache_folder = build_id_cache_folder(options->cache_folder);
	store->downloads = downloads_create(system->is_in_progress, options->show_downloads, notes);
	pthread_mutex_init(&store->expected_lock, NULL);
	pthread_mutex_init(&store->running_list_lock, NULL);
	return store;
}

void binary_store_end_downloads(struct binary_store *store)
{
	downloads_destroy(store->downloads);
}

void binary_store_destroy(struct binary_store *store)
{
	if (!store)
		return;
	binary_store_end_downloads(store);
	elf_image_destroy(store->copied_code);
	free(store->copied_list);
	VECTOR_DEINIT(&store->foreseen);
	VECTOR_FOR_EACH (binary, &store->binaries)
		binary_destroy(*binary);
	VECTOR_DEINIT(&store->binaries);
	VECTOR_FOR_EACH (file, &store->located) {
		free(file->name);
		free(file->path);
	}
	VECTOR_DEINIT(&store->located);
	hash_table_deinit(&store->by_identity);
	hash_table_deinit_freeing(&store->expected);
	string_pool_deinit(&store->strings);
	pthread_mutex_destroy(&store->expected_lock);
	pthread_mutex_destroy(&store->running_list_lock);
	if (store->running_list)
		kallsyms_deinit(store->running_list);
	free(store->running_list);
	free(store->cache_folder);
	free(store);
}

static const char *keep(struct binary_store *store, const char *text)
{
	return text ? string_pool_add_string(&store->strings, text) : NULL;
}

/* "/lib/modules/6.1/snd-pcm.ko.xz" and "[snd_pcm]" both give "[snd_pcm]". */
static const char *module_short_name(struct binary_store *store, const char *path)
{
	const char *base = path_base_name(path), *extension = strstr(base, ".ko");

	if (!extension)
		return keep(store, base);
	AUTO_FREE char *name = format_string("[%.*s]", (int)(extension - base), base);

	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
	return keep(store, name);
}

/* A kernel's row may be named after its vmlinux, and a module's after its file or by brackets. */
static const char *key_of_kernel_row(struct binary_store *store, const char *path)
{
	if (*path != '[' && !strstr(path_base_name(path), ".ko"))
		return KERNEL_NAME;
	return module_short_name(store, path);
}

static bool row_has_key(const void *row, const void *key)
{
	return text_equal(((const struct expected_row *)row)->key, key);
}

static struct expected_row *find_row(struct binary_store *store, const char *key)
{
	return hash_table_find(&store->expected, hash_bytes(0, key, strlen(key)), row_has_key, key);
}

void binary_store_expect(struct binary_store *store, const char *path, const struct build_id *id,
			 bool is_kernel)
{
	const char *key = is_kernel ? key_of_kernel_row(store, path) : keep(store, path);
	HOLD_LOCK(&store->expected_lock);
	struct expected_row *row = find_row(store, key);

	if (!row) {
		row = NEW(struct expected_row);
		hash_table_add(&store->expected, hash_bytes(0, key, strlen(key)), row);
	}
	*row = (struct expected_row){ key, keep(store, path), *id, is_kernel };
}

static const struct expected_row *row_of(struct binary_store *store, const struct binary *binary)
{
	const struct binary_identity *identity = &binary->identity;

	if (identity->kind == BINARY_MODULE &&
	    identity->supplier) /* a guest's, whatever the host has of that name */
		return NULL;
	if (identity->kind == BINARY_KERNEL || identity->kind == BINARY_MODULE)
		return find_row(store, binary->short_name);
	/* A 32-bit process on a 64-bit kernel maps another vDSO under the same name. */
	if (identity->kind == BINARY_VDSO && identity->start <= UINT32_MAX && find_row(store, "[vdso32]"))
		return find_row(store, "[vdso32]");
	AUTO_FREE char *name = file_identity_row_name(identity->path, identity->major, identity->minor,
						      identity->inode, identity->inode_generation);

	return find_row(store, name) ?: find_row(store, identity->path);
}

static const char *short_name_of(struct binary_store *store, const struct binary_identity *identity)
{
	const char *path = identity->path, *base = path_base_name(path);

	if (identity->kind == BINARY_MODULE)
		return module_short_name(store, path);
	if (identity->kind == BINARY_KERNEL)
		return *path == '[' && strchr(path, ']') ?
			       string_pool_add(&store->strings, path, strcspn(path, "]") + 1) :
			       KERNEL_NAME;
	if (identity->kind != BINARY_JIT_MAP || !text_starts_with(base, "perf-"))
		return base;
	AUTO_FREE char *name = format_string("[JIT] tid %ld", strtol(base + strlen("perf-"), NULL, 10));

	return keep(store, name);
}

static struct binary *add_binary(struct binary_store *store, const struct binary_identity *identity)
{
	struct binary *binary = binary_create(store, identity);
	bool is_kernel = identity->kind == BINARY_KERNEL;

	binary->number = store->binaries.count;
	binary->short_name = short_name_of(store, identity);
	binary->name = is_kernel ? binary->short_name : identity->path;
	binary->build_id = identity->build_id;
	const struct expected_row *row = row_of(store, binary);

	if (row && !binary->build_id.size) {
		binary->build_id = row->id;
		binary->is_identified_by_path = row->path == identity->path;
	}
	if (row && (is_kernel || identity->kind == BINARY_MODULE))
		binary->name = row->path;
	VECTOR_PUSH(&store->binaries, binary);
	if (is_kernel && !binary_is_guest_kernel(binary) && !store->kernel)
		store->kernel = binary;
	return binary;
}

/* Leaves out what does not tell one binary from another of its kind. */
static struct binary_identity essence_of(struct binary_store *store, const struct binary_identity *identity)
{
	struct binary_identity essence = *identity;
	enum binary_kind kind = identity->kind;

	essence.path = keep(store, identity->path);
	essence.reference_symbol = keep(store, identity->reference_symbol);
	if (kind != BINARY_FILE || identity->build_id.size)
		essence.major = essence.minor = essence.inode = essence.inode_generation = 0;
	if (!identity->supplier)
		essence.pid = 0;
	if (kind == BINARY_VDSO) {
		essence.start = identity->start <= UINT32_MAX ? 0 : UINT64_MAX;
		essence.length = 0;
	} else if (kind != BINARY_KERNEL && kind != BINARY_MODULE && kind != BINARY_KERNEL_SYMBOL) {
		essence.start = essence.length = 0;
	}
	return essence;
}

static bool has_identity(const void *binary, const void *wanted)
{
	const struct binary_identity *a = &((const struct binary *)binary)->identity, *b = wanted;

	return a->kind == b->kind && a->path == b->path && build_id_equal(&a->build_id, &b->build_id) &&
	       a->major == b->major && a->minor == b->minor && a->inode == b->inode &&
	       a->inode_generation == b->inode_generation && a->pid == b->pid && a->start == b->start &&
	       a->birth == b->birth &&
	       !memcmp(&a->facts.fingerprint, &b->facts.fingerprint, sizeof(a->facts.fingerprint)) &&
	       a->length == b->length && a->reference_address == b->reference_address &&
	       a->supplier == b->supplier && a->supplier_argument == b->supplier_argument;
}

/* Of all that has_identity compares, or else binaries that differ in one thing would form a long chain. */
static uint64_t hash_of(const struct binary_identity *identity)
{
	const uint64_t words[] = {
		(uintptr_t)identity->path, (uintptr_t)identity->supplier_argument,
		identity->major,	   identity->minor,
		identity->inode,	   identity->inode_generation,
		(uint32_t)identity->pid,   identity->start,
		identity->length,	   identity->reference_address,
		identity->birth,
	};
	uint8_t id[BUILD_ID_MOST_BYTES] = { 0 };

	memcpy(id, identity->build_id.bytes, identity->build_id.size);
	uint64_t hash = hash_bytes(hash_bytes(0, words, sizeof(words)), id, sizeof(id));

	return hash_bytes(hash, &identity->facts.fingerprint, sizeof(identity->facts.fingerprint));
}

struct binary *binary_store_get(struct binary_store *store, const struct binary_identity *identity)
{
	struct binary_identity essence = essence_of(store, identity);
	uint64_t hash = hash_of(&essence);
	struct binary *binary = hash_table_find(&store->by_identity, hash, has_identity, &essence);

	if (!binary) {
		binary = add_binary(store, &essence);
		binary->first_pid = identity->pid;
		hash_table_add(&store->by_identity, hash, binary);
	}
	return binary;
}

size_t binary_store_count(const struct binary_store *store)
{
	return store->binaries.count;
}

struct binary *binary_store_at(const struct binary_store *store, size_t number)
{
	return store->binaries.items[number];
}

static struct build_id expected_id(struct binary_store *store, const char *path)
{
	HOLD_LOCK(&store->expected_lock);
	const struct expected_row *row = find_row(store, path);

	return row ? row->id : (struct build_id){ 0 };
}

static struct build_id stand_in_id(const struct binary_store *store, const char *name)
{
	const struct recorded_system *system = &store->system;
	AUTO_FREE char *text = format_string("%s\n%s\n%" PRIu64 "\n%" PRIu64, name, system->hostname ?: "",
					     system->first_sample_time, system->first_event_id);

	return file_identity_of_text(text);
}

struct build_id binary_cache_id(const struct binary *binary)
{
	if (binary->build_id.size)
		return binary->build_id;
	const struct binary_identity *identity = &binary->identity;
	AUTO_FREE char *name = file_identity_row_name(identity->path, identity->major, identity->minor,
						      identity->inode, identity->inode_generation);

	return stand_in_id(binary->store, name);
}

struct build_id binary_store_cache_id(struct binary_store *store, const char *row_name, bool *is_stand_in)
{
	struct build_id expected = expected_id(store, row_name);

	*is_stand_in = !expected.size;
	return expected.size ? expected : stand_in_id(store, row_name);
}

bool binary_store_process_runs(const struct binary_store *store, int32_t pid)
{
	uint64_t started = pid > 0 && binary_store_is_local(store) ? process_start_time(pid) : 0;

	return started &&
	       (!store->system.end_time || started <= store->system.end_time + NANOSECONDS_PER_SECOND);
}

bool binary_store_is_local(const struct binary_store *store)
{
	const struct recorded_system *system = &store->system;
	struct utsname ours;

	return !store->options.symfs && !uname(&ours) &&
	       (!system->hostname || text_equal(system->hostname, ours.nodename)) &&
	       (!system->os_release || text_equal(system->os_release, ours.release));
}

const struct symbol_options *binary_store_options(const struct binary_store *store)
{
	return &store->options;
}

struct notes *binary_store_notes(const struct binary_store *store)
{
	return store->notes;
}

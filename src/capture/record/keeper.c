#include "capture/record/keeper.h"

#include <elf.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "capture/record/copier.h"
#include "capture/record/jit_keeper.h"
#include "capture/record/kernel_keeper.h"
#include "capture/record/mapped_file.h"
#include "capture/record/other_vdso.h"
#include "perfdata/write/records.h"
#include "perfdata/write/sections.h"
#include "symbols/cache/build_id_cache.h"
#include "symbols/cache/file_identity.h"
#include "symbols/kernel/running.h"

/* Where MMAP2 has the device, inode and generation, or else the build-id. */
enum { IDENTITY_OFFSET = 32, GENERATION_OFFSET = 48, VERSION_SHIFT = 32 };

enum identity_kind {
	NOT_A_BINARY,
	BY_BUILD_ID,
	BY_DIGEST,
	UNKNOWN, /* it was gone before we could look: its id is one that no file has */
};

struct kept_file {
	enum identity_kind kind;
	struct build_id id;
	struct mmap_record mapping; /* the first, with its own copy of the path */
	struct stat status;
	uint32_t version; /* among the contents that this inode has had */
	bool is_wanted, is_copied, is_announced;
};

struct file_list {
	struct kept_file **items;
	size_t count, capacity;
};

struct keeper {
	const struct plan *plan;
	struct copier *copier; /* or NULL */
	char *cache_folder;
	struct jit_keeper jit;
	struct build_id other_vdso;
	struct file_list files;
	struct hash_table latest; /* by the identity in the record */
	struct hash_table unsampled; /* a file_list for each pid */
	struct buffer kernel_rows;
	struct kernel_keeper kernel;
	uint64_t time_of_day_offset;
};

struct keeper *keeper_create(const struct plan *plan, const char *cache_folder)
{
	struct keeper *keeper = NEW(struct keeper);

	keeper->plan = plan;
	keeper->cache_folder = build_id_cache_folder(cache_folder);
	keeper->copier = plan->options->no_cache ? NULL : copier_create(cache_folder, plan->notes);
	keeper->time_of_day_offset = clock_nanoseconds(CLOCK_REALTIME) - clock_nanoseconds(plan->clock_id);
	return keeper;
}

void keeper_destroy(struct keeper *keeper)
{
	if (!keeper)
		return;
	copier_destroy(keeper->copier);
	jit_keeper_deinit(&keeper->jit);
	free(keeper->cache_folder);
	VECTOR_FOR_EACH (file, &keeper->files) {
		free((char *)(*file)->mapping.path);
		free(*file);
	}
	HASH_TABLE_FOR_EACH (slot, &keeper->unsampled)
		VECTOR_DEINIT((struct file_list *)slot->value);
	VECTOR_DEINIT(&keeper->files);
	hash_table_deinit(&keeper->latest);
	hash_table_deinit_freeing(&keeper->unsampled);
	kernel_keeper_deinit(&keeper->kernel);
	buffer_deinit(&keeper->kernel_rows);
	free(keeper);
}

static uint64_t key_of(const struct mmap_record *mapping)
{
	uint64_t numbers[] = { mapping->major, mapping->minor, mapping->inode, mapping->inode_generation };
	uint64_t hash = hash_bytes(0, mapping->path, strlen(mapping->path));

	return mapping->build_id.size ? hash_bytes(hash, mapping->build_id.bytes, mapping->build_id.size) :
					hash_bytes(hash, numbers, sizeof(numbers));
}

static struct kept_file *add_file(struct keeper *keeper, const struct mmap_record *mapping)
{
	struct kept_file *file = NEW(struct kept_file);
	const struct kept_file *earlier = hash_table_put(&keeper->latest, key_of(mapping), file);

	*file = (struct kept_file){ BY_BUILD_ID, mapping->build_id, *mapping,
				    .version = earlier ? earlier->version + 1 : 0 };
	file->mapping.path = copy_string(mapping->path);
	VECTOR_PUSH(&keeper->files, file);
	return file;
}

static bool is_unchanged(const struct stat *a, const struct stat *b)
{
	return a->st_size == b->st_size && !memcmp(&a->st_mtim, &b->st_mtim, sizeof(a->st_mtim)) &&
	       (!b->st_nlink || !memcmp(&a->st_ctim, &b->st_ctim, sizeof(a->st_ctim)));
}

static enum identity_kind identify(const struct found_file *found, const char *path, struct build_id *id)
{
	char magic[SELFMAG];
	bool is_digest = false;

	/* Memory that a JIT shares with itself, and its dump, have names like those of files. */
	if (found->descriptor < 0 && (text_starts_with(path, "/memfd:") || text_ends_with(path, ".dump")))
		return NOT_A_BINARY;
	if (found->descriptor >= 0 &&
	    (pread(found->descriptor, magic, SELFMAG, 0) != SELFMAG || memcmp(magic, ELFMAG, SELFMAG) != 0))
		return NOT_A_BINARY;
	if (found->descriptor >= 0 && !error_discard(file_identify(found->descriptor, path, id, &is_digest)))
		return is_digest ? BY_DIGEST : BY_BUILD_ID;
	id->size = BUILD_ID_MOST_BYTES;
	memset(id->bytes, UINT8_MAX, id->size);
	return UNKNOWN;
}

/* Takes over the descriptor. */
static void copy_file(struct keeper *keeper, struct kept_file *file, struct found_file *found)
{
	if (found->descriptor < 0)
		return;

	/* Unwinding needs the file at once, and the copy is its only way to this one. */
	bool waits = keeper->plan->needs_order && !found->is_at_its_path;
	copier_add_file(keeper->copier, file->mapping.path, &file->id, found->descriptor, waits);
	found->descriptor = -1;
	file->is_copied = true;
}

static void want(struct keeper *keeper, struct kept_file *file, const struct mmap_record *mapping,
		 struct found_file *found)
{
	file->is_wanted = true;
	if (file->is_copied || !keeper->copier || file->kind == NOT_A_BINARY || file->kind == UNKNOWN)
		return;
	if (text_equal(mapping->path, VDSO_NAME)) {
		copier_add_vdso(keeper->copier, &file->id);
		file->is_copied = true;
		return;
	}
	if (found->descriptor < 0)
		*found = mapped_file_find(mapping, 0);
	copy_file(keeper, file, found);
}

static void want_if_sampled(struct keeper *keeper, struct kept_file *file, int32_t pid)
{
	struct file_list *list = hash_table_get(&keeper->unsampled, (uint32_t)pid);

	if (!list)
		hash_table_put(&keeper->unsampled, (uint32_t)pid, list = NEW(struct file_list));
	VECTOR_PUSH(list, file);
}

/* Without a build-id from the kernel, only a look at the file tells whether it is the one seen before. */
static struct kept_file *file_of(struct keeper *keeper, const struct mmap_record *mapping, uint64_t time,
				 struct found_file *found)
{
	struct kept_file *file = hash_table_get(&keeper->latest, key_of(mapping));

	if (mapping->build_id.size)
		return file ?: add_file(keeper, mapping);
	if (file && !time && file->kind != UNKNOWN)
		return file;
	*found = mapped_file_find(mapping, time ? time + keeper->time_of_day_offset : 0);
	if (file &&
	    (found->descriptor < 0 ? !file->status.st_ino : is_unchanged(&file->status, &found->status)))
		return file;
	file = add_file(keeper, mapping);
	file->status = found->status;
	file->kind = identify(found, mapping->path, &file->id);
	return file;
}

static uint64_t generation_of(const struct kept_file *file)
{
	return file->mapping.inode_generation + ((uint64_t)file->version << VERSION_SHIFT);
}

static void put_row(const struct kept_file *file, struct buffer *out)
{
	const struct mmap_record *mapping = &file->mapping;
	AUTO_FREE char *name = file->kind == BY_BUILD_ID ?
				       copy_string(mapping->path) :
				       file_identity_row_name(mapping->path, mapping->major, mapping->minor,
							      mapping->inode, generation_of(file));

	section_put_build_id(out, &(struct build_id_record){ -1, PERF_RECORD_MISC_USER, file->id, name });
}

static void put_mapping(struct kept_file *file, const struct record *record, struct buffer *out)
{
	bool needs_row = file->kind == BY_DIGEST || file->kind == UNKNOWN;

	if (needs_row && !file->is_announced)
		put_row(file, out);
	file->is_announced = true;
	buffer_add(out, record, record->size);

	struct record *copy = (struct record *)(out->data + out->size - record->size);
	if (needs_row) {
		store_u64(copy->body + GENERATION_OFFSET, generation_of(file));
	} else if (file->kind == BY_BUILD_ID) {
		copy->misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
		store_u32(copy->body + IDENTITY_OFFSET, 0);
		copy->body[IDENTITY_OFFSET] = file->id.size;
		memcpy(copy->body + IDENTITY_OFFSET + sizeof(uint32_t), file->id.bytes, BUILD_ID_MOST_BYTES);
	}
}

static bool is_code_from_a_file(const struct mmap_record *mapping)
{
	static const char *const memory[] = { "//", "/dev/zero", "/SYSV", "/anon_hugepage" };

	for (size_t i = 0; i < COUNT_OF(memory); i++)
		if (text_starts_with(mapping->path, memory[i]))
			return false;
	return mapping->protection & PROT_EXEC && (mapping->path[0] == '/' || mapping->build_id.size);
}

static struct build_id identify_vdso(struct keeper *keeper, const struct mmap_record *mapping)
{
	if ((mapping->start > UINT32_MAX) == (sizeof(void *) > 4))
		return running_vdso_build_id();
	if (!keeper->other_vdso.size)
		keeper->other_vdso = other_vdso_keep(mapping, keeper->copier ? keeper->cache_folder : NULL);
	return keeper->other_vdso;
}

void keeper_take_mapping(struct keeper *keeper, const struct event *event, const struct record *record,
			 struct buffer *out)
{
	const struct record_options *options = keeper->plan->options;
	struct found_file found = { .descriptor = -1 };
	struct mmap_record mapping;
	bool is_damaged = error_discard(mmap_record_decode(record, &mapping));

	if (!is_damaged && keeper->copier)
		jit_keeper_note_mapping(&keeper->jit, &mapping);
	if (!is_damaged && text_equal(mapping.path, VDSO_NAME))
		mapping.build_id = identify_vdso(keeper, &mapping);
	if (is_damaged || !is_code_from_a_file(&mapping)) {
		buffer_add(out, record, record->size);
		return;
	}

	uint64_t time = record_time(event, record);
	struct kept_file *file = file_of(
		keeper, &mapping, time == NO_TIME ? clock_nanoseconds(keeper->plan->clock_id) : time, &found);
	if (!time && (keeper->plan->target->is_system_wide || options->target.user) &&
	    !options->all_build_ids)
		want_if_sampled(keeper, file, mapping.pid);
	else
		want(keeper, file, &mapping, &found);
	descriptor_close(&found.descriptor);
	put_mapping(file, record, out);
}

void keeper_note_sampled_process(struct keeper *keeper, int32_t pid)
{
	AUTO_FREE struct file_list *list =
		keeper->unsampled.count ? hash_table_remove(&keeper->unsampled, (uint32_t)pid) : NULL;

	if (!list)
		return;
	VECTOR_FOR_EACH (file, list) {
		struct found_file found = { .descriptor = -1 };
		struct mmap_record mapping = (*file)->mapping;

		mapping.pid = mapping.tid = pid;
		want(keeper, *file, &mapping, &found);
		descriptor_close(&found.descriptor);
	}
	VECTOR_DEINIT(list);
}

void keeper_take_kernel(struct keeper *keeper, const struct buffer *records, const struct buffer *rows)
{
	keeper->kernel_rows.size = 0;
	buffer_add(&keeper->kernel_rows, rows->data, rows->size);
	if (keeper->copier)
		kernel_keeper_describe(&keeper->kernel, records);
}

void keeper_note_kernel_sample(struct keeper *keeper, uint64_t address)
{
	if (keeper->copier)
		kernel_keeper_note_sample(&keeper->kernel, address, keeper->copier);
}

void keeper_put_table(const struct keeper *keeper, struct buffer *out)
{
	CLEANUP(hash_table_deinit) struct hash_table listed = { 0 };

	buffer_add(out, keeper->kernel_rows.data, keeper->kernel_rows.size);
	jit_keeper_save(&keeper->jit, keeper->cache_folder, keeper->plan->notes, out);
	VECTOR_FOR_EACH (slot, &keeper->files) {
		struct kept_file *file = *slot;
		struct mmap_record by_id = { .path = file->mapping.path, .build_id = file->id };

		if (file->kind == NOT_A_BINARY ||
		    (file->kind == BY_BUILD_ID &&
		     (!file->is_wanted || hash_table_put(&listed, key_of(&by_id), file))))
			continue;
		put_row(file, out);
	}
}

void keeper_end_file(struct keeper *keeper)
{
	VECTOR_FOR_EACH (file, &keeper->files)
		(*file)->is_announced = false;
}

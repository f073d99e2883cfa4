#include "capture/record/keeper.h"

#include <elf.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/descriptor.h"
#include "base/file.h"
#include "capture/record/jit_keeper.h"
#include "capture/record/kernel_keeper.h"
#include "capture/record/mapped_file.h"
#include "capture/record/usage.h"
#include "capture/record/vdso_keeper.h"
#include "perfdata/write/records.h"
#include "perfdata/write/sections.h"
#include "symbols/cache/file_identity.h"
#include "symbols/cache/fingerprint.h"
#include "symbols/jit/dump.h"
#include "symbols/zip_member.h"

enum { PAGE_OFFSET_OFFSET = 24, PATH_OFFSET = 64 }; /* in MMAP2 */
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
	struct mmap_record mapping; /* the first, with its own copy of the path, and the facts */
	struct stat status; /* zeroed if it was not found */
	uint32_t version; /* among the contents that this inode has had */
	struct followed_file use;
	struct guarded_file *guarded, *guarded_debug_file; /* until it is used; either may be NULL */
	bool is_copied, is_announced;
};

struct keeper {
	const struct plan *plan;
	struct held_files *held;
	struct copier *copier; /* or NULL */
	struct usage *usage;
	struct jit_keeper jit;
	struct vdso_keeper vdso;
	VECTOR(struct kept_file *) files;
	struct hash_table latest; /* by the identity in the record */
	struct buffer kernel_rows;
	struct kernel_keeper kernel;
	uint64_t time_of_day_offset;
};

static bool needs_copy(const struct keeper *keeper, const struct kept_file *file)
{
	return keeper->copier && (file->kind == BY_BUILD_ID || file->kind == BY_DIGEST) && !file->is_copied &&
	       !file->guarded && file->mapping.path[0] == '/';
}

/* Takes over the descriptor, if there is one. */
static void guard(struct keeper *keeper, struct kept_file *file, const struct mmap_record *mapping,
		  struct found_file *found)
{
	if (found->descriptor < 0)
		return;
	int debug_file = mapped_file_open_debug_file(mapping, found->descriptor);

	file->guarded = copier_guard(keeper->copier, mapping->path, &file->id, CACHED_ELF, found->descriptor);
	found->descriptor = -1;
	if (debug_file >= 0)
		file->guarded_debug_file =
			copier_guard(keeper->copier, mapping->path, &file->id, CACHED_DEBUG, debug_file);
}

static void keep(struct keeper *keeper, struct kept_file *file)
{
	file->is_copied |= file->guarded != NULL;
	copier_keep(keeper->copier, TAKE(file->guarded));
	copier_keep(keeper->copier, TAKE(file->guarded_debug_file));
}

static void keep_used_file(void *context, int32_t pid, const struct followed_range *range)
{
	struct kept_file *file = CONTAINER_OF(range->file, struct kept_file, use);
	struct mmap_record mapping = file->mapping;

	if (needs_copy(context, file)) {
		mapping.pid = mapping.tid = pid;
		mapping.start = range->start;
		mapping.length = range->end - range->start;
		struct found_file found = mapped_file_find(&mapping, 0);

		guard(context, file, &mapping, &found);
	}
	keep(context, file);
}

static void let_go(void *context, struct followed_file *use)
{
	struct kept_file *file = CONTAINER_OF(use, struct kept_file, use);
	struct keeper *keeper = context;

	copier_let_go(keeper->copier, TAKE(file->guarded));
	copier_let_go(keeper->copier, TAKE(file->guarded_debug_file));
}

struct keeper *keeper_create(const struct plan *plan, const char *cache_folder)
{
	const struct record_options *options = plan->options;
	struct keeper *keeper = NEW(struct keeper);

	keeper->plan = plan;
	keeper->held = options->held ?: held_files_create();
	if (!options->no_cache)
		keeper->copier = copier_create(cache_folder, keeper->held, !options->held, plan->notes);
	keeper->usage = usage_create((struct usage_listener){ keeper, keep_used_file, let_go });
	keeper->time_of_day_offset = clock_nanoseconds(CLOCK_REALTIME) - clock_nanoseconds(plan->clock_id);
	jit_keeper_init(&keeper->jit, plan, keeper->copier);
	return keeper;
}

void keeper_destroy(struct keeper *keeper)
{
	if (!keeper)
		return;
	VECTOR_FOR_EACH (file, &keeper->files) {
		let_go(keeper, &(*file)->use);
		free((char *)(*file)->mapping.path);
		free(*file);
	}
	copier_destroy(keeper->copier);
	if (!keeper->plan->options->held)
		held_files_destroy(keeper->held);
	usage_destroy(keeper->usage);
	jit_keeper_deinit(&keeper->jit);
	VECTOR_DEINIT(&keeper->files);
	hash_table_deinit(&keeper->latest);
	kernel_keeper_deinit(&keeper->kernel);
	buffer_deinit(&keeper->kernel_rows);
	free(keeper);
}

struct held_files *keeper_held_files(const struct keeper *keeper)
{
	return keeper->held;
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
	return a->st_ino == b->st_ino && a->st_size == b->st_size &&
	       !memcmp(&a->st_mtim, &b->st_mtim, sizeof(a->st_mtim)) &&
	       (!b->st_nlink || !memcmp(&a->st_ctim, &b->st_ctim, sizeof(a->st_ctim)));
}

static enum identity_kind identify(const struct found_file *found, const char *path, struct build_id *id)
{
	char magic[SELFMAG];
	bool is_digest = false;

	/* Memory that a JIT shares with itself, and its dump, have names like those of files. */
	if (found->descriptor < 0 && (text_starts_with(path, "/memfd:") || jit_dump_has_name(path)))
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

static struct file_facts facts_of(const struct found_file *found, enum identity_kind kind)
{
	AUTO_FREE char *path = descriptor_path(found->descriptor);

	return (struct file_facts){
		.fingerprint = kind == BY_BUILD_ID ? fingerprint_of_path(path) : (struct fingerprint){ 0 },
		.owner = found->status.st_uid,
		.group = found->status.st_gid,
		.modified_seconds = (uint32_t)found->status.st_mtime ?: 1,
		.modified_nanoseconds = (uint32_t)found->status.st_mtim.tv_nsec,
	};
}

/* Most mappings are of a file that was seen before, and one system call shows that. */
static bool is_still_at_path(const struct kept_file *file, const struct mmap_record *mapping)
{
	AUTO_FREE char *path = format_string("/proc/%d/root%s", mapping->tid, mapping->path);
	struct stat status;

	return (!stat(path, &status) || !stat(mapping->path, &status)) &&
	       is_unchanged(&file->status, &status);
}

/* Neither an inode nor a build-id stands for one content: only a look at the file tells. */
static struct kept_file *file_of(struct keeper *keeper, const struct mmap_record *mapping, uint64_t mapped_at,
				 struct found_file *found)
{
	struct kept_file *file = hash_table_get(&keeper->latest, key_of(mapping));

	if (mapping->path[0] != '/')
		return file ?: add_file(keeper, mapping);
	if (file && file->kind != UNKNOWN && (!mapped_at || is_still_at_path(file, mapping)))
		return file;
	*found = mapped_file_find(mapping, mapped_at);
	if (file && (found->descriptor < 0 ? mapping->build_id.size || !file->status.st_ino :
					     is_unchanged(&file->status, &found->status)))
		return file;
	file = add_file(keeper, mapping);
	file->status = found->status;
	if (!mapping->build_id.size)
		file->kind = identify(found, mapping->path, &file->id);
	if (found->descriptor >= 0)
		file->mapping.facts = facts_of(found, file->kind);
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

static struct record *put_with_facts(const struct event *event, const struct record *record,
				     const struct file_facts *facts, struct buffer *out)
{
	struct marked_file_facts marked = { .mark = FILE_FACTS_MARK, .facts = *facts };
	size_t start = out->size, before_ids = record->size - event->trailer_size;

	buffer_add(out, record, before_ids);
	if (facts->modified_seconds)
		buffer_add(out, &marked, sizeof(marked));
	buffer_add(out, (const char *)record + before_ids, event->trailer_size);
	struct record *copy = (struct record *)(out->data + start);

	copy->size = (uint16_t)(out->size - start);
	return copy;
}

static void put_mapping(struct kept_file *file, const struct event *event, const struct record *record,
			struct buffer *out)
{
	bool needs_row = file->kind == BY_DIGEST || file->kind == UNKNOWN;

	if (needs_row && !file->is_announced)
		put_row(file, out);
	file->is_announced = true;

	struct record *copy = put_with_facts(event, record, &file->mapping.facts, out);
	if (needs_row) {
		store_u64(copy->body + GENERATION_OFFSET, generation_of(file));
	} else if (file->kind == BY_BUILD_ID) {
		copy->misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
		store_u32(copy->body + IDENTITY_OFFSET, 0);
		copy->body[IDENTITY_OFFSET] = file->id.size;
		memcpy(copy->body + IDENTITY_OFFSET + sizeof(uint32_t), file->id.bytes, BUILD_ID_MOST_BYTES);
	}
}

/* With a build-id it may also be the data of one, which addresses in samples fall in. */
static bool may_be_binary(const struct mmap_record *mapping)
{
	if (text_starts_with(mapping->path, "//") || mmap_record_is_anonymous(mapping))
		return false;
	return mapping->build_id.size || (mapping->protection & PROT_EXEC && mapping->path[0] == '/');
}

static void follow(struct keeper *keeper, struct kept_file *file, const struct mmap_record *mapping,
		   uint64_t mapped_at, struct found_file *found)
{
	const struct record_options *options = keeper->plan->options;
	/* A whole machine has too many files to hold, and those that were there before us tend to stay. */
	bool can_wait = (!mapped_at && (keeper->plan->target->is_system_wide || options->target.user)) ||
			!held_files_have_room(keeper->held);

	if (file->kind == NOT_A_BINARY)
		return;
	file->use.is_used |= options->all_build_ids;
	if (needs_copy(keeper, file) && (!can_wait || (file->use.is_used && !options->held))) {
		if (found->descriptor < 0)
			*found = mapped_file_find(mapping, mapped_at);
		guard(keeper, file, mapping, found);
	}
	if (file->use.is_used)
		keep(keeper, file);
	usage_note_mapping(keeper->usage, mapping->pid,
			   (struct followed_range){ mapping->start, mapping->start + mapping->length,
						    &file->use, mapping->protection & PROT_EXEC });
}

/* The record as if the library inside a zip had been mapped by itself, in `room`; or else the same record. */
static const struct record *enter_zip(const struct event *event, const struct record *record,
				      struct buffer *room)
{
	struct mmap_record mapping;

	if (record->type != PERF_RECORD_MMAP2 || error_discard(mmap_record_decode(record, &mapping)) ||
	    !zip_may_hold_mapping(&mapping))
		return record;
	AUTO_CLOSE int archive = mapped_file_find(&mapping, 0).descriptor;
	AUTO_FREE char *member = archive < 0 ? NULL : zip_enter_member(archive, &mapping);

	if (!member)
		return record;
	size_t start = record_begin(room, record->type, record->misc);

	buffer_add(room, record->body, PATH_OFFSET);
	store_u64(room->data + sizeof(*record) + PAGE_OFFSET_OFFSET, mapping.page_offset);
	put_padded_text(room, member, sizeof(uint64_t));
	buffer_add(room, (const char *)record + record->size - event->trailer_size, event->trailer_size);
	record_end(room, start);
	return (const struct record *)room->data;
}

void keeper_take_mapping(struct keeper *keeper, const struct event *event, const struct record *record,
			 struct buffer *out)
{
	AUTO_BUFFER room = { 0 };

	record = enter_zip(event, record, &room);
	uint64_t time = record_time(event, record);
	struct found_file found = { .descriptor = -1 };
	struct mmap_record mapping;
	bool is_damaged = error_discard(mmap_record_decode(record, &mapping));

	if (time == NO_TIME)
		time = clock_nanoseconds(keeper->plan->clock_id);
	if (!is_damaged)
		jit_keeper_note_mapping(&keeper->jit, &mapping, time);
	if (!is_damaged && text_equal(mapping.path, VDSO_NAME))
		mapping.build_id = vdso_keeper_identify(&keeper->vdso, &mapping, keeper->copier);
	if (is_damaged || !may_be_binary(&mapping)) {
		buffer_add(out, record, record->size);
		return;
	}

	uint64_t mapped_at = time ? time + keeper->time_of_day_offset : 0;
	struct kept_file *file = file_of(keeper, &mapping, mapped_at, &found);

	follow(keeper, file, &mapping, mapped_at, &found);
	descriptor_close(&found.descriptor);
	put_mapping(file, event, record, out);
}

void keeper_note_task(struct keeper *keeper, const struct record *record)
{
	struct task_record task;

	/* What we made up for a running process is followed by its own mappings. */
	if (record->misc & PERF_RECORD_MISC_FORK_EXEC || error_discard(task_record_decode(record, &task)))
		return;
	if (record->type == PERF_RECORD_EXIT) {
		usage_note_exit(keeper->usage, &task);
		return;
	}
	usage_note_fork(keeper->usage, &task);
	jit_keeper_note_fork(&keeper->jit, &task);
}

void keeper_note_sample(struct keeper *keeper, const struct event *event, const struct record *record)
{
	if (keeper->copier && record_cpu_mode(record) == PERF_RECORD_MISC_KERNEL)
		kernel_keeper_note_sample(&keeper->kernel, load_u64(record->body + event->offsets.ip),
					  keeper->copier);
	usage_note_sample(keeper->usage, event, record);
}

void keeper_settle(struct keeper *keeper)
{
	usage_settle(keeper->usage);
}

void keeper_take_kernel(struct keeper *keeper, const struct buffer *records, const struct buffer *rows)
{
	keeper->kernel_rows.size = 0;
	buffer_add(&keeper->kernel_rows, rows->data, rows->size);
	if (keeper->copier)
		kernel_keeper_describe(&keeper->kernel, records);
}

void keeper_put_table(struct keeper *keeper, struct buffer *out)
{
	CLEANUP(hash_table_deinit) struct hash_table listed = { 0 };

	/* Nothing more comes for the latest samples. */
	usage_settle(keeper->usage);
	usage_settle(keeper->usage);
	buffer_add(out, keeper->kernel_rows.data, keeper->kernel_rows.size);
	jit_keeper_save(&keeper->jit, out);
	VECTOR_FOR_EACH (slot, &keeper->files) {
		struct kept_file *file = *slot;
		struct mmap_record by_id = { .path = file->mapping.path, .build_id = file->id };

		if (file->kind == NOT_A_BINARY ||
		    (file->kind == BY_BUILD_ID &&
		     (!file->use.is_used || hash_table_put(&listed, key_of(&by_id), file))))
			continue;
		put_row(file, out);
	}
}

void keeper_end_file(struct keeper *keeper)
{
	VECTOR_FOR_EACH (file, &keeper->files)
		(*file)->is_announced = false;
}

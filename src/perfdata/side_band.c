#include "perfdata/side_band.h"

#include <sys/mman.h>

#include "base/cursor.h"
#include "base/text.h"

enum { BUILD_ID_FIELD_SIZE = 24 };

static struct cursor body_of(const struct record *record)
{
	struct cursor cursor = cursor_over(record->body, record_body_size(record), false);

	cursor.origin = sizeof(*record);
	return cursor;
}

static struct error *read_pair(struct cursor *cursor, int32_t *first, int32_t *second)
{
	TRY(cursor_u32(cursor, (uint32_t *)first));
	return cursor_u32(cursor, (uint32_t *)second);
}

static struct error *read_file_identity(struct cursor *cursor, bool is_build_id, struct mmap_record *out)
{
	const uint8_t *field;

	TRY(cursor_bytes(cursor, BUILD_ID_FIELD_SIZE, &field));
	if (is_build_id) {
		out->build_id = build_id_from_bytes(field + 4, field[0]);
	} else {
		out->major = load_u32(field);
		out->minor = load_u32(field + 4);
		out->inode = load_u64(field + 8);
		out->inode_generation = load_u64(field + 16);
	}
	TRY(cursor_u32(cursor, &out->protection));
	return cursor_u32(cursor, &out->flags);
}

static void read_facts(struct cursor *cursor, struct file_facts *out)
{
	struct marked_file_facts marked;
	const uint8_t *bytes;

	if (error_discard(cursor_skip(cursor, -cursor_offset(cursor) % sizeof(uint64_t))) ||
	    cursor_remaining(cursor) < sizeof(marked) ||
	    error_discard(cursor_bytes(cursor, sizeof(marked), &bytes)))
		return;
	memcpy(&marked, bytes, sizeof(marked));
	if (marked.mark == __builtin_bswap32(FILE_FACTS_MARK))
		for (size_t at = 0; at < sizeof(marked); at += sizeof(uint32_t))
			swap_u32((char *)&marked + at);
	if (marked.mark == FILE_FACTS_MARK)
		*out = marked.facts;
}

struct error *mmap_record_decode(const struct record *record, struct mmap_record *out)
{
	struct cursor cursor = body_of(record);

	*out = (struct mmap_record){ .protection =
					     record->misc & PERF_RECORD_MISC_MMAP_DATA ? 0 : PROT_EXEC };
	TRY(read_pair(&cursor, &out->pid, &out->tid));
	TRY(cursor_u64(&cursor, &out->start));
	TRY(cursor_u64(&cursor, &out->length));
	TRY(cursor_u64(&cursor, &out->page_offset));
	if (record->type == PERF_RECORD_MMAP2)
		TRY(read_file_identity(&cursor, record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID, out));
	TRY(cursor_string(&cursor, &out->path));
	read_facts(&cursor, &out->facts);
	return NULL;
}

struct error *comm_record_decode(const struct record *record, struct comm_record *out)
{
	struct cursor cursor = body_of(record);

	out->is_exec = record->misc & PERF_RECORD_MISC_COMM_EXEC;
	TRY(read_pair(&cursor, &out->pid, &out->tid));
	return cursor_string(&cursor, &out->comm);
}

struct error *task_record_decode(const struct record *record, struct task_record *out)
{
	struct cursor cursor = body_of(record);

	out->time = 0;
	TRY(read_pair(&cursor, &out->pid, &out->parent_pid));
	TRY(read_pair(&cursor, &out->tid, &out->parent_tid));
	/* The first kernels with these records gave no time. */
	return cursor_remaining(&cursor) ? cursor_u64(&cursor, &out->time) : NULL;
}

struct error *ksymbol_record_decode(const struct record *record, struct ksymbol_record *out)
{
	struct cursor cursor = body_of(record);

	TRY(cursor_u64(&cursor, &out->address));
	TRY(cursor_u32(&cursor, &out->length));
	TRY(cursor_u16(&cursor, &out->type));
	TRY(cursor_u16(&cursor, &out->flags));
	return cursor_string(&cursor, &out->name);
}

struct error *build_id_record_decode(const struct record *record, struct build_id_record *out)
{
	struct cursor cursor = body_of(record);
	const uint8_t *field;

	out->cpu_mode = record_cpu_mode(record);
	TRY(cursor_u32(&cursor, (uint32_t *)&out->pid));
	TRY(cursor_bytes(&cursor, BUILD_ID_FIELD_SIZE, &field));
	out->build_id = build_id_from_bytes(field, record->misc & BUILD_ID_MISC_HAS_SIZE ?
							   field[BUILD_ID_MOST_BYTES] :
							   BUILD_ID_MOST_BYTES);
	return cursor_string(&cursor, &out->path);
}

uint64_t lost_record_count(const struct record *record)
{
	size_t offset = record->type == PERF_RECORD_LOST ? 8 : 0;

	return record_body_size(record) >= offset + 8 ? load_u64(record->body + offset) : 0;
}

uint64_t gap_record_end(const struct record *record)
{
	return record_body_size(record) >= 24 && !lost_record_count(record) ? load_u64(record->body + 16) : 0;
}

/* A JIT that may not write and run one page maps it twice. The dynamic linker's mappings are private. */
static bool is_shared_code(const struct mmap_record *mmap)
{
	static const char *const prefixes[] = { "/memfd:", "/dev/shm/", "/run/shm/", "[anon_shmem:" };

	if (!(mmap->protection & PROT_EXEC) || !(mmap->flags & MAP_SHARED) || mmap->build_id.size)
		return false;
	for (size_t i = 0; *mmap->path && i < COUNT_OF(prefixes); i++)
		if (mmap->path[1] == prefixes[i][1] && text_starts_with(mmap->path, prefixes[i]))
			return true;
	return text_ends_with(mmap->path, " (deleted)") && !text_ends_with(mmap->path, ".dump (deleted)");
}

bool mmap_record_is_anonymous(const struct mmap_record *mmap)
{
	static const char *const prefixes[] = { "/dev/zero", "/anon_hugepage", "[stack", "/SYSV", "[anon:" };

	for (size_t i = 0; *mmap->path && i < COUNT_OF(prefixes); i++)
		if (mmap->path[1] == prefixes[i][1] && text_starts_with(mmap->path, prefixes[i]))
			return true;
	return text_equal(mmap->path, "//anon") || text_equal(mmap->path, "[heap]") ||
	       mmap->flags & MAP_HUGETLB || is_shared_code(mmap);
}

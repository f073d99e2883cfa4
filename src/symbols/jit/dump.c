#include "symbols/jit/dump.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/cursor.h"
#include "base/file.h"
#include "base/parallel.h"
#include "symbols/jit/dump_format.h"
#include "symbols/jit/lines.h"

enum {
	WINDOW_BYTES = 256 << 10,
	MOST_NAME_BYTES = JIT_MOST_FUNCTIONS_BYTES,
	MOST_ATTACHMENT_BYTES = 64 << 20,
};

/* The file is read and not mapped, because a runtime may truncate it. */
struct scan {
	struct jit_dump *dump;
	int descriptor;
	uint64_t file_size;
	uint8_t *window;
	uint64_t window_offset, window_size;
	struct jit_attachment debug_info, unwinding;
	uint64_t debug_address;
	int8_t function_slot; /* from that debug record */
};

bool jit_dump_has_name(const char *path)
{
	const char *name = path_base_name(path);

	if (!text_starts_with(name, "jit-"))
		return false;
	size_t digits = strspn(name + 4, "0123456789");
	return digits &&
	       (text_equal(name + 4 + digits, ".dump") || text_equal(name + 4 + digits, ".dump (deleted)"));
}

static struct error *read_at(int descriptor, uint64_t offset, size_t size, void *out)
{
	ssize_t got = pread(descriptor, out, size, (off_t)offset);

	if (got < 0)
		return error_system(errno, "cannot read it");
	return (size_t)got == size ? NULL : error_create("it shrank while it was read");
}

/* The bytes lie within the file, and fit the window. */
static struct error *scan_bytes(struct scan *scan, uint64_t offset, size_t size, struct cursor *out)
{
	if (offset < scan->window_offset || offset + size > scan->window_offset + scan->window_size) {
		scan->window_offset = offset;
		scan->window_size = MINIMUM(scan->file_size - offset, WINDOW_BYTES);
		TRY(read_at(scan->descriptor, offset, scan->window_size, scan->window));
	}
	*out = cursor_over(scan->window + (offset - scan->window_offset), size, scan->dump->swap);
	out->origin = offset;
	return NULL;
}

static struct error *read_header(struct scan *scan)
{
	struct jit_dump *dump = scan->dump;
	struct jit_file_header header;

	if (scan->file_size < sizeof(header))
		return error_create("it is too short to be a jitdump");
	TRY(read_at(scan->descriptor, 0, sizeof(header), &header));
	dump->swap = header.magic == __builtin_bswap32(JIT_DUMP_MAGIC);
	if (dump->swap) {
		for (size_t at = 0; at < offsetof(struct jit_file_header, time); at += sizeof(uint32_t))
			swap_u32((char *)&header + at);
		swap_u64(&header.flags);
	}
	if (header.magic != JIT_DUMP_MAGIC || header.size < sizeof(header))
		return error_create("it is not a jitdump");
	/* An early specification said 2 for the same layout. */
	if (header.version > JIT_DUMP_VERSION + 1)
		return error_create("its version %u is newer than this brisk reads", header.version);
	dump->machine = header.machine;
	dump->pid = header.pid;
	dump->has_counter_times = header.flags & JIT_FLAG_COUNTER_TIMES;
	dump->next_offset = MAXIMUM(dump->next_offset, header.size);
	return NULL;
}

static struct error *add_event(struct jit_dump *dump, struct jit_event event, uint64_t size)
{
	if (event.address + size < event.address || event.old_address + size < event.old_address)
		return error_create("its code reaches beyond the end of memory");
	if (dump->events.count == INT32_MAX)
		return error_create("it is beyond the limit of %d loads and moves", INT32_MAX);
	event.sequence = (uint32_t)dump->events.count;
	if (size)
		VECTOR_PUSH(&dump->events, event);
	return NULL;
}

static struct error *read_load(struct scan *scan, struct cursor *body, uint64_t end, uint64_t time)
{
	struct jit_dump *dump = scan->dump;
	struct jit_code code = { .unwinding = scan->unwinding };
	const char *name;
	uint64_t index;

	TRY(cursor_skip(body, 16));
	TRY(cursor_u64(body, &code.address));
	TRY(cursor_u64(body, &code.size));
	TRY(cursor_u64(body, &index));
	TRY(cursor_string(body, &name));
	if (code.size > end - cursor_offset(body))
		return error_create("its code is larger than the record");
	code.offset = end - code.size;
	code.name = arena_copy_string(&dump->names, name);
	if (scan->debug_info.offset && scan->debug_address == code.address) {
		code.debug_info = scan->debug_info;
		code.function_slot = scan->function_slot;
	}
	scan->debug_info = scan->unwinding = (struct jit_attachment){ 0 };
	struct jit_event event = { time, code.address, .index = index, .code = (uint32_t)dump->codes.count };

	TRY(add_event(dump, event, code.size));
	if (code.size)
		VECTOR_PUSH(&dump->codes, code);
	return NULL;
}

static struct error *read_move(struct scan *scan, struct cursor *body, uint64_t time)
{
	struct jit_event event = { .time = time, .code = JIT_EVENT_IS_MOVE };
	uint64_t size;

	TRY(cursor_skip(body, 16));
	TRY(cursor_u64(body, &event.old_address));
	TRY(cursor_u64(body, &event.address));
	TRY(cursor_u64(body, &size));
	TRY(cursor_u64(body, &event.index));
	scan->dump->has_moves = true;
	return add_event(scan->dump, event, size);
}

static struct error *read_interpreted_function(struct jit_dump *dump, struct cursor *body, uint64_t time)
{
	struct jit_code code = { cursor_offset(body), sizeof(uint64_t), .is_interpreted = true };
	const char *name;

	TRY(cursor_u64(body, &code.address));
	TRY(cursor_string(body, &name));
	TRY(add_event(dump, (struct jit_event){ time, code.address, .code = dump->codes.count }, code.size));
	code.name = arena_copy_string(&dump->names, name);
	VECTOR_PUSH(&dump->codes, code);
	return NULL;
}

/* What may follow a debug record without entries. */
static struct error *read_interpreter_record(struct scan *scan, struct cursor *body, uint64_t time)
{
	enum { MAGIC_BYTES = sizeof(JIT_FUNCTIONS_MAGIC) - 1 };
	const uint8_t *magic = body->position;
	uint32_t version = 0, value = 0;

	if (error_discard(cursor_skip(body, MAGIC_BYTES)     ?:
				  cursor_u32(body, &version) ?:
							       cursor_u32(body, &value)) ||
	    version != JIT_INTERPRETER_VERSION)
		return NULL;
	if (!memcmp(magic, JIT_INTERPRETER_MAGIC, MAGIC_BYTES))
		scan->function_slot = (int8_t)value;
	if (memcmp(magic, JIT_FUNCTIONS_MAGIC, MAGIC_BYTES) != 0)
		return NULL;
	scan->debug_info = (struct jit_attachment){ 0 };
	while (value--)
		TRY(read_interpreted_function(scan->dump, body, time));
	return NULL;
}

static struct error *read_debug_info(struct scan *scan, struct cursor *body, uint64_t time)
{
	uint64_t count, first_address;

	TRY(cursor_u64(body, &scan->debug_address));
	TRY(cursor_u64(body, &count));
	scan->function_slot = 0;
	if (!count)
		return read_interpreter_record(scan, body, time);
	TRY(cursor_u64(body, &first_address));
	scan->dump->has_exact_line_addresses |= first_address - scan->debug_address < JIT_LINE_ADDRESS_BIAS;
	return NULL;
}

static struct error *read_record(struct scan *scan, uint64_t offset, struct jit_record_header header)
{
	struct jit_attachment attachment = { offset + sizeof(header), header.size - sizeof(header) };
	struct cursor body;

	TRY(scan_bytes(scan, attachment.offset, MINIMUM(attachment.size, MOST_NAME_BYTES), &body));
	switch (header.type) {
	case JIT_LOAD:
		return read_load(scan, &body, offset + header.size, header.time);
	case JIT_MOVE:
		return read_move(scan, &body, header.time);
	case JIT_DEBUG_INFO:
		scan->debug_info = attachment;
		return read_debug_info(scan, &body, header.time);
	case JIT_UNWINDING:
		scan->unwinding = attachment;
		return NULL;
	default:
		return NULL;
	}
}

static struct error *read_records(struct scan *scan, uint64_t *offset)
{
	struct jit_record_header header;
	struct cursor cursor;

	for (; *offset + sizeof(header) <= scan->file_size; *offset += header.size) {
		TRY(scan_bytes(scan, *offset, sizeof(header), &cursor));
		TRY(cursor_u32(&cursor, &header.type));
		TRY(cursor_u32(&cursor, &header.size));
		TRY(cursor_u64(&cursor, &header.time));
		/* Some runtimes size the file ahead of what they write. */
		if (header.size > scan->file_size - *offset || (!header.size && !header.type && !header.time))
			break;
		if (header.size < sizeof(header))
			return error_create("its size is %u", header.size);
		TRY(read_record(scan, *offset, header));
		if (!scan->debug_info.offset && !scan->unwinding.offset)
			scan->dump->next_offset = *offset + header.size;
	}
	return NULL;
}

static int compare_events(const void *first, const void *second)
{
	const struct jit_event *a = first, *b = second;

	return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->sequence, b->sequence);
}

/* They seldom need it. */
static void sort_events(struct jit_dump *dump)
{
	for (size_t i = 1; i < dump->events.count; i++) {
		if (dump->events.items[i].time < dump->events.items[i - 1].time) {
			VECTOR_SORT(&dump->events, compare_events);
			return;
		}
	}
}

static struct error *read_index(struct jit_dump *dump, struct notes *notes)
{
	AUTO_CLOSE int descriptor = -1;
	struct stat status;

	TRY(file_open_regular(dump->path, &descriptor));
	if (fstat(descriptor, &status))
		return error_system(errno, "cannot read %s", dump->path);
	AUTO_FREE uint8_t *window = allocate(WINDOW_BYTES);
	struct scan scan = { dump, descriptor, (uint64_t)status.st_size, window };

	dump->device = status.st_dev;
	dump->inode = status.st_ino;
	TRY(error_prefix(read_header(&scan), "%s", dump->path));
	uint64_t offset = dump->next_offset;
	struct error *damage = read_records(&scan, &offset);

	dump->is_cut_short = dump->next_offset < scan.file_size;
	if (damage)
		notes_add_error(notes,
				error_append(error_prefix(damage, "%s: damaged record at offset %#" PRIx64,
							  dump->path, offset),
					     "; code loaded after it has no names"));
	sort_events(dump);
	return NULL;
}

struct error *jit_dump_read(const char *path, uint64_t offset, struct notes *notes, struct jit_dump **out)
{
	struct jit_dump *dump = NEW(struct jit_dump);

	dump->path = copy_string(path);
	dump->next_offset = offset;
	pthread_mutex_init(&dump->lock, NULL);
	struct error *error = read_index(dump, notes);

	if (error)
		jit_dump_destroy(TAKE(dump));
	*out = dump;
	return error;
}

void jit_dump_destroy(struct jit_dump *dump)
{
	if (!dump)
		return;
	hash_table_deinit_freeing(&dump->attachments);
	string_pool_deinit(&dump->scripts);
	VECTOR_DEINIT(&dump->codes);
	VECTOR_DEINIT(&dump->events);
	arena_deinit(&dump->names);
	pthread_mutex_destroy(&dump->lock);
	free(dump->path);
	free(dump);
}

static int compare_offset_to_code(const void *wanted, const void *item)
{
	const struct jit_code *code = item;
	uint64_t offset = *(const uint64_t *)wanted;

	return offset < code->offset ? -1 : offset - code->offset >= code->size;
}

struct jit_code *jit_dump_find(const struct jit_dump *dump, uint64_t offset)
{
	if (!dump->codes.count)
		return NULL;
	return bsearch(&offset, dump->codes.items, dump->codes.count, sizeof(struct jit_code),
		       compare_offset_to_code);
}

/* A recording may have more dumps than we may keep open. */
struct error *jit_dump_read_bytes(const struct jit_dump *dump, uint64_t offset, size_t size, void *out)
{
	AUTO_CLOSE int descriptor = -1;
	struct stat status;

	TRY(file_open_regular(dump->path, &descriptor));
	if (fstat(descriptor, &status) || status.st_dev != dump->device || status.st_ino != dump->inode)
		return error_create("%s was replaced while it was read", dump->path);
	return error_prefix(read_at(descriptor, offset, size, out), "%s", dump->path);
}

struct span jit_dump_attachment(struct jit_dump *dump, const struct jit_attachment *attachment)
{
	if (!attachment->size || attachment->size > MOST_ATTACHMENT_BYTES)
		return (struct span){ 0 };
	HOLD_LOCK(&dump->lock);
	uint8_t *bytes = hash_table_get(&dump->attachments, attachment->offset);

	if (!bytes) {
		AUTO_FREE uint8_t *read = allocate(attachment->size);

		if (error_discard(jit_dump_read_bytes(dump, attachment->offset, attachment->size, read)))
			return (struct span){ 0 };
		hash_table_add(&dump->attachments, attachment->offset, bytes = TAKE(read));
	}
	return (struct span){ bytes, attachment->size };
}

struct jit_unwind_tables jit_dump_unwind_tables(struct jit_dump *dump, struct jit_code *code)
{
	struct span record = jit_dump_attachment(dump, &code->unwinding);
	struct cursor cursor = cursor_over(record.data, record.size, dump->swap);
	uint64_t size, header_size, mapped_size;

	if (!record.size || error_discard(cursor_u64(&cursor, &size)) ||
	    error_discard(cursor_u64(&cursor, &header_size)) ||
	    error_discard(cursor_u64(&cursor, &mapped_size)) || header_size >= size ||
	    size > cursor_remaining(&cursor))
		return (struct jit_unwind_tables){ 0 };
	const uint8_t *data = cursor.position;
	size_t frames_size = size - header_size;

	/* The specification puts the header first, and runtimes put it last. It starts with its version. */
	if (data[0] == 1)
		return (struct jit_unwind_tables){ { data + header_size, frames_size }, { 0 }, false };
	return (struct jit_unwind_tables){ { data, frames_size },
					   { data + frames_size, header_size },
					   mapped_size };
}

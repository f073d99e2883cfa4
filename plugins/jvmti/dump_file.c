#include "dump_file.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/parallel.h"
#include "symbols/jit/dump_format.h"

enum { PART_BYTES = 16, PARTS_IN_STRETCH = 8 * sizeof(uintptr_t) };

extern const ElfW(Ehdr) own_header __asm__("__ehdr_start") __attribute__((visibility("hidden")));

struct error *dump_file_open(struct dump_file *file, const char *parent)
{
	AUTO_FREE char *folder = format_string("%s/java-jit-XXXXXX", parent);

	if (!mkdtemp(folder))
		return error_system(errno, "cannot create a folder in %s", parent);
	AUTO_FREE char *path = format_string("%s/jit-%d.dump", folder, getpid());
	AUTO_CLOSE int descriptor = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
	struct jit_file_header header = {
		.magic = JIT_DUMP_MAGIC,
		.version = JIT_DUMP_VERSION,
		.size = sizeof(header),
		.machine = own_header.e_machine,
		.pid = (uint32_t)getpid(),
	};
	int code = descriptor < 0 ? errno : 0;

	header.time = clock_nanoseconds(CLOCK_MONOTONIC);
	if (code || (code = descriptor_write_all(descriptor, &header, sizeof(header))))
		return error_system(code, "cannot write %s", path);
	/* This mapping is how a recording learns of the file. It stays, for recorders that attach later. */
	if (mmap(NULL, sizeof(header), PROT_READ | PROT_EXEC, MAP_PRIVATE, descriptor, 0) == MAP_FAILED)
		return error_system(errno, "cannot map %s as executable", path);
	*file = (struct dump_file){ .descriptor = descriptor,
				    .start_time = clock_nanoseconds(CLOCK_MONOTONIC) };
	pthread_mutex_init(&file->lock, NULL);
	descriptor = -1;
	return NULL;
}

/* Returns whether any of the memory held code before. */
static bool mark_used(struct dump_file *file, uintptr_t start, size_t size)
{
	bool was_used = false;

	for (uintptr_t part = start / PART_BYTES; part * PART_BYTES < start + size; part++) {
		uintptr_t parts = (uintptr_t)hash_table_get(&file->used_memory, part / PARTS_IN_STRETCH);
		uintptr_t bit = (uintptr_t)1 << part % PARTS_IN_STRETCH;

		was_used |= (parts & bit) != 0;
		hash_table_put(&file->used_memory, part / PARTS_IN_STRETCH, (void *)(parts | bit));
	}
	return was_used;
}

/* The JVM tells of code some time after it starts to run. In fresh memory, any earlier time is right. */
static uint64_t time_of_validity(const struct dump_file *file, bool memory_was_used)
{
	return memory_was_used ? clock_nanoseconds(CLOCK_MONOTONIC) : file->start_time;
}

static struct error *write_records(struct dump_file *file, const struct buffer *records)
{
	int failure = descriptor_write_all(file->descriptor, records->data, records->size);

	if (!failure)
		return NULL;
	descriptor_close(&file->descriptor);
	return error_system(failure,
			    "code compiled from now on will have no names: cannot write the jitdump");
}

struct error *dump_file_add_code(struct dump_file *file, const char *name, const void *code, size_t size,
				 const struct buffer *debug_record)
{
	AUTO_BUFFER records = { 0 };
	HOLD_LOCK(&file->lock);

	if (file->descriptor < 0)
		return NULL;
	uint64_t time = time_of_validity(file, mark_used(file, (uintptr_t)code, size));
	struct jit_load_record load = {
		.header = { JIT_LOAD, (uint32_t)(sizeof(load) + strlen(name) + 1 + size), time },
		.pid = (uint32_t)getpid(),
		.tid = (uint32_t)syscall(SYS_gettid),
		.virtual_address = (uintptr_t)code,
		.address = (uintptr_t)code,
		.size = size,
		.index = file->next_index++,
	};

	buffer_add(&records, debug_record->data, debug_record->size);
	if (records.size)
		store_u64(records.data + offsetof(struct jit_record_header, time), time);
	buffer_add(&records, &load, sizeof(load));
	buffer_add(&records, name, strlen(name) + 1);
	buffer_add(&records, code, size);
	return write_records(file, &records);
}

struct error *dump_file_add_functions(struct dump_file *file, const struct buffer *entries)
{
	struct jit_interpreter_record record = {
		.debug = { { JIT_DEBUG_INFO, (uint32_t)(sizeof(record) + entries->size) } },
		.version = JIT_INTERPRETER_VERSION,
	};
	AUTO_BUFFER records = { 0 };
	bool was_used = false;
	HOLD_LOCK(&file->lock);

	if (file->descriptor < 0)
		return NULL;
	for (size_t at = 0; at < entries->size; record.value++) {
		was_used |= mark_used(file, (uintptr_t)load_u64(entries->data + at), 1);
		at += sizeof(uint64_t);
		at += strlen((const char *)entries->data + at) + 1;
	}
	record.debug.header.time = time_of_validity(file, was_used);
	memcpy(record.magic, JIT_FUNCTIONS_MAGIC, sizeof(record.magic));
	buffer_add(&records, &record, sizeof(record));
	buffer_add(&records, entries->data, entries->size);
	return write_records(file, &records);
}

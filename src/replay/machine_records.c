#include "replay/machine_records.h"

#include <sys/mman.h>

#include "base/cursor.h"
#include "base/file.h"
#include "perfdata/interpreted.h"
#include "symbols/interpreted.h"
#include "symbols/zip_member.h"

#define KERNEL_NAME "[kernel.kallsyms]"

static uint64_t end_of(uint64_t start, uint64_t length)
{
	return length > UINT64_MAX - start ? UINT64_MAX : start + length;
}

static struct binary_identity identity_of(const struct mmap_record *mmap, enum binary_kind kind)
{
	return (struct binary_identity){
		.kind = kind,
		.path = mmap->path,
		.build_id = mmap->build_id,
		.major = mmap->major,
		.minor = mmap->minor,
		.inode = mmap->inode,
		.inode_generation = mmap->inode_generation,
		.facts = mmap->facts,
		.pid = mmap->pid,
		.start = mmap->start,
		.length = mmap->length,
	};
}

static struct mapping mapping_of_binary(const struct mmap_record *mmap, struct binary *binary)
{
	enum binary_kind kind = binary_kind(binary);

	return (struct mapping){
		.start = mmap->start,
		.end = end_of(mmap->start, mmap->length),
		.page_offset = kind == BINARY_VDSO || kind == BINARY_MODULE ? 0 : mmap->page_offset,
		.binary = binary,
		.protection = mmap->protection,
		.flags = mmap->flags,
		.is_identity = kind == BINARY_KERNEL || kind == BINARY_JIT_MAP || kind == BINARY_MEMORY,
	};
}

static struct mapping mapping_of(struct machine *machine, const struct mmap_record *mmap,
				 const struct binary_identity *identity)
{
	return mapping_of_binary(mmap, binary_store_get(machine->binaries, identity));
}

/*
 * A program that wants its code on huge pages copies it to anonymous memory at the same address. No record
 * shows an unmapping, so the same could be a JIT in the place of a library that was unloaded.
 */
static bool is_copy_of_text(struct machine *machine, const struct process *process,
			    const struct mmap_record *mmap)
{
	enum { HUGE_PAGE = 2 << 20 };
	const struct mapping *text = address_space_next(process->space, mmap->start);
	uint64_t end = end_of(mmap->start, mmap->length);

	if (!text || text->start >= end || !(text->protection & PROT_EXEC) ||
	    binary_kind(text->binary) != BINARY_FILE || mmap->start < text->start - text->start % HUGE_PAGE ||
	    end > ALIGN_UP(text->end, HUGE_PAGE))
		return false;
	if (text->binary == process->program)
		return true;
	if (mmap->start % HUGE_PAGE == 0 && end % HUGE_PAGE == 0)
		return mmap->start >= text->start && end <= text->end;
	return mmap->start == text->start && end == text->end &&
	       !jit_map_exists(machine->binaries, mmap->pid, process->birth);
}

static void map_user(struct machine *machine, const struct mmap_record *mmap)
{
	struct thread *thread = machine_thread(machine, mmap->pid, mmap->tid);
	struct binary_identity identity =
		identity_of(mmap, text_equal(mmap->path, "[vdso]") ? BINARY_VDSO : BINARY_FILE);
	struct binary *binary;

	if (mmap_record_is_anonymous(mmap) && is_copy_of_text(machine, thread->process, mmap))
		return;
	if (mmap_record_is_anonymous(mmap))
		identity = (struct binary_identity){ .kind = BINARY_MEMORY,
						     .path = mmap->path,
						     .pid = mmap->pid };
	if (identity.kind == BINARY_MEMORY && mmap->protection & PROT_EXEC)
		binary = jit_map_binary(machine->binaries, mmap->pid, thread->process->birth, NULL);
	else
		binary = binary_store_get(machine->binaries, &identity);
	machine_map(machine, thread->process, mapping_of_binary(mmap, binary));
}

/* Our recorder has done this already. Without the archive, the mapping stays its own. */
static void map_from_zip(struct machine *machine, struct mmap_record mmap)
{
	AUTO_FREE char *path =
		format_string("%s%s", binary_store_options(machine->binaries)->symfs ?: "", mmap.path);
	AUTO_CLOSE int archive = -1;
	char *member =
		error_discard(file_open_regular(path, &archive)) ? NULL : zip_enter_member(archive, &mmap);

	map_user(machine, &mmap);
	free(member);
}

static void map_function(struct machine *machine, const struct mmap_record *mmap, const char *name)
{
	struct mapping mapping = { mmap->start, end_of(mmap->start, mmap->length),
				   .protection = mmap->protection, .flags = mmap->flags };

	mapping.binary = interpreted_add_function(machine->binaries, mmap->path, name, &mapping.page_offset);
	machine_map(machine, machine_thread(machine, mmap->pid, mmap->tid)->process, mapping);
}

/* Old recorders describe the kernel last, and as reaching over its modules. */
static void map_kernel_around_modules(struct machine *machine, struct mapping kernel)
{
	for (uint64_t end = kernel.end; kernel.start < end;) {
		const struct mapping *next = address_space_next(machine->kernel, kernel.start);
		bool keeps = next && binary_kind(next->binary) != BINARY_KERNEL;
		uint64_t resume = next ? next->end : end;

		kernel.end = keeps ? MINIMUM(next->start, end) : MINIMUM(resume, end);
		machine_map_kernel(machine, kernel);
		kernel.start = resume;
	}
}

static void map_kernel(struct machine *machine, const struct mmap_record *mmap)
{
	bool is_kernel = text_starts_with(mmap->path, "[kernel.kallsyms");
	struct binary_identity identity = identity_of(mmap, is_kernel ? BINARY_KERNEL : BINARY_MODULE);

	if (!is_kernel) {
		if (mmap->path[0] == '/' || mmap->path[0] == '[')
			machine_map_kernel(machine, mapping_of(machine, mmap, &identity));
		return;
	}
	identity.path = KERNEL_NAME;
	/* The name is followed by a symbol, whose address stands in for the page offset. */
	if (mmap->page_offset && text_starts_with(mmap->path, KERNEL_NAME)) {
		identity.reference_symbol = mmap->path + strlen(KERNEL_NAME);
		identity.reference_address = mmap->page_offset;
	}
	struct mapping mapping = mapping_of(machine, mmap, &identity);

	/* A recorder that may not see kernel addresses writes zeros. */
	if (!mapping.end)
		mapping.end = UINT64_MAX;
	map_kernel_around_modules(machine, mapping);
}

static struct error *apply_mmap(struct machine *machine, const struct record *record)
{
	struct mmap_record mmap;

	TRY(mmap_record_decode(record, &mmap));
	if (record_cpu_mode(record) == PERF_RECORD_MISC_KERNEL)
		map_kernel(machine, &mmap);
	else if (record_cpu_mode(record) == PERF_RECORD_MISC_GUEST_KERNEL)
		guests_take_mapping(&machine->guests, &mmap);
	else if (interpreted_function_name(record, &mmap))
		map_function(machine, &mmap, interpreted_function_name(record, &mmap));
	else if (zip_may_hold_mapping(&mmap))
		map_from_zip(machine, mmap);
	else
		map_user(machine, &mmap);
	return NULL;
}

static struct error *apply_ksymbol(struct machine *machine, const struct record *record)
{
	struct ksymbol_record symbol;

	TRY(ksymbol_record_decode(record, &symbol));
	const struct mapping *present = address_space_find(machine->kernel, symbol.address);
	struct mmap_record mmap = {
		.start = symbol.address, .length = symbol.length, .path = symbol.name, .protection = PROT_EXEC
	};
	struct binary_identity identity = identity_of(&mmap, BINARY_KERNEL_SYMBOL);

	if (!(symbol.flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER))
		machine_map_kernel(machine, mapping_of(machine, &mmap, &identity));
	else if (present && binary_kind(present->binary) == BINARY_KERNEL_SYMBOL)
		machine_unmap_kernel(machine, present->start, present->end);
	return NULL;
}

static struct error *apply_namespaces(struct machine *machine, const struct record *record)
{
	struct cursor cursor = cursor_over(record->body, record_body_size(record), false);
	uint64_t count, device = 0, inode = 0;
	uint32_t pid, tid;

	TRY(cursor_u32(&cursor, &pid) ?: cursor_u32(&cursor, &tid) ?: cursor_u64(&cursor, &count));
	if (count <= CGROUP_NS_INDEX)
		return NULL;
	for (int i = 0; i <= CGROUP_NS_INDEX; i++)
		TRY(cursor_u64(&cursor, &device) ?: cursor_u64(&cursor, &inode));
	machine_enter_cgroup_namespace(machine, (int32_t)pid, (int32_t)tid, device << 32 | (uint32_t)inode);
	return NULL;
}

void machine_expect_build_id(struct machine *machine, const struct build_id_record *entry)
{
	if (entry->cpu_mode == PERF_RECORD_MISC_KERNEL || entry->cpu_mode == PERF_RECORD_MISC_USER)
		binary_store_expect(machine->binaries, entry->path, &entry->build_id,
				    entry->cpu_mode == PERF_RECORD_MISC_KERNEL);
}

struct error *machine_apply(struct machine *machine, const struct record *record)
{
	struct build_id_record entry;
	struct comm_record comm;
	struct task_record task;

	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		return apply_mmap(machine, record);
	case PERF_RECORD_KSYMBOL:
		return apply_ksymbol(machine, record);
	case PERF_RECORD_NAMESPACES:
		return apply_namespaces(machine, record);
	case PERF_RECORD_COMM:
		TRY(comm_record_decode(record, &comm));
		machine_rename(machine, &comm);
		return NULL;
	case PERF_RECORD_FORK:
		TRY(task_record_decode(record, &task));
		/* A FORK that the recorder made up for a running process is followed by its mappings. */
		machine_fork(machine, &task, !(record->misc & PERF_RECORD_MISC_FORK_EXEC));
		return NULL;
	case PERF_RECORD_EXIT:
		TRY(task_record_decode(record, &task));
		machine_exit(machine, &task);
		return NULL;
	case RECORD_HEADER_BUILD_ID:
		TRY(build_id_record_decode(record, &entry));
		machine_expect_build_id(machine, &entry);
		return NULL;
	default:
		return NULL;
	}
}

#include "output/record_text.h"

#include <inttypes.h>
#include <sys/mman.h>

#include "base/cursor.h"
#include "perfdata/side_band.h"

/* Each printer gets the record and a cursor over its body. */
typedef struct error *record_printer(const struct record *record, struct cursor *body, struct buffer *out);

static struct error *print_mmap(const struct record *record, UNUSED struct cursor *body, struct buffer *out)
{
	char id[BUILD_ID_TEXT_SIZE];
	struct mmap_record mmap;

	TRY(mmap_record_decode(record, &mmap));
	buffer_printf(out, " %d/%d: [%#" PRIx64 "(%#" PRIx64 ") @ %#" PRIx64, mmap.pid, mmap.tid, mmap.start,
		      mmap.length, mmap.page_offset);
	if (record->type == PERF_RECORD_MMAP) {
		buffer_printf(out, "]: %c %s", mmap.protection ? 'x' : 'r', mmap.path);
		return NULL;
	}
	if (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID)
		buffer_printf(out, " <%s>", build_id_format(&mmap.build_id, id));
	else
		buffer_printf(out, " %02x:%02x %" PRIu64 " %" PRIu64, mmap.major, mmap.minor, mmap.inode,
			      mmap.inode_generation);
	buffer_printf(out, "]: %c%c%c%c %s", mmap.protection & PROT_READ ? 'r' : '-',
		      mmap.protection & PROT_WRITE ? 'w' : '-', mmap.protection & PROT_EXEC ? 'x' : '-',
		      mmap.flags & MAP_SHARED ? 's' : 'p', mmap.path);
	return NULL;
}

static struct error *print_comm(const struct record *record, UNUSED struct cursor *body, struct buffer *out)
{
	struct comm_record comm;

	TRY(comm_record_decode(record, &comm));
	buffer_printf(out, "%s: %s:%d/%d", comm.is_exec ? " exec" : "", comm.comm, comm.pid, comm.tid);
	return NULL;
}

static struct error *print_task(const struct record *record, UNUSED struct cursor *body, struct buffer *out)
{
	struct task_record task;

	TRY(task_record_decode(record, &task));
	buffer_printf(out, "(%d:%d):(%d:%d)", task.pid, task.tid, task.parent_pid, task.parent_tid);
	return NULL;
}

static struct error *print_lost(const struct record *record, UNUSED struct cursor *body, struct buffer *out)
{
	buffer_printf(out, " lost %" PRIu64, lost_record_count(record));
	return NULL;
}

static struct error *print_switch(const struct record *record, struct cursor *body, struct buffer *out)
{
	bool is_out = record->misc & PERF_RECORD_MISC_SWITCH_OUT;
	uint32_t pid, tid;

	buffer_printf(out, " %-11s",
		      !is_out						 ? "IN" :
		      record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? "OUT preempt" :
									   "OUT");
	if (record->type == PERF_RECORD_SWITCH)
		return NULL;
	TRY(cursor_u32(body, &pid));
	TRY(cursor_u32(body, &tid));
	buffer_printf(out, "  %s pid/tid: %5d/%-5d", is_out ? "next" : "prev", (int32_t)pid, (int32_t)tid);
	return NULL;
}

static struct error *print_namespaces(UNUSED const struct record *record, struct cursor *body,
				      struct buffer *out)
{
	static const char *const names[] = { "net", "uts", "ipc", "pid", "user", "mnt", "cgroup" };
	uint64_t count, device, inode;
	uint32_t pid, tid;

	TRY(cursor_u32(body, &pid));
	TRY(cursor_u32(body, &tid));
	TRY(cursor_u64(body, &count));
	buffer_printf(out, " %d/%d - nr_namespaces: %" PRIu64 "\n\t\t[", (int32_t)pid, (int32_t)tid, count);
	for (size_t i = 0; i < count; i++) {
		TRY(cursor_u64(body, &device));
		TRY(cursor_u64(body, &inode));
		buffer_printf(out, "%s%zu/%s: %" PRIu64 "/%#" PRIx64 "%s", i && i % 4 == 0 ? "\n\t\t " : "",
			      i, i < COUNT_OF(names) ? names[i] : "UNKNOWN", device, inode,
			      i + 1 < count ? ", " : "]");
	}
	return NULL;
}

static struct error *print_ksymbol(const struct record *record, UNUSED struct cursor *body,
				   struct buffer *out)
{
	struct ksymbol_record symbol;

	TRY(ksymbol_record_decode(record, &symbol));
	buffer_printf(out, " addr %" PRIx64 " len %u type %u flags 0x%x name %s", symbol.address,
		      symbol.length, symbol.type, symbol.flags, symbol.name);
	return NULL;
}

static struct error *print_bpf_event(UNUSED const struct record *record, struct cursor *body,
				     struct buffer *out)
{
	uint16_t type, flags;
	uint32_t id;

	TRY(cursor_u16(body, &type));
	TRY(cursor_u16(body, &flags));
	TRY(cursor_u32(body, &id));
	buffer_printf(out, " type %u, flags %u, id %u", type, flags, id);
	return NULL;
}

static struct error *print_cgroup(UNUSED const struct record *record, struct cursor *body, struct buffer *out)
{
	const char *path;
	uint64_t id;

	TRY(cursor_u64(body, &id));
	TRY(cursor_string(body, &path));
	buffer_printf(out, " cgroup: %" PRIu64 " %s", id, path);
	return NULL;
}

static struct error *print_poked_bytes(const char *age, struct cursor *body, size_t size, struct buffer *out)
{
	const uint8_t *bytes;

	TRY(cursor_bytes(body, size, &bytes));
	for (size_t i = 0; i < size; i++) {
		if (i % 16 == 0)
			buffer_printf(out, "\n            %s bytes:", age);
		buffer_printf(out, " %02x", bytes[i]);
	}
	return NULL;
}

static struct error *print_text_poke(UNUSED const struct record *record, struct cursor *body,
				     struct buffer *out)
{
	uint16_t old_size, new_size;
	uint64_t address;

	TRY(cursor_u64(body, &address));
	TRY(cursor_u16(body, &old_size));
	TRY(cursor_u16(body, &new_size));
	buffer_printf(out, " %" PRIx64 " old len %u new len %u", address, old_size, new_size);
	TRY(print_poked_bytes("Old", body, old_size, out));
	return print_poked_bytes("New", body, new_size, out);
}

static struct error *print_aux(UNUSED const struct record *record, struct cursor *body, struct buffer *out)
{
	uint64_t offset, size, flags;

	TRY(cursor_u64(body, &offset));
	TRY(cursor_u64(body, &size));
	TRY(cursor_u64(body, &flags));
	buffer_printf(out, " offset: %#" PRIx64 " size: %#" PRIx64 " flags: %#" PRIx64 " [%s%s%s]", offset,
		      size, flags, flags & PERF_AUX_FLAG_TRUNCATED ? "T" : "",
		      flags & PERF_AUX_FLAG_OVERWRITE ? "O" : "", flags & PERF_AUX_FLAG_PARTIAL ? "P" : "");
	return NULL;
}

static struct error *print_trace_start(UNUSED const struct record *record, struct cursor *body,
				       struct buffer *out)
{
	uint32_t pid, tid;

	TRY(cursor_u32(body, &pid));
	TRY(cursor_u32(body, &tid));
	buffer_printf(out, " pid: %u tid: %u", pid, tid);
	return NULL;
}

static record_printer *const printers[RECORD_FIRST_TOOL_TYPE] = {
	[PERF_RECORD_MMAP] = print_mmap,
	[PERF_RECORD_MMAP2] = print_mmap,
	[PERF_RECORD_COMM] = print_comm,
	[PERF_RECORD_FORK] = print_task,
	[PERF_RECORD_EXIT] = print_task,
	[PERF_RECORD_LOST] = print_lost,
	[PERF_RECORD_SWITCH] = print_switch,
	[PERF_RECORD_SWITCH_CPU_WIDE] = print_switch,
	[PERF_RECORD_NAMESPACES] = print_namespaces,
	[PERF_RECORD_KSYMBOL] = print_ksymbol,
	[PERF_RECORD_BPF_EVENT] = print_bpf_event,
	[PERF_RECORD_CGROUP] = print_cgroup,
	[PERF_RECORD_TEXT_POKE] = print_text_poke,
	[PERF_RECORD_AUX] = print_aux,
	[PERF_RECORD_ITRACE_START] = print_trace_start,
};

void record_text_print(const struct record *record, struct buffer *out)
{
	struct cursor body = cursor_over(record->body, record_body_size(record), false);
	const char *name = record_type_name(record->type);

	buffer_printf(out, "PERF_RECORD_%s", name ? name : "UNKNOWN");
	if (record->type < COUNT_OF(printers) && printers[record->type] &&
	    error_discard(printers[record->type](record, &body, out)))
		buffer_add_string(out, " [damaged]");
	buffer_add_char(out, '\n');
}

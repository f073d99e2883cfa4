#include "analysis/histogram/sort_key.h"

#include <ctype.h>
#include <inttypes.h>

#include "analysis/histogram/source_keys.h"
#include "analysis/histogram/trace_keys.h"
#include "base/clock.h"
#include "perfdata/data_source.h"

char cpu_mode_level(uint8_t cpu_mode)
{
	switch (cpu_mode) {
	case PERF_RECORD_MISC_KERNEL:
		return 'k';
	case PERF_RECORD_MISC_USER:
		return '.';
	case PERF_RECORD_MISC_GUEST_KERNEL:
		return 'g';
	case PERF_RECORD_MISC_GUEST_USER:
		return 'u';
	default:
		return 'H';
	}
}

struct key_subject key_subject_for(struct key_subject subject, const struct sort_key *key)
{
	subject.key = key;
	if (key->details & (DETAIL_BIT(BRANCH_SOURCE) | DETAIL_BIT(DATA_PLACE))) {
		bool is_data = key->details & DETAIL_BIT(DATA_PLACE);

		subject.place =
			key_detail(&subject, is_data ? DETAIL_DATA_PLACE : DETAIL_BRANCH_SOURCE).place;
		subject.is_caller = false;
	}
	return subject;
}

static uint64_t only_detail(const struct key_subject *subject)
{
	return key_detail(subject, (enum ledger_detail)__builtin_ctz(subject->key->details)).number;
}

void key_describe(const struct key_subject *subject, struct buffer *out)
{
	if (subject->key->describe)
		subject->key->describe(subject, out);
	else
		subject->key->describe_number(out, only_detail(subject));
}

bool key_identify(const struct key_subject *subject, uint64_t *identity)
{
	if (subject->key->identify)
		*identity = subject->key->identify(subject);
	else if (subject->key->flags & KEY_IS_NUMERIC)
		*identity = only_detail(subject);
	else
		return false;
	return true;
}

/* Threads */

/* Text and merged summaries may lack names and ids. */
static struct profile_thread thread_of(const struct key_subject *subject)
{
	struct profile_thread thread = *row_thread(subject->profile, subject->row);

	thread.comm = thread.comm ?: "";
	thread.last_comm = thread.last_comm ?: "";
	thread.process_comm = thread.process_comm ?: thread.comm;
	thread.pid = thread.pid == PROFILE_NO_ID ? -1 : thread.pid;
	thread.tid = thread.tid == PROFILE_NO_ID ? -1 : thread.tid;
	return thread;
}

static void describe_comm(const struct key_subject *subject, struct buffer *out)
{
	buffer_add_string(out,
			  binary_aliases_apply_to_thread(subject->context->aliases, thread_of(subject).comm));
}

/* As in perf, the column is as wide as the names that the threads ended with. */
static size_t measure_comm(const struct key_subject *subject)
{
	return strlen(
		binary_aliases_apply_to_thread(subject->context->aliases, thread_of(subject).last_comm));
}

/* So that the workers of a pool share a row. */
static void describe_comm_without_digits(const struct key_subject *subject, struct buffer *out)
{
	for (const char *next = thread_of(subject).comm; *next; next++) {
		if (!isdigit((unsigned char)*next))
			buffer_add_char(out, *next);
		else if (!isdigit((unsigned char)next[1]))
			buffer_add_string(out, "<N>");
	}
}

static uint64_t identify_thread(const struct key_subject *subject)
{
	return (uint32_t)thread_of(subject).tid;
}

static void describe_thread(const struct key_subject *subject, struct buffer *out)
{
	buffer_printf(out, "%7d:%s", thread_of(subject).tid, thread_of(subject).last_comm);
}

static uint64_t identify_process(const struct key_subject *subject)
{
	return (uint32_t)thread_of(subject).pid;
}

static void describe_process(const struct key_subject *subject, struct buffer *out)
{
	struct profile_thread thread = thread_of(subject);

	buffer_printf(out, "%7d:%s", thread.pid,
		      thread.pid == thread.tid ? thread.last_comm : thread.process_comm);
}

static void describe_cpu(struct buffer *out, uint64_t cpu)
{
	buffer_printf(out, "%.3d", (int32_t)cpu);
}

static uint64_t identify_socket(const struct key_subject *subject)
{
	const struct cpu_topology *topology = subject->context->topology;
	uint64_t cpu = only_detail(subject);

	return (uint32_t)(topology && cpu < topology->count ? topology->items[cpu].socket : -1);
}

static void describe_socket(const struct key_subject *subject, struct buffer *out)
{
	describe_cpu(out, identify_socket(subject));
}

static void describe_namespace(struct buffer *out, uint64_t id)
{
	buffer_printf(out, "%" PRIu32 "/0x%" PRIx32, (uint32_t)(id >> 32), (uint32_t)id);
}

static void describe_cgroup(const struct key_subject *subject, struct buffer *out)
{
	uint64_t id = only_detail(subject);
	const char *path = hash_table_get(&subject->profile->cgroup_paths, id);

	buffer_add_string(out, path ? path : id ? "unknown" : "N/A");
}

static void describe_time(const struct key_subject *subject, struct buffer *out)
{
	uint64_t time = only_detail(subject), fraction = time % NANOSECONDS_PER_SECOND;
	bool is_fine = subject->context->shows_nanoseconds;

	buffer_printf(out, "%" PRIu64 ".%0*" PRIu64, time / NANOSECONDS_PER_SECOND, is_fine ? 9 : 6,
		      is_fine ? fraction : fraction / NANOSECONDS_PER_MICROSECOND);
}

static size_t measure_time(const struct key_subject *subject)
{
	AUTO_BUFFER text = { 0 };

	describe_time(subject, &text);
	return MAXIMUM(text.size, subject->context->shows_nanoseconds ? 16U : 12U);
}

/* Code */

static void describe_binary(const struct key_subject *subject, struct buffer *out)
{
	const char *name = subject->place->binary_name;

	buffer_add_string(out, name ? binary_aliases_apply(subject->context->aliases, name) : "[unknown]");
}

static void describe_address(struct buffer *out, uint64_t address)
{
	buffer_printf(out, "%#.16" PRIx64, address);
}

/* Without a name, perf shows a sample's offset in its binary but a caller's address. */
static uint64_t unnamed_value(const struct key_subject *subject)
{
	return subject->is_caller ? subject->place->address : subject->place->offset;
}

static uint64_t identify_symbol(const struct key_subject *subject)
{
	const struct profile_frame *place = subject->place;

	if (place->name)
		return place->function;
	return hash_combine(hash_pointer(1, place->binary_name), unnamed_value(subject));
}

static void describe_symbol(const struct key_subject *subject, struct buffer *out)
{
	const struct profile_frame *place = subject->place;

	if (!place->name) {
		describe_address(out, unnamed_value(subject));
		return;
	}
	buffer_add_string(out, place->name);
	if (place->is_inlined)
		buffer_add_string(out, " (inlined)");
}

static void describe_binary_path(const struct key_subject *subject, struct buffer *out)
{
	struct binary *binary = subject->place->binary;

	buffer_add_string(out, binary ? binary_file_name(binary) : "[unknown]");
}

/* perf's letter for where the names came from. */
static char origin_of_name(const struct profile_frame *place)
{
	if (!place->symbol)
		return '!';
	switch (binary_kind(place->binary)) {
	case BINARY_KERNEL:
	case BINARY_KERNEL_SYMBOL:
		return 'k';
	case BINARY_MODULE:
		return 'K';
	case BINARY_JIT_MAP:
	case BINARY_JIT_DUMP:
		return 'j';
	default:
		return binary_debug_image(place->binary) ? 'b' : 'd';
	}
}

static void describe_symbol_and_address(const struct key_subject *subject, struct buffer *out)
{
	const struct profile_frame *place = subject->place;

	buffer_printf(out, "%-#18" PRIx64 " %c [%c] ", place->offset, origin_of_name(place),
		      cpu_mode_level(place->cpu_mode));
	describe_symbol(subject, out);
}

void key_make_verbose(struct sort_key *key)
{
	if (key->describe == describe_binary)
		key->describe = describe_binary_path;
	if (key->describe == describe_symbol) {
		key->describe = describe_symbol_and_address;
		key->flags &= ~(unsigned)KEY_HAS_LEVEL;
	}
}

static uint64_t identify_place(const struct key_subject *subject)
{
	return subject->place->number;
}

static void describe_place(const struct key_subject *subject, struct buffer *out)
{
	const struct profile_frame *place = subject->place;

	if (place->symbol)
		buffer_printf(out, "%s+0x%" PRIx64, place->name, place->offset - place->symbol->start);
	else
		describe_address(out, subject->key->details & DETAIL_BIT(DATA_PLACE) ? place->address :
										       place->offset);
}

static void describe_ip(struct buffer *out, uint64_t ip)
{
	buffer_printf(out, "%#" PRIx64, ip);
}

static void describe_size(struct buffer *out, uint64_t size, bool is_known)
{
	if (is_known)
		buffer_add_unsigned(out, size, 0);
	else
		buffer_add_string(out, "unknown");
}

static uint64_t symbol_size(const struct key_subject *subject)
{
	const struct symbol *symbol = subject->place->symbol;

	return symbol ? symbol->end - symbol->start : 0;
}

static void describe_symbol_size(const struct key_subject *subject, struct buffer *out)
{
	describe_size(out, symbol_size(subject), subject->place->symbol);
}

static uint64_t mapping_size(const struct key_subject *subject)
{
	return subject->place->mapping_size;
}

static void describe_mapping_size(const struct key_subject *subject, struct buffer *out)
{
	describe_size(out, mapping_size(subject), subject->place->binary);
}

static void describe_parent(const struct key_subject *subject, struct buffer *out)
{
	STACK_FOR_EACH (stack, subject->profile, row_recorded_stack(subject->profile, subject->row)) {
		if (stack_frame(subject->profile, stack)->is_parent) {
			buffer_add_string(out, stack_frame(subject->profile, stack)->name);
			return;
		}
	}
	buffer_add_string(out, "[other]");
}

static void describe_no_ipc(UNUSED const struct key_subject *subject, struct buffer *out)
{
	buffer_add_string(out, "-      -");
}

/* Weights and memory */

static void describe_decimal(struct buffer *out, uint64_t number)
{
	buffer_add_unsigned(out, number, 0);
}

static void describe_sum(const struct key_subject *subject, struct buffer *out)
{
	describe_decimal(out, only_detail(subject) * subject->samples);
}

static void describe_transaction(struct buffer *out, uint64_t flags)
{
	static const char *const names[] = { "EL",    "TX",  "SYNC",	  "ASYNC",
					     "RETRY", "CON", "CAP-WRITE", "CAP-READ" };

	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (flags >> i & 1)
			buffer_printf(out, "%s ", names[i]);
	if (flags && !(flags & (PERF_TXN_SYNC | PERF_TXN_ASYNC)))
		buffer_add_string(out, "NEITHER ");
	if (flags >> PERF_TXN_ABORT_SHIFT)
		buffer_printf(out, ":%" PRIx64, flags >> PERF_TXN_ABORT_SHIFT);
}

/* The same address in two processes is different memory. */
static uint64_t identify_cache_line(const struct key_subject *subject)
{
	bool is_user = subject->place->cpu_mode == PERF_RECORD_MISC_USER;

	return hash_combine(hash_combine(1, is_user ? identify_process(subject) : 0), only_detail(subject));
}

static void describe_cache_line(const struct key_subject *subject, struct buffer *out)
{
	buffer_printf(out, "[%c] ", subject->place->binary ? cpu_mode_level(subject->place->cpu_mode) : 'X');
	describe_address(out, only_detail(subject));
}

/* Branches */

static void describe_misprediction(struct buffer *out, uint64_t flags)
{
	buffer_add_string(out, flags & BRANCH_PREDICTED ? "N" : flags & BRANCH_MISPREDICTED ? "Y" : "N/A");
}

static void describe_abort(struct buffer *out, uint64_t flags)
{
	buffer_add_char(out, flags & BRANCH_ABORT ? 'A' : '.');
}

static void describe_in_transaction(struct buffer *out, uint64_t flags)
{
	buffer_add_char(out, flags & BRANCH_IN_TRANSACTION ? 'T' : '.');
}

static uint64_t block_cycles(const struct key_subject *subject)
{
	return branch_cycles(&(struct branch_entry){ .flags = only_detail(subject) });
}

static void describe_cycles(const struct key_subject *subject, struct buffer *out)
{
	if (block_cycles(subject))
		describe_decimal(out, block_cycles(subject));
	else
		buffer_add_char(out, '-');
}

#define SYMBOL_FLAGS (KEY_HAS_LEVEL | KEY_IS_RAGGED)
#define OF_SOURCE .details = DETAIL_BIT(BRANCH_SOURCE)
#define IN_WORDS(detail, function) .details = DETAIL_BIT(detail), .describe_number = function
#define NUMBER(detail, function) IN_WORDS(detail, function), .flags = KEY_IS_NUMERIC
#define SUM(detail) describe_sum, .details = DETAIL_BIT(detail), .flags = KEY_IS_NUMERIC

/* A name may be abbreviated, and then the first row that fits has it. */
const struct sort_key sort_key_table[] = {
	{ "pid", "    Pid:Command", describe_thread, identify_thread, .flags = KEY_IS_NUMERIC },
	{ "comm", "Command", describe_comm, .measure = measure_comm },
	{ "dso", "Shared Object", describe_binary, .scope = KEY_OF_FUNCTION },
	{ "symbol", "Symbol", describe_symbol, identify_symbol, .scope = KEY_OF_FUNCTION,
	  .flags = SYMBOL_FLAGS },
	{ "parent", "Parent symbol", describe_parent, .flags = KEY_NEEDS_STACKS },
	{ "cpu", "CPU", NUMBER(CPU, describe_cpu) },
	{ "socket", "Socket", describe_socket, identify_socket, .details = DETAIL_BIT(CPU),
	  .flags = KEY_IS_NUMERIC | KEY_ALIGNS_RIGHT },
	{ "parallelism", "Parallelism", IN_WORDS(PARALLELISM, describe_decimal),
	  .flags = KEY_IS_NUMERIC | KEY_ALIGNS_RIGHT },
	{ "srcline", "Source:Line", describe_source_line, .scope = KEY_OF_PLACE, .flags = KEY_IS_RAGGED },
	{ "srcfile", "Source File", describe_source_file, .scope = KEY_OF_PLACE, .flags = KEY_IS_RAGGED },
	{ "local_weight", "Local Weight", NUMBER(WEIGHT, describe_decimal) },
	{ "weight", "Weight", SUM(WEIGHT), .least_width = 12 },
	{ "transaction", "Transaction", NUMBER(TRANSACTION, describe_transaction), .least_width = 27 },
	{ "trace", "Trace output", describe_trace, .details = DETAIL_BIT(TRACE_TEXT),
	  .flags = KEY_IS_RAGGED },
	{ "symbol_size", "Symbol size", describe_symbol_size, symbol_size, .scope = KEY_OF_PLACE,
	  .flags = KEY_IS_NUMERIC | KEY_ALIGNS_RIGHT },
	{ "dso_size", "DSO size", describe_mapping_size, mapping_size, .scope = KEY_OF_PLACE,
	  .flags = KEY_IS_NUMERIC | KEY_ALIGNS_RIGHT },
	{ "cgroup", "Cgroup", describe_cgroup, .details = DETAIL_BIT(CGROUP) },
	{ "cgroup_id", "cgroup id (dev/inode)", IN_WORDS(CGROUP_NAMESPACE, describe_namespace),
	  .flags = KEY_IS_NUMERIC | KEY_IS_RAGGED },
	{ "ipc_null", "IPC   [IPC Coverage]", describe_no_ipc, .flags = KEY_IS_PLACEHOLDER },
	{ "time", "Time", describe_time, .measure = measure_time, .details = DETAIL_BIT(TIME),
	  .flags = KEY_IS_NUMERIC },
	{ "code_page_size", "Code Page Size", NUMBER(CODE_PAGE_SIZE, page_size_describe) },
	{ "local_ins_lat", "Local INSTR Latency", NUMBER(INSTRUCTION_LATENCY, describe_decimal) },
	{ "ins_lat", "INSTR Latency", SUM(INSTRUCTION_LATENCY) },
	{ "local_p_stage_cyc", "Local Pipeline Stage Cycle", NUMBER(PIPELINE_CYCLES, describe_decimal) },
	{ "p_stage_cyc", "Pipeline Stage Cycle", SUM(PIPELINE_CYCLES) },
	{ "addr", "Address", NUMBER(IP, describe_ip), .least_width = 18 },
	{ "tid", "    Tid:Command", describe_thread, identify_thread, .flags = KEY_IS_NUMERIC },
	{ "tgid", "   Tgid:Command", describe_process, identify_process, .flags = KEY_IS_NUMERIC },

	{ "symoff", "Symbol Offset", describe_place, identify_place, .scope = KEY_OF_PLACE,
	  .flags = SYMBOL_FLAGS },
	{ "comm_nodigit", "CommandNoDigit", describe_comm_without_digits },
	{ "local_retire_lat", "Local Retire Latency", NUMBER(PIPELINE_CYCLES, describe_decimal) },
	{ "retire_lat", "Retire Latency", SUM(PIPELINE_CYCLES) },

	{ "dso_from", "Source Shared Object", describe_binary, OF_SOURCE, .flags = KEY_NEEDS_BRANCHES },
	{ "dso_to", "Target Shared Object", describe_binary, .scope = KEY_OF_FUNCTION,
	  .flags = KEY_NEEDS_BRANCHES },
	{ "symbol_from", "Source Symbol", describe_symbol, identify_symbol, OF_SOURCE,
	  .flags = KEY_NEEDS_BRANCHES | SYMBOL_FLAGS },
	{ "symbol_to", "Target Symbol", describe_symbol, identify_symbol, .scope = KEY_OF_FUNCTION,
	  .flags = KEY_NEEDS_BRANCHES | SYMBOL_FLAGS },
	{ "mispredict", "Branch Mispredicted", IN_WORDS(BRANCH_FLAGS, describe_misprediction),
	  .flags = KEY_NEEDS_BRANCHES },
	{ "abort", "Transaction abort", IN_WORDS(BRANCH_FLAGS, describe_abort), .flags = KEY_NEEDS_BRANCHES },
	{ "in_tx", "Branch in transaction", IN_WORDS(BRANCH_FLAGS, describe_in_transaction),
	  .flags = KEY_NEEDS_BRANCHES },
	{ "cycles", "Basic Block Cycles", describe_cycles, block_cycles, .details = DETAIL_BIT(BRANCH_FLAGS),
	  .flags = KEY_NEEDS_BRANCHES | KEY_IS_NUMERIC },
	{ "srcline_from", "From Source:Line", describe_source_line, OF_SOURCE, .flags = KEY_NEEDS_BRANCHES },
	{ "srcline_to", "To Source:Line", describe_source_line, .scope = KEY_OF_PLACE,
	  .flags = KEY_NEEDS_BRANCHES },
	{ "addr_from", "Source Address", describe_place, identify_place, OF_SOURCE,
	  .flags = KEY_NEEDS_BRANCHES | KEY_HAS_LEVEL },
	{ "addr_to", "Target Address", describe_place, identify_place, .scope = KEY_OF_PLACE,
	  .flags = KEY_NEEDS_BRANCHES | KEY_HAS_LEVEL },

	{ "symbol_daddr", "Data Symbol", describe_place, identify_place, .details = DETAIL_BIT(DATA_PLACE),
	  .flags = SYMBOL_FLAGS },
	{ "symbol_iaddr", "Code Symbol", describe_place, identify_place, .scope = KEY_OF_PLACE,
	  .flags = SYMBOL_FLAGS },
	{ "dso_daddr", "Data Object", describe_binary, .details = DETAIL_BIT(DATA_PLACE) },
	{ "locked", "Locked", IN_WORDS(DATA_SOURCE, data_source_lock) },
	{ "tlb", "TLB access", IN_WORDS(DATA_SOURCE, data_source_tlb), .least_width = 22 },
	{ "mem", "Memory access", IN_WORDS(DATA_SOURCE, data_source_level), .least_width = 24 },
	{ "snoop", "Snoop", IN_WORDS(DATA_SOURCE, data_source_snoop), .least_width = 12 },
	{ "dcacheline", "Data Cacheline", describe_cache_line, identify_cache_line,
	  .details = DETAIL_BIT(CACHE_LINE) | DETAIL_BIT(DATA_PLACE) },
	{ "phys_daddr", "Data Physical Address", IN_WORDS(PHYSICAL_ADDRESS, describe_address),
	  .flags = KEY_IS_NUMERIC | KEY_HAS_LEVEL, .least_width = 22 },
	{ "data_page_size", "Data Page Size", NUMBER(DATA_PAGE_SIZE, page_size_describe), .least_width = 22 },
	{ "blocked", "Blocked", IN_WORDS(DATA_SOURCE, data_source_blocked), .least_width = 10 },
	{ 0 },
};

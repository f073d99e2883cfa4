#include "analysis/syscalls/tracker.h"

#include <elf.h>
#include <unistd.h>

#include "analysis/syscalls/process_strings.h"
#include "perfdata/side_band.h"

/* The kernel forgets a call's number when it replaces the registers: in sigreturn, and some execs. */
enum { FORGOTTEN_NUMBER = -1 };

/* The kernel copies this much of a string, and then adds the mark. */
enum { COPIED_STRING_BYTES = 63 };
#define CUT_MARK "..."

void call_tracker_init(struct call_tracker *tracker, const struct call_options *options,
		       const struct recording *recording, const struct trace_catalog *catalog)
{
	*tracker = (struct call_tracker){ .options = options, .first_time = NO_TIME };
	call_sources_init(&tracker->sources, recording, catalog);
	tracker->table = syscall_table_for_recording(recording);
	syscall_selection_apply(&options->selection, tracker->table);
}

static void forget_call(struct call_thread *thread)
{
	struct call *call = &thread->call;

	for (unsigned rest = call->syscall ? call->syscall->descriptors : 0; rest; rest &= rest - 1)
		descriptor_name_release(TAKE(call->descriptors[__builtin_ctz(rest)]));
	for (int i = 0; thread->has_strings && i < SYSCALL_MOST_ARGUMENTS; i++)
		call->strings[i].source = STRING_UNKNOWN;
	thread->has_strings = call->is_marked = false;
	call->syscall = NULL;
}

static void release_call(struct call_thread *thread)
{
	forget_call(thread);
	for (int i = 0; i < SYSCALL_MOST_ARGUMENTS; i++)
		buffer_deinit(&thread->call.strings[i].text);
}

static void forget_descriptors(struct call_tracker *tracker)
{
	HASH_TABLE_FOR_EACH (slot, &tracker->descriptors_by_pid)
		descriptor_table_deinit(slot->value);
	descriptor_table_deinit(&tracker->inherited);
}

void call_tracker_deinit(struct call_tracker *tracker)
{
	VECTOR_FOR_EACH (thread, &tracker->threads) {
		release_call(*thread);
		call_tally_deinit(&(*thread)->tally);
		free(*thread);
	}
	VECTOR_DEINIT(&tracker->threads);
	call_tally_deinit(&tracker->tally);
	forget_descriptors(tracker);
	hash_table_deinit_freeing(&tracker->descriptors_by_pid);
	hash_table_deinit(&tracker->threads_by_tid);
	string_pool_deinit(&tracker->names);
	syscall_table_destroy(tracker->table);
	syscall_table_destroy(tracker->narrow_table);
	call_sources_deinit(&tracker->sources);
}

static struct descriptor_table *descriptors_of(struct call_tracker *tracker, int32_t pid)
{
	struct descriptor_table *table = hash_table_get(&tracker->descriptors_by_pid, (uint32_t)pid);

	if (!table) {
		table = copy_bytes(&tracker->inherited, sizeof(*table));
		tracker->inherited = (struct descriptor_table){ 0 };
		hash_table_put(&tracker->descriptors_by_pid, (uint32_t)pid, table);
	}
	return table;
}

void call_tracker_read_descriptors(struct call_tracker *tracker, int32_t pid)
{
	if (!hash_table_get(&tracker->descriptors_by_pid, (uint32_t)pid))
		descriptor_table_read_process(descriptors_of(tracker, pid), pid);
}

void call_tracker_inherit_descriptors(struct call_tracker *tracker)
{
	descriptor_table_read_process(&tracker->inherited, getpid());
	descriptor_table_apply_exec(&tracker->inherited);
}

static struct call_thread *create_thread(struct call_tracker *tracker, int32_t tid)
{
	struct call_thread *thread = NEW(struct call_thread);

	*thread = (struct call_thread){ .pid = tid, .tid = tid };
	VECTOR_PUSH(&tracker->threads, thread);
	hash_table_put(&tracker->threads_by_tid, (uint32_t)tid, thread);
	return thread;
}

static inline struct call_thread *find_thread(struct call_tracker *tracker, int32_t tid)
{
	return hash_table_get(&tracker->threads_by_tid, (uint32_t)tid) ?: create_thread(tracker, tid);
}

const char *call_tracker_comm(const struct call_tracker *tracker, int32_t tid)
{
	const struct call_thread *thread = hash_table_get(&tracker->threads_by_tid, (uint32_t)tid);

	return thread ? thread->comm : NULL;
}

/* Only a 32-bit program has its vDSO below 4 GiB, and nothing above. */
static bool is_narrow_program(const struct address_space *space)
{
	if (address_space_next(space, UINT64_C(1) << 32))
		return false;
	for (const struct mapping *mapping = address_space_next(space, 0); mapping;
	     mapping = address_space_next(space, mapping->end))
		if (mapping->binary && binary_kind(mapping->binary) == BINARY_VDSO)
			return true;
	return false;
}

static struct syscall_table *choose_table(struct call_tracker *tracker, const struct thread_view *view)
{
	unsigned wide = tracker->table->machine;
	unsigned narrow = wide == EM_X86_64  ? EM_386 :
			  wide == EM_AARCH64 ? EM_ARM :
			  wide == EM_PPC64   ? EM_PPC :
					       EM_NONE;

	if (narrow == EM_NONE || !is_narrow_program(view->user))
		return tracker->table;
	if (!tracker->narrow_table) {
		tracker->narrow_table = syscall_table_create(narrow, tracker->table->is_big_endian);
		syscall_selection_apply(&tracker->options->selection, tracker->narrow_table);
	}
	return tracker->narrow_table;
}

static inline struct call_thread *sampled_thread(struct call_tracker *tracker, const struct item *item)
{
	struct call_thread *thread = find_thread(tracker, item->sample.tid);

	thread->comm = item->thread->comm;
	if (UNLIKELY(!thread->table || thread->spaces_id != item->thread->spaces_id)) {
		thread->pid = item->sample.pid;
		thread->spaces_id = item->thread->spaces_id;
		thread->table = choose_table(tracker, item->thread);
		thread->descriptors =
			tracker->options->wants_names ? descriptors_of(tracker, thread->pid) : NULL;
	}
	return thread;
}

static inline struct error *end_call(struct call_tracker *tracker, struct call_thread *thread,
				     const struct item *item, struct buffer *output)
{
	const struct call_listener *listener = &tracker->listener;
	const struct syscall *syscall = thread->call.syscall;
	struct error *error = NULL;

	if (syscall && syscall->is_selected && listener->call_ends)
		error = listener->call_ends(listener->context, thread, item, output);
	forget_call(thread);
	return error;
}

static void take_string(struct call_thread *thread, int index, struct span text)
{
	struct call_string *string = &thread->call.strings[index];

	size_t mark = strlen(CUT_MARK);
	bool is_cut = text.size >= COPIED_STRING_BYTES + mark &&
		      !memcmp(text.data + text.size - mark, CUT_MARK, mark);

	string->source = is_cut ? STRING_CUT : STRING_FROM_KERNEL;
	string->text.size = 0;
	buffer_add(&string->text, text.data, text.size - (is_cut ? mark : 0));
	thread->has_strings = true;
}

static void take_strings(struct call_thread *thread, const struct call_source *source, struct span raw)
{
	thread->strings_for = (int32_t)trace_field_integer(source->number, raw);
	/* A string that the kernel could not read has no bytes, not even a NUL. */
	for (int i = 0; i < SYSCALL_MOST_ARGUMENTS; i++)
		if (source->strings[i] && trace_field_bytes(source->strings[i], raw).size)
			take_string(thread, i, trace_field_text(source->strings[i], raw));
}

static bool has_kernel_strings(const struct call *call)
{
	for (int i = 0; i < SYSCALL_MOST_ARGUMENTS; i++)
		if (call->strings[i].source == STRING_FROM_KERNEL || call->strings[i].source == STRING_CUT)
			return true;
	return false;
}

/* The probe does not say which argument it saw, so it serves calls that have one string. */
static void take_path(struct call_thread *thread, const struct call_source *source, struct span raw)
{
	const struct syscall *syscall = thread->call.syscall;

	if (syscall && __builtin_popcount(syscall->strings) == 1 &&
	    thread->call.strings[__builtin_ctz(syscall->strings)].source != STRING_FROM_KERNEL)
		take_string(thread, __builtin_ctz(syscall->strings), trace_field_text(source->value, raw));
}

static void find_missing_strings(const struct call_tracker *tracker, struct call_thread *thread,
				 const struct item *item)
{
	for (unsigned rest = thread->call.syscall->strings; rest; rest &= rest - 1) {
		struct call_string *string = &thread->call.strings[__builtin_ctz(rest)];
		uint64_t address = thread->call.arguments[__builtin_ctz(rest)];

		if (string->source == STRING_CUT && tracker->options->is_live)
			call_string_read_memory(string, thread->pid, address);
		if (string->source || !address || !tracker->sources.has_data_mappings)
			continue;
		thread->has_strings |=
			call_string_read_binary(string, item->thread, address) ||
			(tracker->options->is_live && call_string_read_memory(string, thread->pid, address));
	}
}

/* The two tracepoints of one entry come in either order. */
static struct error *take_own_entry(struct call_tracker *tracker, struct call_thread *thread,
				    const struct call_source *source, const struct item *item,
				    struct buffer *output)
{
	const struct call *call = &thread->call;
	struct span raw = item->sample.raw;

	if (!call->syscall || call->syscall->number != trace_field_integer(source->number, raw) ||
	    has_kernel_strings(call))
		TRY(end_call(tracker, thread, NULL, output));
	take_strings(thread, source, raw);
	if (call->syscall && thread->descriptors)
		find_missing_strings(tracker, thread, item);
	return NULL;
}

static inline void read_arguments(uint64_t *arguments, const struct call_source *source, struct span raw)
{
	const struct trace_field *array = source->value;

	if (LIKELY(trace_field_is_within(array, raw) && !array->swap &&
		   array->size == SYSCALL_MOST_ARGUMENTS * sizeof(*arguments))) {
		memcpy(arguments, raw.data + array->offset, SYSCALL_MOST_ARGUMENTS * sizeof(*arguments));
		return;
	}

	struct span bytes = trace_field_bytes(array, raw);

	for (unsigned i = 0; i < SYSCALL_MOST_ARGUMENTS; i++)
		arguments[i] = array && array->is_array ? (uint64_t)trace_field_element(array, bytes, i) :
							  trace_field_unsigned(source->arguments[i], raw);
}

static struct error *take_entry(struct call_tracker *tracker, struct call_thread *thread,
				const struct call_source *source, const struct item *item,
				struct buffer *output)
{
	const struct call_listener *listener = &tracker->listener;
	struct span raw = item->sample.raw;
	const struct syscall *syscall =
		syscall_table_find(thread->table, (int32_t)trace_field_integer(source->number, raw));
	struct call *call = &thread->call;

	/* A recorder whose buffer wrapped can store a sample twice. */
	if (UNLIKELY(call->syscall == syscall && call->entered == item->sample.time))
		return NULL;
	if (UNLIKELY(call->syscall || (thread->has_strings && thread->strings_for != syscall->number)))
		TRY(end_call(tracker, thread, NULL, output));
	call->syscall = syscall;
	call->entered = item->sample.time;
	call->returned = NO_TIME;
	read_arguments(call->arguments, source, raw);
	if (source->has_strings)
		take_strings(thread, source, raw);
	if (thread->descriptors) {
		find_missing_strings(tracker, thread, item);
		descriptor_table_apply_entry(thread->descriptors, call);
	}
	thread->events += syscall->is_selected;
	if (syscall->is_selected && listener->call_begins)
		TRY(listener->call_begins(listener->context, thread, output));
	return syscall->result.kind == VALUE_NONE ? end_call(tracker, thread, NULL, output) : NULL;
}

/* An exec into a program of another width returns under that width's number. */
static inline bool return_fits(const struct call *call, const struct syscall *syscall, uint64_t time)
{
	return call->syscall && call->entered <= time &&
	       (call->syscall == syscall || syscall->number == FORGOTTEN_NUMBER ||
		(call->syscall->role == CALL_EXEC && syscall->role == CALL_EXEC));
}

static struct error *take_return(struct call_tracker *tracker, struct call_thread *thread,
				 const struct call_source *source, const struct item *item,
				 struct buffer *output)
{
	struct span raw = item->sample.raw;
	const struct syscall *syscall =
		syscall_table_find(thread->table, (int32_t)trace_field_integer(source->number, raw));
	struct call *call = &thread->call;

	if (UNLIKELY(!return_fits(call, syscall, item->sample.time) ||
		     call->entered < tracker->blind_until)) {
		if (syscall->number == FORGOTTEN_NUMBER || thread->last_return == item->sample.time)
			return NULL;
		TRY(end_call(tracker, thread, NULL, output));
		call->syscall = syscall;
		call->entered = NO_TIME;
	}
	call->returned = thread->last_return = item->sample.time;
	call->result = trace_field_integer(source->value, raw);
	if (call->syscall->is_narrow)
		call->result = (int32_t)call->result;
	if (call->syscall->role && thread->descriptors && call_has_duration(call))
		descriptor_table_apply_return(thread->descriptors, call);
	thread->events += call->syscall->is_selected;
	if (tracker->options->wants_tallies && call->syscall->is_selected)
		call_tally_add(tracker->options->joins_tallies ? &tracker->tally : &thread->tally, call);
	return end_call(tracker, thread, item, output);
}

/* The event names the thread that ran, which need not be the one that it was taken in. */
static void take_runtime(struct call_tracker *tracker, const struct call_source *source,
			 const struct sample *sample)
{
	struct call_thread *thread =
		find_thread(tracker, (int32_t)trace_field_integer(source->number, sample->raw));

	if (thread->last_runtime != sample->time)
		thread->runtime += trace_field_unsigned(source->value, sample->raw);
	thread->last_runtime = sample->time;
}

static struct error *take_other(struct call_tracker *tracker, struct call_thread *thread,
				const struct call_source *source, const struct item *item,
				struct buffer *output)
{
	const struct call_listener *listener = &tracker->listener;
	bool is_minor = source->kind == CALL_SOURCE_MINOR_FAULT,
	     is_major = source->kind == CALL_SOURCE_MAJOR_FAULT;

	if ((is_minor && tracker->options->ignores_minor_faults) ||
	    (is_major && tracker->options->ignores_major_faults))
		return NULL;
	thread->minor_faults += is_minor;
	thread->major_faults += is_major;
	thread->events += source->kind != CALL_SOURCE_RUNTIME;
	return listener->other ? listener->other(listener->context, thread, item, source, output) : NULL;
}

static inline struct error *take_sample(struct call_tracker *tracker, struct item *item,
					struct buffer *output)
{
	const struct number_ranges *ignored = &tracker->options->ignored_pids;
	const struct call_source *source = &tracker->sources.by_event[item->event->index];

	if (UNLIKELY(item->sample.time == NO_TIME))
		return error_create("the samples of %s have no times; record with 'brisk trace record'",
				    item->event->name);
	if (ignored->count && (number_ranges_contain(ignored, (uint32_t)item->sample.pid) ||
			       number_ranges_contain(ignored, (uint32_t)item->sample.tid)))
		return NULL;
	if (UNLIKELY(tracker->first_time == NO_TIME))
		tracker->first_time = item->sample.time;

	struct call_thread *thread = sampled_thread(tracker, item);

	thread->cpu = item->sample.cpu;
	switch (source->kind) {
	case CALL_SOURCE_ENTRY:
		return take_entry(tracker, thread, source, item, output);
	case CALL_SOURCE_RETURN:
		return take_return(tracker, thread, source, item, output);
	case CALL_SOURCE_STRINGS:
		return take_own_entry(tracker, thread, source, item, output);
	case CALL_SOURCE_PATH:
		take_path(thread, source, item->sample.raw);
		return NULL;
	case CALL_SOURCE_REDUNDANT:
		return NULL;
	case CALL_SOURCE_RUNTIME:
		take_runtime(tracker, source, &item->sample);
		break;
	default:
		break;
	}
	return take_other(tracker, thread, source, item, output);
}

static struct error *take_comm(struct call_tracker *tracker, const struct item *item)
{
	struct comm_record record;

	TRY(comm_record_decode(item->record, &record));
	find_thread(tracker, record.tid)->comm = string_pool_add_string(&tracker->names, record.comm);
	if (record.is_exec && tracker->options->wants_names)
		descriptor_table_apply_exec(descriptors_of(tracker, record.pid));
	else if (record.tid != record.pid && tracker->options->wants_names)
		descriptor_table_apply_thread(descriptors_of(tracker, record.pid), record.comm);
	return NULL;
}

static struct error *take_fork(struct call_tracker *tracker, const struct item *item, struct buffer *output)
{
	struct task_record record;

	TRY(task_record_decode(item->record, &record));

	struct call_thread *thread = find_thread(tracker, record.tid);

	TRY(end_call(tracker, thread, NULL, output));
	if (thread->events && tracker->options->wants_tallies)
		thread = create_thread(tracker, record.tid);
	thread->comm = call_tracker_comm(tracker, record.parent_tid);
	thread->table = NULL;
	/* A recorder describes the tasks that were there before it as forks with this flag. */
	if (record.pid != record.parent_pid && !(item->record->misc & PERF_RECORD_MISC_FORK_EXEC) &&
	    tracker->options->wants_names) {
		const struct descriptor_table *original = descriptors_of(tracker, record.parent_pid);
		struct descriptor_table *table = descriptors_of(tracker, record.pid);

		descriptor_table_deinit(table);
		descriptor_table_copy(table, original);
	}
	return NULL;
}

static struct error *take_exit(struct call_tracker *tracker, const struct item *item, struct buffer *output)
{
	struct task_record record;

	TRY(task_record_decode(item->record, &record));

	struct call_thread *thread = find_thread(tracker, record.tid);

	TRY(end_call(tracker, thread, NULL, output));
	release_call(thread);
	if (record.tid == record.pid && thread->descriptors)
		descriptor_table_deinit(thread->descriptors);
	return NULL;
}

struct error *call_tracker_finish(struct call_tracker *tracker, struct buffer *output)
{
	VECTOR_FOR_EACH (thread, &tracker->threads)
		TRY(end_call(tracker, *thread, NULL, output));
	return NULL;
}

/* What was lost may be any thread's return and next entry, or any close. */
static struct error *take_loss(struct call_tracker *tracker, const struct item *item, struct buffer *output)
{
	TRY(call_tracker_finish(tracker, output));
	forget_descriptors(tracker);
	tracker->blind_until = MAXIMUM(tracker->blind_until, gap_record_end(item->record));
	if (tracker->listener.loss && lost_record_count(item->record))
		tracker->listener.loss(tracker->listener.context, lost_record_count(item->record), output);
	return NULL;
}

struct error *call_tracker_take(void *tracker, struct item *item, struct buffer *output)
{
	switch (item->record->type) {
	case PERF_RECORD_SAMPLE:
		return take_sample(tracker, item, output);
	case PERF_RECORD_COMM:
		return take_comm(tracker, item);
	case PERF_RECORD_FORK:
		return take_fork(tracker, item, output);
	case PERF_RECORD_EXIT:
		return take_exit(tracker, item, output);
	case PERF_RECORD_LOST:
		return take_loss(tracker, item, output);
	default:
		return NULL;
	}
}

struct consumer call_tracker_consumer(struct call_tracker *tracker)
{
	return (struct consumer){
		.context = tracker,
		.record_types = { [PERF_RECORD_COMM] = true,
				  [PERF_RECORD_FORK] = true,
				  [PERF_RECORD_EXIT] = true,
				  [PERF_RECORD_LOST] = true },
		.commit = call_tracker_take,
	};
}

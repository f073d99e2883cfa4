#include "scripting/tables.h"

#include "scripting/places.h"

enum row_kind { EVENT, THREAD, COMM, COMM_THREAD, BINARY, SYMBOL, CALL_PATH, SAMPLE, SWITCH, ROW_KINDS };
enum { HOST_MACHINE = 1 };

struct row {
	enum row_kind kind;
	uint64_t key[3];
	uint64_t id;
};

/* The name that a thread was last given. */
struct naming {
	uint64_t serial, time;
	bool is_exec;
};

struct thread_rows {
	uint64_t id, comm_id;
	struct naming naming;
	uint64_t program_comm_id; /* of a main thread: its name since the last exec */
};

struct tables {
	const struct callee *callee;
	bool wants_call_paths;
	uint64_t last_ids[ROW_KINDS], namings;
	struct hash_table rows, threads_by_tid;
	struct arena arena;
};

#define ID(value) SIGNED_VALUE(value)

struct tables *tables_create(const struct callee *callee, struct consumer *consumer)
{
	static const uint32_t types[] = { PERF_RECORD_COMM, PERF_RECORD_FORK, PERF_RECORD_SWITCH,
					  PERF_RECORD_SWITCH_CPU_WIDE };
	struct tables *tables = NEW(struct tables);

	tables->callee = callee;
	tables->wants_call_paths =
		callee->language->variable_is_true(callee->interpreter, "perf_db_export_callchains");
	for (size_t i = 0; i < COUNT_OF(types); i++)
		consumer->record_types[types[i]] = true;
	return tables;
}

void tables_destroy(struct tables *tables)
{
	if (!tables)
		return;
	hash_table_deinit(&tables->rows);
	hash_table_deinit(&tables->threads_by_tid);
	arena_deinit(&tables->arena);
	free(tables);
}

static struct error *add_branch_type(struct tables *tables, unsigned type, const char *format,
				     const char *name)
{
	AUTO_FREE char *text = format_string(format, name);

	return CALL_SCRIPT(tables->callee, "branch_type_table", ID(type), text_value(text));
}

/* Every sample has the first type. The others occur only in hardware traces, but queries name them. */
struct error *tables_begin(struct tables *tables)
{
	enum { JUMP = 1, BEGIN = 0x100, END = 0x200 };
	static const struct {
		unsigned type;
		const char *name;
	} types[] = {
		{ 0, "no branch" },
		{ 3, "call" },
		{ 5, "return" },
		{ 9, "conditional jump" },
		{ JUMP, "unconditional jump" },
		{ 0x43, "software interrupt" },
		{ 0x45, "return from interrupt" },
		{ 0x13, "system call" },
		{ 0x15, "return from system call" },
		{ 0x21, "asynchronous branch" },
		{ 0x63, "hardware interrupt" },
		{ 0x81, "transaction abort" },
		{ JUMP | BEGIN, "trace begin" },
		{ JUMP | END, "trace end" },
		{ 0x803, "vm entry" },
		{ 0x1003, "vm exit" },
	};

	for (size_t i = 0; i < COUNT_OF(types); i++)
		TRY(add_branch_type(tables, types[i].type, "%s", types[i].name));
	for (size_t i = 0; i < COUNT_OF(types); i++)
		if ((types[i].type & ~(BEGIN | END)) != JUMP) {
			TRY(add_branch_type(tables, types[i].type | BEGIN, "trace begin / %s",
					    types[i].name));
			TRY(add_branch_type(tables, types[i].type | END, "%s / trace end", types[i].name));
		}
	return CALL_SCRIPT(tables->callee, "machine_table", ID(HOST_MACHINE), SIGNED_VALUE(-1),
			   text_value(""));
}

static bool is_same_row(const void *value, const void *wanted)
{
	const struct row *a = value, *b = wanted;

	return a->kind == b->kind && !memcmp(a->key, b->key, sizeof(a->key));
}

/* Sets the row's id, and returns whether the row is new. */
static bool add_row(struct tables *tables, struct row row, uint64_t *id)
{
	uint64_t hash = hash_bytes(row.kind, row.key, sizeof(row.key));
	const struct row *known = hash_table_find(&tables->rows, hash, is_same_row, &row);

	*id = row.id = known ? known->id : ++tables->last_ids[row.kind];
	if (!known)
		hash_table_add(&tables->rows, hash, arena_copy(&tables->arena, &row, sizeof(row)));
	return !known;
}

static struct thread_rows *new_thread(struct tables *tables, int32_t tid)
{
	struct thread_rows *thread = ARENA_NEW(&tables->arena, struct thread_rows);

	thread->naming.serial = ++tables->namings;
	hash_table_put(&tables->threads_by_tid, (uint32_t)tid, thread);
	return thread;
}

static struct thread_rows *thread_of(struct tables *tables, int32_t tid)
{
	return hash_table_get(&tables->threads_by_tid, (uint32_t)tid) ?: new_thread(tables, tid);
}

static struct error *add_thread_row(struct tables *tables, struct thread_rows *thread,
				    const struct thread_rows *main, int32_t pid, int32_t tid)
{
	if (thread->id)
		return NULL;
	thread->id = ++tables->last_ids[THREAD];
	return CALL_SCRIPT(tables->callee, "thread_table", ID(thread->id), ID(HOST_MACHINE), ID(main->id),
			   SIGNED_VALUE(pid), SIGNED_VALUE(tid));
}

static struct error *add_comm_row(struct tables *tables, struct thread_rows *thread, const char *comm)
{
	const struct naming *naming = &thread->naming;

	if (!add_row(tables, (struct row){ COMM, { naming->serial } }, &thread->comm_id))
		return NULL;
	if (naming->is_exec || !thread->program_comm_id)
		thread->program_comm_id = thread->comm_id;
	return CALL_SCRIPT(tables->callee, "comm_table", ID(thread->comm_id), text_value(comm),
			   ID(thread->id), ID(naming->time), ID(naming->is_exec));
}

static struct error *add_comm_thread_row(struct tables *tables, uint64_t comm_id,
					 const struct thread_rows *thread)
{
	uint64_t id;

	if (!add_row(tables, (struct row){ COMM_THREAD, { comm_id, thread->id } }, &id))
		return NULL;
	return CALL_SCRIPT(tables->callee, "comm_thread_table", ID(id), ID(comm_id), ID(thread->id));
}

/* Rows refer to a thread, and to the name of the program that its process runs. */
static struct error *add_thread(struct tables *tables, const struct thread_view *view, uint64_t *thread_id,
				uint64_t *comm_id)
{
	struct thread_rows *main = thread_of(tables, view->pid), *thread = thread_of(tables, view->tid);

	TRY(add_thread_row(tables, main, main, view->pid, view->pid));
	TRY(add_comm_row(tables, main, view->process_comm));
	TRY(add_comm_thread_row(tables, main->program_comm_id, main));
	TRY(add_thread_row(tables, thread, main, view->pid, view->tid));
	TRY(add_comm_thread_row(tables, main->program_comm_id, thread));
	*thread_id = thread->id;
	*comm_id = main->program_comm_id;
	return add_comm_row(tables, thread, view->comm);
}

struct place_rows {
	uint64_t binary_id, symbol_id, offset;
};

static struct error *add_place(struct tables *tables, const struct script_place *shown,
			       struct place_rows *out)
{
	*out = (struct place_rows){ 0 };
	if (!shown || !shown->binary)
		return NULL;
	const struct frame *frame = &CONTAINER_OF(shown, const struct place, shown)->frame;
	struct row symbol = { SYMBOL,
			      { (uintptr_t)frame->binary,
				shown->symbol ? shown->symbol_start : shown->address,
				(uintptr_t)shown->symbol } };

	if (add_row(tables, (struct row){ BINARY, { (uintptr_t)frame->binary } }, &out->binary_id))
		TRY(CALL_SCRIPT(tables->callee, "dso_table", ID(out->binary_id), ID(HOST_MACHINE),
				text_value(binary_short_name(frame->binary)), text_value(shown->binary),
				text_value(shown->build_id)));
	out->offset = shown->symbol_offset;
	if (!add_row(tables, symbol, &out->symbol_id))
		return NULL;
	return CALL_SCRIPT(tables->callee, "symbol_table", ID(out->symbol_id), ID(out->binary_id),
			   ID(symbol.key[1]), ID(shown->symbol ? shown->symbol_end : shown->address),
			   ID(shown->binding), text_value(shown->symbol ?: "unknown"));
}

static struct error *add_path_row(struct tables *tables, uint64_t symbol_id, uint64_t address,
				  uint64_t *path_id)
{
	uint64_t parent_id = *path_id;

	if (!add_row(tables, (struct row){ CALL_PATH, { parent_id, symbol_id, address } }, path_id))
		return NULL;
	return CALL_SCRIPT(tables->callee, "call_path_table", ID(*path_id), ID(parent_id), ID(symbol_id),
			   ID(address));
}

static struct error *add_call_path(struct tables *tables, const struct script_sample *sample,
				   uint64_t *path_id)
{
	struct place_rows rows;

	*path_id = 0;
	if (!tables->wants_call_paths || !sample->stack_count)
		return NULL;
	TRY(add_path_row(tables, 0, 0, path_id));
	for (size_t i = sample->stack_count; i--;) {
		TRY(add_place(tables, sample->stack[i], &rows));
		TRY(add_path_row(tables, rows.symbol_id, rows.symbol_id ? 0 : sample->stack[i]->address,
				 path_id));
	}
	return NULL;
}

struct error *tables_add_sample(struct tables *tables, const struct item *item,
				const struct script_sample *given)
{
	const struct sample *sample = given->sample;
	uint64_t event_id, thread_id, comm_id, path_id;
	struct place_rows from, to;

	if (add_row(tables, (struct row){ EVENT, { item->event->index } }, &event_id))
		TRY(CALL_SCRIPT(tables->callee, "evsel_table", ID(event_id), text_value(item->event->name)));
	TRY(add_thread(tables, item->thread, &thread_id, &comm_id));
	TRY(add_place(tables, given->location, &from));
	TRY(add_call_path(tables, given, &path_id));
	TRY(add_place(tables, given->data_place, &to));
	return CALL_SCRIPT(tables->callee, "sample_table", ID(++tables->last_ids[SAMPLE]), ID(event_id),
			   ID(HOST_MACHINE), ID(thread_id), ID(comm_id), ID(from.binary_id),
			   ID(from.symbol_id), ID(from.offset), ID(sample->ip), ID(sample->time),
			   ID((int32_t)sample->cpu), ID(to.binary_id), ID(to.symbol_id), ID(to.offset),
			   ID(sample->address), ID(sample->period), ID(sample->weight),
			   ID(sample->transaction), ID(given->data_source), ID(0), ID(0), ID(path_id), ID(0),
			   ID(0), ID(0));
}

/* A switch on a whole CPU comes as two records, which each name their own thread. */
static struct error *add_switch(struct tables *tables, const struct item *item)
{
	bool is_out = item->record->misc & PERF_RECORD_MISC_SWITCH_OUT;
	bool is_preempted = is_out && item->record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
	uint64_t threads[2] = { 0 }, comms[2] = { 0 };

	TRY(add_thread(tables, item->thread, &threads[!is_out], &comms[!is_out]));
	return CALL_SCRIPT(tables->callee, "context_switch_table", ID(++tables->last_ids[SWITCH]),
			   ID(HOST_MACHINE), ID(item->sample.time), ID((int32_t)item->sample.cpu),
			   ID(threads[0]), ID(comms[0]), ID(threads[1]), ID(comms[1]),
			   ID(is_out | is_preempted << 1));
}

struct error *tables_add_record(struct tables *tables, const struct item *item)
{
	uint64_t time = item->sample.time == NO_TIME ? 0 : item->sample.time;
	struct comm_record comm;
	struct task_record task;

	switch (item->record->type) {
	case PERF_RECORD_COMM:
		TRY(comm_record_decode(item->record, &comm));
		thread_of(tables, comm.tid)->naming =
			(struct naming){ ++tables->namings, time, comm.is_exec };
		return NULL;
	case PERF_RECORD_FORK:
		TRY(task_record_decode(item->record, &task));
		new_thread(tables, task.tid)->naming.time = time;
		return NULL;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		return add_switch(tables, item);
	default:
		return NULL;
	}
}

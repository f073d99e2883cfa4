#include "replay/machine.h"

#include <stdio.h>
#include <sys/mman.h>

#include "base/clock.h"

static void process_release(struct process *process)
{
	if (!process || --process->references)
		return;
	address_space_release(process->space);
	jit_space_release(&process->jit);
	free(process);
}

static void view_destroy(void *object)
{
	struct thread_view *view = object;

	address_space_release(view->user);
	jit_space_release(&view->jit);
	address_space_release(view->kernel);
	free(view);
}

static void drop_view(struct machine *machine, struct thread *thread)
{
	if (thread->view)
		graveyard_add(machine->graveyard, view_destroy, TAKE(thread->view));
}

static void thread_destroy(struct machine *machine, struct thread *thread)
{
	if (!thread)
		return;
	drop_view(machine, thread);
	process_release(thread->process);
	free(thread);
}

static void forget(struct machine *machine, int32_t tid)
{
	machine->recent_threads[(uint32_t)tid % RECENT_THREADS] = NULL;
	thread_destroy(machine, hash_table_remove(&machine->threads, (uint32_t)tid));
}

static void set_name(struct machine *machine, struct thread *thread, const char *pooled)
{
	thread->comm = pooled;
	drop_view(machine, thread);
	if (thread->pid != thread->tid)
		return;
	thread->process->comm = pooled;
	thread->process->version = ++machine->next_id;
}

static void join_process(struct machine *machine, struct thread *thread)
{
	struct process *process;

	if (thread->pid == thread->tid || thread->pid == -1) {
		if (thread->process)
			return;
		process = NEW(struct process);
		process->comm = thread->comm;
	} else {
		process = machine_thread(machine, thread->pid, thread->pid)->process;
	}
	process->references++;
	process_release(thread->process);
	thread->process = process;
}

/* Without a pooled `comm` it is named by its id. Such names are never freed, so forks do without. */
static struct thread *add_thread(struct machine *machine, int32_t pid, int32_t tid, const char *comm)
{
	struct thread *thread = NEW(struct thread);
	char name[16];

	if (!comm)
		snprintf(name, sizeof(name), ":%d", tid);
	*thread = (struct thread){
		.pid = pid,
		.tid = tid,
		.number = machine->thread_count++,
		.comm = comm ?: string_pool_add_string(&machine->names, name),
	};
	join_process(machine, thread);
	hash_table_add(&machine->threads, (uint32_t)tid, thread);
	return thread;
}

struct thread *machine_thread(struct machine *machine, int32_t pid, int32_t tid)
{
	struct thread *thread = hash_table_get(&machine->threads, (uint32_t)tid);

	if (!thread)
		return add_thread(machine, pid, tid, NULL);
	if (thread->pid == -1 && pid != -1) {
		thread->pid = pid;
		drop_view(machine, thread);
		join_process(machine, thread);
	}
	return thread;
}

void machine_init(struct machine *machine, struct binary_store *binaries, struct graveyard *graveyard)
{
	machine->binaries = binaries;
	machine->graveyard = graveyard;
	/* No record ever names the idle task. */
	machine_rename(machine, &(struct comm_record){ .comm = "swapper" });
}

void machine_deinit(struct machine *machine)
{
	HASH_TABLE_FOR_EACH (slot, &machine->threads)
		thread_destroy(machine, slot->value);
	hash_table_deinit(&machine->threads);
	address_space_release(machine->kernel);
	guests_deinit(&machine->guests);
	string_pool_deinit(&machine->names);
}

static void set_space(struct machine *machine, struct process *process, struct address_space *space)
{
	process->space = space;
	process->version = ++machine->next_id;
	process->spaces_id = 0;
}

/* A forked worker goes on compiling into the memory that it inherited, and writes a map of its own. */
static void adopt_parents_code(struct machine *machine, struct process *process, int32_t pid)
{
	process->has_parents_code = false;
	if (!jit_map_exists(machine->binaries, pid, process->birth))
		return;
	struct binary *own = jit_map_binary(machine->binaries, pid, process->birth, NULL);
	struct mapping mapping = { 0 };

	for (const struct mapping *next; (next = address_space_next(process->space, mapping.end));) {
		mapping = *next;
		if (binary_kind(mapping.binary) != BINARY_JIT_MAP || mapping.binary == own)
			continue;
		mapping.binary = jit_map_binary(machine->binaries, pid, process->birth, mapping.binary);
		set_space(machine, process, address_space_map(process->space, mapping, &machine->next_id));
	}
}

const struct thread_view *machine_renew_view(struct machine *machine, struct thread *thread)
{
	struct process *process = thread->process;

	if (UNLIKELY(process->has_parents_code))
		adopt_parents_code(machine, process, thread->pid);
	if (thread->view && thread->view_version == process->version &&
	    thread->view->kernel == machine->kernel)
		return thread->view;
	if (!process->spaces_id || process->kernel_version != machine->kernel_version) {
		process->spaces_id = ++machine->next_id;
		process->kernel_version = machine->kernel_version;
	}
	struct thread_view view = {
		.pid = thread->pid,
		.tid = thread->tid,
		.number = thread->number,
		.comm = thread->comm,
		.process_comm = process->comm,
		.program = process->program,
		.user = address_space_retain(process->space),
		.kernel = address_space_retain(machine->kernel),
		.jit = jit_space_retain(process->jit),
		.guest_kernel = guests_kernel_space(&machine->guests, thread->pid, machine->binaries,
						    &machine->next_id),
		.holds_guest_code = binary_store_options(machine->binaries)->guest.code_is_in_host,
		.cgroup_namespace = thread->cgroup_namespace,
		.id = ++machine->next_id,
		.spaces_id = process->spaces_id,
		.kernel_version = machine->kernel_version,
	};

	drop_view(machine, thread);
	thread->view = copy_bytes(&view, sizeof(view));
	thread->view_version = process->version;
	return thread->view;
}

static void map_jit(struct machine *machine, struct process *process, struct mapping mapping)
{
	mapping.id = ++machine->next_id;
	jit_space_map(&process->jit, process, mapping);
	set_space(machine, process, process->space);
}

static void unmap_jit(struct machine *machine, struct process *process, uint64_t start, uint64_t end)
{
	if (process->jit.journal)
		map_jit(machine, process, (struct mapping){ start, end });
}

/* An exec keeps the old mappings: the kernel's side of it is sampled with the old user stack. */
void machine_rename(struct machine *machine, const struct comm_record *record)
{
	struct thread *thread = machine_thread(machine, record->pid, record->tid);

	if (record->is_exec) {
		if (thread->process->jit.journal)
			set_space(machine, thread->process, thread->process->space);
		jit_space_release(&thread->process->jit);
		thread->process->program = NULL;
		thread->process->has_anonymous_code = thread->process->has_parents_code = false;
		thread->process->birth = thread->process->birth ?: BORN_DURING_RECORDING;
	}
	thread->is_named = true;
	set_name(machine, thread, string_pool_add_string(&machine->names, record->comm));
}

void machine_fork(struct machine *machine, const struct task_record *record, bool copies_space)
{
	/* A parent in another process is an earlier holder of the tid, whose EXIT was lost. */
	if (machine_thread(machine, record->parent_pid, record->parent_tid)->pid != record->parent_pid)
		forget(machine, record->parent_tid);
	const struct thread *parent = machine_thread(machine, record->parent_pid, record->parent_tid);
	const char *comm = parent->is_named ? parent->comm : NULL;
	struct address_space *space = address_space_retain(parent->process->space);
	struct jit_space jit = jit_space_retain(parent->process->jit);
	struct binary *program = parent->process->program;
	bool has_anonymous_code = parent->process->has_anonymous_code;

	forget(machine, record->tid);
	struct thread *thread = add_thread(machine, record->pid, record->tid, comm);

	if (copies_space && record->pid != record->parent_pid)
		thread->process->birth = record->time;
	thread->is_named = comm;
	if (comm)
		set_name(machine, thread, comm);
	if (copies_space && record->pid != record->parent_pid && !thread->process->space &&
	    !thread->process->jit.journal) {
		thread->process->jit = jit_space_retain(jit);
		thread->process->program = program;
		thread->process->has_anonymous_code = thread->process->has_parents_code = has_anonymous_code;
		set_space(machine, thread->process, TAKE(space));
	}
	address_space_release(space);
	jit_space_release(&jit);
}

void machine_enter_cgroup_namespace(struct machine *machine, int32_t pid, int32_t tid, uint64_t id)
{
	struct thread *thread = machine_thread(machine, pid, tid);

	thread->cgroup_namespace = id;
	drop_view(machine, thread);
}

/* NULL if its id has been used again. */
static struct thread *find_exited(const struct machine *machine, struct exited_thread exited)
{
	struct thread *thread = hash_table_get(&machine->threads, (uint32_t)exited.tid);

	return thread && thread->number == exited.number ? thread : NULL;
}

/* What follows an EXIT for long is the kernel freeing the process's memory, and those samples have no user address. */
static void empty_exited_processes(struct machine *machine, uint64_t now)
{
	enum { LEAST_LATER_EXITS = 128 };
	const uint64_t least_time = 100 * NANOSECONDS_PER_MILLISECOND;

	if (machine->exit_count - machine->emptied_count > REMEMBERED_EXITS)
		machine->emptied_count = machine->exit_count - REMEMBERED_EXITS;
	for (; machine->exit_count - machine->emptied_count > LEAST_LATER_EXITS; machine->emptied_count++) {
		struct exited_thread exited = machine->exits[machine->emptied_count % REMEMBERED_EXITS];

		if (now < exited.time || now - exited.time < least_time)
			return;
		struct thread *thread = find_exited(machine, exited);

		if (!thread || thread->process->references > 1)
			continue;
		drop_view(machine, thread);
		address_space_release(thread->process->space);
		set_space(machine, thread->process, NULL);
	}
}

void machine_exit(struct machine *machine, const struct task_record *record)
{
	const struct thread *thread = hash_table_get(&machine->threads, (uint32_t)record->tid);
	struct exited_thread *slot = &machine->exits[machine->exit_count % REMEMBERED_EXITS];

	if (!thread || !thread->tid)
		return;
	struct exited_thread oldest = *slot;

	*slot = (struct exited_thread){ thread->tid, thread->number, record->time };
	machine->exit_count++;
	empty_exited_processes(machine, record->time);
	thread = machine->exit_count > REMEMBERED_EXITS ? find_exited(machine, oldest) : NULL;
	/* Threads find their process through its main thread, so that stays while it has others. */
	if (thread && (thread->pid != thread->tid || thread->process->references == 1))
		forget(machine, oldest.tid);
}

void machine_map(struct machine *machine, struct process *process, struct mapping mapping)
{
	if (!process->program && binary_kind(mapping.binary) == BINARY_FILE)
		process->program = mapping.binary;
	process->has_anonymous_code |= binary_kind(mapping.binary) == BINARY_JIT_MAP;
	/* Some runtimes keep their code in a memory file. Any other file shows that the code is gone. */
	if (UNLIKELY(process->jit.journal) && binary_kind(mapping.binary) == BINARY_FILE &&
	    !text_ends_with(binary_name(mapping.binary), " (deleted)"))
		unmap_jit(machine, process, mapping.start, mapping.end);
	set_space(machine, process, address_space_map(process->space, mapping, &machine->next_id));
}

void machine_change_jit(struct machine *machine, const struct jit_change *change)
{
	struct process *process = machine_thread(machine, change->pid, change->pid)->process;

	if (!change->code) {
		unmap_jit(machine, process, change->address, change->address + change->size);
		return;
	}
	struct mapping mapping = {
		.start = change->address,
		.end = change->address + change->size,
		.page_offset = change->code->offset,
		.binary = change->binary,
		.protection = PROT_READ | PROT_EXEC,
	};

	if (change->old_address)
		unmap_jit(machine, process, change->old_address, change->old_address + change->size);
	map_jit(machine, process, mapping);
}

void machine_map_kernel(struct machine *machine, struct mapping mapping)
{
	machine->kernel = address_space_map(machine->kernel, mapping, &machine->next_id);
	machine->kernel_version++;
}

void machine_unmap_kernel(struct machine *machine, uint64_t start, uint64_t end)
{
	machine->kernel = address_space_unmap(machine->kernel, start, end, &machine->next_id);
	machine->kernel_version++;
}

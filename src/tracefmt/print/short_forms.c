/*
 * The forms that a perf with libtraceevent's plug-ins prints in place of the kernel's. They are print
 * formats like any other. Kernels differ in their fields, so the first that compiles is taken.
 */
#include <fnmatch.h>

#include "base/text.h"
#include "tracefmt/print/program.h"

static const struct short_form {
	const char *system, *name_pattern, *text;
	bool is_prefix; /* the kernel's form follows */
} short_forms[] = {
	{ "sched", "sched_switch",
	  "\"%s:%d [%d] %s ==> %s:%d [%d]\", REC->prev_comm, REC->prev_pid, REC->prev_prio, "
	  "__as_printed(prev_state), REC->next_comm, REC->next_pid, REC->next_prio" },
	{ "sched", "sched_wakeup*",
	  "\"%s:%d [%d] success=%d CPU:%03d\", REC->comm, REC->pid, REC->prio, REC->success, REC->target_cpu" },
	{ "sched", "sched_wakeup*",
	  "\"%s:%d [%d] CPU:%03d\", REC->comm, REC->pid, REC->prio, REC->target_cpu" },
	{ "kmem", "k[mf]*", "\"(%pS) \", REC->call_site", true },
	{ "timer", "hrtimer_start",
	  "\"hrtimer=%p function=%ps/0x0 expires=%llu softexpires=%llu\", REC->hrtimer, REC->function, "
	  "REC->expires, REC->softexpires" },
	{ "timer", "hrtimer_expire_entry",
	  "\"hrtimer=%p now=%llu function=%ps/0x0\", REC->hrtimer, REC->now, REC->function" },
	{ "kvm", "kvm_exit",
	  "\"reason %s rip 0x%lx info %llx %llx\", __as_printed(exit_reason), REC->guest_rip, REC->info1, "
	  "REC->info2" },
};

static const struct print_program *join(struct arena *arena, const struct print_program *first,
					const struct print_program *second)
{
	size_t count = first->step_count + second->step_count;
	struct print_step *steps = ARENA_NEW_ARRAY(arena, struct print_step, count);

	memcpy(steps, first->steps, first->step_count * sizeof(*steps));
	memcpy(steps + first->step_count, second->steps, second->step_count * sizeof(*steps));
	return arena_copy(arena, &(struct print_program){ steps, count }, sizeof(struct print_program));
}

const struct print_program *print_program_compile_short_form(struct arena *arena,
							     const struct trace_format *format)
{
	for (const struct short_form *form = short_forms; form < short_forms + COUNT_OF(short_forms);
	     form++) {
		const struct trace_name_table *unused_tables;

		if (!text_equal(form->system, format->system) || fnmatch(form->name_pattern, format->name, 0))
			continue;

		const struct print_program *program =
			print_program_compile(arena, format, form->text, &unused_tables);

		if (program && !form->is_prefix)
			return program;
		if (program && format->program)
			return join(arena, program, format->program);
	}
	return NULL;
}

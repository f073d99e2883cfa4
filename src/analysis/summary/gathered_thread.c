#include "analysis/summary/gathered_thread.h"

static void drop_part(uint64_t *time, uint64_t own, uint64_t *repeated)
{
	uint64_t part = MINIMUM(*repeated, excess(*time, own));

	*time -= part;
	*repeated -= part;
}

void gathered_thread_drop_repeated(struct gathered_thread *thread)
{
	drop_part(&thread->sums.cpu, thread->at_exit.cpu, &thread->repeated.cpu);
	drop_part(&thread->sums.user, thread->at_exit.user, &thread->repeated.user);
	drop_part(&thread->sums.system, thread->at_exit.system, &thread->repeated.system);
}

/* Every other thread has sent its EXIT by now. From here on, the main id's times are those of its heir. */
void gathered_thread_take_over(struct gathered_thread *main_thread, uint64_t time)
{
	for (struct gathered_thread *heir = TAKE(main_thread->next_thread); heir; heir = heir->next_thread) {
		if (heir->end_time)
			continue;
		heir->end_time = time;
		main_thread->repeated.cpu += heir->sums.cpu;
		main_thread->repeated.user += heir->sums.user;
		main_thread->repeated.system += heir->sums.system;
		heir->is_heir = true;
	}
	main_thread->end_time = 0;
	main_thread->time_before_heir = main_thread->at_exit.cpu;
	main_thread->has_heir = true;
	gathered_thread_drop_repeated(main_thread);
}

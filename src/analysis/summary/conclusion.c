/* From the sums to the figures, and how sure each is. */
#include <math.h>

#include "analysis/summary/core_kinds.h"
#include "analysis/summary/gatherer.h"
#include "analysis/summary/thread_times.h"
#include "replay/filter.h"

/* A process, or the chosen threads, taken together. */
struct group {
	struct sums sums;
	uint64_t start_time, end_time;
	size_t thread_count, seen_count; /* those chosen, and all */
	bool is_estimated;
	uint64_t user_time, unsplit_time;
	bool *lacks_count; /* by event */
};

struct conclusion {
	const struct gatherer *gatherer;
	struct summary *summary;
	struct run_split split;
	struct polled_times polled; /* the sums over the intervals */
	uint64_t *assigned; /* by event: the counts that belong to a known thread or process */
	struct group *processes; /* by the number of the main thread */
	struct group chosen;
};

/* An event that shared the PMU is scaled up to the time that it should have run. */
static struct amount scaled_count(uint64_t count, struct event_sums timing, enum certainty certainty)
{
	if (timing.ran >= timing.should_run - timing.should_run / 100)
		return (struct amount){ count, certainty };
	return (struct amount){ prorated(count, timing.should_run, timing.ran),
				timing.ran ? AMOUNT_ESTIMATED : AMOUNT_UNKNOWN };
}

/* `lacks_count` is NULL for sums over all threads, which have their own running times. */
static struct figures event_figures_of(const struct conclusion *conclusion, const struct sums *sums,
				       const bool *lacks_count)
{
	const struct gatherer *gatherer = conclusion->gatherer;
	struct figures figures = { .events =
					   ARENA_NEW_ARRAY(&conclusion->summary->arena, struct event_figures,
							   conclusion->summary->events.count + 1) };
	struct event_figures *next = figures.events;

	for (size_t i = 0; i < gatherer->events.count; i++) {
		struct event_sums own = sums_get_event(sums, i);

		if (gatherer->events.items[i].is_hidden)
			continue;
		*next = (struct event_figures){ own.samples, own.sampled,
						.standard_error = sqrt(own.variance) };
		if (gatherer->events.items[i].has_counter && !(lacks_count && lacks_count[i]))
			next->counted_total = scaled_count(
				own.counted, lacks_count ? sums_get_event(&gatherer->whole, i) : own,
				sums->is_spread ? AMOUNT_ESTIMATED : AMOUNT_EXACT);
		/* A counter of whole CPUs should run also while they are idle. */
		if (!lacks_count && gatherer->scope != SCOPE_SYSTEM)
			next->cpu_where_counted =
				(struct amount){ own.should_run, next->counted_total.certainty };
		figures.samples += next++->samples;
	}
	summary_join_figures(conclusion->summary, &figures);
	return figures;
}

static void set_times(struct figures *figures, struct amount cpu, uint64_t user, enum certainty split)
{
	figures->cpu = cpu;
	figures->user = (struct amount){ MINIMUM(user, cpu.value), MINIMUM(split, cpu.certainty) };
	figures->system = (struct amount){ cpu.value - figures->user.value, figures->user.certainty };
}

/* For a recording without totals. */
static void derive_times(const struct gatherer *gatherer, const struct sums *sums, struct figures *figures)
{
	const struct event *clock = gatherer->clock;
	bool sees_user = clock && !clock->attribute.exclude_user,
	     sees_system = clock && !clock->attribute.exclude_kernel;

	if (sees_user)
		figures->user = (struct amount){ sums->sampled_user, AMOUNT_ESTIMATED };
	if (sees_system)
		figures->system = (struct amount){ sums->sampled_system, AMOUNT_ESTIMATED };
	if (sees_user && sees_system)
		figures->cpu = (struct amount){ sums->sampled_user + sums->sampled_system, AMOUNT_ESTIMATED };
	else if (gatherer->has_switches)
		figures->cpu = (struct amount){ sums->switched_cpu, AMOUNT_ESTIMATED };
}

static enum certainty certainty_of_split(const struct sums *sums, uint64_t unsplit)
{
	return unsplit > sums->cpu / 10 ? AMOUNT_UNKNOWN :
	       is_split_by_polls(sums)	? AMOUNT_EXACT :
					  AMOUNT_ESTIMATED;
}

static struct figures figures_of_group(const struct conclusion *conclusion, const struct group *group)
{
	const struct gatherer *gatherer = conclusion->gatherer;
	struct figures figures = event_figures_of(conclusion, &group->sums, group->lacks_count);

	figures.wall = (struct amount){ excess(group->end_time, group->start_time),
					gatherer->scope	   ? AMOUNT_EXACT :
					gatherer->end_time ? AMOUNT_ESTIMATED :
							     AMOUNT_UNKNOWN };
	if (gatherer->scope)
		set_times(&figures,
			  (struct amount){ group->sums.cpu,
					   group->is_estimated ? AMOUNT_ESTIMATED : AMOUNT_EXACT },
			  group->user_time, certainty_of_split(&group->sums, group->unsplit_time));
	else
		derive_times(gatherer, &group->sums, &figures);
	return figures;
}

static struct figures figures_of_run(const struct conclusion *conclusion)
{
	const struct gatherer *gatherer = conclusion->gatherer;
	const struct sums *sums = &gatherer->whole;
	struct figures figures = event_figures_of(conclusion, sums, NULL);

	if (!gatherer->scope) {
		figures.wall = (struct amount){ gatherer->end_time - gatherer->start_time,
						gatherer->end_time ? AMOUNT_ESTIMATED : AMOUNT_UNKNOWN };
		derive_times(gatherer, sums, &figures);
		return figures;
	}
	figures.wall = (struct amount){ sums->wall, AMOUNT_EXACT };
	if (gatherer->has_usage)
		set_times(&figures,
			  (struct amount){ gatherer->used_user + gatherer->used_system, AMOUNT_EXACT },
			  gatherer->used_user, AMOUNT_EXACT);
	else if (gatherer->scope == SCOPE_SYSTEM ||
		 (is_split_by_polls(sums) && sums->user + sums->system <= sums->cpu + sums->cpu / 20))
		set_times(&figures, (struct amount){ sums->cpu, AMOUNT_EXACT },
			  prorated(sums->cpu, sums->user, sums->user + sums->system), AMOUNT_EXACT);
	else
		set_times(&figures, (struct amount){ sums->cpu, AMOUNT_EXACT }, conclusion->split.user,
			  MINIMUM(certainty_of_split(sums, conclusion->split.unsplit), AMOUNT_ESTIMATED));
	return figures;
}

static void find_what_is_left(struct conclusion *conclusion)
{
	const struct gatherer *gatherer = conclusion->gatherer;
	struct sums all = { 0 };

	VECTOR_FOR_EACH (thread, &gatherer->threads) {
		sums_add(&all, &(*thread)->sums);
		sums_add(&all, &(*thread)->unassigned);
	}
	for (size_t i = 0; i < gatherer->events.count; i++)
		conclusion->assigned[i] = sums_get_event(&all, i).counted;
	sums_deinit(&all);
}

/* A thread without a count of its own counted nothing, if the others' counts make up the whole. */
static bool thread_lacks_count(const struct conclusion *conclusion, const struct gathered_thread *thread,
			       size_t event)
{
	const struct gatherer *gatherer = conclusion->gatherer;

	if (sums_get_event(&thread->sums, event).has_count)
		return false;
	return gatherer->scope == SCOPE_SYSTEM ||
	       sums_get_event(&thread->main_thread->unassigned, event).has_count ||
	       conclusion->assigned[event] < sums_get_event(&gatherer->whole, event).counted;
}

static struct group group_of_thread(const struct conclusion *conclusion, const struct gathered_thread *thread)
{
	const struct gatherer *gatherer = conclusion->gatherer;
	struct group group = {
		.sums = thread->sums,
		.start_time = MAXIMUM(thread->start_time, gatherer->start_time),
		.end_time = thread->end_time ?: gatherer->end_time,
		.thread_count = 1,
		.is_estimated = thread->is_estimated,
		.user_time = thread->user_time,
		.unsplit_time = thread->unsplit_time,
		.lacks_count = ARENA_NEW_ARRAY(&conclusion->summary->arena, bool, gatherer->events.count),
	};

	for (size_t i = 0; i < gatherer->events.count; i++)
		group.lacks_count[i] = thread_lacks_count(conclusion, thread, i);
	return group;
}

static void join(const struct conclusion *conclusion, struct group *group, const struct group *more)
{
	size_t events = conclusion->gatherer->events.count;

	if (!group->thread_count) {
		group->lacks_count = ARENA_NEW_ARRAY(&conclusion->summary->arena, bool, events);
		group->start_time = more->start_time;
	}
	sums_add(&group->sums, &more->sums);
	group->start_time = MINIMUM(group->start_time, more->start_time);
	group->end_time = MAXIMUM(group->end_time, more->end_time);
	group->thread_count += more->thread_count;
	group->is_estimated |= more->is_estimated;
	group->user_time += more->user_time;
	group->unsplit_time += more->unsplit_time;
	for (size_t i = 0; i < events; i++)
		group->lacks_count[i] |= more->lacks_count[i];
}

static const char *name_of(const struct gathered_thread *thread)
{
	return thread->comm ?: thread->main_thread->comm ?: "";
}

/* Leaves out threads that slept throughout, and children that the events did not follow. */
static bool took_part(const struct gatherer *gatherer, const struct gathered_thread *thread)
{
	bool is_followed =
		gatherer->scope == SCOPE_SYSTEM || gatherer->recording->events.items[0]->attribute.inherit;

	return thread->sums.events.count || thread->unassigned.events.count || thread->sums.cpu ||
	       thread->sums.switched_cpu || (thread->start_time && is_followed);
}

static bool is_chosen(const struct gatherer *gatherer, const struct gathered_thread *thread)
{
	struct filter filter = { .processes = gatherer->options->processes };

	return filter_accepts_thread(&filter, thread->pid, thread->tid, name_of(thread),
				     name_of(thread->main_thread));
}

static int compare_tasks(const void *left, const void *right)
{
	const struct summary_task *a = left, *b = right;

	return COMPARE(b->figures.cpu.value, a->figures.cpu.value)     ?:
		       COMPARE(b->figures.samples, a->figures.samples) ?:
		       COMPARE(a->pid, b->pid)			       ?:
									 COMPARE(a->tid, b->tid);
}

static void list_threads(struct conclusion *conclusion)
{
	const struct gatherer *gatherer = conclusion->gatherer;
	struct summary *summary = conclusion->summary;

	VECTOR_FOR_EACH (slot, &gatherer->threads) {
		const struct gathered_thread *thread = *slot;
		struct group *process = &conclusion->processes[thread->main_thread->number];

		if (!took_part(gatherer, thread))
			continue;
		process->seen_count++;
		if (!is_chosen(gatherer, thread)) {
			summary->is_narrowed = true;
			continue;
		}

		struct group own = group_of_thread(conclusion, thread);
		join(conclusion, process, &own);
		/* No poll falls on the very moment of the exec. */
		own.is_estimated |= thread->has_heir || thread->is_heir;
		VECTOR_PUSH(&summary->threads,
			    (struct summary_task){ thread->pid, thread->tid, name_of(thread), 1,
						   figures_of_group(conclusion, &own) });
	}
	VECTOR_SORT(&summary->threads, compare_tasks);
}

static void list_processes(struct conclusion *conclusion)
{
	const struct gatherer *gatherer = conclusion->gatherer;
	struct summary *summary = conclusion->summary;

	VECTOR_FOR_EACH (slot, &gatherer->threads) {
		const struct gathered_thread *main_thread = *slot;
		struct group *process = &conclusion->processes[main_thread->number];

		if (!process->thread_count)
			continue;
		if (process->thread_count == process->seen_count) {
			sums_add(&process->sums, &main_thread->unassigned);
			for (size_t i = 0; i < gatherer->events.count; i++)
				process->lacks_count[i] &=
					!sums_get_event(&main_thread->unassigned, i).has_count;
		}
		/* However its threads' times were found, a process that has all of the run's has the right one. */
		if (process->thread_count == summary->threads.count && !summary->is_narrowed &&
		    gatherer->scope != SCOPE_SYSTEM && conclusion->split.adds_up)
			process->is_estimated = false;
		join(conclusion, &conclusion->chosen, process);
		VECTOR_PUSH(&summary->processes,
			    (struct summary_task){ main_thread->pid, main_thread->pid, name_of(main_thread),
						   process->thread_count,
						   figures_of_group(conclusion, process),
						   main_thread->peak_memory });
		sums_deinit(&process->sums);
	}
	VECTOR_SORT(&summary->processes, compare_tasks);
}

/* By interval, for the chosen threads. The caller frees them. */
static struct sums *narrowed_intervals(const struct gatherer *gatherer)
{
	struct sums *intervals = NEW_ARRAY(struct sums, gatherer->intervals.count);

	VECTOR_FOR_EACH (thread, &gatherer->threads)
		if (is_chosen(gatherer, *thread))
			HASH_TABLE_FOR_EACH (slot, &(*thread)->intervals)
				sums_add(&intervals[slot->key], slot->value);
	return intervals;
}

/* `before` is the CPU time of the earlier intervals. All are scaled so that they add up to the whole. */
static void set_interval_times(const struct conclusion *conclusion, const struct sums *sums, uint64_t before,
			       struct figures *figures)
{
	const struct figures *whole = &conclusion->summary->whole;
	bool is_narrowed = conclusion->summary->is_narrowed;
	uint64_t measured = is_narrowed ? MAXIMUM(whole->cpu.value, conclusion->polled.cpu) :
					  conclusion->polled.cpu,
		 polled = sums->user + sums->system;
	struct amount cpu = { prorated(whole->cpu.value, before + sums->cpu, measured) -
				      prorated(whole->cpu.value, before, measured),
			      is_narrowed || sums->is_spread ? AMOUNT_ESTIMATED : AMOUNT_EXACT };

	const struct polled_times *all = &conclusion->polled;
	uint64_t unpolled = excess(whole->cpu.value, all->user + all->system);
	enum certainty split =
		is_split_by_polls(sums) ? AMOUNT_EXACT : MINIMUM(whole->user.certainty, AMOUNT_ESTIMATED);

	/* What the polls miss is mostly other threads than those that they see. */
	if (!is_split_by_polls(sums) && unpolled > whole->cpu.value / 20)
		set_times(figures, cpu,
			  sums->user + prorated(excess(cpu.value, polled),
						MINIMUM(excess(whole->user.value, all->user), unpolled),
						unpolled),
			  split);
	else if (polled && polled >= sums->cpu / 2)
		set_times(figures, cpu, prorated(cpu.value, sums->user, polled), split);
	else
		set_times(figures, cpu, prorated(cpu.value, whole->user.value, whole->cpu.value), split);
}

static void list_intervals(struct conclusion *conclusion)
{
	const struct gatherer *gatherer = conclusion->gatherer;
	struct summary *summary = conclusion->summary;
	AUTO_FREE struct sums *narrowed = summary->is_narrowed ? narrowed_intervals(gatherer) : NULL;
	AUTO_FREE bool *all_lack_counts =
		memset(allocate(gatherer->events.count), true, gatherer->events.count);
	uint64_t length = gatherer->options->interval, cpu_before = 0;

	for (size_t i = 0; i < gatherer->intervals.count; i++) {
		const struct sums *sums = narrowed ? &narrowed[i] : &gatherer->intervals.items[i];

		conclusion->polled.cpu += sums->cpu;
		conclusion->polled.user += sums->user;
		conclusion->polled.system += sums->system;
	}
	for (size_t i = 0; i < gatherer->intervals.count; i++) {
		const struct sums *all = &gatherer->intervals.items[i], *sums = narrowed ? &narrowed[i] : all;
		struct summary_interval interval = { i * length, all->lost,
						     event_figures_of(conclusion, sums,
								      narrowed ? all_lack_counts : NULL) };

		interval.figures.wall =
			(struct amount){ MINIMUM(length,
						 gatherer->end_time - gatherer->start_time - interval.start),
					 AMOUNT_EXACT };
		if (gatherer->scope)
			set_interval_times(conclusion, sums, cpu_before, &interval.figures);
		else
			derive_times(gatherer, sums, &interval.figures);
		cpu_before += sums->cpu;
		VECTOR_PUSH(&summary->intervals, interval);
		if (narrowed)
			sums_deinit(&narrowed[i]);
	}
}

static struct error *no_such_process(const struct gatherer *gatherer)
{
	const char *wanted = gatherer->options->processes.items[0];
	CLEANUP(hash_table_deinit) struct hash_table seen = { 0 };
	AUTO_STRING_LIST names = { 0 };

	VECTOR_FOR_EACH (thread, &gatherer->threads)
		if (!hash_table_put(&seen, (uintptr_t)name_of(*thread), *thread))
			string_list_add(&names, name_of(*thread));
	return error_suggest(
		error_create("%s has no process '%s' that ran", gatherer->recording->name, wanted), wanted,
		&names);
}

struct error *gatherer_conclude(struct gatherer *gatherer, struct summary *out)
{
	gatherer_take_waiting_rows(gatherer, UINT64_MAX);

	AUTO_FREE uint64_t *assigned = NEW_ARRAY(uint64_t, gatherer->events.count);
	AUTO_FREE struct group *processes = NEW_ARRAY(struct group, gatherer->threads.count + 1);
	struct conclusion conclusion = { gatherer, out, .assigned = assigned, .processes = processes };

	*out = (struct summary){ .scope = gatherer->scope,
				 .lost = MAXIMUM(gatherer->whole.lost, gatherer->lost_samples) };
	VECTOR_FOR_EACH (event, &gatherer->events)
		if (!event->is_hidden)
			VECTOR_PUSH(&out->events, event->description);
	summary_add_joined_events(out);
	conclusion.split = thread_times_settle(gatherer);
	find_what_is_left(&conclusion);
	list_threads(&conclusion);
	list_processes(&conclusion);
	if (gatherer->options->processes.count && !out->threads.count)
		return no_such_process(gatherer);
	out->whole = out->is_narrowed ? figures_of_group(&conclusion, &conclusion.chosen) :
					figures_of_run(&conclusion);
	sums_deinit(&conclusion.chosen.sums);
	if (gatherer->has_switches && !out->is_narrowed) {
		out->busy_time = gatherer->busy_time;
		out->serial_time = gatherer->serial_time;
	}
	list_intervals(&conclusion);
	return NULL;
}

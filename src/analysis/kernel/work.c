#include "analysis/kernel/work.h"

#include <inttypes.h>

#include "analysis/kernel/places.h"
#include "analysis/sched/stacks.h"

enum { ID, DETAIL };

static const struct hit_rule interrupt_rules[] = {
	{ "irq", "irq_handler_entry", WORK_KIND(WORK_INTERRUPT, WORK_ENTERS), { "irq", "name" } },
	{ "irq", "irq_handler_exit", WORK_KIND(WORK_INTERRUPT, WORK_EXITS), { "irq" } },
	{ NULL },
};

static const struct hit_rule soft_interrupt_rules[] = {
	{ "irq", "softirq_entry", WORK_KIND(WORK_SOFT_INTERRUPT, WORK_ENTERS), { "vec" } },
	{ "irq", "softirq_exit", WORK_KIND(WORK_SOFT_INTERRUPT, WORK_EXITS), { "vec" } },
	{ "irq", "softirq_raise", WORK_KIND(WORK_SOFT_INTERRUPT, WORK_RAISED), { "vec" } },
	{ NULL },
};

static const struct hit_rule queue_rules[] = {
	{ "workqueue",
	  "workqueue_execute_start",
	  WORK_KIND(WORK_QUEUE, WORK_ENTERS),
	  { "work", "function" } },
	{ "workqueue", "workqueue_execute_end", WORK_KIND(WORK_QUEUE, WORK_EXITS), { "work" } },
	{ "workqueue", "workqueue_activate_work", WORK_KIND(WORK_QUEUE, WORK_RAISED), { "work" } },
	{ NULL },
};

static const struct hit_rule scheduler_rules[] = {
	{ "sched",
	  "sched_switch",
	  WORK_KIND(WORK_SCHEDULER, WORK_ENTERS),
	  { "prev_pid", "prev_comm", "next_pid" } },
	{ NULL },
};

const struct work_family_description work_families[WORK_FAMILY_COUNT] = {
	{ "irq", interrupt_rules },
	{ "softirq", soft_interrupt_rules },
	{ "workqueue", queue_rules },
	{ "sched", scheduler_rules },
};

const struct figure_name work_runtime_names[] = {
	{ "runtime", WORK_TOTAL },
	{ "max", WORK_LONGEST },
	{ "count", WORK_COUNT },
	{ NULL },
};
const struct figure_name work_delay_names[] = {
	{ "avg", WORK_AVERAGE },
	{ "max", WORK_LONGEST },
	{ "count", WORK_COUNT },
	{ NULL },
};

/*
 * Where the steps of a piece of work meet. Interrupts stay on their CPU. A queue's item may be raised on one CPU,
 * enter on a second and exit on a third, so its address joins the first two steps, and its worker the last two.
 */
enum slot_kind {
	BY_INTERRUPT = WORK_INTERRUPT,
	BY_VECTOR = WORK_SOFT_INTERRUPT,
	BY_ITEM = WORK_QUEUE,
	BY_WORKER
};

struct work_slot {
	struct work_run run;
	uint64_t raised_at;
	uint32_t losses_when_raised, losses_when_entered;
	bool is_raised, is_raised_on_wanted_cpu, is_running;
};

static inline struct work_slot *find_slot(struct works *works, enum slot_kind kind, const struct hit *hit)
{
	/* An item is aligned, and the other keys are odd. Tasks without an id of their own stay on their CPU. */
	uint64_t owner = kind == BY_WORKER ? hit->thread->number : hit->values[ID];
	uint32_t cpu = kind == BY_WORKER && hit->thread->tid > 0 ? 0 : hit->cpu;
	uint64_t key = kind == BY_ITEM ? owner & ~UINT64_C(1) : owner << 32 | cpu << 3 | kind << 1 | 1;
	struct work_slot *slot = hash_table_get(&works->slots, key);

	if (UNLIKELY(!slot))
		hash_table_add(&works->slots, key, slot = ARENA_NEW(&works->arena, struct work_slot));
	return slot;
}

static inline uint32_t losses_of(const struct works *works, enum work_family family, const struct hit *hit)
{
	return works->losses[family == WORK_QUEUE ? HIT_MOST_CPUS : hit->cpu];
}

static inline bool is_wanted_cpu(const struct works *works, uint32_t cpu)
{
	return !works->options->cpus.count || number_ranges_contain(&works->options->cpus, cpu);
}

static void name_work(struct works *works, struct work *work, enum work_family family, const struct hit *hit)
{
	uint64_t id = hit->values[ID];
	AUTO_BUFFER name = { 0 };
	AUTO_BUFFER label = { 0 };

	if (family == WORK_INTERRUPT) {
		buffer_add(&name, hit_text(hit, DETAIL).data, hit_text(hit, DETAIL).size);
		buffer_printf(&label, "%s:%" PRIu64, buffer_string(&name), id);
	} else if (family == WORK_QUEUE) {
		buffer_add_string(&name,
				  kernel_function_at(hit->thread, work->function, works->notes).name ?: "");
		if (name.size)
			buffer_printf(&label, "(w)%s", buffer_string(&name));
		else
			buffer_printf(&label, "(w)0x%" PRIx64, id);
	} else {
		/* A vector that the format does not name is printed as a number. */
		if (hit_describe(&works->reader, hit, ID, &name) && buffer_string(&name)[0] <= '9')
			name.size = 0;
		buffer_printf(&label, "(s)%s%s%" PRIu64, buffer_string(&name), name.size ? ":" : "", id);
	}
	if (name.size || family == WORK_INTERRUPT)
		work->name = string_pool_add_string(&works->names, buffer_string(&name));
	work->label = string_pool_add_string(&works->names, buffer_string(&label));
	work->is_wanted = is_wanted_cpu(works, hit->cpu) &&
			  (!works->options->name || text_equal(works->options->name, buffer_string(&name)));
}

/* Devices can share an interrupt, and an item's memory can serve another function later. */
static inline bool is_entered_by(const void *value, const void *wanted)
{
	const struct work *work = value;
	const struct hit *hit = wanted;

	if (work->figures[WORK_ID] != hit->values[ID] || work->figures[WORK_CPU] != hit->cpu ||
	    work->figures[WORK_FAMILY] != work_family_of(hit))
		return false;
	if (work_family_of(hit) != WORK_INTERRUPT)
		return work_family_of(hit) != WORK_QUEUE || work->function == hit->values[DETAIL];

	struct span name = hit_text(hit, DETAIL);

	return pooled_length(work->name) == name.size && memcmp(work->name, name.data, name.size) == 0;
}

static struct work *find_work(struct works *works, enum work_family family, const struct hit *hit)
{
	uint64_t function = family == WORK_QUEUE ? hit->values[DETAIL] : 0;
	uint64_t hash = hash_combine(hash_combine(hit->cpu * 4 + family, hit->values[ID]), function);

	if (family == WORK_INTERRUPT)
		hash = hash_bytes(hash, hit_text(hit, DETAIL).data, hit_text(hit, DETAIL).size);

	struct work *work = hash_table_find(&works->by_identity, hash, is_entered_by, hit);

	if (work)
		return work;
	work = ARENA_NEW(&works->arena, struct work);
	*work = (struct work){ .figures = { [WORK_FAMILY] = family,
					    [WORK_CPU] = hit->cpu,
					    [WORK_ID] = hit->values[ID],
					    [WORK_APPEARANCE] = works->rows.count },
			       .function = function };
	name_work(works, work, family, hit);
	hash_table_add(&works->by_identity, hash, work);
	VECTOR_PUSH(&works->rows, work);
	return work;
}

static inline void count_duration(struct work *work, uint64_t start, uint64_t duration)
{
	work->figures[WORK_TOTAL] += duration;
	if (!work->figures[WORK_COUNT]++ || duration > work->figures[WORK_LONGEST]) {
		work->figures[WORK_LONGEST] = duration;
		work->longest_start = start;
	}
}

static inline void widen_span(struct works *works, const struct hit *hit)
{
	works->first_time = MINIMUM(works->first_time, hit->time);
	works->last_time = MAXIMUM(works->last_time, hit->time);
}

/* For an event that does not name its work: that of the slot's last entry is the best guess. */
static bool has_wanted_name(const struct works *works, const struct work_slot *slot)
{
	return !works->options->name || (slot->run.work && slot->run.work->is_wanted);
}

static inline void skip_raise(struct works *works, const struct work_slot *slot)
{
	if (slot->is_raised && works->options->measures_delays && slot->is_raised_on_wanted_cpu)
		works->skipped[WORK_RAISED] += has_wanted_name(works, slot);
}

static inline void take_raise(struct works *works, enum work_family family, const struct hit *hit)
{
	struct work_slot *slot = find_slot(works, (enum slot_kind)family, hit);

	skip_raise(works, slot);
	slot->is_raised = true;
	slot->is_raised_on_wanted_cpu = is_wanted_cpu(works, hit->cpu);
	slot->raised_at = hit->time;
	slot->losses_when_raised = losses_of(works, family, hit);
}

static inline void take_entry(struct works *works, enum work_family family, const struct hit *hit)
{
	static const char *const hidden[] = { "__do_softirq", "__softirqentry_text_start", NULL };
	struct work_slot *raised = find_slot(works, (enum slot_kind)family, hit);
	struct work_slot *slot = family == WORK_QUEUE ? find_slot(works, BY_WORKER, hit) : raised;
	struct work *work = raised->run.work;
	uint32_t losses = losses_of(works, family, hit);

	if (!work || !is_entered_by(work, hit))
		work = raised->run.work = find_work(works, family, hit);
	works->skipped[WORK_ENTERS] += slot->is_running;
	slot->run.work = work;
	slot->run.start = hit->time;
	slot->run.has_delay = raised->is_raised && raised->losses_when_raised == losses;
	slot->run.delay = hit_time_since(hit, raised->raised_at);
	slot->losses_when_entered = losses;
	slot->is_running = work->is_wanted && !works->options->measures_delays;
	raised->is_raised = false;
	if (!work->is_wanted)
		return;
	widen_span(works, hit);
	if (works->options->measures_delays && slot->run.has_delay)
		count_duration(work, raised->raised_at, slot->run.delay);
	else if (works->options->measures_delays)
		works->skipped[WORK_ENTERS]++;
	if (hit->item) {
		slot->run.stack.size = 0;
		stack_describe(hit->item, hidden, &slot->run.stack);
	}
}

static inline void take_exit(struct works *works, enum work_family family, const struct hit *hit)
{
	struct work_slot *slot =
		find_slot(works, family == WORK_QUEUE ? BY_WORKER : (enum slot_kind)family, hit);
	struct work_run *run = &slot->run;
	bool is_same = run->work && run->work->figures[WORK_ID] == hit->values[ID];

	if (is_same ? !run->work->is_wanted :
		      !is_wanted_cpu(works, hit->cpu) || !has_wanted_name(works, slot))
		return;
	widen_span(works, hit);
	if (LIKELY(is_same && slot->is_running &&
		   slot->losses_when_entered == losses_of(works, family, hit))) {
		run->end = run->start + hit_time_since(hit, run->start);
		count_duration(run->work, run->start, run->end - run->start);
		if (works->listener)
			works->listener(works->listener_context, run);
	} else {
		works->skipped[WORK_EXITS]++;
		works->skipped[WORK_ENTERS] += slot->is_running;
	}
	slot->is_running = false;
}

static void take_hits(void *context, const struct hit *hits, size_t count)
{
	struct works *works = context;

	for (const struct hit *hit = hits; hit < hits + count; hit++) {
		enum work_step step = work_step_of(hit);

		if (UNLIKELY(hit->kind == HIT_LOSS)) {
			works->losses[hit->cpu]++;
			works->losses[HIT_MOST_CPUS]++;
		} else if (step == WORK_RAISED) {
			take_raise(works, work_family_of(hit), hit);
		} else if (step == WORK_ENTERS) {
			take_entry(works, work_family_of(hit), hit);
		} else {
			take_exit(works, work_family_of(hit), hit);
		}
	}
}

bool work_want_steps(struct hit_reader *reader, enum work_family family, unsigned steps)
{
	struct hit_rule rules[WORK_STEP_COUNT + 1] = { 0 };
	size_t count = 0;

	for (const struct hit_rule *rule = work_families[family].rules; rule->name; rule++)
		if (steps >> (rule->kind - WORK_KIND(family, 0)) & 1)
			rules[count++] = *rule;
	return hit_reader_want(reader, rules);
}

struct error *works_init(struct works *works, const struct work_options *options,
			 const struct recording *recording, const struct trace_catalog *catalog,
			 struct notes *notes)
{
	unsigned steps = (options->measures_delays || options->lists_runs) << WORK_RAISED | 1 << WORK_ENTERS |
			 !options->measures_delays << WORK_EXITS;
	bool has_any = false;

	*works = (struct works){ .first_time = UINT64_MAX,
				 .options = options,
				 .notes = notes,
				 .losses = NEW_ARRAY(uint32_t, HIT_MOST_CPUS + 1) };
	hit_reader_init(&works->reader, recording, catalog);
	works->reader.context = works;
	works->reader.take = take_hits;
	works->reader.wants_stacks = options->wants_stacks;
	for (enum work_family family = 0; family < WORK_SCHEDULER; family++)
		if (options->families >> family & 1)
			has_any |= work_want_steps(&works->reader, family, steps);
	if (has_any)
		return NULL;
	return error_create("%s has no events of %s; record them with 'brisk kwork record'", recording->name,
			    options->families + 1 == 1 << WORK_FAMILY_COUNT ? "interrupts or work queues" :
									      "the work that -k names");
}

void works_finish(struct works *works, struct ranking ranking)
{
	size_t kept = 0;

	HASH_TABLE_FOR_EACH (entry, &works->slots) {
		const struct work_slot *slot = entry->value;

		works->skipped[WORK_ENTERS] += slot->is_running;
		skip_raise(works, slot);
	}
	VECTOR_FOR_EACH (work, &works->rows) {
		if (!(*work)->figures[WORK_COUNT])
			continue;
		(*work)->figures[WORK_AVERAGE] = (*work)->figures[WORK_TOTAL] / (*work)->figures[WORK_COUNT];
		works->rows.items[kept++] = *work;
	}
	works->rows.count = kept;
	if (!ranking.count)
		ranking = (struct ranking){ { works->options->measures_delays ? WORK_AVERAGE : WORK_TOTAL,
					      WORK_LONGEST, WORK_COUNT },
					    3 };
	ranking_add(&ranking, WORK_FAMILY | RISING);
	ranking_add(&ranking, WORK_CPU);
	ranking_add(&ranking, WORK_ID);
	ranking_add(&ranking, WORK_APPEARANCE | RISING);
	ranking_sort(&ranking, works->rows.items, kept, SIZE_MAX);
}

void works_deinit(struct works *works)
{
	HASH_TABLE_FOR_EACH (entry, &works->slots)
		buffer_deinit(&((struct work_slot *)entry->value)->run.stack);
	HASH_TABLE_FOR_EACH (entry, &works->by_identity)
		buffer_deinit(&((struct work *)entry->value)->text);
	VECTOR_DEINIT(&works->rows);
	hash_table_deinit(&works->slots);
	hash_table_deinit(&works->by_identity);
	string_pool_deinit(&works->names);
	arena_deinit(&works->arena);
	hit_reader_deinit(&works->reader);
	free(works->losses);
}

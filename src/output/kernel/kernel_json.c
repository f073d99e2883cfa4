#include "output/kernel/kernel_json.h"

#include "analysis/kernel/lock_types.h"

struct json kernel_json_begin(struct buffer *out)
{
	struct json json = { out };

	json_open(&json, NULL, '{');
	json_unsigned(&json, "version", 1);
	return json;
}

void kernel_json_end(struct json *json)
{
	json_close(json, '}');
	buffer_add_char(json->out, '\n');
}

static void open_row(struct json *json)
{
	json->line_break = "\n";
	json_open(json, NULL, '{');
}

static void add_address(struct json *json, const char *key, uint64_t address)
{
	struct buffer *out = json_value(json, key);

	buffer_add_string(out, "\"0x");
	buffer_add_hex(out, address, 0);
	buffer_add_char(out, '"');
}

static void add_place(struct json *json, const char *key, const struct kernel_place *place)
{
	if (!place || !place->address) {
		json_text(json, key, NULL);
		return;
	}
	json_open(json, key, '{');
	add_address(json, "address", place->address);
	json_text(json, "function", place->name);
	json_unsigned_or_null(json, "offset", place->name, place->offset);
	json_close(json, '}');
}

static void add_lock_subject(const struct locks *locks, const struct lock_row *row, struct json *json)
{
	enum lock_grouping grouping = locks->options->grouping;

	if (grouping == LOCKS_BY_THREAD)
		json_signed(json, "tid", (int32_t)row->figures[LOCK_KEY]);
	if (grouping == LOCKS_BY_ADDRESS)
		add_address(json, "address", row->figures[LOCK_KEY]);
	if (grouping != LOCKS_BY_SITE)
		json_text(json, "name", row->name);
	if (grouping == LOCKS_BY_THREAD || grouping == LOCKS_BY_NAME || locks->is_from_lockdep)
		return;
	json_text(json, "type", (grouping == LOCKS_BY_SITE ? lock_type_name : lock_family_name)(row->flags));
	add_place(json, "caller", row->site->caller);
	if (grouping != LOCKS_BY_SITE)
		return;
	json_open(json, "stack", '[');
	for (uint32_t i = 0; i < row->site->count && row->site->frames[i].address; i++)
		add_place(json, NULL, &row->site->frames[i]);
	json_close(json, ']');
}

void locks_add_json(const struct locks *locks, const struct ranking *figures, size_t most_rows,
		    struct json *json)
{
	static const char *const keys[] = { [LOCKS_BY_SITE] = "callers",
					    [LOCKS_BY_ADDRESS] = "locks",
					    [LOCKS_BY_THREAD] = "threads",
					    [LOCKS_BY_NAME] = "locks" };

	json_open(json, keys[locks->options->grouping], '[');
	for (size_t i = 0; i < MINIMUM(locks->rows.count, most_rows); i++) {
		open_row(json);
		for (size_t j = 0; j < figures->count; j++)
			json_unsigned(json, lock_figure_names[figures->keys[j]].name,
				      locks->rows.items[i]->figures[figures->keys[j]]);
		add_lock_subject(locks, locks->rows.items[i], json);
		json_close(json, '}');
	}
	json_close(json, ']');
	if (!figures->count)
		return;
	json_unsigned(json, "waits_without_end", locks->unfinished_waits);
	json_unsigned(json, "waits_without_start", locks->unstarted_waits);
}

void lock_list_add_json(const struct locks *locks, struct lock_list list, struct json *json)
{
	if (list.has_locks)
		locks_add_json(locks, &(struct ranking){ 0 }, SIZE_MAX, json);
	if (!list.has_threads)
		return;
	json_open(json, "threads", '[');
	VECTOR_FOR_EACH (thread, &locks->threads) {
		open_row(json);
		json_signed(json, "tid", thread->tid);
		json_text(json, "name", thread->comm);
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void add_slab_rows(const struct slab_rows *rows, enum memory_table table, size_t most_rows,
			  struct json *json)
{
	json_open(json, table == BY_CALL_SITE ? "callers" : "addresses", '[');
	for (size_t i = 0; i < MINIMUM(rows->count, most_rows); i++) {
		const struct slab_row *row = rows->items[i];

		open_row(json);
		if (table == BY_CALL_SITE)
			add_place(json, "caller", &CONTAINER_OF(row, const struct slab_site, row)->place);
		else
			add_address(json, "address", row->figures[SLAB_POINTER]);
		json_unsigned(json, "allocated", row->figures[SLAB_ALLOCATED]);
		json_unsigned(json, "requested", row->figures[SLAB_REQUESTED]);
		json_unsigned(json, "hits", row->figures[SLAB_HITS]);
		json_unsigned(json, "ping_pongs", row->figures[SLAB_PING_PONGS]);
		json_close(json, '}');
	}
	json_close(json, ']');
}

void slab_add_json(const struct slab *slab, const struct memory_style *style, struct json *json)
{
	json_open(json, "slab", '{');
	json_unsigned(json, "requested", slab->requested);
	json_unsigned(json, "allocated", slab->allocated);
	json_unsigned(json, "freed", slab->freed);
	json_unsigned(json, "allocations", slab->allocations);
	json_unsigned(json, "allocations_for_other_nodes", slab->allocations_for_other_nodes);
	for (enum memory_table table = 0; table < MEMORY_TABLE_COUNT; table++)
		if (style->shows[table])
			add_slab_rows(table == BY_CALL_SITE ? &slab->sites : &slab->addresses, table,
				      style->most_rows[table], json);
	json_close(json, '}');
}

static const char *const mobilities[PAGE_MOBILITY_COUNT] = { "unmovable", "reclaimable", "movable",
							     "reserved", "cma_or_isolated" };

static void add_page_rows(const struct pages *pages, enum memory_table table, size_t most_rows,
			  struct json *json)
{
	const struct page_rows *rows = table == BY_CALL_SITE ? &pages->sites : &pages->frames;

	json_open(json, table == BY_CALL_SITE ? "callers" : "pages", '[');
	for (size_t i = 0; i < MINIMUM(rows->count, most_rows); i++) {
		const struct page_row *row = rows->items[i];

		open_row(json);
		if (table == BY_ALLOCATION)
			json_unsigned(json, "pfn", row->figures[PAGE_FRAME]);
		add_place(json, "caller", row->caller);
		json_unsigned(json, "bytes", row->figures[PAGE_BYTES]);
		json_unsigned(json, "hits", row->figures[PAGE_HITS]);
		json_unsigned(json, "order", row->figures[PAGE_ORDER]);
		json_text(json, "mobility",
			  mobilities[pages_mobility(pages, row->figures[PAGE_MIGRATION_TYPE])]);
		json_text(json, "flags", row->flags->names);
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void add_amount(struct json *json, const char *key, struct page_amount amount)
{
	json_open(json, key, '{');
	json_unsigned(json, "requests", amount.requests);
	json_unsigned(json, "bytes", amount.bytes);
	json_close(json, '}');
}

void pages_add_json(const struct pages *pages, const struct memory_style *style, struct json *json)
{
	json_open(json, "page", '{');
	json_bool(json, "is_live", pages->is_live);
	add_amount(json, "allocated", pages->allocations);
	add_amount(json, "freed", pages->frees);
	add_amount(json, "allocated_and_freed", pages->returned);
	add_amount(json, "only_freed", pages->unmatched_frees);
	add_amount(json, "failed", pages->failures);
	json_open(json, "by_order", '[');
	for (int order = 0; order < PAGE_ORDER_LIMIT && pages->orders_seen >> order; order++) {
		open_row(json);
		for (size_t i = 0; i < PAGE_MOBILITY_COUNT; i++)
			json_unsigned(json, mobilities[i], pages->by_order[order][i]);
		json_close(json, '}');
	}
	json_close(json, ']');
	for (enum memory_table table = 0; table < MEMORY_TABLE_COUNT; table++)
		if (style->shows[table])
			add_page_rows(pages, table, style->most_rows[table], json);
	json_close(json, '}');
}

static void open_work(const struct work *work, struct json *json)
{
	open_row(json);
	json_text(json, "kind", work_families[work->figures[WORK_FAMILY]].name);
	json_text(json, "name", work->name);
	if (work->figures[WORK_FAMILY] == WORK_QUEUE)
		add_address(json, "item", work->figures[WORK_ID]);
	else
		json_unsigned(json, "number", work->figures[WORK_ID]);
	json_unsigned(json, "cpu", work->figures[WORK_CPU]);
}

void works_add_json(const struct works *works, struct json *json)
{
	json_open(json, works->options->measures_delays ? "delays" : "runtimes", '[');
	VECTOR_FOR_EACH (work, &works->rows) {
		open_work(*work, json);
		json_unsigned(json, "count", (*work)->figures[WORK_COUNT]);
		json_unsigned(json, "total", (*work)->figures[WORK_TOTAL]);
		json_unsigned(json, "max", (*work)->figures[WORK_LONGEST]);
		json_unsigned(json, "max_start", (*work)->longest_start);
		json_close(json, '}');
	}
	json_close(json, ']');
	json_unsigned(json, "span", works_span(works));
	json_open(json, "skipped", '{');
	json_unsigned(json, "raise", works->skipped[WORK_RAISED]);
	json_unsigned(json, "entry", works->skipped[WORK_ENTERS]);
	json_unsigned(json, "exit", works->skipped[WORK_EXITS]);
	json_close(json, '}');
}

void work_run_add_json(const struct work_run *run, struct json *json)
{
	open_work(run->work, json);
	json_unsigned(json, "start", run->start);
	json_unsigned(json, "end", run->end);
	json_unsigned_or_null(json, "delay", run->has_delay, run->delay);
	if (run->stack.size)
		json_text_part(json, "stack", run->stack.data, run->stack.size);
	json_close(json, '}');
}

void usage_add_json(const struct usage *usage, struct json *json)
{
	json_open(json, "cpus", '[');
	VECTOR_FOR_EACH (cpu, &usage->cpus) {
		if (!cpu->total)
			continue;
		open_row(json);
		json_signed(json, "cpu", cpu - usage->cpus.items);
		json_unsigned(json, "total", cpu->total);
		json_unsigned(json, "idle", cpu->idle);
		json_unsigned(json, "irq", cpu->in_interrupts[WORK_INTERRUPT]);
		json_unsigned(json, "softirq", cpu->in_interrupts[WORK_SOFT_INTERRUPT]);
		json_close(json, '}');
	}
	json_close(json, ']');
	json_open(json, "tasks", '[');
	VECTOR_FOR_EACH (task, &usage->tasks) {
		open_row(json);
		json_unsigned(json, "tid", (*task)->figures[USAGE_TID]);
		json_text(json, "name", (*task)->comm);
		json_unsigned(json, "runtime", (*task)->figures[USAGE_RUNTIME]);
		json_fixed(json, "percent", 100.0 * (double)(*task)->figures[USAGE_SHARE] / WHOLE_CPU, 2);
		json_close(json, '}');
	}
	json_close(json, ']');
}

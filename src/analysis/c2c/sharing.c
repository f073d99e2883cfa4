#include "analysis/c2c/sharing.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"

enum { MOST_LOG_BYTES = 16 << 20 };

/* A line with a smaller share of the contention, in percent, is noise. */
#define LEAST_PERCENT 0.1

/* Owners beside pids. */
#define KERNEL_OWNER (UINT64_C(1) << 32)
#define FIRST_BINARY_OWNER (UINT64_C(2) << 32)

struct logged_access {
	struct line_name line;
	const struct profile_row *source;
	uint64_t ip, physical_address, period;
	uint32_t traits, latency, cpu, offset;
};

struct error *sharing_init(struct sharing *sharing, const struct sharing_options *options,
			   const struct features *features)
{
	*sharing = (struct sharing){ .options = *options, .spill = -1 };
	return node_map_init(&sharing->nodes, features);
}

void sharing_deinit(struct sharing *sharing)
{
	HASH_TABLE_FOR_EACH (slot, &sharing->rows) {
		struct line_row *row = slot->value;

		numbers_deinit(&row->homes.nodes);
		VECTOR_DEINIT(&row->cpus);
	}
	VECTOR_FOR_EACH (line, &sharing->lines) {
		numbers_deinit(&(*line)->homes.nodes);
		VECTOR_DEINIT(&(*line)->rows);
		VECTOR_DEINIT(&(*line)->visits);
	}
	VECTOR_DEINIT(&sharing->lines);
	hash_table_deinit(&sharing->all_lines);
	hash_table_deinit(&sharing->rows);
	hash_table_deinit(&sharing->visits);
	arena_deinit(&sharing->arena);
	buffer_deinit(&sharing->log);
	descriptor_close(&sharing->spill);
	node_map_deinit(&sharing->nodes);
}

/* The log */

static uint64_t hash_of_line(struct line_name name)
{
	return hash_combine(hash_combine(1, name.owner), name.start);
}

static bool is_named(const void *value, const void *wanted)
{
	const struct line_name *a = &((const struct cache_line *)value)->name, *b = wanted;

	return a->owner == b->owner && a->start == b->start;
}

static struct cache_line *find_line(const struct sharing *sharing, struct line_name name)
{
	return hash_table_find(&sharing->all_lines, hash_of_line(name), is_named, &name);
}

static struct line_name name_line(const struct item *item, const struct mapping *mapping, uint64_t address)
{
	if (mapping && mapping->flags & MAP_SHARED)
		return (struct line_name){ FIRST_BINARY_OWNER + binary_number(mapping->binary),
					   mapping_offset(mapping, address) };
	return (struct line_name){ (int64_t)address < 0 ? KERNEL_OWNER : (uint32_t)item->thread->pid,
				   address };
}

static void note_line(struct sharing *sharing, const struct item *item, const struct logged_access *access)
{
	struct cache_line *line = find_line(sharing, access->line);

	if (!line) {
		line = ARENA_NEW(&sharing->arena, struct cache_line);
		line->name = access->line;
		line->address = item->sample.address - access->offset;
		hash_table_add(&sharing->all_lines, hash_of_line(line->name), line);
	}
	if (access->traits & TRAITS_CONTENDED && !line->is_shared) {
		line->is_shared = true;
		sharing->shared_line_count++;
		line->data = data_place_find(item->thread, item->sample.address);
		line->data.offset -= access->offset;
	}
	line->contended += !!(access->traits & sharing->options.ranking);
}

static struct error *spill_log(struct sharing *sharing)
{
	if (sharing->spill < 0)
		TRY(file_open_temporary(&sharing->spill));
	int code = descriptor_write_all(sharing->spill, sharing->log.data, sharing->log.size);

	sharing->log.size = 0;
	return code ? error_append(error_system(code, "cannot write a temporary file"),
				   "; set TMPDIR to a folder with more room") :
		      NULL;
}

struct error *sharing_add_sample(void *context, const struct item *item, const struct profile_row *row,
				 uint64_t weight)
{
	struct sharing *sharing = context;
	const struct sample *sample = &item->sample;

	if (!event_has(item->event, PERF_SAMPLE_DATA_SRC))
		return NULL;
	const struct mapping *mapping = address_space_find(item->thread->user, sample->address);
	bool is_mapped =
		row->place->binary && (mapping || address_space_find(item->thread->kernel, sample->address));
	uint32_t traits = access_traits(sample->data_source, sample->address, is_mapped);
	uint32_t offset = sample->address & (sharing->options.line_size - 1);

	access_counts_add(&sharing->all, traits);
	if (!sample->address)
		return NULL;
	struct logged_access access = {
		name_line(item, mapping, sample->address - offset),
		row,
		sample->ip,
		sample->physical_address,
		weight,
		traits,
		(uint32_t)MINIMUM(sample->weight, UINT32_MAX),
		sample->cpu,
		offset,
	};

	if (traits & TRAITS_CONTENDED || sharing->options.shows_all)
		note_line(sharing, item, &access);
	buffer_add(&sharing->log, &access, sizeof(access));
	return sharing->log.size < MOST_LOG_BYTES ? NULL : spill_log(sharing);
}

/* Adding it up */

static int compare_lines(const void *first, const void *second)
{
	const struct cache_line *a = *(struct cache_line *const *)first,
				*b = *(struct cache_line *const *)second;

	return COMPARE(b->contended, a->contended)	     ?:
		       COMPARE(a->address, b->address)	     ?:
		       COMPARE(a->name.owner, b->name.owner) ?:
							       COMPARE(a->name.start, b->name.start);
}

static void choose_lines(struct sharing *sharing)
{
	uint64_t total = access_counts_sum(&sharing->all, sharing->options.ranking);

	HASH_TABLE_FOR_EACH (slot, &sharing->all_lines) {
		struct cache_line *line = slot->value;

		line->is_shown =
			sharing->options.shows_all || percent_of(line->contended, total) >= LEAST_PERCENT;
		if (line->is_shown)
			VECTOR_PUSH(&sharing->lines, line);
	}
	VECTOR_SORT(&sharing->lines, compare_lines);
}

static void add_home(struct homes *homes, uint64_t physical_address, uint32_t node)
{
	struct numbers *nodes = &homes->nodes;
	size_t at = 0;

	homes->changes += physical_address != homes->last_address;
	homes->last_address = physical_address;
	while (at < nodes->count && nodes->items[at] < node)
		at++;
	if (at < nodes->count && nodes->items[at] == node)
		return;
	VECTOR_PUSH(nodes, 0);
	memmove(nodes->items + at + 1, nodes->items + at, (nodes->count - 1 - at) * sizeof(node));
	nodes->items[at] = node;
}

static struct cpu_accesses *cpu_of_row(struct line_row *row, uint32_t cpu)
{
	size_t low = 0;

	for (size_t high = row->cpus.count; low < high;) {
		size_t middle = (low + high) / 2;

		if (row->cpus.items[middle].cpu == cpu)
			return &row->cpus.items[middle];
		if (row->cpus.items[middle].cpu < cpu)
			low = middle + 1;
		else
			high = middle;
	}
	VECTOR_PUSH(&row->cpus, (struct cpu_accesses){ 0 });
	struct cpu_accesses *found = &row->cpus.items[low];

	memmove(found + 1, found, (row->cpus.count - 1 - low) * sizeof(*found));
	*found = (struct cpu_accesses){ cpu };
	return found;
}

struct row_name {
	const struct cache_line *line;
	const struct binary *binary;
	uint64_t ip, offset;
	int32_t pid, tid;
};

struct named_row {
	struct line_row row;
	struct row_name name;
};

static bool is_same_row(const void *value, const void *wanted)
{
	return memcmp(&((const struct named_row *)value)->name, wanted, sizeof(struct row_name)) == 0;
}

static struct line_row *row_of(struct sharing *sharing, struct cache_line *line,
			       const struct logged_access *access)
{
	unsigned keys = sharing->options.row_keys;
	const struct profile_thread *thread = row_thread(sharing->profile, access->source);
	struct row_name name = {
		line,
		keys & (ROWS_BY_BINARY | ROWS_BY_CODE) ? access->source->place->binary : NULL,
		keys & ROWS_BY_CODE ? access->ip : 0,
		access->offset,
		keys & ROWS_BY_PID ? thread->pid : 0,
		keys & ROWS_BY_TID ? thread->tid : 0,
	};
	uint64_t hash = hash_bytes(0, &name, sizeof(name));
	struct named_row *named = hash_table_find(&sharing->rows, hash, is_same_row, &name);

	if (!named) {
		named = ARENA_NEW(&sharing->arena, struct named_row);
		*named = (struct named_row){ { line, access->offset, access->source, access->ip,
					       .number = sharing->rows.count },
					     name };
		hash_table_add(&sharing->rows, hash, named);
		VECTOR_PUSH(&line->rows, &named->row);
	}
	return &named->row;
}

static bool is_same_visit(const void *value, const void *wanted)
{
	const struct visit *a = value, *b = wanted;

	return a->row == b->row && a->source == b->source && a->actor == b->actor;
}

static struct visit *visit_of(struct sharing *sharing, struct line_row *row,
			      const struct logged_access *access)
{
	int32_t tid = row_thread(sharing->profile, access->source)->tid;
	struct visit wanted = { row, access->source, .offset = access->offset,
				.actor = tid ? (uint32_t)tid : UINT64_C(1) << 32 | access->cpu };
	uint64_t hash = hash_pointer(hash_pointer(wanted.actor, row), wanted.source);
	struct visit *visit = hash_table_find(&sharing->visits, hash, is_same_visit, &wanted);

	if (!visit) {
		visit = arena_copy(&sharing->arena, &wanted, sizeof(wanted));
		hash_table_add(&sharing->visits, hash, visit);
		VECTOR_PUSH(&row->line->visits, visit);
	}
	return visit;
}

static enum latency_kind latency_kind_of(uint32_t traits)
{
	return traits & TRAIT(REMOTE_HITM) ? LATENCY_REMOTE_HITM :
	       traits & TRAIT(LOCAL_HITM)  ? LATENCY_LOCAL_HITM :
	       traits & TRAIT(REMOTE_PEER) ? LATENCY_REMOTE_PEER :
	       traits & TRAIT(LOCAL_PEER)  ? LATENCY_LOCAL_PEER :
					     LATENCY_OTHER;
}

static void add_access(struct sharing *sharing, struct cache_line *line, const struct logged_access *access)
{
	struct line_row *row = row_of(sharing, line, access);
	struct visit *visit = visit_of(sharing, row, access);
	bool is_contended = access->traits & sharing->options.ranking,
	     is_store = access->traits & TRAIT(STORE);
	uint32_t node;

	access_counts_add(&line->counts, access->traits);
	access_counts_add(&row->counts, access->traits);
	row->contended += is_contended;
	if (access->traits & TRAIT(LOAD))
		spread_add(&row->latencies[latency_kind_of(access->traits)], access->latency);
	if (access->cpu != NO_CPU) {
		struct cpu_accesses *cpu = cpu_of_row(row, access->cpu);

		cpu->contended += is_contended;
		cpu->stores += is_store;
	}
	if (access->physical_address && node_of_memory(&sharing->nodes, access->physical_address, &node)) {
		add_home(&line->homes, access->physical_address, node);
		add_home(&row->homes, access->physical_address, node);
	}
	tally_add(&visit->tally, (struct tally){ 1, access->period });
	visit->contended += is_contended;
	/* An atomic change is often sampled only as its load. */
	visit->writes += is_store || access->traits & TRAIT(LOCKED);
}

static void add_log(struct sharing *sharing)
{
	const struct logged_access *accesses = (const void *)sharing->log.data;

	for (size_t i = 0; i < sharing->log.size / sizeof(*accesses); i++) {
		struct cache_line *line = find_line(sharing, accesses[i].line);

		if (line && line->is_shared)
			access_counts_add(&sharing->shared, accesses[i].traits);
		if (line && line->is_shown)
			add_access(sharing, line, &accesses[i]);
	}
}

static struct error *add_spilled_log(struct sharing *sharing)
{
	const size_t piece =
		MOST_LOG_BYTES / 16 / sizeof(struct logged_access) * sizeof(struct logged_access);

	TRY(spill_log(sharing));
	for (off_t at = 0;;) {
		ssize_t size = pread(sharing->spill, sharing->log.data, piece, at);

		if (size < 0)
			return error_system(errno, "cannot read a temporary file");
		sharing->log.size = (size_t)size - (size_t)size % sizeof(struct logged_access);
		if (!sharing->log.size)
			return NULL;
		add_log(sharing);
		at += (off_t)sharing->log.size;
	}
}

static int compare_rows(const void *first, const void *second, void *context)
{
	const struct named_row *a = *(struct named_row *const *)first,
			       *b = *(struct named_row *const *)second;
	uint32_t traits = *(const uint32_t *)context & TRAITS_HITM ? TRAITS_HITM : TRAITS_PEER;
	const int orders[] = {
		COMPARE(a->row.offset, b->row.offset),
		COMPARE(b->row.contended, a->row.contended),
		COMPARE(access_counts_sum(&b->row.counts, traits), access_counts_sum(&a->row.counts, traits)),
		COMPARE(a->name.ip, b->name.ip),
		COMPARE(a->name.pid, b->name.pid),
		COMPARE(a->name.tid, b->name.tid),
	};

	for (size_t i = 0; i < COUNT_OF(orders); i++)
		if (orders[i])
			return orders[i];
	return COMPARE(a->row.number, b->row.number);
}

struct error *sharing_finish(struct sharing *sharing, const struct profile *profile)
{
	sharing->profile = profile;
	choose_lines(sharing);
	if (sharing->spill >= 0)
		TRY(add_spilled_log(sharing));
	else
		add_log(sharing);
	VECTOR_FOR_EACH (line, &sharing->lines)
		qsort_r((*line)->rows.items, (*line)->rows.count, sizeof(void *), compare_rows,
			&sharing->options.ranking);
	return NULL;
}

#include "events/entries.h"

#include "events/libpfm.h"
#include "perfdata/generic_events.h"
#include "probe/sdt.h"
#include "tracefmt/tracefs.h"

struct listing {
	struct event_entries *entries;
	struct event_catalog *catalog;
	enum event_kind kind;
	event_probe *probe;
};

const char *event_entries_format(struct event_entries *entries, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *text = format_string_v(format, arguments);

	va_end(arguments);
	return arena_copy_string(&entries->arena, text);
}

static struct event_entry *add(const struct listing *listing, const char *name)
{
	VECTOR_PUSH(
		listing->entries,
		(struct event_entry){ listing->kind, event_entries_format(listing->entries, "%s", name) });
	return &VECTOR_LAST(listing->entries);
}

static struct error *list_generic(const struct listing *listing)
{
	bool is_hardware = listing->kind == EVENT_KIND_HARDWARE;
	size_t count;
	const struct generic_event *events = generic_events_all(&count);

	for (const struct generic_event *event = events; event < events + count; event++) {
		if (is_hardware != (event->type == PERF_TYPE_HARDWARE) ||
		    (is_hardware && listing->probe && !listing->probe(event->name)))
			continue;
		bool is_alias_first = event->alias && strlen(event->alias) > strlen(event->name);
		struct event_entry *entry = add(listing, is_alias_first ? event->alias : event->name);

		entry->alias = is_alias_first ? event->name : event->alias;
		entry->description = event->description;
	}
	return NULL;
}

static struct error *list_tools(const struct listing *listing)
{
	add(listing, event_tool_name(EVENT_TOOL_DURATION))->description = "Nanoseconds on the wall clock";
	add(listing, event_tool_name(EVENT_TOOL_USER_TIME))->description =
		"Nanoseconds of the command in user space";
	add(listing, event_tool_name(EVENT_TOOL_SYSTEM_TIME))->description =
		"Nanoseconds of the command in the kernel";
	return NULL;
}

static struct error *list_caches(const struct listing *listing)
{
	enum { OPERATIONS = PERF_COUNT_HW_CACHE_OP_MAX, RESULTS = PERF_COUNT_HW_CACHE_RESULT_MAX };

	for (unsigned i = 0; i < PERF_COUNT_HW_CACHE_MAX * OPERATIONS * RESULTS; i++) {
		uint64_t config =
			cache_event_config(i / RESULTS / OPERATIONS, i / RESULTS % OPERATIONS, i % RESULTS);
		AUTO_BUFFER name = { 0 };

		if (cache_event_name(config, &name) &&
		    (!listing->probe || listing->probe(buffer_string(&name))))
			add(listing, buffer_string(&name));
	}
	return NULL;
}

static struct error *list_sysfs(const struct listing *listing)
{
	VECTOR_FOR_EACH (item, &listing->catalog->pmus) {
		struct pmu *pmu = *item;

		pmu_read_events(pmu);
		VECTOR_FOR_EACH (event, &pmu->events) {
			const char *whole =
				event_entries_format(listing->entries, "%s/%s/", pmu->name, event->name);
			struct event_entry *entry = add(listing, pmu->is_core ? event->name : whole);

			entry->alias = pmu->is_core ? whole : NULL;
			entry->pmu = pmu->name;
			entry->encoding = event->terms;
		}
	}
	return NULL;
}

/* Of the instances of an uncore PMU, the first stands for all. */
static bool is_listed_under(const struct pmu_set *pmus, const struct table_scope *scope,
			    const struct pmu *pmu)
{
	if (!table_scope_includes(scope, pmu))
		return false;
	for (struct pmu **earlier = pmus->items; scope->pmu && *earlier != pmu; earlier++)
		if (table_scope_includes(scope, *earlier))
			return false;
	return true;
}

static struct error *list_tables(const struct listing *listing)
{
	const struct event_table *table;

	VECTOR_FOR_EACH (pmu, &listing->catalog->pmus) {
		TRY(event_catalog_table(listing->catalog, *pmu, &table));
		VECTOR_FOR_EACH (row, &table->events) {
			const struct pmu_event *event = &row->event;

			if (is_listed_under(&listing->catalog->pmus, &row->scope, *pmu))
				VECTOR_PUSH(listing->entries,
					    (struct event_entry){ listing->kind, event->name, NULL,
								  (*pmu)->name, event->topic,
								  event->description, event->long_description,
								  event->terms, event->is_deprecated });
		}
	}
	return NULL;
}

/* libpfm4 goes by the processor's model, also where the kernel offers no counters. */
static struct error *list_libpfm(const struct listing *listing)
{
	const struct pmu_set *pmus = &listing->catalog->pmus;

	if (pmus->count && pmus->items[0]->is_core)
		libpfm_list(listing->catalog, listing->entries);
	return NULL;
}

static struct error *list_syntax(const struct listing *listing)
{
	add(listing, "rNNN")->topic = "Raw hardware event descriptor";
	add(listing, "cpu/t1=v1[,t2=v2,t3 ...]/modifier")->topic = "Raw hardware event descriptor";
	add(listing, "mem:<addr>[/len][:access]")->topic = "Hardware breakpoint";
	add(listing, "uprobe:<file>:<function>")->topic = "Probe in a program";
	return NULL;
}

static struct error *list_tracepoints(const struct listing *listing)
{
	AUTO_STRING_LIST names = { 0 };
	AUTO_FREE char *root = NULL;

	TRY(tracefs_find(&root) ?: tracefs_list(root, "*", "*", &names));
	VECTOR_FOR_EACH (name, &names)
		add(listing, *name);
	return NULL;
}

/* A marker has a note for each of its places, and several files may have it. */
static void add_marker(void *context, const char *path, const struct sdt_marker *marker)
{
	const struct listing *listing = context;
	AUTO_FREE char *name = format_string("sdt_%s:%s", marker->provider, marker->name);

	VECTOR_FOR_EACH (entry, listing->entries) {
		if (entry->kind != EVENT_KIND_SDT || !text_equal(entry->name, name))
			continue;
		if (!text_ends_with(entry->description, path))
			entry->description =
				event_entries_format(listing->entries, "%s, %s", entry->description, path);
		return;
	}
	add(listing, name)->description = event_entries_format(listing->entries, "In %s", path);
}

static struct error *list_markers(const struct listing *listing)
{
	return sdt_visit_cached(NULL, add_marker, (void *)listing);
}

static const struct {
	const char *label;
	struct error *(*list)(const struct listing *listing);
	bool keeps_order;
} kinds[EVENT_KIND_COUNT] = {
	[EVENT_KIND_HARDWARE] = { "Hardware event", list_generic },
	[EVENT_KIND_SOFTWARE] = { "Software event", list_generic },
	[EVENT_KIND_TOOL] = { "Tool event", list_tools, true },
	[EVENT_KIND_CACHE] = { "Hardware cache event", list_caches },
	[EVENT_KIND_SYSFS] = { "Kernel PMU event", list_sysfs },
	[EVENT_KIND_TABLE] = { "Kernel PMU event", list_tables },
	[EVENT_KIND_LIBPFM] = { "libpfm4 event", list_libpfm },
	[EVENT_KIND_SYNTAX] = { "Syntax", list_syntax, true },
	[EVENT_KIND_TRACEPOINT] = { "Tracepoint event", list_tracepoints },
	[EVENT_KIND_SDT] = { "SDT event", list_markers },
};

const char *event_kind_label(enum event_kind kind)
{
	return kinds[kind].label;
}

static int compare_entries(const void *left, const void *right)
{
	const struct event_entry *a = left, *b = right;

	return strcmp(a->topic ?: "", b->topic ?: "") ?:
		       strcmp(a->name, b->name) ?:
						  strcmp(a->pmu ?: "", b->pmu ?: "");
}

struct error *event_entries_add(struct event_entries *entries, struct event_catalog *catalog,
				enum event_kind kind, event_probe *probe)
{
	size_t start = entries->count;

	pmu_set_read(&catalog->pmus);
	TRY(kinds[kind].list(&(struct listing){ entries, catalog, kind, probe }));
	if (!kinds[kind].keeps_order && entries->count > start)
		qsort(entries->items + start, entries->count - start, sizeof(*entries->items),
		      compare_entries);
	return NULL;
}

void event_entries_deinit(struct event_entries *entries)
{
	VECTOR_DEINIT(entries);
	arena_deinit(&entries->arena);
}

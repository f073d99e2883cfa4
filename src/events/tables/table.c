#include "events/tables/table.h"

#include <unistd.h>

#include "base/file.h"
#include "events/machine.h"
#include "events/tables/json_file.h"

#define WITHIN_DATA "brisk/events"

char *event_tables_own_folder(void)
{
	const char *data = getenv("XDG_DATA_HOME"), *home = getenv("HOME");

	if (data && *data)
		return format_string("%s/" WITHIN_DATA, data);
	return home && *home ? format_string("%s/.local/share/" WITHIN_DATA, home) : NULL;
}

static void list_folders(struct string_list *folders)
{
	const char *shared = getenv("XDG_DATA_DIRS");
	AUTO_STRING_LIST parents = { 0 };
	char *own = event_tables_own_folder();

	if (own)
		VECTOR_PUSH(folders, own);
	string_list_split(&parents, shared && *shared ? shared : "/usr/local/share:/usr/share", ":");
	VECTOR_FOR_EACH (parent, &parents)
		VECTOR_PUSH(folders, format_string("%s/" WITHIN_DATA, *parent));
}

static const char *keep(struct event_table *table, const json_t *entry, const char *key,
			const char *otherwise)
{
	const char *text = json_text(entry, key);

	return text ? arena_copy_string(&table->arena, text) : otherwise;
}

static double scale_of(const json_t *entry)
{
	return json_number_value(json_object_get(entry, "scale")) ?: 1;
}

static void add_entry(struct event_table *table, const json_t *entry)
{
	struct table_scope scope = { keep(table, entry, "pmu", NULL),
				     keep(table, entry, "identifier", NULL) };
	const char *name = keep(table, entry, "name", ""), *unit = keep(table, entry, "unit", "");
	const char *description = keep(table, entry, "description", "");
	const char *long_description = keep(table, entry, "long_description", NULL);

	if (json_text(entry, "formula")) {
		VECTOR_PUSH(&table->metrics,
			    (struct metric){ name, keep(table, entry, "formula", ""),
					     keep(table, entry, "groups", ""), description, unit,
					     scale_of(entry),
					     json_is_true(json_object_get(entry, "forbids_group")), scope,
					     long_description });
		return;
	}
	struct pmu_event event = {
		.name = name,
		.terms = keep(table, entry, "terms", ""),
		.unit = unit,
		.scale = scale_of(entry),
		.is_deprecated = json_is_true(json_object_get(entry, "deprecated")),
		.topic = keep(table, entry, "topic", ""),
		.description = description,
		.long_description = long_description,
	};

	VECTOR_PUSH(&table->events, (struct table_event){ event, scope });
}

static struct error *add_file(struct event_table *table, const char *folder, const char *name)
{
	AUTO_FREE char *path = format_string("%s/%s", folder, path_base_name(name));
	json_auto_t *file = NULL;
	const json_t *entry;
	size_t index;

	TRY(json_file_read_installed(path, &file));
	json_array_foreach(json_object_get(file, "entries"), index, entry) add_entry(table, entry);
	return NULL;
}

/* The first row that matches gives the model. Rows without a pattern hold devices. */
static struct error *add_folder(struct event_table *table, const char *folder, bool *has_model)
{
	AUTO_FREE char *path = format_string("%s/index.json", folder);
	json_auto_t *file = NULL;
	const json_t *row;
	size_t index;

	if (access(path, F_OK) != 0)
		return NULL;
	TRY(json_file_read_installed(path, &file));
	json_array_foreach(json_object_get(file, "tables"), index, row)
	{
		const char *pattern = json_text(row, "cpu");

		if (pattern && (*has_model || !cpu_id_matches(table->cpu_id, pattern)))
			continue;
		*has_model |= pattern != NULL;
		TRY(add_file(table, folder, json_text(row, "file") ?: ""));
	}
	return NULL;
}

struct error *event_table_load(struct event_table *table, const char *cpu_id)
{
	AUTO_STRING_LIST folders = { 0 };
	bool has_model = false;

	*table = (struct event_table){ .cpu_id = copy_string(cpu_id) };
	list_folders(&folders);
	for (size_t i = 0; i < folders.count && !has_model; i++)
		TRY(add_folder(table, folders.items[i], &has_model));
	return NULL;
}

void event_table_deinit(struct event_table *table)
{
	free(table->cpu_id);
	VECTOR_DEINIT(&table->events);
	VECTOR_DEINIT(&table->metrics);
	arena_deinit(&table->arena);
}

bool table_scope_includes(const struct table_scope *scope, const struct pmu *pmu)
{
	if (!scope->identifier)
		return scope->pmu ? pmu_matches(pmu, scope->pmu) : pmu->is_core;
	if (scope->pmu ? !pmu_matches(pmu, scope->pmu) : !pmu->is_uncore)
		return false;
	AUTO_FREE char *identifier = file_read_line("%s/identifier", pmu->folder);

	return identifier && cpu_id_matches(identifier, scope->identifier);
}

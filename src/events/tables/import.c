#include "events/tables/import.h"

#include <ctype.h>
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/input_stream.h"
#include "base/sink.h"
#include "events/machine.h"
#include "events/tables/arm_telemetry.h"
#include "events/tables/convert.h"
#include "events/tables/table.h"

enum { MOST_MAP_BYTES = 1 << 20, DEVICE_FOLDER_DEPTH = 3, ARM_FOLDER_DEPTH = 3 };

struct import {
	struct import_totals *totals;
	json_t *rows; /* of the index */
	struct string_list names, texts; /* of the tables' files */
	json_t *standard; /* what ArchStdEvent refers to, by name in lower case */
	VECTOR(uint32_t) arm_ids; /* of the tables that came from Arm's files */
};

static bool has_entry(const char *folder, const char *name, mode_t kind)
{
	AUTO_FREE char *path = format_string("%s/%s", folder, name);
	struct stat status;

	return stat(path, &status) == 0 && (status.st_mode & S_IFMT) == kind;
}

typedef struct error *object_visitor(struct import *import, const json_t *object, const char *topic,
				     json_t *out);

static struct error *visit_file(struct import *import, const char *folder, const char *name,
				object_visitor *visit, json_t *out)
{
	AUTO_FREE char *path = format_string("%s/%s", folder, name);
	AUTO_FREE char *topic = copy_string_part(name, strlen(name) - strlen(".json"));
	json_auto_t *file = NULL;
	const json_t *object;
	size_t index;

	for (char *dash; (dash = strchr(topic, '-'));)
		*dash = ' ';
	TRY(json_file_read(path, &file));
	const json_t *objects = json_is_array(file) ? file : json_object_get(file, "Events");

	json_array_foreach(objects, index, object)
		TRY(error_prefix(visit(import, object, topic, out), "%s", path));
	return NULL;
}

static struct error *visit_folder(struct import *import, const char *folder, object_visitor *visit,
				  json_t *out)
{
	AUTO_STRING_LIST names = { 0 };
	int code = folder_list(folder, &names);

	if (code)
		return error_system(code, "cannot read %s", folder);
	VECTOR_FOR_EACH (name, &names)
		if (text_ends_with(*name, ".json"))
			TRY(visit_file(import, folder, *name, visit, out));
	return NULL;
}

static struct error *add_standard(UNUSED struct import *import, const json_t *object,
				  UNUSED const char *topic, json_t *standard)
{
	AUTO_FREE char *name = table_lower_case(json_text(object, "EventName")		?:
							json_text(object, "MetricName") ?:
											  "");

	json_object_set_new(standard, name, json_deep_copy(object));
	return NULL;
}

static struct error *add_entry(struct import *import, const json_t *object, const char *topic,
			       json_t *entries)
{
	const char *reference = json_text(object, "ArchStdEvent");

	if (!reference)
		return table_entry_convert(object, topic, entries);
	AUTO_FREE char *name = table_lower_case(reference);
	json_auto_t *whole = json_deep_copy(json_object_get(import->standard, name));

	if (!whole)
		return error_create("%s is defined in the architecture's folder; import that one", reference);
	json_object_update(whole, (json_t *)object);
	return table_entry_convert(whole, topic, entries);
}

static char *table_file_name(const char *architecture, const char *model)
{
	char *name = format_string("%s-%s.json", architecture, model);

	for (char *letter = name; *letter; letter++)
		if (!isalnum((unsigned char)*letter) && (letter == name || !strchr("._-", *letter)))
			*letter = '_';
	return name;
}

static void add_table(struct import *import, const char *name, json_t *entries)
{
	json_auto_t *table = json_pack("{s:i, s:O}", "version", EVENT_TABLE_VERSION, "entries", entries);
	const json_t *entry;
	size_t index;

	json_array_foreach(entries, index, entry)++ *(json_text(entry, "formula") ? &import->totals->metrics :
										    &import->totals->events);
	import->totals->tables++;
	string_list_add(&import->names, name);
	VECTOR_PUSH(&import->texts, json_dumps(table, JSON_COMPACT));
}

static struct error *add_model(struct import *import, const char *folder, const char *name,
			       const char *pattern)
{
	json_auto_t *entries = json_array();

	if (json_array_append_new(import->rows, json_pack("{s:s, s:s}", "cpu", pattern, "file", name)))
		return error_create("the pattern for %s is not UTF-8", folder);
	if (string_list_contains(&import->names, name))
		return NULL;
	TRY(visit_folder(import, folder, add_entry, entries));
	if (!json_array_size(entries))
		return error_create("%s holds no mapfile.csv, and no JSON file with events or metrics",
				    folder);
	add_table(import, name, entries);
	return NULL;
}

/* Folders named "sys" describe devices, which are recognized by their identifiers. */
static struct error *find_devices(struct import *import, const char *folder, int depth, json_t *entries)
{
	AUTO_STRING_LIST names = { 0 };

	folder_list(folder, &names);
	VECTOR_FOR_EACH (name, &names) {
		AUTO_FREE char *path = format_string("%s/%s", folder, *name);

		if (!has_entry(folder, *name, S_IFDIR))
			continue;
		if (text_equal(*name, "sys"))
			TRY(visit_folder(import, path, add_entry, entries));
		else if (depth < DEVICE_FOLDER_DEPTH)
			TRY(find_devices(import, path, depth + 1, entries));
	}
	return NULL;
}

static struct error *add_devices(struct import *import, const char *folder)
{
	AUTO_FREE char *name = table_file_name(path_base_name(folder), "devices");
	json_auto_t *entries = json_array();

	TRY(find_devices(import, folder, 1, entries));
	if (json_array_size(entries)) {
		json_array_append_new(import->rows, json_pack("{s:s}", "file", name));
		add_table(import, name, entries);
	}
	return NULL;
}

/* A row is "PATTERN,VERSION,FOLDER,TYPE". The pattern may hold commas itself. */
static struct error *add_map_row(struct import *import, const char *folder, char *row)
{
	const char *fields[3];

	for (size_t i = COUNT_OF(fields); i-- > 0;) {
		char *comma = strrchr(row, ',');

		if (!comma)
			return error_create(
				"%s/mapfile.csv: the row that starts with '%s' has fewer than four fields",
				folder, row);
		*comma = '\0';
		fields[i] = comma + 1;
	}
	if (text_equal(fields[1], "Filename"))
		return NULL;
	if (strstr(fields[1], ".."))
		return error_create("%s/mapfile.csv: '%s' lies outside the folder", folder, fields[1]);
	AUTO_FREE char *path = format_string("%s/%s", folder, fields[1]);
	AUTO_FREE char *name = table_file_name(path_base_name(folder), fields[1]);

	return add_model(import, path, name, row);
}

static struct error *add_architecture(struct import *import, const char *folder)
{
	AUTO_FREE char *path = format_string("%s/mapfile.csv", folder);
	AUTO_STRING_LIST rows = { 0 };
	AUTO_BUFFER text = { 0 };

	TRY(file_read_text(path, MOST_MAP_BYTES, &text));
	json_object_clear(import->standard);
	TRY(visit_folder(import, folder, add_standard, import->standard));
	string_list_split(&rows, buffer_string(&text), "\n");
	VECTOR_FOR_EACH (row, &rows)
		if (**row != '#')
			TRY(add_map_row(import, folder, *row));
	return add_devices(import, folder);
}

static struct error *add_for_this_processor(struct import *import, const char *folder)
{
	AUTO_FREE char *id = machine_cpu_id(0);
	AUTO_FREE char *name = table_file_name("local", id);

	return add_model(import, folder, name, id);
}

static char *arm_table_name(uint32_t id)
{
	return format_string("arm-%08x.json", id);
}

/* Takes a file, or looks through a folder. Other JSON files, such as schemas, are passed over. */
static struct error *add_arm_files(struct import *import, const char *path, int depth)
{
	AUTO_STRING_LIST names = { 0 };
	json_auto_t *file = NULL;
	uint32_t id;

	if (has_entry(path, ".", S_IFDIR)) {
		folder_list(path, &names);
		for (size_t i = 0; depth <= ARM_FOLDER_DEPTH && i < names.count; i++) {
			AUTO_FREE char *inner = format_string("%s/%s", path, names.items[i]);

			if (text_ends_with(inner, ".json") ? has_entry(path, names.items[i], S_IFREG) :
							     has_entry(inner, ".", S_IFDIR))
				TRY(add_arm_files(import, inner, depth + 1));
		}
		return NULL;
	}
	TRY(json_file_read(path, &file));
	if (!arm_telemetry_is_core(file))
		return depth ? NULL :
			       error_create(
				       "%s is not one of Arm's telemetry files; for tables in perf's schema, name their folder",
				       path);
	json_auto_t *entries = json_array();

	TRY(error_prefix(arm_telemetry_convert(file, entries, &id), "%s", path));
	AUTO_FREE char *name = arm_table_name(id);

	if (!string_list_contains(&import->names, name)) {
		add_table(import, name, entries);
		VECTOR_PUSH(&import->arm_ids, id);
	}
	return NULL;
}

static void add_arm_row(struct import *import, uint32_t first_served, uint32_t id)
{
	AUTO_FREE char *pattern = format_string("0x%016x", first_served);
	AUTO_FREE char *name = arm_table_name(id);

	json_array_append_new(import->rows, json_pack("{s:s, s:s}", "cpu", pattern, "file", name));
}

static int compare_ids(const void *left, const void *right)
{
	return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

/* A row serves later revisions too, and the first that matches wins. The earliest table serves what is older still. */
static struct error *add_arm(struct import *import, const char *source)
{
	AUTO_FREE char *specifications = format_string("%s/data/pmu/cpu", source);

	TRY(add_arm_files(import, has_entry(specifications, ".", S_IFDIR) ? specifications : source, 0));
	VECTOR_SORT(&import->arm_ids, compare_ids);
	for (size_t i = import->arm_ids.count; i--;)
		add_arm_row(import, import->arm_ids.items[i], import->arm_ids.items[i]);
	VECTOR_FOR_EACH (id, &import->arm_ids)
		if (arm_telemetry_earliest_id(*id) != *id)
			add_arm_row(import, arm_telemetry_earliest_id(*id), *id);
	return NULL;
}

static struct error *add_source(struct import *import, const char *source)
{
	static const char *const ways_down[] = { "tools/perf/pmu-events/arch", "pmu-events/arch", "arch",
						 "." };
	AUTO_FREE char *folder = realpath(source, NULL);

	if (!folder)
		return error_system(errno, "cannot read %s", source);
	if (has_entry(folder, "mapfile.csv", S_IFREG))
		return add_architecture(import, folder);
	for (size_t i = 0; i < COUNT_OF(ways_down) && !import->names.count; i++) {
		AUTO_FREE char *parent = format_string("%s/%s", folder, ways_down[i]);
		AUTO_STRING_LIST names = { 0 };

		folder_list(parent, &names);
		VECTOR_FOR_EACH (name, &names) {
			AUTO_FREE char *path = format_string("%s/%s", parent, *name);

			if (has_entry(path, "mapfile.csv", S_IFREG))
				TRY(add_architecture(import, path));
		}
	}
	if (!import->names.count)
		TRY(add_arm(import, folder));
	return import->names.count ? NULL : add_for_this_processor(import, folder);
}

static struct error *write_file(const char *folder, const char *name, const char *text)
{
	AUTO_FREE char *path = format_string("%s/%s", folder, name);
	AUTO_SINK sink = { 0 };

	return sink_open(&sink, path, 0644) ?: sink_write(&sink, text, strlen(text)) ?: sink_finish(&sink);
}

/* The new rows come first, and so win over earlier ones for the same processor. */
static struct error *install(struct import *import, const char *destination)
{
	AUTO_FREE char *path = format_string("%s/index.json", destination);
	json_auto_t *earlier = NULL;
	json_t *row;
	size_t index;

	if (access(path, F_OK) == 0)
		TRY(json_file_read_installed(path, &earlier));
	json_array_foreach(json_object_get(earlier, "tables"), index,
			   row) if (!string_list_contains(&import->names, json_text(row, "file") ?: ""))
		json_array_append(import->rows, row);
	TRY(folder_create(destination, 0755));
	for (size_t i = 0; i < import->names.count; i++)
		TRY(write_file(destination, import->names.items[i], import->texts.items[i]));
	json_auto_t *whole = json_pack("{s:i, s:O}", "version", EVENT_TABLE_VERSION, "tables", import->rows);
	AUTO_FREE char *text = json_dumps(whole, JSON_INDENT(1));

	return write_file(destination, "index.json", text);
}

struct error *event_tables_import(const char *source, const char *destination, struct import_totals *totals)
{
	struct import import = { totals, json_array(), .standard = json_object() };

	*totals = (struct import_totals){ 0 };
	struct error *error = add_source(&import, source) ?: install(&import, destination);

	json_decref(import.rows);
	json_decref(import.standard);
	VECTOR_DEINIT(&import.arm_ids);
	string_list_deinit(&import.names);
	string_list_deinit(&import.texts);
	return error;
}

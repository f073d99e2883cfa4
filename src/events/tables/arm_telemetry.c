#include "events/tables/arm_telemetry.h"

#include "base/text.h"
#include "events/metrics/topdown.h"
#include "events/tables/convert.h"

static json_t *member(const json_t *object, const char *key, const char *inner_key)
{
	return json_object_get(json_object_get(object, key), inner_key);
}

bool arm_telemetry_is_core(const json_t *file)
{
	return member(file, "product_configuration", "implementer") &&
	       member(file, "product_configuration", "part_num") &&
	       json_is_object(json_object_get(file, "events"));
}

static struct error *read_id(const json_t *file, uint32_t *id)
{
	static const struct {
		const char *key;
		unsigned shift, most;
	} fields[] = {
		{ "implementer", 24, 0xff },
		{ "major_revision", 20, 15 },
		{ "part_num", 4, 0xfff },
		{ "minor_revision", 0, 15 },
	};

	*id = 0xf << 16; /* the architecture's field */
	for (size_t i = 0; i < COUNT_OF(fields); i++) {
		uint64_t value;

		TRY(table_read_number(json_object_get(file, "product_configuration"), fields[i].key, &value));
		if (value > fields[i].most)
			return error_create("%s is above %#x", fields[i].key, fields[i].most);
		*id |= (uint32_t)value << fields[i].shift;
	}
	return NULL;
}

/* Before r0p3, the Neoverse N2 counts stalls differently. */
uint32_t arm_telemetry_earliest_id(uint32_t id)
{
	const uint32_t revision_bits = 0xf0000f, n2 = 0x410fd490;

	return (id & ~revision_bits) == n2 && id >= n2 + 3 ? n2 + 3 : id & ~revision_bits;
}

static bool has_string(const json_t *array, const char *wanted)
{
	for (size_t i = 0; i < json_array_size(array); i++)
		if (text_equal(json_string_value(json_array_get(array, i)) ?: "", wanted))
			return true;
	return false;
}

static void set_level(json_t *levels, const char *name, unsigned level)
{
	if (name && !json_object_get(levels, name))
		json_object_set_new(levels, name, json_integer(level));
}

/* Each item names a metric or a group of them. */
static void set_levels(const json_t *file, json_t *levels, const json_t *items, unsigned level)
{
	for (size_t i = 0; i < json_array_size(items); i++) {
		const char *name = json_string_value(json_array_get(items, i)) ?: "";
		const json_t *members = member(member(file, "groups", "metrics"), name, "metrics");

		if (member(file, "metrics", name))
			set_level(levels, name, level);
		else
			for (size_t j = 0; j < json_array_size(members); j++)
				set_level(levels, json_string_value(json_array_get(members, j)), level);
	}
}

/* By name, how deep each metric lies in the decision tree. */
static json_t *find_levels(const json_t *file)
{
	const json_t *tree =
		json_object_get(member(file, "methodologies", "topdown_methodology"), "decision_tree");
	const json_t *nodes = json_object_get(tree, "metrics");
	json_t *levels = json_object();

	set_levels(file, levels, json_object_get(tree, "root_nodes"), 1);
	for (unsigned level = 1; level < TOPDOWN_MOST_LEVELS; level++) {
		for (size_t i = 0; i < json_array_size(nodes); i++) {
			const json_t *node = json_array_get(nodes, i);

			if (json_integer_value(json_object_get(levels, json_text(node, "name") ?: "")) ==
			    level)
				set_levels(file, levels, json_object_get(node, "next_items"), level + 1);
		}
	}
	return levels;
}

/* `kind` is "function" for the groups of events, and "metrics". */
static void list_groups(const json_t *file, const char *kind, const char *name, struct string_list *out)
{
	json_t *groups = member(file, "groups", kind), *group;
	const char *group_name;

	json_object_foreach(groups, group_name, group)
	{
		if (has_string(json_object_get(group, text_equal(kind, "metrics") ? "metrics" : "events"),
			       name))
			string_list_add(out, group_name);
	}
}

static struct error *convert_event(const json_t *file, const char *name, json_t *event, json_t *entries)
{
	AUTO_STRING_LIST topics = { 0 };
	json_auto_t *source =
		json_pack("{s:s, s:O*, s:O*, s:O*}", "EventName", name, "EventCode",
			  json_object_get(event, "code"), "BriefDescription", json_object_get(event, "title"),
			  "PublicDescription", json_object_get(event, "description"));

	if (!json_object_get(event, "code"))
		return error_create("event %s: it has no code", name);
	list_groups(file, "function", name, &topics);
	return table_entry_convert(source, topics.count ? topics.items[0] : "", entries);
}

/* Formulas give percentages as such. Other units, such as "per cycle", are too long for a table. */
static struct error *convert_metric(const json_t *file, const char *name, json_t *metric,
				    const json_t *levels, json_t *entries)
{
	const char *unit = json_text(metric, "units") ?: "";
	json_int_t level = json_integer_value(json_object_get(levels, name));
	AUTO_FREE char *title = format_string("%s (%s)", json_text(metric, "title") ?: name, unit);
	AUTO_STRING_LIST groups = { 0 };
	AUTO_BUFFER joined = { 0 };

	if (!json_text(metric, "formula"))
		return error_create("metric %s: it has no formula", name);
	list_groups(file, "metrics", name, &groups);
	if (level)
		VECTOR_PUSH(&groups, format_string("TopdownL%d", (int)level));
	string_list_join(&groups, ";", &joined);
	json_auto_t *source = json_pack("{s:s, s:s, s:s, s:s, s:O*, s:s*}", "MetricName", name, "MetricExpr",
					json_text(metric, "formula"), "MetricGroup", buffer_string(&joined),
					"BriefDescription", title, "PublicDescription",
					json_object_get(metric, "description"), "ScaleUnit",
					text_starts_with(unit, "percent") ? "1%" : NULL);

	return table_entry_convert(source, "", entries);
}

struct error *arm_telemetry_convert(const json_t *file, json_t *entries, uint32_t *id)
{
	json_t *events = json_object_get(file, "events"), *metrics = json_object_get(file, "metrics"), *value;
	json_auto_t *levels = find_levels(file);
	const char *name;

	TRY(read_id(file, id));
	json_object_foreach(events, name, value) TRY(convert_event(file, name, value, entries));
	json_object_foreach(metrics, name, value) TRY(convert_metric(file, name, value, levels, entries));
	return NULL;
}

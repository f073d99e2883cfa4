#include "output/event_listing.h"

#include <fnmatch.h>

enum { NAME_WIDTH = 50, LINE_WIDTH = 78, DESCRIPTION_INDENT = 7 };

static bool matches(const char *pattern, const char *text)
{
	return !pattern || (text && fnmatch(pattern, text, FNM_CASEFOLD) == 0);
}

/* The kernel's generic events have no PMU of their own. */
static const char *pmu_of(const struct event_entry *entry)
{
	static const char *const of_kind[EVENT_KIND_COUNT] = {
		[EVENT_KIND_HARDWARE] = "cpu",		[EVENT_KIND_CACHE] = "cpu",
		[EVENT_KIND_SOFTWARE] = "software",	[EVENT_KIND_TOOL] = "tool",
		[EVENT_KIND_TRACEPOINT] = "tracepoint",
	};

	return entry->pmu ?: of_kind[entry->kind];
}

static bool is_of_pmu(const char *pmu, const struct listing_style *style)
{
	return matches(style->pmu, pmu) ||
	       (pmu && text_starts_with(pmu, "cpu_") && matches(style->pmu, pmu + strlen("cpu_")));
}

static void add_known(struct json *json, const char *key, const char *text)
{
	if (text && *text)
		json_text(json, key, text);
}

static void add_event_object(struct json *json, const struct event_entry *entry)
{
	AUTO_FREE char *encoding =
		entry->encoding ? format_string("%s/%s/", entry->pmu, entry->encoding) : NULL;

	json_open(json, NULL, '{');
	add_known(json, "Unit", pmu_of(entry));
	add_known(json, "Topic", entry->topic);
	add_known(json, "EventName", entry->name);
	add_known(json, "EventAlias", entry->alias);
	add_known(json, "EventType", event_kind_label(entry->kind));
	add_known(json, "Deprecated", entry->is_deprecated ? "1" : NULL);
	add_known(json, "BriefDescription", entry->description);
	add_known(json, "PublicDescription", entry->long_description);
	add_known(json, "Encoding", encoding);
	json_close(json, '}');
}

static void add_metric_object(struct json *json, const struct metric *metric)
{
	AUTO_FREE char *scale = format_string("%g%s", metric->scale, metric->unit);

	json_open(json, NULL, '{');
	add_known(json, "MetricGroup", metric->groups);
	add_known(json, "MetricName", metric->name);
	add_known(json, "MetricExpr", metric->formula);
	add_known(json, "ScaleUnit", scale);
	add_known(json, "BriefDescription", metric->description);
	add_known(json, "PublicDescription", metric->long_description);
	add_known(json, "Unit", metric->scope.pmu);
	json_close(json, '}');
}

static void add_description(struct buffer *out, const char *text, int indent)
{
	AUTO_STRING_LIST words = { 0 };
	size_t line_start = out->size;

	string_list_split(&words, text, " \t\r\n");
	if (!words.count)
		return;
	buffer_printf(out, "%*s[", indent, "");
	VECTOR_FOR_EACH (word, &words) {
		if (word != words.items && out->size - line_start + 1 + strlen(*word) > LINE_WIDTH) {
			buffer_add_char(out, '\n');
			line_start = out->size;
			buffer_add_repeated(out, ' ', (size_t)indent);
		}
		buffer_printf(out, "%s%s", word == words.items ? "" : " ", *word);
	}
	buffer_add_string(out, "]\n");
}

static void add_descriptions(struct buffer *out, const char *brief, const char *full,
			     const struct listing_style *style)
{
	if (style->has_long_descriptions || style->has_descriptions)
		add_description(out, (style->has_long_descriptions && full ? full : brief) ?: "",
				DESCRIPTION_INDENT);
}

static void add_encoding(struct buffer *out, const struct event_entry *entry,
			 const struct listing_style *style)
{
	if (style->has_details && entry->encoding)
		buffer_printf(out, "        %s/%s/\n", entry->pmu, entry->encoding);
}

static void add_one_line(struct buffer *out, const struct event_entry *entry,
			 const struct listing_style *style)
{
	AUTO_FREE char *names =
		format_string("%s%s%s", entry->name, entry->alias ? " OR " : "", entry->alias ?: "");

	buffer_printf(out, "  %-*s [%s]\n", NAME_WIDTH, names, entry->topic ?: event_kind_label(entry->kind));
	if (style->has_long_descriptions)
		add_descriptions(out, entry->description, NULL, style);
	add_encoding(out, entry, style);
}

static void add_described(struct buffer *out, const struct event_entry *entry,
			  const struct listing_style *style)
{
	bool names_pmu = entry->kind == EVENT_KIND_TABLE && !text_equal(entry->pmu, "cpu");
	const char *brief = entry->description;
	AUTO_FREE char *with_pmu =
		format_string("%s%sUnit: %s", brief, text_ends_with(brief, ".") ? " " : ". ", entry->pmu);

	buffer_printf(out, "  %s\n", entry->name);
	add_descriptions(out, names_pmu ? with_pmu : brief, entry->long_description, style);
	add_encoding(out, entry, style);
	for (size_t i = 0; i < entry->unit_mask_count; i++) {
		const struct unit_mask *mask = &entry->unit_masks[i];

		buffer_printf(out, "    %s:%s%s\n", entry->name, mask->name,
			      mask->is_default ? " (default)" : "");
		add_descriptions(out, mask->description, NULL, style);
		if (style->has_details)
			buffer_printf(out, "        umask=%#llx\n", (unsigned long long)mask->value);
	}
}

size_t event_listing_add_events(struct buffer *out, const struct event_entries *entries, const char *pattern,
				const struct listing_style *style)
{
	const char *topic = NULL;
	size_t count = 0;

	VECTOR_FOR_EACH (entry, entries) {
		bool has_topics = entry->kind == EVENT_KIND_TABLE || entry->kind == EVENT_KIND_LIBPFM;

		if ((entry->is_deprecated && !style->has_deprecated) ||
		    (entry->kind == EVENT_KIND_SYNTAX && (pattern || style->is_bare || style->json)) ||
		    !is_of_pmu(pmu_of(entry), style) ||
		    !(matches(pattern, entry->name) || matches(pattern, entry->alias) ||
		      matches(pattern, entry->topic)))
			continue;
		count++;
		if (style->json) {
			add_event_object(style->json, entry);
		} else if (style->is_bare) {
			buffer_printf(out, "%s ", entry->name);
		} else if (!has_topics) {
			add_one_line(out, entry, style);
		} else {
			if (!topic || !text_equal(topic, entry->topic))
				buffer_printf(out, "\n%s%s:\n",
					      entry->kind == EVENT_KIND_LIBPFM ? "libpfm4 " : "",
					      entry->topic);
			topic = entry->topic;
			add_described(out, entry, style);
		}
	}
	return count;
}

static int compare_metrics(const void *left, const void *right)
{
	const struct metric *a = *(const struct metric *const *)left,
			    *b = *(const struct metric *const *)right;

	return strcmp(a->name, b->name) ?: strcmp(a->scope.pmu ?: "", b->scope.pmu ?: "");
}

static void add_sorted(struct buffer *out, struct metric_set *metrics, const struct listing_style *style)
{
	VECTOR_SORT(metrics, compare_metrics);
	VECTOR_FOR_EACH (item, metrics) {
		const struct metric *metric = *item;

		if (!is_of_pmu(metric->scope.pmu ?: "cpu", style))
			continue;
		if (style->json) {
			add_metric_object(style->json, metric);
			continue;
		}

		buffer_printf(out, style->is_bare ? "%s " : "  %s\n", metric->name);
		if (style->is_bare)
			continue;
		add_descriptions(out, metric->description, metric->long_description, style);
		if (style->has_details)
			buffer_printf(out, "%*s[%s]\n", DESCRIPTION_INDENT, "", metric->formula);
	}
}

size_t event_listing_add_metrics(struct buffer *out, const struct metric_set *metrics, const char *pattern,
				 const struct listing_style *style)
{
	AUTO_METRIC_SET shown = { 0 };

	VECTOR_FOR_EACH (metric, metrics) {
		AUTO_STRING_LIST groups = { 0 };
		bool is_shown = matches(pattern, (*metric)->name);

		string_list_split(&groups, (*metric)->groups, ";");
		VECTOR_FOR_EACH (group, &groups)
			is_shown |= matches(pattern, *group);
		if (is_shown && is_of_pmu((*metric)->scope.pmu ?: "cpu", style))
			VECTOR_PUSH(&shown, *metric);
	}
	if (shown.count && !style->is_bare && !style->json)
		buffer_add_string(out, "\nMetrics:\n\n");
	add_sorted(out, &shown, style);
	return shown.count;
}

size_t event_listing_add_metric_groups(struct buffer *out, const struct metric_set *metrics,
				       const struct listing_style *style)
{
	AUTO_STRING_LIST groups = { 0 };

	if (style->json)
		return event_listing_add_metrics(out, metrics, NULL, style);
	metric_set_list_groups(metrics, &groups);
	if (!style->is_bare)
		buffer_add_string(out, "\nMetric Groups:\n\n");
	VECTOR_FOR_EACH (group, &groups) {
		AUTO_METRIC_SET members = { 0 };

		buffer_printf(out, style->is_bare ? "%s " : "%s:\n", *group);
		if (!style->is_bare && !error_discard(metric_set_choose(metrics, *group, &members)))
			add_sorted(out, &members, style);
	}
	return groups.count;
}

static void add_request(struct buffer *out, const struct event_request *request)
{
	const struct perf_event_attr *attribute = &request->attribute;
#define FIELD(name) #name, attribute->name
	const struct {
		const char *name;
		uint64_t value;
		bool is_hexadecimal;
	} fields[] = {
		{ FIELD(config1), true },
		{ FIELD(config2), true },
		{ FIELD(bp_type) },
		{ FIELD(exclude_user) },
		{ FIELD(exclude_kernel) },
		{ FIELD(exclude_hv) },
		{ FIELD(exclude_idle) },
		{ FIELD(exclude_host) },
		{ FIELD(exclude_guest) },
		{ FIELD(precise_ip) },
		{ FIELD(pinned) },
		{ FIELD(exclusive) },
		{ "period", request->settings.period ?: request->settings.default_period },
		{ "freq", request->settings.frequency },
		{ "group_size", request->group_size > 1 ? request->group_size : 0 },
	};
#undef FIELD

	buffer_printf(out, "%s\ttype=%u config=%#llx", request->name, attribute->type,
		      (unsigned long long)attribute->config);
	for (size_t i = 0; i < COUNT_OF(fields); i++)
		if (fields[i].value)
			buffer_printf(out, fields[i].is_hexadecimal ? " %s=%#llx" : " %s=%llu",
				      fields[i].name, (unsigned long long)fields[i].value);
	if (request->pmu)
		buffer_printf(out, " pmu=%s", request->pmu->name);
	buffer_add_char(out, '\n');
}

void event_listing_add_encodings(struct buffer *out, const struct event_list *events)
{
	VECTOR_FOR_EACH (request, events)
		add_request(out, *request);
}

#include "cmd/support/rank_report.h"

#include "analysis/cluster/encoding.h"
#include "cmd/support/merging.h"
#include "cmd/support/reduction_input.h"
#include "output/cluster/rank_table.h"

static struct error *refuse_other_options(const struct option_group *groups,
					  const struct given_options *given)
{
	AUTO_STRING_LIST usable = { 0 };

	string_list_split(&usable,
			  "ranks stdio json quiet header children percent-limit dsos symbols symbol-filter "
			  "field-separator",
			  " ");
	OPTIONS_FOR_EACH (group, option, groups) {
		if (group->options == input_options || group->options == symbol_lookup_options ||
		    !option->name || string_list_contains(&usable, option->name))
			continue;
		VECTOR_FOR_EACH (typed, given)
			if (*typed == option)
				return error_usage("--%s does not go with --ranks", option->name);
	}
	return NULL;
}

static struct error *load(const struct reader_settings *settings, struct invocation *invocation,
			  struct reduction *out)
{
	const char *path = settings->input;

	if (!path || text_equal(path, "-"))
		return error_usage(
			"--ranks needs -i with a merged summary, or with the folder of `record --per-rank`");
	if (reduction_is_at(path)) {
		TRY(reduction_read(out, path));
		TRY(reduction_input_accept(out, path, settings, invocation));
	} else {
		TRY(merge_in_memory(path, settings, invocation, out));
		reduction_note_missing_ranks(out, path, invocation->notes);
		reduction_note_losses(out, path, invocation->notes);
	}
	if (out->sources.count == 1)
		notes_add(invocation->notes, "%s has only one rank; `brisk merge` joins it with the others",
			  path);
	return NULL;
}

static bool list_accepts(const struct string_list *list, const char *name)
{
	return !list->count || string_list_contains(list, name);
}

static void apply_filters(struct imbalance *imbalance, const struct rank_report *report)
{
	const struct filter *filter = &report->reader->filter;
	double least = imbalance->all.mean * report->histogram->text.percent_limit / 100;
	size_t kept = 0;

	VECTOR_FOR_EACH (row, &imbalance->functions)
		if ((double)row->most >= least && list_accepts(&filter->binaries, row->binary) &&
		    list_accepts(&filter->symbols, row->name) &&
		    strstr(row->name, report->histogram->symbol_part ?: ""))
			imbalance->functions.items[kept++] = *row;
	imbalance->functions.count = kept;
}

/* Returns the number of rows. */
static size_t add_tables(const struct rank_report *report, const struct reduction *reduction,
			 bool with_callees, struct json *json, struct buffer *out)
{
	size_t rows = 0;

	for (size_t event = 0; event < reduction->events.count; event++) {
		AUTO_IMBALANCE imbalance;

		imbalance_init(&imbalance, reduction, event, with_callees);
		if (!imbalance.functions.count)
			continue;
		apply_filters(&imbalance, report);
		rows += imbalance.functions.count;
		if (report->is_json)
			rank_table_add_json(&imbalance, json);
		else
			rank_table_add_text(&imbalance, &report->histogram->text.style, out);
	}
	return rows;
}

struct error *rank_report_run(const struct rank_report *report, struct invocation *invocation)
{
	bool with_callees =
		report->histogram->has_children && given_options_have(&invocation->given, "children");
	AUTO_REDUCTION reduction = { 0 };
	AUTO_BUFFER out = { 0 };
	struct json json = { &out, .escapes_markup = true };

	TRY(refuse_other_options(report->groups, &invocation->given));
	TRY(load(report->reader, invocation, &reduction));
	if (report->is_json)
		rank_table_begin_json(&reduction, &json);
	else if (report->lists_sources || !report->histogram->text.style.is_quiet)
		reduction_add_header(&reduction, report->lists_sources, &out);
	if (!add_tables(report, &reduction, with_callees, &json, &out))
		notes_add(invocation->notes, "%s has no samples%s", report->reader->input,
			  reduction.entries.count ? " that the filters keep" : "");
	if (report->is_json)
		rank_table_end_json(&json);
	return table_flush(invocation_output(invocation), &out, false);
}

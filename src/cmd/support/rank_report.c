#include "cmd/support/rank_report.h"

#include "analysis/cluster/reducer.h"
#include "cmd/support/merging.h"
#include "cmd/support/reader.h"
#include "output/cluster/rank_table.h"
#include "profile/summary/encoding.h"

static struct error *refuse_other_options(const struct option_group *groups,
					  const struct given_options *given)
{
	AUTO_STRING_LIST usable = { 0 };

	string_list_split(&usable,
			  "ranks stdio json quiet header children percent-limit dsos symbols symbol-filter "
			  "field-separator event-filter",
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

static struct error *load(struct reader_settings *settings, struct invocation *invocation,
			  struct reduction *out)
{
	const char *path = settings->input;
	AUTO_FINDINGS findings = { 0 };

	if (!path || text_equal(path, "-"))
		return error_usage(
			"--ranks needs -i with a merged summary, or with the folder of `record --per-rank`");
	if (reduction_is_at(path)) {
		AUTO_READER reader = { 0 };

		TRY(reader_open_profile(&reader, settings, &(struct ledger_options){ 0 }, invocation));
		*out = reader.stored;
		reader.stored = (struct reduction){ 0 };
	} else {
		TRY(merge_in_memory(path, settings, invocation, out));
		reduction_note_missing_ranks(out, path, invocation->notes);
		reduction_note_losses(out, path, invocation->notes);
	}
	findings_of_reduction(&findings, out);
	findings_add_notes(&findings, invocation->notes);
	if (out->sources.count == 1)
		notes_add(invocation->notes, "%s has only one rank; `brisk merge` joins it with the others",
			  path);
	return NULL;
}

/* The functions' binaries have no folders, so the frames say which of them the filter means. */
static void find_binaries(const struct profile *profile, const struct filter *filter,
			  struct string_list *names)
{
	struct filter only_binaries = { .binaries = filter->binaries };

	VECTOR_FOR_EACH (each, &profile->frames) {
		const struct profile_frame *frame = *each;

		if (frame->binary_path &&
		    filter_accepts_code(&only_binaries, frame->binary_path, frame->binary_name, NULL, 0) &&
		    !string_list_contains(names, path_base_name(frame->binary_path)))
			string_list_add(names, path_base_name(frame->binary_path));
	}
}

static void apply_filters(struct imbalance *imbalance, const struct rank_report *report)
{
	struct filter filter = report->reader->filter;
	AUTO_STRING_LIST binaries = { 0 };
	double least = imbalance->all.mean * report->histogram->text.percent_limit / 100;
	size_t kept = 0;

	if (filter.binaries.count)
		find_binaries(imbalance->reduction->profile, &filter, &binaries);
	filter.binaries = binaries.count ? binaries : filter.binaries;
	VECTOR_FOR_EACH (row, &imbalance->functions)
		if ((double)row->most >= least &&
		    filter_accepts_code(&filter, NULL, row->binary, row->name, UINT64_MAX) &&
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
		if (!imbalance.functions.count ||
		    (report->event && event != reduction_find_event(reduction, report->event)))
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
	if (report->event && reduction_find_event(&reduction, report->event) >= reduction.events.count)
		return error_usage("%s has no event '%s'", report->reader->input, report->event);
	if (report->is_json)
		rank_table_begin_json(&reduction, &json);
	else if (report->lists_sources || !report->histogram->text.style.is_quiet)
		reduction_add_header(&reduction, report->lists_sources, &out);
	if (!report->is_json && !report->histogram->text.style.is_quiet)
		rank_parts_add_text(&reduction, &out);
	if (!add_tables(report, &reduction, with_callees, &json, &out))
		notes_add(invocation->notes, "%s has no samples%s", report->reader->input,
			  reduction.profile->rows.count ? " that the filters keep" : "");
	if (report->is_json)
		rank_table_end_json(&json);
	return table_flush(invocation_output(invocation), &out, false);
}

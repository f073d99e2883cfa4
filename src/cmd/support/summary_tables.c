#include "cmd/support/summary_tables.h"

#include "analysis/cluster/encoding.h"
#include "analysis/cluster/expansion.h"
#include "cmd/support/reduction_input.h"

struct error *summary_input_read(struct summary_input *input, const struct reader_settings *settings,
				 struct invocation *invocation)
{
	input->name = reader_input_path(settings);
	TRY(reduction_read(&input->reduction, input->name));
	TRY(reduction_input_accept(&input->reduction, input->name, settings, invocation));
	input->profile.finds_functions = true;
	TRY(error_prefix(reduction_expand(&input->reduction, NULL, &input->profile), "%s", input->name));
	profile_finish(&input->profile);
	VECTOR_FOR_EACH (event, &input->profile.events)
		VECTOR_PUSH(&input->event_names, (*event)->name);
	return NULL;
}

struct error *summary_input_plan(struct summary_input *input, const struct histogram_settings *settings,
				 const struct filter *filter, struct histogram_plan *plan)
{
	struct named_input named = { input->name, input->event_names.items, input->event_names.count,
				     .filter = filter, .default_sort = input->default_sort };

	VECTOR_FOR_EACH (event, &input->reduction.events)
		named.has_stacks |= event->has_stacks;
	TRY(histogram_plan_for_names(plan, settings, &named));
	VECTOR_FOR_EACH (key, &plan->layout.keys) {
		if (key->scope == KEY_OF_PLACE)
			return error_usage("the key '%s' needs a recording, and %s is a summary", key->name,
					   input->name);
		if (input->reduction.sources.count > 1 &&
		    (text_equal(key->name, "pid") || text_equal(key->name, "tid") ||
		     text_equal(key->name, "tgid")))
			return error_usage(
				"%s is merged, and keeps only the names of threads; sort by comm, not %s",
				input->name, key->name);
	}
	if (plan->text.call_graph.key != CALLS_BY_FUNCTION)
		return error_usage("%s is a summary, whose call graphs go by function only", input->name);
	return NULL;
}

struct ledger *summary_input_count(const struct summary_input *input, const struct histogram_plan *plan)
{
	struct ledger *ledger = ledger_create(&plan->ledger);

	ledger_add_profile(ledger, &input->profile, plan->ledger.drops_unnamed);
	return ledger;
}

void summary_input_deinit(struct summary_input *input)
{
	VECTOR_DEINIT(&input->event_names);
	profile_deinit(&input->profile);
	reduction_deinit(&input->reduction);
}

#include "output/export/format.h"
#include "output/gmon.h"

struct error *export_gmon(const struct export_job *job)
{
	struct ledger *ledger =
		ledger_create(&(struct ledger_options){ .details = SELECTION_DETAILS, .keeps_stacks = true });
	struct consumer consumer = ledger_consumer(ledger);
	struct error *error = job->run(job->context, &consumer);
	struct ledger_snapshot *snapshot = ledger_snapshot_create(ledger);
	struct selection_options options = { .spec = &(struct profile_spec){ 0 } };
	struct profile_selection selection = { 0 };

	gmon_choose_merging(&options);
	error = error ?:
			profile_selection_fill(&selection,
					       &(struct selection_source){ job->recording, snapshot }, 1,
					       &options);
	error = error ?: gmon_write(job->sink, &selection, &(struct string_list){ 0 }, 0, job->notes);
	profile_selection_deinit(&selection);
	ledger_snapshot_destroy(snapshot);
	ledger_destroy(ledger);
	return error;
}

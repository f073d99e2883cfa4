#include "output/export/format.h"
#include "output/gmon.h"

struct error *export_gmon(const struct export_job *job)
{
	struct ledger_options counting = { GRAIN_INSTRUCTION, .details = SELECTION_DETAILS };
	AUTO_PROFILE *snapshot = NULL;
	struct error *error = export_collect(job, &counting, (struct sample_collector){ 0 }, &snapshot);
	struct selection_options options = { .spec = &(struct profile_spec){ 0 } };
	struct profile_selection selection = { 0 };

	gmon_choose_merging(&options);
	error = error ?:
			profile_selection_fill(&selection,
					       &(struct selection_source){ job->recording, snapshot }, 1,
					       &options);
	error = error ?: gmon_write(job->sink, &selection, &(struct string_list){ 0 }, 0, job->notes);
	profile_selection_deinit(&selection);
	return error;
}

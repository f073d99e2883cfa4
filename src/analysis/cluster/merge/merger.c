#include "analysis/cluster/merge/merger.h"

#include <sys/stat.h>

#include "analysis/cluster/merge/paths.h"
#include "analysis/cluster/merge/selection.h"
#include "base/parallel.h"
#include "profile/summary/combiner.h"
#include "profile/summary/encoding.h"
#include "profile/summary/numbers.h"

enum { MOST_INPUTS_WITH_NOTES = 2 };

struct input {
	const char *path;
	struct buffer description;
	bool is_wanted, is_added;
};

struct merger {
	struct team *team;
	const struct merge_request *request;
	struct input *inputs;
	size_t input_count;
	unsigned threads;
	bool keeps_thread_ids;
	struct combiner combiner;

	pthread_mutex_t lock; /* for the rest */
	size_t next_input;
};

static struct error *read_input(const struct merger *merger, const char *path, struct notes *notes,
				struct reduction *out)
{
	const struct merge_request *request = merger->request;
	struct stat status;

	if (text_ends_with(path, REDUCTION_SUFFIX) || reduction_is_at(path))
		return reduction_read(out, path);
	if (!stat(path, &status) && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
		return error_create("%s is not a regular file; save its contents with `brisk reduce`", path);
	return request->reduce(request->context, path, request->jobs / merger->threads, notes, out);
}

static void describe_problem(const struct team *team, const char *problem, struct buffer *out)
{
	AUTO_FREE char *placed = team->host ? format_string("on %s: %s", team->host, problem) : NULL;

	describe_bad_input(placed ?: problem, out);
}

static void add_input(struct merger *merger, struct input *input)
{
	const char *host = merger->team->host;
	AUTO_REDUCTION reduction = { 0 };
	AUTO_BUFFER lines = { 0 };
	struct notes notes;

	notes_init(&notes);
	struct error *error = read_input(merger, input->path, &notes, &reduction);

	string_list_join(&notes.lines, "\n", &lines);
	notes_deinit(&notes);
	input->description.size = 0;
	if (error) {
		describe_problem(merger->team, error->message, &input->description);
		error_discard(error);
		return;
	}
	AUTO_FREE char *name = host ? format_string("%s (%s)", input->path, host) : NULL;

	describe_readable_input(name ?: input->path, &reduction, buffer_string(&lines), &input->description);
	input->is_added = combiner_add(&merger->combiner, &reduction);
}

static struct input *next_input(struct merger *merger)
{
	HOLD_LOCK(&merger->lock);

	if (merger->request->progress)
		merger->request->progress(merger->request->progress_context, merger->next_input,
					  merger->input_count);
	while (merger->next_input < merger->input_count)
		if (merger->inputs[merger->next_input++].is_wanted)
			return &merger->inputs[merger->next_input - 1];
	return NULL;
}

static void work(void *merger, UNUSED unsigned number)
{
	for (struct input *input; (input = next_input(merger));)
		add_input(merger, input);
}

static void add_wanted_inputs(struct merger *merger, bool keeps_thread_ids)
{
	combiner_deinit(&merger->combiner);
	combiner_init(&merger->combiner, keeps_thread_ids);
	merger->keeps_thread_ids = keeps_thread_ids;
	merger->next_input = 0;
	for (size_t i = 0; i < merger->input_count; i++)
		merger->inputs[i].is_added = false;
	parallel_run(merger->threads, work, merger);
	if (merger->request->progress)
		merger->request->end_progress(merger->request->progress_context);
}

static void exchange_descriptions(const struct merger *merger, const struct string_list *problems,
				  struct buffer *all)
{
	put_number(all, merger->input_count + problems->count);
	for (size_t i = 0; i < merger->input_count; i++)
		buffer_add(all, merger->inputs[i].description.data, merger->inputs[i].description.size);
	VECTOR_FOR_EACH (problem, problems)
		describe_problem(merger->team, *problem, all);
	merger->team->exchange(merger->team, all);
}

/* The ranks of a job mostly lack the same things, so a few inputs speak for all. */
static void pass_notes_on(const struct selection *selection, struct notes *notes)
{
	size_t count = 0;

	VECTOR_FOR_EACH (candidate, &selection->candidates) {
		AUTO_STRING_LIST lines = { 0 };

		if (candidate->problem || !*candidate->notes || ++count > MOST_INPUTS_WITH_NOTES)
			continue;
		string_list_split(&lines, candidate->notes, "\n");
		VECTOR_FOR_EACH (line, &lines)
			notes_add(notes, "%s: %s", candidate->name, *line);
	}
	if (count > MOST_INPUTS_WITH_NOTES)
		notes_add(notes,
			  "recordings with notes of their own: %zu more; `brisk doctor -i FILE` shows them",
			  count - MOST_INPUTS_WITH_NOTES);
}

static struct error *report_selection(const struct selection *selection, const struct merge_request *request,
				      struct notes *notes)
{
	size_t count = selection->candidates.count, bad_count = count - selection->accepted_count;

	if (count == 1 && bad_count)
		return error_create("%s", selection->candidates.items[0].problem);
	if (request->skips_bad || !bad_count)
		pass_notes_on(selection, notes);
	VECTOR_FOR_EACH (candidate, &selection->candidates)
		if (candidate->problem)
			request->name_bad_input(candidate->problem, request->skips_bad);
	if (!selection->accepted_count)
		return error_create("none of the %zu inputs can be merged", count);
	if (bad_count && !request->skips_bad)
		return error_create("%zu of %zu inputs cannot be merged; `merge --skip-bad` merges the rest",
				    bad_count, count);
	return NULL;
}

static bool sum_is_as_wanted(const struct merger *merger)
{
	for (size_t i = 0; i < merger->input_count; i++)
		if (merger->inputs[i].is_added != merger->inputs[i].is_wanted)
			return false;
	return true;
}

/* The summary of one input stays as it is, with the ids of its threads. */
static struct error *follow_selection(struct merger *merger, const struct selection *selection)
{
	bool keeps_thread_ids = selection->accepted_count == 1;
	size_t source_count = 0;

	VECTOR_FOR_EACH (candidate, &selection->candidates) {
		if (candidate->member != merger->team->member || candidate->index >= merger->input_count)
			continue;
		merger->inputs[candidate->index].is_wanted = !candidate->problem;
		source_count += candidate->problem ? 0 : candidate->source_count;
	}
	if (!sum_is_as_wanted(merger) || keeps_thread_ids != merger->keeps_thread_ids)
		add_wanted_inputs(merger, keeps_thread_ids);
	if (!sum_is_as_wanted(merger) || merger->combiner.sum.sources.count != source_count)
		return error_create(
			"an input changed while it was being merged; try again once the job has ended");
	return NULL;
}

/* An empty message says that there is nothing to add. */
static struct error *receive_sum(struct merger *merger, unsigned sender)
{
	AUTO_BUFFER message = { 0 };
	AUTO_REDUCTION sum = { 0 };

	merger->team->receive(merger->team, sender, &message);
	if (!message.size)
		return NULL;
	TRY(reduction_decode(&sum, (struct span){ (const uint8_t *)message.data, message.size },
			     "the sum of another process"));
	return combiner_add(&merger->combiner, &sum) ? NULL :
						       error_create("the processes disagree on the events");
}

/* Every message is sent and received also after an error. */
static struct error *join_sums(struct merger *merger, struct reduction *out)
{
	struct team *team = merger->team;
	struct error *error = NULL;
	unsigned step = 1;

	for (; step < team->size && !(team->member & step); step *= 2)
		if (team->member + step < team->size)
			error = error_first(error, receive_sum(merger, team->member + step));
	combiner_finish(&merger->combiner, out);
	if (team->member) {
		AUTO_BUFFER message = { 0 };

		if (!error && out->sources.count)
			error = reduction_encode(out, &message);
		reduction_deinit(out);
		team->send(team, team->member - step, &message);
	}
	return error;
}

static void merger_deinit(struct merger *merger)
{
	for (size_t i = 0; i < merger->input_count; i++)
		buffer_deinit(&merger->inputs[i].description);
	free(merger->inputs);
	combiner_deinit(&merger->combiner);
	pthread_mutex_destroy(&merger->lock);
}

struct error *merge_inputs(struct team *team, const struct merge_request *request, struct notes *notes,
			   struct reduction *out)
{
	AUTO_STRING_LIST paths = { 0 }, problems = { 0 };
	AUTO_BUFFER descriptions = { 0 };
	CLEANUP(selection_deinit) struct selection selection = { 0 };

	paths_share_out(team, request->words, request->output, &paths, &problems);
	CLEANUP(merger_deinit)
	struct merger merger = {
		.team = team,
		.request = request,
		.inputs = NEW_ARRAY(struct input, paths.count),
		.input_count = paths.count,
		.threads = (unsigned)MINIMUM((size_t)request->jobs, paths.count ?: 1),
		.lock = PTHREAD_MUTEX_INITIALIZER,
	};

	for (size_t i = 0; i < paths.count; i++)
		merger.inputs[i] = (struct input){ .path = paths.items[i], .is_wanted = true };
	add_wanted_inputs(&merger, paths.count <= 1 && team->size == 1);
	exchange_descriptions(&merger, &problems, &descriptions);
	selection_make(&selection, &descriptions, team->size);
	TRY(team_agree(team, team->member ? NULL : report_selection(&selection, request, notes)));
	TRY(team_agree(team, follow_selection(&merger, &selection)));
	return team_agree(team, join_sums(&merger, out));
}

/* The tables that are views of the profile. A stack's id is its place among the stacks in order of their first samples. */
#include <errno.h>
#include <sys/mman.h>

#include "analysis/summary/gatherer.h"
#include "base/descriptor.h"
#include "base/file.h"
#include "output/flame/svg.h"
#include "output/summary/summary_json.h"
#include "samples.h"

struct view {
	struct job *job;
	const struct profile *profile;
	uint32_t event; /* or NO_EVENT for all */
	struct renumbering stacks;
};

static bool is_chosen(const struct view *view, const struct profile_row *row)
{
	return view->event == NO_EVENT || row_is_of(view->profile, row, view->event);
}

static void add_frame(struct job *job, const struct profile_frame *frame)
{
	columns_add_name(&job->columns, frame->name);
	columns_add_name(&job->columns, frame->binary_name);
	if (job->counting.keeps_source_lines)
		columns_add_name(&job->columns, frame->source_line);
}

static void define_with_frame(struct job *job, const char *definitions)
{
	columns_define(&job->columns, definitions);
	columns_define(&job->columns,
		       job->counting.keeps_source_lines ? "nsymbol,nbinary,nline" : "nsymbol,nbinary");
}

static struct error *fill_stacks(struct view *view)
{
	struct columns *columns = &view->job->columns;

	define_with_frame(view->job, "istack,nevent,ncomm,ipid,itid,ssamples,speriod");
	VECTOR_FOR_EACH (each, &view->profile->rows) {
		const struct profile_row *row = *each;
		const struct profile_thread *thread = row_thread(view->profile, row);

		if (!is_chosen(view, row))
			continue;
		columns_add_number(columns, renumbered(&view->stacks, row->stack));
		columns_add_name(columns, view->profile->events.items[row->event].name);
		columns_add_name(columns, thread->comm);
		columns_add_number(columns, (uint64_t)(thread->pid == PROFILE_NO_ID ? -1 : thread->pid));
		columns_add_number(columns, (uint64_t)(thread->tid == PROFILE_NO_ID ? -1 : thread->tid));
		columns_add_number(columns, row->tally.samples);
		columns_add_number(columns, row->tally.weight);
		add_frame(view->job, row->place);
		TRY(job_end_row(view->job));
	}
	return NULL;
}

static struct error *fill_frames(struct view *view)
{
	static const char *const kinds[] = { "native", "kernel", "jit", "interpreted", "state", "thread" };
	struct columns *columns = &view->job->columns;

	define_with_frame(view->job, "istack,idepth,nkind,sinlined");
	for (uint32_t id = 0; id < view->stacks.numbers.count; id++) {
		uint64_t depth = 0;

		STACK_FOR_EACH (stack, view->profile, view->stacks.numbers.items[id]) {
			const struct profile_frame *frame = stack_frame(view->profile, stack);

			columns_add_number(columns, id);
			columns_add_number(columns, depth++);
			columns_add_name(columns, kinds[frame->kind]);
			columns_add_number(columns, frame->is_inlined);
			add_frame(view->job, frame);
			TRY(job_end_row(view->job));
		}
	}
	return NULL;
}

struct function_sums {
	const struct profile_frame *frame;
	const struct profile_row *last_row; /* so that recursion counts once */
	struct tally self, total;
};

struct function_list {
	VECTOR(struct function_sums) sums;
	struct string_pool keys;
	uint32_t *by_frame; /* the index plus 1 */
};

static struct function_sums *count_in(struct function_list *list, const struct profile_frame *frame,
				      const struct profile_row *row)
{
	const char *key[] = { frame->name, frame->binary_name };
	uint32_t *index = &list->by_frame[frame->number];

	if (!*index && (*index = pooled_number(string_pool_add(&list->keys, (const char *)key, sizeof(key))) +
				 1) > list->sums.count)
		VECTOR_PUSH(&list->sums, (struct function_sums){ frame });
	struct function_sums *sums = &list->sums.items[*index - 1];

	if (sums->last_row != row)
		tally_add(&sums->total, row->tally);
	sums->last_row = row;
	return sums;
}

static int compare_sums(const void *left, const void *right)
{
	const struct function_sums *a = left, *b = right;

	return COMPARE(b->self.weight, a->self.weight)		    ?:
		       COMPARE(b->total.weight, a->total.weight)    ?:
		       name_compare(a->frame->name, b->frame->name) ?:
		       name_compare(a->frame->binary_name, b->frame->binary_name);
}

static struct error *fill_functions(struct view *view)
{
	AUTO_FREE uint32_t *by_frame = NEW_ARRAY(uint32_t, view->profile->frames.count);
	struct function_list list = { .by_frame = by_frame };
	struct columns *columns = &view->job->columns;
	struct error *error = NULL;

	columns_define(columns,
		       "nevent,nsymbol,nbinary,sself_samples,sself_period,stotal_samples,stotal_period");
	VECTOR_FOR_EACH (row, &view->profile->rows) {
		if (!is_chosen(view, *row))
			continue;
		tally_add(&count_in(&list, (*row)->place, *row)->self, (*row)->tally);
		STACK_FOR_EACH (stack, view->profile, (*row)->stack)
			count_in(&list, stack_frame(view->profile, stack), *row);
	}
	VECTOR_SORT(&list.sums, compare_sums);
	for (const struct function_sums *sums = list.sums.items;
	     !error && sums < list.sums.items + list.sums.count; sums++) {
		columns_add_name(columns, view->profile->events.items[view->event].name);
		columns_add_name(columns, sums->frame->name);
		columns_add_name(columns, sums->frame->binary_name);
		columns_add_number(columns, sums->self.samples);
		columns_add_number(columns, sums->self.weight);
		columns_add_number(columns, sums->total.samples);
		columns_add_number(columns, sums->total.weight);
		error = job_end_row(view->job);
	}
	VECTOR_DEINIT(&list.sums);
	string_pool_deinit(&list.keys);
	return error;
}

/* A document is a table of one cell. */
static void add_document(struct job *job, struct buffer *text)
{
	columns_define(&job->columns, "ntext");
	columns_add_text(&job->columns, buffer_string(text), text->size);
}

static struct error *fill_flame(struct view *view)
{
	AUTO_CLOSE int descriptor = memfd_create("flame", MFD_CLOEXEC);
	AUTO_FLAME_TREE tree = { 0 };
	AUTO_BUFFER text = { 0 };
	AUTO_SINK sink = { 0 };

	if (descriptor < 0)
		return error_system(errno, "cannot make a file for the graph");
	if (view->event == NO_EVENT || !view->profile->events.items[view->event].total.weight)
		return error_create("%s has no samples to draw", view->job->reader.name);
	AUTO_FREE char *path = descriptor_path(descriptor);

	sink_init(&sink, descriptor, "the graph");
	flame_tree_init(&tree, view->profile, (struct flame_choice){ view->event });
	TRY(flame_svg_write(
		&tree,
		&(struct flame_picture){ view->job->reader.name, &view->profile->events.items[view->event] },
		view->job->reader.options.jobs, &sink));
	TRY(file_read(path, SIZE_MAX / 2, &text));
	add_document(view->job, &text);
	return NULL;
}

static struct error *fill_summary(struct job *job)
{
	const struct summary_options options = { .processes = job->settings.filter.processes };
	CLEANUP(gatherer_deinit) struct gatherer gatherer = { 0 };
	CLEANUP(summary_deinit) struct summary summary = { 0 };
	struct consumer canceller = job_canceller(job);
	AUTO_BUFFER text = { 0 };

	TRY(reader_needs_recording(&job->reader, "summary()"));
	gatherer_init(&gatherer, job->reader.recording, &options);
	struct consumer totals = gatherer_consumer(&gatherer);

	totals.next = &canceller;
	job->reader.options.filter = NULL;
	TRY(reader_run(&job->reader, &totals));
	TRY(gatherer_conclude(&gatherer, &summary));
	summary_json_write(&summary, false, &text);
	add_document(job, &text);
	return NULL;
}

static struct error *fill_view(struct job *job, struct error *(*fill)(struct view *view), bool has_one_event)
{
	struct consumer canceller = job_canceller(job);
	AUTO_PROFILE *profile = NULL;
	struct view view = { job, .event = NO_EVENT };

	TRY(reader_profile(&job->reader, &canceller, &profile));
	if (has_one_event || job->event)
		TRY(reader_choose_event(&job->reader, &profile, job->event, &view.event));
	view.profile = profile;
	VECTOR_FOR_EACH (row, &profile->rows)
		if (!job->reader.recording ||
		    !text_equal(profile->events.items[(*row)->event].name, WALL_TIME_EVENT_NAME))
			renumber(&view.stacks, (*row)->stack);
	VECTOR_FOR_EACH (row, &profile->rows)
		renumber(&view.stacks, (*row)->stack);
	struct error *error = fill(&view);

	renumbering_deinit(&view.stacks);
	return error;
}

struct error *job_fill_table(struct job *job)
{
	TRY(reader_open_any(&job->reader, &job->settings, &(struct reader_host){ &job->notes },
			    &job->counting));
	TRY(reader_refuse_counts(&job->reader));
	if (text_equal(job->table, "nothing"))
		return NULL;
	if (text_equal(job->table, "summary"))
		return fill_summary(job);
	job->counting.finds_functions = text_equal(job->table, "flame");
	reader_prepare(&job->reader, &job->counting);
	if (text_equal(job->table, "samples"))
		return samples_fill(job);
	if (text_equal(job->table, "stacks") || text_equal(job->table, "frames"))
		return fill_view(job, text_equal(job->table, "stacks") ? fill_stacks : fill_frames, false);
	return fill_view(job, job->counting.finds_functions ? fill_flame : fill_functions, true);
}

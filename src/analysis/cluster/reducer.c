#include "analysis/cluster/reducer.h"

#include "analysis/cluster/rank_parts.h"
#include "profile/call_tree.h"
#include "profile/events.h"

static struct error *add_to_digest(void *context, struct item *item, UNUSED struct buffer *output)
{
	struct reducer *reducer = context;
	const struct sample *sample = &item->sample;

	reducer->digest = hash_combine(hash_combine(reducer->digest, sample->time ^ sample->period << 32),
				       sample->ip ^ (uint64_t)sample->tid << 32);
	return NULL;
}

void reducer_init(struct reducer *reducer, const struct recording *recording, bool is_filtered)
{
	*reducer = (struct reducer){ .consumer = { reducer, .commit = add_to_digest,
						   .next = is_filtered ? NULL : &reducer->totals } };
	gatherer_init(&reducer->gatherer, recording, &reducer->summary_options);
	reducer->gatherer.is_dispensable = true;
	reducer->totals = gatherer_consumer(&reducer->gatherer);
}

void reducer_deinit(struct reducer *reducer)
{
	gatherer_deinit(&reducer->gatherer);
}

/* Also those without samples, so that an idle rank has the same events as the others. */
static void add_events(struct reduction *sum, const struct gatherer *gatherer)
{
	AUTO_STRING_LIST names = { 0 };

	VECTOR_FOR_EACH (event, &gatherer->events)
		if (!event->is_hidden)
			string_list_add(&names, event->description.name);
	for (uint32_t i = 0; i < sum->profile->own_event_count; i++)
		if (event_has_samples(&sum->profile->events.items[i]) ||
		    text_equal(sum->profile->events.items[i].name, WALL_TIME_EVENT_NAME))
			string_list_add(&names, sum->profile->events.items[i].name);
	if (!names.count)
		string_list_add(&names, gatherer->recording->events.items[0]->name);
	string_list_sort(&names);
	VECTOR_FOR_EACH (name, &names)
		if (name == names.items || !text_equal(name[-1], *name))
			VECTOR_PUSH(&sum->events,
				    (struct profile_event){ reduction_keep(sum, *name), UINT64_MAX,
							    event_name_is_time(*name) });
	for (uint32_t i = 0; i < sum->profile->own_event_count; i++) {
		struct profile_event event = sum->profile->events.items[i];
		uint32_t index = reduction_find_event(sum, event.name);

		if (index == sum->events.count)
			continue;
		event.name = sum->events.items[index].name;
		sum->events.items[index] = event;
	}
}

static struct reduced_function *function_of(struct reduction *sum, uint32_t event,
					    const struct profile_frame *frame)
{
	struct reduced_function *function = reduction_function(
		sum, event, frame->name, frame->binary_path ? path_base_name(frame->binary_path) : NULL);

	function->source_count = 1;
	return function;
}

/* Recursion counts once. As in `report`, the own weight of inlined code is that of the function that holds it. */
static void add_functions(struct reduction *sum, const struct call_tree *tree)
{
	const struct profile *profile = sum->profile;
	AUTO_FREE struct reduced_function **functions =
		NEW_ARRAY(struct reduced_function *, profile->frames.count);
	uint32_t event = 0;

	/* Until the end, `slowest` says up to which node the function has been counted. */
	for (uint32_t i = 1; i < tree->nodes.count; i++) {
		const struct call_node *node = &tree->nodes.items[i];
		struct reduced_function **function = &functions[node->depth > 1 ? node->label : 0];

		if (node->depth == 1) {
			event = node->label;
			continue;
		}
		if (!*function || (*function)->event != event)
			*function = function_of(sum, event, profile->frames.items[node->label]);
		if (i < (*function)->with_callees.slowest)
			continue;
		(*function)->with_callees.slowest = i + node->size;
		(*function)->with_callees.sum += node->total.weight;
	}
}

static struct moments moments_of(uint64_t weight)
{
	return (struct moments){ weight, weight, weight, (square_sum)weight * weight };
}

static void count_functions(struct reduction *sum)
{
	const struct profile *profile = sum->profile;
	AUTO_FREE uint32_t *events = NEW_ARRAY(uint32_t, profile->rows.count);
	AUTO_CALL_TREE tree;

	for (size_t i = 0; i < profile->rows.count; i++) {
		const struct profile_row *row = profile->rows.items[i];

		events[i] = reduction_find_event(sum, profile->events.items[row->event].name);
		struct reduced_function *function = function_of(sum, events[i], row->place);

		function->self.sum += row->tally.weight;
		function->with_callees.sum += row->stack ? 0 : row->tally.weight;
	}
	call_tree_init(&tree, profile,
		       &(struct call_tree_plan){
			       NULL, events, (uint32_t)MAXIMUM(profile->frames.count, sum->events.count) });
	add_functions(sum, &tree);
	VECTOR_FOR_EACH (function, &sum->functions) {
		(*function)->self = moments_of((*function)->self.sum);
		(*function)->with_callees = moments_of((*function)->with_callees.sum);
	}
}

static uint32_t busiest_process(const struct profile *profile)
{
	AUTO_FREE uint64_t *samples = NEW_ARRAY(uint64_t, profile->threads.count);
	AUTO_RENUMBERING threads = { 0 };
	uint64_t sum = 0, most = 0;
	int32_t pid = 0, busiest = 0;

	VECTOR_FOR_EACH (row, &profile->rows)
		samples[(*row)->thread] += (*row)->tally.samples;
	renumber_threads(&threads, profile);
	VECTOR_FOR_EACH (thread, &threads.numbers) {
		sum = samples[*thread] + (pid == profile->threads.items[*thread].pid ? sum : 0);
		pid = profile->threads.items[*thread].pid;
		if (pid > 0 && sum > most) {
			most = sum;
			busiest = pid;
		}
	}
	return (uint32_t)busiest;
}

/* What tells recordings apart, whichever binaries were at hand when they were read. */
static uint64_t identify(const struct reducer *reducer, struct rank rank)
{
	const struct recording *recording = reducer->gatherer.recording;
	uint64_t id = hash_combine(reducer->digest, rank.number);

	for (const char *host = recording->features.hostname; host && *host; host++)
		id = hash_combine(id, (uint8_t)*host);
	VECTOR_FOR_EACH (event, &recording->events)
		VECTOR_FOR_EACH (event_id, &(*event)->ids)
			id = hash_combine(id, *event_id);
	return hash_combine(id, recording->features.clock.wall_nanoseconds);
}

static void add_totals(struct reduced_source *source, const struct reduction *sum, struct gatherer *gatherer)
{
	CLEANUP(summary_deinit) struct summary summary = { 0 };

	if (error_discard(gatherer_conclude(gatherer, &summary)))
		return;
	source->wall = summary.whole.wall;
	source->cpu = summary.whole.cpu;
	for (size_t i = 0; i < summary.events.count; i++) {
		uint32_t index = reduction_find_event(sum, summary.events.items[i].name);

		if (index < sum->events.count)
			source->events[index].counted = summary.whole.events[i].counted_total;
	}
}

static void add_source(struct reduction *sum, struct reducer *reducer, const struct replay_totals *totals,
		       struct rank rank)
{
	struct reduced_source source = {
		.id = identify(reducer, rank),
		.rank = rank,
		.host = reduction_keep(sum, reducer->gatherer.recording->features.hostname),
		.pid = busiest_process(sum->profile),
		.lost = MAXIMUM(totals->lost_records, totals->lost_samples),
		.is_cut_short = reducer->gatherer.recording->is_cut_short,
		.events = ARENA_NEW_ARRAY(&sum->arena, struct source_event, sum->events.count),
	};

	for (size_t i = 0; i < sum->events.count; i++)
		source.events[i].sampled = sum->events.items[i].total;
	if (reducer->consumer.next && !reducer->gatherer.has_failed)
		add_totals(&source, sum, &reducer->gatherer);
	VECTOR_PUSH(&sum->sources, source);
}

void reducer_conclude(struct reducer *reducer, const struct replay *replay, struct rank rank,
		      struct reduction *out)
{
	AUTO_FINDINGS findings = { 0 };

	add_events(out, &reducer->gatherer);
	count_functions(out);
	add_source(out, reducer, replay_totals(replay), rank);
	rank_parts_count(out);
	findings_collect(&findings, reducer->gatherer.recording, replay);
	/* The sources have the losses. */
	VECTOR_FOR_EACH (finding, &findings)
		if (finding_matters(finding) && finding->kind != FINDING_LOST_SAMPLES)
			reduction_finding(out, finding->predicate)->samples += finding->samples;
	reduction_sort(out);
}

void findings_of_reduction(struct findings *findings, const struct reduction *reduction)
{
	uint64_t samples = 0;

	for (size_t i = 0; i < reduction->events.count; i++)
		samples = add_saturating(samples, reduction_total(reduction, i).samples);
	VECTOR_FOR_EACH (finding, &reduction->findings)
		findings_add(findings, FINDING_KEPT, (*finding)->samples, samples, (*finding)->text);
}

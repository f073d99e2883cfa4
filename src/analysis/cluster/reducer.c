#include "analysis/cluster/reducer.h"

#include "analysis/cluster/combiner.h"
#include "analysis/profile/collector.h"
#include "perfdata/off_cpu.h"

/* The files that name JIT code have a pid in their names, which would keep the ranks' stacks apart. */
#define JIT_BINARY "[JIT]"

struct builder {
	struct combiner combiner;
	const struct profile *profile;
	uint32_t *events, *frames; /* by number in the profile */
	VECTOR(const struct profile_entry *) last_counted; /* by function, to count recursion once */
};

void reducer_init(struct reducer *reducer, const struct recording *recording, bool is_filtered)
{
	*reducer = (struct reducer){ .profile.finds_functions = true, .has_totals = !is_filtered };
	gatherer_init(&reducer->gatherer, recording, &reducer->summary_options);
	reducer->totals = gatherer_consumer(&reducer->gatherer);
}

void reducer_deinit(struct reducer *reducer)
{
	profile_deinit(&reducer->profile);
	gatherer_deinit(&reducer->gatherer);
}

static struct error *commit(void *context, struct item *item, struct buffer *output)
{
	struct reducer *reducer = CONTAINER_OF(context, struct reducer, profile);
	const struct sample *sample = &item->sample;

	if (item_is_sample(item))
		reducer->digest =
			hash_combine(hash_combine(reducer->digest, sample->time ^ sample->period << 32),
				     sample->ip ^ (uint64_t)sample->tid << 32);
	/* Times that make no sense spoil the totals, but not the stacks. */
	if (reducer->has_totals && error_discard(reducer->totals.commit(&reducer->gatherer, item, output)))
		reducer->has_totals = false;
	return NULL;
}

struct consumer reducer_consumer(struct reducer *reducer)
{
	struct consumer consumer = profile_collector(&reducer->profile);

	memcpy(consumer.record_types, reducer->totals.record_types, sizeof(consumer.record_types));
	consumer.commit = commit;
	return consumer;
}

static uint32_t find_event(const struct reduction *sum, const char *name)
{
	uint32_t index = 0;

	while (index < sum->events.count && !text_equal(reduction_event_name(sum, index), name))
		index++;
	return index;
}

/* Also those without samples, so that an idle rank has the same events as the others. */
static void add_events(struct builder *builder, const struct gatherer *gatherer)
{
	struct reduction *sum = &builder->combiner.sum;
	AUTO_STRING_LIST names = { 0 };

	VECTOR_FOR_EACH (event, &gatherer->events)
		if (!event->is_hidden)
			string_list_add(&names, event->description.name);
	VECTOR_FOR_EACH (event, &builder->profile->events)
		string_list_add(&names, (*event)->name);
	if (!names.count)
		string_list_add(&names, gatherer->recording->events.items[0]->name);
	string_list_sort(&names);
	VECTOR_FOR_EACH (name, &names)
		if (name == names.items || !text_equal(name[-1], *name))
			VECTOR_PUSH(&sum->events, (struct reduced_event){
							  .name = combiner_string(&builder->combiner, *name),
							  .first_seen = UINT64_MAX });
	for (size_t i = 0; i < gatherer->events.count; i++) {
		const struct summary_event *description = &gatherer->events.items[i].description;
		uint32_t index = find_event(sum, description->name);

		if (index == sum->events.count)
			continue;
		sum->events.items[index].is_time =
			description->is_time || text_equal(description->name, OFF_CPU_EVENT_NAME);
		sum->events.items[index].has_stacks |=
			i < gatherer->recording->events.count &&
			event_has(gatherer->recording->events.items[i], PERF_SAMPLE_CALLCHAIN);
	}
	VECTOR_FOR_EACH (event, &builder->profile->events) {
		builder->events[(*event)->number] = find_event(sum, (*event)->name);
		sum->events.items[builder->events[(*event)->number]].first_seen = (*event)->first_seen;
	}
}

/* As the collector names the functions that it finds in the unwind tables. */
static bool name_is_place(const struct profile_frame *frame)
{
	if (!frame->name || !frame->binary || *frame->name != '[')
		return false;
	AUTO_FREE char *start = format_string("[%s+0x", path_base_name(frame->binary));

	return text_starts_with(frame->name, start);
}

static uint32_t add_frame(struct combiner *combiner, const struct profile_frame *frame)
{
	struct reduced_frame reduced = {
		.name = combiner_string(combiner, frame->name),
		.flags = frame->kind | frame->is_inlined * FRAME_IS_INLINED |
			 name_is_place(frame) * FRAME_NAME_IS_PLACE,
	};
	bool is_named_jit = frame->kind == CODE_JIT && frame->name && !name_is_place(frame);

	reduced.binary = combiner_string(combiner, is_named_jit ? JIT_BINARY : frame->binary);
	return combiner_frame(combiner, reduced);
}

/* `frame` is NULL for a sample without any. */
static void count_function(struct builder *builder, const struct profile_entry *entry,
			   const struct profile_frame *frame, bool is_self)
{
	struct combiner *combiner = &builder->combiner;
	struct reduced_frame reduced = frame ? combiner->sum.frames.items[builder->frames[frame->number]] :
					       (struct reduced_frame){ 0 };
	const char *binary = reduction_string(&combiner->sum, reduced.binary);
	uint32_t index = combiner_function(combiner, builder->events[entry->event->number], reduced.name,
					   combiner_string(combiner, binary ? path_base_name(binary) : NULL));
	struct reduced_function *function = &combiner->sum.functions.items[index];

	VECTOR_RESIZE(&builder->last_counted, combiner->sum.functions.count);
	if (is_self)
		function->self.sum += entry->tally.weight;
	if (builder->last_counted.items[index] != entry)
		function->with_callees.sum += entry->tally.weight;
	builder->last_counted.items[index] = entry;
}

static void add_entry(struct builder *builder, const struct profile_entry *entry)
{
	struct combiner *combiner = &builder->combiner;
	const struct profile_stack *stack = entry->stack;
	const struct profile_thread *thread = entry->thread;
	struct reduced_thread reduced = { combiner_string(combiner, thread->comm), thread->pid, thread->tid };
	uint32_t node = ROOT_NODE, self_depth = stack->depth;

	/* As in `report`, inlined code counts as the function that holds it. */
	while (self_depth > 1 && stack->frames[self_depth - 1]->is_inlined)
		self_depth--;
	if (!stack->depth)
		count_function(builder, entry, NULL, true);
	for (uint32_t i = 0; i < stack->depth; i++) {
		node = combiner_node(combiner, node, builder->frames[stack->frames[i]->number]);
		count_function(builder, entry, stack->frames[i], i + 1 == self_depth);
	}
	combiner_add_entry(combiner,
			   (struct reduced_entry){ builder->events[entry->event->number],
						   combiner_thread(combiner, reduced), node, entry->tally });
}

static struct moments moments_of(uint64_t weight)
{
	return (struct moments){ weight, weight, weight, (unsigned __int128)weight * weight };
}

/* The profile's threads are in order of pid. */
static uint32_t busiest_process(const struct profile *profile)
{
	AUTO_FREE uint64_t *samples = NEW_ARRAY(uint64_t, profile->threads.count);
	uint64_t most = 0;
	int32_t busiest = 0;

	VECTOR_FOR_EACH (entry, &profile->entries)
		samples[(*entry)->thread->number] += (*entry)->tally.samples;
	for (size_t i = 0; i < profile->threads.count; i++) {
		int32_t pid = profile->threads.items[i]->pid;

		if (i && pid == profile->threads.items[i - 1]->pid)
			samples[i] += samples[i - 1];
		if (pid > 0 && samples[i] > most) {
			most = samples[i];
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
		uint32_t index = find_event(sum, summary.events.items[i].name);

		if (index < sum->events.count)
			source->events[index].counted = summary.whole.events[i].counted_total;
	}
}

static void add_source(struct builder *builder, struct reducer *reducer, const struct replay_totals *totals,
		       struct rank rank)
{
	struct reduction *sum = &builder->combiner.sum;
	struct reduced_source source = {
		.id = identify(reducer, rank),
		.rank = rank,
		.host = combiner_string(&builder->combiner, reducer->gatherer.recording->features.hostname),
		.pid = busiest_process(builder->profile),
		.lost = MAXIMUM(totals->lost_records, totals->lost_samples),
		.is_cut_short = reducer->gatherer.recording->is_cut_short,
		.events = ARENA_NEW_ARRAY(&sum->arena, struct source_event, sum->events.count),
	};

	VECTOR_FOR_EACH (event, &builder->profile->events)
		source.events[builder->events[(*event)->number]].sampled = (*event)->total;
	if (reducer->has_totals)
		add_totals(&source, sum, &reducer->gatherer);
	VECTOR_PUSH(&sum->sources, source);
}

void reducer_conclude(struct reducer *reducer, const struct replay *replay, struct rank rank,
		      struct reduction *out)
{
	struct profile *profile = &reducer->profile;
	AUTO_FREE uint32_t *events = NEW_ARRAY(uint32_t, profile->events.count);
	AUTO_FREE uint32_t *frames = NEW_ARRAY(uint32_t, profile->frames.count);
	struct builder builder = { .profile = profile, .events = events, .frames = frames };

	profile_finish(profile);
	combiner_init(&builder.combiner, true);
	add_events(&builder, &reducer->gatherer);
	/* Only the frames that stacks have: the collector tries others too. */
	memset(frames, 0xff, profile->frames.count * sizeof(*frames));
	VECTOR_FOR_EACH (entry, &profile->entries) {
		for (uint32_t i = 0; i < (*entry)->stack->depth; i++) {
			const struct profile_frame *frame = (*entry)->stack->frames[i];

			if (frames[frame->number] == UINT32_MAX)
				frames[frame->number] = add_frame(&builder.combiner, frame);
		}
		add_entry(&builder, *entry);
	}
	VECTOR_FOR_EACH (function, &builder.combiner.sum.functions) {
		function->source_count = 1;
		function->self = moments_of(function->self.sum);
		function->with_callees = moments_of(function->with_callees.sum);
	}
	add_source(&builder, reducer, replay_totals(replay), rank);
	combiner_finish(&builder.combiner, out);
	combiner_deinit(&builder.combiner);
	VECTOR_DEINIT(&builder.last_counted);
}

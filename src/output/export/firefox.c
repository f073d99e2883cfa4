/* The Gecko profile format, version 24, which the Firefox Profiler opens. Each thread has its own tables. */

#include <inttypes.h>

#include "analysis/profile/timeline.h"
#include "base/clock.h"
#include "output/export/format.h"
#include "perfdata/event_lookup.h"

struct stack_node {
	uint32_t number, frame;
	const struct stack_node *caller;
};

struct thread_writer {
	struct sink *sink;
	struct buffer *out;
	uint64_t start_time, samples;
	bool has_cpu_time;
	struct arena arena;
	VECTOR(const struct profile_frame *) frames;
	VECTOR(const struct stack_node *) nodes;
	struct hash_table frame_numbers, nodes_by_call, nodes_by_stack;
};

static uint32_t frame_number(struct thread_writer *writer, const struct profile_frame *frame)
{
	uint32_t *number = hash_table_get(&writer->frame_numbers, frame->number);

	if (!number) {
		number = arena_copy(&writer->arena, &(uint32_t){ (uint32_t)writer->frames.count },
				    sizeof(*number));
		hash_table_add(&writer->frame_numbers, frame->number, number);
		VECTOR_PUSH(&writer->frames, frame);
	}
	return *number;
}

static struct stack_node *node_of_call(struct thread_writer *writer, const struct stack_node *caller,
				       uint32_t frame)
{
	uint64_t key = (uint64_t)(caller ? caller->number + 1 : 0) << 32 | frame;
	struct stack_node *node = hash_table_get(&writer->nodes_by_call, key);

	if (!node) {
		node = arena_copy(&writer->arena,
				  &(struct stack_node){ (uint32_t)writer->nodes.count, frame, caller },
				  sizeof(*node));
		hash_table_add(&writer->nodes_by_call, key, node);
		VECTOR_PUSH(&writer->nodes, node);
	}
	return node;
}

/* NULL for an empty stack. */
static const struct stack_node *node_of_stack(struct thread_writer *writer, const struct profile_stack *stack)
{
	struct stack_node *node = hash_table_get(&writer->nodes_by_stack, stack->number);

	if (node || !stack->depth)
		return node;
	for (uint32_t i = 0; i < stack->depth; i++)
		node = node_of_call(writer, node, frame_number(writer, stack->frames[i]));
	hash_table_add(&writer->nodes_by_stack, stack->number, node);
	return node;
}

static void add_node_number(struct buffer *out, const struct stack_node *node)
{
	if (node)
		buffer_add_unsigned(out, node->number, 0);
	else
		buffer_add_string(out, "null");
}

static struct error *write_sample(void *context, const struct timed_sample *sample)
{
	struct thread_writer *writer = context;
	uint64_t time = sample->time - writer->start_time;
	struct buffer *out = writer->out;

	buffer_add_string(out, writer->samples++ ? ",[" : "[");
	add_node_number(out, node_of_stack(writer, sample->entry->stack));
	buffer_add_char(out, ',');
	buffer_add_unsigned(out, time / NANOSECONDS_PER_MILLISECOND, 0);
	buffer_add_char(out, '.');
	buffer_add_zero_padded(out, time % NANOSECONDS_PER_MILLISECOND, 6);
	buffer_add_string(out, ",0");
	if (writer->has_cpu_time) {
		buffer_add_char(out, ',');
		buffer_add_unsigned(out, sample->period, 0);
	}
	buffer_add_char(out, ']');
	return sink_flush_if_full(writer->sink, out);
}

static void add_tables(const struct thread_writer *writer, const struct profile *profile, struct buffer *out)
{
	buffer_add_string(out, "\"stackTable\":{\"schema\":{\"prefix\":0,\"frame\":1},\"data\":[");
	VECTOR_FOR_EACH (node, &writer->nodes) {
		buffer_add_string(out, (*node)->number ? ",[" : "[");
		add_node_number(out, (*node)->caller);
		buffer_printf(out, ",%u]", (*node)->frame);
	}
	buffer_add_string(
		out,
		"]},\n\"frameTable\":{\"schema\":{\"location\":0,\"relevantForJS\":1,\"innerWindowID\":2,\"implementation\":3,"
		"\"optimizations\":4,\"line\":5,\"column\":6,\"category\":7,\"subcategory\":8},\"data\":[");
	for (size_t i = 0; i < writer->frames.count; i++)
		buffer_printf(out, "%s[%zu,false,0,null,null,null,null,%d,0]", i ? "," : "", i,
			      (int)writer->frames.items[i]->kind);
	buffer_add_string(out, "]},\n\"stringTable\":[");
	for (size_t i = 0; i < writer->frames.count; i++) {
		const struct profile_frame *frame = writer->frames.items[i];
		AUTO_BUFFER name = { 0 };

		profile_describe_frame(profile, frame, &name);
		/* The viewer takes a library's name from this form. */
		if (frame->binary)
			buffer_printf(&name, " (in %s)", path_base_name(frame->binary));
		buffer_add_repeated(out, ',', i > 0);
		export_add_json(out, buffer_string(&name));
	}
	buffer_add_string(out, "]}");
}

/* Without each sample's CPU time, the viewer draws a thread as busy from one sample to the next. */
static bool has_cpu_time(const struct profile *profile)
{
	const char *name = profile->events.count ? profile->events.items[0]->name : "";

	return text_starts_with(name, "cpu-clock") || text_starts_with(name, "task-clock");
}

/* For each pid its main thread, or the first that has samples if that has none. */
static void find_leaders(const struct profile *profile, struct hash_table *leaders)
{
	VECTOR_FOR_EACH (thread, &profile->threads)
		if ((*thread)->tid == (*thread)->pid && !hash_table_get(leaders, (uint32_t)(*thread)->pid))
			hash_table_add(leaders, (uint32_t)(*thread)->pid, *thread);
	VECTOR_FOR_EACH (thread, &profile->threads)
		if (!hash_table_get(leaders, (uint32_t)(*thread)->pid))
			hash_table_add(leaders, (uint32_t)(*thread)->pid, *thread);
}

static struct error *write_thread(const struct timeline *timeline, const struct profile_thread *thread,
				  const struct profile_thread *leader, struct sink *sink, struct buffer *out)
{
	struct thread_writer writer = { sink, out, timeline->first_time,
					.has_cpu_time = has_cpu_time(&timeline->stream.profile) };

	buffer_add_string(out, thread->number ? ",\n{\"name\":" : "\n{\"name\":");
	export_add_json(out, thread->comm);
	buffer_add_string(out, ",\"processName\":");
	export_add_json(out, leader->comm);
	buffer_printf(
		out,
		",\"pid\":%d,\"tid\":%d,\"processType\":\"default\",\"registerTime\":0,\"unregisterTime\":null,\n",
		thread->pid, thread->tid);
	buffer_add_string(
		out,
		"\"markers\":{\"schema\":{\"name\":0,\"startTime\":1,\"endTime\":2,\"phase\":3,\"category\":4,\"data\":5},\"data\":[]},\n"
		"\"samples\":{\"schema\":{\"stack\":0,\"time\":1,\"responsiveness\":2");
	buffer_printf(out, "%s},\"data\":[", writer.has_cpu_time ? ",\"threadCPUDelta\":3" : "");
	struct error *error = timeline_visit(timeline, thread, write_sample, &writer);

	buffer_add_string(out, "]},\n");
	add_tables(&writer, &timeline->stream.profile, out);
	arena_deinit(&writer.arena);
	VECTOR_DEINIT(&writer.frames);
	VECTOR_DEINIT(&writer.nodes);
	hash_table_deinit(&writer.frame_numbers);
	hash_table_deinit(&writer.nodes_by_call);
	hash_table_deinit(&writer.nodes_by_stack);
	return error;
}

/* The viewer multiplies counts of samples by this. */
static double interval_milliseconds(const struct timeline *timeline, const struct recording *recording)
{
	const struct profile *profile = &timeline->stream.profile;
	const struct event *event = profile->events.count ?
					    recording_event_named(recording, profile->events.items[0]->name) :
					    NULL;

	if (!event || !event->attribute.sample_period)
		return 1;
	if (event->attribute.freq)
		return 1000.0 / (double)event->attribute.sample_freq;
	return export_event_is_time(event->name) ?
		       (double)event->attribute.sample_period / NANOSECONDS_PER_MILLISECOND :
		       1;
}

static struct error *write_document(const struct export_job *job, const struct timeline *timeline)
{
	CLEANUP(hash_table_deinit) struct hash_table leaders = { 0 };
	AUTO_BUFFER out = { 0 };

	find_leaders(&timeline->stream.profile, &leaders);
	buffer_add_string(&out, "{\"meta\":{\"version\":24,\"product\":");
	export_add_json(&out, job->title);
	buffer_printf(
		&out,
		",\"interval\":%g,\"startTime\":0,\"shutdownTime\":null,\"processType\":0,\"stackwalk\":1,\"debug\":0,\"gcpoison\":0,"
		"\"asyncstack\":0,\"presymbolicated\":true,\"markerSchema\":[],\n",
		interval_milliseconds(timeline, job->recording));
	if (has_cpu_time(&timeline->stream.profile))
		buffer_add_string(
			&out,
			"\"sampleUnits\":{\"time\":\"ms\",\"eventDelay\":\"ms\",\"threadCPUDelta\":\"ns\"},\n");
	/* In the order of enum code_kind. The viewer needs a grey one for what has no category. */
	buffer_add_string(
		&out,
		"\"categories\":[{\"name\":\"User\",\"color\":\"yellow\",\"subcategories\":[\"Other\"]},"
		"{\"name\":\"Kernel\",\"color\":\"orange\",\"subcategories\":[\"Other\"]},"
		"{\"name\":\"JIT\",\"color\":\"green\",\"subcategories\":[\"Other\"]},"
		"{\"name\":\"Other\",\"color\":\"grey\",\"subcategories\":[\"Other\"]}]},\n"
		"\"libs\":[],\"processes\":[],\"pausedRanges\":[],\"threads\":[");
	VECTOR_FOR_EACH (thread, &timeline->stream.profile.threads)
		TRY(write_thread(timeline, *thread, hash_table_get(&leaders, (uint32_t)(*thread)->pid),
				 job->sink, &out));
	buffer_add_string(&out, "]}\n");
	return sink_flush(job->sink, &out);
}

struct error *export_firefox(const struct export_job *job)
{
	CLEANUP(timeline_deinit) struct timeline timeline = { 0 };
	struct consumer consumer = timeline_consumer(&timeline);

	TRY(job->run(job->context, &consumer));
	return write_document(job, &timeline);
}

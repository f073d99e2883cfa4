/* The Gecko profile format, version 24, which the Firefox Profiler opens. Each thread has its own tables. */

#include <inttypes.h>
#include <math.h>

#include "base/clock.h"
#include "output/export/format.h"
#include "perfdata/event_lookup.h"
#include "perfdata/off_cpu.h"
#include "profile/timeline.h"

enum { MOST_WAITING_SAMPLES = 1000000 };

struct writer {
	const struct export_job *job;
	const struct profile *profile;
	const struct profile_event *event; /* the first with samples, or NULL */
	struct timeline timeline;
	struct json json;
	/* Without each sample's CPU time, the viewer draws a thread as busy from one sample to the next. */
	bool has_cpu_time;
	uint64_t quantum; /* the weight of each sample that is written; 0 to write them as they are */
	uint64_t unwritten; /* of the current thread's weight */
	struct renumbering stacks, frames; /* of the current thread */
	struct numbers pending;
};

/* Adds a value that is the same in every file. */
static void add_constant(struct json *json, const char *key, const char *text)
{
	buffer_add_string(json_value(json, key), text);
}

/* A stack must come after its caller's. */
static void add_stack_id(struct writer *writer, uint32_t stack)
{
	const struct numbers *ids = &writer->stacks.ids;

	STACK_FOR_EACH (each, writer->profile, stack) {
		if (each < ids->count && ids->items[each])
			break;
		VECTOR_PUSH(&writer->pending, each);
	}
	while (writer->pending.count)
		renumber(&writer->stacks, writer->pending.items[--writer->pending.count]);
	json_unsigned_or_null(&writer->json, NULL, stack, stack ? renumbered(&writer->stacks, stack) : 0);
}

static struct error *write_sample(struct writer *writer, const struct timed_sample *sample)
{
	struct json *json = &writer->json;
	uint64_t time = sample->time - MINIMUM(sample->time, writer->timeline.first_time);

	json_open(json, NULL, '[');
	add_stack_id(writer, sample->row->stack);
	json_unsigned(json, NULL, time / NANOSECONDS_PER_MILLISECOND);
	buffer_add_char(json->out, '.');
	buffer_add_zero_padded(json->out, time % NANOSECONDS_PER_MILLISECOND, 6);
	json_unsigned(json, NULL, 0);
	if (writer->has_cpu_time)
		json_unsigned(json, NULL, sample->period);
	json_close(json, ']');
	return sink_flush_if_full(writer->job->sink, json->out);
}

/* The format has no weights, so a heavy sample is repeated, and light ones add up. A wait fills its time. */
static struct error *write_weighed(void *context, const struct timed_sample *sample)
{
	struct writer *writer = context;
	struct timed_sample copy = { sample->time, writer->quantum, sample->row };

	if (!writer->quantum)
		return write_sample(writer, sample);
	writer->unwritten = add_saturating(writer->unwritten, sample->period);
	while (writer->unwritten >= writer->quantum) {
		writer->unwritten -= writer->quantum;
		if (stretch_kind_of(writer->event->name))
			copy.time = sample->time - MINIMUM(sample->time, writer->unwritten);
		TRY(write_sample(writer, &copy));
	}
	return NULL;
}

/* 0 where counting the samples alike moves only a small part of the weight to other stacks. */
static uint64_t choose_quantum(const struct writer *writer)
{
	static const double tolerated = 0.05;
	struct tally total = { 0 };
	double moved = 0;

	VECTOR_FOR_EACH (row, &writer->profile->rows)
		tally_add(&total, (*row)->tally);
	if (!total.weight || !total.samples)
		return 0;
	if (stretch_kind_of(writer->event->name))
		return MAXIMUM(total.weight / MOST_WAITING_SAMPLES, (uint64_t)NANOSECONDS_PER_MILLISECOND);
	VECTOR_FOR_EACH (row, &writer->profile->rows)
		moved += fabs((double)(*row)->tally.weight / (double)total.weight -
			      (double)(*row)->tally.samples / (double)total.samples) /
			 2;
	return moved > tolerated ? MAXIMUM(total.weight / total.samples, UINT64_C(1)) : 0;
}

/* `columns` has spaces between the names. */
static void begin_table(struct json *json, const char *key, const char *columns)
{
	AUTO_STRING_LIST names = { 0 };

	string_list_split(&names, columns, " ");
	json->line_break = "\n";
	json_open(json, key, '{');
	json_open(json, "schema", '{');
	for (size_t i = 0; i < names.count; i++)
		json_unsigned(json, names.items[i], i);
	json_close(json, '}');
	json_open(json, "data", '[');
}

static void end_table(struct json *json)
{
	json_close(json, ']');
	json_close(json, '}');
}

static void add_names(struct writer *writer)
{
	json_open(&writer->json, "stringTable", '[');
	VECTOR_FOR_EACH (number, &writer->frames.numbers) {
		const struct profile_frame *frame = writer->profile->frames.items[*number];
		AUTO_BUFFER name = { 0 };

		frame_describe(frame, false, &name);
		/* The viewer takes a library's name from this form. */
		if (frame->binary_path)
			buffer_printf(&name, " (in %s)", path_base_name(frame->binary_path));
		json_text(&writer->json, NULL, buffer_string(&name));
	}
	json_close(&writer->json, ']');
}

static void add_tables(struct writer *writer)
{
	const struct profile *profile = writer->profile;
	struct json *json = &writer->json;

	begin_table(json, "stackTable", "prefix frame");
	VECTOR_FOR_EACH (stack, &writer->stacks.numbers) {
		json_open(json, NULL, '[');
		add_stack_id(writer, profile->stacks.items[*stack].caller);
		json_unsigned(json, NULL, renumber(&writer->frames, profile->stacks.items[*stack].frame));
		json_close(json, ']');
	}
	end_table(json);
	begin_table(
		json, "frameTable",
		"location relevantForJS innerWindowID implementation optimizations line column category subcategory");
	for (size_t i = 0; i < writer->frames.numbers.count; i++)
		buffer_printf(json_value(json, NULL), "[%zu,false,0,null,null,null,null,%d,0]", i,
			      profile->frames.items[writer->frames.numbers.items[i]]->kind);
	end_table(json);
	add_names(writer);
}

static struct error *write_thread(struct writer *writer, uint32_t number, const struct profile_thread *leader)
{
	const struct profile_thread *thread = &writer->profile->threads.items[number];
	struct json *json = &writer->json;

	renumbering_clear(&writer->stacks);
	renumbering_clear(&writer->frames);
	writer->unwritten = writer->quantum / 2;
	json->line_break = "\n";
	json_open(json, NULL, '{');
	json_text(json, "name", thread->comm);
	json_text(json, "processName", leader->comm);
	json_signed(json, "pid", thread->pid);
	json_signed(json, "tid", thread->tid);
	json_text(json, "processType", "default");
	json_unsigned(json, "registerTime", 0);
	json_text(json, "unregisterTime", NULL);
	begin_table(json, "markers", "name startTime endTime phase category data");
	end_table(json);
	begin_table(json, "samples",
		    writer->has_cpu_time ? "stack time responsiveness threadCPUDelta" :
					   "stack time responsiveness");
	TRY(timeline_visit(&writer->timeline, number, write_weighed, writer));
	end_table(json);
	add_tables(writer);
	json_close(json, '}');
	return NULL;
}

/* A process is named by its main thread, or by the first that has samples if that has none. */
static struct error *write_threads(struct writer *writer)
{
	CLEANUP(hash_table_deinit) struct hash_table leaders = { 0 };
	struct profile_thread *all = writer->profile->threads.items;
	AUTO_RENUMBERING threads = { 0 };

	VECTOR_FOR_EACH (row, &writer->profile->rows) {
		struct profile_thread *thread = &all[(*row)->thread],
				      *leader = hash_table_get(&leaders, (uint32_t)thread->pid);

		renumber(&threads, (*row)->thread);
		if (!leader || (thread->tid == thread->pid && leader->tid != leader->pid))
			hash_table_put(&leaders, (uint32_t)thread->pid, thread);
	}
	VECTOR_FOR_EACH (thread, &threads.numbers)
		TRY(write_thread(writer, *thread, hash_table_get(&leaders, (uint32_t)all[*thread].pid)));
	return NULL;
}

/* The viewer multiplies counts of samples by this. */
static double interval_milliseconds(const struct writer *writer)
{
	const struct event *event =
		writer->event ? recording_event_named(writer->job->recording, writer->event->name) : NULL;

	if (writer->quantum && writer->event && writer->event->is_time)
		return (double)writer->quantum / NANOSECONDS_PER_MILLISECOND;
	if (!event || !event->attribute.sample_period)
		return 1;
	if (event->attribute.freq)
		return 1000.0 / (double)event->attribute.sample_freq;
	return writer->event->is_time ? (double)event->attribute.sample_period / NANOSECONDS_PER_MILLISECOND :
					1;
}

static void write_meta(struct writer *writer)
{
	/* In the order of enum frame_kind. The viewer needs a grey one for what has no category. */
	static const char *const categories[][2] = {
		{ "User", "yellow" },	   { "Kernel", "orange" }, { "JIT", "green" },
		{ "Interpreted", "blue" }, { "Other", "grey" },
	};
	static const char *const constants[][2] = {
		{ "version", "24" },	  { "startTime", "0" },	 { "shutdownTime", "null" },
		{ "processType", "0" },	  { "stackwalk", "1" },	 { "debug", "0" },
		{ "gcpoison", "0" },	  { "asyncstack", "0" }, { "presymbolicated", "true" },
		{ "markerSchema", "[]" },
	};
	const char *event =
		writer->event ? writer->profile->events.items[writer->event->family].name : "no samples";
	AUTO_FREE char *product = format_string("%s: %s", writer->job->title, event);
	struct json *json = &writer->json;

	json_open(json, "meta", '{');
	for (size_t i = 0; i < COUNT_OF(constants); i++)
		add_constant(json, constants[i][0], constants[i][1]);
	json_text(json, "product", product);
	json_double(json, "interval", interval_milliseconds(writer), 6);
	if (writer->has_cpu_time)
		add_constant(json, "sampleUnits",
			     "{\"time\":\"ms\",\"eventDelay\":\"ms\",\"threadCPUDelta\":\"ns\"}");
	json_open(json, "categories", '[');
	for (size_t i = 0; i < COUNT_OF(categories); i++) {
		json_open(json, NULL, '{');
		json_text(json, "name", categories[i][0]);
		json_text(json, "color", categories[i][1]);
		add_constant(json, "subcategories", "[\"Other\"]");
		json_close(json, '}');
	}
	json_close(json, ']');
	json_close(json, '}');
}

static struct error *write_document(struct writer *writer)
{
	const struct profile *profile = writer->profile;
	struct json *json = &writer->json;

	writer->event = profile->rows.count ? &profile->events.items[profile->rows.items[0]->event] : NULL;
	writer->has_cpu_time = writer->event && event_name_is_clock(writer->event->name);
	writer->quantum = writer->event ? choose_quantum(writer) : 0;
	if (writer->quantum)
		notes_add(
			writer->job->notes,
			"this format has no weights, so each of its samples stands for a weight of %" PRIu64,
			writer->quantum);
	json_open(json, NULL, '{');
	write_meta(writer);
	add_constant(json, "libs", "[]");
	add_constant(json, "processes", "[]");
	add_constant(json, "pausedRanges", "[]");
	json_open(json, "threads", '[');
	TRY(write_threads(writer));
	json_close(json, ']');
	json_close(json, '}');
	buffer_add_char(json->out, '\n');
	return sink_flush(writer->job->sink, json->out);
}

struct error *export_firefox(const struct export_job *job)
{
	AUTO_BUFFER out = { 0 };
	AUTO_PROFILE *profile = NULL;
	struct writer writer = { job, .json = { &out } };
	struct sample_collector timing = { .receive = timeline_add_sample, .context = &writer.timeline };
	struct error *error = export_collect(job, &(struct ledger_options){ GRAIN_NAME }, timing, &profile);

	writer.profile = profile;
	error = error ?: write_document(&writer);
	timeline_deinit(&writer.timeline);
	renumbering_deinit(&writer.stacks);
	renumbering_deinit(&writer.frames);
	VECTOR_DEINIT(&writer.pending);
	return error;
}

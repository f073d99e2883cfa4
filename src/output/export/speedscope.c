/* speedscope's own format: one "sampled" profile for each thread, with each distinct stack once. */

#include <inttypes.h>

#include "output/export/format.h"

struct thread_stacks {
	const struct profile_thread *thread;
	VECTOR(const struct profile_entry *) entries;
	struct tally total;
};

static int compare_by_weight(const void *first, const void *second)
{
	const struct thread_stacks *a = first, *b = second;

	return COMPARE(b->total.weight, a->total.weight) ?: COMPARE(a->thread->number, b->thread->number);
}

static struct error *write_frames(const struct profile *profile, struct sink *sink, struct buffer *out)
{
	VECTOR_FOR_EACH (frame, &profile->frames) {
		AUTO_BUFFER name = { 0 };

		profile_describe_frame(profile, *frame, &name);
		buffer_add_string(out, (*frame)->number ? ",\n{\"name\":" : "\n{\"name\":");
		export_add_json(out, buffer_string(&name));
		if ((*frame)->binary) {
			buffer_add_string(out, ",\"file\":");
			export_add_json(out, (*frame)->binary);
		}
		buffer_add_char(out, '}');
		TRY(sink_flush_if_full(sink, out));
	}
	return NULL;
}

static struct error *write_thread(const struct thread_stacks *stacks, const char *unit, struct sink *sink,
				  struct buffer *out)
{
	const struct profile_thread *thread = stacks->thread;
	AUTO_FREE char *name = thread->tid == PROFILE_NO_ID ?
				       copy_string(thread->comm ?: "all") :
				       format_string("%s %d", thread->comm ?: "", thread->tid);

	buffer_add_string(out, "\n{\"type\":\"sampled\",\"name\":");
	export_add_json(out, name);
	buffer_printf(out, ",\"unit\":\"%s\",\"startValue\":0,\"endValue\":%" PRIu64 ",\"samples\":[", unit,
		      stacks->total.weight);
	for (size_t i = 0; i < stacks->entries.count; i++) {
		const struct profile_stack *stack = stacks->entries.items[i]->stack;

		buffer_add_string(out, i ? ",[" : "[");
		for (uint32_t depth = 0; depth < stack->depth; depth++) {
			buffer_add_repeated(out, ',', depth > 0);
			buffer_add_unsigned(out, stack->frames[depth]->number, 0);
		}
		buffer_add_char(out, ']');
		TRY(sink_flush_if_full(sink, out));
	}
	buffer_add_string(out, "],\"weights\":[");
	for (size_t i = 0; i < stacks->entries.count; i++)
		buffer_printf(out, "%s%" PRIu64, i ? "," : "", stacks->entries.items[i]->tally.weight);
	buffer_add_string(out, "]}");
	return NULL;
}

static struct error *write_document(const struct export_job *job, const struct profile *profile,
				    const char *unit, const struct thread_stacks *threads)
{
	AUTO_BUFFER out = { 0 };

	buffer_add_string(
		&out,
		"{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\",\"exporter\":\"brisk " BRISK_VERSION
		"\",\"name\":");
	export_add_json(&out, job->title);
	buffer_add_string(&out, ",\"shared\":{\"frames\":[");
	TRY(write_frames(profile, job->sink, &out));
	buffer_add_string(&out, "]},\"profiles\":[");
	for (size_t i = 0; i < profile->threads.count; i++) {
		if (!threads[i].total.weight)
			break;
		buffer_add_repeated(&out, ',', i > 0);
		TRY(write_thread(&threads[i], unit, job->sink, &out));
	}
	buffer_add_string(&out, "]}\n");
	return sink_flush(job->sink, &out);
}

struct error *export_speedscope(const struct export_job *job, const struct profile *profile,
				const struct profile_event *event)
{
	AUTO_FREE struct thread_stacks *threads = NEW_ARRAY(struct thread_stacks, profile->threads.count);

	VECTOR_FOR_EACH (thread, &profile->threads)
		threads[(*thread)->number].thread = *thread;
	VECTOR_FOR_EACH (entry, &profile->entries) {
		if ((*entry)->event != event)
			continue;
		VECTOR_PUSH(&threads[(*entry)->thread->number].entries, *entry);
		tally_add(&threads[(*entry)->thread->number].total, (*entry)->tally);
	}
	/* The viewer opens the first. */
	qsort(threads, profile->threads.count, sizeof(*threads), compare_by_weight);
	struct error *error = write_document(
		job, profile, export_event_is_time(event->name) ? "nanoseconds" : "none", threads);

	for (size_t i = 0; i < profile->threads.count; i++)
		VECTOR_DEINIT(&threads[i].entries);
	return error;
}

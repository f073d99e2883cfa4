/* The document of `perf data convert --to-json`. */

#include <inttypes.h>

#include "base/json.h"
#include "output/export/format.h"
#include "output/export/frame_memo.h"

struct document {
	struct sink *sink;
	bool has_samples;
};

/* The levels at which samples and their frames stand. */
enum { SAMPLE_DEPTH = 2, FRAME_DEPTH = 4 };

static void add_headers(const struct recording *recording, struct json *json)
{
	const struct features *features = &recording->features;
	const struct file_section *data = &recording->header.data;
	time_t captured = recording->modified_seconds ?: time(NULL);
	struct tm parts = { 0 };
	char date[32];

	strftime(date, sizeof(date), "%FT%TZ", gmtime_r(&captured, &parts) ?: &parts);
	json_open(json, "headers", '{');
	json_unsigned(json, "header-version", !recording->has_old_magic);
	json_text(json, "captured-on", date);
	json_unsigned(json, "data-offset", data->offset);
	json_unsigned(json, "data-size", data->size);
	json_unsigned(json, "feat-offset", data->offset + data->size);
	json_text(json, "hostname", features->hostname ?: "");
	json_text(json, "os-release", features->os_release ?: "");
	json_text(json, "arch", features->architecture ?: "");
	json_text(json, "cpu-desc", features->cpu_description ?: "");
	json_text(json, "cpuid", features->cpu_id ?: "");
	json_unsigned(json, "nrcpus-online", features->cpus_online);
	json_unsigned(json, "nrcpus-avail", features->cpus_available);
	if (features->clock.known) {
		json_unsigned(json, "clockid", features->clock.clock_id);
		json_unsigned(json, "clock-time", features->clock.clock_nanoseconds);
		json_unsigned(json, "real-time", features->clock.wall_nanoseconds);
	}
	json_text(json, "perf-version", features->version ?: "");
	json_open(json, "cmdline", '[');
	VECTOR_FOR_EACH (word, &features->command_line)
		json_text(json, NULL, *word);
	json_close(json, ']');
	json_close(json, '}');
}

static void add_frame(const struct frame *frame, struct buffer *out)
{
	struct json json = { out, JSON_INDENTED, .depth = FRAME_DEPTH };

	json_open(&json, NULL, '{');
	buffer_printf(json_value(&json, "ip"), "\"0x%" PRIx64 "\"", frame->address);
	if (frame->name) {
		json_text(&json, "symbol", frame->name);
		json_text(&json, "dso", binary_short_name(frame->binary));
	}
	json_close(&json, '}');
}

static struct error *print_sample(UNUSED void *context, struct item *item, struct buffer *out)
{
	struct json json = { out, JSON_INDENTED, .place = JSON_AFTER_VALUE, .depth = SAMPLE_DEPTH };

	json_open(&json, NULL, '{');
	json_signed(&json, "timestamp", (int64_t)item->sample.time);
	json_signed(&json, "pid", item->thread->pid);
	json_signed(&json, "tid", item->thread->tid);
	if (item->sample.cpu != NO_CPU)
		json_unsigned(&json, "cpu", item->sample.cpu);
	json_text(&json, "comm", item->thread->comm);
	json_open(&json, "callchain", '[');
	for (uint32_t i = 0; i < item->stack->count; i++)
		frame_memo_print(item, item->stack->frames[i], add_frame, json_value(&json, NULL));
	json_close(&json, ']');
	json_close(&json, '}');
	return NULL;
}

/* Each sample starts with a comma, which the very first must lose. */
static struct error *write_samples(void *context, struct buffer *output)
{
	struct document *document = context;
	size_t skipped = !document->has_samples;

	if (!output->size)
		return NULL;
	document->has_samples = true;
	return sink_write(document->sink, output->data + skipped, output->size - skipped);
}

struct error *export_perf_json(const struct export_job *job)
{
	struct document document = { job->sink };
	struct consumer consumer = { .context = &document,
				     .needs = NEED_STACK | NEED_SYMBOLS,
				     .work = print_sample,
				     .commit_output = write_samples };
	AUTO_BUFFER text = { 0 };
	struct json json = { &text, JSON_INDENTED };

	json_open(&json, NULL, '{');
	json_unsigned(&json, "linux-perf-json-version", 1);
	add_headers(job->recording, &json);
	json_open(&json, "samples", '[');
	TRY(sink_flush(job->sink, &text));
	TRY(job->run(job->context, &consumer));
	json_close(&json, ']');
	json_close(&json, '}');
	buffer_add_char(&text, '\n');
	return sink_flush(job->sink, &text);
}

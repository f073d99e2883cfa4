/* The document of `perf data convert --to-json`. */

#include <inttypes.h>

#include "output/export/format.h"
#include "output/export/frame_memo.h"

struct document {
	struct sink *sink;
	bool has_samples;
};

static void add_header_text(struct buffer *out, const char *key, const char *value)
{
	buffer_printf(out, ",\n\t\t\"%s\": ", key);
	export_add_json(out, value ?: "");
}

static void add_headers(const struct recording *recording, struct buffer *out)
{
	const struct features *features = &recording->features;
	const struct file_section *data = &recording->header.data;
	time_t captured = recording->modified_seconds ?: time(NULL);
	struct tm parts = { 0 };
	char date[32];

	strftime(date, sizeof(date), "%FT%TZ", gmtime_r(&captured, &parts) ?: &parts);
	buffer_printf(out,
		      "{\n\t\"linux-perf-json-version\": 1,\n\t\"headers\": {\n\t\t\"header-version\": %d",
		      !recording->has_old_magic);
	add_header_text(out, "captured-on", date);
	buffer_printf(out,
		      ",\n\t\t\"data-offset\": %" PRIu64 ",\n\t\t\"data-size\": %" PRIu64
		      ",\n\t\t\"feat-offset\": %" PRIu64,
		      data->offset, data->size, data->offset + data->size);
	add_header_text(out, "hostname", features->hostname);
	add_header_text(out, "os-release", features->os_release);
	add_header_text(out, "arch", features->architecture);
	add_header_text(out, "cpu-desc", features->cpu_description);
	add_header_text(out, "cpuid", features->cpu_id);
	buffer_printf(out, ",\n\t\t\"nrcpus-online\": %u,\n\t\t\"nrcpus-avail\": %u", features->cpus_online,
		      features->cpus_available);
	if (features->clock.known)
		buffer_printf(out,
			      ",\n\t\t\"clockid\": %u,\n\t\t\"clock-time\": %" PRIu64
			      ",\n\t\t\"real-time\": %" PRIu64,
			      features->clock.clock_id, features->clock.clock_nanoseconds,
			      features->clock.wall_nanoseconds);
	add_header_text(out, "perf-version", features->version);
	buffer_add_string(out, ",\n\t\t\"cmdline\": [");
	for (size_t i = 0; i < features->command_line.count; i++) {
		buffer_add_string(out, i ? ",\n\t\t\t" : "\n\t\t\t");
		export_add_json(out, features->command_line.items[i]);
	}
	buffer_add_string(out, "\n\t\t]\n\t},\n\t\"samples\": [");
}

static void add_frame(const struct frame *frame, struct buffer *out)
{
	buffer_printf(out, "\n\t\t\t\t{\n\t\t\t\t\t\"ip\": \"0x%" PRIx64 "\"", frame->address);
	if (frame->name) {
		buffer_add_string(out, ",\n\t\t\t\t\t\"symbol\": ");
		export_add_json(out, frame->name);
		buffer_add_string(out, ",\n\t\t\t\t\t\"dso\": ");
		export_add_json(out, binary_short_name(frame->binary));
	}
	buffer_add_string(out, "\n\t\t\t\t}");
}

static struct error *print_sample(UNUSED void *context, struct item *item, struct buffer *out)
{
	buffer_add_string(out, ",\n\t\t{\n\t\t\t\"timestamp\": ");
	buffer_add_signed(out, (int64_t)item->sample.time, 0);
	buffer_add_string(out, ",\n\t\t\t\"pid\": ");
	buffer_add_signed(out, item->thread->pid, 0);
	buffer_add_string(out, ",\n\t\t\t\"tid\": ");
	buffer_add_signed(out, item->thread->tid, 0);
	if (item->sample.cpu != NO_CPU) {
		buffer_add_string(out, ",\n\t\t\t\"cpu\": ");
		buffer_add_unsigned(out, item->sample.cpu, 0);
	}
	buffer_add_string(out, ",\n\t\t\t\"comm\": ");
	export_add_json(out, item->thread->comm);
	buffer_add_string(out, ",\n\t\t\t\"callchain\": [");
	for (uint32_t i = 0; i < item->stack->count; i++) {
		buffer_add_repeated(out, ',', i > 0);
		frame_memo_print(item, item->stack->frames[i], add_frame, out);
	}
	buffer_add_string(out, "\n\t\t\t]\n\t\t}");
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

	add_headers(job->recording, &text);
	TRY(sink_flush(job->sink, &text));
	TRY(job->run(job->context, &consumer));
	buffer_add_string(&text, "\n\t]\n}\n");
	return sink_flush(job->sink, &text);
}

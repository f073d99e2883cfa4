#include "output/export/ctf.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/sink.h"
#include "base/text.h"
#include "perfdata/write/records.h"

enum { PACKET_BYTES = 256 << 10, PACKET_HEADER_BYTES = 52, MOST_CPUS = 1 << 14 };

#define PACKET_MAGIC 0xc1fc1fc1

/* One piece of code both declares an event's fields and writes their values, so that the two agree. */
struct fields {
	struct buffer *out;
	bool declares;
	struct string_list names; /* declared so far */
};

enum number_type { U32, S32, X32, U64, S64, X64 };

static const char *const type_names[] = { "u32", "s32", "x32", "u64", "s64", "x64" };

/* Readers drop the underscore, which keeps a name apart from the language's own words. */
static const char *declare(struct fields *fields, const char *type, const char *name, const char *length)
{
	AUTO_BUFFER word = { 0 };

	for (buffer_add_char(&word, '_'); *name; name++)
		buffer_add_char(&word, isalnum((unsigned char)*name) ? *name : '_');
	while (word.size < 2 || string_list_contains(&fields->names, buffer_string(&word)))
		buffer_add_char(&word, '_');
	string_list_add(&fields->names, buffer_string(&word));
	buffer_printf(fields->out, length ? "\t\t%s %s[%s];\n" : "\t\t%s %s%s;\n", type, buffer_string(&word),
		      length ?: "");
	return VECTOR_LAST(&fields->names);
}

static void put_number(struct buffer *out, enum number_type type, uint64_t value)
{
	if (type >= U64)
		put_u64(out, value);
	else
		put_u32(out, (uint32_t)value);
}

static void add_number(struct fields *fields, enum number_type type, const char *name, uint64_t value)
{
	if (fields->declares)
		declare(fields, type_names[type], name, NULL);
	else
		put_number(fields->out, type, value);
}

static void add_text(struct fields *fields, const char *name, const void *text, size_t length)
{
	if (fields->declares) {
		declare(fields, "string", name, NULL);
		return;
	}
	buffer_add(fields->out, text, length);
	buffer_add_char(fields->out, 0);
}

/* Unless the fields are being declared, the elements must follow. */
static void begin_sequence(struct fields *fields, enum number_type type, const char *name, size_t count)
{
	if (!fields->declares) {
		put_u32(fields->out, (uint32_t)count);
		return;
	}
	AUTO_FREE char *length = format_string("%s_size", name);

	declare(fields, type_names[type], name, declare(fields, "u32", length, NULL));
}

static void add_trace_field(struct fields *fields, const struct trace_field *field, struct span raw)
{
	size_t size = field->is_array ? field->element_size : field->size;
	enum number_type type = (size == 8 ? U64 : U32) + (field->is_pointer ? X32 :
							   field->is_signed  ? S32 :
									       U32);

	if (field->is_string && strstr(field->type, "char") && !strstr(field->type, "unsigned")) {
		struct span text = trace_field_text(field, raw);

		add_text(fields, field->name, text.data, text.size);
	} else if (field->is_array) {
		struct span bytes = trace_field_bytes(field, raw);

		begin_sequence(fields, type, field->name, bytes.size / size);
		for (size_t i = 0; i < bytes.size / size; i++)
			put_number(fields->out, type, (uint64_t)trace_field_element(field, bytes, i));
	} else {
		add_number(fields, type, field->name, (uint64_t)trace_field_integer(field, raw));
	}
}

static void add_sample(const struct ctf_writer *writer, struct fields *fields, const struct event *event,
		       const struct sample *sample)
{
	const struct {
		uint64_t bits;
		enum number_type type;
		const char *name;
		uint64_t value;
	} numbers[] = {
		{ PERF_SAMPLE_IP, X64, "perf_ip", sample->ip },
		{ PERF_SAMPLE_TID, S32, "perf_tid", (uint64_t)sample->tid },
		{ PERF_SAMPLE_TID, S32, "perf_pid", (uint64_t)sample->pid },
		{ PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER, U64, "perf_id", sample->id },
		{ PERF_SAMPLE_STREAM_ID, U64, "perf_stream_id", sample->stream_id },
		{ PERF_SAMPLE_PERIOD, U64, "perf_period", sample->period },
		{ PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT, U64, "perf_weight", sample->weight },
		{ PERF_SAMPLE_DATA_SRC, U64, "perf_data_src", sample->data_source },
		{ PERF_SAMPLE_TRANSACTION, U64, "perf_transaction", sample->transaction },
	};
	const struct trace_format *format = trace_catalog_format_of(&writer->catalog, event);

	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		if (event->attribute.sample_type & numbers[i].bits)
			add_number(fields, numbers[i].type, numbers[i].name, numbers[i].value);
	if (event_has(event, PERF_SAMPLE_CALLCHAIN))
		begin_sequence(fields, X64, "perf_callchain", sample->callchain_count);
	for (uint32_t i = 0; i < sample->callchain_count; i++)
		put_u64(fields->out, sample->callchain[i]);
	for (size_t i = 0; format && i < format->field_count; i++)
		add_trace_field(fields, &format->fields[i], sample->raw);
}

/* Their ids follow those of the recording's events. */
static const struct {
	uint32_t type;
	const char *name;
} task_events[] = {
	{ PERF_RECORD_COMM, "perf_comm" },   { PERF_RECORD_EXIT, "perf_exit" },
	{ PERF_RECORD_FORK, "perf_fork" },   { PERF_RECORD_MMAP, "perf_mmap" },
	{ PERF_RECORD_MMAP2, "perf_mmap2" },
};

/* The record is NULL in a declaration. One that is damaged has been reported, and gives zeros. */
static void add_task_event(struct fields *fields, uint32_t type, const struct record *record)
{
	struct comm_record comm = { .comm = "" };
	struct mmap_record mapping = { .path = "" };
	struct task_record task = { 0 };

	if (type == PERF_RECORD_COMM) {
		if (record && error_discard(comm_record_decode(record, &comm)))
			comm = (struct comm_record){ .comm = "" };
		add_number(fields, U32, "pid", (uint32_t)comm.pid);
		add_number(fields, U32, "tid", (uint32_t)comm.tid);
		add_text(fields, "comm", comm.comm, strlen(comm.comm));
	} else if (type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT) {
		if (record)
			error_discard(task_record_decode(record, &task));
		add_number(fields, U32, "pid", (uint32_t)task.pid);
		add_number(fields, U32, "ppid", (uint32_t)task.parent_pid);
		add_number(fields, U32, "tid", (uint32_t)task.tid);
		add_number(fields, U32, "ptid", (uint32_t)task.parent_tid);
		add_number(fields, U64, "time", task.time);
	} else {
		if (record && error_discard(mmap_record_decode(record, &mapping)))
			mapping = (struct mmap_record){ .path = "" };
		add_number(fields, U32, "pid", (uint32_t)mapping.pid);
		add_number(fields, U32, "tid", (uint32_t)mapping.tid);
		add_number(fields, X64, "start", mapping.start);
		add_text(fields, "filename", mapping.path, strlen(mapping.path));
	}
}

/* The metadata */

static void add_setting(struct buffer *out, const char *name, const char *text)
{
	buffer_printf(out, "\t%s = \"", name);
	for (text = text ?: ""; *text; text++)
		buffer_printf(out, strchr("\"\\", *text) ? "\\%c" : "%c",
			      (unsigned char)*text < ' ' ? '?' : *text);
	buffer_add_string(out, "\";\n");
}

static void declare_trace(const struct ctf_writer *writer, struct buffer *out)
{
	const struct features *features = &writer->recording->features;
	bool is_absolute = writer->options.has_time_of_day;
	int64_t offset =
		is_absolute ?
			(int64_t)(features->clock.wall_nanoseconds - features->clock.clock_nanoseconds) :
			0;

	buffer_add_string(out, "/* CTF 1.8 */\n\n");
	for (enum number_type type = U32; type <= X64; type++)
		buffer_printf(out,
			      "typealias integer { size = %d; align = 8; signed = %s; base = %d; } := %s;\n",
			      type >= U64 ? 64 : 32, type % U64 == S32 ? "true" : "false",
			      type % U64 == X32 ? 16 : 10, type_names[type]);
	buffer_printf(out,
		      "\ntrace {\n\tmajor = 1;\n\tminor = 8;\n\tbyte_order = %s;\n"
		      "\tpacket.header := struct { u32 magic; u32 stream_id; };\n};\n\nenv {\n",
		      HOST_IS_BIG_ENDIAN ? "be" : "le");
	add_setting(out, "host", features->hostname);
	add_setting(out, "sysname", "Linux");
	add_setting(out, "release", features->os_release);
	add_setting(out, "version", features->version);
	add_setting(out, "machine", features->architecture);
	add_setting(out, "domain", "kernel");
	add_setting(out, "tracer_name", "perf");
	buffer_printf(out,
		      "};\n\nclock {\n\tname = perf_clock;\n\tfreq = 1000000000;\n\toffset = %" PRId64
		      ";\n\tabsolute = %s;\n};\n\n",
		      offset, is_absolute ? "TRUE" : "FALSE");
	buffer_add_string(
		out,
		"typealias integer { size = 64; align = 8; map = clock.perf_clock.value; } := moment;\n\n"
		"stream {\n\tid = 0;\n\tevent.header := struct { u32 id; moment timestamp; };\n"
		"\tpacket.context := struct {\n\t\tmoment timestamp_begin; moment timestamp_end;\n"
		"\t\tu64 content_size; u64 packet_size; u64 events_discarded; u32 cpu_id;\n\t};\n};\n");
}

static struct error *write_file(const struct ctf_writer *writer, const char *name, struct buffer *bytes)
{
	AUTO_FREE char *path = format_string("%s/%s", writer->options.folder, name);
	AUTO_SINK sink = { 0 };

	TRY(sink_open(&sink, path, 0666 | SINK_IN_PLACE));
	TRY(sink_flush(&sink, bytes));
	return sink_finish(&sink);
}

static struct error *write_metadata(const struct ctf_writer *writer)
{
	size_t own = writer->recording->events.count;
	AUTO_BUFFER text = { 0 };

	declare_trace(writer, &text);
	for (size_t id = 0; id < own + (writer->options.has_tasks ? COUNT_OF(task_events) : 0); id++) {
		const struct event *event = id < own ? writer->recording->events.items[id] : NULL;
		struct fields fields = { &text, true };

		buffer_printf(&text, "\nevent {\n\tid = %zu;\n\tstream_id = 0;\n", id);
		add_setting(&text, "name", event ? event->name : task_events[id - own].name);
		buffer_add_string(&text, "\tfields := struct {\n");
		if (event)
			add_sample(writer, &fields, event, &(struct sample){ 0 });
		else
			add_task_event(&fields, task_events[id - own].type, NULL);
		buffer_add_string(&text, "\t};\n};\n");
		string_list_deinit(&fields.names);
	}
	return write_file(writer, "metadata", &text);
}

struct error *ctf_writer_init(struct ctf_writer *writer, const struct recording *recording,
			      const struct ctf_options *options, struct notes *notes)
{
	writer->options = *options;
	writer->recording = recording;
	if (options->has_time_of_day && !recording->features.clock.known)
		return error_create("--tod: %s does not tie its clock to the time of day; record with -k",
				    recording->name);
	TRY(trace_catalog_read(&writer->catalog, recording, notes));
	return write_metadata(writer);
}

/* The streams */

/* A machine can have more CPUs than a process has descriptors, so each packet opens its file anew. */
static struct error *write_packet(const struct ctf_writer *writer, uint32_t cpu, struct ctf_stream *stream)
{
	AUTO_FREE char *name = format_string("perf_stream_%" PRIu32, cpu);
	uint64_t bits = 8 * (PACKET_HEADER_BYTES + (uint64_t)stream->events.size);
	uint64_t context[] = { stream->first_time, stream->last_time, bits, bits, 0 };
	AUTO_BUFFER packet = { 0 };

	put_u32(&packet, PACKET_MAGIC);
	put_u32(&packet, 0);
	buffer_add(&packet, context, sizeof(context));
	put_u32(&packet, cpu);
	buffer_add(&packet, stream->events.data, stream->events.size);
	stream->events.size = 0;
	return write_file(writer, name, &packet);
}

static struct error *commit(void *context, struct item *item, UNUSED struct buffer *output)
{
	struct ctf_writer *writer = context;
	uint32_t cpu = item->sample.cpu < MOST_CPUS ? item->sample.cpu : 0;
	struct ctf_stream *stream = hash_table_get(&writer->streams, cpu);
	size_t kind = 0;

	if (!stream)
		hash_table_add(&writer->streams, cpu, stream = NEW(struct ctf_stream));
	struct fields fields = { &stream->events };

	/* Readers refuse a stream whose time goes back. */
	if (item->sample.time != NO_TIME) {
		writer->late_records += item->sample.time < stream->last_time && item_is_sample(item);
		stream->last_time = MAXIMUM(stream->last_time, item->sample.time);
	}
	if (!stream->events.size)
		stream->first_time = stream->last_time;
	while (!item_is_sample(item) && task_events[kind].type != item->record->type)
		kind++;
	put_u32(fields.out, (uint32_t)(item_is_sample(item) ? item->event->index :
							      writer->recording->events.count + kind));
	put_u64(fields.out, stream->last_time);
	if (item_is_sample(item))
		add_sample(writer, &fields, item->event, &item->sample);
	else
		add_task_event(&fields, item->record->type, item->record);
	return stream->events.size < PACKET_BYTES ? NULL : write_packet(writer, cpu, stream);
}

struct consumer ctf_writer_consumer(struct ctf_writer *writer)
{
	struct consumer consumer = { .context = writer, .commit = commit };

	for (size_t i = 0; i < COUNT_OF(task_events); i++)
		consumer.record_types[task_events[i].type] = writer->options.has_tasks;
	return consumer;
}

struct error *ctf_writer_finish(struct ctf_writer *writer)
{
	HASH_TABLE_FOR_EACH (slot, &writer->streams)
		if (((struct ctf_stream *)slot->value)->events.size)
			TRY(write_packet(writer, (uint32_t)slot->key, slot->value));
	return NULL;
}

void ctf_writer_deinit(struct ctf_writer *writer)
{
	HASH_TABLE_FOR_EACH (slot, &writer->streams)
		buffer_deinit(&((struct ctf_stream *)slot->value)->events);
	hash_table_deinit_freeing(&writer->streams);
	trace_catalog_deinit(&writer->catalog);
}

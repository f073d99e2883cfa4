/*
 * Usually workers write whole lines. Where a line depends on earlier ones (relative times, switching
 * on and off, a growing column) or goes to its event's own file, workers still write all but the
 * line's start, behind a `struct piece`, and the commit stage assembles the lines.
 */

#include "output/script/printer.h"

#include <inttypes.h>

#include "output/record_text.h"
#include "output/script/line_start.h"
#include "output/script/metric_text.h"
#include "output/script/sample_text.h"
#include "output/script/source_text.h"

struct piece {
	size_t length; /* of the text that follows */
	struct growing_column column; /* its end counts from the text's start */
};

struct destination {
	struct sink file;
	struct buffer text;
	uint64_t samples;
};

struct script_printer {
	struct script_style style;
	const struct filter *filter;
	struct sink *output;

	/* The state of the commit stage. */
	struct line_start_cache cache;
	size_t piece_position, column_width;
	uint64_t reference_time;
	struct sample_gate gate;
	struct hash_table cgroup_paths; /* by id */
	struct group_reading reading;
	struct buffer assembled;
	struct hash_table last_source_lines;
	struct destination *files; /* by event, or NULL */
};

struct printer_worker {
	const struct script_printer *printer;
	struct line_start_cache cache;
	struct sample_text_cache samples;
};

static struct error *open_files(struct script_printer *printer, const char *prefix,
				const struct recording *recording)
{
	printer->files = NEW_ARRAY(struct destination, recording->events.count);
	VECTOR_FOR_EACH (event, &recording->events) {
		AUTO_FREE char *path = format_string("%s.%s.dump", prefix, (*event)->name);

		/* The name comes from the recording, and must not choose a folder. */
		for (char *slash = path + strlen(prefix); (slash = strchr(slash, '/'));)
			*slash = '_';
		for (unsigned earlier = 0; earlier < (*event)->index; earlier++) {
			if (text_equal(printer->files[earlier].file.name, path)) {
				AUTO_FREE char *used = TAKE(path);

				path = format_string("%s.%u", used, (*event)->index);
			}
		}
		TRY(sink_open(&printer->files[(*event)->index].file, path, 0666));
	}
	return NULL;
}

struct error *script_printer_create(const struct script_options *options, const struct recording *recording,
				    const struct filter *filter, struct notes *notes,
				    struct script_printer **out)
{
	struct script_printer *printer = *out = NEW(struct script_printer);

	printer->filter = filter;
	TRY(script_style_init(&printer->style, options, recording, notes));
	TRY(sample_gate_init(&printer->gate, &options->gate, recording));
	return options->file_prefix ? open_files(printer, options->file_prefix, recording) : NULL;
}

void script_printer_destroy(struct script_printer **variable)
{
	struct script_printer *printer = TAKE(*variable);

	if (!printer)
		return;
	for (size_t i = 0; printer->files && i < printer->style.recording->events.count; i++) {
		sink_deinit(&printer->files[i].file);
		buffer_deinit(&printer->files[i].text);
	}
	free(printer->files);
	group_reading_deinit(&printer->reading);
	buffer_deinit(&printer->assembled);
	hash_table_deinit(&printer->last_source_lines);
	hash_table_deinit_freeing(&printer->cgroup_paths);
	script_style_deinit(&printer->style);
	free(printer);
}

static void *create_worker(void *context)
{
	struct printer_worker *worker = NEW(struct printer_worker);

	worker->printer = context;
	return worker;
}

static void end_batch(void *worker)
{
	recent_stacks_forget(&((struct printer_worker *)worker)->samples.stacks);
}

static void finish_worker(UNUSED void *context, void *worker)
{
	recent_stacks_deinit(&((struct printer_worker *)worker)->samples.stacks);
	free(worker);
}

/* Without ids at the end of such records, perf shows the thread that the record is about. */
static bool prepare_other_record(const struct script_printer *printer, struct item *item)
{
	struct task_record task;

	if (!printer->style.options->shown_records[item->record->type])
		return false;
	if (!item->event)
		return true;
	if (!item->event->attribute.sample_id_all) {
		bool has_time =
			item->record->type == PERF_RECORD_FORK || item->record->type == PERF_RECORD_EXIT;

		item->sample.cpu = 0;
		item->sample.time =
			has_time && !error_discard(task_record_decode(item->record, &task)) ? task.time : 0;
		item->sample.pid = item->thread->pid;
		item->sample.tid = item->thread->tid;
	}
	return !printer->filter->cpus.count ||
	       number_ranges_contain(&printer->filter->cpus, item->sample.cpu);
}

static inline bool is_printed(const struct script_printer *printer, struct item *item)
{
	return LIKELY(item_is_sample(item)) ? style_of(&printer->style, item)->fields :
					      prepare_other_record(printer, item);
}

static inline void print_rest(struct printer_worker *worker, const struct item *item, struct buffer *out,
			      struct growing_column *column)
{
	if (LIKELY(item_is_sample(item)))
		sample_text_print(&worker->printer->style, &worker->samples, item, out, column);
	else
		record_text_print(item->record, out);
}

static struct error *print_line(void *state, struct item *item, struct buffer *out)
{
	struct printer_worker *worker = state;
	struct growing_column unused;

	if (!is_printed(worker->printer, item))
		return NULL;
	if (item->event)
		line_start_print(&worker->printer->style, &worker->cache, item, item->sample.time, out);
	print_rest(worker, item, out, &unused);
	return NULL;
}

static struct error *write_lines(void *context, struct buffer *output)
{
	return sink_flush(((struct script_printer *)context)->output, output);
}

static struct error *print_piece(void *state, struct item *item, struct buffer *out)
{
	struct printer_worker *worker = state;
	struct piece piece = { 0 };

	buffer_add(out, &piece, sizeof(piece));
	size_t start = out->size;

	piece.column.end = piece.column.cgroup_place = start;
	if (is_printed(worker->printer, item))
		print_rest(worker, item, out, &piece.column);
	piece.length = out->size - start;
	piece.column.end -= start;
	piece.column.cgroup_place -= start;
	memcpy(out->data + start - sizeof(piece), &piece, sizeof(piece));
	return NULL;
}

static uint64_t shown_time(struct script_printer *printer, uint64_t time)
{
	const struct script_options *options = printer->style.options;
	uint64_t reference = printer->reference_time ? printer->reference_time : time;

	if (!options->relative_time && !options->delta_time)
		return time;
	printer->reference_time = options->delta_time ? time : reference;
	return time - reference;
}

static struct error *note_cgroup(struct script_printer *printer, const struct record *record)
{
	struct cursor cursor = cursor_over(record->body, record_body_size(record), false);
	const char *path;
	uint64_t id;

	TRY(cursor_u64(&cursor, &id));
	TRY(cursor_string(&cursor, &path));
	free(hash_table_put(&printer->cgroup_paths, id, copy_string(path)));
	return NULL;
}

/* Adds the piece's text, with what only this stage knows. */
static void add_piece(struct script_printer *printer, const struct item *item, struct piece piece,
		      const char *text, struct buffer *out)
{
	size_t done = piece.column.end;

	printer->column_width = MAXIMUM(printer->column_width, piece.column.width);
	buffer_add(out, text, done);
	if (piece.column.width)
		buffer_add_repeated(out, ' ', printer->column_width - piece.column.width);
	if (item_is_sample(item) && style_of(&printer->style, item)->fields & FIELD(CGROUP)) {
		const char *path = hash_table_get(&printer->cgroup_paths, item->sample.cgroup);

		buffer_add(out, text + done, piece.column.cgroup_place - done);
		buffer_printf(out, " %s", path ?: "unknown");
		done = piece.column.cgroup_place;
	}
	buffer_add(out, text + done, piece.length - done);
}

static struct error *assemble_line(void *context, struct item *item, struct buffer *pieces)
{
	struct script_printer *printer = context;
	struct destination *file =
		printer->files && item_is_sample(item) ? &printer->files[item->event->index] : NULL;
	struct buffer *out = file ? &file->text : &printer->assembled;
	const char *text = pieces->data + printer->piece_position + sizeof(struct piece);
	struct piece piece;

	memcpy(&piece, text - sizeof(piece), sizeof(piece));
	printer->piece_position += sizeof(piece) + piece.length;
	if (item->record->type == PERF_RECORD_CGROUP)
		TRY(error_prefix(note_cgroup(printer, item->record), "a CGROUP record is damaged"));
	if ((item_is_sample(item) && !sample_gate_passes(&printer->gate, item->event)) || !piece.length)
		return NULL;
	if (printer->reading.record && printer->reading.record != item->record)
		group_reading_flush(&printer->reading, &printer->assembled);
	size_t start = out->size;

	if (item->event)
		line_start_print(&printer->style, &printer->cache, item,
				 shown_time(printer, item->sample.time), out);
	if (item_is_sample(item) && style_of(&printer->style, item)->fields & FIELD(METRIC))
		group_reading_add(
			&printer->reading, item,
			(struct span){ (const uint8_t *)buffer_string(out) + start, out->size - start });
	add_piece(printer, item, piece, text, out);
	if (item_is_sample(item) && style_of(&printer->style, item)->fields & FIELD(SOURCE_CODE))
		source_code_print(item->location, item->thread->number, &printer->last_source_lines, out);
	if (!file)
		return NULL;
	file->samples++;
	return sink_flush_if_full(&file->file, out);
}

static struct error *write_assembled(void *context, UNUSED struct buffer *pieces)
{
	struct script_printer *printer = context;

	group_reading_flush(&printer->reading, &printer->assembled);
	printer->piece_position = 0;
	return sink_flush(printer->output, &printer->assembled);
}

static bool needs_assembly(const struct script_printer *printer)
{
	const struct script_style *style = &printer->style;

	for (size_t i = 0; i < style->recording->events.count; i++)
		if (style->events[i].fields &
		    (FIELD(DATA_SOURCE) | FIELD(SOURCE_CODE) | FIELD(METRIC) | FIELD(CGROUP)))
			return true;
	return style->options->relative_time || style->options->delta_time ||
	       sample_gate_is_used(&printer->gate) || printer->files;
}

struct consumer script_printer_consumer(struct script_printer *printer, struct sink *output)
{
	bool assembles = needs_assembly(printer);
	struct consumer consumer = {
		.context = printer,
		.needs = script_style_needs(&printer->style),
		.sharing = script_style_sharing(&printer->style),
		.worker_create = create_worker,
		.work = assembles ? print_piece : print_line,
		.end_batch = end_batch,
		.commit = assembles ? assemble_line : NULL,
		.commit_output = assembles ? write_assembled : write_lines,
		.worker_finish = finish_worker,
	};

	/* Rounds mean something only among the records as they were written. */
	if (printer->style.options->shown_records[RECORD_FINISHED_ROUND])
		consumer.needs |= NEED_FILE_ORDER;
	printer->output = output;
	memcpy(consumer.record_types, printer->style.options->shown_records, sizeof(consumer.record_types));
	consumer.record_types[PERF_RECORD_CGROUP] |= assembles;
	return consumer;
}

struct error *script_printer_finish(struct script_printer *printer, struct notes *notes)
{
	for (size_t i = 0; printer->files && i < printer->style.recording->events.count; i++) {
		struct destination *file = &printer->files[i];

		TRY(sink_flush(&file->file, &file->text));
		TRY(sink_finish(&file->file));
		notes_add(notes, "wrote %s (%" PRIu64 " samples)", file->file.name, file->samples);
	}
	return NULL;
}

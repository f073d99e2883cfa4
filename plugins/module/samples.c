#include "samples.h"

#include "tracefmt/catalog.h"

struct sampling {
	struct job *job;
	uint32_t event; /* in the ledger, or NO_EVENT for all */
	const struct profile *start; /* without rows */
	struct rank rank;
	const struct trace_format *format; /* of the chosen event, or NULL */
	struct renumbering stacks;
};

static bool has_column(const struct trace_field *field)
{
	return !field->is_common &&
	       (field->is_string || (!field->is_array && trace_is_integer_size(field->size)));
}

static void add_fields(const struct trace_format *format, struct span raw, struct columns *columns)
{
	for (const struct trace_field *field = format->fields; field < format->fields + format->field_count;
	     field++) {
		struct span text = field->is_string ? trace_field_text(field, raw) : (struct span){ 0 };

		if (has_column(field) && field->is_string)
			columns_add_text(columns, (const char *)text.data, text.size);
		else if (has_column(field))
			columns_add_number(columns, (uint64_t)trace_field_integer(field, raw));
	}
}

static struct error *add_sample(void *context, const struct item *item, const struct profile_row *row,
				uint64_t weight)
{
	struct sampling *sampling = context;
	struct columns *columns = &sampling->job->columns;
	const struct sample *sample = &item->sample;
	uint32_t stack = renumber(&sampling->stacks, row->stack);

	if (sampling->event != NO_EVENT && !row_is_of(sampling->start, row, sampling->event))
		return NULL;
	columns_add_number(columns, sample->time);
	columns_add_name(columns, item->event->name);
	columns_add_name(columns, item->thread->comm);
	columns_add_number(columns, (uint64_t)sample->pid);
	columns_add_number(columns, (uint64_t)sample->tid);
	columns_add_number(columns, (uint64_t)(int32_t)sample->cpu);
	columns_add_number(columns, (uint64_t)(int32_t)sampling->rank.number);
	columns_add_number(columns, weight);
	columns_add_number(columns, sample->ip);
	columns_add_number(columns, stack);
	columns_add_name(columns, row->place->name);
	columns_add_name(columns, row->place->binary_name);
	if (sampling->job->counting.keeps_source_lines)
		columns_add_name(columns, row->place->source_line);
	if (sampling->format)
		add_fields(sampling->format, sample->raw, columns);
	return job_end_row(sampling->job);
}

static void define_columns(const struct sampling *sampling, struct columns *columns)
{
	columns_define(columns, "stime,nevent,ncomm,ipid,itid,icpu,irank,speriod,uip,istack,nsymbol,nbinary");
	if (sampling->job->counting.keeps_source_lines)
		columns_define(columns, "nline");
	for (size_t i = 0; sampling->format && i < sampling->format->field_count; i++) {
		const struct trace_field *field = &sampling->format->fields[i];

		/* Many tracepoints have a pid or a comm of their own. */
		if (has_column(field))
			VECTOR_PUSH(&columns->list,
				    (struct table_column){ format_string("field_%s", field->name),
							   field->is_string ? COLUMN_NAME :
							   field->is_signed ? COLUMN_SIGNED :
									      COLUMN_UNSIGNED });
	}
}

struct error *samples_fill(struct job *job)
{
	struct reader *reader = &job->reader;
	AUTO_PROFILE *start = ledger_profile(reader->ledger);
	AUTO_TRACE_CATALOG catalog = { 0 };
	struct sampling sampling = { job, job->event ? profile_event_named(start, job->event) : NO_EVENT,
				     start };

	TRY(reader_needs_recording(reader, "samples()"));
	if (job->event && sampling.event == NO_EVENT)
		return error_create("%s has no event '%s'", reader->name, job->event);
	TRY(error_prefix(rank_read(&reader->recording->features, &sampling.rank), "%s", reader->name));
	TRY(trace_catalog_read(&catalog, reader->recording, &job->notes));
	VECTOR_FOR_EACH (event, &reader->recording->events)
		if (job->event ? text_equal((*event)->name, start->events.items[sampling.event].name) :
				 reader->recording->events.count == 1)
			sampling.format = trace_catalog_format_of(&catalog, *event);
	define_columns(&sampling, &job->columns);
	reader->collector.receive = add_sample;
	reader->collector.context = &sampling;
	struct consumer canceller = job_canceller(job);
	struct error *error = reader_count(reader, &canceller);

	renumbering_deinit(&sampling.stacks);
	return error;
}

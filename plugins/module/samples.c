#include "samples.h"

#include "tracefmt/catalog.h"

/* Those of every recording, as define_columns has them. */
enum { TIME, EVENT, COMM, PID, TID, CPU, RANK, PERIOD, IP, STACK, SYMBOL, BINARY, LINE };

/* The cells that all samples of a row share. */
struct row_cells {
	uint32_t stack, symbol, binary, line;
	bool is_known, is_wanted;
};

struct sampling {
	struct job *job;
	uint32_t event; /* in the ledger, or NO_EVENT for all */
	const struct profile *start; /* without rows */
	struct rank rank;
	const struct trace_format *format; /* of the chosen event, or NULL */
	struct renumbering stacks;
	VECTOR(struct row_cells) rows; /* by number */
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

static __attribute__((noinline)) void find_cells(struct sampling *sampling, const struct profile_row *row)
{
	struct columns *columns = &sampling->job->columns;
	struct row_cells cells = { renumber(&sampling->stacks, row->stack), .is_known = true };

	cells.is_wanted = sampling->event == NO_EVENT || row_is_of(sampling->start, row, sampling->event);
	if (cells.is_wanted) {
		cells.symbol = columns_index_of(columns, SYMBOL, row->place->name);
		cells.binary = columns_index_of(columns, BINARY, row->place->binary_name);
		if (sampling->job->counting.keeps_source_lines)
			cells.line = columns_index_of(columns, LINE, row->place->source_line);
	}
	if (row->number >= sampling->rows.count)
		VECTOR_RESIZE(&sampling->rows, (size_t)row->number + 1);
	sampling->rows.items[row->number] = cells;
}

static struct error *add_sample(void *context, const struct item *item, const struct profile_row *row,
				uint64_t weight)
{
	struct sampling *sampling = context;
	struct columns *columns = &sampling->job->columns;
	const struct sample *sample = &item->sample;

	if (row->number >= sampling->rows.count || !sampling->rows.items[row->number].is_known)
		find_cells(sampling, row);
	struct row_cells shared = sampling->rows.items[row->number];

	if (!shared.is_wanted)
		return NULL;
	uint64_t cells[LINE] = {
		[TIME] = sample->time,
		[EVENT] = columns_index_of(columns, EVENT, item->event->name),
		[COMM] = columns_index_of(columns, COMM, item->thread->comm),
		[PID] = (uint64_t)sample->pid,
		[TID] = (uint64_t)sample->tid,
		[CPU] = sample->cpu,
		[RANK] = sampling->rank.number,
		[PERIOD] = weight,
		[IP] = sample->ip,
		[STACK] = shared.stack,
		[SYMBOL] = shared.symbol,
		[BINARY] = shared.binary,
	};

	columns_add_numbers(columns, cells, LINE);
	if (sampling->job->counting.keeps_source_lines)
		columns_add_number(columns, shared.line);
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
	VECTOR_DEINIT(&sampling.rows);
	return error;
}

#include <sqlite3.h>

#include "base/escape.h"
#include "output/export/format.h"

extern const char asset_schema_sql[], asset_views_sql[];

enum table { EVENTS, THREADS, FRAMES, STACKS, STACK_FRAMES, SAMPLES, TABLE_COUNT };

static const char *const insertions[TABLE_COUNT] = {
	[EVENTS] = "INSERT INTO events VALUES (?, ?)",
	[THREADS] = "INSERT INTO threads VALUES (?, ?, ?, ?, ?)",
	[FRAMES] = "INSERT INTO frames VALUES (?, ?, ?, ?, ?)",
	[STACKS] = "INSERT INTO stacks VALUES (?, ?, ?)",
	[STACK_FRAMES] = "INSERT INTO stack_frames VALUES (?, ?, ?)",
	[SAMPLES] = "INSERT INTO samples VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
};

struct database {
	const char *name;
	uint32_t rank;
	sqlite3 *handle;
	sqlite3_stmt *statements[TABLE_COUNT];
	struct renumbering events, threads, stacks, frames;
};

struct cell {
	enum { CELL_NULL, CELL_NUMBER, CELL_TEXT } kind;
	int64_t number;
	const char *text;
};

#define NUMBER_IF(condition, value)                                     \
	{                                                               \
		(condition) ? CELL_NUMBER : CELL_NULL, (int64_t)(value) \
	}
#define NUMBER(value) NUMBER_IF(true, value)
#define TEXT(value)                                       \
	{                                                 \
		(value) ? CELL_TEXT : CELL_NULL, 0, value \
	}
#define INSERT(database, table, ...) insert(database, table, (const struct cell[]){ __VA_ARGS__ })

static struct error *check(const struct database *database, int code)
{
	return code == SQLITE_OK || code == SQLITE_DONE ?
		       NULL :
		       error_create("cannot write %s: %s", database->name, sqlite3_errmsg(database->handle));
}

/* Names are bound, never pasted into a statement. */
static struct error *insert(struct database *database, enum table table, const struct cell *cells)
{
	sqlite3_stmt *statement = database->statements[table];
	AUTO_BUFFER text = { 0 };

	for (int i = 0; i < sqlite3_bind_parameter_count(statement); i++) {
		if (cells[i].kind == CELL_NUMBER) {
			sqlite3_bind_int64(statement, i + 1, cells[i].number);
		} else if (cells[i].kind == CELL_NULL) {
			sqlite3_bind_null(statement, i + 1);
		} else {
			text.size = 0;
			escape_terminal(&text, cells[i].text, strlen(cells[i].text));
			sqlite3_bind_text(statement, i + 1, buffer_string(&text), -1, SQLITE_TRANSIENT);
		}
	}
	TRY(check(database, sqlite3_step(statement)));
	return check(database, sqlite3_reset(statement));
}

static struct error *insert_sample(void *context, const struct item *item, const struct profile_row *row,
				   UNUSED uint64_t weight)
{
	struct database *database = context;
	const struct sample *sample = &item->sample;

	return INSERT(database, SAMPLES, NUMBER_IF(sample->time != NO_TIME, sample->time),
		      NUMBER(renumber(&database->events, row->event)),
		      NUMBER(renumber(&database->threads, row->thread)),
		      NUMBER_IF(sample->cpu != NO_CPU, sample->cpu), NUMBER(sample->period),
		      NUMBER(sample->ip),
		      NUMBER_IF(event_has(item->event, PERF_SAMPLE_ADDR), sample->address),
		      NUMBER(renumber(&database->stacks, row->stack)), NUMBER(1));
}

static struct error *insert_totals(struct database *database, const struct profile *profile, uint32_t event)
{
	VECTOR_FOR_EACH (row, &profile->rows)
		if (event == NO_EVENT || row_is_of(profile, *row, event))
			TRY(INSERT(database, SAMPLES, { CELL_NULL },
				   NUMBER(renumber(&database->events, (*row)->event)),
				   NUMBER(renumber(&database->threads, (*row)->thread)), { CELL_NULL },
				   NUMBER((*row)->tally.weight), { CELL_NULL }, { CELL_NULL },
				   NUMBER(renumber(&database->stacks, (*row)->stack)),
				   NUMBER((*row)->tally.samples)));
	return NULL;
}

static struct error *insert_stack(struct database *database, const struct profile *profile, uint32_t id)
{
	uint32_t depth = 0, innermost = 0;

	STACK_FOR_EACH (stack, profile, database->stacks.numbers.items[id]) {
		uint32_t frame = renumber(&database->frames, profile->stacks.items[stack].frame);

		TRY(INSERT(database, STACK_FRAMES, NUMBER(id), NUMBER(depth), NUMBER(frame)));
		innermost = depth++ ? innermost : frame;
	}
	return INSERT(database, STACKS, NUMBER(id), NUMBER(depth), NUMBER_IF(depth, innermost));
}

static struct error *insert_names(struct database *database, const struct profile *profile)
{
	for (uint32_t id = 0; id < database->events.numbers.count; id++)
		TRY(INSERT(database, EVENTS, NUMBER(id),
			   TEXT(profile->events.items[database->events.numbers.items[id]].name)));
	for (uint32_t id = 0; id < database->threads.numbers.count; id++) {
		const struct profile_thread *thread =
			&profile->threads.items[database->threads.numbers.items[id]];

		TRY(INSERT(database, THREADS, NUMBER(id),
			   NUMBER_IF(thread->pid != PROFILE_NO_ID, thread->pid),
			   NUMBER_IF(thread->tid != PROFILE_NO_ID, thread->tid), TEXT(thread->comm),
			   NUMBER_IF(database->rank != NO_RANK, database->rank)));
	}
	for (uint32_t id = 0; id < database->stacks.numbers.count; id++)
		TRY(insert_stack(database, profile, id));
	for (uint32_t id = 0; id < database->frames.numbers.count; id++) {
		const struct profile_frame *frame = profile->frames.items[database->frames.numbers.items[id]];

		TRY(INSERT(database, FRAMES, NUMBER(id), TEXT(frame->name), TEXT(frame->binary_path),
			   NUMBER(frame->is_inlined), TEXT(frame->source_line)));
	}
	return NULL;
}

/* `totals` is NULL for a recording. */
static struct error *fill(struct database *database, const struct export_job *job,
			  const struct profile *totals, uint32_t event)
{
	AUTO_PROFILE *profile = NULL;

	TRY(check(database, sqlite3_open_v2(job->sink->temporary_path, &database->handle,
					    SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL)));
	TRY(check(database, sqlite3_exec(database->handle, asset_schema_sql, NULL, NULL, NULL)));
	for (size_t i = 0; i < TABLE_COUNT; i++)
		TRY(check(database, sqlite3_prepare_v2(database->handle, insertions[i], -1,
						       &database->statements[i], NULL)));
	TRY(totals ?
		    insert_totals(database, totals, event) :
		    export_collect(
			    job, &(struct ledger_options){ GRAIN_NAME, .keeps_source_paths = job->has_lines },
			    (struct sample_collector){ .receive = insert_sample, .context = database },
			    &profile));
	TRY(insert_names(database, totals ?: profile));
	return check(database, sqlite3_exec(database->handle, asset_views_sql, NULL, NULL, NULL));
}

struct error *export_sqlite_totals(const struct export_job *job, const struct profile *profile,
				   uint32_t event)
{
	struct database database = { job->sink->name, job->rank };

	if (!job->sink->temporary_path)
		return error_usage("a database must be a regular file; name one with -o");
	struct error *error = fill(&database, job, profile, event);

	for (size_t i = 0; i < TABLE_COUNT; i++)
		sqlite3_finalize(database.statements[i]);
	sqlite3_close(database.handle);
	renumbering_deinit(&database.events);
	renumbering_deinit(&database.threads);
	renumbering_deinit(&database.stacks);
	renumbering_deinit(&database.frames);
	return error;
}

struct error *export_sqlite(const struct export_job *job)
{
	return export_sqlite_totals(job, NULL, NO_EVENT);
}

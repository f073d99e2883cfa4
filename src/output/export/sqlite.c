#include <sqlite3.h>

#include "analysis/profile/sample_stream.h"
#include "base/escape.h"
#include "output/export/format.h"

extern const char asset_schema_sql[], asset_views_sql[];

enum table { EVENTS, THREADS, FRAMES, STACKS, STACK_FRAMES, SAMPLES, TABLE_COUNT };

static const char *const insertions[TABLE_COUNT] = {
	[EVENTS] = "INSERT INTO events VALUES (?, ?)",
	[THREADS] = "INSERT INTO threads VALUES (?, ?, ?, ?)",
	[FRAMES] = "INSERT INTO frames VALUES (?, ?, ?, ?)",
	[STACKS] = "INSERT INTO stacks VALUES (?, ?, ?)",
	[STACK_FRAMES] = "INSERT INTO stack_frames VALUES (?, ?, ?)",
	[SAMPLES] = "INSERT INTO samples VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
};

struct database {
	const char *name;
	sqlite3 *handle;
	sqlite3_stmt *statements[TABLE_COUNT];
	struct sample_stream stream;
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

static struct error *insert_sample(void *context, const struct item *item, const struct profile_entry *entry)
{
	const struct sample *sample = &item->sample;

	return INSERT(context, SAMPLES, NUMBER_IF(sample->time != NO_TIME, sample->time),
		      NUMBER(entry->event->number), NUMBER(entry->thread->number),
		      NUMBER_IF(sample->cpu != NO_CPU, sample->cpu), NUMBER(sample->period),
		      NUMBER(sample->ip),
		      NUMBER_IF(event_has(item->event, PERF_SAMPLE_ADDR), sample->address),
		      NUMBER(entry->stack->number));
}

static struct error *insert_stack(struct database *database, const struct profile_stack *stack)
{
	for (uint32_t depth = 0; depth < stack->depth; depth++)
		TRY(INSERT(database, STACK_FRAMES, NUMBER(stack->number), NUMBER(depth),
			   NUMBER(stack->frames[stack->depth - 1 - depth]->number)));
	return INSERT(database, STACKS, NUMBER(stack->number), NUMBER(stack->depth),
		      NUMBER_IF(stack->depth, stack->depth ? stack->frames[stack->depth - 1]->number : 0));
}

static struct error *insert_names(struct database *database, const struct profile *profile)
{
	VECTOR_FOR_EACH (event, &profile->events)
		TRY(INSERT(database, EVENTS, NUMBER((*event)->number), TEXT((*event)->name)));
	VECTOR_FOR_EACH (thread, &profile->threads)
		TRY(INSERT(database, THREADS, NUMBER((*thread)->number), NUMBER((*thread)->pid),
			   NUMBER((*thread)->tid), TEXT((*thread)->comm)));
	VECTOR_FOR_EACH (frame, &profile->frames)
		TRY(INSERT(database, FRAMES, NUMBER((*frame)->number), TEXT((*frame)->name),
			   TEXT((*frame)->binary), NUMBER((*frame)->is_inlined)));
	VECTOR_FOR_EACH (stack, &profile->stacks)
		TRY(insert_stack(database, *stack));
	return NULL;
}

static struct error *fill(struct database *database, const struct export_job *job)
{
	struct consumer consumer = sample_stream_consumer(&database->stream, insert_sample, database);

	TRY(check(database, sqlite3_open_v2(job->sink->temporary_path, &database->handle,
					    SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL)));
	TRY(check(database, sqlite3_exec(database->handle, asset_schema_sql, NULL, NULL, NULL)));
	for (size_t i = 0; i < TABLE_COUNT; i++)
		TRY(check(database, sqlite3_prepare_v2(database->handle, insertions[i], -1,
						       &database->statements[i], NULL)));
	TRY(job->run(job->context, &consumer));
	TRY(insert_names(database, &database->stream.profile));
	return check(database, sqlite3_exec(database->handle, asset_views_sql, NULL, NULL, NULL));
}

struct error *export_sqlite(const struct export_job *job)
{
	struct database database = { .name = job->sink->name };

	if (!job->sink->temporary_path)
		return error_usage("a database must be a regular file; name one with -o");
	struct error *error = fill(&database, job);

	for (size_t i = 0; i < TABLE_COUNT; i++)
		sqlite3_finalize(database.statements[i]);
	sqlite3_close(database.handle);
	sample_stream_deinit(&database.stream);
	return error;
}

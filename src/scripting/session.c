#include "scripting/session.h"

#include "base/interrupt.h"
#include "replay/frame_code.h"
#include "scripting/batches.h"
#include "scripting/hooks.h"
#include "scripting/samples.h"
#include "scripting/tables.h"
#include "tracefmt/catalog.h"

struct script_session {
	const struct recording *recording;
	struct notes *notes;
	struct callee callee;
	struct script_setup setup;
	char *companion_folder;
	struct string_list functions;
	bool has_ended; /* it failed or exited, so none of its code is called again */
	struct consumer consumer;

	struct trace_catalog catalog;
	struct script_event *events;
	bool *is_handled; /* by event: does a handler take its samples one by one? */
	struct places places;
	struct sample_builder builder;
	struct hooks hooks;
	struct batches *batches; /* NULL without process_batch */
	struct tables *tables; /* NULL without perf_db_export_mode */
	const char *unread; /* in the output of the batch being committed, or NULL before its first sample */
	const struct item *item; /* during a sample's handler */
};

static int64_t answer_common_field(void *context, const char *name)
{
	const struct script_session *session = context;
	const struct item *item = session->item;
	const struct trace_field *field =
		item ? trace_format_field(session->events[item->event->index].format, name) : NULL;

	return item ? trace_field_integer(field, item->sample.raw) : 0;
}

static size_t answer_instruction(void *context, uint8_t bytes[INSTRUCTION_MOST_BYTES])
{
	const struct script_session *session = context;

	return session->item ? code_instruction(session->item->location, bytes) : 0;
}

static const char *answer_source_line(void *context, unsigned *line)
{
	const struct script_session *session = context;

	return session->item ? code_source_line(session->item->location, line) : NULL;
}

static bool answer_source_text(void *context, struct buffer *out)
{
	const struct script_session *session = context;

	return session->item && code_source_text(session->item->location, out);
}

/* Every result of the script's code passes through here. */
static struct error *watch(struct script_session *session, struct error *error)
{
	session->has_ended |= !!error;
	return error;
}

static struct error *deliver_batch(struct script_session *session)
{
	if (!session->batches)
		return NULL;
	return watch(session, batches_deliver(session->batches, session->callee.language,
					      session->callee.interpreter));
}

static struct error *work(void *context, struct item *item, struct buffer *output)
{
	const struct script_session *session = context;

	if (!item_is_sample(item))
		return NULL;
	if (session->is_handled[item->event->index])
		sample_resolve_extras(item, output);
	if (session->batches)
		batch_row_write(item, output);
	return NULL;
}

static struct error *take_row(struct script_session *session)
{
	const struct batch_row *row = (const void *)session->unread;

	session->unread += sizeof(*row);
	return batches_add(session->batches, row) ? deliver_batch(session) : NULL;
}

static struct error *call_handler(struct script_session *session, const struct item *item)
{
	struct script_sample sample;
	struct error *error;

	sample_build(&session->builder, &session->places, &session->events[item->event->index], item,
		     &session->unread, &sample);
	session->item = item;
	if (UNLIKELY(session->tables))
		error = tables_add_sample(session->tables, item, &sample);
	else
		error = session->callee.language->sample(session->callee.interpreter, &sample);
	session->item = NULL;
	return watch(session, error);
}

static struct error *commit(void *context, struct item *item, struct buffer *output)
{
	struct script_session *session = context;

	if (UNLIKELY(!item_is_sample(item))) {
		if (session->tables)
			TRY(watch(session, tables_add_record(session->tables, item)));
		return watch(session, hooks_call(&session->hooks, item));
	}
	session->unread = session->unread ?: output->data;
	if (UNLIKELY(places_are_many(&session->places)))
		places_forget(&session->places, session->callee.language, session->callee.interpreter);
	if (session->is_handled[item->event->index]) {
		/* A stream ends by itself soon after Ctrl-C, with the last that its recorder wrote. */
		if (UNLIKELY(interrupt_is_requested()) && !session->recording->is_pipe_mode)
			return error_stop();
		TRY(call_handler(session, item));
	}
	return session->batches ? take_row(session) : NULL;
}

static struct error *pause_script(struct script_session *session)
{
	return watch(session, session->callee.language->pause(session->callee.interpreter,
							      session->recording->is_pipe_mode));
}

static struct error *end_batch(void *context, struct buffer *output)
{
	struct script_session *session = context;

	if (session->has_ended)
		return NULL;
	/* With process_batch alone nothing is committed item by item, and the output is all rows. */
	if (!session->consumer.commit && output->size)
		for (session->unread = output->data; session->unread < output->data + output->size;)
			TRY(take_row(session));
	session->unread = NULL;
	if (session->recording->is_pipe_mode)
		TRY(deliver_batch(session));
	else if (interrupt_is_requested())
		return error_stop();
	return pause_script(session);
}

static bool has_function(const struct script_session *session, const char *name)
{
	return string_list_contains(&session->functions, name);
}

static struct error *bind_events(struct script_session *session)
{
	const struct callee *callee = &session->callee;

	VECTOR_FOR_EACH (event, &session->recording->events) {
		unsigned index = (*event)->index;

		session->events[index] =
			(struct script_event){ *event, trace_catalog_format_of(&session->catalog, *event) };
		TRY(callee->language->bind(callee->interpreter, &session->events[index],
					   &session->is_handled[index]));
		session->is_handled[index] |= !!session->tables;
	}
	return NULL;
}

static bool is_handler_name(const struct script_session *session, const char *name)
{
	static const char *const common[] = { "trace_begin", "trace_end", "trace_unhandled",
					      "process_event" };
	const struct script_language *language = session->callee.language;
	const char *separator = strstr(name, language->separator);

	for (size_t i = 0; i < COUNT_OF(common); i++)
		if (text_equal(name, common[i]))
			return true;
	if (separator && separator != name)
		return true;
	return language->batch &&
	       (hooks_know(name) || text_equal(name, "process_batch") || text_equal(name, "sample"));
}

static char *handler_name_of(const struct script_session *session, const struct script_event *event)
{
	const struct trace_format *format = event->format;

	return format ? format_string("%s%s%s", format->system, session->callee.language->separator,
				      format->name) :
			copy_string("process_event");
}

/* The handlers that this recording's samples could go to, as an error's last words. */
static struct error *explain_handlers(const struct script_session *session, struct error *error)
{
	enum { MOST_LISTED = 12 };
	const struct script_language *language = session->callee.language;
	AUTO_STRING_LIST names = { 0 };
	AUTO_BUFFER text = { 0 };

	for (size_t i = 0; i < session->setup.event_count && names.count < MOST_LISTED; i++) {
		const struct trace_format *format = session->events[i].format;
		AUTO_FREE char *name = handler_name_of(session, &session->events[i]);

		if (format && !string_list_contains(&names, "trace_unhandled"))
			string_list_add(&names, "trace_unhandled");
		if (!string_list_contains(&names, name))
			string_list_add(&names, name);
	}
	if (language->batch)
		string_list_split(&names, "process_batch sample", " ");
	string_list_join(&names, ", ", &text);
	error = error_append(error, "; those for the samples in %s are %s", session->recording->name,
			     buffer_string(&text));
	text.size = 0;
	string_list_join(&session->functions, ", ", &text);
	return text.size && session->functions.count <= MOST_LISTED ?
		       error_append(error, "; it has %s", buffer_string(&text)) :
		       error;
}

/* Beside a handler that is called, one that is not is easily overlooked. */
static void note_misspellings(const struct script_session *session)
{
	AUTO_STRING_LIST handlers = { 0 };

	string_list_split(&handlers, "trace_begin trace_end trace_unhandled", " ");
	for (size_t i = 0; i < session->setup.event_count; i++)
		VECTOR_PUSH(&handlers, handler_name_of(session, &session->events[i]));
	VECTOR_FOR_EACH (name, &session->functions) {
		if (string_list_contains(&handlers, *name))
			continue;
		VECTOR_FOR_EACH (handler, &handlers)
			if (text_is_misspelt(*name, *handler) && !has_function(session, *handler))
				notes_add(session->notes, "%s: %s is no handler for %s; did you mean %s?",
					  session->setup.path, *name, session->recording->name, *handler);
	}
}

/* perf is silent when a script is never called, which looks like an empty recording. */
static struct error *check_handlers(const struct script_session *session, bool takes_records)
{
	bool has_any = false, takes_samples = session->batches;

	VECTOR_FOR_EACH (name, &session->functions)
		has_any |= is_handler_name(session, *name);
	for (size_t i = 0; i < session->setup.event_count; i++)
		takes_samples |= session->is_handled[i];
	if (has_any)
		note_misspellings(session);
	if (takes_samples || takes_records)
		return NULL;
	if (has_any) {
		notes_add_error(session->notes,
				explain_handlers(session, error_create("no sample matched a handler of %s",
								       session->setup.path)));
		return NULL;
	}
	const struct script_language *language = session->callee.language;

	return explain_handlers(
		session,
		error_create(
			"%s has no handler (trace_begin, trace_end, process_event, SYSTEM%sNAME, trace_unhandled%s)",
			session->setup.path, language->separator,
			language->batch ?
				", process_batch, sample, context_switch, throttle, unthrottle, auxtrace_error, stat__EVENT" :
				""));
}

static struct error *choose_handlers(struct script_session *session, bool hides_stacks)
{
	const struct script_language *language = session->callee.language;
	struct consumer *consumer = &session->consumer;
	bool takes_records = false;

	*consumer = (struct consumer){ .context = session,
				       .needs = NEED_LOCATION | NEED_SYMBOLS | NEED_CALLING_THREAD,
				       .commit_output = end_batch };
	language->list_functions(session->callee.interpreter, &session->functions);
	if (language->variable_is_true &&
	    language->variable_is_true(session->callee.interpreter, "perf_db_export_mode"))
		session->tables = tables_create(&session->callee, consumer);
	TRY(bind_events(session));
	/* Batches and the handlers of other records belong to the same language. */
	if (language->batch) {
		takes_records = hooks_choose(&session->hooks, &session->functions, consumer);
		if (has_function(session, "process_batch"))
			session->batches = batches_create(session->events, session->setup.event_count);
	}
	for (size_t i = 0; i < session->setup.event_count; i++) {
		const struct event *event = session->events[i].event;

		if (event_has(event, PERF_SAMPLE_CALLCHAIN) && (session->is_handled[i] || session->batches))
			consumer->needs |= NEED_STACK;
		if (session->batches || event_has_code_address(event) ||
		    event_has(event, PERF_SAMPLE_BRANCH_STACK))
			consumer->work = work;
		if (session->is_handled[i] || takes_records)
			consumer->commit = commit;
	}
	if (hides_stacks)
		consumer->needs &= ~NEED_STACK;
	return check_handlers(session, takes_records);
}

static struct error *start(struct script_session *session, const struct script_request *request)
{
	struct callee *callee = &session->callee;

	TRY(trace_catalog_read(&session->catalog, session->recording, session->notes));
	TRY(language_load_plugin(request->language, &callee->language));
	TRY(scripts_companion_folder(&session->companion_folder));
	session->setup = (struct script_setup){
		.path = request->path,
		.arguments = request->arguments,
		.argument_count = request->argument_count,
		.companion_folder = session->companion_folder,
		.architecture = session->recording->features.architecture ?: "",
		.event_count = session->recording->events.count,
		.host = { session, answer_common_field, answer_instruction, answer_source_line,
			  answer_source_text },
		.exit_status = request->exit_status,
	};
	setenv("PERF_EXEC_PATH", session->companion_folder, true);
	TRY(callee->language->load(&session->setup, &callee->interpreter));
	/* It may define the other handlers. */
	TRY(callee->language->call(callee->interpreter, "trace_begin", NULL, 0));
	TRY(choose_handlers(session, request->hides_stacks));
	if (session->tables)
		TRY(tables_begin(session->tables));
	return pause_script(session);
}

struct error *script_session_start(const struct script_request *request, const struct recording *recording,
				   struct notes *notes, struct script_session **out)
{
	struct script_session *session = *out = NEW(struct script_session);

	session->recording = recording;
	session->notes = notes;
	session->events = NEW_ARRAY(struct script_event, recording->events.count);
	session->is_handled = NEW_ARRAY(bool, recording->events.count);
	session->builder.machine = recording_machine(recording);
	session->builder.wants_source_lines = request->wants_source_lines;
	session->hooks = (struct hooks){ &session->callee, recording };
	return watch(session, start(session, request));
}

const struct consumer *script_session_consumer(const struct script_session *session)
{
	return &session->consumer;
}

static struct error *end_script(struct script_session *session)
{
	if (session->has_ended)
		return NULL;
	TRY(deliver_batch(session));
	return session->callee.language->call(session->callee.interpreter, "trace_end", NULL, 0);
}

struct error *script_session_finish(struct script_session *session)
{
	if (!session)
		return NULL;
	const struct callee *callee = &session->callee;
	struct error *error = end_script(session);

	places_forget(&session->places, callee->language, callee->interpreter);
	if (callee->interpreter)
		error = error_first(error, callee->language->unload(callee->interpreter));
	places_deinit(&session->places);
	sample_builder_deinit(&session->builder);
	hooks_deinit(&session->hooks);
	batches_destroy(session->batches);
	tables_destroy(session->tables);
	trace_catalog_deinit(&session->catalog);
	string_list_deinit(&session->functions);
	free(session->companion_folder);
	free(session->events);
	free(session->is_handled);
	free(session);
	return error;
}

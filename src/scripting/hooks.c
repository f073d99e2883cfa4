#include "scripting/hooks.h"

#include "base/cursor.h"

#define STAT_PREFIX "stat__"

static const struct {
	const char *handler;
	uint32_t type;
} handled_types[] = {
	{ "context_switch", PERF_RECORD_SWITCH },    { "context_switch", PERF_RECORD_SWITCH_CPU_WIDE },
	{ "throttle", PERF_RECORD_THROTTLE },	     { "unthrottle", PERF_RECORD_UNTHROTTLE },
	{ "auxtrace_error", RECORD_AUXTRACE_ERROR },
};

bool hooks_know(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(handled_types); i++)
		if (text_equal(name, handled_types[i].handler))
			return true;
	return text_starts_with(name, STAT_PREFIX);
}

static void replace_with_underscores(char *text, const char *characters)
{
	while ((text = strpbrk(text, characters)))
		*text = '_';
}

/* perf replaces only colons, which leaves "task-clock" without a name that `def` accepts. */
static void name_stat_handler(struct hooks *hooks, const struct event *event,
			      const struct string_list *functions)
{
	AUTO_FREE char *name = format_string(STAT_PREFIX "%s", event->name);

	replace_with_underscores(name, ":");
	if (!string_list_contains(functions, name))
		replace_with_underscores(name, "-./=,");
	string_list_add(&hooks->stat_handlers, name);
}

bool hooks_choose(struct hooks *hooks, const struct string_list *functions, struct consumer *consumer)
{
	bool has_any = false, wants_counts = false;

	for (size_t i = 0; i < COUNT_OF(handled_types); i++)
		if (string_list_contains(functions, handled_types[i].handler))
			has_any = consumer->record_types[handled_types[i].type] = true;
	VECTOR_FOR_EACH (name, functions)
		wants_counts |= text_starts_with(*name, STAT_PREFIX);
	for (uint32_t type = 0; wants_counts && type < RECORD_TYPE_LIMIT; type++)
		consumer->record_types[type] |= stat_reader_wants(type);
	stat_reader_init(&hooks->counts, hooks->recording);
	VECTOR_FOR_EACH (event, &hooks->recording->events)
		name_stat_handler(hooks, *event, functions);
	return has_any || wants_counts;
}

static struct error *call_context_switch(const struct hooks *hooks, const struct item *item,
					 struct cursor *body)
{
	const struct sample *sample = &item->sample;
	uint32_t other_pid = UINT32_MAX, other_tid = UINT32_MAX;

	if (item->record->type == PERF_RECORD_SWITCH_CPU_WIDE) {
		TRY(cursor_u32(body, &other_pid));
		TRY(cursor_u32(body, &other_tid));
	}
	/* The machine is the host (-1); the last two would name a guest and its CPU. */
	return CALL_SCRIPT(hooks->callee, "context_switch", UNSIGNED_VALUE(sample->time),
			   SIGNED_VALUE((int32_t)sample->cpu), SIGNED_VALUE(sample->pid),
			   SIGNED_VALUE(sample->tid), SIGNED_VALUE((int32_t)other_pid),
			   SIGNED_VALUE((int32_t)other_tid), SIGNED_VALUE(-1),
			   BOOLEAN_VALUE(item->record->misc & PERF_RECORD_MISC_SWITCH_OUT),
			   BOOLEAN_VALUE(item->record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT),
			   SIGNED_VALUE(0), SIGNED_VALUE(-1));
}

static struct error *call_throttle(const struct hooks *hooks, const struct item *item, struct cursor *body)
{
	uint64_t time, id, stream_id;

	TRY(cursor_u64(body, &time));
	TRY(cursor_u64(body, &id));
	TRY(cursor_u64(body, &stream_id));
	return CALL_SCRIPT(hooks->callee,
			   item->record->type == PERF_RECORD_THROTTLE ? "throttle" : "unthrottle",
			   UNSIGNED_VALUE(time), UNSIGNED_VALUE(id), UNSIGNED_VALUE(stream_id),
			   SIGNED_VALUE((int32_t)item->sample.cpu), SIGNED_VALUE(item->sample.pid),
			   SIGNED_VALUE(item->sample.tid));
}

static struct error *call_trace_error(const struct hooks *hooks, const struct item *item, struct cursor *body)
{
	enum { TYPE, CODE, CPU, PID, TID, LAYOUT, WORDS };
	uint32_t words[WORDS];
	uint64_t ip, time = 0;
	const char *message;

	for (size_t i = 0; i < WORDS; i++)
		TRY(cursor_u32(body, &words[i]));
	TRY(cursor_u64(body, &ip));
	if (words[LAYOUT])
		TRY(cursor_u64(body, &time));
	TRY(cursor_string(body, &message));
	return CALL_SCRIPT(hooks->callee, "auxtrace_error", UNSIGNED_VALUE(words[TYPE]),
			   UNSIGNED_VALUE(words[CODE]), SIGNED_VALUE((int32_t)words[CPU]),
			   SIGNED_VALUE((int32_t)words[PID]), SIGNED_VALUE((int32_t)words[TID]),
			   UNSIGNED_VALUE(ip), UNSIGNED_VALUE(time), text_value(message),
			   UNSIGNED_VALUE(record_cpu_mode(item->record)), SIGNED_VALUE(0), SIGNED_VALUE(-1));
}

static struct error *call_with_counts(struct hooks *hooks, const struct record *record)
{
	const struct count_sheet *sheet = &hooks->counts.sheet;

	TRY(stat_reader_add(&hooks->counts, record));
	if (!hooks->counts.has_round_ended)
		return NULL;
	for (size_t i = 0; i < sheet->events.count; i++)
		VECTOR_FOR_EACH (cell, &sheet->events.items[i].cells) {
			struct counter_reading change = count_cell_change(&sheet->events.items[i], cell);
			/* perf says -1 for every thread, and gives only the first one's counts. */
			bool is_one_of_several =
				sheet->threads.count > 1 && cell->thread < sheet->threads.count;
			int32_t tid = is_one_of_several ? sheet->threads.items[cell->thread].tid : -1;

			TRY(CALL_SCRIPT(hooks->callee, hooks->stat_handlers.items[i], SIGNED_VALUE(cell->cpu),
					SIGNED_VALUE(tid), UNSIGNED_VALUE(sheet->time),
					UNSIGNED_VALUE(change.value), UNSIGNED_VALUE(change.enabled),
					UNSIGNED_VALUE(change.running)));
		}
	return CALL_SCRIPT(hooks->callee, STAT_PREFIX "interval", UNSIGNED_VALUE(sheet->time));
}

struct error *hooks_call(struct hooks *hooks, const struct item *item)
{
	struct cursor body = cursor_over(item->record->body, record_body_size(item->record), false);

	switch (item->record->type) {
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		return call_context_switch(hooks, item, &body);
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
		return call_throttle(hooks, item, &body);
	case RECORD_AUXTRACE_ERROR:
		return call_trace_error(hooks, item, &body);
	default:
		return stat_reader_wants(item->record->type) && hooks->counts.recording ?
			       call_with_counts(hooks, item->record) :
			       NULL;
	}
}

void hooks_deinit(struct hooks *hooks)
{
	string_list_deinit(&hooks->stat_handlers);
	if (hooks->counts.recording)
		stat_reader_deinit(&hooks->counts);
}

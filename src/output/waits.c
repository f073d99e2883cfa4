#include "output/waits.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/escape.h"
#include "base/table.h"
#include "profile/wall_time.h"

enum { MOST_FRAMES_IN_TEXT = 8, MOST_CAUSES_IN_DETAIL = 5 };

static const char *const states[STRETCH_LIMIT] = { "running", "asleep", "runnable" };

static double seconds_of(uint64_t nanoseconds)
{
	return (double)nanoseconds / NANOSECONDS_PER_SECOND;
}

static uint64_t all_time(const struct wait_causes *causes)
{
	return add_saturating(causes->running, add_saturating(causes->blocked, causes->runnable));
}

/* Returns how many of the causes from `first` on are of its group, and sets how many of those are shown. */
static size_t measure_group(const struct wait_causes *causes, size_t first, struct waits_style style,
			    size_t *shown)
{
	size_t end = first;

	while (end < causes->list.count && wait_kind_is_contention(causes->list.items[end]->kind) ==
						   wait_kind_is_contention(causes->list.items[first]->kind))
		end++;
	*shown = (size_t)MINIMUM(end - first, style.most_causes);
	return end - first;
}

static void add_table(const struct wait_causes *causes, struct wait_cause *const *list, size_t count,
		      struct buffer *out)
{
	struct text_table table = { 0 };

	text_table_add_titles(&table, "Waited s,Share,Waits,Longest s,Threads,Kind");
	text_table_align_left(&table);
	text_table_add_title(&table, "What");
	text_table_align_left(&table);
	for (size_t i = 0; i < count; i++) {
		text_table_add(&table, "%.3f", seconds_of(list[i]->time));
		text_table_add(&table, "%.1f%%", percent_of(list[i]->time, all_time(causes)));
		text_table_add(&table, "%" PRIu64, list[i]->count);
		text_table_add(&table, "%.4f", seconds_of(list[i]->longest));
		text_table_add(&table, "%" PRIu64, list[i]->thread_count);
		text_table_add(&table, "%s", wait_kind_name(list[i]->kind));
		text_table_add(&table, "%s", list[i]->name);
	}
	text_table_finish(&table, "  ", out);
}

/* The C library's own frames say little, so a stack begins at the call into it. */
static void add_stack(const struct profile *profile, uint32_t stack, struct buffer *out)
{
	AUTO_BUFFER text = { 0 };
	unsigned count = 0;

	STACK_FOR_EACH (each, profile, stack) {
		uint32_t caller = profile->stacks.items[each].caller;
		const struct profile_frame *frame = stack_frame(profile, each);

		if (frame_is_in_c_library(frame) &&
		    (!caller ? count : frame_is_in_c_library(stack_frame(profile, caller))))
			continue;
		buffer_add_string(&text, count ? " < " : "");
		if (count++ == MOST_FRAMES_IN_TEXT) {
			buffer_add_string(&text, "...");
			break;
		}
		frame_describe(frame, false, &text);
	}
	escape_terminal(out, buffer_string(&text), text.size);
}

static void add_parties(const struct wait_causes *causes, const struct wait_cause *cause,
			const struct wait_parties *parties, struct waits_style style, struct buffer *out)
{
	bool are_holders = parties == &cause->holders;

	if (parties->list.count)
		buffer_add_string(out, are_holders ? "  Who held it meanwhile\n" : "  Who waited\n");
	for (size_t i = 0; i < MINIMUM(parties->list.count, style.most_stacks); i++) {
		const struct wait_party *party = parties->list.items[i];

		/* Samples can overstate a short hold. */
		buffer_printf(out, "    %5.1f%%  ",
			      percent_of(MINIMUM(party->time, cause->time), cause->time));
		escape_terminal(out, party->comm, strlen(party->comm));
		buffer_printf(out, "%s%s: ", are_holders ? ", " : "",
			      are_holders ? states[party->state] : "");
		add_stack(causes->profile, party->stack, out);
		buffer_add_char(out, '\n');
	}
}

static void add_details(const struct wait_causes *causes, const struct wait_cause *cause,
			struct waits_style style, struct buffer *out)
{
	buffer_printf(out, "\n%s ", wait_kind_name(cause->kind));
	escape_terminal(out, cause->name, strlen(cause->name));
	buffer_printf(out, ": %.3f s\n", seconds_of(cause->time));
	add_parties(causes, cause, &cause->waiters, style, out);
	add_parties(causes, cause, &cause->holders, style, out);
}

void waits_add_text(const struct wait_causes *causes, struct waits_style style, struct buffer *out)
{
	uint64_t all = all_time(causes);

	buffer_printf(
		out,
		"Of %.3f s in all threads, %.1f%% were spent running, %.1f%% blocked and %.1f%% waiting for a CPU.\n",
		seconds_of(all), percent_of(causes->running, all), percent_of(causes->blocked, all),
		percent_of(causes->runnable, all));
	for (size_t first = 0, shown, count; first < causes->list.count; first += count) {
		struct wait_cause *const *list = causes->list.items + first;
		bool is_contention = wait_kind_is_contention(list[0]->kind);

		count = measure_group(causes, first, style, &shown);
		buffer_printf(out, "\n%s\n",
			      is_contention ? "Held up, with work to do" :
					      "Waiting for work, for others or for time to pass");
		add_table(causes, list, shown, out);
		if (count > shown)
			buffer_printf(out, "  and %zu more\n", count - shown);
		for (size_t i = 0;
		     is_contention && style.most_stacks && i < MINIMUM(shown, (size_t)MOST_CAUSES_IN_DETAIL);
		     i++)
			if (!i || list[i]->time >= list[0]->time / 100)
				add_details(causes, list[i], style, out);
	}
}

static void add_json_parties(const struct wait_causes *causes, const struct wait_cause *cause,
			     const struct wait_parties *parties, struct waits_style style, struct json *json)
{
	AUTO_BUFFER name = { 0 };

	json_open(json, parties == &cause->holders ? "holders" : "waiters", '[');
	for (size_t i = 0; i < MINIMUM(parties->list.count, style.most_stacks); i++) {
		const struct wait_party *party = parties->list.items[i];

		json_open(json, NULL, '{');
		json_text(json, "thread", party->comm);
		json_text(json, "state", states[party->state]);
		json_unsigned(json, "nanoseconds", MINIMUM(party->time, cause->time));
		json_open(json, "stack", '[');
		STACK_FOR_EACH (each, causes->profile, party->stack) {
			name.size = 0;
			frame_describe(stack_frame(causes->profile, each), false, &name);
			json_text(json, NULL, buffer_string(&name));
		}
		json_close(json, ']');
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void add_json_cause(const struct wait_causes *causes, const struct wait_cause *cause,
			   struct waits_style style, struct json *json)
{
	json_open(json, NULL, '{');
	json_text(json, "kind", wait_kind_name(cause->kind));
	json_text(json, "name", cause->name);
	json_bool(json, "is_contention", wait_kind_is_contention(cause->kind));
	json_unsigned(json, "nanoseconds", cause->time);
	json_unsigned(json, "longest", cause->longest);
	json_unsigned(json, "waits", cause->count);
	json_unsigned(json, "threads", cause->thread_count);
	add_json_parties(causes, cause, &cause->waiters, style, json);
	add_json_parties(causes, cause, &cause->holders, style, json);
	json_close(json, '}');
}

void waits_add_json(const struct wait_causes *causes, struct waits_style style, const char *key,
		    struct json *json)
{
	json_open(json, key, '{');
	json_unsigned(json, "version", 1);
	json_unsigned(json, "running", causes->running);
	json_unsigned(json, "blocked", causes->blocked);
	json_unsigned(json, "runnable", causes->runnable);
	json_open(json, "causes", '[');
	for (size_t first = 0, shown, count; first < causes->list.count; first += count) {
		count = measure_group(causes, first, style, &shown);
		for (size_t i = 0; i < shown; i++)
			add_json_cause(causes, causes->list.items[first + i], style, json);
	}
	json_close(json, ']');
	json_close(json, '}');
}

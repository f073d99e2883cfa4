#include "analysis/cluster/rank_parts.h"
#include "base/clock.h"
#include "base/escape.h"
#include "base/table.h"
#include "output/cluster/rank_table.h"

enum { MOST_LISTED_RANKS = 32, MOST_LISTED_CALLS = 3 };

static double seconds_of(uint64_t nanoseconds)
{
	return (double)nanoseconds / NANOSECONDS_PER_SECOND;
}

static void add_calls(const struct reduced_source *source, struct text_table *table)
{
	AUTO_FREE struct source_part *parts = copy_bytes(source->parts, source->part_count * sizeof(*parts));
	AUTO_BUFFER text = { 0 };

	for (size_t listed = 0; listed < MOST_LISTED_CALLS; listed++) {
		struct source_part *most = NULL;

		for (struct source_part *part = parts; part < parts + source->part_count; part++)
			if (text_starts_with(part->name, "MPI") && part->time > (most ? most->time : 0))
				most = part;
		if (!most)
			break;
		buffer_printf(&text, "%s%s %.3f", listed ? ", " : "", most->name, seconds_of(most->time));
		most->time = 0;
	}
	text_table_add(table, "%s", buffer_string(&text));
}

static void add_as_comment(const char *text, struct buffer *out)
{
	for (size_t length; *text; text += length + !!text[length]) {
		length = strcspn(text, "\n");
		buffer_add_string(out, "# ");
		escape_terminal(out, text, length);
		buffer_add_char(out, '\n');
	}
}

void rank_parts_add_text(const struct reduction *reduction, struct buffer *out)
{
	struct rank_verdict verdict = rank_verdict_of(reduction);
	struct text_table table = { 0 };
	uint64_t times[PART_KIND_LIMIT];
	AUTO_BUFFER text = { 0 };
	size_t count = 0;

	text_table_add_titles(&table,
			      "Rank,Computing,MPI,OpenMP barrier,For a CPU,Other waits,Longest in MPI");
	text_table_align_left(&table);
	VECTOR_FOR_EACH (source, &reduction->sources) {
		if (!rank_parts_add_up(source, times) ||
		    (++count > MOST_LISTED_RANKS && source != verdict.awaited))
			continue;
		if (source->rank.number == NO_RANK)
			text_table_add(&table, "process %u", source->pid);
		else
			text_table_add(&table, "%u", source->rank.number);
		for (size_t kind = 0; kind < PART_KIND_LIMIT; kind++)
			text_table_add(&table, "%.3f", seconds_of(times[kind]));
		add_calls(source, &table);
	}
	buffer_add_string(&text, "Seconds of each rank\n");
	text_table_finish(&table, "  ", &text);
	if (count > MOST_LISTED_RANKS)
		buffer_printf(&text, "--json lists all %zu.\n", count);
	rank_verdict_describe(&verdict, &text);
	if (count)
		add_as_comment(buffer_string(&text), out);
}

void rank_parts_add_json(const struct reduction *reduction, struct json *json)
{
	struct rank_verdict verdict = rank_verdict_of(reduction);
	AUTO_BUFFER text = { 0 };

	json_open(json, "parts", '[');
	VECTOR_FOR_EACH (source, &reduction->sources) {
		if (!source->part_count)
			continue;
		json_open(json, NULL, '{');
		json_unsigned_or_null(json, "rank", source->rank.number != NO_RANK, source->rank.number);
		json_open(json, "nanoseconds", '{');
		for (const struct source_part *part = source->parts;
		     part < source->parts + source->part_count; part++) {
			json_key(json, part->name);
			json_unsigned(json, NULL, part->time);
		}
		json_close(json, '}');
		json_close(json, '}');
	}
	json_close(json, ']');
	rank_verdict_describe(&verdict, &text);
	json_unsigned_or_null(json, "awaited_rank",
			      verdict.awaited && verdict.awaited->rank.number != NO_RANK,
			      verdict.awaited ? verdict.awaited->rank.number : 0);
	json_text(json, "verdict", verdict.awaited ? buffer_string(&text) : NULL);
}

#include "base/json.h"

#include <inttypes.h>

#include "analysis/histogram/source_keys.h"
#include "output/c2c/parts.h"

enum { FORMAT_VERSION = 1 };

/* As text, because many readers keep only 53 bits of a number. */
static void add_address(struct json *json, const char *key, uint64_t address)
{
	buffer_printf(json_value(json, key), "\"0x%" PRIx64 "\"", address);
}

static void add_counts(struct json *json, const char *key, const struct access_counts *counts)
{
	json_open(json, key, '{');
	for (enum access_trait trait = 0; trait < TRAIT_LIMIT; trait++)
		json_unsigned(json, access_trait_name(trait), counts->of[trait]);
	json_close(json, '}');
}

static void add_numbers(struct json *json, const char *key, const struct numbers *numbers)
{
	json_open(json, key, '[');
	VECTOR_FOR_EACH (number, numbers)
		json_unsigned(json, NULL, *number);
	json_close(json, ']');
}

static void add_code(struct json *json, const struct profile_frame *place, const struct sharing_style *style)
{
	AUTO_BUFFER source = { 0 };

	json_text(json, "symbol", place->name);
	json_text(json, "binary", place->binary_path);
	if (!style->hides_source)
		json_text(json, "source",
			  place_source_line(place, true, &source) ? buffer_string(&source) : NULL);
}

static void add_thread(struct json *json, const struct profile_thread *thread)
{
	json_signed(json, "tid", thread->tid);
	json_text(json, "comm", thread->last_comm);
}

static struct error *add_field(struct json *json, const struct line_field *field,
			       const struct profile *profile, const struct sharing_style *style)
{
	json_open(json, NULL, '{');
	json_unsigned(json, "offset", field->offset);
	json_text(json, "variable", field->variable);
	json_unsigned_or_null(json, "variable_offset", field->variable, field->distance);
	json_unsigned(json, "samples", field->accesses);
	json_unsigned(json, "writes", field->writes);
	json_unsigned(json, "contended", field->contended);
	add_code(json, field->code, style);
	if (style->disassembly) {
		AUTO_BUFFER instruction = { 0 };

		TRY(place_add_instruction(field->code, style->disassembly, &instruction));
		json_text(json, "instruction", instruction.size ? buffer_string(&instruction) : NULL);
	}
	json_open(json, "threads", '[');
	VECTOR_FOR_EACH (number, &field->threads) {
		json_open(json, NULL, '{');
		json_signed(json, "pid", profile->threads.items[*number].pid);
		add_thread(json, &profile->threads.items[*number]);
		json_close(json, '}');
	}
	json_close(json, ']');
	json_close(json, '}');
	return NULL;
}

static void add_row(struct json *json, const struct line_row *row, const struct sharing *sharing,
		    const struct sharing_style *style)
{
	static const char *const latency_names[LATENCY_LIMIT] = { "remote_hitm", "local_hitm", "remote_peer",
								  "local_peer", "other" };
	const struct profile_thread *thread = row_thread(sharing->profile, row->example);
	unsigned keys = sharing->options.row_keys;

	json_open(json, NULL, '{');
	json_unsigned(json, "offset", row->offset);
	if (keys & ROWS_BY_PID)
		json_signed(json, "pid", thread->pid);
	if (keys & ROWS_BY_TID)
		add_thread(json, thread);
	if (keys & ROWS_BY_CODE) {
		add_address(json, "ip", row->ip);
		add_code(json, row->example->place, style);
	} else if (keys & ROWS_BY_BINARY) {
		json_text(json, "binary", row->example->place->binary_path);
	}
	add_counts(json, "counts", &row->counts);
	json_open(json, "mean_cycles", '{');
	for (enum latency_kind kind = 0; kind < LATENCY_LIMIT; kind++)
		if (row->latencies[kind].count)
			json_fixed(json, latency_names[kind], row->latencies[kind].mean, 1);
	json_close(json, '}');
	add_numbers(json, "memory_nodes", &row->homes.nodes);
	json_open(json, "cpus", '[');
	VECTOR_FOR_EACH (cpu, &row->cpus)
		json_unsigned(json, NULL, cpu->cpu);
	json_close(json, ']');
	json_close(json, '}');
}

static struct error *add_line(struct json *json, const struct cache_line *line, const struct sharing *sharing,
			      const struct sharing_style *style)
{
	AUTO_LINE_VERDICT verdict;

	line_verdict_init(&verdict, line, sharing->profile);
	json_open(json, NULL, '{');
	add_address(json, "address", line->address);
	json_text(json, "verdict", line->contended ? sharing_kind_name(verdict.kind) : NULL);
	json_unsigned(json, "contended", line->contended);
	json_fixed(json, "falsely_shared", verdict.false_loads, 1);
	json_fixed(json, "truly_shared", verdict.true_loads, 1);
	add_counts(json, "counts", &line->counts);
	add_numbers(json, "memory_nodes", &line->homes.nodes);
	json_open(json, "offsets", '[');
	VECTOR_FOR_EACH (field, &verdict.fields)
		TRY(add_field(json, field, sharing->profile, style));
	json_close(json, ']');
	json_open(json, "rows", '[');
	VECTOR_FOR_EACH (row, &line->rows)
		add_row(json, *row, sharing, style);
	json_close(json, ']');
	json_close(json, '}');
	return NULL;
}

struct error *sharing_write_json(const struct sharing *sharing, const struct sharing_style *style,
				 struct sink *sink)
{
	AUTO_BUFFER out = { 0 };
	struct json json = { &out };

	json_open(&json, NULL, '{');
	json_unsigned(&json, "version", FORMAT_VERSION);
	json_unsigned(&json, "line_size", sharing->options.line_size);
	json_unsigned(&json, "contended", access_counts_sum(&sharing->all, sharing->options.ranking));
	add_counts(&json, "counts", &sharing->all);
	json_unsigned(&json, "shared_lines", sharing->shared_line_count);
	add_counts(&json, "shared_counts", &sharing->shared);
	if (!style->is_only_statistics) {
		json_open(&json, "lines", '[');
		VECTOR_FOR_EACH (line, &sharing->lines)
			TRY(add_line(&json, *line, sharing, style) ?: sink_flush_if_full(sink, &out));
		json_close(&json, ']');
	}
	json_close(&json, '}');
	buffer_add_char(&out, '\n');
	return sink_flush(sink, &out);
}

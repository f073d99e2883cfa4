#include "scripting/starter.h"

#include <ctype.h>

#include "scripting/samples.h"

struct dialect {
	const char *head, *sampled, *tail;
	const char *reserved; /* names that a field's variable must not have, each between spaces */
	void (*write_handler)(struct buffer *out, const struct trace_format *format,
			      const struct string_list *names);
};

#define COMMON_NAMES \
	" event_name context common_cpu common_secs common_nsecs common_pid common_comm common_callchain "

static const struct trace_name_table *table_of(const struct trace_format *format,
					       const struct trace_field *field)
{
	const struct trace_name_table *table = format->tables;

	while (table && table->field != field)
		table = table->next;
	return field->is_array ? NULL : table;
}

/* Formats come from the recording, so only a name that passes this is ever written into code. */
static bool is_identifier(const char *name)
{
	for (const char *next = name; *next; next++)
		if (!isalnum((unsigned char)*next) && *next != '_')
			return false;
	return *name && !isdigit((unsigned char)*name);
}

static void add_wrapped(struct buffer *out, const char *sigil, const struct string_list *names)
{
	for (size_t i = 0; i < names->count; i++)
		buffer_printf(out, ",%s%s%s", i % 6 ? " " : "\n        ", sigil, names->items[i]);
}

static void write_python_handler(struct buffer *out, const struct trace_format *format,
				 const struct string_list *names)
{
	buffer_printf(
		out,
		"\n\ndef %s__%s(\n        event_name, context, common_cpu, common_secs, common_nsecs, common_pid, common_comm, common_callchain",
		format->system, format->name);
	add_wrapped(out, "", names);
	buffer_add_string(
		out,
		",\n        perf_sample_dict):\n"
		"    print_header(event_name, common_cpu, common_secs, common_nsecs, common_pid, common_comm)\n"
		"    print_fields({\n");
	for (size_t i = 0; i < names->count; i++) {
		const struct trace_field *field = &format->fields[format->common_field_count + i];
		const struct trace_name_table *table = table_of(format, field);
		const char *name = names->items[i], *label = is_identifier(field->name) ? field->name : name;

		if (table)
			buffer_printf(out, "        \"%s\": %s_str(event_name, \"%s\", %s) or %s,\n", label,
				      table->delimiter ? "flag" : "symbol", label, name, name);
		else
			buffer_printf(out, "        \"%s\": %s%s,\n", label, name,
				      field->is_array && !field_is_text(field) ? ".hex()" : "");
	}
	buffer_add_string(out, "    })\n    print_callchain(common_callchain)\n");
}

static void write_perl_handler(struct buffer *out, const struct trace_format *format,
			       const struct string_list *names)
{
	buffer_printf(
		out,
		"\nsub %s::%s {\n    my ($event_name, $context, $common_cpu, $common_secs, $common_nsecs, $common_pid, $common_comm,\n        $common_callchain",
		format->system, format->name);
	add_wrapped(out, "$", names);
	buffer_add_string(
		out,
		") = @_;\n\n"
		"    print_header($event_name, $common_cpu, $common_secs, $common_nsecs, $common_pid, $common_comm);\n"
		"    print_fields(\n");
	for (size_t i = 0; i < names->count; i++) {
		const struct trace_field *field = &format->fields[format->common_field_count + i];
		const struct trace_name_table *table = table_of(format, field);
		const char *name = names->items[i], *label = is_identifier(field->name) ? field->name : name;

		if (table)
			buffer_printf(out, "        '%s=' . (%s_str($event_name, '%s', $%s) || $%s),\n",
				      label, table->delimiter ? "flag" : "symbol", label, name, name);
		else if (field->is_array && !field_is_text(field))
			buffer_printf(out, "        '%s=' . unpack('H*', $%s),\n", label, name);
		else
			buffer_printf(out, "        \"%s=$%s\",\n", label, name);
	}
	buffer_add_string(out, "    );\n    print_callchain($common_callchain);\n}\n");
}

static const struct dialect dialects[LANGUAGE_COUNT] = {
	[LANGUAGE_PYTHON] = {
		.head = "# A starting point, made by `brisk script -g python`. Run it with `brisk script -s perf-script.py`.\n"
			"\n"
			"import os\n"
			"import sys\n"
			"\n"
			"sys.path.append(os.environ[\"PERF_EXEC_PATH\"] + \"/scripts/python/Perf-Trace-Util/lib/Perf/Trace\")\n"
			"\n"
			"from perf_trace_context import *\n"
			"from Core import *\n"
			"\n\n"
			"def trace_begin():\n"
			"    print(\"in trace_begin\")\n"
			"\n\n"
			"def trace_end():\n"
			"    print(\"in trace_end\")\n",
		.sampled = "\n\n"
			"def process_event(event):\n"
			"    \"\"\"Gets each sample that is not a tracepoint's. For speed, see process_batch in the manual.\"\"\"\n"
			"    sample = event[\"sample\"]\n"
			"    seconds, nanoseconds = divmod(sample[\"time\"], 1_000_000_000)\n"
			"    cpu = sample[\"cpu\"] if sample[\"cpu\"] != 0xFFFFFFFF else -1\n"
			"    print_header(event[\"ev_name\"], cpu, seconds, nanoseconds, sample[\"tid\"], event[\"comm\"])\n"
			"    print_fields({\n"
			"        \"period\": sample[\"period\"],\n"
			"        \"symbol\": event.get(\"symbol\", \"[unknown]\"),\n"
			"        \"dso\": event.get(\"dso\", \"[unknown]\"),\n"
			"    })\n"
			"    print_callchain(event[\"callchain\"])\n",
		.tail = "\n\n"
			"def trace_unhandled(event_name, context, fields, perf_sample_dict):\n"
			"    print(event_name, end=\" \")\n"
			"    print_fields(fields)\n"
			"\n\n"
			"def print_header(event_name, cpu, seconds, nanoseconds, pid, comm):\n"
			"    print(f\"{event_name:20} {cpu:5} {seconds:05}.{nanoseconds:09} {pid:8} {comm:20}\", end=\" \")\n"
			"\n\n"
			"def print_fields(fields):\n"
			"    print(\", \".join(f\"{name}={value}\" for name, value in fields.items()))\n"
			"\n\n"
			"def print_callchain(callchain):\n"
			"    for frame in callchain:\n"
			"        print(f\"\\t[{frame['ip']:x}]\", frame[\"sym\"][\"name\"] if \"sym\" in frame else \"[unknown]\")\n",
		.reserved = COMMON_NAMES "perf_sample_dict print_header print_fields print_callchain flag_str symbol_str False None True "
			"and as assert async await break class continue def del elif else except finally for from global if import "
			"in is lambda nonlocal not or pass raise return try while with yield ",
		.write_handler = write_python_handler,
	},
	[LANGUAGE_PERL] = {
		.head = "# A starting point, made by `brisk script -g perl`. Run it with `brisk script -s perf-script.pl`.\n"
			"\n"
			"use strict;\n"
			"use warnings;\n"
			"use lib \"$ENV{PERF_EXEC_PATH}/scripts/perl/Perf-Trace-Util/lib\";\n"
			"use Perf::Trace::Context;\n"
			"use Perf::Trace::Core;\n"
			"use Perf::Trace::Util;\n"
			"\n"
			"sub trace_begin {\n"
			"    print \"in trace_begin\\n\";\n"
			"}\n"
			"\n"
			"sub trace_end {\n"
			"    print \"in trace_end\\n\";\n"
			"}\n",
		.sampled = "\n"
			"# Gets every sample, also a tracepoint's, as packed bytes.\n"
			"sub process_event {\n"
			"    my ($record, $attribute, $sample, $raw) = @_;\n"
			"    my ($ip, $pid, $tid, $time, $addr, $id, $stream_id, $period) = unpack('Q l l Q5', $sample);\n"
			"\n"
			"    return if unpack('L', $attribute) == 2;    # a tracepoint\n"
			"    printf \"sample time=%u, pid=%d, tid=%d, period=%u, ip=%x\\n\", $time, $pid, $tid, $period, $ip;\n"
			"}\n",
		.tail = "\n"
			"sub trace_unhandled {\n"
			"    my ($event_name, $context, $cpu, $seconds, $nanoseconds, $pid, $comm, $callchain, @fields) = @_;\n"
			"\n"
			"    print_header($event_name, $cpu, $seconds, $nanoseconds, $pid, $comm);\n"
			"    print_fields(@fields);\n"
			"}\n"
			"\n"
			"sub print_header {\n"
			"    printf '%-20s %5d %05u.%09u %8d %-20s ', @_;\n"
			"}\n"
			"\n"
			"sub print_fields {\n"
			"    print join(', ', @_), \"\\n\";\n"
			"}\n"
			"\n"
			"sub print_callchain {\n"
			"    printf \"\\t[%x] %s\\n\", $_->{ip}, $_->{sym} ? $_->{sym}{name} : '[unknown]' for @{ $_[0] };\n"
			"}\n",
		.reserved = COMMON_NAMES "_ ",
		.write_handler = write_perl_handler,
	},
};

static void name_variable(const struct dialect *dialect, const struct trace_field *field,
			  struct string_list *names)
{
	AUTO_BUFFER name = { 0 };

	buffer_add_string(&name, is_identifier(field->name) ? field->name : "field");
	for (;; buffer_add_char(&name, '_')) {
		AUTO_FREE char *spaced = format_string(" %s ", buffer_string(&name));

		if (!strstr(dialect->reserved, spaced) && !string_list_contains(names, buffer_string(&name)))
			break;
	}
	string_list_add(names, buffer_string(&name));
}

void starter_write(struct buffer *out, const struct language *language, const struct recording *recording,
		   const struct trace_catalog *catalog)
{
	const struct dialect *dialect = &dialects[language - languages];
	struct hash_table written = { 0 };
	bool has_sampled = false;

	buffer_add_string(out, dialect->head);
	VECTOR_FOR_EACH (event, &recording->events) {
		const struct trace_format *format = trace_catalog_format_of(catalog, *event);
		AUTO_STRING_LIST names = { 0 };

		has_sampled |= !format;
		/* A name such as xhci-hcd cannot be a function's: trace_unhandled gets those. */
		if (!format || !is_identifier(format->system) || !is_identifier(format->name) ||
		    hash_table_put(&written, format->id, (void *)format))
			continue;
		for (size_t i = format->common_field_count; i < format->field_count; i++)
			name_variable(dialect, &format->fields[i], &names);
		dialect->write_handler(out, format, &names);
	}
	hash_table_deinit(&written);
	buffer_add_string(out, has_sampled ? dialect->sampled : "");
	buffer_add_string(out, dialect->tail);
}

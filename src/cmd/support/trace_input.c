#include "cmd/support/trace_input.h"

struct error *trace_input_open(struct trace_input *input, struct reader_settings *settings,
			       struct invocation *invocation)
{
	TRY(reader_open(&input->reader, settings, invocation));
	return trace_catalog_read(&input->catalog, input->reader.recording, invocation->notes);
}

void trace_input_deinit(struct trace_input *input)
{
	reader_deinit(&input->reader);
	trace_catalog_deinit(&input->catalog);
}

struct error *trace_input_read_hits(struct trace_input *input, struct hit_reader *hits)
{
	struct consumer consumer = hit_reader_consumer(hits);

	return reader_run(&input->reader, &consumer);
}

struct error *record_tracepoints(const char *options, struct string_list *words, bool is_verbose,
				 struct invocation *invocation)
{
	static const char *const for_reading[] = { "input", "dump-raw-trace", "json" };

	for (size_t i = 0; i < COUNT_OF(for_reading); i++)
		if (given_options_have(&invocation->given, for_reading[i]))
			return error_usage("--%s is for reading a recording, and does not go with 'record'",
					   for_reading[i]);
	string_list_split(words, "-R -m 1024 -c 1", " ");
	string_list_split(words, options, " ");
	if (is_verbose)
		string_list_add(words, "--verbose");
	return command_hand_over("record", words, invocation);
}

struct error *show_tracepoints(const struct reader_settings *settings, bool dumps_records,
			       struct invocation *invocation)
{
	AUTO_STRING_LIST words = { 0 };

	if (dumps_records)
		string_list_add(&words, "--dump-raw-trace");
	words_add_input_options(&words, settings);
	words_add_option(&words, "--kallsyms", settings->symbols.kallsyms);
	words_add_option(&words, "--vmlinux", settings->symbols.vmlinux);
	words_add_option(&words, "--symfs", settings->symbols.symfs);
	return command_hand_over("script", &words, invocation);
}

#include <inttypes.h>

#include "cmd/support/scripting.h"
#include "cmd/support/subcommand.h"
#include "output/counts/readings.h"
#include "output/header_text.h"
#include "output/script/printer.h"

struct script_settings {
	struct reader_settings reader;
	struct scripting_settings scripting;
	struct script_options text;
	bool header, header_only, full_header, per_event_files, dumps_records, checks_order;
	bool tasks, mmaps, switches, namespaces, cgroups, losses, rounds, bpf, text_pokes;
};

static struct error *parse_fields(void *field, const char *value)
{
	return field_choice_parse(field, value);
}

static struct error *parse_itrace(UNUSED void *field, const char *value)
{
	return value && text_equal(value, OPTION_NEGATED) ?
		       NULL :
		       error_usage("brisk does not decode hardware traces; use perf for them");
}

static struct error *parse_merging(UNUSED void *field, const char *value)
{
	return value ? error_usage(
			       "the deferred part of a stack always joins its sample; -D shows the records") :
		       NULL;
}

#define SETTINGS struct script_settings
static const struct option text_options[] = {
	OPTION_CALLBACK(
		'F', "fields", SETTINGS, text.fields, "FIELDS",
		"print these fields, or change the defaults with +FIELD and -FIELD; hw:, sw:, trace:, raw: or break: "
		"before them limits that to one kind of event",
		parse_fields),
	OPTION_FLAG('G', "hide-call-graph", SETTINGS, text.hide_stacks,
		    "print the sampled address only, not the stack"),
	OPTION_FLAG(0, "full-source-path", SETTINGS, text.full_source_paths,
		    "print whole paths in the field srcline"),
	OPTION_LIST(0, "stop-bt", SETTINGS, text.stop_symbols, "NAMES", "end stacks at these functions"),
	OPTION_UNSIGNED(0, "max-blocks", SETTINGS, text.most_blocks, "N",
			"limit brstackinsn to the N newest runs of code"),
	OPTION_FLAG(0, "show-kernel-path", SETTINGS, text.kernel_paths,
		    "name the kernel and its modules by their files"),
	OPTION_FLAG(0, "ns", SETTINGS, text.nanoseconds, "print times with nine decimals"),
	OPTION_FLAG(0, "reltime", SETTINGS, text.relative_time, "count times from the first line"),
	OPTION_FLAG(0, "deltatime", SETTINGS, text.delta_time, "count each time from the line before"),
	OPTION_FLAG('L', "Latency", SETTINGS, text.latency_format, "use the kernel tracer's narrow columns"),
	OPTION_FLAG(0, "short-trace", SETTINGS, text.short_trace,
		    "print sched, kmem, timer and kvm tracepoints as a perf with plug-ins does"),
	OPTION_FLAG(0, "header", SETTINGS, header, "first describe the run and its machine"),
	OPTION_FLAG(0, "header-only", SETTINGS, header_only, "only describe them"),
	OPTION_FLAG('I', "show-info", SETTINGS, full_header, "add the machine's topology to the description"),
	OPTION_FLAG(0, "show-task-events", SETTINGS, tasks, "also print forks, exits and changes of name"),
	OPTION_FLAG(0, "show-mmap-events", SETTINGS, mmaps, "also print mappings"),
	OPTION_FLAG(0, "show-switch-events", SETTINGS, switches, "also print context switches"),
	OPTION_FLAG(0, "show-namespace-events", SETTINGS, namespaces, "also print namespaces"),
	OPTION_FLAG(0, "show-cgroup-events", SETTINGS, cgroups, "also print cgroups"),
	OPTION_FLAG(0, "show-lost-events", SETTINGS, losses, "also print where records were lost"),
	OPTION_FLAG(0, "show-round-events", SETTINGS, rounds, "also print the ends of the recorder's rounds"),
	OPTION_FLAG(0, "show-bpf-events", SETTINGS, bpf, "also print BPF programs and their symbols"),
	OPTION_FLAG(0, "show-text-poke-events", SETTINGS, text_pokes,
		    "also print changes to the kernel's code"),
	GATE_OPTIONS(SETTINGS, text.gate),
	OPTION_FLAG(0, "per-event-dump", SETTINGS, per_event_files,
		    "write each event's samples to FILE.EVENT.dump"),
	OPTION_END,
};

static const struct option general_options[] = {
	OPTION_FLAG('D', "dump-raw-trace", SETTINGS, dumps_records,
		    "show every record as bytes and decoded, as report -D does"),
	OPTION_ALREADY_SO(0, "stdio", "print plain text, which script always does"),
	OPTION_CALLBACK(0, "itrace", SETTINGS, text, "[OPTIONS]", NULL, parse_itrace, .negatable = true),
	OPTION_FLAG('a', "all-cpus", SETTINGS, scripting.records_all_cpus,
		    "where a script's name records, take all CPUs"),
	OPTION_CALLBACK(0, "merge-callchains", SETTINGS, text, NULL, NULL, parse_merging, .negatable = true),
	OPTION_REFUSED(0, "call-trace", NEEDS_HARDWARE_TRACE),
	OPTION_REFUSED(0, "call-ret-trace", NEEDS_HARDWARE_TRACE),
	OPTION_REFUSED(0, "insn-trace", NEEDS_HARDWARE_TRACE),
	OPTION_REFUSED(0, "graph-function", NEEDS_HARDWARE_TRACE),
	OPTION_REFUSED(0, "xed", NEEDS_HARDWARE_TRACE),
	OPTION_FLAG('d', "debug-mode", SETTINGS, checks_order,
		    "only count the records that came too late to be put in order"),
	OPTION_FLAG(0, "dump-unsorted-raw-trace", SETTINGS, reader.keeps_file_order,
		    "the same as -D, in the order in which they are stored"),
	OPTION_END,
};

static const struct option_group groups[] = { { "Text", text_options },
					      { "Other", general_options },
					      { "Scripts and filters", scripting_options,
						offsetof(SETTINGS, scripting) },
					      READER_GROUPS(SETTINGS, reader),
					      { 0 } };

static void set_defaults(void *settings, UNUSED const struct config *config)
{
	reader_settings_init(&((struct script_settings *)settings)->reader);
}

static void deinit(void *settings)
{
	reader_settings_deinit(&((struct script_settings *)settings)->reader);
}

static void choose_records(struct script_settings *settings)
{
	bool *shown = settings->text.shown_records;

	shown[PERF_RECORD_COMM] = shown[PERF_RECORD_FORK] = shown[PERF_RECORD_EXIT] = settings->tasks;
	shown[PERF_RECORD_MMAP] = shown[PERF_RECORD_MMAP2] = settings->mmaps;
	shown[PERF_RECORD_SWITCH] = shown[PERF_RECORD_SWITCH_CPU_WIDE] = settings->switches;
	shown[PERF_RECORD_NAMESPACES] = settings->namespaces;
	shown[PERF_RECORD_CGROUP] = settings->cgroups;
	shown[PERF_RECORD_LOST] = settings->losses;
	shown[RECORD_FINISHED_ROUND] = settings->rounds;
	shown[PERF_RECORD_KSYMBOL] = settings->bpf || settings->text_pokes;
	shown[PERF_RECORD_BPF_EVENT] = settings->bpf;
	shown[PERF_RECORD_TEXT_POKE] = settings->text_pokes;
}

static struct error *print_header(const struct script_settings *settings, struct reader *reader,
				  struct invocation *invocation)
{
	AUTO_BUFFER text = { 0 };

	if (!settings->header && !settings->header_only)
		return NULL;
	header_text_print(reader->recording, settings->full_header, &text);
	return sink_flush(invocation_output(invocation), &text);
}

static struct error *print_text(struct script_settings *settings, struct reader *reader,
				struct invocation *invocation)
{
	CLEANUP(script_printer_destroy) struct script_printer *printer = NULL;

	choose_records(settings);
	settings->text.has_frame_limit = given_options_have(&invocation->given, "max-stack");
	if (settings->per_event_files)
		settings->text.file_prefix = reader_input_path(&settings->reader);
	TRY(script_printer_create(&settings->text, reader->recording, &settings->reader.filter,
				  invocation->notes, &printer));
	TRY(print_header(settings, reader, invocation));
	struct consumer consumer = script_printer_consumer(printer, invocation_output(invocation));

	reader->ends_process = true;
	struct error *error = scripting_filter_text(&settings->scripting, reader, &consumer);

	return error_first(error, script_printer_finish(printer, invocation->notes));
}

static struct error *print_readings(const struct script_settings *settings, struct reader *reader,
				    struct invocation *invocation)
{
	static const char reason[] = "applies to samples, and %s holds the counts of 'stat record'";

	TRY(invocation_refuse_options(invocation, filter_options, reason, reader->recording->name));
	if (given_options_have(&invocation->given, "fields"))
		return error_prefix(error_usage(reason, reader->recording->name), "--fields");
	TRY(print_header(settings, reader, invocation));
	return readings_print(reader->recording, invocation_output(invocation));
}

static struct error *run_scripting(struct script_settings *settings, struct invocation *invocation)
{
	/* perf takes these beside a script too, so command lines that have them must go on working. */
	for (const struct option *option = text_options; option->name; option++)
		if (option->letter != 'G' && given_options_have(&invocation->given, option->name))
			notes_add(invocation->notes, "--%s shapes the text, and does not reach a script",
				  option->name);
	settings->scripting.hides_stacks = settings->text.hide_stacks;
	return scripting_run(&settings->scripting, &settings->reader, invocation);
}

static struct error *run_dump(const struct script_settings *settings, struct invocation *invocation)
{
	static const struct option *const unused[] = { text_options, scripting_options, filter_options,
						       symbol_lookup_options, stack_walk_options };

	for (size_t i = 0; i < COUNT_OF(unused); i++)
		TRY(invocation_refuse_options(invocation, unused[i], "does not go with -D"));
	if (invocation->arguments.count)
		return error_usage("-D takes no script; name a recording with -i");
	return dump_records(&settings->reader, invocation);
}

static struct error *check_order(struct reader *reader, struct invocation *invocation)
{
	struct error *damage = reader_run(reader, &(struct consumer){ 0 });
	AUTO_BUFFER text = { 0 };

	buffer_printf(&text, "Misordered timestamps: %" PRIu64 "\n",
		      replay_totals(reader->replay)->late_records);
	return error_first(damage, sink_flush(invocation_output(invocation), &text));
}

static struct error *run(void *argument, struct invocation *invocation)
{
	struct script_settings *settings = argument;
	AUTO_READER reader = { 0 };

	settings->reader.is_verbose = settings->scripting.is_verbose;
	if (settings->dumps_records || settings->reader.keeps_file_order)
		return run_dump(settings, invocation);
	if (settings->scripting.records_all_cpus &&
	    (settings->scripting.script || !invocation->arguments.count))
		return error_usage(
			"-a chooses what a script's name records; a recording shows all its CPUs anyway");
	if (settings->checks_order && scripting_is_wanted(&settings->scripting, invocation))
		return error_usage("-d only checks the recording, and runs no script");
	if (scripting_is_wanted(&settings->scripting, invocation))
		return run_scripting(settings, invocation);
	if (settings->text.relative_time && settings->text.delta_time)
		return error_usage("choose one of --reltime and --deltatime");
	TRY(reader_open(&reader, &settings->reader, invocation));
	if (settings->checks_order)
		return check_order(&reader, invocation);
	if (reader.recording->features.present[FEATURE_STAT] && !settings->header_only)
		return print_readings(settings, &reader, invocation);
	return settings->header_only ? print_header(settings, &reader, invocation) :
				       print_text(settings, &reader, invocation);
}

static const struct command script = {
	.name = "script",
	.summary = "print a recording's samples, or give them to a Python or Perl script",
	.usage = "[OPTIONS]\n[OPTIONS] -s FILE [ARGUMENT...]\nrecord NAME [RECORD OPTIONS] [COMMAND...]\n"
		 "[OPTIONS] report NAME [ARGUMENT...]\n[OPTIONS] NAME [RECORD OPTIONS] [COMMAND...]",
	.description =
		"Fields: comm, pid, tid, cpu, misc, tod, time, period, event, trace, addr, data_src, weight, ins_lat,\n"
		"ip, sym, symoff, dso, iregs, uregs, brstack, brstacksym, brstackoff, bpf-output, phys_addr,\n"
		"data_page_size, code_page_size, srcline, srccode, insn, insnlen, brstackinsn, brstackinsnlen, metric,\n"
		"dsoff, disasm, brstackdisasm, cgroup, retire_lat.",
	.groups = groups,
	.subcommands = (const struct subcommand[]){ { "record" }, { "report" }, { NULL } },
	.order = OPTIONS_FIRST,
	.takes_arguments = true,
	.settings_size = sizeof(struct script_settings),
	.set_defaults = set_defaults,
	.run = run,
	.deinit = deinit,
};
REGISTER_COMMAND(script);

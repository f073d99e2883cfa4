#include "cmd/support/reader.h"
#include "rewriting/injection.h"

struct settings {
	struct reader_settings reader;
	struct injection_options injection;
};

static const struct option options[] = {
	OPTION_STRING('o', "output", struct settings, injection.output_path, "FILE",
		      "write the copy here (default: standard output, in pipe mode)"),
	OPTION_FLAG('j', "jit", struct settings, injection.jit,
		    "turn each function of each jitdump into an ELF file, and map it"),
	OPTION_FLAG('b', "build-ids", struct settings, injection.build_ids,
		    "add the build-ids of the binaries that have samples"),
	OPTION_FLAG(0, "buildid-all", struct settings, injection.all_build_ids,
		    "add the build-ids of all binaries that are mapped"),
	OPTION_FLAG(0, "mmap2-buildid-all", struct settings, injection.ids_in_mappings,
		    "the same, and put each into the records of its mappings"),
	OPTION_FLAG('B', "mmap2-buildids", struct settings, injection.drops_unused_mappings,
		    "keep only the mappings of files that samples need, each with its build-id"),
	OPTION_FLAG(0, "convert-callchain", struct settings, injection.converts_chains,
		    "replace copied stacks with the call chains in them"),
	OPTION_FLAG('s', "sched-stat", struct settings, injection.merges_sleeps,
		    "give each sched_switch sample the duration of the sleep that follows"),
	OPTION_VERBOSE(struct settings, reader),
	OPTION_FLAG(0, "aslr", struct settings, injection.masks_addresses,
		    "hide where code and data were loaded"),
	OPTION_CALLBACK(0, "known-build-ids", struct settings, injection.known_ids, "PAIRS",
			"use these for 'BUILD_ID PATH', between commas or from file://LIST",
			reader_parse_names),
	OPTION_REFUSED(0, "itrace", NEEDS_HARDWARE_TRACE),
	OPTION_REFUSED(0, "strip", NEEDS_HARDWARE_TRACE),
	OPTION_REFUSED(0, "vm-time-correlation", NEEDS_HARDWARE_TRACE),
	OPTION_REFUSED(0, "guest-data", "`brisk kvm record` samples guests from the host"),
	OPTION_REFUSED(0, "guestmount", "`brisk kvm record` samples guests from the host"),
	OPTION_END,
};

static const struct option_group groups[] = {
	{ "What to add", options },
	READER_GROUP("Input", input_options, struct settings, reader),
	READER_GROUP("Symbols", symbol_lookup_options, struct settings, reader),
	{ 0 },
};

static void set_defaults(void *untyped, UNUSED const struct config *config)
{
	struct settings *settings = untyped;

	reader_settings_init(&settings->reader);
	settings->injection.output_path = "-";
}

static void destroy_variable(struct injection **injection)
{
	injection_destroy(*injection);
}

static struct error *check_combination(const struct injection_options *asked)
{
	if (asked->drops_unused_mappings && asked->ids_in_mappings)
		return error_usage("give -B or --mmap2-buildid-all, not both");
	if (asked->merges_sleeps && asked->converts_chains)
		return error_usage("give --sched-stat and --convert-callchain in two runs");
	if (asked->masks_addresses && (asked->jit || asked->drops_unused_mappings || asked->ids_in_mappings ||
				       asked->merges_sleeps || asked->converts_chains))
		return error_usage(
			"--aslr goes only with -b and --buildid-all; give the others in an earlier run");
	return NULL;
}

static struct error *run(void *untyped, struct invocation *invocation)
{
	struct settings *settings = untyped;
	AUTO_READER reader = { 0 };
	AUTO_WRITER *writer = NULL;
	CLEANUP(destroy_variable) struct injection *injection = NULL;

	TRY(check_combination(&settings->injection));
	TRY(reader_open(&reader, &settings->reader, invocation));
	if (reader.recording->features.present[FEATURE_AUXTRACE])
		return error_create("%s holds a hardware trace, which the copy would lack; use perf inject",
				    reader.recording->name);
	settings->injection.build_ids |= settings->injection.drops_unused_mappings;
	settings->injection.all_build_ids |= settings->injection.ids_in_mappings;
	settings->injection.symbols = &reader.options.symbols;
	TRY(writer_open(settings->injection.output_path, &(struct writer_options){ 0 }, &writer));
	TRY(injection_create(reader.recording, writer, &settings->injection, invocation->notes, &injection));
	struct consumer consumer = injection_consumer(injection);

	reader.hide_findings = true;
	reader.options.stacks.inlines = INLINE_NEVER;
	TRY(reader_run(&reader, &consumer));
	return injection_finish(injection);
}

static void deinit(void *settings)
{
	string_list_deinit(&((struct settings *)settings)->injection.known_ids);
}

static const struct command inject = {
	.name = "inject",
	.summary = "copy a recording, adding what perf needs to name its code",
	.usage = "[--jit] [-b | -B] [-s] [-i FILE] [-o FILE]",
	.description = "brisk's own commands read a jitdump directly, and need none of this.",
	.groups = groups,
	.settings_size = sizeof(struct settings),
	.set_defaults = set_defaults,
	.run = run,
	.deinit = deinit,
};
REGISTER_COMMAND(inject);

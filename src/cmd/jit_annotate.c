#include <inttypes.h>

#include "analysis/annotate/jit_objects.h"
#include "cmd/support/annotate_settings.h"
#include "cmd/support/reader.h"
#include "output/annotate/listing_text.h"

struct settings {
	struct reader_settings reader;
	struct annotate_settings annotate;
	struct string_list functions, events;
};

struct jit_annotation {
	const struct settings *settings;
	struct invocation *invocation;
	struct string_list object_paths, map_paths;
	struct jit_objects objects;
	struct jit_samples samples;
	struct reader reader;
	bool *takes_event; /* by the recording's events */
	struct jit_functions functions;
	VECTOR(const struct jit_function *) found; /* those whose code is at hand */
	size_t failures;
	struct buffer out;
};

static void jit_annotation_deinit(struct jit_annotation *annotation)
{
	buffer_deinit(&annotation->out);
	VECTOR_DEINIT(&annotation->found);
	jit_functions_deinit(&annotation->functions);
	free(annotation->takes_event);
	reader_deinit(&annotation->reader);
	jit_samples_deinit(&annotation->samples);
	jit_objects_deinit(&annotation->objects);
	string_list_deinit(&annotation->map_paths);
	string_list_deinit(&annotation->object_paths);
}

static struct error *read_files(struct jit_annotation *annotation)
{
	const struct arguments *arguments = &annotation->invocation->arguments;

	if (arguments->count == 2) {
		string_list_split(&annotation->object_paths, arguments->words[0], ",");
		string_list_split(&annotation->map_paths, arguments->words[1], ",");
	}
	if (!annotation->object_paths.count || !annotation->map_paths.count)
		return error_usage(
			"jit-annotate takes two lists, the object files and the maps, as in a.o,b.o /tmp/perf-123.map");
	VECTOR_FOR_EACH (path, &annotation->object_paths)
		TRY(jit_objects_add(&annotation->objects, *path, annotation->invocation->notes));
	VECTOR_FOR_EACH (path, &annotation->map_paths)
		TRY(jit_samples_add_map(&annotation->samples, *path));
	return NULL;
}

/* A list of C++ names is also taken as a whole, so a name with commas excuses its parts. */
static bool is_part_of_name(const struct string_list *wanted, const struct string_list *known,
			    const char *part)
{
	VECTOR_FOR_EACH (whole, wanted)
		if (strchr(*whole, ',') && strstr(*whole, part) && string_list_contains(known, *whole))
			return true;
	return false;
}

static struct error *check_functions(const struct jit_annotation *annotation)
{
	const struct string_list *wanted = &annotation->settings->functions;
	AUTO_STRING_LIST known = { 0 };

	if (!wanted->count)
		return NULL;
	VECTOR_FOR_EACH (map, &annotation->samples.maps)
		VECTOR_FOR_EACH (symbol, &map->table.symbols)
			string_list_add(&known, symbol->raw_name);
	VECTOR_FOR_EACH (name, wanted)
		if (!strchr(*name, ',') && !string_list_contains(&known, *name) &&
		    !is_part_of_name(wanted, &known, *name))
			return error_suggest(error_create("no map names a function '%s'", *name), *name,
					     &known);
	return NULL;
}

static struct error *choose_events(struct jit_annotation *annotation)
{
	const struct recording *recording = annotation->reader.recording;
	const struct string_list *wanted = &annotation->settings->events;
	AUTO_STRING_LIST present = { 0 };
	AUTO_BUFFER joined = { 0 };

	annotation->takes_event = NEW_ARRAY(bool, recording->events.count);
	VECTOR_FOR_EACH (event, &recording->events) {
		string_list_add(&present, (*event)->name);
		annotation->takes_event[(*event)->index] =
			!wanted->count || string_list_contains(wanted, (*event)->name);
	}
	string_list_join(&present, ", ", &joined);
	VECTOR_FOR_EACH (name, wanted)
		if (!string_list_contains(&present, *name))
			return error_create("%s has no event '%s'; its events are: %s", recording->name,
					    *name, buffer_string(&joined));
	return NULL;
}

static void note_failure(struct jit_annotation *annotation, const struct jit_function *function,
			 const struct error *error)
{
	notes_add(annotation->invocation->notes, "cannot annotate %s: %s", function->mapped->raw_name,
		  error->message);
	annotation->failures++;
}

static struct error *write_function(void *context, size_t index, const struct listing *listing)
{
	struct jit_annotation *annotation = context;
	const struct jit_function *function = annotation->found.items[index];

	if (listing->lacks_objdump)
		return error_create("%s", listing->error->message);
	if (listing->error) {
		note_failure(annotation, function, listing->error);
		return NULL;
	}
	if (listing->misaligned_samples)
		notes_add(
			annotation->invocation->notes,
			"%" PRIu64
			" samples of %s fell inside instructions, and count for those; is %s from the recorded run?",
			listing->misaligned_samples, function->mapped->raw_name,
			binary_name(listing->binary));
	listing_add_counted(&annotation->out, listing,
			    annotation->reader.recording->events.items[function->event]->name,
			    function->mapped->raw_name, function->mapped->start,
			    annotation->settings->annotate.shows_bytes);
	return sink_flush(invocation_output(annotation->invocation), &annotation->out);
}

static void note_unsampled(const struct jit_annotation *annotation)
{
	VECTOR_FOR_EACH (name, &annotation->settings->functions) {
		bool is_sampled = false;

		VECTOR_FOR_EACH (function, &annotation->functions)
			is_sampled |= text_equal(function->mapped->raw_name, *name);
		if (!is_sampled && !strpbrk(*name, ",<>()"))
			notes_add(annotation->invocation->notes, "no sample fell in %s", *name);
	}
}

static struct error *explain_nothing(const struct jit_annotation *annotation)
{
	const struct settings *settings = annotation->settings;
	const char *name = annotation->reader.recording->name;

	if (annotation->samples.hits.count)
		return error_create("no sample of %s is of those events and functions; try without -f and -e",
				    name);
	if (!filter_is_empty(&settings->reader.filter))
		return error_create(
			"no sample of those programs in %s fell in the maps' functions; `brisk report --sort comm` lists the programs",
			name);
	return error_create("no sample of %s fell in the maps' functions; name the maps of the recorded run",
			    name);
}

static struct error *write_functions(struct jit_annotation *annotation)
{
	const struct settings *settings = annotation->settings;
	struct listing_options options = settings->annotate.listing;

	jit_samples_finish(&annotation->samples);
	jit_functions_gather(&annotation->functions, &annotation->samples, &annotation->objects,
			     &settings->functions, annotation->takes_event);
	if (!annotation->functions.count)
		return explain_nothing(annotation);
	AUTO_FREE const struct sampled_function **sampled =
		NEW_ARRAY(const struct sampled_function *, annotation->functions.count);

	note_unsampled(annotation);
	VECTOR_FOR_EACH (function, &annotation->functions) {
		if (function->error) {
			note_failure(annotation, function, function->error);
			continue;
		}
		sampled[annotation->found.count] = function->function;
		VECTOR_PUSH(&annotation->found, function);
	}
	options.skips_source = true;
	TRY(listings_visit(sampled, annotation->found.count, &options, reader_jobs(&settings->reader),
			   write_function, annotation));
	if (annotation->failures == annotation->functions.count ||
	    (annotation->failures && settings->functions.count))
		annotation->invocation->exit_status = EXIT_FAILURE;
	return NULL;
}

static struct error *run(void *context, struct invocation *invocation)
{
	struct settings *settings = context;
	CLEANUP(jit_annotation_deinit) struct jit_annotation annotation = { settings, invocation };

	TRY(read_files(&annotation));
	TRY(check_functions(&annotation));
	TRY(reader_open(&annotation.reader, &settings->reader, invocation));
	TRY(choose_events(&annotation));
	/* The findings would call the code unnamed that our maps name. */
	annotation.reader.hide_findings = true;
	struct consumer consumer = jit_samples_consumer(&annotation.samples);
	struct error *damage = reader_run(&annotation.reader, &consumer);

	return error_first(damage, write_functions(&annotation));
}

static void set_defaults(void *context, const struct config *config)
{
	struct settings *settings = context;

	reader_settings_init(&settings->reader);
	annotate_settings_init(&settings->annotate, config);
}

static void deinit(void *context)
{
	struct settings *settings = context;

	string_list_deinit(&settings->functions);
	string_list_deinit(&settings->events);
	reader_settings_deinit(&settings->reader);
	annotate_settings_deinit(&settings->annotate);
}

/* The commas between the slashes of pmu/a=1,b=2/ separate nothing. */
static struct error *parse_events(void *field, const char *value)
{
	struct string_list *events = field;
	size_t before = events->count;
	bool is_in_terms = false;

	for (const char *start = value, *end = value;; end++) {
		is_in_terms ^= *end == '/';
		if (*end && (*end != ',' || is_in_terms))
			continue;
		AUTO_FREE char *name = copy_string_part(start, (size_t)(end - start));

		string_list_split(events, name, "");
		if (!*end)
			return events->count > before ? NULL : error_usage("the list is empty");
		start = end + 1;
	}
}

#define SETTINGS struct settings
static const struct option options[] = {
	OPTION_CALLBACK('p', "prog", SETTINGS, reader.filter.processes, "PROGS",
			"only samples of these programs, by name or pid", reader_parse_names),
	OPTION_CALLBACK('f', "func", SETTINGS, functions, "FUNCS",
			"only these functions (default: every sampled one in the maps)", reader_parse_names),
	OPTION_CALLBACK('e', "event", SETTINGS, events, "EVENTS",
			"only these events, named exactly as recorded", parse_events),
	OPTION_END,
};

static const struct option_group groups[] = {
	{ "Selection", options },
	ANNOTATE_GROUP("Disassembly", disassembly_options, SETTINGS, annotate),
	READER_GROUP("Input", input_options, SETTINGS, reader),
	{ 0 },
};

static const struct command jit_annotate_command = {
	.name = "jit-annotate",
	.summary = "count samples by instruction in the object files and maps that a JIT dumped",
	.usage = "[-p PROGS] [-f FUNCS] [-e EVENTS] [-i FILE] OBJECTS MAPS",
	.description = "Each list is separated by commas, and options that are repeated add up.",
	.groups = groups,
	.takes_arguments = true,
	.link_name = "perf-annotate.py",
	.settings_size = sizeof(struct settings),
	.set_defaults = set_defaults,
	.run = run,
	.deinit = deinit,
};
REGISTER_COMMAND(jit_annotate_command);

#include "cmd/oprofile/input.h"

#include <unistd.h>

#include "base/folder.h"
#include "cmd/support/histogram_settings.h"

#define SYSTEM_FOLDER "/var/lib/oprofile"

static struct error *parse_demangling(void *field, const char *value)
{
	*(bool *)field = !text_equal(value, "none");
	return !*(bool *)field || text_equal(value, "normal") || text_equal(value, "smart") ?
		       NULL :
		       error_usage("'%s' is none of none, normal and smart", value);
}

static struct error *parse_merging(void *field, const char *value)
{
	struct selection_options *options = field;
	const struct {
		const char *name;
		bool *flag;
	} kinds[] = {
		{ "lib", &options->merges_libraries },
		{ "cpu", &options->merges_cpus },
		{ "tid", &options->merges_tids },
		{ "tgid", &options->merges_pids },
		{ "unitmask", &options->merges_unit_masks },
	};
	AUTO_STRING_LIST words = { 0 };

	string_list_split(&words, value, ",");
	VECTOR_FOR_EACH (word, &words) {
		bool is_known = false;

		for (size_t i = 0; i < COUNT_OF(kinds); i++)
			if (text_equal(*word, "all") || text_equal(*word, kinds[i].name))
				is_known = *kinds[i].flag = true;
		if (!is_known)
			return error_usage("'%s' is none of lib, cpu, tid, tgid, unitmask and all", *word);
	}
	return NULL;
}

static struct error *parse_threshold(void *field, const char *value)
{
	AUTO_FREE char *number = copy_string_part(value, strlen(value) - text_ends_with(value, "%"));

	return text_to_percent(number, field) ? NULL :
						error_usage("'%s' is not a percentage from 0 to 100", value);
}

#define SETTINGS struct profile_settings
const struct option session_options[] = {
	OPTION_STRING(0, "session-dir", SETTINGS, session_folder, "DIR",
		      "where the sessions are (default: ./" SESSION_FOLDER ", or else " SYSTEM_FOLDER ")"),
	OPTION_STRING(0, "recording", SETTINGS, reader.input, "FILE",
		      "read any perf.data in place of a session"),
	OPTION_LIST('p', "image-path", SETTINGS, image_folders, "DIRS",
		    "also look for binaries in these folders"),
	OPTION_STRING('R', "root", SETTINGS, reader.symbols.symfs, "DIR",
		      "look for binaries under this folder"),
	OPTION_STRING(0, "symfs", SETTINGS, reader.symbols.symfs, "DIR", "the same"),
	OPTION_STRING(0, "vmlinux", SETTINGS, reader.symbols.vmlinux, "FILE",
		      "take kernel symbols from this image"),
	OPTION_STRING(0, "kallsyms", SETTINGS, reader.symbols.kallsyms, "FILE",
		      "take kernel symbols from this copy of /proc/kallsyms"),
	OPTION_FLAG(0, "force", SETTINGS, reader.symbols.force,
		    "also use JIT maps and source files that may not be the run's"),
	OPTION_EXPLAIN(SETTINGS, explains),
	OPTION_REFUSED('V', "verbose", "'brisk doctor -i DIR' examines a session"),
	OPTION_VERSION,
	OPTION_END,
};

const struct option dependent_options[] = {
	OPTION_FLAG('x', "exclude-dependent", SETTINGS, selection.excludes_dependent,
		    "leave out what applications spend in libraries and the kernel"),
	OPTION_END,
};

const struct option threshold_options[] = {
	OPTION_CALLBACK('t', "threshold", SETTINGS, order.threshold, "PERCENT",
			"leave out what has a smaller share", parse_threshold),
	OPTION_END,
};

const struct option symbol_choice_options[] = {
	OPTION_CALLBACK('D', "demangle", SETTINGS, reader.symbols.demangle, "HOW", "none, normal or smart",
			parse_demangling),
	OPTION_CALLBACK('i', "include-symbols", SETTINGS, selection.symbols, "NAMES", "only these symbols",
			reader_parse_names),
	OPTION_CALLBACK('e', "exclude-symbols", SETTINGS, selection.excluded_symbols, "NAMES",
			"not these symbols", reader_parse_names),
	OPTION_CALLBACK('m', "merge", SETTINGS, selection, "KINDS",
			"add up over lib, cpu, tid, tgid, unitmask or all", parse_merging),
	OPTION_END,
};

void profile_settings_init(void *context, UNUSED const struct config *config)
{
	struct profile_settings *settings = context;

	reader_settings_init(&settings->reader);
	settings->reader.stacks.inlines = INLINE_NEVER;
	settings->reader.symbols.search_folders = &settings->image_folders;
}

void profile_settings_deinit(void *context)
{
	struct profile_settings *settings = context;

	reader_settings_deinit(&settings->reader);
	string_list_deinit(&settings->selection.symbols);
	string_list_deinit(&settings->selection.excluded_symbols);
	profile_specs_deinit(&settings->specs);
}

struct error *profile_settings_finish(struct profile_settings *settings, const struct invocation *invocation,
				      bool may_compare)
{
	TRY(profile_specs_parse(&settings->specs, invocation->arguments.words, invocation->arguments.count));
	if (settings->specs.count > 1 && !may_compare)
		return error_usage("only opreport compares two profiles; leave out the braces");
	return NULL;
}

char *samples_folder(const struct profile_settings *settings, const struct profile_spec *spec)
{
	if (spec->archive)
		return format_string("%s/" SESSION_FOLDER "/samples", spec->archive);
	bool is_local = !access(SESSION_FOLDER, F_OK) || access(SYSTEM_FOLDER "/samples", F_OK);

	return format_string("%s/samples", settings->session_folder ?:
						   is_local	    ? SESSION_FOLDER :
								      SYSTEM_FOLDER);
}

static struct error *add_session(struct open_profile *profile, const char *folder, const char *name,
				 const struct profile_spec *spec)
{
	VECTOR_FOR_EACH (session, &profile->sessions)
		if (text_equal(session->folder, folder))
			return NULL;
	VECTOR_PUSH(&profile->sessions,
		    (struct open_session){ copy_string(path_base_name(name)), copy_string(folder),
					   .cache_folder = spec->archive ? format_string("%s/" ARCHIVE_CACHE,
											 spec->archive) :
									   NULL });
	struct open_session *session = &VECTOR_LAST(&profile->sessions);

	TRY(session_folder_find(folder, &session->path));
	if (!session->path)
		return error_create("%s holds no samples; record some with operf, or name their folder with "
				    "--session-dir or archive:",
				    folder);
	return session_settings_read(&session->stored, folder);
}

static struct error *add_matching_sessions(struct open_profile *profile, const char *samples, char *pattern,
					   const struct profile_spec *spec)
{
	AUTO_STRING_LIST names = { 0 };

	if (strpbrk(pattern, "*?[") && !strchr(pattern, '/'))
		folder_list(samples, &names);
	else
		string_list_add(&names, pattern);
	VECTOR_FOR_EACH (name, &names) {
		AUTO_FREE char *folder = path_resolve(samples, *name);

		if (path_matches_any(&(struct string_list){ &pattern, 1 }, *name) &&
		    !text_equal(*name, "operf.log") && !path_matches_any(&spec->excluded_sessions, *name))
			TRY(add_session(profile, folder, *name, spec));
	}
	return NULL;
}

struct error *open_profile_locate(struct open_profile *profile, const struct profile_settings *settings,
				  const struct profile_spec *spec)
{
	AUTO_FREE char *samples = samples_folder(settings, spec);

	if (settings->reader.input) {
		if (settings->session_folder || spec->archive || spec->sessions.count ||
		    spec->excluded_sessions.count)
			return error_usage("--recording takes the place of sessions; name one or the other");
		VECTOR_PUSH(&profile->sessions,
			    (struct open_session){ .path = copy_string(settings->reader.input) });
		return NULL;
	}
	if (!spec->sessions.count)
		TRY(add_matching_sessions(profile, samples, (char[]){ SESSION_CURRENT }, spec));
	VECTOR_FOR_EACH (pattern, &spec->sessions)
		TRY(add_matching_sessions(profile, samples, *pattern, spec));
	return profile->sessions.count ? NULL :
					 error_create("the specification leaves no session of %s", samples);
}

static struct error *read_session(struct open_profile *profile, struct open_session *session,
				  const struct profile_spec *spec, bool keeps_stacks,
				  struct invocation *invocation)
{
	const char *vmlinux = session->stored.vmlinux;

	session->reader_settings.input = session->path;
	if (vmlinux && !session->reader_settings.symbols.vmlinux && !access(vmlinux, R_OK))
		session->reader_settings.symbols.vmlinux = vmlinux;
	TRY(reader_open(&session->reader, &session->reader_settings, invocation));
	if (spec->cpus.count && !event_has(session->reader.recording->events.items[0], PERF_SAMPLE_CPU))
		return error_create("%s does not say on which CPU each sample was taken; leave out cpu:",
				    session->path);
	if (session->cache_folder)
		session->reader.options.symbols.cache_folder = session->cache_folder;
	reader_prepare(&session->reader, &(struct ledger_options){ GRAIN_INSTRUCTION, !keeps_stacks,
								   .details = SELECTION_DETAILS });
	profile->damage =
		error_first(profile->damage, reader_profile(&session->reader, NULL, &session->snapshot));
	return NULL;
}

static struct error *explain_nothing(struct open_profile *profile, const struct profile_spec *spec)
{
	const struct open_session *session = profile->sessions.items;
	AUTO_BUFFER events = { 0 };

	if (profile->damage)
		return TAKE(profile->damage);
	if (!session->snapshot->rows.count)
		return error_create("%s has no samples; record for longer, or with a smaller count",
				    session->path);
	VECTOR_FOR_EACH (event, &session->reader.recording->events) {
		AUTO_FREE char *name = recorded_event_name(*event);

		if (spec->events.count && !text_starts_with(name, "dummy"))
			buffer_printf(&events, "%s%s", events.size ? ", " : "; its events are ", name);
	}
	return error_create(
		"no sample of %s matches the specification and options ('opreport' alone shows what "
		"it holds)%s",
		session->path, buffer_string(&events));
}

struct error *open_profile_read(struct open_profile *profile, const struct profile_settings *settings,
				const struct profile_spec *spec, bool keeps_stacks,
				struct invocation *invocation)
{
	struct selection_options options = settings->selection;

	options.spec = spec;
	TRY(open_profile_locate(profile, settings, spec));
	AUTO_FREE struct selection_source *sources =
		NEW_ARRAY(struct selection_source, profile->sessions.count);

	VECTOR_FOR_EACH (session, &profile->sessions) {
		session->reader_settings = settings->reader;
		TRY(read_session(profile, session, spec, keeps_stacks, invocation));
		sources[session - profile->sessions.items] =
			(struct selection_source){ session->reader.recording, session->snapshot,
						   session->stored.separates_threads,
						   session->stored.separates_cpus };
	}
	TRY(profile_selection_fill(&profile->selection, sources, profile->sessions.count, &options));
	return profile->selection.columns.count ? NULL : explain_nothing(profile, spec);
}

void open_profile_deinit(struct open_profile *profile)
{
	profile_selection_deinit(&profile->selection);
	VECTOR_FOR_EACH (session, &profile->sessions) {
		profile_destroy(session->snapshot);
		reader_deinit(&session->reader);
		session_settings_deinit(&session->stored);
		free(session->name);
		free(session->folder);
		free(session->path);
		free(session->cache_folder);
	}
	VECTOR_DEINIT(&profile->sessions);
	error_discard(profile->damage);
}

bool open_profile_has_stacks(const struct open_profile *profile)
{
	VECTOR_FOR_EACH (session, &profile->sessions)
		VECTOR_FOR_EACH (event, &session->reader.recording->events)
			if (event_has(*event, PERF_SAMPLE_CALLCHAIN))
				return true;
	return false;
}

struct oprofile_report open_profile_report(const struct open_profile *profile,
					   const struct profile_settings *settings)
{
	const struct open_session *session = profile->sessions.items;
	const struct features *features = &session->reader.recording->features;

	return (struct oprofile_report){
		.selection = &profile->selection,
		.cpu_model = features->cpu_description	    ?:
				     features->architecture ?:
							      "unknown",
		.megahertz = session->stored.megahertz,
		.order = settings->order,
	};
}

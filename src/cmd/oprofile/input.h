/* What opreport, opannotate, opgprof and oparchive share: their options, and reading sessions. */
#pragma once

#include "cmd/oprofile/explain.h"
#include "cmd/oprofile/session.h"
#include "output/oprofile/reports.h"

/* A command's settings begin with this. */
struct profile_settings {
	struct reader_settings reader;
	const char *session_folder;
	struct string_list image_folders;
	struct selection_options selection;
	struct symbol_order order;
	struct profile_specs specs;
	bool explains;
};

extern const struct option session_options[]; /* --session-dir, --recording, -p, -R, --explain */
extern const struct option dependent_options[]; /* -x */
extern const struct option threshold_options[]; /* -t */
extern const struct option symbol_choice_options[]; /* -D, -i, -e, -m */

/* For the command's table. */
void profile_settings_init(void *context, const struct config *config);
void profile_settings_deinit(void *context);

/* Takes the specifications from the arguments. */
MUST_USE struct error *profile_settings_finish(struct profile_settings *settings,
					       const struct invocation *invocation, bool may_compare);

/* An archive has its sessions in one place, wherever they came from. The caller frees the result. */
MUST_USE char *samples_folder(const struct profile_settings *settings, const struct profile_spec *spec);

struct open_session {
	char *name, *folder; /* NULL for --recording */
	char *path, *cache_folder;
	struct session_settings stored;
	struct reader_settings reader_settings;
	struct reader reader;
	struct profile *snapshot;
};

/* Zeroed, it is empty. */
struct open_profile {
	VECTOR(struct open_session) sessions;
	struct profile_selection selection;
	struct error *damage; /* to return once the results are written */
};

/* Finds the sessions of a specification, and opens nothing. There is at least one. */
MUST_USE struct error *open_profile_locate(struct open_profile *profile,
					   const struct profile_settings *settings,
					   const struct profile_spec *spec);

/* Also reads them, and selects. It is an error if no sample is selected. */
MUST_USE struct error *open_profile_read(struct open_profile *profile,
					 const struct profile_settings *settings,
					 const struct profile_spec *spec, bool keeps_stacks,
					 struct invocation *invocation);
void open_profile_deinit(struct open_profile *profile);

#define AUTO_OPEN_PROFILE CLEANUP(open_profile_deinit) struct open_profile

bool open_profile_has_stacks(const struct open_profile *profile);

/* A report on it, without a layout and a sink. */
struct oprofile_report open_profile_report(const struct open_profile *profile,
					   const struct profile_settings *settings);

/*
 * For --explain: adds the native command's name, its input, and what the shared options and the
 * first specification come to.
 */
void words_add_reading(struct string_list *words, const char *command,
		       const struct profile_settings *settings, struct invocation *invocation);
void words_add_threshold(struct string_list *words, const struct profile_settings *settings);

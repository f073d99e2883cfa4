/* OProfile's profile specifications: words such as session:previous, image:/bin/ls and event:cycles. */
#pragma once

#include "base/number_ranges.h"
#include "base/text.h"

/* Zeroed, it takes everything of the current session. An empty list sets no condition. */
struct profile_spec {
	const char *archive; /* or NULL */
	struct string_list sessions, excluded_sessions;
	struct string_list either_images; /* bare words: the application or the library */
	struct string_list images, excluded_images; /* applications */
	struct string_list libraries, excluded_libraries;
	struct string_list events;
	struct string_list counts, unit_masks; /* in decimal */
	struct number_ranges cpus, pids, tids;
};

/* One specification, or with "SHARED { OLD } { NEW }" two. */
struct profile_specs {
	struct profile_spec items[2];
	size_t count;
};

/* Fills zeroed specifications, which point into the words. Deinitialise them also on error. */
MUST_USE struct error *profile_specs_parse(struct profile_specs *specs, char *const *words, int count);
void profile_specs_deinit(struct profile_specs *specs);

/* By their full paths. */
bool profile_spec_keeps_image(const struct profile_spec *spec, const char *application, const char *image);
bool profile_spec_keeps_event(const struct profile_spec *spec, const char *name, uint64_t count,
			      uint64_t unit_mask);

/* Whether a shell pattern matches the path; one without a slash may match its last part. */
bool path_matches_any(const struct string_list *patterns, const char *path);

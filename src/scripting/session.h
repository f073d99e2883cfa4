/* One run of a script over a recording. */
#pragma once

#include "replay/replay.h"
#include "scripting/languages.h"

struct script_request {
	const struct language *language;
	const char *path;
	char *const *arguments;
	size_t argument_count;
	bool wants_source_lines; /* in unwound stacks */
	bool hides_stacks;
	int *exit_status; /* set if the script exits by itself */
};

struct script_session;

/*
 * Loads the script and calls trace_begin. ERROR_STOP means that the script has exited. Sets `out`
 * also on error. The request's strings, the recording and the notes must outlive the session.
 */
MUST_USE struct error *script_session_start(const struct script_request *request,
					    const struct recording *recording, struct notes *notes,
					    struct script_session **out);

const struct consumer *script_session_consumer(const struct script_session *session);

/*
 * Calls trace_end unless the script has failed or exited, and destroys the session, which may be
 * NULL. The replay's binaries must still exist.
 */
MUST_USE struct error *script_session_finish(struct script_session *session);

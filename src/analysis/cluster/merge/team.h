/*
 * The processes that share a merge: one alone, or those of an MPI job. All of them make the same
 * calls to `exchange` and team_agree in the same order, whatever fails, so none is left waiting.
 */
#pragma once

#include "base/buffer.h"

struct team {
	unsigned member, size; /* member 0 leads: it writes the result and the messages */
	const char *host; /* of this member; NULL in a team of one */

	/* Replaces each member's message with those of all, one after the other in the members' order. */
	void (*exchange)(struct team *team, struct buffer *message);
	/* Between two members. `receive` appends. */
	void (*send)(struct team *team, unsigned receiver, const struct buffer *message);
	void (*receive)(struct team *team, unsigned sender, struct buffer *message);
};

struct team team_of_one(void);

/* Takes each member's error or NULL, and gives all of them the first error. */
MUST_USE struct error *team_agree(struct team *team, struct error *error);

/* From the words of a command line to the files that this member of a team reads. */
#pragma once

#include "analysis/cluster/merge/team.h"
#include "base/text.h"

/*
 * A folder stands for the summaries and recordings in and below it, without `output`, which may be
 * NULL. Members that see the same file or folder share it out, and one that no other sees is the
 * member's own. For a word that gives no member anything, one member gets a line in `problems`.
 */
void paths_share_out(struct team *team, const struct string_list *words, const char *output,
		     struct string_list *paths, struct string_list *problems);

/* The flags that make a runtime name its compiled code as it changes, and keep its stacks walkable. */
#pragma once

#include "base/text.h"

/*
 * Adds none unless the command, by its name, is a runtime that we know. It may set JITDUMPDIR to `folder`,
 * which the caller removes afterwards.
 */
void jit_flags_for(char *const *command, const char *folder, struct string_list *flags);

/* Whether the command's own flags ask for a map or a dump, which is then the user's to remove. */
bool jit_files_are_asked_for(char *const *command);

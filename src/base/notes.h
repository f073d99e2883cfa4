/* Warnings for the user, gathered from any thread. The command prints them when it is ready. */
#pragma once

#include <pthread.h>

#include "base/text.h"

struct notes {
	pthread_mutex_t lock;
	struct string_list lines;
	size_t taken;
};

void notes_init(struct notes *notes);
void notes_deinit(struct notes *notes);

/* Adds a line unless the same one was added before. `notes` may be NULL. */
PRINTF_LIKE(2) void notes_add(struct notes *notes, const char *format, ...);

/* Adds the error's message, if there is an error, and destroys it. */
void notes_add_error(struct notes *notes, struct error *error);

/* The oldest line not yet taken, or NULL. It lives as long as the notes. */
const char *notes_take(struct notes *notes);

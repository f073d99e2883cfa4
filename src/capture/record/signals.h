/* Turns the signals that concern a recorder into bytes on a pipe. One inbox can be listening at a time. */
#pragma once

#include <signal.h>

#include "base/memory.h"

enum { INBOX_SIGNAL_COUNT = 5 };

struct inbox {
	int ends[2]; /* poll the first */
	bool is_listening;
	struct sigaction earlier[INBOX_SIGNAL_COUNT];
};

struct inbox_message {
	int signal_number; /* 0 from inbox_post */
	bool is_from_terminal; /* and so went to the command too */
};

#define INBOX_CLOSED ((struct inbox){ .ends = { -1, -1 } })

/* Listens for SIGINT, SIGTERM, SIGCHLD, SIGUSR2, and SIGHUP unless that is ignored. */
MUST_USE struct error *inbox_open(struct inbox *inbox);

/* Gives the signals their earlier handling back. */
void inbox_stop_listening(struct inbox *inbox);
void inbox_close(struct inbox *inbox);

/* May be called from any thread. */
void inbox_post(const struct inbox *inbox);

/* Returns false if nothing is waiting. */
bool inbox_take(struct inbox *inbox, struct inbox_message *out);

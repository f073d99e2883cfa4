/* --control: commands from another program, one on a line, each answered with "ack". */
#pragma once

#include "base/buffer.h"

struct control {
	int commands, answers; /* descriptors, or -1; poll the first */
	struct buffer received;
	size_t taken;
};

enum control_kind {
	CONTROL_ENABLE,
	CONTROL_DISABLE,
	CONTROL_STOP,
	CONTROL_PING,
	CONTROL_LIST_EVENTS,
	CONTROL_SNAPSHOT,
	CONTROL_UNKNOWN,
};

struct control_command {
	enum control_kind kind;
	/* An event's name, "" if none, or the whole line if it is unknown. Valid until control_receive. */
	const char *argument;
};

/* Takes "fd:COMMANDS[,ANSWERS]", "fifo:COMMANDS[,ANSWERS]", or NULL for no control. */
MUST_USE struct error *control_open(struct control *control, const char *specification);
void control_close(struct control *control);

/* Call when `commands` is readable or has hung up. At its end it becomes -1. */
void control_receive(struct control *control);

/* Returns false if no further command has arrived. */
bool control_next(struct control *control, struct control_command *out);
void control_acknowledge(struct control *control);

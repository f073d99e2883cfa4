/* Checks what the heap's agent has sent. The program can write anything there, so a message is at most a lane's size. */
#pragma once

#include "capture/agent/protocol.h"

/* Copies the body of an AGENT_HEAP message, or fails if it is damaged. Free `snapshot`, which is NULL without a stack. */
bool heap_message_read(const void *body, size_t size, struct heap_message *out,
		       struct agent_snapshot **snapshot);

/* Ctrl-C as a request to finish with what has been read. A second one ends the program as usual. */
#pragma once

#include <stdbool.h>

/* Does nothing if SIGINT is ignored, as it is in a shell's background jobs. */
void interrupt_catch(void);

/* The same request from within the program, for one that takes the signal by other means. */
void interrupt_request(void);

bool interrupt_is_requested(void);

/*
 * Waits until a pipe can be read. Returns false once the request is a second old: the pipe's writer
 * usually got the same Ctrl-C, and has had that long to write what it still held.
 */
bool interrupt_wait_for_input(int descriptor);

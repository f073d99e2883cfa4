/* The terminal on standard output, as a screen and a source of keys. One thread calls all of this. */
#pragma once

#include "tui/screen.h"

struct terminal;

/*
 * Checks that the terminal can show a browser, and changes nothing on it yet. From here on SIGINT,
 * SIGTERM, SIGHUP and SIGUSR2, which a recorder would also take, arrive through terminal_wait. So
 * call this before any thread is started.
 */
MUST_USE struct error *terminal_create(bool has_colour, struct terminal **out);

/* Gives the screen and the signals back. Takes NULL. */
void terminal_destroy(struct terminal *terminal);

/* Takes over the screen, and gives it back as it was. The second may be called at any time. */
MUST_USE struct error *terminal_enter(struct terminal *terminal);
void terminal_leave(struct terminal *terminal);

/* Sets the screen's width and height. */
void terminal_measure(const struct terminal *terminal, struct screen *screen);
void terminal_show(struct terminal *terminal, const struct screen *screen);

/* A key that is waiting, or PRESS_NOTHING. */
uint32_t terminal_take_key(struct terminal *terminal);

/*
 * Waits for a key, a new size, the descriptor (unless it is negative) or that many milliseconds (the
 * same). Ctrl-Z is dealt with. Returns the number of a signal that asks us to end, or 0.
 */
int terminal_wait(struct terminal *terminal, int descriptor, int milliseconds);

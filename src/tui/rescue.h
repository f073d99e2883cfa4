/* Puts the terminal back if the program dies: by a crash, a fatal signal or lack of memory. */
#pragma once

/*
 * Notes the terminal's present modes, and the text that resets its screen. The signals that
 * terminal_wait reports are left alone. One terminal at a time.
 */
void rescue_begin(int descriptor, const char *reset);
void rescue_end(void);

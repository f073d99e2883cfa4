/* The machine code and the source at a frame, for scripts and filters that ask. */
#pragma once

#include "replay/frame.h"

enum { INSTRUCTION_MOST_BYTES = 16 };

/* The recording's, or else that of the file that was found. */
const struct build_id *code_build_id(const struct frame *frame);

/* Copies up to `most` bytes from the frame's address on, and returns how many there were. */
size_t code_read(const struct frame *frame, size_t most, uint8_t *out);

/* Returns the instruction's size, or 0 if it cannot be read or its architecture is not known. */
size_t code_instruction(const struct frame *frame, uint8_t bytes[INSTRUCTION_MOST_BYTES]);

/* Returns the file, which lives as long as the binary, or NULL. */
const char *code_source_line(const struct frame *frame, unsigned *line);

/* Appends that line, with its newline. */
bool code_source_text(const struct frame *frame, struct buffer *out);

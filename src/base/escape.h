/* Names from a recording stay text wherever they go. None of these adds the outer quotes. */
#pragma once

#include "base/buffer.h"

/* Control characters (C0, DEL, C1) and invalid UTF-8 become \xNN. */
void escape_terminal(struct buffer *out, const char *text, size_t length);

/* The same, but newlines and tabs pass: for whole lines of output. */
void escape_terminal_lines(struct buffer *out, const char *text, size_t length);

/* For XML and HTML text and attributes. What XML forbids becomes U+FFFD. */
void escape_xml(struct buffer *out, const char *text, size_t length);

/* For the inside of a JSON string, also within <script> or CDATA. Invalid UTF-8 becomes U+FFFD. */
void escape_json(struct buffer *out, const char *text, size_t length);

/* The same for a document of its own, where C++ names can keep their < and >. */
void escape_json_document(struct buffer *out, const char *text, size_t length);

/* Returns the length of the valid UTF-8 character at `text` and its code point, or 0. */
size_t utf8_decode(const char *text, size_t length, uint32_t *code_point);

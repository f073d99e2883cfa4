/* Writing a recording in another format, for `export` and `data convert`. */
#pragma once

#include "cmd/support/reader.h"
#include "output/export/format.h"

/*
 * `event` may be NULL. Source lines are written if the settings place calls. If the input is damaged, what precedes
 * the damage is written before the error.
 */
MUST_USE struct error *export_run(const struct export_format *format, const char *output, const char *event,
				  struct reader_settings *settings, struct invocation *invocation);

/* `script`'s text as a consumer of the pipeline. */
#pragma once

#include "base/sink.h"
#include "output/script/style.h"
#include "replay/filter.h"

struct script_printer;

/* The arguments must outlive the printer. */
MUST_USE struct error *script_printer_create(const struct script_options *options,
					     const struct recording *recording, const struct filter *filter,
					     struct notes *notes, struct script_printer **out);
void script_printer_destroy(struct script_printer **variable);

struct consumer script_printer_consumer(struct script_printer *printer, struct sink *output);

/* After the run: completes the files of `file_prefix`, and names them in the notes. */
MUST_USE struct error *script_printer_finish(struct script_printer *printer, struct notes *notes);

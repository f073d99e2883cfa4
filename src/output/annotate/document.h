/* All that `annotate` prints for some functions of one event or group. */
#pragma once

#include "base/notes.h"
#include "output/annotate/style.h"

enum annotation_view { VIEW_PLAIN, VIEW_LABELLED, VIEW_SOURCE };

struct annotation_document {
	enum annotation_view view;
	bool with_source;
	bool skips_quietly; /* no note on a function that cannot be shown */
	struct annotation_style style;
	struct listing_options options;
	unsigned jobs;
	struct sink *sink;
	struct notes *notes; /* or NULL */

	size_t shown; /* functions so far */

	/* Private. */
	const struct sampled_function *const *functions;
	struct buffer out;
	VECTOR(struct omission) omissions;
	VECTOR(struct binary *) lacking_source;
};

/* May be called several times, with another event's style. It fails if objdump cannot be run at all. */
MUST_USE struct error *annotation_document_write(struct annotation_document *document,
						 const struct sampled_function *const *functions,
						 size_t count);

/* Notes which functions were left out and why. If all were, that is an error. */
MUST_USE struct error *annotation_document_finish(struct annotation_document *document);

void annotation_document_deinit(struct annotation_document *document);

#pragma once

#include "perfdata/byte_source.h"
#include "perfdata/recording.h"

/* Reads the header, events and features, and leaves the source at the first record. */
MUST_USE struct error *file_header_read(struct recording *recording, struct byte_source *source);

/* What each kind of record does to the machine. */
#pragma once

#include "replay/machine.h"

/* Passes over records that change nothing. An error is damage within the record. */
MUST_USE struct error *machine_apply(struct machine *machine, const struct record *record);

/* Tells the binary store the build-id that a path must have. */
void machine_expect_build_id(struct machine *machine, const struct build_id_record *entry);

#pragma once

#include "job.h"

/* Defines and fills the table of single samples, from a reader that is open and prepared. */
MUST_USE struct error *samples_fill(struct job *job);

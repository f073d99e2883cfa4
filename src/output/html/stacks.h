/* The parts of the page's data that a selection filters: threads, stacks, samples over time and source. */
#pragma once

#include "output/html/report.h"

/* Adds their members, and finishes the report's grid. */
void stacks_write(const struct html_report *report, struct buffer *out);

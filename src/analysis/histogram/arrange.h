/* Private to the histogram. */
#pragma once

#include "analysis/histogram/histogram.h"

/* Fills `entries` from the leaves: in order, and nested if the histogram is a hierarchy. */
void histogram_arrange(struct histogram *histogram);

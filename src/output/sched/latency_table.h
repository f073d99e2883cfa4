#pragma once

#include "analysis/sched/latency.h"

void latency_table_print(const struct latency *latency, struct buffer *out);

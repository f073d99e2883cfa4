/* The results of `ftrace latency` and `ftrace profile`. */
#pragma once

#include "analysis/call_times.h"

void latency_histogram_add_text(const struct latency_histogram *histogram, bool hides_empty,
				struct buffer *out);
void latency_histogram_add_json(const struct latency_histogram *histogram, bool hides_empty,
				uint64_t lost_events, struct buffer *out);

void function_times_add_text(const struct function_times *times, struct buffer *out);
void function_times_add_json(const struct function_times *times, uint64_t lost_events, struct buffer *out);

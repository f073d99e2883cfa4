#pragma once

#include "events/tables/json_file.h"

/*
 * Appends what an object in perf's schema describes, an event or a metric, to `entries` in the
 * installed form. Objects that describe neither are passed over.
 */
MUST_USE struct error *table_entry_convert(const json_t *source, const char *topic, json_t *entries);

/* 0 if there is no such member. Of a list such as "0xB7, 0xBB", the first. */
MUST_USE struct error *table_read_number(const json_t *source, const char *key, uint64_t *out);

/* The caller frees it. */
MUST_USE char *table_lower_case(const char *text);

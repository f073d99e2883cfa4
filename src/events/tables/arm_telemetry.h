/* Arm's telemetry specifications: one JSON file for each revision of a core. */
#pragma once

#include "events/tables/json_file.h"

/* Whether the file describes a core in that format. */
bool arm_telemetry_is_core(const json_t *file);

/* Appends its events and metrics in the installed form, and gives the value of MIDR_EL1 that they are for. */
MUST_USE struct error *arm_telemetry_convert(const json_t *file, json_t *entries, uint32_t *id);

/* The id of the earliest revision that a table for `id` may serve when there is no closer one. */
uint32_t arm_telemetry_earliest_id(uint32_t id);

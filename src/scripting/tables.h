/*
 * For scripts that set perf_db_export_mode: in place of the usual handlers they get the rows of a
 * relational database, each thread, name, binary and symbol once, before the first row that refers to it.
 */
#pragma once

#include "scripting/hooks.h"

struct tables;

/* Asks the consumer for the records that it needs. */
struct tables *tables_create(const struct callee *callee, struct consumer *consumer);
void tables_destroy(struct tables *tables);

/* Gives the rows that do not depend on the recording. */
MUST_USE struct error *tables_begin(struct tables *tables);

MUST_USE struct error *tables_add_sample(struct tables *tables, const struct item *item,
					 const struct script_sample *sample);
MUST_USE struct error *tables_add_record(struct tables *tables, const struct item *item);

/* `report --ranks`: an imbalance as a table for a person, or as JSON. */
#pragma once

#include "analysis/cluster/imbalance.h"
#include "base/json.h"
#include "output/report/table.h"

/* Each appends the table of one event. The text has its names escaped: write it with table_flush. */
void rank_table_add_text(const struct imbalance *imbalance, const struct table_style *style,
			 struct buffer *out);
void rank_table_add_json(const struct imbalance *imbalance, struct json *json);

/* Where each rank's time went, and who is waited for. The text is comment lines, or nothing. */
void rank_parts_add_text(const struct reduction *reduction, struct buffer *out);
void rank_parts_add_json(const struct reduction *reduction, struct json *json);

/* What goes before the first table in JSON, and after the last. */
void rank_table_begin_json(const struct reduction *reduction, struct json *json);
void rank_table_end_json(struct json *json);

/* Comment lines with the totals. `lists_sources` adds a line for each rank. */
void reduction_add_header(const struct reduction *reduction, bool lists_sources, struct buffer *out);

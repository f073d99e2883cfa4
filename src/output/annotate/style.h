/* What the text views of annotated code share: the columns of counts, and the heading. */
#pragma once

#include "analysis/annotate/listing.h"
#include "output/report/table.h"

enum annotation_value { VALUE_PERCENT, VALUE_SAMPLES, VALUE_PERIOD };

struct annotation_style {
	struct table_style table; /* for its colour */
	enum annotation_value value;
	struct share_base base;
	bool shows_bytes, shows_line_names, shows_full_paths;

	const char *event_name; /* of the event or group, escaped */
	const struct tally *profile_totals; /* by event */
	uint64_t frequency; /* of sampling, or 0 */
};

/* One of a function's counts as a percentage. */
double annotation_percent(const struct annotation_style *style, const struct sampled_function *function,
			  size_t event, struct tally counts);

/* The highest over the events. */
double annotation_top_percent(const struct annotation_style *style, const struct sampled_function *function,
			      const struct tally *counts);

/* Of one event's column, without its gap. */
int annotation_value_width(const struct annotation_style *style);
void annotation_add_value(struct buffer *out, const struct annotation_style *style,
			  const struct sampled_function *function, size_t event, struct tally counts,
			  int width);

/* "Percent", "Samples" or "Period". */
const char *annotation_value_title(const struct annotation_style *style);

/* Such as "percent: local period". */
void annotation_add_base(struct buffer *out, const struct annotation_style *style);

/* A column for each event, and " :". `counts` may be NULL, for blank columns. */
void annotation_add_margin(struct buffer *out, const struct annotation_style *style,
			   const struct sampled_function *function, const struct tally *counts);

/* " Percent | SUBJECT of BINARY for EVENT (...)", and a rule. */
void annotation_add_heading(struct buffer *out, const struct annotation_style *style,
			    const struct sampled_function *function, const char *subject);

/* "FILE:LINE". */
void annotation_add_line_name(struct buffer *out, const struct annotation_style *style, const char *path,
			      uint32_t line);

void annotation_add_name(struct buffer *out, const char *name);

/* A line of a source file, escaped, with spaces for its tabs. */
void annotation_add_source(struct buffer *out, const char *text);

/* The instruction's bytes, in a column of their own. */
void annotation_add_bytes(struct buffer *out, const struct instruction *instruction);

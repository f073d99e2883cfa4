/* The layouts of opreport and opannotate. */
#pragma once

#include "analysis/annotate/listing.h"
#include "analysis/oprofile/symbol_order.h"
#include "base/sink.h"

struct report_layout {
	bool hides_header, has_long_names, is_global;
	bool shows_address, shows_source, shows_details, shows_calls, accumulates;
};

struct oprofile_report {
	const struct profile_selection *selection;
	const struct profile_selection *old; /* of a comparison, or NULL */
	const char *cpu_model;
	uint64_t megahertz;
	struct symbol_order order;
	struct report_layout layout;
	struct sink *sink;
};

MUST_USE struct error *image_summary_write(const struct oprofile_report *report);
MUST_USE struct error *symbol_summary_write(const struct oprofile_report *report);
MUST_USE struct error *xml_report_write(const struct oprofile_report *report, bool has_symbols);

struct annotation_plan {
	bool shows_source, shows_assembly, shows_bytes;
	const char *output_folder; /* or NULL */
	struct string_list search_folders, base_folders, files, excluded_files;
	const char *command_line;
	struct listing_options listing;
	unsigned jobs;
	struct notes *notes;
};

MUST_USE struct error *annotated_code_write(const struct oprofile_report *report,
					    const struct annotation_plan *plan);

/* What they share. */

/* Seven characters, aligned right. */
void oprofile_add_percent(struct buffer *out, double percent);

/* The processor, and what each column counts. Each line starts with `margin`. */
void oprofile_add_preamble(struct buffer *out, const struct oprofile_report *report, const char *margin);

/* Such as "cycles:100000" or "tid:4711": what tells a column from the others. */
void oprofile_add_column_title(struct buffer *out, const struct profile_selection *selection, size_t column);

static inline const char *oprofile_image_name(const struct oprofile_report *report, const struct image *image)
{
	return report->layout.has_long_names ? image->path : image->name;
}

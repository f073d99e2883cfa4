/* The page's data, in parts that can be written side by side. */
#pragma once

#include "output/html/sources.h"

struct page_data {
	const struct html_report *report;

	/* Private. */
	struct flame_tree tree;
	struct hot_functions functions;
	struct renumbering events, threads;
	uint32_t *nodes; /* by the number of a row: where it ends in the tree */
	uint64_t *periods; /* by event */
};

/* Finishes the report's grid. */
void page_data_init(struct page_data *data, const struct html_report *report);
void page_data_deinit(struct page_data *data);

enum { PAGE_DATA_PARTS = 19 };

/* Once for each part. One after the other, the texts are one JSON object. */
void page_data_write(struct page_data *data, size_t part, struct buffer *out);

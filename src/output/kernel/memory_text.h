#pragma once

#include "analysis/kernel/pages.h"

enum memory_table { BY_CALL_SITE, BY_ALLOCATION, MEMORY_TABLE_COUNT };

struct memory_style {
	bool shows[MEMORY_TABLE_COUNT];
	size_t most_rows[MEMORY_TABLE_COUNT];
	bool has_raw_addresses;
};

void slab_print(const struct slab *slab, const struct memory_style *style, struct buffer *out);
void pages_print(const struct pages *pages, const struct memory_style *style, struct buffer *out);

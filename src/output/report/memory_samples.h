/* One line for each sampled memory access: `mem report -D`. */
#pragma once

#include "base/sink.h"
#include "replay/consumer.h"

struct memory_sample_list {
	const char *separator;
	bool shows_physical_address, shows_page_size, drops_unnamed;
	struct sink *sink;
};

MUST_USE struct error *memory_sample_list_begin(const struct memory_sample_list *list);
struct consumer memory_sample_list_consumer(struct memory_sample_list *list);

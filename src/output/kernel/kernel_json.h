/* The JSON of lock, kmem and kwork. Times are nanoseconds, and addresses are strings, which no reader rounds. */
#pragma once

#include "analysis/kernel/usage.h"
#include "base/json.h"
#include "output/kernel/lock_text.h"
#include "output/kernel/memory_text.h"

/* Every other function adds members to the document between these two. */
struct json kernel_json_begin(struct buffer *out);
void kernel_json_end(struct json *json);

/* `figures` may be empty. */
void locks_add_json(const struct locks *locks, const struct ranking *figures, size_t most_rows,
		    struct json *json);
void lock_list_add_json(const struct locks *locks, struct lock_list list, struct json *json);
void slab_add_json(const struct slab *slab, const struct memory_style *style, struct json *json);
void pages_add_json(const struct pages *pages, const struct memory_style *style, struct json *json);
void works_add_json(const struct works *works, struct json *json);
void usage_add_json(const struct usage *usage, struct json *json);

/* An element of an array. */
void work_run_add_json(const struct work_run *run, struct json *json);

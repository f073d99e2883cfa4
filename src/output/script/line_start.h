/* The start of a line, which samples and other records share: thread, CPU and time. */
#pragma once

#include "output/script/style.h"

enum { CACHED_THREADS = 64, THREAD_TEXT_SIZE = 48, SECOND_TEXT_SIZE = 16 };

/* One thread's cache. A zeroed one is empty. */
struct line_start_cache {
	struct cached_thread_text {
		const struct event_style *style;
		const char *comm;
		int32_t pid, tid;
		size_t length;
		char text[THREAD_TEXT_SIZE];
	} threads[CACHED_THREADS];
	struct cached_second {
		uint64_t start; /* in nanoseconds */
		size_t length; /* 0 if there is none */
		char text[SECOND_TEXT_SIZE]; /* with its point */
	} second;
};

/* `time` is the one to print, which may be relative. */
void line_start_print(const struct script_style *style, struct line_start_cache *cache,
		      const struct item *item, uint64_t time, struct buffer *out);

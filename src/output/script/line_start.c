#include "output/script/line_start.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/digits.h"

static __attribute__((noinline)) void format_thread(const struct script_style *style, const struct item *item,
						    struct buffer *out)
{
	const struct event_style *own = style_of(style, item);

	if (own->fields & FIELD(COMM)) {
		if (style->options->latency_format)
			buffer_printf(out, "%8.8s", item->thread->comm);
		else
			buffer_add_padded(out, item->thread->comm, own->prints_stack ? 0 : 16);
		buffer_add_char(out, ' ');
	}
	if (own->fields & FIELD(PID)) {
		buffer_add_signed(out, item->sample.pid, 5);
		buffer_add_char(out, own->fields & FIELD(TID) ? '/' : ' ');
	}
	if (own->fields & FIELD(TID)) {
		buffer_add_signed(out, item->sample.tid, own->fields & FIELD(PID) ? -5 : 5);
		buffer_add_char(out, ' ');
	}
}

static void add_thread(const struct script_style *style, struct line_start_cache *cache,
		       const struct item *item, struct buffer *out)
{
	struct cached_thread_text *cached =
		&cache->threads[(item->thread->number * 7 + item->event->index) % CACHED_THREADS];
	size_t start = out->size;

	if (LIKELY(cached->style == style_of(style, item) && cached->comm == item->thread->comm &&
		   cached->pid == item->sample.pid && cached->tid == item->sample.tid)) {
		buffer_add_short(out, cached->text, cached->length, THREAD_TEXT_SIZE);
		return;
	}
	buffer_reserve(out, THREAD_TEXT_SIZE);
	format_thread(style, item, out);
	if (out->size - start > THREAD_TEXT_SIZE)
		return;
	*cached = (struct cached_thread_text){ style_of(style, item), item->thread->comm, item->sample.pid,
					       item->sample.tid, out->size - start };
	memcpy(cached->text, out->data + start, cached->length);
}

static void add_cpu(const struct script_style *style, uint32_t cpu, struct buffer *out)
{
	if (style->options->latency_format) {
		buffer_add_signed(out, (int32_t)cpu, 3);
		buffer_add_char(out, ' ');
	} else if (UNLIKELY(cpu >= 1000)) {
		buffer_printf(out, "[%03d] ", (int32_t)cpu);
	} else {
		char *end = buffer_reserve(out, DIGITS_ROOM);

		*end++ = '[';
		end = digits_put_few(end, cpu, 3);
		out->size = (size_t)((char *)mempcpy(end, "] ", 2) - out->data);
	}
}

static const char *misc_letters(const struct record *record)
{
	bool is_marked = record->misc & PERF_RECORD_MISC_MMAP_DATA;

	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		return is_marked ? "M" : "";
	case PERF_RECORD_COMM:
		return is_marked ? "E" : "";
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		return !is_marked ? "" : record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? "Sp" : "S";
	default:
		return "";
	}
}

static __attribute__((noinline)) void add_misc(const struct record *record, struct buffer *out)
{
	static const char *const modes[PERF_RECORD_MISC_CPUMODE_MASK + 1] = { "",  "K", "U", "H",
									      "G", "g", "",  "" };
	const char *mode = modes[record_cpu_mode(record)];

	buffer_add_string(out, mode);
	buffer_add_padded(out, misc_letters(record), -6 + (int)strlen(mode));
}

static inline char *put_fraction(const struct script_style *style, uint32_t nanoseconds, char *out)
{
	return style->options->nanoseconds ?
		       digits_put_decimal(out, nanoseconds, 9) :
		       digits_put_few(out, nanoseconds / NANOSECONDS_PER_MICROSECOND, 6);
}

static __attribute__((noinline)) void add_time_of_day(const struct script_style *style, uint64_t time,
						      struct buffer *out)
{
	const struct clock_reference *clock = &style->recording->features.clock;
	uint64_t wall = clock->wall_nanoseconds + (time - clock->clock_nanoseconds);
	time_t seconds = (time_t)(wall / NANOSECONDS_PER_SECOND);
	struct tm parts = { 0 };

	localtime_r(&seconds, &parts);
	out->size += strftime(buffer_reserve(out, 64), 64, "%F %T.", &parts);
	out->size = (size_t)(put_fraction(style, (uint32_t)(wall % NANOSECONDS_PER_SECOND),
					  buffer_reserve(out, DIGITS_ROOM)) -
			     out->data);
	buffer_add_char(out, ' ');
}

static __attribute__((noinline)) void renew_second(struct cached_second *cached, uint64_t time)
{
	cached->start = time - time % NANOSECONDS_PER_SECOND;
	cached->length = (size_t)snprintf(cached->text, sizeof(cached->text), "%5" PRIu64 ".",
					  (uint64_t)(time / NANOSECONDS_PER_SECOND));
}

static inline void add_time(const struct script_style *style, struct cached_second *second, uint64_t time,
			    struct buffer *out)
{
	if (UNLIKELY(!second->length || time < second->start ||
		     time - second->start >= NANOSECONDS_PER_SECOND))
		renew_second(second, time);
	char *start = buffer_reserve(out, SECOND_TEXT_SIZE + DIGITS_ROOM), *end = start + second->length;
	uint32_t fraction = (uint32_t)(time - second->start);

	memcpy(start, second->text, SECOND_TEXT_SIZE);
	out->size += (size_t)((char *)mempcpy(put_fraction(style, fraction, end), ": ", 2) - start);
}

void line_start_print(const struct script_style *style, struct line_start_cache *cache,
		      const struct item *item, uint64_t time, struct buffer *out)
{
	uint64_t fields = style_of(style, item)->fields;

	add_thread(style, cache, item, out);
	if (fields & FIELD(CPU))
		add_cpu(style, item->sample.cpu, out);
	if (fields & FIELD(MISC))
		add_misc(item->record, out);
	if (fields & FIELD(TIME_OF_DAY))
		add_time_of_day(style, item->sample.time, out);
	if (fields & FIELD(TIME))
		add_time(style, &cache->second, time, out);
}

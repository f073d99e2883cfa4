#include "output/kernel/lock_text.h"

#include <inttypes.h>

#include "analysis/kernel/lock_types.h"
#include "base/clock.h"
#include "base/table.h"

enum { NAME_WIDTH = 20, CUT_NAME_WIDTH = 16, COUNT_WIDTH = 10, TIME_WIDTH = 12 };

static const char *const titles[] = { "acquired",   "contended", "avg wait",
				      "total wait", "max wait",	 "min wait" };

static bool is_time(uint8_t figure)
{
	return figure >= LOCK_AVERAGE_WAIT;
}

static void add_time(struct buffer *out, uint64_t time)
{
	static const struct {
		uint64_t length;
		const char *name;
	} units[] = {
		{ 3600 * NANOSECONDS_PER_SECOND, "h " }, { 60 * NANOSECONDS_PER_SECOND, "m " },
		{ NANOSECONDS_PER_SECOND, "s " },	 { NANOSECONDS_PER_MILLISECOND, "ms" },
		{ NANOSECONDS_PER_MICROSECOND, "us" },
	};

	for (size_t i = 0; i < COUNT_OF(units); i++) {
		if (time < units[i].length)
			continue;
		/* perf rounds from single precision. */
		buffer_printf(out, "%9.2f %s ", (double)((float)time / (float)units[i].length),
			      units[i].name);
		return;
	}
	buffer_printf(out, "%9" PRIu64 " ns ", time);
}

static void add_titles(const struct lock_style *style, struct buffer *out)
{
	for (size_t i = 0; i < style->columns.count; i++) {
		uint8_t figure = style->columns.keys[i];

		if (style->separator)
			buffer_printf(out, "%s%s ", titles[figure], style->separator);
		else
			buffer_printf(out, "%*s ", is_time(figure) ? TIME_WIDTH : COUNT_WIDTH,
				      titles[figure]);
	}
}

static void add_figures(const struct lock_row *row, const struct lock_style *style, struct buffer *out)
{
	for (size_t i = 0; i < style->columns.count; i++) {
		uint8_t figure = style->columns.keys[i];

		if (style->separator)
			buffer_printf(out, "%" PRIu64 "%s ", row->figures[figure], style->separator);
		else if (is_time(figure))
			add_time(out, row->figures[figure]);
		else
			buffer_printf(out, "%*" PRIu64 " ", COUNT_WIDTH, row->figures[figure]);
	}
}

static void add_name(const struct lock_row *row, struct buffer *out)
{
	AUTO_BUFFER name = { 0 };

	lock_row_add_name(row, &name);
	display_add_padded(out, buffer_string(&name), 0);
}

void lock_report_print(const struct locks *locks, const struct lock_style *style, struct buffer *out)
{
	if (!style->is_quiet) {
		buffer_printf(out, "%*s ", NAME_WIDTH, "Name");
		add_titles(style, out);
		buffer_add_string(out, "\n\n");
	}
	for (size_t i = 0; i < MINIMUM(locks->rows.count, style->most_rows); i++) {
		AUTO_BUFFER name = { 0 };

		add_name(locks->rows.items[i], &name);
		if (display_width(name.data, name.size) >= NAME_WIDTH) {
			display_cut(&name, 0, CUT_NAME_WIDTH);
			buffer_add_string(&name, "...");
		}
		display_add_padded(out, buffer_string(&name), NAME_WIDTH);
		buffer_add_char(out, ' ');
		add_figures(locks->rows.items[i], style, out);
		buffer_add_char(out, '\n');
	}
}

static void add_contention_titles(enum lock_grouping grouping, const struct lock_style *style,
				  struct buffer *out)
{
	const char *between = style->separator;

	buffer_add_string(out, between ? "# output: " : "");
	add_titles(style, out);
	if (!between)
		buffer_add_string(out, grouping == LOCKS_BY_THREAD  ? "         pid   comm\n" :
				       grouping == LOCKS_BY_ADDRESS ? "           address   symbol\n" :
								      "        type   caller\n");
	else if (grouping == LOCKS_BY_THREAD)
		buffer_printf(out, "pid%s comm", between);
	else if (grouping == LOCKS_BY_ADDRESS)
		buffer_printf(out, "address%s symbol%s type", between, between);
	else
		buffer_printf(out, "type%s caller", between);
	if (between && grouping == LOCKS_BY_SITE && style->shows_stacks)
		buffer_printf(out, "%s stacktrace", between);
	buffer_add_char(out, '\n');
}

static void add_stack(const struct lock_site *site, const char *between, struct buffer *out)
{
	for (uint32_t i = 0; i < site->count && site->frames[i].address; i++) {
		const struct kernel_place *frame = &site->frames[i];

		if (between)
			buffer_printf(out, "%s %#" PRIx64 " ", i ? ":" : between, frame->address);
		else
			buffer_printf(out, "\n\t\t\t%#" PRIx64 "  ", frame->address);
		display_add_padded(out, frame->name ?: "", 0);
		if (frame->offset)
			buffer_printf(out, "+%#" PRIx64, frame->offset);
	}
}

static void add_subject(const struct lock_row *row, enum lock_grouping grouping, const char *between,
			struct buffer *out)
{
	uint64_t key = row->figures[LOCK_KEY];

	if (grouping == LOCKS_BY_ADDRESS) {
		buffer_printf(out, between ? "%" PRIx64 "%s " : "  %016" PRIx64 "%s ", key, between ?: "  ");
		display_add_padded(out, row->name ?: "", 0);
		buffer_printf(out, between ? "%s %s" : "%s (%s)", between ?: "",
			      lock_family_name(row->flags));
		return;
	}
	if (grouping == LOCKS_BY_THREAD)
		buffer_printf(out, between ? "%d%s " : "  %10d%s ", (int32_t)key, between ?: "  ");
	else
		buffer_printf(out, between ? "%s%s " : "  %10s%s ", lock_type_name(row->flags),
			      between ?: "  ");
	add_name(row, out);
}

void lock_contention_print(const struct locks *locks, const struct lock_style *style, struct buffer *out)
{
	enum lock_grouping grouping = locks->options->grouping;

	if (!style->is_quiet)
		add_contention_titles(grouping, style, out);
	for (size_t i = 0; i < MINIMUM(locks->rows.count, style->most_rows); i++) {
		const struct lock_row *row = locks->rows.items[i];

		add_figures(row, style, out);
		add_subject(row, grouping, style->separator, out);
		if (grouping == LOCKS_BY_SITE && style->shows_stacks)
			add_stack(row->site, style->separator, out);
		buffer_add_char(out, '\n');
	}
}

static void add_threads(const struct locks *locks, struct buffer *out)
{
	buffer_add_string(out, " Thread ID: comm\n");
	VECTOR_FOR_EACH (thread, &locks->threads) {
		buffer_printf(out, "%10d: ", thread->tid);
		display_add_padded(out, thread->comm, 0);
		buffer_add_char(out, '\n');
	}
}

void lock_list_print(const struct locks *locks, struct lock_list list, struct buffer *out)
{
	if (list.has_threads)
		add_threads(locks, out);
	if (!list.has_locks)
		return;
	buffer_printf(out, "%sAddress of instance: name of class\n", list.has_threads ? "\n" : "");
	VECTOR_FOR_EACH (row, &locks->rows) {
		buffer_printf(out, " %#" PRIx64 ": ", (*row)->figures[LOCK_KEY]);
		add_name(*row, out);
		buffer_add_char(out, '\n');
	}
}

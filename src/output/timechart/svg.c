#include "output/timechart/svg.h"

#include <inttypes.h>

#include "base/escape.h"
#include "output/sched/columns.h"
#include "output/timechart/tooltip.h"

/* Pixels. */
enum {
	MARGIN = 12,
	LABEL_WIDTH = 180,
	RIGHT_MARGIN = 28,
	ROW_HEIGHT = 18,
	BAR_HEIGHT = 14,
	CHARACTER_WIDTH = 7,
	LEAST_TICK_DISTANCE = 80,
};

#define THINNEST_BAR 0.05

/* Dark enough for a white caption, and unlike the colours of the states. */
static const char *const task_colours[] = { "#00897b", "#5e4fa2", "#6a8f1f", "#8c5a2b",
					    "#16407a", "#1f9bc7", "#1b5e20" };

static const char *colour_of_task(const struct sched_task *task)
{
	return task_colours[(uint32_t)task->tid % COUNT_OF(task_colours)];
}

struct canvas {
	const struct chart *chart;
	const struct chart_style *style;
	uint64_t start, duration, tick;
	double pixels_per_nanosecond;
	int y; /* the top of the next row */
	int *task_rows; /* the middle of each shown task's row, by its `row` */
	struct buffer *out;
};

static double x_of(const struct canvas *canvas, uint64_t time)
{
	return LABEL_WIDTH + (double)MINIMUM(time_between(canvas->start, time), canvas->duration) *
				     canvas->pixels_per_nanosecond;
}

static int right_edge(const struct canvas *canvas)
{
	return canvas->style->width - RIGHT_MARGIN;
}

static void mark_shades(const struct lane_set *set, bool used[SHADE_COUNT])
{
	VECTOR_FOR_EACH (place, &set->lanes) {
		const struct lane *lane = *place;

		for (uint32_t i = 0; i < lane->count; i++) {
			used[span_main_shade(lane, &lane->spans[i])] = true;
			for (size_t slot = 0; slot < SHADES_IN_LANE; slot++)
				if (lane->spans[i].lengths[slot])
					used[lane->first_shade + slot] = true;
		}
	}
}

static void draw_legend(struct canvas *canvas)
{
	bool used[SHADE_COUNT] = { 0 };
	int x = MARGIN;

	mark_shades(&canvas->chart->spans, used);
	mark_shades(&canvas->chart->wakeups, used);
	buffer_add_string(canvas->out, "<g id=\"legend\">");
	for (enum shade shade = 0; shade < SHADE_COUNT; shade++) {
		int width = 28 + CHARACTER_WIDTH * (int)strlen(shade_looks[shade].label);

		if (!used[shade])
			continue;
		if (x + width > canvas->style->width) {
			x = MARGIN;
			canvas->y += ROW_HEIGHT;
		}
		if (shade == SHADE_WAKEUP)
			buffer_printf(canvas->out,
				      "<path class=\"wake\" d=\"M%d %dv10\"/><circle class=\"s%u\" cx=\"%d\" "
				      "cy=\"%d\" r=\"2\"/>",
				      x + 6, canvas->y, shade, x + 6, canvas->y + 10);
		else
			buffer_printf(canvas->out,
				      "<rect class=\"s%u\" x=\"%d\" y=\"%d\" width=\"12\" height=\"12\"/>",
				      shade, x, canvas->y);
		buffer_printf(canvas->out, "<text x=\"%d\" y=\"%d\">%s</text>", x + 17, canvas->y + 10,
			      shade_looks[shade].label);
		x += width;
	}
	buffer_add_string(canvas->out, "</g>\n");
	canvas->y += ROW_HEIGHT;
}

static void draw_title(struct canvas *canvas)
{
	const struct chart *chart = canvas->chart;
	const char *name = chart->tracker.recording->name;
	struct buffer *out = canvas->out;

	buffer_printf(out, "<text class=\"heading\" x=\"%d\" y=\"22\">", MARGIN);
	escape_xml(out, name, strlen(name));
	buffer_add_string(out, ": ");
	chart_add_duration(canvas->duration, out);
	buffer_add_string(out, " from ");
	add_timestamp(out, canvas->start, 7);
	buffer_add_string(out, " s</text>\n");
	canvas->y = 34;
	if (!chart->spans.resolution)
		return;
	buffer_printf(out, "<text x=\"%d\" y=\"%d\">Short periods are merged into stretches of up to ",
		      MARGIN, canvas->y + 8);
	chart_add_duration(chart->spans.resolution, out);
	buffer_add_string(out, "; heights show their shares.</text>\n");
	canvas->y += ROW_HEIGHT;
}

/* The smallest of 1, 2, 5, 10, 20... that keeps labels apart. */
static uint64_t choose_tick(const struct canvas *canvas)
{
	static const uint64_t factors[] = { 1, 2, 5 };

	for (uint64_t power = 1; power < UINT64_MAX / 10; power *= 10)
		for (size_t i = 0; i < COUNT_OF(factors); i++)
			if ((double)(power * factors[i]) * canvas->pixels_per_nanosecond >=
			    LEAST_TICK_DISTANCE)
				return power * factors[i];
	return UINT64_MAX;
}

static void add_tick_label(const struct canvas *canvas, uint64_t offset)
{
	static const char *const units[] = { "ns", "µs", "ms", "s" };
	uint64_t divisor = 1;
	size_t unit = 0;

	for (; unit + 1 < COUNT_OF(units) && canvas->duration / divisor >= 2000; unit++)
		divisor *= 1000;
	buffer_printf(canvas->out, "%.10g %s", (double)offset / (double)divisor, units[unit]);
}

/* A heading, the time axis, and its grid over the rows that follow. */
static void begin_section(struct canvas *canvas, const char *id, const char *title, size_t rows)
{
	struct buffer *out = canvas->out;

	canvas->y += 2 * ROW_HEIGHT - 6;
	buffer_printf(out,
		      "<g id=\"%s\"><text class=\"heading\" x=\"%d\" y=\"%d\">%s</text><g class=\"axis\">",
		      id, MARGIN, canvas->y - 7, title);
	for (uint64_t i = 0; i <= canvas->duration / canvas->tick; i++) {
		double x = x_of(canvas, canvas->start + i * canvas->tick);

		buffer_printf(out, "<path d=\"M%.2f %dv%zu\"/><text x=\"%.2f\" y=\"%d\">", x, canvas->y - 4,
			      rows * ROW_HEIGHT + 4, x, canvas->y - 7);
		add_tick_label(canvas, i * canvas->tick);
		buffer_add_string(out, "</text>");
	}
	buffer_add_string(out, "</g>\n");
}

/* `task` may be NULL. */
static void draw_box(const struct canvas *canvas, enum shade shade, const struct sched_task *task, double x,
		     double width, double bottom, double height)
{
	buffer_printf(canvas->out, "<rect class=\"s%u\" x=\"%.2f\" y=\"%.3g\" width=\"%.2f\" height=\"%.3g\"",
		      shade, x, BAR_HEIGHT - bottom - height, width, height);
	if (task && shade == SHADE_RUNNING)
		buffer_printf(canvas->out, " style=\"fill:%s\"", colour_of_task(task));
	buffer_add_string(canvas->out, "/>");
}

/* Calls are too short to see at their share of the time, so together they fill the bar. */
static double full_length(const struct canvas *canvas, const struct lane *lane, const struct lane_span *span)
{
	double sum = 0;

	for (size_t i = 0; i < SHADES_IN_LANE; i++)
		sum += (double)span->lengths[i];
	if (lane->first_shade == SHADE_FREQUENCY && span->amount > 0)
		return sum * sum * canvas->chart->highest_frequency / span->amount;
	return lane->first_shade == SHADE_READ ? sum : MAXIMUM(sum, (double)(span->end - span->start));
}

static void draw_caption(const struct canvas *canvas, const struct lane_span *span, bool is_cpu_row, double x,
			 double width)
{
	const struct span_subject *subject = &span->subject;

	if (span->count > 1 || !subject->task || (!is_cpu_row && subject->number < 0) ||
	    width < 4 + 6 * (is_cpu_row		 ? (double)strlen(subject->text) :
			     subject->number > 9 ? 3 :
						   1))
		return;
	buffer_printf(canvas->out, "<text class=\"caption\" x=\"%.2f\" y=\"11\">", x + 2);
	if (is_cpu_row)
		escape_xml(canvas->out, subject->text, strlen(subject->text));
	else
		buffer_add_signed(canvas->out, subject->number, 0);
	buffer_add_string(canvas->out, "</text>");
}

static void draw_span(const struct canvas *canvas, const struct lane *lane, const struct lane_span *span,
		      bool is_cpu_row)
{
	uint64_t least_length = lane->first_shade == SHADE_READ ? canvas->style->shortest_io : 0;
	double x = x_of(canvas, span->start), full = full_length(canvas, lane, span), bottom = 0;
	double width = x_of(canvas, MAXIMUM(span->end, span->start + least_length)) - x;

	buffer_add_string(canvas->out, "<g>");
	chart_add_tooltip(lane, span, canvas->start, canvas->out);
	for (size_t i = 0; i < SHADES_IN_LANE; i++) {
		if (!span->lengths[i])
			continue;

		double height = BAR_HEIGHT * (double)span->lengths[i] / full;

		draw_box(canvas, lane->first_shade + i,
			 is_cpu_row && span->count == 1 ? span->subject.task : NULL, x,
			 MAXIMUM(width, THINNEST_BAR), bottom, height);
		bottom += height;
	}
	draw_caption(canvas, span, is_cpu_row, x, width);
	buffer_add_string(canvas->out, "</g>\n");
}

/* The caller adds the label's text, and then calls finish_row. */
static void begin_row(const struct canvas *canvas)
{
	buffer_printf(
		canvas->out,
		"<g class=\"row\" transform=\"translate(0 %d)\"><rect class=\"track\" x=\"%d\" width=\"%d\" "
		"height=\"%d\"/><text class=\"label\" x=\"%d\" y=\"11\">",
		canvas->y, LABEL_WIDTH, right_edge(canvas) - LABEL_WIDTH, BAR_HEIGHT, LABEL_WIDTH - 6);
}

static void finish_row(struct canvas *canvas, const struct lane *lane, bool is_cpu_row)
{
	buffer_add_string(canvas->out, "</text>\n");
	for (uint32_t i = 0; i < lane->count; i++)
		draw_span(canvas, lane, &lane->spans[i], is_cpu_row);
	buffer_add_string(canvas->out, "</g>\n");
	canvas->y += ROW_HEIGHT;
}

static const struct lane *lane_at(const void *owner, size_t offset)
{
	return (const struct lane *)((const char *)owner + offset);
}

static void draw_cpus(struct canvas *canvas, const char *id, const char *title, size_t lane_offset)
{
	size_t rows = 0;

	VECTOR_FOR_EACH (cpu, &canvas->chart->cpus)
		rows += lane_at(*cpu, lane_offset)->count > 0;
	if (!rows)
		return;
	begin_section(canvas, id, title, canvas->chart->cpus.count);
	VECTOR_FOR_EACH (cpu, &canvas->chart->cpus) {
		begin_row(canvas);
		buffer_printf(canvas->out, "CPU %u", (*cpu)->number);
		finish_row(canvas, lane_at(*cpu, lane_offset), true);
	}
	buffer_add_string(canvas->out, "</g>\n");
}

static void draw_tasks(struct canvas *canvas, const char *id, const char *title, size_t lane_offset)
{
	size_t rows = 0;

	VECTOR_FOR_EACH (task, &canvas->chart->tasks)
		rows += lane_at(chart_task_of(*task), lane_offset)->count > 0;
	if (!rows)
		return;
	begin_section(canvas, id, title, rows);
	VECTOR_FOR_EACH (task, &canvas->chart->tasks) {
		const struct lane *lane = lane_at(chart_task_of(*task), lane_offset);

		if (!lane->count)
			continue;
		canvas->task_rows[chart_task_of(*task)->row] = canvas->y + BAR_HEIGHT / 2;
		buffer_printf(canvas->out, "<rect x=\"%d\" y=\"%d\" width=\"3\" height=\"%d\" fill=\"%s\"/>",
			      LABEL_WIDTH - 4, canvas->y, BAR_HEIGHT, colour_of_task(*task));
		begin_row(canvas);
		chart_add_task_name(*task, (*task)->comm, canvas->out);
		finish_row(canvas, lane, false);
	}
	buffer_add_string(canvas->out, "</g>\n");
}

/* A dot on the woken task's row, with a line from the waker's if that is one task and is shown. */
static void draw_wakeups_of(const struct canvas *canvas, const struct chart_task *task)
{
	int y = canvas->task_rows[task->row];

	for (uint32_t i = 0; y && i < task->wakeups.count; i++) {
		const struct lane_span *span = &task->wakeups.spans[i];
		const struct sched_task *waker = span->count == 1 ? span->subject.task : NULL;
		int waker_y = waker ? canvas->task_rows[chart_task_of(waker)->row] : 0;
		double x = x_of(canvas, span->start);

		buffer_add_string(canvas->out, "<g>");
		chart_add_tooltip(&task->wakeups, span, canvas->start, canvas->out);
		if (waker_y)
			buffer_printf(canvas->out, "<path class=\"wake\" d=\"M%.2f %dV%d\"/>", x, waker_y,
				      y - BAR_HEIGHT / 2);
		buffer_printf(canvas->out, "<circle class=\"s%d\" cx=\"%.2f\" cy=\"%d\" r=\"1.5\"/></g>\n",
			      SHADE_WAKEUP, x, y - BAR_HEIGHT / 2);
	}
}

static void draw_body(struct canvas *canvas)
{
	const struct chart *chart = canvas->chart;

	draw_title(canvas);
	draw_legend(canvas);
	draw_cpus(canvas, "cpus", "CPUs", offsetof(struct chart_cpu, runs));
	draw_cpus(canvas, "idle", "Idle states", offsetof(struct chart_cpu, idle.lane));
	draw_cpus(canvas, "frequency", "Frequency", offsetof(struct chart_cpu, frequency.lane));
	draw_tasks(canvas, "tasks", "Tasks", offsetof(struct chart_task, states));
	buffer_add_string(canvas->out, "<g id=\"wakeups\">\n");
	VECTOR_FOR_EACH (task, &chart->tasks)
		draw_wakeups_of(canvas, chart_task_of(*task));
	buffer_add_string(canvas->out, "</g>\n");
	draw_tasks(canvas, "io", "Input and output", offsetof(struct chart_task, io));
	if (!chart->omitted_tasks)
		return;
	canvas->y += ROW_HEIGHT;
	buffer_printf(canvas->out,
		      "<text x=\"%d\" y=\"%d\">%zu less busy tasks are not shown: see -n and -p.</text>\n",
		      MARGIN, canvas->y - 4, chart->omitted_tasks);
}

static void add_style_sheet(struct buffer *out)
{
	buffer_add_string(out, "<style>\n"
			       "text{font:11px sans-serif;fill:#222}\n"
			       ".heading{font-size:13px;font-weight:bold}\n"
			       ".label{text-anchor:end}\n"
			       ".caption{font-size:9px;fill:#fff;pointer-events:none}\n"
			       ".track{fill:#000;opacity:.035}\n"
			       ".axis path{stroke:#ccc;stroke-width:.5}\n"
			       ".axis text{text-anchor:middle;fill:#555}\n"
			       ".wake{stroke:#444;stroke-width:.5;opacity:.45}\n"
			       "#wakeups g:hover .wake{stroke-width:1.5;opacity:1}\n"
			       ".row g:hover rect{stroke:#000;stroke-width:.5}\n");
	for (enum shade shade = 0; shade < SHADE_COUNT; shade++)
		buffer_printf(out, ".s%u{fill:%s}\n", shade, shade_looks[shade].color);
	buffer_add_string(out, "</style>\n");
}

void chart_draw(const struct chart *chart, const struct chart_style *style, struct buffer *out)
{
	AUTO_FREE int *task_rows = NEW_ARRAY(int, chart->tasks.count + 1);
	AUTO_BUFFER body = { 0 };
	struct canvas canvas = { chart, style, chart->tracker.first_time, .task_rows = task_rows,
				 .out = &body };

	canvas.duration = MAXIMUM(time_between(canvas.start, chart->tracker.last_time), UINT64_C(1));
	canvas.pixels_per_nanosecond = (right_edge(&canvas) - LABEL_WIDTH) / (double)canvas.duration;
	canvas.tick = choose_tick(&canvas);
	draw_body(&canvas);
	buffer_printf(
		out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%1$d\" height=\"%2$d\" viewBox=\"0 0 %1$d %2$d\">\n",
		style->width, canvas.y + MARGIN);
	add_style_sheet(out);
	buffer_add_string(out, "<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n");
	buffer_add(out, body.data, body.size);
	buffer_add_string(out, "</svg>\n");
}

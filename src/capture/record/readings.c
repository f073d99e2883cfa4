#include "capture/record/readings.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/cursor.h"
#include "base/file.h"

enum { MOST_READ_BYTES = 16 * 1024, MOST_STAT_BYTES = 16 << 20 };

struct reading reading_of_descriptor(const struct planned_event *event, const struct event_descriptor *opened)
{
	uint8_t bytes[MOST_READ_BYTES];
	ssize_t size = read(opened->descriptor, bytes, sizeof(bytes));
	struct cursor cursor = cursor_over(bytes, (size_t)MAXIMUM(size, 0), false);
	struct counter_values values;

	if (error_discard(counter_values_read(&cursor, event->attribute.read_format, &values)))
		return (struct reading){ 0 };
	for (size_t i = 0; i < values.count; i++) {
		struct counter_value own = counter_values_at(&values, i);

		if (own.id == opened->id)
			return (struct reading){ own.value, values.time_enabled, values.time_running,
						 own.lost };
	}
	return (struct reading){ 0 };
}

struct reading reading_of_event(const struct planned_event *event)
{
	struct reading sum = { 0 };

	VECTOR_FOR_EACH (opened, &event->opened.descriptors) {
		struct reading one = reading_of_descriptor(event, opened);

		sum.value += one.value;
		sum.enabled += one.enabled;
		sum.running += one.running;
		sum.lost += one.lost;
	}
	return sum;
}

struct busy_time reading_of_cpus(const struct cpu_list *cpus)
{
	enum { CPU, USER, NICE, SYSTEM, IDLE, WAITING, INTERRUPTS, SOFT_INTERRUPTS, COLUMNS };
	uint64_t tick = NANOSECONDS_PER_SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
	struct busy_time sum = { 0 };
	AUTO_BUFFER text = { 0 };

	error_discard(file_read("/proc/stat", MOST_STAT_BYTES, &text));
	buffer_string(&text);
	for (char *next = text.data; next && (next = strstr(next, "\ncpu"));) {
		uint64_t columns[COLUMNS];

		next += strlen("\ncpu");
		for (size_t i = 0; i < COLUMNS; i++)
			columns[i] = strtoull(next, &next, 10);
		if (cpu_list_contains(cpus, (int)columns[CPU])) {
			sum.user += tick * (columns[USER] + columns[NICE]);
			sum.system +=
				tick * (columns[SYSTEM] + columns[INTERRUPTS] + columns[SOFT_INTERRUPTS]);
		}
	}
	return sum;
}

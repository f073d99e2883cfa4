#include "output/report/report_text.h"

#include <inttypes.h>

#include "base/escape.h"
#include "base/quantity.h"
#include "perfdata/heap.h"

static void add_escaped(struct buffer *out, const char *text)
{
	escape_terminal(out, text, strlen(text));
}

void report_add_preamble(struct buffer *out, const struct layout *layout, const struct filter *filter,
			 uint64_t lost_samples)
{
	VECTOR_FOR_EACH (key, &layout->keys) {
		const char *value = key_filtered_value(key, filter);

		if (value) {
			buffer_printf(out, "# %s: ", key->name);
			add_escaped(out, value);
			buffer_add_char(out, '\n');
		}
	}
	buffer_printf(out, "#\n# Total Lost Samples: %" PRIu64 "\n#\n", lost_samples);
}

/* NULL for a family, and without a recording. */
static const struct event *first_event(const struct histogram *histogram)
{
	const struct recording *recording = histogram->options.context.recording;
	uint32_t index = histogram->events.items[0].index;

	return recording && index < recording->events.count ? recording->events.items[index] : NULL;
}

void report_add_event_name(struct buffer *out, const struct histogram *histogram)
{
	const struct event *leader = first_event(histogram);
	bool is_group = leader && histogram->events.count > 1 && leader->group_size > 1;

	if (is_group) {
		bool is_named = leader->group_name && !text_equal(leader->group_name, "{anon_group}");

		add_escaped(out, is_named ? leader->group_name : "anon group");
		buffer_add_string(out, " { ");
	}
	for (size_t i = 0; i < histogram->events.count; i++) {
		if (i)
			buffer_add_string(out, ", ");
		add_escaped(out, histogram_event_name(histogram, i));
	}
	if (is_group)
		buffer_add_string(out, " }");
}

void report_add_summary(struct buffer *out, const struct histogram *histogram, enum ledger_mode mode,
			const char *times)
{
	const struct event *event = first_event(histogram);
	uint64_t samples = 0, period = 0;
	const char *unit = " KMG";

	for (size_t i = 0; i < histogram->events.count; i++) {
		samples += histogram_total(histogram, i)->samples;
		period += histogram_total(histogram, i)->weight;
	}
	for (; samples > 1000 && unit[1]; unit++)
		samples /= 1000;
	buffer_printf(out, "# Samples: %" PRIu64 "%c of event%s '", samples, *unit,
		      histogram->events.count > 1 || (event && event->group_size > 1) ? "s" : "");
	report_add_event_name(out, histogram);
	buffer_add_char(out, '\'');
	if (times)
		buffer_printf(out, " (time slices: %s)", times);
	if (mode == LEDGER_MEMORY) {
		buffer_printf(out, "\n# Total weight : %" PRIu64 "\n# Sort order   : ", period);
		add_escaped(out, histogram->options.layout->sort_text);
	} else {
		buffer_printf(out, "\n# Event count (approx.): %" PRIu64, period);
	}
	if (event_name_is_bytes(histogram_event_name(histogram, 0))) {
		buffer_add_string(out, " bytes (");
		buffer_add_size(out, period);
		buffer_add_char(out, ')');
	}
	buffer_add_string(out, "\n#\n");
}

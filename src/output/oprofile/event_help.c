#include "output/oprofile/event_help.h"

#include <inttypes.h>

#include "output/annotate/style.h"
#include "output/oprofile/xml.h"

static uint64_t default_mask(const struct masked_event *event)
{
	const struct unit_mask *mask = masked_event_default_mask(event);

	return mask ? mask->value : 0;
}

void ophelp_add_text(struct buffer *out, const struct masked_events *known, const char *cpu_type)
{
	buffer_add_string(out, "oprofile: available events for CPU type \"");
	annotation_add_name(out, cpu_type);
	buffer_add_string(out, "\"\n\n");
	VECTOR_FOR_EACH (event, &known->events) {
		annotation_add_name(out, event->name);
		buffer_add_string(out, ": (counter: all)\n\t");
		annotation_add_name(out, event->description);
		buffer_add_char(out, '\n');
		if (event->masks.count)
			buffer_printf(out, "\tUnit masks (default 0x%" PRIx64 ")\n\t----------\n",
				      default_mask(event));
		VECTOR_FOR_EACH (mask, &event->masks) {
			buffer_printf(out, "\t0x%02" PRIx64 ": (name=", mask->value);
			annotation_add_name(out, mask->name);
			buffer_add_string(out, ") ");
			annotation_add_name(out, mask->description);
			buffer_add_char(out, '\n');
		}
	}
}

static void add_xml_masks(struct buffer *out, const struct masked_event *event)
{
	buffer_printf(out, "\t\t<unit_masks default=\"%" PRIu64 "\">\n", default_mask(event));
	VECTOR_FOR_EACH (mask, &event->masks) {
		buffer_printf(out, "\t\t\t<unit_mask mask=\"%" PRIu64 "\"", mask->value);
		xml_add_attribute(out, "name", mask->name);
		xml_add_attribute(out, "desc", mask->description);
		buffer_add_string(out, "/>\n");
	}
	buffer_add_string(out, "\t\t</unit_masks>\n");
}

void ophelp_add_xml(struct buffer *out, const struct masked_events *known, const char *cpu_type)
{
	buffer_add_string(out, "<?xml version=\"1.0\" ?>\n<help_events>\n\t<header");
	xml_add_attribute(out, "title", cpu_type);
	buffer_add_string(out, "/>\n");
	VECTOR_FOR_EACH (event, &known->events) {
		buffer_add_string(out, "\t<event");
		xml_add_attribute(out, "event_name", event->name);
		xml_add_attribute(out, "desc", event->description);
		buffer_add_string(out, ">\n");
		if (event->masks.count)
			add_xml_masks(out, event);
		buffer_add_string(out, "\t</event>\n");
	}
	buffer_add_string(out, "</help_events>\n");
}

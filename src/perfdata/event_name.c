/* Names for events that a recording does not name. */

#include <inttypes.h>
#include <linux/hw_breakpoint.h>

#include "base/text.h"
#include "perfdata/event.h"
#include "perfdata/generic_events.h"

static bool add_generic_name(struct buffer *name, const struct perf_event_attr *attribute)
{
	/* On hybrid CPUs the upper half chooses the PMU. */
	uint32_t config = (uint32_t)attribute->config;
	const struct generic_event *generic = generic_event_by_config(attribute->type, config);

	if (generic)
		buffer_add_string(name, generic->name);
	return generic || (attribute->type == PERF_TYPE_HW_CACHE && cache_event_name(config, name));
}

static void add_other_name(struct buffer *name, const struct perf_event_attr *attribute)
{
	if (attribute->type == PERF_TYPE_RAW)
		buffer_printf(name, "raw 0x%" PRIx64, (uint64_t)attribute->config);
	else if (attribute->type == PERF_TYPE_BREAKPOINT)
		buffer_printf(name, "mem:0x%" PRIx64 ":%s%s%s", (uint64_t)attribute->bp_addr,
			      attribute->bp_type & HW_BREAKPOINT_R ? "r" : "",
			      attribute->bp_type & HW_BREAKPOINT_W ? "w" : "",
			      attribute->bp_type & HW_BREAKPOINT_X ? "x" : "");
	else
		buffer_add_string(name, attribute->type == PERF_TYPE_SOFTWARE ? "unknown-software" :
										"unknown-hardware");
}

/* Guests are left out by default when a privilege level or a precision is named, and only then. */
static void add_modifiers(struct buffer *name, const struct perf_event_attr *attribute)
{
	bool names_levels = attribute->exclude_kernel || attribute->exclude_user || attribute->exclude_hv;
	size_t start = name->size;

	buffer_add_char(name, ':');
	if (names_levels)
		buffer_printf(name, "%s%s%s", attribute->exclude_kernel ? "" : "k",
			      attribute->exclude_user ? "" : "u", attribute->exclude_hv ? "" : "h");
	buffer_add_repeated(name, 'p', attribute->precise_ip);
	if (attribute->exclude_host || attribute->exclude_guest == (names_levels || attribute->precise_ip))
		buffer_printf(name, "%s%s", attribute->exclude_host ? "" : "H",
			      attribute->exclude_guest ? "" : "G");
	if (name->size == start + 1)
		name->size = start;
}

char *event_name_from_attribute(const struct perf_event_attr *attribute)
{
	struct buffer name = { 0 };

	if (attribute->type == PERF_TYPE_TRACEPOINT)
		return copy_string("unknown tracepoint");
	if (attribute->type >= PERF_TYPE_MAX)
		return format_string("unknown attr type: %d", (int)attribute->type);
	if (!add_generic_name(&name, attribute))
		add_other_name(&name, attribute);
	add_modifiers(&name, attribute);
	return buffer_take_string(&name);
}

char *event_name_for_all_cores(const char *name)
{
	static const char *const prefixes[] = { "cpu_", "armv7_", "armv8_", "armv9_", "apple_" };
	const char *open = strchr(name, '/'), *close = strrchr(name, '/');

	for (size_t i = 0; open != close && i < COUNT_OF(prefixes); i++)
		if (text_starts_with(name, prefixes[i]))
			return format_string("%.*s%s%s", (int)(close - open - 1), open + 1,
					     close[1] ? ":" : "", close + 1);
	return NULL;
}

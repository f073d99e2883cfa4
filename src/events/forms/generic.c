#include <ctype.h>

#include "events/forms/form.h"
#include "perfdata/generic_events.h"

struct error *event_text_refuse_terms(const struct event_text *text)
{
	AUTO_STRING_LIST known = { 0 };

	if (!text->terms.count)
		return NULL;
	event_terms_add_common_names(&known);
	return error_suggest(error_usage("unknown term '%s'", text->terms.items[0].name),
			     text->terms.items[0].name, &known);
}

bool generic_event_encode(const char *name, uint32_t *type, uint64_t *config)
{
	const struct generic_event *event = generic_event_by_name(name);

	if (!event) {
		*type = PERF_TYPE_HW_CACHE;
		return cache_event_parse(name, config);
	}
	*type = event->type;
	*config = event->config;
	return true;
}

bool raw_event_encode(const char *name, uint64_t *config)
{
	return name[0] == 'r' && isxdigit((unsigned char)name[1]) && text_to_unsigned(name + 1, 16, config);
}

void event_request_bind_to_core(struct event_request *request, const struct pmu *pmu)
{
	request->pmu = pmu;
	if (request->attribute.type == PERF_TYPE_RAW)
		request->attribute.type = pmu->type;
	else
		request->attribute.config |= (uint64_t)pmu->type << PERF_PMU_TYPE_SHIFT;
}

static void add_tool(struct event_list *list, const char *name)
{
	for (enum event_tool tool = EVENT_TOOL_DURATION; tool <= EVENT_TOOL_SYSTEM_TIME; tool++) {
		if (text_equal(name, event_tool_name(tool))) {
			struct event_request *request =
				event_list_add(list, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);

			request->tool = tool;
			request->unit = "ns";
		}
	}
}

static void add_software(struct event_list *list, uint64_t config)
{
	struct event_request *request = event_list_add(list, PERF_TYPE_SOFTWARE, config);

	if (generic_event_is_clock(PERF_TYPE_SOFTWARE, config)) {
		request->unit = "msec";
		request->scale = 1e-6;
	}
}

static void add_for_each_core(struct event_list *list, uint32_t type, uint64_t config)
{
	struct pmu_set *pmus = &event_list_catalog(list)->pmus;
	size_t kinds = pmu_set_hybrid_count(pmus);

	if (!kinds)
		event_list_add(list, type, config);
	for (size_t i = 0; i < kinds; i++)
		event_request_bind_to_core(event_list_add(list, type, config), pmus->items[i]);
}

struct error *event_form_generic(struct event_list *list, struct event_text *text)
{
	size_t count = list->count;
	uint64_t config;
	uint32_t type;

	if (generic_event_encode(text->head, &type, &config)) {
		if (type == PERF_TYPE_SOFTWARE)
			add_software(list, config);
		else
			add_for_each_core(list, type, config);
	} else if (raw_event_encode(text->head, &config)) {
		add_for_each_core(list, PERF_TYPE_RAW, config);
	} else {
		add_tool(list, text->head);
	}
	return list->count > count ? event_text_refuse_terms(text) : NULL;
}

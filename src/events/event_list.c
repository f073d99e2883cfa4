#include "events/event_list.h"

#include "events/catalog.h"

struct event_request *event_list_add(struct event_list *list, uint32_t type, uint64_t config)
{
	struct event_request *request = NEW(struct event_request);

	request->attribute.size = sizeof(request->attribute);
	request->attribute.type = type;
	request->attribute.config = config;
	request->attribute.exclude_guest = 1;
	request->leader = request;
	request->group_size = 1;
	request->scale = 1;
	request->unit = "";
	request->origin = list->origin_count;
	VECTOR_PUSH(list, request);
	return request;
}

static void take_own_copy(char **text)
{
	*text = *text ? copy_string(*text) : NULL;
}

void event_list_repeat(struct event_list *list, size_t count)
{
	struct event_request *leader = NULL;

	for (size_t i = 0; i < count; i++) {
		struct event_request *copy = copy_bytes(list->items[i], sizeof(*copy));

		leader = copy->leader == list->items[i] ? copy : leader;
		copy->leader = leader;
		take_own_copy(&copy->name);
		take_own_copy(&copy->group_name);
		take_own_copy(&copy->settings.call_graph);
		take_own_copy(&copy->settings.branch_type);
		take_own_copy(&copy->filter);
		VECTOR_PUSH(list, copy);
	}
}

void event_list_truncate(struct event_list *list, size_t count)
{
	while (list->count > count) {
		struct event_request *request = list->items[--list->count];

		free(request->name);
		free(request->group_name);
		free(request->settings.call_graph);
		free(request->settings.branch_type);
		free(request->filter);
		free(request);
	}
}

void event_list_deinit(struct event_list *list)
{
	event_list_truncate(list, 0);
	VECTOR_DEINIT(list);
	string_list_deinit(&list->warnings);
	event_catalog_destroy(list->catalog);
	*list = (struct event_list){ 0 };
}

struct event_catalog *event_list_catalog(struct event_list *list)
{
	if (!list->catalog)
		list->catalog = NEW(struct event_catalog);
	return list->catalog;
}

struct error *event_list_add_filter(struct event_list *list, const char *filter)
{
	bool is_applied = false;

	for (size_t i = list->last_parse_start; i < list->count; i++) {
		struct event_request *request = list->items[i];

		if (request->attribute.type != PERF_TYPE_TRACEPOINT)
			continue;
		AUTO_FREE char *earlier = request->filter;

		request->filter =
			earlier ? format_string("(%s) && (%s)", earlier, filter) : copy_string(filter);
		is_applied = true;
	}
	return is_applied ? NULL : error_usage("it must follow an -e that names a tracepoint");
}

struct error *event_list_option(void *list, const char *value)
{
	return event_list_parse(list, value);
}

struct error *event_list_filter_option(void *list, const char *value)
{
	return event_list_add_filter(list, value);
}

#include "analysis/event_statistics.h"

void event_statistics_add(struct event_statistics *by_event, const struct item *item)
{
	if (item_is_sample(item))
		by_event[item->event->index].samples++;
	else if (item->record->type == PERF_RECORD_LOST_SAMPLES)
		by_event[item->event->index].lost_samples += lost_record_count(item->record);
}

static struct error *commit(void *context, struct item *item, UNUSED struct buffer *output)
{
	event_statistics_add(context, item);
	return NULL;
}

struct consumer event_statistics_consumer(struct event_statistics *by_event)
{
	return (struct consumer){
		.context = by_event,
		.record_types = { [PERF_RECORD_LOST_SAMPLES] = true },
		.commit = commit,
	};
}

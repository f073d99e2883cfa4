#include <inttypes.h>

#include "base/escape.h"
#include "output/cluster/rank_table.h"

static void add_string(struct buffer *out, const char *key, const char *text)
{
	buffer_printf(out, "\"%s\":%s", key, text ? "\"" : "null");
	if (text) {
		escape_json(out, text, strlen(text));
		buffer_add_char(out, '"');
	}
}

static void add_spread(struct buffer *out, const struct reduction *reduction,
		       const struct rank_spread *spread)
{
	const struct reduced_source *slowest = spread->slowest;

	buffer_printf(out,
		      "\"mean\":%.17g,\"deviation\":%.17g,\"minimum\":%" PRIu64 ",\"maximum\":%" PRIu64
		      ",\"slowest\":{\"rank\":",
		      spread->mean, spread->deviation, spread->least, spread->most);
	if (slowest->rank.number == NO_RANK)
		buffer_add_string(out, "null");
	else
		buffer_add_unsigned(out, slowest->rank.number, 0);
	buffer_printf(out, ",\"pid\":%" PRIu32 ",", slowest->pid);
	add_string(out, "host", reduction_string(reduction, slowest->host));
	buffer_add_char(out, '}');
}

void rank_table_begin_json(const struct reduction *reduction, struct buffer *out)
{
	AUTO_BUFFER missing = { 0 };

	buffer_printf(out,
		      "{\"version\":1,\"ranks\":%zu,\"missing_ranks\":%" PRIu64 ",\"lost_samples\":%" PRIu64
		      ",\"events\":[",
		      reduction->sources.count, reduction_list_missing_ranks(reduction, &missing),
		      reduction_lost(reduction));
}

void rank_table_add_json(const struct imbalance *imbalance, struct buffer *out)
{
	const struct reduction *reduction = imbalance->reduction;

	buffer_add_string(out, out->data[out->size - 1] == '[' ? "\n{" : ",\n{");
	add_string(out, "name", reduction_event_name(reduction, imbalance->event));
	buffer_printf(out, ",\"with_callees\":%s,\"all\":{", imbalance->with_callees ? "true" : "false");
	add_spread(out, reduction, &imbalance->all);
	buffer_add_string(out, "},\"functions\":[");
	VECTOR_FOR_EACH (function, &imbalance->functions) {
		buffer_add_string(out, function == imbalance->functions.items ? "\n{" : ",\n{");
		add_string(out, "name", function->name);
		buffer_add_char(out, ',');
		add_string(out, "binary", function->binary);
		buffer_add_char(out, ',');
		add_spread(out, reduction, function);
		buffer_add_char(out, '}');
	}
	buffer_add_string(out, "]}");
}

void rank_table_end_json(struct buffer *out)
{
	buffer_add_string(out, "]}\n");
}

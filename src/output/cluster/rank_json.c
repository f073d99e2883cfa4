#include "output/cluster/rank_table.h"

static void add_spread(struct json *json, const struct rank_spread *spread)
{
	const struct reduced_source *slowest = spread->slowest;

	json_double(json, "mean", spread->mean, 17);
	json_double(json, "deviation", spread->deviation, 17);
	json_unsigned(json, "minimum", spread->least);
	json_unsigned(json, "maximum", spread->most);
	json_open(json, "slowest", '{');
	json_unsigned_or_null(json, "rank", slowest->rank.number != NO_RANK, slowest->rank.number);
	json_unsigned(json, "pid", slowest->pid);
	json_text(json, "host", slowest->host);
	json_close(json, '}');
}

void rank_table_begin_json(const struct reduction *reduction, struct json *json)
{
	AUTO_BUFFER missing = { 0 };

	json_open(json, NULL, '{');
	json_unsigned(json, "version", 1);
	json_unsigned(json, "ranks", reduction->sources.count);
	json_unsigned(json, "missing_ranks", reduction_list_missing_ranks(reduction, &missing));
	json_unsigned(json, "lost_samples", reduction_lost(reduction));
	rank_parts_add_json(reduction, json);
	json_open(json, "events", '[');
}

void rank_table_add_json(const struct imbalance *imbalance, struct json *json)
{
	const struct reduction *reduction = imbalance->reduction;

	json->line_break = "\n";
	json_open(json, NULL, '{');
	json_text(json, "name", reduction_event_name(reduction, imbalance->event));
	json_bool(json, "with_callees", imbalance->with_callees);
	json_open(json, "all", '{');
	add_spread(json, &imbalance->all);
	json_close(json, '}');
	json_open(json, "functions", '[');
	VECTOR_FOR_EACH (function, &imbalance->functions) {
		json->line_break = "\n";
		json_open(json, NULL, '{');
		json_text(json, "name", function->name);
		json_text(json, "binary", function->binary);
		add_spread(json, function);
		json_close(json, '}');
	}
	json_close(json, ']');
	json_close(json, '}');
}

void rank_table_end_json(struct json *json)
{
	json_close(json, ']');
	json_close(json, '}');
	buffer_add_char(json->out, '\n');
}

#include "analysis/histogram/call_graph.h"

enum setting { STYLE, ORDER, KEY, VALUE, BRANCHES };

/* A word may be abbreviated, and then the first row that fits has it. */
static const struct word {
	const char *name;
	enum setting setting;
	int value;
} words[] = {
	{ "none", STYLE, CALL_GRAPH_NONE },	  { "graph", STYLE, CALL_GRAPH_TREE },
	{ "flat", STYLE, CALL_GRAPH_FLAT },	  { "fractal", STYLE, CALL_GRAPH_FRACTAL },
	{ "folded", STYLE, CALL_GRAPH_FOLDED },	  { "caller", ORDER, CALLER_FIRST },
	{ "callee", ORDER, CALLEE_FIRST },	  { "function", KEY, CALLS_BY_FUNCTION },
	{ "address", KEY, CALLS_BY_ADDRESS },	  { "srcline", KEY, CALLS_BY_SOURCE_LINE },
	{ "percent", VALUE, CALL_VALUE_PERCENT }, { "period", VALUE, CALL_VALUE_PERIOD },
	{ "count", VALUE, CALL_VALUE_COUNT },	  { "branch", BRANCHES, true },
};

static void apply(struct call_graph_options *options, const struct word *word)
{
	switch (word->setting) {
	case STYLE:
		options->style = (enum call_graph_style)word->value;
		break;
	case ORDER:
		options->order = (enum call_order)word->value;
		options->has_order = true;
		break;
	case KEY:
		options->key = (enum call_graph_key)word->value;
		break;
	case VALUE:
		options->value = (enum call_graph_value)word->value;
		break;
	case BRANCHES:
		options->has_branches = true;
		break;
	}
}

static struct error *parse_word(struct call_graph_options *options, const char *typed)
{
	AUTO_STRING_LIST names = { 0 };

	for (size_t i = 0; i < COUNT_OF(words); i++) {
		if (text_starts_with(words[i].name, typed)) {
			apply(options, &words[i]);
			return NULL;
		}
		string_list_add(&names, words[i].name);
	}
	return error_suggest(error_usage("unknown call graph setting '%s'", typed), typed, &names);
}

struct error *call_graph_options_parse(struct call_graph_options *options, const char *text)
{
	AUTO_STRING_LIST parts = { 0 };
	bool has_threshold = false;
	double number;

	string_list_split(&parts, text, ",");
	VECTOR_FOR_EACH (part, &parts) {
		if (!text_to_double(*part, &number)) {
			TRY(parse_word(options, *part));
		} else if (!has_threshold) {
			if (!(number >= 0 && number <= 100))
				return error_usage("the threshold %s is not between 0 and 100", *part);
			options->threshold = number;
			has_threshold = true;
		} else if (!text_to_unsigned(*part, 10, &options->print_limit)) {
			return error_usage("the print limit %s is not a whole number", *part);
		}
	}
	return NULL;
}

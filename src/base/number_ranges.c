#include "base/number_ranges.h"

#include "base/text.h"

struct error *number_ranges_parse(struct number_ranges *ranges, const char *text)
{
	AUTO_STRING_LIST parts = { 0 };

	string_list_split(&parts, text, ",");
	VECTOR_FOR_EACH (part, &parts) {
		char *dash = strchr(*part, '-');
		uint64_t first, last;

		if (dash)
			*dash = '\0';
		if (!text_to_unsigned(*part, 10, &first) ||
		    !text_to_unsigned(dash ? dash + 1 : *part, 10, &last) || last < first || last > INT32_MAX)
			return error_usage("'%s' is not a list of numbers such as 0,2-5", text);
		VECTOR_PUSH(ranges, (struct number_range){ (uint32_t)first, (uint32_t)last });
	}
	return NULL;
}

bool number_ranges_contain(const struct number_ranges *ranges, uint32_t number)
{
	VECTOR_FOR_EACH (range, ranges)
		if (number >= range->first && number <= range->last)
			return true;
	return false;
}

void number_ranges_deinit(struct number_ranges *ranges)
{
	VECTOR_DEINIT(ranges);
}

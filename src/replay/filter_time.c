/* The two forms of --time. */

#include <math.h>

#include "base/clock.h"
#include "replay/filter.h"

/* Digits are taken one by one: a double would lose nanoseconds. */
static bool parse_seconds(const char *text, uint64_t *out)
{
	size_t whole_length = strcspn(text, ".");
	AUTO_FREE char *whole = copy_string_part(text, whole_length);
	const char *fraction = text[whole_length] ? text + whole_length + 1 : "";
	uint64_t seconds = 0;

	if ((*whole && !text_to_unsigned(whole, 10, &seconds)) ||
	    seconds >= UINT64_MAX / NANOSECONDS_PER_SECOND || strlen(fraction) > 9 ||
	    fraction[strspn(fraction, "0123456789")])
		return false;
	*out = seconds * NANOSECONDS_PER_SECOND;
	for (uint64_t unit = NANOSECONDS_PER_SECOND / 10; *fraction; unit /= 10)
		*out += unit * (uint64_t)(*fraction++ - '0');
	return true;
}

static struct error *add_seconds(struct filter *filter, char *text)
{
	struct time_range range;
	const char *first = strsep(&text, ",");

	if (!parse_seconds(first, &range.first) || !parse_seconds(text ? text : "", &range.last))
		return error_usage(
			"write START,STOP in seconds, with at most 9 decimals; either may be left out");
	if (!range.last)
		range.last = UINT64_MAX;
	if (range.last < range.first)
		return error_usage("it stops before it starts");
	VECTOR_PUSH(&filter->times, range);
	return NULL;
}

static bool parse_share(const char *text, double *out, const char **rest)
{
	char *end;

	*out = strtod(text, &end) / 100;
	*rest = end + (*end == '%');
	return end != text && *end == '%';
}

static bool parse_shares(const char *text, double *from, double *to)
{
	uint64_t slice = 1;
	double size;

	if (!parse_share(text, &size, &text))
		return false;
	if (*text == '-') {
		*from = size;
		return parse_share(text + 1, to, &text) && !*text;
	}
	if (*text && (*text != '/' || !text_to_unsigned(text + 1, 10, &slice) || !slice))
		return false;
	*from = size * (double)(slice - 1);
	*to = size * (double)slice;
	return true;
}

static struct error *add_shares(struct filter *filter, const char *text, const struct recording *recording)
{
	uint64_t first = recording->features.first_sample_time, last = recording->features.last_sample_time;
	double from, to;

	if (!parse_shares(text, &from, &to) || !(from >= 0 && from <= to && to <= 1 + 1e-9))
		return error_usage(
			"write shares of the run as 10%%/2 (its second tenth) or 10%%-20%%, within 0%% to 100%%");
	if (!last || last < first)
		return error_create(
			"%s does not say when its first and last samples were; give START,STOP in seconds",
			recording->name);
	double length = (double)(last - first);
	struct time_range range = { first + (uint64_t)fmin(round(from * length), 0x1p63),
				    first + (uint64_t)fmin(round(to * length), 0x1p63) };

	/* Neighbouring shares have no sample in common. */
	if (range.last > range.first && range.last != last)
		range.last--;
	VECTOR_PUSH(&filter->times, range);
	return NULL;
}

struct error *filter_add_times(struct filter *filter, const char *text, const struct recording *recording)
{
	bool is_shares = strchr(text, '%');
	AUTO_STRING_LIST parts = { 0 };

	string_list_split(&parts, text, is_shares ? ", " : " ");
	VECTOR_FOR_EACH (part, &parts)
		TRY(error_prefix(is_shares ? add_shares(filter, *part, recording) :
					     add_seconds(filter, *part),
				 "--time %s", text));
	return NULL;
}

#include "base/quantity.h"

#include "base/text.h"

struct unit {
	const char *name;
	double factor;
};

static const struct unit size_units[] = {
	{ "B", 1 }, { "K", 0x1p10 }, { "k", 0x1p10 }, { "M", 0x1p20 }, { "G", 0x1p30 }, { 0 },
};

static const struct unit time_units[] = {
	{ "ns", 1 },   { "us", 1e3 },	{ "ms", 1e6 },	  { "s", 1e9 },
	{ "m", 60e9 }, { "h", 3600e9 }, { "d", 86400e9 }, { 0 },
};

static bool parse(const char *text, const struct unit *units, uint64_t *out)
{
	AUTO_FREE char *digits = copy_string_part(text, strspn(text, "0123456789."));
	double number;

	if (!text_to_double(digits, &number))
		return false;
	for (const struct unit *unit = units; unit->name; unit++) {
		if (text_equal(text + strlen(digits), unit->name) && number * unit->factor < 0x1p62) {
			*out = (uint64_t)(number * unit->factor + 0.5);
			return true;
		}
	}
	return false;
}

bool size_parse(const char *text, uint64_t *bytes)
{
	return parse(text, size_units, bytes);
}

bool duration_parse(const char *text, uint64_t *nanoseconds)
{
	return parse(text, time_units, nanoseconds);
}

void buffer_add_size(struct buffer *out, uint64_t bytes)
{
	static const char *const units[] = { "B", "KiB", "MiB", "GiB", "TiB" };
	double amount = (double)bytes;
	size_t unit = 0;

	for (; amount >= 1024 && unit + 1 < COUNT_OF(units); unit++)
		amount /= 1024;
	buffer_printf(out, "%.*f %s", !unit ? 0 : amount < 100 ? 2 : 1, amount, units[unit]);
}

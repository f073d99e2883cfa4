#include "events/tables/convert.h"

#include <ctype.h>
#include <math.h>
#include <strings.h>

#include "base/text.h"

struct renaming {
	const char *from, *to;
};

/* A member that holds a number, and the term of the PMU's format that takes it. */
static const struct renaming number_terms[] = {
	{ "UMask", "umask" },		{ "CounterMask", "cmask" },	  { "Invert", "inv" },
	{ "EdgeDetect", "edge" },	{ "AnyThread", "any" },		  { "PortMask", "ch_mask" },
	{ "FCMask", "fc_mask" },	{ "NodeType", "type" },		  { "RdWrMask", "rdwrmask" },
	{ "EnAllCores", "enallcores" }, { "SliceId", "sliceid" },	  { "EnAllSlices", "enallslices" },
	{ "ThreadMask", "threadmask" }, { "SampleAfterValue", "period" },
};

/* Units whose PMU is not simply named after them. */
static const struct renaming unit_pmus[] = {
	{ "CBO", "cbox" },	   { "SBO", "sbox" },	     { "QPI LL", "qpi" },
	{ "UPI LL", "upi" },	   { "iMPH-U", "arb" },	     { "L3PMC", "amd_l3" },
	{ "DFPMC", "amd_df" },	   { "UMCPMC", "amd_umc" },  { "CPU-M-CF", "cpum_cf" },
	{ "CPU-M-SF", "cpum_sf" }, { "PAI-EXT", "pai_ext" }, { "PAI-CRYPTO", "pai_crypto" },
};

/* Intel lists these without a code. The kernel puts them on their fixed counters by these. */
static const struct renaming fixed_events[] = {
	{ "INST_RETIRED.ANY", "event=0xc0" },
	{ "CPU_CLK_UNHALTED.THREAD", "event=0x3c" },
	{ "CPU_CLK_UNHALTED.THREAD_ANY", "event=0x3c" },
	{ "CPU_CLK_UNHALTED.CORE", "event=0x3c" },
	{ "CPU_CLK_UNHALTED.REF", "event=0,umask=0x3" },
};

static const char *find_renaming(const struct renaming *table, size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++)
		if (strcasecmp(table[i].from, name) == 0)
			return table[i].to;
	return NULL;
}

struct error *table_read_number(const json_t *source, const char *key, uint64_t *out)
{
	const json_t *member = json_object_get(source, key);
	const char *text = json_string_value(member);

	*out = (uint64_t)json_integer_value(member);
	if (!member || json_is_integer(member) || (text && !*text))
		return NULL;
	AUTO_FREE char *first = text ? copy_string_part(text, strcspn(text, ", ")) : NULL;

	if (!first || !text_to_unsigned(first, strpbrk(first, "xX") ? 16 : 10, out))
		return error_create("%s is not a number", key);
	return NULL;
}

static void add_term(struct buffer *terms, const char *name, uint64_t value)
{
	buffer_printf(terms, "%s%s=%#llx", terms->size ? "," : "", name, (unsigned long long)value);
}

static struct error *add_code(const json_t *source, struct buffer *terms, bool *has_unit_mask)
{
	const char *fixed =
		find_renaming(fixed_events, COUNT_OF(fixed_events), json_text(source, "EventName"));
	uint64_t code, extension;

	if (json_object_get(source, "ConfigCode") || json_object_get(source, "EventidCode")) {
		bool is_config = json_object_get(source, "ConfigCode");

		TRY(table_read_number(source, is_config ? "ConfigCode" : "EventidCode", &code));
		add_term(terms, is_config ? "config" : "eventid", code);
		return NULL;
	}
	TRY(table_read_number(source, "EventCode", &code) ?: table_read_number(source, "ExtSel", &extension));
	*has_unit_mask = fixed && !code;
	if (*has_unit_mask)
		buffer_add_string(terms, fixed);
	else
		add_term(terms, "event", code | extension << 8);
	return NULL;
}

static struct error *add_extra_register(const json_t *source, struct buffer *terms)
{
	uint64_t index, value;

	TRY(table_read_number(source, "MSRIndex", &index) ?: table_read_number(source, "MSRValue", &value));
	const char *term = index == 0x1a6 || index == 0x1a7 ? "offcore_rsp" :
			   index == 0x3f6		    ? "ldlat" :
			   index == 0x3f7		    ? "frontend" :
							      "config1";

	if (index && value)
		add_term(terms, term, value);
	return NULL;
}

static struct error *encode(const json_t *source, struct buffer *terms)
{
	const char *filter = json_text(source, "Filter");
	bool has_unit_mask = false;
	uint64_t value, mask_extension;

	TRY(add_code(source, terms, &has_unit_mask));
	TRY(table_read_number(source, "UMaskExt", &mask_extension));
	for (size_t i = has_unit_mask; i < COUNT_OF(number_terms); i++) {
		TRY(table_read_number(source, number_terms[i].from, &value));
		value |= i == 0 ? mask_extension << 8 : 0;
		if (value)
			add_term(terms, number_terms[i].to, value);
	}
	if (filter && strchr(filter, '='))
		buffer_printf(terms, ",%s", filter);
	return add_extra_register(source, terms);
}

char *table_lower_case(const char *text)
{
	char *lower = copy_string(text);

	for (char *letter = lower; *letter; letter++)
		*letter = (char)tolower((unsigned char)*letter);
	return lower;
}

static void set_text(json_t *entry, const char *key, const char *text)
{
	if (text && *text)
		json_object_set_new(entry, key, json_string(text));
}

static void set_lower_case(json_t *entry, const char *key, const char *text)
{
	AUTO_FREE char *lower = table_lower_case(text);

	set_text(entry, key, lower);
}

static void set_scope(json_t *entry, const json_t *source)
{
	const char *unit = json_text(source, "Unit");

	set_text(entry, "identifier", json_text(source, "Compat"));
	if (!unit || text_equal(unit, "cpu") || text_equal(unit, "core"))
		return;
	/* "hisi_sccl,ddrc" stands for hisi_sccl1_ddrc0 and its like. */
	const char *comma = strchr(unit, ',');
	AUTO_FREE char *pattern =
		comma ? format_string("%.*s*%s*", (int)(comma - unit), unit, comma + 1) : NULL;

	set_lower_case(entry, "pmu", pattern ?: find_renaming(unit_pmus, COUNT_OF(unit_pmus), unit) ?: unit);
}

/* Takes text such as "6.1e-5MiB". */
static struct error *set_scale(json_t *entry, const char *text)
{
	char *unit;

	if (!text)
		return NULL;
	double scale = strtod(text, &unit);

	if (unit == text || !isfinite(scale) || scale <= 0)
		return error_create("ScaleUnit does not start with a positive number");
	json_object_set_new(entry, "scale", json_real(scale));
	set_text(entry, "unit", unit);
	return NULL;
}

static struct error *convert_event(const json_t *source, const char *topic, json_t *entry)
{
	AUTO_BUFFER terms = { 0 };
	uint64_t is_deprecated;

	TRY(encode(source, &terms) ?: table_read_number(source, "Deprecated", &is_deprecated));
	set_lower_case(entry, "name", json_text(source, "EventName"));
	set_text(entry, "terms", buffer_string(&terms));
	set_text(entry, "topic", topic);
	if (is_deprecated)
		json_object_set_new(entry, "deprecated", json_true());
	return NULL;
}

static struct error *convert_metric(const json_t *source, json_t *entry)
{
	const char *formula = json_text(source, "MetricExpr");

	if (!formula || !*formula)
		return error_create("it has no MetricExpr");
	set_text(entry, "name", json_text(source, "MetricName"));
	set_text(entry, "formula", formula);
	set_text(entry, "groups", json_text(source, "MetricGroup"));
	if (json_text(source, "MetricConstraint"))
		json_object_set_new(entry, "forbids_group", json_true());
	return NULL;
}

static struct error *convert(const json_t *source, const char *topic, bool is_metric, json_t *entries)
{
	const char *brief = json_text(source, "BriefDescription"),
		   *full = json_text(source, "PublicDescription");
	json_t *entry = json_object();

	json_array_append_new(entries, entry);
	set_scope(entry, source);
	set_text(entry, "description", brief ?: full);
	if (brief && full && !text_equal(brief, full))
		set_text(entry, "long_description", full);
	TRY(set_scale(entry, json_text(source, "ScaleUnit")));
	return is_metric ? convert_metric(source, entry) : convert_event(source, topic, entry);
}

struct error *table_entry_convert(const json_t *source, const char *topic, json_t *entries)
{
	const char *event = json_text(source, "EventName"), *metric = json_text(source, "MetricName");

	if (event)
		TRY(error_prefix(convert(source, topic, false, entries), "event %s", event));
	return metric ? error_prefix(convert(source, topic, true, entries), "metric %s", metric) : NULL;
}

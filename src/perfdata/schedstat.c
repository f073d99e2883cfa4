#include "perfdata/schedstat.h"

#include <ctype.h>

#include "perfdata/record_stream.h"
#include "perfdata/write/sections.h"

enum { RECORD_SCHEDSTAT_CPU = 85, RECORD_SCHEDSTAT_DOMAIN = 86, NARROW_CPU_VALUES = 6 };

void schedstat_deinit(struct schedstat *stats)
{
	VECTOR_DEINIT(&stats->lines);
	arena_deinit(&stats->strings);
}

static struct error *check_version(uint64_t version)
{
	if (version >= 15 && version <= 17)
		return NULL;
	return error_create("the counters are of version %llu, and brisk knows 15 to 17",
			    (unsigned long long)version);
}

static size_t value_count(const struct schedstat *stats, const struct schedstat_line *line)
{
	return line->domain == NO_DOMAIN ? SCHEDSTAT_CPU_VALUES :
	       stats->version < 17	 ? 36 :
					   SCHEDSTAT_MOST_VALUES;
}

/* The kernel has most of them in 32 bits, and so they wrap. */
static bool is_wide(const struct schedstat_line *line, size_t index)
{
	return line->domain == NO_DOMAIN && index >= NARROW_CPU_VALUES;
}

static struct error *add_line(struct schedstat *stats, const struct schedstat_line *line)
{
	if (line->domain != NO_DOMAIN && (!stats->lines.count || VECTOR_LAST(&stats->lines).cpu != line->cpu))
		return error_create("a domain does not follow its CPU");
	if (stats->lines.count == SCHEDSTAT_MOST_LINES)
		return error_create("there are more than %d CPUs and domains", SCHEDSTAT_MOST_LINES);
	VECTOR_PUSH(&stats->lines, *line);
	return NULL;
}

/* Text */

/* "0-1,4" for the hexadecimal "00,00000013". */
static const char *list_of_mask(struct arena *arena, const char *mask)
{
	CLEANUP(number_ranges_deinit) struct number_ranges cpus = { 0 };
	AUTO_BUFFER text = { 0 };
	uint32_t cpu = 0;

	for (const char *next = mask + strlen(mask); next-- > mask;) {
		unsigned long bits = strtoul((char[]){ *next, 0 }, NULL, 16);

		for (int bit = 0; bit < 4 && isxdigit((unsigned char)*next); bit++, cpu++) {
			if (bits >> bit & 1 && cpus.count && VECTOR_LAST(&cpus).last + 1 == cpu)
				VECTOR_LAST(&cpus).last = cpu;
			else if (bits >> bit & 1)
				VECTOR_PUSH(&cpus, (struct number_range){ cpu, cpu });
		}
	}
	VECTOR_FOR_EACH (range, &cpus)
		buffer_printf(&text, range->first == range->last ? "%s%u" : "%s%u-%u", text.size ? "," : "",
			      range->first, range->last);
	return arena_copy_string(arena, buffer_string(&text));
}

static struct error *parse_counters(struct schedstat *stats, const struct string_list *words)
{
	bool is_cpu = text_starts_with(words->items[0], "cpu");
	size_t first = is_cpu ? 1 : stats->version < 17 ? 2 : 3;
	struct schedstat_line line = { stats->lines.count ? VECTOR_LAST(&stats->lines).cpu : 0, NO_DOMAIN };
	uint64_t number;

	TRY(check_version(stats->version));
	if (!text_to_unsigned(words->items[0] + strlen(is_cpu ? "cpu" : "domain"), 10, &number) ||
	    number > UINT16_MAX)
		return error_create("'%s' is no CPU or domain", words->items[0]);
	if (is_cpu)
		line.cpu = (uint32_t)number;
	else
		line.domain = (int)number;
	if (words->count != first + value_count(stats, &line))
		return error_create("%s does not have %zu counters", words->items[0],
				    value_count(stats, &line));
	for (size_t i = first; i < words->count; i++)
		if (!text_to_unsigned(words->items[i], 10, &line.values[i - first]))
			return error_create("'%s' is not a count", words->items[i]);
	if (!is_cpu) {
		line.name = first == 3 ? arena_copy_string(&stats->strings, words->items[1]) : NULL;
		line.mask = arena_copy_string(&stats->strings, words->items[first - 1]);
		line.cpus = list_of_mask(&stats->strings, line.mask);
	}
	return add_line(stats, &line);
}

struct error *schedstat_parse(struct schedstat *stats, const char *text)
{
	AUTO_STRING_LIST lines = { 0 };

	string_list_split(&lines, text, "\n");
	VECTOR_FOR_EACH (line, &lines) {
		AUTO_STRING_LIST words = { 0 };
		uint64_t number;

		string_list_split(&words, *line, " ");
		bool is_pair = words.count == 2 && text_to_unsigned(words.items[1], 10, &number);

		if (is_pair && text_equal(words.items[0], "version") && !stats->version) {
			TRY(check_version(number));
			stats->version = (unsigned)number;
		} else if (is_pair && text_equal(words.items[0], "timestamp")) {
			stats->jiffies = number;
		} else if (text_starts_with(*line, "cpu") || text_starts_with(*line, "domain")) {
			TRY(parse_counters(stats, &words));
		}
	}
	return stats->lines.count ? NULL : error_create("it has no counters");
}

/* Sums */

struct error *schedstat_keep_cpus(struct schedstat *stats, const struct number_ranges *cpus)
{
	size_t kept = 0;

	VECTOR_FOR_EACH (line, &stats->lines)
		if (!cpus->count || number_ranges_contain(cpus, line->cpu))
			stats->lines.items[kept++] = *line;
	stats->lines.count = kept;
	return kept ? NULL : error_create("none of the CPUs of -C has counters");
}

static bool have_same_lines(const struct schedstat *a, const struct schedstat *b)
{
	for (size_t i = 0; a->lines.count == b->lines.count && i < a->lines.count; i++)
		if (a->lines.items[i].cpu != b->lines.items[i].cpu ||
		    a->lines.items[i].domain != b->lines.items[i].domain)
			return false;
	return a->lines.count == b->lines.count && a->version == b->version;
}

struct error *schedstat_subtract(struct schedstat *later, const struct schedstat *earlier)
{
	if (!have_same_lines(later, earlier))
		return error_create(
			"the CPUs or their domains changed between the two readings; measure again");
	later->jiffies -= earlier->jiffies;
	for (size_t i = 0; i < later->lines.count; i++) {
		struct schedstat_line *line = &later->lines.items[i];

		for (size_t j = 0; j < SCHEDSTAT_MOST_VALUES; j++)
			line->values[j] = (line->values[j] - earlier->lines.items[i].values[j]) &
					  (is_wide(line, j) ? UINT64_MAX : UINT32_MAX);
	}
	return NULL;
}

/* Files */

static void put_reading(struct buffer *out, const struct schedstat *stats)
{
	VECTOR_FOR_EACH (line, &stats->lines) {
		bool is_cpu = line->domain == NO_DOMAIN;
		size_t start = record_begin(out, is_cpu ? RECORD_SCHEDSTAT_CPU : RECORD_SCHEDSTAT_DOMAIN, 0);

		put_u64(out, stats->jiffies);
		put_u32(out, line->cpu);
		put_u16(out, (uint16_t)stats->version);
		put_u16(out, is_cpu ? 0 : (uint16_t)line->domain);
		for (size_t i = 0; i < (is_cpu ? SCHEDSTAT_CPU_VALUES : SCHEDSTAT_MOST_VALUES); i++) {
			if (is_wide(line, i))
				put_u64(out, line->values[i]);
			else
				put_u32(out, (uint32_t)line->values[i]);
		}
		record_end(out, start);
	}
}

static uint32_t count_domains(const struct schedstat *stats, const struct schedstat_line *cpu)
{
	const struct schedstat_line *next = cpu + 1;

	while (next < stats->lines.items + stats->lines.count && next->domain != NO_DOMAIN)
		next++;
	return (uint32_t)(next - cpu - 1);
}

static void put_domains(struct buffer *out, const struct schedstat *stats)
{
	uint32_t most = 0;

	VECTOR_FOR_EACH (line, &stats->lines)
		most = MAXIMUM(most, (uint32_t)(line->domain + 1));
	put_u32(out, stats->version);
	put_u32(out, most);
	VECTOR_FOR_EACH (line, &stats->lines) {
		if (line->domain == NO_DOMAIN) {
			put_u32(out, line->cpu);
			put_u32(out, count_domains(stats, line));
			continue;
		}
		put_u32(out, (uint32_t)line->domain);
		if (line->name)
			section_put_string(out, line->name);
		section_put_string(out, line->mask);
		section_put_string(out, line->cpus);
	}
}

struct error *schedstat_write(struct writer *writer, const struct schedstat *earlier,
			      const struct schedstat *later)
{
	AUTO_BUFFER records = { 0 };

	put_reading(&records, earlier);
	put_reading(&records, later);
	TRY(writer_begin(writer, NULL, 0));
	TRY(writer_add_buffer(writer, &records));
	return writer_finish(writer);
}

void schedstat_describe_domains(struct writer *writer, const struct schedstat *stats)
{
	put_domains(writer_set_feature(writer, FEATURE_CPU_DOMAINS), stats);
}

struct readings {
	struct schedstat earlier, *later;
};

static struct error *take_record(void *context, const struct record *record)
{
	struct readings *readings = context;
	struct cursor cursor = cursor_over(record->body, record_body_size(record), false);
	struct schedstat_line line = { 0 };
	uint16_t version, domain;
	uint64_t jiffies;

	if (record->type != RECORD_SCHEDSTAT_CPU && record->type != RECORD_SCHEDSTAT_DOMAIN)
		return NULL;
	TRY(cursor_u64(&cursor, &jiffies) ?: cursor_u32(&cursor, &line.cpu));
	TRY(cursor_u16(&cursor, &version) ?: cursor_u16(&cursor, &domain));
	TRY(check_version(version));
	line.domain = record->type == RECORD_SCHEDSTAT_CPU ? NO_DOMAIN : domain;
	bool begins_again = line.domain == NO_DOMAIN && readings->earlier.lines.count &&
			    line.cpu <= VECTOR_LAST(&readings->earlier.lines).cpu;
	struct schedstat *stats =
		begins_again || readings->later->lines.count ? readings->later : &readings->earlier;

	stats->version = version;
	stats->jiffies = jiffies;
	for (size_t i = 0; i < value_count(stats, &line); i++)
		TRY(cursor_unsigned(&cursor, is_wide(&line, i) ? 8 : 4, &line.values[i]));
	return add_line(stats, &line);
}

/* The section may have more CPUs than the records. Both are in order. */
static struct error *read_domains(struct cursor cursor, struct schedstat *stats)
{
	struct schedstat_line *line = stats->lines.items, *end = line + stats->lines.count;
	uint32_t version, most, cpu, count, domain;

	TRY(cursor_u32(&cursor, &version) ?: cursor_u32(&cursor, &most));
	while (cursor_remaining(&cursor)) {
		TRY(cursor_u32(&cursor, &cpu) ?: cursor_u32(&cursor, &count));
		while (count--) {
			const char *name = NULL, *mask, *cpus;

			TRY(cursor_u32(&cursor, &domain) ?:
				    version >= 17	 ? feature_string_read(&cursor, &name) :
							   NULL);
			TRY(feature_string_read(&cursor, &mask) ?: feature_string_read(&cursor, &cpus));
			while (line < end &&
			       (line->cpu < cpu || (line->cpu == cpu && line->domain < (int64_t)domain)))
				line++;
			if (line == end || line->cpu != cpu || line->domain != (int64_t)domain)
				continue;
			line->name = name ? arena_copy_string(&stats->strings, name) : NULL;
			line->cpus = arena_copy_string(&stats->strings, cpus);
		}
	}
	return NULL;
}

static struct error *read_both(struct recording *recording, struct readings *readings)
{
	TRY(recording_for_each_record(recording, take_record, readings));
	if (!readings->later->lines.count)
		return error_create("it lacks its second reading; record again");
	TRY(schedstat_subtract(readings->later, &readings->earlier));
	return read_domains(features_cursor(&recording->features, FEATURE_CPU_DOMAINS), readings->later);
}

struct error *schedstat_read(struct recording *recording, struct schedstat *out)
{
	struct readings readings = { .later = out };

	if (!recording->features.present[FEATURE_CPU_DOMAINS])
		return error_create(
			"%s has no counters of the scheduler; 'brisk sched stats record' stores them",
			recording->name);
	if (recording->is_foreign_order)
		return error_create(
			"%s is in the other byte order; report it on the machine that recorded it",
			recording->name);
	struct error *error = read_both(recording, &readings);

	schedstat_deinit(&readings.earlier);
	return error_prefix(error, "%s", recording->name);
}

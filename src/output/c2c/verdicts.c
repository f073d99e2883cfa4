/* What to make of the tables, in plain words. */
#include <inttypes.h>

#include "analysis/annotate/objdump.h"
#include "analysis/histogram/source_keys.h"
#include "base/table.h"
#include "output/c2c/parts.h"

enum { MOST_LINES = 10, MOST_THREADS = 3, LONGEST_INSTRUCTION = 16 };

static const char *const advice[SHARING_KIND_LIMIT] = {
	[SHARING_FALSE] =
		"Threads write beside each other's data. Give what each writes a cache line of its own.",
	[SHARING_TRUE] =
		"Threads use the same data, so padding will not help. Share less, or write less often.",
	[SHARING_MIXED] = "Some of the data is used in common. Move the rest to other cache lines.",
	[SHARING_UNCLEAR] =
		"No other thread was seen to write here. Record all threads, with stores and for longer.",
};

struct error *place_add_instruction(const struct profile_frame *place, const struct listing_options *options,
				    struct buffer *out)
{
	CLEANUP(objdump_output_deinit) struct objdump_output output = { 0 };
	struct code_range range;

	if (!place->symbol || error_discard(code_range_of(place->binary, place->symbol, &range)))
		return NULL;
	range.start += place->offset - range.offset;
	range.offset = place->offset;
	range.end = MINIMUM(range.end, range.start + LONGEST_INSTRUCTION);
	TRY(objdump_run(&range, 1, options, &output));
	if (output.lines.count)
		buffer_add_string(out, output.lines.items[0].text);
	return NULL;
}

static void add_threads(const struct line_field *field, const struct profile *profile, struct buffer *out)
{
	for (size_t i = 0; i < MINIMUM(field->threads.count, MOST_THREADS); i++) {
		const struct profile_thread *thread = &profile->threads.items[field->threads.items[i]];

		buffer_printf(out, "%s%d:%s", i ? ", " : "", thread->tid, thread->last_comm ?: "");
	}
	if (field->threads.count > MOST_THREADS)
		buffer_printf(out, " and %zu more", field->threads.count - MOST_THREADS);
}

static struct error *add_code(const struct profile_frame *place, const struct sharing_style *style,
			      struct buffer *out)
{
	AUTO_BUFFER source = { 0 }, instruction = { 0 };

	frame_describe(place, !place->name, out);
	if (!style->hides_source && place_source_line(place, false, &source))
		buffer_printf(out, " at %s", buffer_string(&source));
	if (style->disassembly)
		TRY(place_add_instruction(place, style->disassembly, &instruction));
	if (instruction.size)
		buffer_printf(out, ": %s", buffer_string(&instruction));
	return NULL;
}

static struct error *add_field(struct text_table *table, const struct line_field *field,
			       const struct profile *profile, const struct sharing_style *style)
{
	AUTO_BUFFER threads = { 0 }, code = { 0 };
	struct error *error = add_code(field->code, style, &code);

	add_threads(field, profile, &threads);
	text_table_add(table, "0x%" PRIx32, field->offset);
	text_table_add(table, "%" PRIu64, field->accesses);
	text_table_add(table, "%" PRIu64, field->writes);
	text_table_add(table, "%" PRIu64, field->contended);
	if (field->variable && field->distance)
		text_table_add(table, "%s+0x%" PRIx64, field->variable, field->distance);
	else
		text_table_add(table, "%s", field->variable ?: "-");
	text_table_add(table, "%s", buffer_string(&threads));
	text_table_add(table, "%s", buffer_string(&code));
	return error;
}

static struct error *add_line(const struct sharing *sharing, size_t index, const struct sharing_style *style,
			      struct buffer *out)
{
	static const char *const texts[] = { "Variable", "Threads", "Code" };
	const struct cache_line *line = sharing->lines.items[index];
	struct text_table table = { 0 };
	struct error *error = NULL;
	AUTO_LINE_VERDICT verdict;

	line_verdict_init(&verdict, line, sharing->profile);
	buffer_printf(out, "\n  Line %zu at 0x%" PRIx64 ", with %.1f%% of the contended loads: %s\n  %s\n",
		      index, line->address,
		      percent_of(line->contended, access_counts_sum(&sharing->all, sharing->options.ranking)),
		      sharing_kind_name(verdict.kind), advice[verdict.kind]);
	text_table_add_titles(&table, "Offset,Samples,Writes,Contended");
	for (size_t i = 0; i < COUNT_OF(texts); i++) {
		text_table_add_title(&table, texts[i]);
		text_table_align_left(&table);
	}
	VECTOR_FOR_EACH (field, &verdict.fields)
		error = error ?: add_field(&table, field, sharing->profile, style);
	text_table_finish(&table, "  ", out);
	return error;
}

static void add_overview(const struct sharing *sharing, size_t count, struct buffer *out)
{
	uint64_t total = access_counts_sum(&sharing->all, sharing->options.ranking);
	struct tally kinds[SHARING_KIND_LIMIT] = { 0 };
	struct text_table table = { 0 };

	for (size_t i = 0; i < count; i++) {
		AUTO_LINE_VERDICT verdict;

		line_verdict_init(&verdict, sharing->lines.items[i], sharing->profile);
		tally_add(&kinds[verdict.kind], (struct tally){ 1, sharing->lines.items[i]->contended });
	}
	text_table_add_title(&table, "Verdict");
	text_table_align_left(&table);
	text_table_add_titles(&table, "Lines,Contended loads,Share");
	for (enum sharing_kind kind = 0; kind < SHARING_KIND_LIMIT; kind++) {
		text_table_add(&table, "%s", sharing_kind_name(kind));
		text_table_add(&table, "%" PRIu64, kinds[kind].samples);
		text_table_add(&table, "%" PRIu64, kinds[kind].weight);
		text_table_add(&table, "%.1f%%", percent_of(kinds[kind].weight, total));
	}
	text_table_finish(&table, "  ", out);
}

static const char *explain_absence(const struct sharing *sharing)
{
	if (access_counts_sum(&sharing->all, sharing->options.ranking))
		return "The contention is spread thinly over many lines; --show-all lists them.";
	if (sharing->shared_line_count)
		return "No line is contended by this measure, but some are by another; choose that with --display.";
	if (!access_counts_sum(&sharing->all, TRAITS_FROM_MEMORY))
		return "No sample says where a load's data came from, so nothing is known about sharing.";
	return "No sampled load took its line from another core, so there is no sign of false sharing.";
}

struct error *sharing_add_verdicts(const struct sharing *sharing, const struct sharing_style *style,
				   struct buffer *out)
{
	size_t count = 0;

	while (count < sharing->lines.count && sharing->lines.items[count]->contended)
		count++;
	size_t shown = sharing->options.shows_all ? count : MINIMUM(count, MOST_LINES);

	sharing_add_heading(out, "             False Sharing Verdict");
	if (!shown) {
		buffer_printf(out, "  %s\n", explain_absence(sharing));
		return NULL;
	}
	add_overview(sharing, count, out);
	for (size_t i = 0; i < shown; i++)
		TRY(add_line(sharing, i, style, out));
	if (shown < count)
		buffer_printf(out, "\n  --show-all or --json gives the other %zu.\n", count - shown);
	return NULL;
}

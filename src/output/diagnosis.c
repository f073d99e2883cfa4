#include "output/diagnosis.h"

#include <inttypes.h>

#include "analysis/findings.h"
#include "base/escape.h"

static void add_line(struct buffer *out, const char *text)
{
	escape_terminal(out, text, strlen(text));
	buffer_add_char(out, '\n');
}

static void add_count(struct buffer *out, uint64_t count, uint64_t total, const char *label)
{
	if (count)
		buffer_printf(out, "%12" PRIu64 " %6.1f%%  %s\n", count,
			      100.0 * (double)count / (double)total, label);
}

static void print_stacks(struct buffer *out, const struct quality *quality)
{
	static const char *const ends[STACK_END_COUNT] = {
		[STACK_COMPLETE] = "unwound to the start of the program or thread",
		[STACK_TOO_DEEP] = "unwound as far as --max-stack",
		[STACK_CUT_SHORT] = "cut short at the end of the copied stack",
		[STACK_NOT_COPIED] = "ended where the stack was not copied",
		[STACK_NO_FILE] = "ended in a binary whose file cannot be had",
		[STACK_NO_RULE] = "ended in code without unwind tables",
		[STACK_BROKEN] = "ended where the unwind tables lead to no caller",
		[STACK_UNFINISHED] = "unwound while recording, but not to the start",
		[STACK_FOREIGN] = "of an architecture that cannot be unwound",
		[STACK_ABSENT] = "with no user stack to unwind",
		[STACK_ELSEWHERE] = "ended where the stack goes on in other memory",
		[STACK_CHAIN_LIMIT] = "ended at the kernel's limit on call chains",
	};
	uint64_t rest = quality->samples - quality->chains;

	buffer_add_string(out, "\nStacks\n");
	for (size_t end = 0; end < STACK_END_COUNT; end++) {
		add_count(out, quality->stack_ends[end], quality->samples, ends[end]);
		rest -= quality->stack_ends[end];
	}
	add_count(out, quality->chains - quality->broken_chains, quality->samples,
		  "call chains with no sign of a missing caller");
	add_count(out, quality->broken_chains, quality->samples,
		  "call chains through code without frame pointers");
	add_count(out, rest, quality->samples, "with no user call chain to check");
}

static uint64_t count_early_ends(const struct binary_quality *row)
{
	uint64_t count = 0;

	for (size_t end = STACK_CUT_SHORT; end < STACK_END_COUNT; end++)
		count += end == STACK_ABSENT ? 0 : row->stack_ends[end];
	return count;
}

static int compare_rows(const void *first, const void *second)
{
	const struct binary_quality *a = first, *b = second;

	return a->samples != b->samples ? COMPARE(b->samples, a->samples) :
					  COMPARE(binary_number(a->binary), binary_number(b->binary));
}

static void print_binaries(struct buffer *out, const struct quality *quality)
{
	static const char *const states[] = {
		[BINARY_IS_FINE] = "found",	     [BINARY_IS_STRIPPED] = "stripped",
		[BINARY_IS_MISSING] = "missing",     [BINARY_IS_UNREADABLE] = "unreadable",
		[BINARY_HAS_CHANGED] = "changed",    [BINARY_ADDRESSES_ARE_HIDDEN] = "hidden",
		[BINARY_IS_AMBIGUOUS] = "ambiguous",
	};
	VECTOR(struct binary_quality) rows = { 0 };

	VECTOR_FOR_EACH (row, &quality->binaries) {
		if (row->samples || row->unnamed_callers || row->without_frame_pointers ||
		    count_early_ends(row))
			VECTOR_PUSH(&rows, *row);
	}
	VECTOR_SORT(&rows, compare_rows);
	buffer_printf(out, "\nBinaries (in samples)\n%12s %10s %14s %10s %10s  %-10s  %s\n", "Taken in it",
		      "No name", "Unnamed caller", "No frame", "Stack ends", "Symbols", "Binary");
	VECTOR_FOR_EACH (row, &rows) {
		buffer_printf(
			out, "%12" PRIu64 " %10" PRIu64 " %14" PRIu64 " %10" PRIu64 " %10" PRIu64 "  %-10s  ",
			row->samples, row->unnamed, row->unnamed_callers, row->without_frame_pointers,
			count_early_ends(row), states[binary_problem(row->binary)]);
		add_line(out, binary_name(row->binary));
	}
	VECTOR_DEINIT(&rows);
}

void diagnosis_print(struct buffer *out, const struct recording *recording, const struct replay *replay)
{
	const struct quality *quality = replay_quality(replay);
	AUTO_FINDINGS findings = { 0 };

	buffer_printf(out, "%" PRIu64 " samples in ", quality->samples);
	add_line(out, recording->name);
	if (quality->samples) {
		buffer_add_string(
			out,
			"Here all samples count alike. A table of `brisk report` has one event, and weighs by period.\n");
		print_stacks(out, quality);
		print_binaries(out, quality);
	}
	findings_collect(&findings, recording, replay);
	buffer_add_string(out, findings.count ? "\nWhat is missing\n" : "\nNothing is missing.\n");
	VECTOR_FOR_EACH (finding, &findings) {
		buffer_add_string(out, "  - ");
		add_line(out, finding->text);
	}
}

#include "output/report/block_text.h"

#include <inttypes.h>

#include "base/table.h"
#include "symbols/source.h"

static double mean_cycles(const struct code_block *block)
{
	return (double)block->cycles / (double)block->runs;
}

static char *describe_place(const struct code_block *block, uint64_t offset)
{
	struct source_frame source = binary_source_at(block->binary, offset, 0);

	if (source.file)
		return format_string("%s:%" PRIu32, path_base_name(source.file), source.line);
	if (block->symbol)
		return format_string("%s+%" PRIu64, block->name, offset - block->symbol->start);
	return format_string("%#" PRIx64, offset);
}

static void add_table(struct buffer *out, struct code_block *const *blocks, size_t count,
		      double percent_limit)
{
	struct text_table table = { 0 };
	double total = 0, total_of_means = 0;

	for (size_t i = 0; i < count; i++) {
		total += (double)blocks[i]->cycles;
		total_of_means += mean_cycles(blocks[i]);
	}
	text_table_add_titles(
		&table,
		"Sampled Cycles%,Sampled Cycles,Avg Cycles%,Avg Cycles,[Program Block Range],Shared Object");
	for (size_t i = 0; i < count && 100 * (double)blocks[i]->cycles / total >= percent_limit; i++) {
		const struct code_block *block = blocks[i];
		AUTO_FREE char *start = describe_place(block, block->start),
			       *end = describe_place(block, block->end);

		text_table_add(&table, "%.2f%%", 100 * (double)block->cycles / total);
		text_table_add(&table, "%" PRIu64, block->cycles);
		text_table_add(&table, "%.2f%%", 100 * mean_cycles(block) / total_of_means);
		text_table_add(&table, "%.0f", mean_cycles(block));
		text_table_add(&table, "[%s -> %s]", start, end);
		text_table_add(&table, "%s", binary_short_name(block->binary));
	}
	text_table_finish(&table, "# ", out);
}

void block_text_add(struct buffer *out, const struct block_cycles *cycles, const struct recording *recording,
		    double percent_limit)
{
	struct code_block *const *blocks = cycles->blocks.items;

	for (size_t first = 0, end = 0; first < cycles->blocks.count; first = end) {
		while (end < cycles->blocks.count && blocks[end]->event == blocks[first]->event)
			end++;
		buffer_printf(out, "%s# Blocks in the samples of event '%s'\n#\n", first ? "\n" : "",
			      recording->events.items[blocks[first]->event]->name);
		add_table(out, blocks + first, end - first, percent_limit);
	}
}

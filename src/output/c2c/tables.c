/* perf's two tables: the lines, and then the rows of each line. */
#include <inttypes.h>

#include "analysis/histogram/source_keys.h"
#include "base/escape.h"
#include "base/table.h"
#include "output/c2c/parts.h"

enum { MOST_SYMBOL_WIDTH = 30, NODE_SHARES_WIDTH = 21 };

/* As in perf, a total has only what the other columns have. */
#define PLACED_ACCESSES \
	(TRAITS_FROM_MEMORY | TRAIT(STORE_L1_HIT) | TRAIT(STORE_L1_MISS) | TRAIT(STORE_WITHOUT_LEVEL))

struct writer {
	const struct sharing *sharing;
	const struct sharing_style *style;
	struct row_graphs *graphs;
	int home_width;
	struct buffer *out;
	struct buffer text;
};

/* Of the columns that each line sizes for itself. */
struct widths {
	int thread, symbol, binary, source;
};

/* Headers */

/* The three lines above a table, filled column by column. */
struct header {
	struct buffer groups, titles, dots;
};

/* A title of NULL makes no columns. */
struct heading {
	const char *title;
	int width;
};

/* Columns under one title. A group that starts with a space gets dashes on both sides. */
static void add_columns(struct header *header, const char *group, const struct heading *columns)
{
	int span = -2;

	for (; columns->title; columns++) {
		buffer_printf(&header->titles, "  %*s", columns->width, columns->title);
		buffer_add_string(&header->dots, "  ");
		buffer_add_repeated(&header->dots, '.', (size_t)columns->width);
		span += 2 + columns->width;
	}
	if (group[0] != ' ') {
		buffer_printf(&header->groups, "  %*s", span, group);
		return;
	}
	size_t dashes = (size_t)span - strlen(group);

	buffer_add_string(&header->groups, "  ");
	buffer_add_repeated(&header->groups, '-', dashes - dashes / 2);
	buffer_add_string(&header->groups, group);
	buffer_add_repeated(&header->groups, '-', dashes / 2);
}

#define ADD_COLUMNS(header, group, ...) \
	add_columns(header, group, (const struct heading[]){ __VA_ARGS__, { NULL } })

static void finish_header(struct header *header, struct buffer *out)
{
	buffer_printf(out, "#\n#%s\n#%s\n#%s\n#\n", buffer_string(&header->groups) + 1,
		      buffer_string(&header->titles) + 1, buffer_string(&header->dots) + 1);
	buffer_deinit(&header->groups);
	buffer_deinit(&header->titles);
	buffer_deinit(&header->dots);
}

/* Cells */

static bool ranks_by_peers(const struct writer *writer)
{
	return writer->sharing->options.ranking == TRAITS_PEER;
}

static uint32_t local_trait(const struct writer *writer)
{
	return ranks_by_peers(writer) ? TRAIT(LOCAL_PEER) : TRAIT(LOCAL_HITM);
}

static uint32_t remote_trait(const struct writer *writer)
{
	return ranks_by_peers(writer) ? TRAIT(REMOTE_PEER) : TRAIT(REMOTE_HITM);
}

static void add_number(struct writer *writer, uint64_t number, int width)
{
	buffer_add_string(writer->out, "  ");
	buffer_add_unsigned(writer->out, number, width);
}

static void add_address(struct writer *writer, uint64_t address)
{
	writer->text.size = 0;
	buffer_printf(&writer->text, "0x%" PRIx64, address);
	buffer_printf(writer->out, "  %18s", buffer_string(&writer->text));
}

static void add_share(struct writer *writer, uint64_t part, uint64_t whole)
{
	buffer_printf(writer->out, "  %6.2f%%", percent_of(part, whole));
}

/* Such as "0-2,5". The numbers are in order. */
static void add_ranges(struct buffer *out, const struct numbers *numbers)
{
	for (size_t first = 0, last = 0; first < numbers->count; first = ++last) {
		while (last + 1 < numbers->count && numbers->items[last + 1] == numbers->items[last] + 1)
			last++;
		buffer_printf(out, "%s%" PRIu32, first ? "," : "", numbers->items[first]);
		if (last > first)
			buffer_printf(out, "-%" PRIu32, numbers->items[last]);
	}
}

static const char *homes_text(struct writer *writer, const struct homes *homes)
{
	writer->text.size = 0;
	add_ranges(&writer->text, &homes->nodes);
	return writer->text.size ? buffer_string(&writer->text) : "N/A";
}

static void add_homes(struct writer *writer, const struct homes *homes)
{
	buffer_printf(writer->out, "  %*s", writer->home_width, homes_text(writer, homes));
	add_number(writer, homes->changes, 6);
}

static void widen_homes(struct writer *writer, const struct homes *homes)
{
	int width = (int)strlen(homes_text(writer, homes));

	writer->home_width = MAXIMUM(writer->home_width, width);
}

/* The table of lines */

static const struct count_group {
	const char *group;
	struct heading columns[4];
	uint32_t traits[3];
} count_groups[] = {
	{ "Total", { { "records", 7 } }, { PLACED_ACCESSES } },
	{ "Total", { { "Loads", 7 } }, { TRAITS_FROM_MEMORY } },
	{ "Total", { { "Stores", 7 } }, { TRAIT(STORE) } },
	{ " Stores ",
	  { { "L1Hit", 7 }, { "L1Miss", 7 }, { "N/A", 7 } },
	  { TRAIT(STORE_L1_HIT), TRAIT(STORE_L1_MISS), TRAIT(STORE_WITHOUT_LEVEL) } },
	{ " Core Load Hit ",
	  { { "FB", 7 }, { "L1", 7 }, { "L2", 7 } },
	  { TRAIT(FILL_BUFFER), TRAIT(L1), TRAIT(L2) } },
	{ "- LLC Load Hit --",
	  { { "LclHit", 8 }, { "LclHitm", 7 } },
	  { TRAIT(LOCAL_HIT), TRAIT(LOCAL_HITM) } },
	{ "- RMT Load Hit --",
	  { { "RmtHit", 8 }, { "RmtHitm", 7 } },
	  { TRAIT(REMOTE_HIT), TRAIT(REMOTE_HITM) } },
	{ "--- Load Dram ----", { { "Lcl", 8 }, { "Rmt", 8 } }, { TRAIT(LOCAL_DRAM), TRAIT(REMOTE_DRAM) } },
};

static void add_lines_header(struct writer *writer)
{
	uint32_t ranking = writer->sharing->options.ranking;
	struct header header = { 0 };

	ADD_COLUMNS(&header, "", { "Index", 5 });
	ADD_COLUMNS(&header, writer->style->has_double_lines ? " Double-Cacheline " : " Cacheline ",
		    { "Address", 18 }, { "Node", writer->home_width }, { "PA cnt", 6 });
	if (ranks_by_peers(writer)) {
		ADD_COLUMNS(&header, "Peer", { "Snoop", 7 });
		ADD_COLUMNS(&header, " Load Peer ", { "Total", 7 }, { "Local", 7 }, { "Remote", 7 });
	} else {
		ADD_COLUMNS(&header,
			    ranking == TRAITS_HITM	 ? "Tot" :
			    ranking == TRAIT(LOCAL_HITM) ? "Lcl" :
							   "Rmt",
			    { "Hitm", 7 });
		ADD_COLUMNS(&header, " Load Hitm ", { "Total", 7 }, { "LclHitm", 7 }, { "RmtHitm", 7 });
	}
	for (size_t i = 0; i < COUNT_OF(count_groups); i++)
		add_columns(&header, count_groups[i].group, count_groups[i].columns);
	finish_header(&header, writer->out);
}

static void add_line(struct writer *writer, size_t index)
{
	const struct sharing *sharing = writer->sharing;
	const struct cache_line *line = sharing->lines.items[index];
	uint32_t local = local_trait(writer), remote = remote_trait(writer);

	add_number(writer, index, 5);
	add_address(writer, line->address);
	add_homes(writer, &line->homes);
	add_share(writer, line->contended, access_counts_sum(&sharing->all, sharing->options.ranking));
	add_number(writer, access_counts_sum(&line->counts, local | remote), 7);
	add_number(writer, access_counts_sum(&line->counts, local), 7);
	add_number(writer, access_counts_sum(&line->counts, remote), 7);
	for (const struct count_group *group = count_groups; group < count_groups + COUNT_OF(count_groups);
	     group++)
		for (size_t i = 0; group->columns[i].title; i++)
			add_number(writer, access_counts_sum(&line->counts, group->traits[i]),
				   group->columns[i].width);
	buffer_add_char(writer->out, '\n');
}

/* The rows of a line */

typedef void row_describer(const struct writer *writer, const struct profile_row *row, struct buffer *out);

static void describe_thread(const struct writer *writer, const struct profile_row *row, struct buffer *out)
{
	const struct profile_thread *thread = row_thread(writer->sharing->profile, row);

	buffer_printf(out, "%7d:%s", thread->tid, thread->last_comm ?: "");
}

static void describe_symbol(UNUSED const struct writer *writer, const struct profile_row *row,
			    struct buffer *out)
{
	buffer_printf(out, "[%c] ", cpu_mode_level(row->place->cpu_mode));
	if (row->place->name)
		buffer_add_string(out, row->place->name);
	else
		buffer_printf(out, "%#.16" PRIx64, row->place->offset);
}

static void describe_binary(UNUSED const struct writer *writer, const struct profile_row *row,
			    struct buffer *out)
{
	buffer_add_string(out, row->place->binary_name ?: "[unknown]");
}

static void describe_source(UNUSED const struct writer *writer, const struct profile_row *row,
			    struct buffer *out)
{
	describe_source_line(
		&(struct key_subject){ .context = &(struct key_context){ 0 }, .place = row->place }, out);
}

/* Leaves the escaped text in the writer. */
static void describe(struct writer *writer, row_describer *describer, const struct line_row *row)
{
	AUTO_BUFFER raw = { 0 };

	describer(writer, row->example, &raw);
	writer->text.size = 0;
	escape_terminal(&writer->text, raw.data, raw.size);
}

static int widest(struct writer *writer, const struct cache_line *line, row_describer *describer,
		  size_t width)
{
	VECTOR_FOR_EACH (row, &line->rows) {
		describe(writer, describer, *row);
		size_t needed = display_width(writer->text.data, writer->text.size);

		width = MAXIMUM(width, needed);
	}
	return (int)width;
}

/* A column that is not shown has no width. */
static struct widths widths_of(struct writer *writer, const struct cache_line *line)
{
	unsigned keys = writer->sharing->options.row_keys;
	struct widths widths = { 0 };

	if (keys & ROWS_BY_TID)
		widths.thread = widest(writer, line, describe_thread, 0);
	if (keys & ROWS_BY_CODE)
		widths.symbol = widest(writer, line, describe_symbol, 0);
	if (!writer->style->shows_full_symbols)
		widths.symbol = MINIMUM(widths.symbol, MOST_SYMBOL_WIDTH);
	if (keys & (ROWS_BY_CODE | ROWS_BY_BINARY))
		widths.binary = widest(writer, line, describe_binary, 0);
	if (keys & ROWS_BY_CODE && !writer->style->hides_source)
		widths.source = widest(writer, line, describe_source, strlen("Source:Line"));
	return widths;
}

static void add_text(struct writer *writer, row_describer *describer, const struct line_row *row, int width)
{
	if (!width)
		return;
	describe(writer, describer, row);
	size_t padding = (size_t)width - display_cut(&writer->text, 0, (size_t)width);

	buffer_add_string(writer->out, "  ");
	buffer_add(writer->out, writer->text.data, writer->text.size);
	buffer_add_repeated(writer->out, ' ', padding);
}

static const char *nodes_title(const struct writer *writer)
{
	if (writer->style->nodes == NODES_WITH_SHARES)
		return ranks_by_peers(writer) ? "Node{cpus %peers %stores}" : "Node{cpus %hitms %stores}";
	return writer->style->nodes == NODES_WITH_CPUS ? "Node{cpu list}" : "Node";
}

static void add_rows_header(struct writer *writer, struct widths widths)
{
	unsigned keys = writer->sharing->options.row_keys;
	bool has_peers = ranks_by_peers(writer);
	struct header header = { 0 };

	ADD_COLUMNS(&header, "", { "Num", 5 });
	ADD_COLUMNS(&header, has_peers ? " Peer Snoop " : " HITM ", { has_peers ? "Rmt" : "RmtHitm", 7 },
		    { has_peers ? "Lcl" : "LclHitm", 7 });
	ADD_COLUMNS(&header, " Store Refs ", { "L1 Hit", 7 }, { "L1 Miss", 7 }, { "N/A", 7 });
	ADD_COLUMNS(&header, " Data address ", { "Offset", 18 }, { "Node", writer->home_width },
		    { "PA cnt", 6 });
	if (keys & ROWS_BY_PID)
		ADD_COLUMNS(&header, "", { "Pid", 7 });
	if (widths.thread)
		ADD_COLUMNS(&header, "", { "Tid", widths.thread });
	if (keys & ROWS_BY_CODE)
		ADD_COLUMNS(&header, "", { "Code address", 18 });
	ADD_COLUMNS(&header, " cycles ", { has_peers ? "rmt peer" : "rmt hitm", 8 },
		    { has_peers ? "lcl peer" : "lcl hitm", 8 }, { "load", 8 });
	ADD_COLUMNS(&header, "Total", { "records", 7 });
	ADD_COLUMNS(&header, "cpu", { "cnt", 8 });
	if (widths.symbol)
		ADD_COLUMNS(&header, "", { "Symbol", widths.symbol });
	if (widths.binary)
		ADD_COLUMNS(&header, "Shared", { "Object", widths.binary });
	if (widths.source)
		ADD_COLUMNS(&header, "", { "Source:Line", widths.source });
	ADD_COLUMNS(&header, "", { nodes_title(writer), 4 });
	finish_header(&header, writer->out);
}

static void add_node_share(struct buffer *out, uint64_t part, uint64_t whole)
{
	if (whole)
		buffer_printf(out, " %5.1f%%", percent_of(part, whole));
	else
		buffer_printf(out, " %6s", "n/a");
}

/* Returns whether the node has a part in the row. */
static bool add_node(struct writer *writer, const struct line_row *row, uint32_t node, bool is_first)
{
	enum node_detail detail = writer->style->nodes;
	uint64_t contended = 0, stores = 0;
	AUTO_NUMBERS cpus = { 0 };

	VECTOR_FOR_EACH (cpu, &row->cpus) {
		if (node_of_cpu(&writer->sharing->nodes, cpu->cpu) == node) {
			VECTOR_PUSH(&cpus, cpu->cpu);
			contended += cpu->contended;
			stores += cpu->stores;
		}
	}
	if (!cpus.count) {
		buffer_add_repeated(writer->out, ' ', detail == NODES_WITH_SHARES ? NODE_SHARES_WIDTH : 0);
		return false;
	}
	buffer_printf(writer->out, "%s%2" PRIu32, is_first ? "" : " ", node);
	if (detail == NODES_WITH_SHARES) {
		buffer_printf(writer->out, "{%2zu", cpus.count);
		add_node_share(writer->out, contended, row->contended);
		add_node_share(writer->out, stores, row->counts.of[TRAIT_STORE]);
		buffer_add_char(writer->out, '}');
	} else if (detail == NODES_WITH_CPUS) {
		buffer_add_char(writer->out, '{');
		add_ranges(writer->out, &cpus);
		buffer_add_char(writer->out, '}');
	}
	return true;
}

enum { PARETO_COLUMNS = 5 };

/* A line has their counts, and each row its share of those. */
static uint32_t pareto_traits(const struct writer *writer, size_t column)
{
	return (uint32_t[PARETO_COLUMNS]){ remote_trait(writer), local_trait(writer), TRAIT(STORE_L1_HIT),
					   TRAIT(STORE_L1_MISS), TRAIT(STORE_WITHOUT_LEVEL) }[column];
}

static void add_row(struct writer *writer, const struct line_row *row, struct widths widths)
{
	unsigned keys = writer->sharing->options.row_keys;
	bool has_peers = ranks_by_peers(writer), has_node = false;

	buffer_add_repeated(writer->out, ' ', 7);
	for (size_t i = 0; i < PARETO_COLUMNS; i++)
		add_share(writer, access_counts_sum(&row->counts, pareto_traits(writer, i)),
			  access_counts_sum(&row->line->counts, pareto_traits(writer, i)));
	add_address(writer, row->offset);
	add_homes(writer, &row->homes);
	if (keys & ROWS_BY_PID)
		buffer_printf(writer->out, "  %7d", row_thread(writer->sharing->profile, row->example)->pid);
	add_text(writer, describe_thread, row, widths.thread);
	if (keys & ROWS_BY_CODE)
		add_address(writer, row->ip);
	buffer_printf(writer->out, "  %8.0f  %8.0f  %8.0f",
		      row->latencies[has_peers ? LATENCY_REMOTE_PEER : LATENCY_REMOTE_HITM].mean,
		      row->latencies[has_peers ? LATENCY_LOCAL_PEER : LATENCY_LOCAL_HITM].mean,
		      row->latencies[LATENCY_OTHER].mean);
	add_number(writer, access_counts_sum(&row->counts, PLACED_ACCESSES), 7);
	add_number(writer, row->cpus.count, 8);
	add_text(writer, describe_symbol, row, widths.symbol);
	add_text(writer, describe_binary, row, widths.binary);
	add_text(writer, describe_source, row, widths.source);
	buffer_add_string(writer->out, "  ");
	for (uint32_t node = 0; node < writer->sharing->nodes.count; node++)
		has_node |= add_node(writer, row, node, !has_node);
	buffer_add_char(writer->out, '\n');
}

static struct error *add_rows(struct writer *writer, size_t index, struct piece *piece)
{
	static const char rule[] =
		"  ----------------------------------------------------------------------\n";
	const struct cache_line *line = writer->sharing->lines.items[index];
	struct widths widths = widths_of(writer, line);

	if (!index)
		add_rows_header(writer, widths);
	buffer_printf(writer->out, "%s%s", index ? "\n" : "", rule);
	add_number(writer, index, 5);
	for (size_t i = 0; i < PARETO_COLUMNS; i++)
		add_number(writer, access_counts_sum(&line->counts, pareto_traits(writer, i)), 7);
	add_address(writer, line->address);
	buffer_printf(writer->out, "\n%s", rule);
	VECTOR_FOR_EACH (row, &line->rows) {
		if (!row_is_shown(*row))
			continue;
		add_row(writer, *row, widths);
		if (writer->graphs)
			TRY(row_graphs_print(writer->graphs, *row, piece));
	}
	return piece_flush_if_full(piece);
}

static struct error *add_report(void *context, struct piece *piece)
{
	struct writer *writer = context;
	const struct sharing *sharing = writer->sharing;
	struct buffer *out = writer->out = &piece->text;

	sharing_add_statistics(sharing, writer->style, out);
	if (writer->style->is_only_statistics)
		return NULL;
	VECTOR_FOR_EACH (line, &sharing->lines) {
		widen_homes(writer, &(*line)->homes);
		VECTOR_FOR_EACH (row, &(*line)->rows)
			widen_homes(writer, &(*row)->homes);
	}
	buffer_add_char(out, '\n');
	sharing_add_heading(out, "           Shared Data Cache Line Table");
	add_lines_header(writer);
	for (size_t i = 0; i < sharing->lines.count; i++)
		add_line(writer, i);
	buffer_add_char(out, '\n');
	sharing_add_heading(out, "      Shared Cache Line Distribution Pareto");
	if (!sharing->lines.count)
		buffer_add_string(out, "#\n");
	for (size_t i = 0; i < sharing->lines.count; i++)
		TRY(add_rows(writer, i, piece));
	buffer_add_char(out, '\n');
	return sharing_add_verdicts(sharing, writer->style, out);
}

struct error *sharing_write_text(const struct sharing *sharing, const struct sharing_style *style,
				 struct sink *sink)
{
	struct writer writer = { sharing, style, row_graphs_create(sharing, &style->call_graph),
				 (int)strlen("Node") };
	struct error *error = pieces_write(1, 1, add_report, &writer, sink);

	row_graphs_destroy(writer.graphs);
	buffer_deinit(&writer.text);
	return error;
}

#include "output/kernel/memory_text.h"

#include <inttypes.h>

#include "base/escape.h"
#include "output/kernel/decimals.h"

enum { RULE_WIDTH = 105, SITE_WIDTH = 34, USUAL_ORDERS = 11, KILOBYTE = 1024 };

static void add_rule(struct buffer *out)
{
	buffer_add_repeated(out, '-', RULE_WIDTH);
	buffer_add_char(out, '\n');
}

static void add_place(struct buffer *out, const struct kernel_place *place, size_t width)
{
	size_t start = out->size;

	if (place->name) {
		escape_terminal(out, place->name, strlen(place->name));
		buffer_add_char(out, '+');
		buffer_add_hex(out, place->offset, 0);
		pad_since(out, start, width);
		return;
	}
	buffer_add_string(out, place->address ? "0x" : "");
	buffer_add_hex(out, place->address, 0);
	buffer_add_repeated(out, ' ', width - MINIMUM(width, out->size - start));
}

static void add_total_and_average(struct buffer *out, const struct slab_row *row, enum slab_figure figure)
{
	buffer_add_string(out, " | ");
	buffer_add_unsigned(out, row->figures[figure], 9);
	buffer_add_char(out, '/');
	buffer_add_unsigned(out, row->figures[figure] / row->figures[SLAB_HITS], -5);
}

static void add_slab_table(const struct slab_rows *rows, enum memory_table table, size_t most_rows,
			   struct buffer *out)
{
	add_rule(out);
	buffer_printf(out, " %-*s | Total_alloc/Per | Total_req/Per   | Hit      | Ping-pong | Frag\n",
		      SITE_WIDTH, table == BY_CALL_SITE ? "Callsite" : "Alloc Ptr");
	add_rule(out);
	for (size_t i = 0; i < MINIMUM(rows->count, most_rows); i++) {
		const struct slab_row *row = rows->items[i];

		buffer_add_char(out, ' ');
		add_place(out,
			  table == BY_CALL_SITE ? &CONTAINER_OF(row, const struct slab_site, row)->place :
						  &(struct kernel_place){ row->figures[SLAB_POINTER] },
			  SITE_WIDTH);
		add_total_and_average(out, row, SLAB_ALLOCATED);
		add_total_and_average(out, row, SLAB_REQUESTED);
		buffer_add_string(out, " | ");
		buffer_add_unsigned(out, row->figures[SLAB_HITS], 8);
		buffer_add_string(out, " | ");
		buffer_add_unsigned(out, row->figures[SLAB_PING_PONGS], 9);
		buffer_add_string(out, " | ");
		add_three_decimals(out, slab_row_waste(row), 6);
		buffer_add_string(out, "%\n");
	}
	if (rows->count > most_rows)
		buffer_printf(out,
			      " %-*s | ...             | ...             | ...      | ...       | ...   \n",
			      SITE_WIDTH, "...");
	add_rule(out);
}

void slab_print(const struct slab *slab, const struct memory_style *style, struct buffer *out)
{
	for (enum memory_table table = 0; table < MEMORY_TABLE_COUNT; table++)
		if (style->shows[table])
			add_slab_table(table == BY_CALL_SITE ? &slab->sites : &slab->addresses, table,
				       style->most_rows[table], out);
	buffer_add_string(out, "\nSUMMARY (SLAB allocator)\n========================\n");
	buffer_printf(out, "Total bytes requested: %" PRIu64 "\n", slab->requested);
	buffer_printf(out, "Total bytes allocated: %" PRIu64 "\n", slab->allocated);
	buffer_printf(out, "Total bytes freed:     %" PRIu64 "\n", slab->freed);
	if (slab->allocated > slab->freed)
		buffer_printf(out, "Net total bytes allocated: %" PRIu64 "\n", slab->allocated - slab->freed);
	buffer_printf(out, "Total bytes wasted on internal fragmentation: %" PRIu64 "\n",
		      slab->allocated - slab->requested);
	buffer_printf(out, "Internal fragmentation: %f%%\n", slab_waste(slab->requested, slab->allocated));
	buffer_printf(out, "Cross CPU allocations: %" PRIu64 "/%" PRIu64 "\n",
		      slab->allocations_for_other_nodes, slab->allocations);
}

/* Returns the width of the longest initials. */
static size_t add_flag_legend(const struct pages *pages, struct buffer *out)
{
	size_t width = 0;

	VECTOR_FOR_EACH (flags, &pages->flags)
		width = MAXIMUM(width, strlen((*flags)->initials));
	buffer_add_string(out, "#\n# GFP flags\n# ---------\n");
	VECTOR_FOR_EACH (flags, &pages->flags) {
		buffer_printf(out, "# %08" PRIx64 ": ", (*flags)->value);
		display_add_padded(out, (*flags)->initials, (int)width);
		buffer_add_string(out, ": ");
		display_add_padded(out, (*flags)->names, 0);
		buffer_add_char(out, '\n');
	}
	return width;
}

static void add_page_row(const struct pages *pages, const struct page_row *row, size_t flags_width,
			 bool has_raw_addresses, struct buffer *out)
{
	static const char *const mobilities[PAGE_MOBILITY_COUNT] = { "UNMOVABL", " RECLAIM", " MOVABLE",
								     "RESERVED", "CMA/ISLT" };

	buffer_add_char(out, ' ');
	buffer_add_unsigned(out, row->figures[PAGE_BYTES] / KILOBYTE, 16);
	buffer_add_string(out, " | ");
	buffer_add_unsigned(out, row->figures[PAGE_HITS], 9);
	buffer_add_string(out, " | ");
	buffer_add_unsigned(out, row->figures[PAGE_ORDER], 5);
	buffer_add_string(out, " | ");
	buffer_add_string(out, mobilities[pages_mobility(pages, row->figures[PAGE_MIGRATION_TYPE])]);
	buffer_add_string(out, " | ");

	size_t start = out->size;

	escape_terminal(out, row->flags->initials, strlen(row->flags->initials));
	pad_since(out, start, flags_width);
	buffer_add_string(out, " | ");
	add_place(out, has_raw_addresses ? &(struct kernel_place){ row->caller->address } : row->caller, 0);
	buffer_add_char(out, '\n');
}

static void add_page_table(const struct pages *pages, enum memory_table table,
			   const struct memory_style *style, size_t flags_width, struct buffer *out)
{
	const struct page_rows *rows = table == BY_CALL_SITE ? &pages->sites : &pages->frames;

	buffer_add_char(out, '\n');
	add_rule(out);
	buffer_printf(out, "%s %5s alloc (KB) | Hits      | Order | Mig.type | %-*s | Callsite\n",
		      table == BY_CALL_SITE ? "" : " PFN              |", pages->is_live ? "Live" : "Total",
		      (int)flags_width, "GFP flags");
	add_rule(out);
	for (size_t i = 0; i < MINIMUM(rows->count, style->most_rows[table]); i++) {
		if (table == BY_ALLOCATION) {
			buffer_add_unsigned(out, rows->items[i]->figures[PAGE_FRAME], 17);
			buffer_add_string(out, " |");
		}
		add_page_row(pages, rows->items[i], flags_width, style->has_raw_addresses, out);
	}
	if (rows->count > style->most_rows[table])
		buffer_printf(out, "%s ...              | ...       | ...   | ...      | %-*s | ...\n",
			      table == BY_CALL_SITE ? "" : " ...              |", (int)flags_width, "...");
	add_rule(out);
}

static void add_amount(struct buffer *out, const char *title, struct page_amount amount)
{
	buffer_printf(out, "Total %-24s: %16" PRIu64 "   [ %16" PRIu64 " KB ]\n", title, amount.requests,
		      amount.bytes / KILOBYTE);
}

static void add_orders(const struct pages *pages, struct buffer *out)
{
	buffer_add_string(out,
			  "\nOrder     Unmovable   Reclaimable       Movable      Reserved  CMA/Isolated\n"
			  "-----  ------------  ------------  ------------  ------------  ------------\n");
	for (int order = 0; order < PAGE_ORDER_LIMIT && (order < USUAL_ORDERS || pages->orders_seen >> order);
	     order++) {
		buffer_printf(out, "%5d", order);
		for (size_t i = 0; i < PAGE_MOBILITY_COUNT; i++)
			if (pages->by_order[order][i])
				buffer_add_unsigned(out, pages->by_order[order][i], 14);
			else
				buffer_add_padded(out, ".", 14);
		buffer_add_char(out, '\n');
	}
}

void pages_print(const struct pages *pages, const struct memory_style *style, struct buffer *out)
{
	bool has_table = style->shows[BY_CALL_SITE] || style->shows[BY_ALLOCATION];
	size_t flags_width = has_table ? add_flag_legend(pages, out) : 0;

	for (enum memory_table table = 0; table < MEMORY_TABLE_COUNT; table++)
		if (style->shows[table])
			add_page_table(pages, table, style, MAXIMUM(flags_width, strlen("GFP flags")), out);
	buffer_add_string(out, "\nSUMMARY (page allocator)\n========================\n");
	add_amount(out, "allocation requests", pages->allocations);
	add_amount(out, "free requests", pages->frees);
	buffer_add_char(out, '\n');
	add_amount(out, "alloc+freed requests", pages->returned);
	add_amount(out, "alloc-only requests",
		   (struct page_amount){ pages->allocations.requests - pages->returned.requests,
					 pages->allocations.bytes - pages->returned.bytes });
	add_amount(out, "free-only requests", pages->unmatched_frees);
	buffer_add_char(out, '\n');
	add_amount(out, "allocation failures", pages->failures);
	add_orders(pages, out);
}

/* The sums that precede the tables. */
#include <inttypes.h>

#include "base/escape.h"
#include "output/c2c/parts.h"

#define RULE "=================================================\n"

struct statistic {
	const char *label;
	uint32_t traits;
	bool is_share; /* of the misses in the last-level cache */
};

static const struct statistic of_all[] = {
	{ "Total records", TRAIT(ANY) },
	{ "Locked Load/Store Operations", TRAIT(LOCKED) },
	{ "Load Operations", TRAIT(LOAD) },
	{ "Loads - uncacheable", TRAIT(UNCACHED) },
	{ "Loads - IO", TRAIT(IO) },
	{ "Loads - Miss", TRAIT(LOAD_MISS) },
	{ "Loads - no mapping", TRAIT(LOAD_WITHOUT_ADDRESS) },
	{ "Load Fill Buffer Hit", TRAIT(FILL_BUFFER) },
	{ "Load L1D hit", TRAIT(L1) },
	{ "Load L2D hit", TRAIT(L2) },
	{ "Load LLC hit", TRAIT(LOCAL_HIT) | TRAIT(LOCAL_HITM) },
	{ "Load Local HITM", TRAIT(LOCAL_HITM) },
	{ "Load Remote HITM", TRAIT(REMOTE_HITM) },
	{ "Load Remote HIT", TRAIT(REMOTE_HIT) },
	{ "Load Local DRAM", TRAIT(LOCAL_DRAM) },
	{ "Load Remote DRAM", TRAIT(REMOTE_DRAM) },
	{ "Load MESI State Exclusive", TRAIT(DRAM_EXCLUSIVE) },
	{ "Load MESI State Shared", TRAIT(DRAM_SHARED) },
	{ "Load LLC Misses", TRAITS_LLC_MISS },
	{ "Load access blocked by data", TRAIT(BLOCKED_BY_DATA) },
	{ "Load access blocked by address", TRAIT(BLOCKED_BY_ADDRESS) },
	{ "Load HIT Local Peer", TRAIT(LOCAL_PEER) },
	{ "Load HIT Remote Peer", TRAIT(REMOTE_PEER) },
	{ "LLC Misses to Local DRAM", TRAIT(LOCAL_DRAM), true },
	{ "LLC Misses to Remote DRAM", TRAIT(REMOTE_DRAM), true },
	{ "LLC Misses to Remote cache (HIT)", TRAIT(REMOTE_HIT), true },
	{ "LLC Misses to Remote cache (HITM)", TRAIT(REMOTE_HITM), true },
	{ "Store Operations", TRAIT(STORE) },
	{ "Store - uncacheable", TRAIT(STORE_UNCACHED) },
	{ "Store - no mapping", TRAIT(STORE_WITHOUT_ADDRESS) },
	{ "Store L1D Hit", TRAIT(STORE_L1_HIT) },
	{ "Store L1D Miss", TRAIT(STORE_L1_MISS) },
	{ "Store No available memory level", TRAIT(STORE_WITHOUT_LEVEL) },
	{ "No Page Map Rejects", TRAIT(UNMAPPED) },
	{ "Unable to parse data source", TRAIT(UNKNOWN) },
	{ NULL },
};

static const struct statistic of_shared[] = {
	{ "Load HITs on shared lines", TRAIT(LOAD) },
	{ "Fill Buffer Hits on shared lines", TRAIT(FILL_BUFFER) },
	{ "L1D hits on shared lines", TRAIT(L1) },
	{ "L2D hits on shared lines", TRAIT(L2) },
	{ "LLC hits on shared lines", TRAIT(LOCAL_HIT) | TRAIT(LOCAL_HITM) },
	{ "Load hits on peer cache or nodes", TRAITS_PEER },
	{ "Locked Access on shared lines", TRAIT(LOCKED) },
	{ "Blocked Access on shared lines", TRAIT(BLOCKED_BY_DATA) | TRAIT(BLOCKED_BY_ADDRESS) },
	{ "Store HITs on shared lines", TRAIT(STORE) },
	{ "Store L1D hits on shared lines", TRAIT(STORE_L1_HIT) },
	{ "Store No available memory level", TRAIT(STORE_WITHOUT_LEVEL) },
	{ "Total Merged records", TRAITS_HITM | TRAIT(STORE) },
	{ NULL },
};

void sharing_add_heading(struct buffer *out, const char *title)
{
	buffer_printf(out, "%s%-*s\n%s", RULE, (int)strlen(RULE) - 1, title, RULE);
}

static void add_figures(struct buffer *out, const struct statistic *table, const struct access_counts *counts)
{
	for (; table->label; table++) {
		uint64_t sum = access_counts_sum(counts, table->traits);

		if (table->is_share)
			buffer_printf(out, "  %-34s: %10.1f%%\n", table->label,
				      percent_of(sum, access_counts_sum(counts, TRAITS_LLC_MISS)));
		else
			buffer_printf(out, "  %-34s: %10" PRIu64 "\n", table->label, sum);
	}
	buffer_add_char(out, '\n');
}

static const char *ranking_name(uint32_t ranking)
{
	return ranking == TRAITS_HITM	    ? "Total HITMs" :
	       ranking == TRAITS_PEER	    ? "Peer Snoop" :
	       ranking == TRAIT(LOCAL_HITM) ? "Local HITMs" :
					      "Remote HITMs";
}

void sharing_add_statistics(const struct sharing *sharing, const struct sharing_style *style,
			    struct buffer *out)
{
	sharing_add_heading(out, "            Trace Event Information");
	add_figures(out, of_all, &sharing->all);
	sharing_add_heading(out, "    Global Shared Cache Line Event Information");
	buffer_printf(out, "  %-34s: %10zu\n", "Total Shared Cache Lines", sharing->shared_line_count);
	add_figures(out, of_shared, &sharing->shared);
	sharing_add_heading(out, "                 c2c details");
	for (uint32_t i = 0; i < sharing->profile->own_event_count; i++) {
		const char *name = sharing->profile->events.items[i].name;

		buffer_printf(out, "  %-34s: ", i ? "" : "Events");
		escape_terminal(out, name, strlen(name));
		buffer_add_char(out, '\n');
	}
	buffer_printf(out, "  %-34s: %s\n", "Cachelines sort on", ranking_name(sharing->options.ranking));
	buffer_printf(out, "  %-34s: offset,%s\n", "Cacheline data grouping", style->grouping);
}

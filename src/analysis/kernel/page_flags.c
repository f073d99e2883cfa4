#include "analysis/kernel/page_flags.h"

#include "base/text.h"

static const char *initials_of(const char *name)
{
	static const char *const pairs[][2] = {
		{ "GFP_ATOMIC", "A" },
		{ "GFP_DMA", "D" },
		{ "GFP_DMA32", "D32" },
		{ "GFP_HIGHUSER", "HU" },
		{ "GFP_HIGHUSER_MOVABLE", "HUM" },
		{ "GFP_KERNEL", "K" },
		{ "GFP_KERNEL_ACCOUNT", "KAC" },
		{ "GFP_NOFS", "NF" },
		{ "GFP_NOIO", "NI" },
		{ "GFP_NOWAIT", "NW" },
		{ "GFP_TRANSHUGE", "THP" },
		{ "GFP_TRANSHUGE_LIGHT", "THL" },
		{ "GFP_USER", "U" },
		{ "__GFP_ACCOUNT", "AC" },
		{ "__GFP_COMP", "C" },
		{ "__GFP_DIRECT_RECLAIM", "DR" },
		{ "__GFP_FS", "F" },
		{ "__GFP_HARDWALL", "HW" },
		{ "__GFP_HIGH", "H" },
		{ "__GFP_HIGHMEM", "HM" },
		{ "__GFP_IO", "I" },
		{ "__GFP_KSWAPD_RECLAIM", "KR" },
		{ "__GFP_MEMALLOC", "MA" },
		{ "__GFP_MOVABLE", "M" },
		{ "__GFP_NOFAIL", "NF" },
		{ "__GFP_NOMEMALLOC", "NMA" },
		{ "__GFP_NORETRY", "NR" },
		{ "__GFP_NOWARN", "NWR" },
		{ "__GFP_RECLAIM", "R" },
		{ "__GFP_RECLAIMABLE", "RC" },
		{ "__GFP_RETRY_MAYFAIL", "R" },
		{ "__GFP_THISNODE", "TN" },
		{ "__GFP_WRITE", "WR" },
		{ "__GFP_ZERO", "Z" },
	};

	for (size_t i = 0; i < COUNT_OF(pairs); i++)
		if (text_equal(name, pairs[i][0]))
			return pairs[i][1];
	return text_starts_with(name, "__GFP_") ? name + strlen("__GFP_") : name;
}

void page_flags_abbreviate(const char *names, struct buffer *out)
{
	AUTO_STRING_LIST list = { 0 };

	string_list_split(&list, names, "|");
	for (size_t i = 0; i < list.count; i++)
		buffer_printf(out, "%s%s", i ? "|" : "", initials_of(list.items[i]));
}

#include "perfdata/data_source.h"

/* The first bits of a part. */
enum { NOT_AVAILABLE = 1, HIT = 2, MISS = 4 };

static void add_alternative(struct buffer *out, size_t start, const char *name)
{
	if (out->size > start)
		buffer_add_string(out, " or ");
	buffer_add_string(out, name);
}

/* Names each set bit that has a name. Alternatives began at `start`. */
static void add_bits(struct buffer *out, size_t start, uint64_t bits, const char *const *names, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (bits >> i & 1 && names[i])
			add_alternative(out, start, names[i]);
}

static void add_outcome(struct buffer *out, size_t start, uint64_t bits)
{
	if (out->size == start)
		buffer_add_string(out, "N/A");
	if (bits & HIT)
		buffer_add_string(out, " hit");
	if (bits & MISS)
		buffer_add_string(out, " miss");
}

static void data_source_operation(struct buffer *out, uint64_t source)
{
	static const char *const names[] = { "N/A", "LOAD", "STORE", "PFETCH", "EXEC", "No" };

	buffer_add_string(out, names[__builtin_ctzll(source | 1U << (COUNT_OF(names) - 1))]);
}

void data_source_level(struct buffer *out, uint64_t source)
{
	static const char *const levels[] = {
		"N/A",
		[3] = "L1",
		"LFB/MAB",
		"L2",
		"L3",
		"Local RAM",
		"Remote RAM (1 hop)",
		"Remote RAM (2 hops)",
		"Remote Cache (1 hop)",
		"Remote Cache (2 hops)",
		"I/O",
		"Uncached",
	};
	static const char *const numbered_levels[16] = {
		NULL, "L1",  "L2",  "L3",	 "L4",	    "L5",  "L6",   "L7",
		"L8", "CXL", "I/O", "Any cache", "LFB/MAB", "RAM", "PMEM", "N/A",
	};
	static const char *const distances[8] = {
		NULL, "core, same node ", "node, same socket ", "socket, same board ", "board ",
	};
	const char *numbered = numbered_levels[source >> SOURCE_LEVEL_NUMBER_SHIFT & 15];
	const char *distance = distances[source >> SOURCE_HOPS_SHIFT & 7];
	size_t start = out->size;

	if (source >> SOURCE_REMOTE_SHIFT & 1)
		buffer_add_string(out, "Remote ");
	if (distance)
		buffer_add_string(out, distance);
	size_t names_start = out->size;
	if (!distance)
		add_bits(out, names_start, source >> SOURCE_LEVEL_SHIFT, levels, COUNT_OF(levels));
	if (numbered)
		add_alternative(out, names_start, numbered);
	add_outcome(out, start, source >> SOURCE_LEVEL_SHIFT);
}

void data_source_snoop(struct buffer *out, uint64_t source)
{
	static const char *const names[] = { "N/A", "None", "Hit", "Miss", "HitM" };
	static const char *const more_names[] = { "Fwd", "Peer" };
	size_t start = out->size;

	add_bits(out, start, source >> SOURCE_SNOOP_SHIFT, names, COUNT_OF(names));
	add_bits(out, start, source >> SOURCE_MORE_SNOOP_SHIFT, more_names, COUNT_OF(more_names));
	add_outcome(out, start, 0);
}

void data_source_tlb(struct buffer *out, uint64_t source)
{
	static const char *const names[] = { "N/A", [3] = "L1", "L2", "Walker", "Fault" };
	size_t start = out->size;

	add_bits(out, start, source >> SOURCE_TLB_SHIFT, names, COUNT_OF(names));
	add_outcome(out, start, source >> SOURCE_TLB_SHIFT);
}

void data_source_lock(struct buffer *out, uint64_t source)
{
	static const char *const names[] = { "No", "N/A", "Yes", "N/A" };

	buffer_add_string(out, names[source >> SOURCE_LOCK_SHIFT & 3]);
}

void data_source_blocked(struct buffer *out, uint64_t source)
{
	static const char *const names[] = { " N/A", " Data", " Addr", " Data Addr" };
	uint64_t bits = source >> SOURCE_BLOCKED_SHIFT;

	buffer_add_string(out, names[bits & NOT_AVAILABLE ? 0 : bits >> 1 & 3]);
}

void page_size_describe(struct buffer *out, uint64_t bytes)
{
	const char *unit = "BKMG";

	if (!bytes) {
		buffer_add_string(out, "N/A");
		return;
	}
	for (; bytes >= 1024 && unit[1]; unit++)
		bytes /= 1024;
	buffer_add_unsigned(out, bytes, 0);
	buffer_add_char(out, *unit);
}

void data_source_describe(struct buffer *out, uint64_t source)
{
	static const struct {
		const char *label;
		void (*describe)(struct buffer *out, uint64_t source);
	} parts[] = {
		{ "|OP ", data_source_operation }, { "|LVL ", data_source_level },
		{ "|SNP ", data_source_snoop },	   { "|TLB ", data_source_tlb },
		{ "|LCK ", data_source_lock },	   { "|BLK ", data_source_blocked },
	};

	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		buffer_add_string(out, parts[i].label);
		parts[i].describe(out, source);
	}
}

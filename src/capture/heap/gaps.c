#include "capture/heap/gaps.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/buffer.h"

void heap_gaps_add_program(struct heap_gaps *gaps, enum heap_gap gap, const char *name)
{
	if (!gaps->programs[gap].count++)
		snprintf(gaps->programs[gap].first, PROGRAM_NAME_BYTES, "%s", name);
}

void heap_gaps_add_status(struct heap_gaps *gaps, const struct heap_status *status, const char *name)
{
	gaps->lost_allocations += status->lost_allocations;
	gaps->lost_frees += status->lost_frees;
	if (status->blindness & HEAP_OWN_MALLOC)
		heap_gaps_add_program(gaps, GAP_OWN_MALLOC, name);
	if (status->blindness & HEAP_GO)
		heap_gaps_add_program(gaps, GAP_GO, name);
	if (status->blindness & HEAP_CONFINED)
		heap_gaps_add_program(gaps, GAP_CONFINED, name);
}

static void explain_programs(const struct heap_gaps *gaps, enum heap_gap gap, struct notes *notes)
{
	static const char *const reasons[] = {
		[GAP_NO_AGENT] = "is missing: the agent cannot enter a program that is static, privileged, "
				 "sanitized, under tight limits, or started by a bare system call",
		[GAP_OWN_MALLOC] = "shows only what its allocator maps: the program has a malloc of its own; "
				   "link the allocator as a shared library",
		[GAP_GO] = "shows only C's blocks and what the runtime maps: Go has an allocator of its own; "
			   "use its runtime/pprof",
		[GAP_CONFINED] = "lacks what was allocated after the program confined itself with prctl",
	};
	uint64_t count = gaps->programs[gap].count;
	AUTO_BUFFER others = { 0 };

	if (count > 1)
		buffer_printf(&others, " (and of %" PRIu64 " more)", count - 1);
	if (count)
		notes_add(notes, "the heap of %s%s %s", gaps->programs[gap].first, buffer_string(&others),
			  reasons[gap]);
}

void heap_gaps_explain(const struct heap_gaps *gaps, struct notes *notes)
{
	for (enum heap_gap gap = 0; gap < HEAP_GAPS; gap++)
		explain_programs(gaps, gap, notes);
	if (gaps->lost_allocations || gaps->lost_frees)
		notes_add(notes,
			  "%" PRIu64 " sampled allocations and %" PRIu64
			  " frees were lost, because the recorder "
			  "fell over a second behind%s; raise --heap-interval",
			  gaps->lost_allocations, gaps->lost_frees,
			  gaps->lost_frees ? ", so some blocks only seem to have leaked" : "");
	else if (!gaps->allocations)
		notes_add(notes, "no allocation was sampled; for a program that allocates little, "
				 "use --heap-interval 1");
}

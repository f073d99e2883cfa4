#include "analysis/findings.h"

#include <inttypes.h>

#include "perfdata/event_lookup.h"
#include "symbols/jit/binaries.h"

enum {
	LARGEST_COPY = 65528,
	COPY_STEP = 1024,
	MOST_NAMED_BINARIES = 3,
};

struct collector {
	struct findings *findings;
	const struct recording *recording;
	const struct quality *quality;
};

static double share_of(uint64_t samples, uint64_t total)
{
	return (double)samples / (double)MAXIMUM(total, samples);
}

static char *format_share(double share)
{
	return share < 0.001 ? copy_string("under 0.1%") : format_string("%.1f%%", 100 * share);
}

void findings_add(struct findings *findings, enum finding_kind kind, uint64_t samples, uint64_t total,
		  const char *predicate)
{
	if (!samples)
		return;
	struct finding finding = { kind, NULL, samples, share_of(samples, total) };
	AUTO_FREE char *share = format_share(finding.share);

	finding.text = format_string("%s of samples %s", share, predicate);
	finding.predicate = copy_string(predicate);
	VECTOR_PUSH(findings, finding);
}

static PRINTF_LIKE(5) void add(struct findings *findings, enum finding_kind kind, uint64_t samples,
			       uint64_t total, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *predicate = format_string_v(format, arguments);

	va_end(arguments);
	findings_add(findings, kind, samples, total, predicate);
}

static uint64_t count_at(const struct binary_quality *row, size_t member)
{
	return load_u64((const char *)row + member);
}

/* The binaries with the largest of one count, as "a, b, c and others". The caller frees the result. */
static char *name_binaries(const struct quality *quality, size_t member)
{
	AUTO_STRING_LIST names = { 0 };
	struct buffer text = { 0 };
	const struct binary_quality *best;

	for (;;) {
		best = NULL;
		VECTOR_FOR_EACH (row, &quality->binaries) {
			if (count_at(row, member) > (best ? count_at(best, member) : 0) &&
			    !string_list_contains(&names, binary_short_name(row->binary)))
				best = row;
		}
		if (!best || names.count == MOST_NAMED_BINARIES)
			break;
		string_list_add(&names, binary_short_name(best->binary));
	}
	string_list_join(&names, ", ", &text);
	buffer_add_string(&text, best ? " and others" : names.count ? "" : "unknown code");
	return buffer_take_string(&text);
}

static void find_lost(const struct collector *collector, const struct replay_totals *totals)
{
	/* Since Linux 6.0 a recorder repeats the ring buffers' losses in LOST_SAMPLES records. */
	uint64_t lost = MAXIMUM(totals->lost_records, totals->lost_samples);
	uint64_t total = lost + totals->samples < lost ? UINT64_MAX : lost + totals->samples;
	bool has_rate = false;

	VECTOR_FOR_EACH (event, &collector->recording->events)
		has_rate |= (*event)->attribute.type != PERF_TYPE_TRACEPOINT && !event_is_dummy(*event);
	add(collector->findings, FINDING_LOST_SAMPLES, lost, total,
	    "were lost while recording (%" PRIu64 " of them); record with larger buffers (-m) or %s", lost,
	    has_rate ? "a lower rate (-F)" : "fewer events");
}

/* The event with the largest copies of the stack. */
static const struct event *find_copying_event(const struct recording *recording)
{
	const struct event *best = recording->events.items[0];

	VECTOR_FOR_EACH (event, &recording->events)
		if ((*event)->attribute.sample_stack_user > best->attribute.sample_stack_user)
			best = *event;
	return best;
}

static bool may_copy_more(const struct recording *recording)
{
	return find_copying_event(recording)->attribute.sample_stack_user + COPY_STEP <= LARGEST_COPY;
}

static void find_cut_stacks(const struct collector *collector)
{
	const struct quality *quality = collector->quality;
	uint64_t needed = ALIGN_UP(quality->needed_copy_bytes, COPY_STEP);
	const struct event *event = find_copying_event(collector->recording);
	uint32_t copied = event->attribute.sample_stack_user;
	const char *mode = event_has(event, PERF_SAMPLE_STACK_USER) ? "dwarf" : "unwind";
	AUTO_FREE char *fix = NULL;

	if (quality->needed_copy_bytes > LARGEST_COPY || !may_copy_more(collector->recording))
		fix = format_string(
			"no copy holds the deepest: build with -fno-omit-frame-pointer and record with brisk%s",
			may_copy_more(collector->recording) ? ", or try --call-graph dwarf,65528" : "");
	else if (needed > copied)
		fix = format_string("recording with --call-graph dwarf,%" PRIu64 " would hold them",
				    MINIMUM(needed, (uint64_t)LARGEST_COPY));
	else
		fix = format_string("record with a larger copy, up to --call-graph %s,%d", mode,
				    LARGEST_COPY);
	add(collector->findings, FINDING_STACKS_CUT_SHORT, quality->stack_ends[STACK_CUT_SHORT],
	    quality->samples, "have stacks cut short at the %" PRIu32 " bytes that were copied; %s", copied,
	    fix);
}

static void find_early_ends(const struct collector *collector)
{
	static const struct {
		enum stack_end end;
		const char *explanation;
	} reasons[] = {
		{ STACK_NO_FILE,
		  "whose file cannot be had; bring it with brisk archive, or name its root with --symfs" },
		{ STACK_NO_RULE, "which has neither unwind tables nor frame pointers there; build with "
				 "-fasynchronous-unwind-tables, or give a JVM -XX:+PreserveFramePointer" },
		{ STACK_BROKEN,
		  "whose unwind tables lead to no caller; hand-written assembly needs .cfi directives" },
		{ STACK_NOT_COPIED,
		  "where the copy stops at a page that the program had not touched yet; build with "
		  "-fno-omit-frame-pointer or -fstack-clash-protection" },
		{ STACK_ELSEWHERE,
		  "where they go on in other memory, as under a signal stack or a call from Go to C; only frame "
		  "pointers lead there: build with -fno-omit-frame-pointer, and record with brisk" },
		{ STACK_CHAIN_LIMIT,
		  "where the kernel stopped following frame pointers; raise kernel.perf_event_max_stack" },
		{ STACK_UNFINISHED,
		  "for a reason that the recording does not hold; record again to learn it" },
		{ STACK_FOREIGN, "whose architecture brisk cannot unwind; record with -g" },
	};
	const struct quality *quality = collector->quality;

	for (size_t i = 0; i < COUNT_OF(reasons); i++) {
		enum stack_end end = reasons[i].end;
		AUTO_FREE char *names = name_binaries(quality, offsetof(struct binary_quality, stack_ends) +
								       end * sizeof(uint64_t));

		add(collector->findings, FINDING_STACKS_END_EARLY, quality->stack_ends[end], quality->samples,
		    "have stacks that end early in %s, %s", names, reasons[i].explanation);
	}
}

static void find_broken_chains(const struct collector *collector)
{
	const struct quality *quality = collector->quality;
	AUTO_FREE char *names =
		name_binaries(quality, offsetof(struct binary_quality, without_frame_pointers));
	uint64_t in_jit = 0;

	VECTOR_FOR_EACH (row, &quality->binaries)
		in_jit += row->binary && jit_is_compiled_code(row->binary) ? row->without_frame_pointers : 0;
	add(collector->findings, FINDING_NO_FRAME_POINTERS, quality->broken_chains, quality->samples,
	    "lack callers in code built without frame pointers (%s); %s", names,
	    in_jit > quality->broken_chains / 2 ?
		    "have the JIT keep them, as a JVM does with -XX:+PreserveFramePointer" :
		    "record with --call-graph unwind, or build with -fno-omit-frame-pointer");
}

static int compare_findings(const void *first, const void *second)
{
	const struct finding *a = first, *b = second;

	if (a->kind != b->kind)
		return COMPARE(a->kind, b->kind);
	return a->samples != b->samples ? COMPARE(b->samples, a->samples) : strcmp(a->text, b->text);
}

/*
 * Every command knows where a sample was taken, but only some read its callers. So the first of those figures
 * leads wherever it matters, and is the same in all of them.
 */
static void find_unnamed_in(const struct collector *collector, const struct binary_quality *row)
{
	uint64_t total = collector->quality->samples;
	bool own_leads = share_of(row->unnamed, total) > LEAST_SHARE_THAT_MATTERS ||
			 row->unnamed >= row->unnamed_callers;
	uint64_t second = own_leads ? row->unnamed_callers : row->unnamed;
	const char *what = own_leads ? "were taken in code" : "have callers";
	AUTO_BUFFER explanation = { 0 };

	binary_explain_problem(row->binary, &explanation);
	if (!explanation.size)
		buffer_add_string(&explanation, "none of its symbols covers them");
	add(collector->findings, FINDING_NO_SYMBOLS, own_leads ? row->unnamed : row->unnamed_callers, total,
	    "%s without names in %s: %s", what, binary_name(row->binary), buffer_string(&explanation));

	struct finding *finding = &VECTOR_LAST(collector->findings);

	finding->binary = row->binary;
	if (!second)
		return;
	AUTO_FREE char *share = format_share(finding->share);
	AUTO_FREE char *second_share = format_share(share_of(second, total));

	free(finding->text);
	finding->text = format_string("%s of samples %s without names in %s, and %s %s: %s", share, what,
				      binary_name(row->binary), second_share,
				      own_leads ? "have such callers" : "were taken in such code",
				      buffer_string(&explanation));
}

static void find_unnamed(const struct collector *collector)
{
	const struct quality *quality = collector->quality;

	add(collector->findings, FINDING_UNMAPPED, quality->unmapped, quality->samples,
	    "lie where the recording shows nothing mapped; records may have been lost (record with a larger -m)");
	VECTOR_FOR_EACH (row, &quality->binaries)
		if (row->unnamed || row->unnamed_callers)
			find_unnamed_in(collector, row);
}

void findings_collect(struct findings *findings, const struct recording *recording,
		      const struct replay *replay)
{
	struct collector collector = { findings, recording, replay_quality(replay) };

	find_lost(&collector, replay_totals(replay));
	if (recording->events.count)
		find_cut_stacks(&collector);
	find_early_ends(&collector);
	find_broken_chains(&collector);
	find_unnamed(&collector);
	VECTOR_SORT(findings, compare_findings);
}

void findings_deinit(struct findings *findings)
{
	VECTOR_FOR_EACH (finding, findings) {
		free(finding->text);
		free(finding->predicate);
	}
	VECTOR_DEINIT(findings);
}

void findings_add_notes(const struct findings *findings, struct notes *notes)
{
	size_t binaries = 0;

	VECTOR_FOR_EACH (finding, findings) {
		if (finding_matters(finding) && (!finding->binary || ++binaries <= MOST_NAMED_BINARIES))
			notes_add(notes, "%s", finding->text);
	}
	if (binaries > MOST_NAMED_BINARIES)
		notes_add(notes,
			  "binaries with code without names: %zu more; brisk doctor -i FILE lists them",
			  binaries - MOST_NAMED_BINARIES);
}

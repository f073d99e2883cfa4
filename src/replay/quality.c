#include "replay/quality.h"

#include "base/parallel.h"
#include "symbols/jit/binaries.h"

/* A stack that lies in a larger mapping, such as the heap, does not end where that does. */
enum { LARGEST_LIKELY_STACK = 64 << 20 };

void quality_init(struct quality *quality, const struct recording *recording, struct unwind_tables *tables)
{
	*quality = (struct quality){ .recording = recording, .tables = tables };
	pthread_mutex_init(&quality->lock, NULL);
}

void quality_deinit(struct quality *quality)
{
	VECTOR_DEINIT(&quality->binaries);
	hash_table_deinit_freeing(&quality->extents);
	pthread_mutex_destroy(&quality->lock);
}

static struct binary_quality *row_of(struct quality *quality, struct binary *binary)
{
	size_t number = binary_number(binary);

	if (number >= quality->binaries.count)
		VECTOR_RESIZE(&quality->binaries, number + 1);
	quality->binaries.items[number].binary = binary;
	return &quality->binaries.items[number];
}

/* A frame is in many stacks, so its `role` keeps what was found out. */
enum { ROLE_UNKNOWN, ROLE_DATA, ROLE_CODE, ROLE_START_ROUTINE, ROLE_OTHER_ROUTINE };

/* A walk that has lost the chain goes on into data. */
static inline bool is_code(struct frame *frame)
{
	if (frame->role == ROLE_UNKNOWN)
		frame->role =
			frame->binary && binary_kind(frame->binary) != BINARY_MEMORY ? ROLE_CODE : ROLE_DATA;
	return frame->role != ROLE_DATA;
}

static bool is_start_routine(struct frame *frame)
{
	if (is_code(frame) && frame->role == ROLE_CODE)
		frame->role = unwind_is_start_routine(frame->binary, frame->offset) ? ROLE_START_ROUTINE :
										      ROLE_OTHER_ROUTINE;
	return frame->role == ROLE_START_ROUTINE;
}

/* How many frames there are up to the outermost one that tells something. */
static uint32_t count_telling_frames(const struct stack *stack)
{
	uint32_t count = stack->count;

	while (count && !is_code(stack->frames[count - 1]))
		count--;
	while (count > 1 && stack->frames[count - 1]->cpu_mode == PERF_RECORD_MISC_USER &&
	       stack->frames[count - 2]->cpu_mode == PERF_RECORD_MISC_USER &&
	       is_start_routine(stack->frames[count - 1]))
		count--;
	return count;
}

enum { NAMING_UNKNOWN, NAMING_FINE, NAMING_INTERPRETED, NAMING_MISSED_AT_LEAF, NAMING_MISSED };

static uint8_t find_naming(struct frame *frame)
{
	if (frame->binary && binary_kind(frame->binary) == BINARY_INTERPRETED)
		return NAMING_INTERPRETED;
	if (frame->symbol || !is_code(frame))
		return NAMING_FINE;
	/* Such as the return from a signal handler, whose address less one lies before its symbol. */
	return !jit_is_compiled_code(frame->binary) && binary_problem(frame->binary) == BINARY_IS_FINE ?
		       NAMING_MISSED_AT_LEAF :
		       NAMING_MISSED;
}

static void count_unnamed(struct quality *quality, const struct stack_tally *tally, uint32_t count)
{
	struct frame *const *frames = tally->stack->frames;
	struct binary *counted[8];
	size_t counted_count = 0;

	for (uint32_t i = 0; i < count; i++) {
		struct frame *frame = frames[i];
		size_t same = 0;

		if (LIKELY(frame->naming == NAMING_FINE))
			continue;
		frame->naming = frame->naming ?: find_naming(frame);
		/* What calls interpreted code is mostly its interpreter, whose names nobody misses. */
		if (frame->naming == NAMING_INTERPRETED || counted_count == COUNT_OF(counted))
			break;
		if (!i && frame->naming != NAMING_FINE)
			row_of(quality, frame->binary)->unnamed += tally->uses;
		if (!i || frame->naming != NAMING_MISSED)
			continue;
		while (same < counted_count && counted[same] != frame->binary)
			same++;
		if (same == counted_count)
			row_of(quality, counted[counted_count++] = frame->binary)->unnamed_callers +=
				tally->uses;
	}
}

bool frame_is_in_function_with_frame(struct unwind_tables *tables, const struct frame *frame)
{
	const struct symbol *symbol = frame->symbol;

	return symbol && unwind_tables_frame_pointer_use(tables, frame->binary,
							 symbol->start + (symbol->end - symbol->start) / 2) ==
				 FRAME_POINTER_KEPT;
}

static enum frame_pointer_use frame_pointer_use(struct quality *quality, struct frame *frame, bool is_caller)
{
	uint8_t *known = &frame->frame_pointer_use[is_caller];

	if (!*known)
		*known = 1 + (frame_is_in_function_with_frame(quality->tables, frame) ?
				      FRAME_POINTER_KEPT :
				      unwind_tables_frame_pointer_use(quality->tables, frame->binary,
								      frame->offset - is_caller));
	return *known - 1;
}

/* Whether it has been seen before as user code that does not break a chain. */
static inline bool is_sound_caller(const struct frame *frame)
{
	uint8_t known = frame->frame_pointer_use[true];

	return known == 1 + FRAME_POINTER_UNKNOWN || known == 1 + FRAME_POINTER_KEPT;
}

/*
 * Compilers give a small leaf no frame even when they keep frame pointers, and then only its caller is
 * missing. That is not counted, unless the chain ends there.
 */
static void count_broken_chain(struct quality *quality, const struct stack_tally *tally, uint32_t count)
{
	const struct stack *stack = tally->stack;
	bool is_caller = false;

	for (uint32_t i = 0; i < count; i++) {
		if (is_caller && is_sound_caller(stack->frames[i]))
			while (i + 1 < count && is_sound_caller(stack->frames[i + 1]))
				i++;
		struct frame *frame = stack->frames[i];

		if (frame->cpu_mode != PERF_RECORD_MISC_USER || frame->is_inlined || !is_code(frame))
			continue;
		quality->chains += is_caller ? 0 : tally->uses;
		enum frame_pointer_use use = frame_pointer_use(quality, frame, is_caller);
		bool is_last = i + 1 == stack->count || !is_code(stack->frames[i + 1]);

		/* A JIT's code has no tables to ask, but no thread starts in it. */
		if (is_last && jit_is_compiled_code(frame->binary))
			use = FRAME_POINTER_OMITTED;
		if (use == FRAME_POINTER_OMITTED ||
		    (use == FRAME_POINTER_NO_FRAME && (is_caller || is_last))) {
			quality->broken_chains += tally->uses;
			row_of(quality, frame->binary)->without_frame_pointers += tally->uses;
			return;
		}
		is_caller = true;
	}
}

/* The kernel gives the registers but no stack while it replaces or frees a program's memory. */
static bool has_only_entry_into_kernel(const struct stack *stack)
{
	uint32_t i = stack->count ? stack->count - 1 : 0;

	while (i && stack->frames[i - 1]->is_inlined &&
	       stack->frames[i - 1]->cpu_mode == PERF_RECORD_MISC_USER)
		i--;
	return i && stack->frames[i - 1]->cpu_mode != PERF_RECORD_MISC_USER;
}

/* For a recorder that did not store why a stack ended. The outermost frames of a stripped program have no names. */
static enum stack_end end_of_recorded(const struct stack *stack)
{
	enum { START_FRAMES = 3 };

	for (uint32_t i = stack->count; i && stack->count - i < START_FRAMES; i--) {
		struct frame *frame = stack->frames[i - 1];

		if (frame->cpu_mode != PERF_RECORD_MISC_USER)
			return i == stack->count || has_only_entry_into_kernel(stack) ? STACK_ABSENT :
											STACK_UNFINISHED;
		if (is_start_routine(frame))
			return STACK_COMPLETE;
	}
	return stack->count ? STACK_UNFINISHED : STACK_ABSENT;
}

void quality_add_tally(struct quality *quality, const struct stack_tally *tally, bool has_symbols)
{
	const struct stack *stack = tally->stack;
	bool is_untold = tally->origin == FROM_RECORDER && tally->end == STACK_UNFINISHED;
	bool is_unwound = (tally->origin == FROM_UNWINDING || tally->origin == FROM_RECORDER) &&
			  (!is_untold || has_symbols);
	enum stack_end end = is_untold && has_symbols ? end_of_recorded(stack) : tally->end;

	quality->samples += tally->uses;
	if (is_unwound)
		quality->stack_ends[end] += tally->uses;
	if (!stack->count)
		return;
	const struct frame *first = stack->frames[0], *last = stack->frames[stack->count - 1];

	if (first->binary)
		row_of(quality, first->binary)->samples += tally->uses;
	else if (first->cpu_mode == PERF_RECORD_MISC_USER || first->cpu_mode == PERF_RECORD_MISC_KERNEL)
		quality->unmapped += tally->uses;
	if (is_unwound && last->binary && last->cpu_mode == PERF_RECORD_MISC_USER)
		row_of(quality, last->binary)->stack_ends[end] += tally->uses;
	if (!has_symbols)
		return;
	uint32_t count = count_telling_frames(stack);

	count_unnamed(quality, tally, count);
	if (tally->origin == FROM_FRAME_POINTERS)
		count_broken_chain(quality, tally, count);
}

static void add_ends(uint64_t *whole, const uint64_t *part)
{
	for (size_t i = 0; i < STACK_END_COUNT; i++)
		whole[i] += part[i];
}

void quality_add_part(struct quality *quality, const struct quality *part)
{
	HOLD_LOCK(&quality->lock);

	quality->samples += part->samples;
	quality->unmapped += part->unmapped;
	quality->chains += part->chains;
	quality->broken_chains += part->broken_chains;
	add_ends(quality->stack_ends, part->stack_ends);
	VECTOR_FOR_EACH (own, &part->binaries) {
		if (!own->binary)
			continue;
		struct binary_quality *row = row_of(quality, own->binary);

		row->samples += own->samples;
		row->unnamed += own->unnamed;
		row->unnamed_callers += own->unnamed_callers;
		row->without_frame_pointers += own->without_frame_pointers;
		add_ends(row->stack_ends, own->stack_ends);
	}
}

void quality_add_extents(struct quality *quality, const struct hash_table *extents)
{
	HOLD_LOCK(&quality->lock);

	HASH_TABLE_FOR_EACH (slot, extents) {
		const struct stack_extent *part = slot->value;
		struct stack_extent *whole = hash_table_get(&quality->extents, slot->key);

		if (!whole)
			hash_table_add(&quality->extents, slot->key, whole = NEW(struct stack_extent));
		whole->top = MAXIMUM(whole->top, part->top);
		whole->mapping_end = MAXIMUM(whole->mapping_end, part->mapping_end);
		if (part->lowest_cut && (!whole->lowest_cut || part->lowest_cut < whole->lowest_cut))
			whole->lowest_cut = part->lowest_cut;
	}
}

void quality_finish(struct quality *quality)
{
	HASH_TABLE_FOR_EACH (slot, &quality->extents) {
		const struct stack_extent *extent = slot->value;
		uint64_t top = extent->top > extent->lowest_cut ? extent->top : extent->mapping_end;
		uint64_t needed = top - extent->lowest_cut;

		if (extent->lowest_cut && needed < LARGEST_LIKELY_STACK)
			quality->needed_copy_bytes = MAXIMUM(quality->needed_copy_bytes, needed);
	}
}

/* Interning. Here the options take effect, so they mean the same for every kind of input. */
#include "profile/ledger_store.h"
#include "profile/wall_time.h"

/* The files that name JIT code have a pid in their names, which would keep the runs' stacks apart. */
#define PORTABLE_JIT_BINARY "[JIT]"

#define THREAD_KEY offsetof(struct profile_thread, is_filtered)
#define FUNCTION_KEY offsetof(struct function, number)
#define FRAME_KEY offsetof(struct profile_frame, is_parent)
#define ROW_KEY offsetof(struct profile_row, number)

/* A stack's hash follows from its frames alone, so it can be searched for before its callers are. */
struct hashed_stack {
	struct profile_stack stack;
	uint32_t hash;
};

struct function {
	const char *name, *binary_name;
	uint64_t start, address;
	uint32_t is_inlined;
	uint32_t number;
	bool is_parent, hides_callees;
};

static size_t details_size(const struct ledger_options *options)
{
	return (size_t)__builtin_popcount(options->details) * sizeof(union detail_value);
}

struct ledger_store *ledger_store_create(const struct ledger_options *options)
{
	struct ledger_store *store = NEW(struct ledger_store);

	store->references = 1;
	store->texts = (struct shared_table){ sizeof(void *), sizeof(void *) };
	store->threads = (struct shared_table){ sizeof(struct profile_thread), THREAD_KEY };
	store->functions = (struct shared_table){ sizeof(struct function), FUNCTION_KEY, FUNCTION_KEY };
	store->frames = (struct shared_table){ sizeof(struct profile_frame), FRAME_KEY,
					       offsetof(struct profile_frame, number) };
	store->stacks = (struct shared_table){ sizeof(struct hashed_stack), sizeof(struct profile_stack) };
	store->details = (struct shared_table){ details_size(options), details_size(options) };
	store->rows = (struct shared_table){ sizeof(struct profile_row), ROW_KEY, ROW_KEY };
	shared_table_add(&store->stacks, 0, &(struct hashed_stack){ { EMPTY_STACK, SHARED_NONE } },
			 &(struct shared_run){ 0 });
	return store;
}

static void for_each_table(struct ledger_store *store, void (*visit)(struct shared_table *table))
{
	struct shared_table *tables[] = { &store->texts,  &store->threads, &store->functions, &store->frames,
					  &store->stacks, &store->details, &store->rows };

	for (size_t i = 0; i < COUNT_OF(tables); i++)
		visit(tables[i]);
}

void ledger_store_release(struct ledger_store *store)
{
	if (!store || atomic_fetch_sub(&store->references, 1) > 1)
		return;
	for_each_table(store, shared_table_deinit);
	for (size_t i = 0; i < SHARED_STRIPES; i++)
		arena_deinit(&store->text_stripes[i].arena);
	free(store);
}

void ledger_seal(struct ledger *ledger)
{
	if (ledger->options.is_live || ledger->stretch_events)
		return;
	for_each_table(ledger->store, shared_table_seal);
	/* Nothing refers to these items. */
	shared_table_deinit(&ledger->store->texts);
	shared_table_deinit(&ledger->store->functions);
}

void ledger_writer_init(struct ledger_writer *writer, struct ledger *ledger)
{
	HOLD_LOCK(&ledger->lock);

	*writer = (struct ledger_writer){ ledger, &ledger->options, ledger->store };
	writer->store->references++;
}

void ledger_writer_deinit(struct ledger_writer *writer)
{
	ledger_store_release(TAKE(writer->store));
}

bool ledger_writer_is_stale(const struct ledger_writer *writer)
{
	return writer->store != writer->ledger->store;
}

static const struct pooled_string *text_at(const struct shared_table *texts, uint32_t number)
{
	return *(const struct pooled_string *const *)shared_table_item(texts, number);
}

static inline bool has_text(const struct shared_table *texts, uint32_t number, const void *wanted)
{
	const struct pooled_string *string = text_at(texts, number);
	const struct span *text = wanted;

	return string->length == text->size && !memcmp(string->text, text->data, text->size);
}

/* The table compares only pointers as it adds, so equal texts must come one after the other. */
static uint32_t add_text(struct ledger_store *store, uint64_t hash, struct span text)
{
	struct text_stripe *stripe = &store->text_stripes[hash % SHARED_STRIPES];

	spin_lock(&stripe->is_locked);
	uint32_t number = shared_table_search(&store->texts, hash, has_text, &text);

	if (number == SHARED_NONE) {
		struct pooled_string *string =
			arena_allocate(&stripe->arena, sizeof(*string) + text.size + 1);

		string->length = (uint32_t)text.size;
		memcpy(string->text, text.data, text.size);
		number = shared_table_add(&store->texts, hash, &string, NULL);
	}
	spin_unlock(&stripe->is_locked);
	return number;
}

const char *ledger_text(struct ledger_writer *writer, const char *text, size_t length)
{
	if (!text)
		return NULL;
	struct span wanted = { (const uint8_t *)text, length };
	uint64_t hash = hash_bytes(1, text, length);
	uint32_t number = shared_table_search(&writer->store->texts, hash, has_text, &wanted);

	if (number == SHARED_NONE)
		number = add_text(writer->store, hash, wanted);
	return text_at(&writer->store->texts, number)->text;
}

const char *ledger_string(struct ledger_writer *writer, const char *text)
{
	return ledger_text(writer, text, text ? strlen(text) : 0);
}

uint32_t ledger_thread(struct ledger_writer *writer, struct profile_thread thread)
{
	const struct ledger_options *options = writer->options;

	thread.is_filtered |=
		options->filter && !filter_accepts_thread(options->filter, thread.pid, thread.tid,
							  thread.comm, thread.process_comm);
	if (options->grain == GRAIN_NAME && !thread.is_filtered) {
		thread.life = 0;
		thread.process_comm = options->is_portable ? thread.process_comm : NULL;
	}
	if (options->forgets_thread_ids)
		thread.pid = thread.tid = PROFILE_NO_ID;
	thread.last_comm = thread.comm;

	uint64_t hash = hash_bytes(0, &thread, THREAD_KEY);
	uint32_t number = shared_table_find(&writer->store->threads, hash, &thread, THREAD_KEY);

	return number != SHARED_NONE ? number :
				       shared_table_add(&writer->store->threads, hash, &thread, NULL);
}

static bool name_matches(const regex_t *pattern, const char *name)
{
	return pattern && name && regexec(pattern, name, 0, NULL, 0) == 0;
}

static uint64_t function_start(const struct profile_frame *frame)
{
	return frame->symbol ? frame->symbol->start : frame->name ? 0 : frame->offset;
}

static void assign_function(struct ledger_writer *writer, struct profile_frame *frame)
{
	struct shared_table *functions = &writer->store->functions;
	struct function wanted = { frame->name, frame->binary_name, function_start(frame), frame->address,
				   frame->is_inlined };
	uint64_t hash = hash_bytes(0, &wanted, FUNCTION_KEY);
	uint32_t number = shared_table_find(functions, hash, &wanted, FUNCTION_KEY);

	if (number == SHARED_NONE) {
		wanted.is_parent = name_matches(writer->options->parent, frame->name);
		wanted.hides_callees = name_matches(writer->options->ignored_callees, frame->name);
		number = shared_table_add(functions, hash, &wanted, NULL);
	}
	const struct function *function = shared_table_item(functions, number);

	frame->function = number;
	frame->is_parent = function->is_parent;
	frame->hides_callees = function->hides_callees;
}

static struct profile_frame by_name(struct ledger_writer *writer, const struct profile_frame *frame)
{
	const struct ledger_options *options = writer->options;
	struct profile_frame named = {
		frame->name_is_place && !options->finds_functions ? NULL : frame->name,
		frame->binary_path,
		frame->binary_name,
		frame->source_line,
		.kind = frame->kind,
		.is_inlined = frame->is_inlined,
		.name_is_place = frame->name_is_place && options->finds_functions,
		.is_filtered = frame->is_filtered,
	};

	if (!named.name && options->keeps_addresses)
		named.offset = frame->offset;
	if (options->is_portable && named.kind == FRAME_JIT && named.name && !named.name_is_place)
		named.binary_path = named.binary_name = ledger_string(writer, PORTABLE_JIT_BINARY);
	return named;
}

static bool accepts_frame(const struct ledger_options *options, const struct profile_frame *frame)
{
	return (!options->filter || filter_accepts_code(options->filter, frame->binary_path,
							frame->binary_name, frame->name, frame->address)) &&
	       (!options->symbol_part || (frame->name && strstr(frame->name, options->symbol_part)));
}

const struct profile_frame *ledger_frame(struct ledger_writer *writer, struct profile_frame frame)
{
	struct shared_table *frames = &writer->store->frames;
	enum frame_grain grain = writer->options->grain;

	frame.is_filtered |= !accepts_frame(writer->options, &frame);
	if (grain == GRAIN_NAME)
		frame = by_name(writer, &frame);
	if (frame.name)
		frame.address = 0;
	if (frame.name && grain == GRAIN_FUNCTION) {
		frame.offset = frame.source_offset = function_start(&frame);
		frame.mapping_size = frame.inline_depth = 0;
	}
	uint64_t hash = hash_bytes(0, &frame, FRAME_KEY);
	uint32_t number = shared_table_find(frames, hash, &frame, FRAME_KEY);

	if (number == SHARED_NONE) {
		if (grain != GRAIN_NAME)
			assign_function(writer, &frame);
		number = shared_table_add(frames, hash, &frame, NULL);
	}
	return shared_table_item(frames, number);
}

static const struct profile_stack *stack_at(const struct ledger_writer *writer, uint32_t stack)
{
	return shared_table_item(&writer->store->stacks, stack);
}

static const struct profile_frame *frame_at(const struct ledger_writer *writer, uint32_t stack)
{
	return shared_table_item(&writer->store->frames, stack_at(writer, stack)->frame);
}

static bool hides_callees(const struct ledger_writer *writer, uint32_t stack)
{
	return UNLIKELY(writer->options->ignored_callees) && stack && frame_at(writer, stack)->hides_callees;
}

static inline uint32_t stored_hash(const struct ledger_writer *writer, uint32_t stack)
{
	return ((const struct hashed_stack *)shared_table_item(&writer->store->stacks, stack))->hash;
}

/* The upper half is what a stack stores. */
static inline uint64_t hash_call(uint32_t caller_hash, uint32_t frame)
{
	return hash_combine(1, (uint64_t)caller_hash << 32 | (uint32_t)(frame * 0x9e3779b1U + caller_hash));
}

static inline uint32_t intern_stack(struct ledger_writer *writer, uint32_t caller,
				    const struct profile_frame *frame, uint64_t hash)
{
	struct hashed_stack wanted = { { caller, frame->number }, (uint32_t)(hash >> 32) };
	uint32_t number = shared_table_find(&writer->store->stacks, hash, &wanted, sizeof(wanted.stack));

	return number != SHARED_NONE ?
		       number :
		       shared_table_add(&writer->store->stacks, hash, &wanted, &writer->stack_run);
}

uint32_t ledger_stack(struct ledger_writer *writer, uint32_t caller, const struct profile_frame *frame)
{
	if ((UNLIKELY(writer->options->drops_unnamed) && !frame->name) || hides_callees(writer, caller))
		return caller;
	return intern_stack(writer, caller, frame, hash_call(stored_hash(writer, caller), frame->number));
}

/* Frames under a caller, the outermost first. */
struct calls {
	uint32_t caller;
	const uint32_t *frames;
	size_t count;
	uint32_t *stacks; /* of one frame, of two, and so on */
};

/* If so, it has set all of their stacks. */
static inline bool is_stack_of_calls(const struct shared_table *table, uint32_t number, const void *wanted)
{
	const struct calls *calls = wanted;

	for (size_t i = calls->count; i--;) {
		const struct profile_stack *stack = shared_table_item(table, number);

		if (stack->frame != calls->frames[i])
			return false;
		calls->stacks[i] = number;
		number = stack->caller;
	}
	return number == calls->caller;
}

enum { CALLS_AT_ONCE = 64 };

/* Most stacks are known but for a frame or two. So the search begins with the whole, and needs none for its callers. */
static void intern_calls(struct ledger_writer *writer, struct calls calls)
{
	enum { LIKELY_NEW = 4 };
	struct shared_table *table = &writer->store->stacks;
	uint64_t hashes[CALLS_AT_ONCE];
	uint32_t hash = stored_hash(writer, calls.caller);
	size_t count = calls.count;

	for (size_t i = 0; i < count; i++) {
		hashes[i] = hash_call(hash, calls.frames[i]);
		hash = (uint32_t)(hashes[i] >> 32);
		if (count - i <= LIKELY_NEW)
			shared_table_prefetch(table, hashes[i]);
	}
	for (; calls.count &&
	       shared_table_search(table, hashes[calls.count - 1], is_stack_of_calls, &calls) == SHARED_NONE;
	     calls.count--)
		if (calls.count > LIKELY_NEW)
			shared_table_prefetch(table, hashes[calls.count - 1 - LIKELY_NEW]);
	for (size_t i = calls.count; i < count; i++) {
		struct hashed_stack stack = { { i ? calls.stacks[i - 1] : calls.caller, calls.frames[i] },
					      (uint32_t)(hashes[i] >> 32) };

		calls.stacks[i] = shared_table_add(table, hashes[i], &stack, &writer->stack_run);
	}
}

void ledger_stacks(struct ledger_writer *writer, uint32_t caller, const uint32_t *frames, size_t count,
		   uint32_t *stacks)
{
	bool skips_frames = writer->options->drops_unnamed || writer->options->ignored_callees;

	for (size_t i = 0; skips_frames && i < count; i++)
		stacks[i] = caller =
			ledger_stack(writer, caller, shared_table_item(&writer->store->frames, frames[i]));
	for (size_t done = 0; !skips_frames && done < count; done += CALLS_AT_ONCE)
		intern_calls(writer,
			     (struct calls){ done ? stacks[done - 1] : caller, frames + done,
					     MINIMUM(count - done, (size_t)CALLS_AT_ONCE), stacks + done });
}

uint32_t ledger_state(struct ledger_writer *writer, uint32_t caller, const char *name)
{
	struct profile_frame frame = { ledger_string(writer, name), .kind = FRAME_STATE,
				       .cpu_mode = PERF_RECORD_MISC_USER };

	return ledger_stack(writer, caller, ledger_frame(writer, frame));
}

const union detail_value *ledger_details(struct ledger_writer *writer, const union detail_value *values)
{
	struct shared_table *details = &writer->store->details;
	uint64_t hash = hash_bytes(0, values, details->key_size);
	uint32_t number = shared_table_find(details, hash, values, details->key_size);

	return shared_table_item(
		details, number != SHARED_NONE ? number : shared_table_add(details, hash, values, NULL));
}

static const struct profile_frame *place_of_stack(struct ledger_writer *writer, uint32_t stack)
{
	if (!stack)
		return ledger_frame(writer, (struct profile_frame){ 0 });
	while (frame_at(writer, stack)->is_inlined && stack_at(writer, stack)->caller)
		stack = stack_at(writer, stack)->caller;
	return frame_at(writer, stack);
}

static bool is_plain_state(const struct profile_frame *frame)
{
	return frame->kind == FRAME_STATE &&
	       (text_equal(frame->name, WAITING_FRAME_NAME) || text_equal(frame->name, RUNNABLE_FRAME_NAME));
}

/* The function of the C library that the program called, or else the innermost outside the kernel. */
static uint32_t waiting_call(const struct ledger_writer *writer, uint32_t stack)
{
	uint32_t below = stack_at(writer, stack)->caller;

	if (below &&
	    (is_plain_state(frame_at(writer, stack)) ||
	     (frame_at(writer, stack)->kind == FRAME_STATE && frame_at(writer, below)->kind == FRAME_STATE)))
		stack = below;
	uint32_t call = stack;

	while (call && frame_at(writer, call)->kind == FRAME_KERNEL)
		call = stack_at(writer, call)->caller;
	while (call && frame_is_in_c_library(frame_at(writer, call)) && stack_at(writer, call)->caller &&
	       frame_is_in_c_library(frame_at(writer, stack_at(writer, call)->caller)))
		call = stack_at(writer, call)->caller;
	return call ?: stack;
}

static void place_wait(struct ledger_writer *writer, struct profile_row *key)
{
	bool is_stretch = writer->ledger->stretch_events >> key->event & 1;

	if (is_stretch && !key->stack)
		key->stack = ledger_state(writer, EMPTY_STACK, NO_STACK_FRAME_NAME);
	if (key->stack && (is_stretch || frame_at(writer, key->stack)->kind == FRAME_STATE))
		key->place = place_of_stack(writer, waiting_call(writer, key->stack));
	if (key->place && writer->options->drops_stacks)
		key->stack = ledger_stack(writer, EMPTY_STACK, key->place);
}

static bool has_parent(const struct ledger_writer *writer, uint32_t stack)
{
	while (stack && !frame_at(writer, stack)->is_parent)
		stack = stack_at(writer, stack)->caller;
	return stack;
}

struct profile_row *ledger_row(struct ledger_writer *writer, struct profile_row key)
{
	const struct ledger_options *options = writer->options;
	struct shared_table *rows = &writer->store->rows;

	if (UNLIKELY(ledger_event_has_waits(writer->ledger, key.event)))
		place_wait(writer, &key);
	key.place = hides_callees(writer, key.stack) ? frame_at(writer, key.stack) :
		    key.place			     ?:
						       place_of_stack(writer, key.stack);
	if (options->drops_unnamed && !key.place->name)
		return NULL;
	uint64_t hash = hash_pointer((uint64_t)key.stack << 32 | key.thread, key.place);

	hash = hash_combine(hash_pointer(hash, key.details), key.event);
	uint32_t number = shared_table_find(rows, hash, &key, ROW_KEY);

	if (number == SHARED_NONE) {
		const struct profile_thread *thread = shared_table_item(&writer->store->threads, key.thread);

		key.is_filtered =
			thread->is_filtered || (options->requires_parent && !has_parent(writer, key.stack)) ||
			(options->parallelisms &&
			 !number_ranges_contain(
				 options->parallelisms,
				 (uint32_t)row_detail(&key, options->details, DETAIL_PARALLELISM).number));
		if ((key.is_filtered || key.place->is_filtered) && !options->marks_filtered)
			return NULL;
		key.first_seen = UINT64_MAX;
		number = shared_table_add(rows, hash, &key, &writer->row_run);
	}
	return shared_table_item(rows, number);
}

void ledger_add(struct ledger_writer *writer, struct profile_row key, struct tally tally, uint64_t first_seen)
{
	struct profile_row *row = ledger_row(writer, key);

	if (row)
		ledger_count(row, &(struct row_increase){ tally, squares_of_alike(tally), first_seen });
}

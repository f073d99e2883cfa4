#include "analysis/waits/causes.h"

#include <inttypes.h>

#include "base/string_pool.h"
#include "profile/events.h"

/* What follows from a row, and is costly to find. */
struct row_facts {
	enum wait_kind kinds[WAIT_KIND_LIMIT]; /* by the recorded kind, plus 1; or 0 */
	const char *call;
	bool is_runtime_lock;
};

struct finder {
	struct wait_causes *causes;
	const struct wait_log *log;
	struct row_facts **facts; /* by the row's number */
	struct string_pool names;
	struct hash_table by_name;
	struct buffer text;
};

static uint32_t user_part(const struct profile *profile, uint32_t stack)
{
	uint32_t user = stack;

	while (user && stack_frame(profile, user)->kind == FRAME_KERNEL)
		user = profile->stacks.items[user].caller;
	return user ?: stack;
}

static bool is_same_party(const void *value, const void *wanted)
{
	const struct wait_party *a = value, *b = wanted;

	return text_equal(a->comm, b->comm) && a->stack == b->stack && a->state == b->state;
}

static void add_party(struct wait_causes *causes, struct wait_parties *parties, const struct profile_row *row,
		      uint64_t time)
{
	const struct profile *profile = causes->profile;
	enum stretch_kind state = stretch_kind_of(profile->events.items[row->event].name);
	struct wait_party wanted = { row_thread(profile, row)->comm, user_part(profile, row->stack),
				     state == STRETCH_UNSAMPLED ? NO_STRETCH : state,
				     .order = parties->list.count };
	uint64_t hash = hash_bytes(wanted.stack, wanted.comm, strlen(wanted.comm));
	struct wait_party *party = hash_table_find(&parties->index, hash, is_same_party, &wanted);

	if (!party) {
		hash_table_add(&parties->index, hash,
			       party = arena_copy(&causes->arena, &wanted, sizeof(wanted)));
		VECTOR_PUSH(&parties->list, party);
	}
	party->time = add_saturating(party->time, time);
}

/* "read in fetch" */
static void describe_call(const struct profile *profile, const struct profile_row *row, uint32_t lock,
			  struct buffer *out)
{
	uint32_t stack = lock ?: row->stack;

	while (!lock && stack && stack_frame(profile, stack) != row->place)
		stack = profile->stacks.items[stack].caller;
	frame_describe(lock ? stack_frame(profile, lock) : row->place, false, out);
	if (stack && profile->stacks.items[stack].caller) {
		buffer_add_string(out, " in ");
		frame_describe(stack_frame(profile, profile->stacks.items[stack].caller), false, out);
	}
}

static struct row_facts *facts_of(struct finder *finder, const struct profile_row *row)
{
	struct row_facts **facts = &finder->facts[row->number];

	if (!*facts) {
		uint32_t lock = wait_in_runtime_lock(finder->causes->profile, row->stack);

		*facts = ARENA_NEW(&finder->causes->arena, struct row_facts);
		(*facts)->is_runtime_lock = lock;
		finder->text.size = 0;
		describe_call(finder->causes->profile, row, lock, &finder->text);
		(*facts)->call = string_pool_add(&finder->names, finder->text.data, finder->text.size);
	}
	return *facts;
}

/* A read-write lock and a condition variable have two words side by side to wait on. */
static const char *name_of_address(struct finder *finder, enum wait_kind kind,
				   const struct wait_address *place)
{
	enum { LARGEST_LOCK = 56 };
	uint64_t mask = kind == WAIT_MUTEX || kind == WAIT_FUTEX ? UINT64_MAX : ~UINT64_C(7);

	finder->text.size = 0;
	if (!place->symbol)
		buffer_printf(&finder->text, "%#" PRIx64, place->address & mask);
	else if (place->offset < (mask == UINT64_MAX ? 1 : LARGEST_LOCK))
		buffer_add_string(&finder->text, place->symbol);
	else
		buffer_printf(&finder->text, "%s+%#" PRIx64, place->symbol, place->offset & mask);
	return string_pool_add(&finder->names, finder->text.data, finder->text.size);
}

static struct wait_cause *cause_of(struct finder *finder, const struct logged_wait *wait)
{
	struct wait_causes *causes = finder->causes;
	struct row_facts *facts = facts_of(finder, wait->stretch.row);
	enum wait_kind *known = &facts->kinds[wait->detail.kind];

	if (!*known)
		*known = 1 + (wait->detail.kind == WAIT_CPU ?
				      WAIT_CPU :
				      wait_kind_of_stack(causes->profile, wait->stretch.row->stack,
							 wait->detail.kind));
	enum wait_kind kind = *known - 1;
	bool has_address = wait->address && !facts->is_runtime_lock && wait_kind_has_address(kind) &&
			   (wait_kind_has_holder(kind) || wait->address->symbol);
	const char *name = kind == WAIT_CPU ? string_pool_add_string(&finder->names, "any") :
			   has_address	    ? name_of_address(finder, kind, wait->address) :
					      facts->call;
	/* Processes that share memory mostly have it at one address, and a variable of each is the same to the reader. */
	uint64_t key = (uint64_t)pooled_number(name) << 8 | kind;
	struct wait_cause *cause = hash_table_get(&finder->by_name, hash_combine(1, key));

	if (!cause) {
		cause = ARENA_NEW(&causes->arena, struct wait_cause);
		*cause = (struct wait_cause){ kind, arena_copy_string(&causes->arena, name),
					      .order = causes->list.count };
		hash_table_add(&finder->by_name, hash_combine(1, key), cause);
		VECTOR_PUSH(&causes->list, cause);
	}
	return cause;
}

/* Charges `weight` for each nanosecond of the range to what the thread did then. */
static void blame(struct finder *finder, struct wait_cause *cause, int32_t tid, uint64_t start, uint64_t end,
		  uint64_t weight)
{
	const struct logged_thread *thread = hash_table_get(&finder->log->threads, (uint32_t)tid);
	size_t low = 0, high = thread ? thread->stretches.count : 0, count = high;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (thread->stretches.items[middle].end <= start)
			low = middle + 1;
		else
			high = middle;
	}
	/* A clock's sample is an instant, so one beyond the end says nothing of the range. */
	for (; low < count && start < end; low++) {
		const struct logged_stretch *stretch = &thread->stretches.items[low];
		bool is_instant =
			!stretch_kind_of(finder->causes->profile->events.items[stretch->row->event].name);
		uint64_t from = MAXIMUM(start, stretch->end - stretch->length),
			 to = MINIMUM(end, stretch->end);

		if (is_instant ? stretch->end <= end : from < to)
			add_party(finder->causes, &cause->holders, stretch->row,
				  weight * (is_instant ? stretch->length : to - from));
		if (stretch->end > end)
			break;
	}
}

struct lock_change {
	uint64_t time;
	int32_t waiters; /* 1 or -1 */
	int32_t holder; /* before the change if a wait ends, and after it if one begins; or 0 */
};

static int compare_changes(const void *left, const void *right)
{
	const struct lock_change *a = left, *b = right;

	return COMPARE(a->time, b->time) ?: COMPARE(b->waiters, a->waiters) ?: COMPARE(a->holder, b->holder);
}

/* While anyone waits, each release wakes someone. So the next waker is who holds it, or else the last owner seen. */
static void find_holders(struct finder *finder, struct wait_cause *cause, const struct logged_wait **waits,
			 size_t count)
{
	VECTOR(struct lock_change) changes = { 0 };
	int32_t waiters = 0, owner = 0;

	for (size_t i = 0; i < count; i++) {
		const struct logged_stretch *stretch = &waits[i]->stretch;
		struct wait_detail detail = waits[i]->detail;

		if (detail.is_sum)
			continue;
		VECTOR_PUSH(&changes, (struct lock_change){ stretch->end - stretch->length, 1,
							    detail.holder_woke_it ? 0 : detail.holder });
		VECTOR_PUSH(&changes, (struct lock_change){ stretch->end, -1,
							    detail.holder_woke_it ? detail.holder : 0 });
	}
	VECTOR_SORT(&changes, compare_changes);
	for (size_t i = 0, next_end = 0; i + 1 < changes.count; i++) {
		const struct lock_change *change = &changes.items[i];

		waiters += change->waiters;
		owner = change->waiters > 0 ? change->holder ?: owner : waiters ? owner : 0;
		while (next_end <= i || changes.items[next_end].waiters > 0)
			next_end++;
		if (waiters)
			blame(finder, cause, changes.items[next_end].holder ?: owner, change->time,
			      change[1].time, (uint64_t)waiters);
	}
	VECTOR_DEINIT(&changes);
}

static int compare_parties(const void *left, const void *right)
{
	const struct wait_party *a = *(struct wait_party *const *)left,
				*b = *(struct wait_party *const *)right;

	return COMPARE(b->time, a->time) ?: COMPARE(a->order, b->order);
}

/* A variable of one name is a lock of its own in each process. */
static int32_t owner_of_lock(const struct logged_wait *wait)
{
	return wait->address && wait->address->symbol ? wait->address->pid : 0;
}

static int compare_waits(const void *left, const void *right)
{
	const struct logged_wait *a = *(const struct logged_wait *const *)left,
				 *b = *(const struct logged_wait *const *)right;

	return COMPARE(owner_of_lock(a), owner_of_lock(b)) ?: COMPARE(a, b);
}

static void describe_cause(struct finder *finder, struct wait_cause *cause)
{
	CLEANUP(hash_table_deinit) struct hash_table tids = { 0 };

	VECTOR_FOR_EACH (each, &cause->waits) {
		const struct logged_stretch *stretch = &(*each)->stretch;

		cause->time = add_saturating(cause->time, stretch->length);
		cause->longest = MAXIMUM(cause->longest, (*each)->detail.is_sum ? 0 : stretch->length);
		hash_table_put(&tids, (uint32_t)row_thread(finder->causes->profile, stretch->row)->tid,
			       cause);
		add_party(finder->causes, &cause->waiters, stretch->row, stretch->length);
	}
	cause->count = cause->waits.count;
	cause->thread_count = tids.count;
	if (wait_kind_has_holder(cause->kind))
		VECTOR_SORT(&cause->waits, compare_waits);
	for (size_t first = 0, end = 0; wait_kind_has_holder(cause->kind) && first < cause->count;
	     first = end) {
		while (end < cause->count &&
		       owner_of_lock(cause->waits.items[end]) == owner_of_lock(cause->waits.items[first]))
			end++;
		find_holders(finder, cause, cause->waits.items + first, end - first);
	}
	VECTOR_SORT(&cause->waiters.list, compare_parties);
	VECTOR_SORT(&cause->holders.list, compare_parties);
	VECTOR_DEINIT(&cause->waits);
	hash_table_deinit(&cause->waiters.index);
	hash_table_deinit(&cause->holders.index);
}

static int compare_causes(const void *left, const void *right)
{
	const struct wait_cause *a = *(struct wait_cause *const *)left,
				*b = *(struct wait_cause *const *)right;

	return wait_kind_is_contention(b->kind) - wait_kind_is_contention(a->kind) ?:
		       COMPARE(b->time, a->time)				   ?:
		       COMPARE(a->order, b->order);
}

static uint64_t total_of(const struct profile *profile, const char *name)
{
	uint32_t event = profile_event_named(profile, name);

	return event == NO_EVENT ? 0 : profile->events.items[event].total.weight;
}

void wait_causes_init(struct wait_causes *causes, const struct wait_log *log, const struct profile *profile)
{
	AUTO_FREE struct row_facts **facts = NEW_ARRAY(struct row_facts *, profile->row_limit);
	struct finder finder = { causes, log, facts };

	*causes = (struct wait_causes){
		profile,
		.running = (total_of(profile, "cpu-clock") ?: total_of(profile, "task-clock")) +
			   total_of(profile, UNSAMPLED_EVENT_NAME),
		.blocked = total_of(profile, OFF_CPU_EVENT_NAME),
		.runnable = total_of(profile, RUNNABLE_EVENT_NAME),
	};
	VECTOR_FOR_EACH (wait, &log->waits) {
		struct wait_cause *cause = cause_of(&finder, wait);

		VECTOR_PUSH(&cause->waits, wait);
	}
	VECTOR_FOR_EACH (cause, &causes->list)
		describe_cause(&finder, *cause);
	VECTOR_SORT(&causes->list, compare_causes);
	string_pool_deinit(&finder.names);
	hash_table_deinit(&finder.by_name);
	buffer_deinit(&finder.text);
}

void wait_causes_deinit(struct wait_causes *causes)
{
	VECTOR_FOR_EACH (cause, &causes->list) {
		VECTOR_DEINIT(&(*cause)->waiters.list);
		VECTOR_DEINIT(&(*cause)->holders.list);
	}
	VECTOR_DEINIT(&causes->list);
	arena_deinit(&causes->arena);
}

#include "analysis/syscalls/tally.h"

static void count_error(struct call_sum *sum, int code)
{
	size_t index = 0;

	while (index < sum->errors.count && sum->errors.items[index].code < code)
		index++;
	if (index == sum->errors.count || sum->errors.items[index].code != code) {
		VECTOR_RESIZE(&sum->errors, sum->errors.count + 1);

		struct error_count *place = &sum->errors.items[index];

		memmove(place + 1, place, (sum->errors.count - index - 1) * sizeof(*place));
		*place = (struct error_count){ code };
	}
	sum->errors.items[index].count++;
	sum->failures++;
}

void call_tally_add(struct call_tally *tally, const struct call *call)
{
	struct call_sum *sum = hash_table_get(&tally->sums_by_call, (uintptr_t)call->syscall);

	if (UNLIKELY(!sum)) {
		sum = NEW(struct call_sum);
		sum->syscall = call->syscall;
		hash_table_put(&tally->sums_by_call, (uintptr_t)call->syscall, sum);
		VECTOR_PUSH(&tally->sums, sum);
	}
	sum->calls++;
	if (call_has_duration(call))
		spread_add(&sum->durations, call_duration(call));
	if (call_error(call))
		count_error(sum, call_error(call));
}

static int compare_sums(const void *left, const void *right)
{
	const struct call_sum *a = *(struct call_sum *const *)left, *b = *(struct call_sum *const *)right;

	return COMPARE(b->durations.total, a->durations.total) ?:
		       COMPARE(a->syscall->number, b->syscall->number);
}

void call_tally_sort(struct call_tally *tally)
{
	VECTOR_SORT(&tally->sums, compare_sums);
}

void call_tally_deinit(struct call_tally *tally)
{
	VECTOR_FOR_EACH (sum, &tally->sums)
		VECTOR_DEINIT(&(*sum)->errors);
	hash_table_deinit_freeing(&tally->sums_by_call);
	VECTOR_DEINIT(&tally->sums);
}

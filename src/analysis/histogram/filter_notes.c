#include "analysis/histogram/filter_notes.h"

#include "base/string_pool.h"

enum { MOST_NOTES = 5 };

struct seen_names {
	struct string_pool functions, binaries, threads;
};

static void see(struct string_pool *names, const char *name)
{
	if (name)
		string_pool_add_string(names, name);
}

static bool keeps_any_sample(const struct profile *profile)
{
	VECTOR_FOR_EACH (row, &profile->rows) {
		if ((*row)->is_filtered)
			continue;
		if (!(*row)->place->is_filtered)
			return true;
		STACK_FOR_EACH (stack, profile, row_recorded_stack(profile, *row))
			if (!stack_frame(profile, stack)->is_filtered)
				return true;
	}
	return false;
}

/* An address, or a piece of a C++ name that was also split at its commas. */
static bool is_no_name(const char *wanted)
{
	uint64_t address;

	return (text_to_unsigned(wanted, 16, &address) && strpbrk(wanted, "0123456789")) ||
	       strpbrk(wanted, "<>()");
}

static void note_unseen(const struct string_list *wanted, const struct string_pool *seen, const char *kind,
			const char *input_name, struct notes *notes)
{
	struct string_list names = { (char **)seen->strings.items, seen->strings.count };
	size_t count = 0;

	/* They came in an order that depends on timing. */
	string_list_sort(&names);
	VECTOR_FOR_EACH (name, wanted) {
		if (string_pool_find(seen, *name, strlen(*name)) || is_no_name(*name) || ++count > MOST_NOTES)
			continue;
		notes_add_error(notes, error_suggest(error_create("%s has no samples of a %s '%s'",
								  input_name, kind, *name),
						     *name, &names));
	}
}

void note_unmatched_filters(const struct profile *profile, const struct filter *filter,
			    const char *input_name, struct notes *notes)
{
	struct seen_names seen = { 0 };

	if (!keeps_any_sample(profile))
		notes_add(notes, "none of the samples in %s passes the filters", input_name);
	if (!filter || filter_is_empty(filter) || !profile->rows.count)
		return;
	VECTOR_FOR_EACH (thread, &profile->threads)
		see(&seen.threads, thread->comm);
	VECTOR_FOR_EACH (frame, &profile->frames) {
		see(&seen.functions, (*frame)->name);
		see(&seen.binaries, (*frame)->binary_name);
		see(&seen.binaries, (*frame)->binary_path);
	}
	note_unseen(&filter->symbols, &seen.functions, "function", input_name, notes);
	note_unseen(&filter->binaries, &seen.binaries, "binary", input_name, notes);
	note_unseen(&filter->comms, &seen.threads, "thread", input_name, notes);
	string_pool_deinit(&seen.functions);
	string_pool_deinit(&seen.binaries);
	string_pool_deinit(&seen.threads);
}

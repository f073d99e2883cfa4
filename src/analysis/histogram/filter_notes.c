#include "analysis/histogram/filter_notes.h"

#include "base/string_pool.h"

enum { MOST_NOTES = 5 };

struct seen_names {
	struct string_pool functions, binaries, threads;
	bool *has_place; /* by number */
	bool has_kept_place;
};

static void see_place(struct seen_names *seen, const struct place *place)
{
	seen->has_kept_place |= !place->is_filtered;
	if (seen->has_place[place->number])
		return;
	seen->has_place[place->number] = true;
	if (place->name)
		string_pool_add_string(&seen->functions, place->name);
	if (place->binary_name)
		string_pool_add_string(&seen->binaries, place->binary_name);
	if (place->binary)
		string_pool_add_string(&seen->binaries, binary_name(place->binary));
}

/* Returns whether the filters keep any of the row. */
static bool see_row(struct seen_names *seen, const struct ledger_row *row)
{
	seen->has_kept_place = false;
	string_pool_add_string(&seen->threads, row->comm);
	see_place(seen, row->place);
	for (uint32_t i = 0; row->path && i < row->path->count; i++)
		see_place(seen, row->path->places[i]);
	return seen->has_kept_place && !row->is_filtered;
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
	const struct string_list names = { (char **)seen->strings.items, seen->strings.count };
	size_t count = 0;

	VECTOR_FOR_EACH (name, wanted) {
		if (string_pool_find(seen, *name, strlen(*name)) || is_no_name(*name) || ++count > MOST_NOTES)
			continue;
		notes_add_error(notes, error_suggest(error_create("%s has no samples of a %s '%s'",
								  input_name, kind, *name),
						     *name, &names));
	}
}

static bool filters_anything(const struct ledger_snapshot *snapshot)
{
	VECTOR_FOR_EACH (counted, &snapshot->rows)
		if (counted->row->is_filtered || counted->row->place->is_filtered)
			return true;
	return !snapshot->rows.count;
}

void note_unmatched_filters(const struct ledger_snapshot *snapshot, const struct filter *filter,
			    const char *input_name, struct notes *notes)
{
	if (!filters_anything(snapshot))
		return;
	struct seen_names seen = { .has_place = NEW_ARRAY(bool, snapshot->place_count + 1) };
	bool keeps_any = false;

	VECTOR_FOR_EACH (counted, &snapshot->rows)
		keeps_any |= see_row(&seen, counted->row);
	if (!keeps_any)
		notes_add(notes, "none of the samples in %s passes the filters", input_name);
	if (filter && snapshot->rows.count) {
		note_unseen(&filter->symbols, &seen.functions, "function", input_name, notes);
		note_unseen(&filter->binaries, &seen.binaries, "binary", input_name, notes);
		note_unseen(&filter->comms, &seen.threads, "thread", input_name, notes);
	}
	string_pool_deinit(&seen.functions);
	string_pool_deinit(&seen.binaries);
	string_pool_deinit(&seen.threads);
	free(seen.has_place);
}

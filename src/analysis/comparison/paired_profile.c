#include "analysis/comparison/paired_profile.h"

#include "analysis/comparison/binary_pairing.h"
#include "base/file.h"
#include "profile/ledger.h"

static void add_sampled_code(struct sampled_code *code, struct compared_run run)
{
	VECTOR_FOR_EACH (row, &run.profile->rows) {
		const struct profile_frame *place = (*row)->place;

		if (row_is_of(run.profile, *row, run.event) && place->binary_path)
			sampled_code_add(code, path_base_name(place->binary_path),
					 place->name_is_place ? NULL : place->name, (*row)->tally.weight);
	}
}

static void rename_binaries(struct profile *view, const struct binary_aliases *aliases, struct arena *arena)
{
	const struct profile_frame **frames =
		arena_copy(arena, view->frames.items, view->frames.count * sizeof(void *));

	view->frames.items = frames;
	for (size_t i = 0; i < view->frames.count; i++) {
		const char *name = frames[i]->binary_path ? path_base_name(frames[i]->binary_path) : NULL;
		const char *alias = name ? binary_aliases_apply(aliases, name) : NULL;

		if (alias == name)
			continue;
		struct profile_frame *renamed = arena_copy(arena, frames[i], sizeof(*renamed));

		renamed->binary_path = renamed->binary_name = alias;
		frames[i] = renamed;
	}
	view->threads.items =
		arena_copy(arena, view->threads.items, view->threads.count * sizeof(struct profile_thread));
	VECTOR_FOR_EACH (thread, &view->threads)
		if (thread->comm)
			thread->comm = binary_aliases_apply_to_thread(aliases, thread->comm);
}

/* The ledger joins events by name, so all that the view keeps becomes one. */
static void add_run(struct ledger *ledger, struct compared_run run, const struct binary_aliases *aliases)
{
	struct profile view = *run.profile;
	struct profile_event event = view.events.items[run.event];
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	AUTO_FREE char *name =
		format_string("%s%s%s", event.name, *event.name ? " " : "", aliases ? "after" : "before");

	event.name = name;
	event.is_baseline = !aliases;
	event.position = !!aliases;
	view.events.items = arena_copy(&arena, view.events.items, view.events.count * sizeof(event));
	VECTOR_FOR_EACH (each, &view.events)
		*each = event;
	view.rows.items = arena_copy(&arena, view.rows.items, view.rows.count * sizeof(void *));
	view.rows.count = 0;
	VECTOR_FOR_EACH (row, &run.profile->rows)
		if (row_is_of(run.profile, *row, run.event))
			view.rows.items[view.rows.count++] = *row;
	if (aliases)
		rename_binaries(&view, aliases, &arena);
	ledger_add_profile(ledger, &view);
}

struct profile *profile_pair(struct compared_run before, struct compared_run after)
{
	static const struct ledger_options options = { .forgets_thread_ids = true };
	AUTO_LEDGER *ledger = ledger_create(&options);
	AUTO_SAMPLED_CODE code_before = { 0 };
	AUTO_SAMPLED_CODE code_after = { 0 };
	struct binary_aliases aliases = { 0 };

	add_sampled_code(&code_before, before);
	add_sampled_code(&code_after, after);
	binary_aliases_find(&aliases, &code_before, &code_after);
	add_run(ledger, before, NULL);
	add_run(ledger, after, &aliases);
	VECTOR_DEINIT(&aliases);
	return ledger_profile(ledger);
}

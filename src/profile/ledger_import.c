/* Adding one profile's rows to a ledger: to filter it, to change its grain, or to add up several. */
#include "profile/ledger_store.h"

struct importer {
	struct ledger_writer *writer;
	const struct profile *profile;
	/* By the profile's numbers; 0 or NULL until needed. */
	const struct profile_frame **frames;
	uint32_t *threads, *stacks; /* the ledger's number plus 1 */
	struct numbers pending;
	bool is_foreign; /* the profile was not made with the ledger's options */
};

static uint32_t import_thread(struct importer *importer, uint32_t number)
{
	if (!importer->threads[number]) {
		struct profile_thread thread = importer->profile->threads.items[number];

		thread.comm = ledger_string(importer->writer, thread.comm);
		thread.process_comm = ledger_string(importer->writer, thread.process_comm);
		importer->threads[number] = ledger_thread(importer->writer, thread) + 1;
	}
	return importer->threads[number] - 1;
}

static const struct profile_frame *add_frame(struct importer *importer, struct profile_frame frame)
{
	struct ledger_writer *writer = importer->writer;

	/* Without a name a table shows the address, which such an input may not have. */
	if (importer->is_foreign && writer->options->grain != GRAIN_NAME) {
		frame.cpu_mode = frame.kind == FRAME_KERNEL ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
		frame.address = frame.offset;
		if (!frame.name && !frame.offset && !writer->options->drops_unnamed)
			frame.name = "[unknown]";
	}
	frame.name = ledger_string(writer, frame.name);
	frame.binary_path = ledger_string(writer, frame.binary_path);
	frame.binary_name = ledger_string(writer, frame.binary_name);
	frame.source_line = ledger_string(writer, frame.source_line);
	return ledger_frame(writer, frame);
}

static inline const struct profile_frame *import_frame(struct importer *importer, uint32_t number)
{
	if (!importer->frames[number])
		importer->frames[number] = add_frame(importer, *importer->profile->frames.items[number]);
	return importer->frames[number];
}

static uint32_t import_stack(struct importer *importer, uint32_t stack)
{
	const struct profile_stack *stacks = importer->profile->stacks.items;

	for (; !importer->stacks[stack]; stack = stacks[stack].caller)
		VECTOR_PUSH(&importer->pending, stack);
	uint32_t ours = importer->stacks[stack] - 1;

	while (importer->pending.count) {
		stack = importer->pending.items[--importer->pending.count];
		ours = ledger_stack(importer->writer, ours, import_frame(importer, stacks[stack].frame));
		importer->stacks[stack] = ours + 1;
	}
	return ours;
}

static const union detail_value *import_details(struct importer *importer, const union detail_value *theirs)
{
	union detail_value values[DETAIL_LIMIT];
	size_t count = 0;

	for (unsigned left = importer->profile->details; left; left &= left - 1, count++) {
		unsigned detail = (unsigned)__builtin_ctz(left);
		union detail_value value = theirs[count];

		if (detail == DETAIL_RAW || detail == DETAIL_TRACE_TEXT)
			value.bytes = ledger_text(importer->writer, value.bytes, pooled_length(value.bytes));
		else if (detail == DETAIL_BRANCH_SOURCE || detail == DETAIL_DATA_PLACE)
			value.place = import_frame(importer, value.place->number);
		values[count] = value;
	}
	return ledger_details(importer->writer, values);
}

static void import_row(struct importer *importer, const struct profile_row *row, uint32_t event)
{
	struct profile_row key = {
		.place = import_frame(importer, row->place->number),
		.details = row->details ? import_details(importer, row->details) : NULL,
		.event = event,
		.thread = import_thread(importer, row->thread),
	};

	key.stack = importer->writer->options->drops_stacks &&
				    !ledger_event_has_waits(importer->writer->ledger, event) ?
			    ledger_stack(importer->writer, EMPTY_STACK, key.place) :
			    import_stack(importer, row->stack);
	struct profile_row *ours = ledger_row(importer->writer, key);

	if (ours)
		ledger_count(ours, &(struct row_increase){ row->tally, row->squares, row->first_seen });
}

void ledger_import(struct ledger_writer *writer, const struct profile *profile, const uint32_t *events)
{
	AUTO_FREE const struct profile_frame **frames =
		NEW_ARRAY(const struct profile_frame *, profile->frames.count);
	AUTO_FREE uint32_t *threads = NEW_ARRAY(uint32_t, profile->threads.count);
	AUTO_FREE uint32_t *stacks = NEW_ARRAY(uint32_t, profile->stacks.count);
	struct importer importer = { writer, profile, frames, threads, stacks, .is_foreign = events };

	stacks[EMPTY_STACK] = EMPTY_STACK + 1;
	VECTOR_FOR_EACH (row, &profile->rows)
		import_row(&importer, *row, events ? events[(*row)->event] : (*row)->event);
	VECTOR_DEINIT(&importer.pending);
}

static int compare_positions(const void *left, const void *right, void *events)
{
	const struct profile_event *all = events;

	return COMPARE(all[*(const uint32_t *)left].position, all[*(const uint32_t *)right].position);
}

void ledger_add_profile(struct ledger *ledger, const struct profile *profile)
{
	AUTO_FREE uint32_t *order = NEW_ARRAY(uint32_t, profile->own_event_count);
	AUTO_FREE uint32_t *events = NEW_ARRAY(uint32_t, profile->own_event_count);
	AUTO_LEDGER_WRITER writer;

	for (uint32_t i = 0; i < profile->own_event_count; i++)
		order[i] = i;
	qsort_r(order, profile->own_event_count, sizeof(*order), compare_positions, profile->events.items);
	for (uint32_t i = 0; i < profile->own_event_count; i++)
		events[order[i]] = ledger_event(ledger, profile->events.items[order[i]]);
	ledger_writer_init(&writer, ledger);
	ledger_import(&writer, profile, events);
}

#include "analysis/annotate/listing.h"

#include "analysis/annotate/listing_builder.h"
#include "base/parallel.h"

enum {
	/* Starting objdump costs as much as disassembling this many bytes that nobody asked for. */
	WIDEST_GAP = 16 << 10,
	LONGEST_RUN = 256 << 10,
	/* listings_visit starts small so that output begins soon, and grows to this much code. */
	FIRST_BATCH_BYTES = 4 << 10,
	LARGEST_BATCH_BYTES = 512 << 10,
	LEAST_COST_BYTES = 64,
};

struct request {
	const struct sampled_function *function;
	struct listing *listing;
	struct code_range range;
};

/* Neighbours that one objdump serves. */
struct run {
	struct request *requests;
	size_t count;
	struct code_range range;
};

struct batch {
	const struct listing_options *options;
	VECTOR(struct request) requests;
	VECTOR(struct run) runs;
};

void listing_count(struct listing *listing, const struct sampled_function *function)
{
	size_t size = listing->event_count * sizeof(struct code_counts);

	listing->misaligned_samples = 0;
	memset(listing->totals, 0, size);
	VECTOR_FOR_EACH (instruction, &listing->instructions)
		memset(instruction->counts, 0, size);
	if (!function || !listing->instructions.count)
		return;
	VECTOR_FOR_EACH (sampled, &function->offsets) {
		uint64_t address =
			listing->instructions.items[0].address + sampled->offset - listing->symbol->start;
		uint32_t index = listing_find(listing, address);
		struct instruction *instruction =
			&listing->instructions.items[index == NO_INSTRUCTION ? 0 : index];

		code_counts_add(&instruction->counts[sampled->event], sampled->counts);
		code_counts_add(&listing->totals[sampled->event], sampled->counts);
		if (instruction->address != address)
			listing->misaligned_samples += sampled->counts.samples;
	}
}

void listing_destroy(struct listing *listing)
{
	if (!listing)
		return;
	error_discard(listing->error);
	VECTOR_DEINIT(&listing->instructions);
	VECTOR_DEINIT(&listing->rows);
	arena_deinit(&listing->arena);
	free(listing);
}

/* Fails if no line starts where the function does. */
static bool take_lines(const struct request *request, const struct objdump_output *output,
		       const struct listing_options *options)
{
	size_t first = 0, end;

	while (first < output->lines.count && output->lines.items[first].address < request->range.start)
		first++;
	if (first == output->lines.count || output->lines.items[first].address != request->range.start)
		return false;
	for (end = first; end < output->lines.count && output->lines.items[end].address < request->range.end;)
		end++;
	listing_build(request->listing, &request->range, output->lines.items + first, end - first, options);
	listing_count(request->listing, request->function);
	return true;
}

static void serve_alone(const struct request *request, const struct listing_options *options)
{
	CLEANUP(objdump_output_deinit) struct objdump_output output = { 0 };
	struct listing *listing = request->listing;

	listing->error = objdump_run(&request->range, options, &output);
	listing->lacks_objdump = output.lacks_objdump;
	if (!listing->error && !take_lines(request, &output, options))
		listing->error =
			error_create("%s printed no instructions for it; pass --objdump=PATH with one for %s",
				     options->objdump ?: "objdump", request->range.set->name);
}

/* Without symbols of its own, objdump can lose step between two functions. Those get a run each. */
static void serve_run(void *context, size_t index)
{
	const struct batch *batch = context;
	const struct run *run = &batch->runs.items[index];
	CLEANUP(objdump_output_deinit) struct objdump_output output = { 0 };

	if (run->count > 1)
		error_discard(objdump_run(&run->range, batch->options, &output));
	for (size_t i = 0; i < run->count; i++)
		if (!take_lines(&run->requests[i], &output, batch->options))
			serve_alone(&run->requests[i], batch->options);
}

static int compare_requests(const void *first, const void *second)
{
	const struct code_range *a = &((const struct request *)first)->range;
	const struct code_range *b = &((const struct request *)second)->range;

	return COMPARE(binary_number(a->binary), binary_number(b->binary)) ?: COMPARE(a->offset, b->offset);
}

static bool can_join(const struct code_range *run, const struct code_range *next)
{
	return next->section && next->section == run->section && next->start >= run->start &&
	       (next->start <= run->end || next->start - run->end <= WIDEST_GAP) &&
	       next->end - run->start <= LONGEST_RUN;
}

static void plan_runs(struct batch *batch)
{
	VECTOR_SORT(&batch->requests, compare_requests);
	VECTOR_FOR_EACH (request, &batch->requests) {
		if (!batch->runs.count || !can_join(&VECTOR_LAST(&batch->runs).range, &request->range))
			VECTOR_PUSH(&batch->runs, (struct run){ request, 0, request->range });
		struct run *run = &VECTOR_LAST(&batch->runs);

		run->count++;
		run->range.end = MAXIMUM(run->range.end, request->range.end);
	}
}

void listings_create(const struct sampled_function *const *functions, size_t count,
		     const struct listing_options *options, unsigned jobs, struct listing **listings)
{
	struct batch batch = { options };

	for (size_t i = 0; i < count; i++) {
		struct listing *listing = listings[i] = NEW(struct listing);
		struct request request = { functions[i], listing };

		listing->binary = functions[i]->binary;
		listing->symbol = functions[i]->symbol;
		listing->event_count = functions[i]->event_count;
		listing->totals = ARENA_NEW_ARRAY(&listing->arena, struct code_counts, listing->event_count);
		listing->error = code_range_of(listing->binary, listing->symbol, &request.range);
		if (!listing->error)
			VECTOR_PUSH(&batch.requests, request);
	}
	plan_runs(&batch);
	parallel_for(jobs, batch.runs.count, serve_run, &batch);
	VECTOR_DEINIT(&batch.runs);
	VECTOR_DEINIT(&batch.requests);
}

struct listing *listing_create(const struct sampled_function *function, const struct listing_options *options)
{
	struct listing *listing;

	listings_create(&function, 1, options, 1, &listing);
	return listing;
}

static size_t count_fitting(const struct sampled_function *const *functions, size_t count, uint64_t room)
{
	size_t taken = 0;

	while (taken < count && room) {
		const struct symbol *symbol = functions[taken++]->symbol;
		uint64_t cost = MAXIMUM(symbol->end - symbol->start, (uint64_t)LEAST_COST_BYTES);

		room -= MINIMUM(room, cost);
	}
	return taken;
}

struct error *listings_visit(const struct sampled_function *const *functions, size_t count,
			     const struct listing_options *options, unsigned jobs,
			     struct error *(*visit)(void *context, size_t index,
						    const struct listing *listing),
			     void *context)
{
	struct error *error = NULL;

	for (size_t done = 0, size; !error && done < count; done += size) {
		size = count_fitting(functions + done, count - done,
				     done ? LARGEST_BATCH_BYTES : FIRST_BATCH_BYTES);
		AUTO_FREE struct listing **listings = NEW_ARRAY(struct listing *, size);

		listings_create(functions + done, size, options, jobs, listings);
		for (size_t i = 0; i < size; i++) {
			error = error ?: visit(context, done + i, listings[i]);
			listing_destroy(listings[i]);
		}
	}
	return error;
}

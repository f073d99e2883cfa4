#include "analysis/annotate/listing.h"

#include <ctype.h>

#include "analysis/annotate/listing_builder.h"
#include "base/parallel.h"

enum {
	RUN_BYTES = 64 << 10, /* of code, at which a run of objdump is full */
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

/* Functions of one section, which one objdump serves. */
struct run {
	struct request *requests;
	size_t count;
	uint64_t size;
};

struct batch {
	const struct listing_options *options;
	VECTOR(struct request) requests;
	VECTOR(struct run) runs;
};

void listing_count(struct listing *listing, const struct sampled_function *function)
{
	size_t size = listing->event_count * sizeof(struct tally);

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

		tally_add(&instruction->counts[sampled->event], sampled->counts);
		tally_add(&listing->totals[sampled->event], sampled->counts);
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

/* The lines in a range. There are none unless one is at its start. */
static size_t find_lines(const struct objdump_output *output, const struct code_range *range,
			 const struct objdump_line **lines)
{
	size_t first = 0, end;

	while (first < output->lines.count && output->lines.items[first].address < range->start)
		first++;
	if (first == output->lines.count || output->lines.items[first].address != range->start)
		return 0;
	for (end = first; end < output->lines.count && output->lines.items[end].address < range->end;)
		end++;
	*lines = output->lines.items + first;
	return end - first;
}

static bool cover_exactly(const struct objdump_line *lines, size_t count, const struct code_range *range)
{
	uint64_t digits = 0;

	for (size_t i = 0; i < count; i++)
		for (const char *digit = lines[i].bytes; *digit; digit++)
			digits += !!isxdigit((unsigned char)*digit);
	return digits / 2 == range->end - range->start;
}

static void fill(const struct request *request, const struct objdump_output *output,
		 const struct objdump_line *lines, size_t count, const struct listing_options *options)
{
	listing_build(request->listing, &request->range, &output->debug_symbols, lines, count, options);
	listing_count(request->listing, request->function);
}

static void serve_alone(const struct request *request, const struct listing_options *options)
{
	CLEANUP(objdump_output_deinit) struct objdump_output output = { 0 };
	struct listing *listing = request->listing;
	const struct objdump_line *lines = NULL;

	listing->error = objdump_run(&request->range, 1, options, &output);
	listing->lacks_objdump = output.lacks_objdump;
	size_t count = find_lines(&output, &request->range, &lines);

	if (count)
		fill(request, &output, lines, count, options);
	else if (!listing->error)
		listing->error =
			error_create("%s printed no instructions for it; pass --objdump=PATH with one for %s",
				     options->objdump ?: "objdump", request->range.set->name);
}

/* A function at which objdump has no symbol may come out of step. It gets a run of its own. */
static void serve_run(void *context, size_t index)
{
	const struct batch *batch = context;
	const struct run *run = &batch->runs.items[index];
	CLEANUP(objdump_output_deinit) struct objdump_output output = { 0 };
	AUTO_FREE struct code_range *ranges = NEW_ARRAY(struct code_range, run->count);

	for (size_t i = 0; i < run->count; i++)
		ranges[i] = run->requests[i].range;
	if (run->count > 1)
		error_discard(objdump_run(ranges, run->count, batch->options, &output));
	for (size_t i = 0; i < run->count; i++) {
		const struct objdump_line *lines = NULL;
		size_t count = find_lines(&output, &ranges[i], &lines);

		if (count && cover_exactly(lines, count, &ranges[i]))
			fill(&run->requests[i], &output, lines, count, batch->options);
		else
			serve_alone(&run->requests[i], batch->options);
	}
}

static int compare_requests(const void *first, const void *second)
{
	const struct code_range *a = &((const struct request *)first)->range;
	const struct code_range *b = &((const struct request *)second)->range;

	return COMPARE(binary_number(a->binary), binary_number(b->binary)) ?: COMPARE(a->offset, b->offset);
}

static bool can_join(const struct run *run, const struct code_range *next)
{
	return next->section && next->section == run->requests->range.section && run->size < RUN_BYTES;
}

static void plan_runs(struct batch *batch)
{
	VECTOR_SORT(&batch->requests, compare_requests);
	VECTOR_FOR_EACH (request, &batch->requests) {
		if (!batch->runs.count || !can_join(&VECTOR_LAST(&batch->runs), &request->range))
			VECTOR_PUSH(&batch->runs, (struct run){ request });
		VECTOR_LAST(&batch->runs).count++;
		VECTOR_LAST(&batch->runs).size += request->range.end - request->range.start;
	}
}

/* On `jobs` threads, and with one objdump for several. */
static void listings_create(const struct sampled_function *const *functions, size_t count,
			    const struct listing_options *options, unsigned jobs, struct listing **listings)
{
	struct batch batch = { options };

	for (size_t i = 0; i < count; i++) {
		struct listing *listing = listings[i] = NEW(struct listing);
		struct request request = { functions[i], listing };

		listing->binary = functions[i]->binary;
		listing->symbol = functions[i]->symbol;
		listing->event_count = functions[i]->event_count;
		listing->totals = ARENA_NEW_ARRAY(&listing->arena, struct tally, listing->event_count);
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

#include "analysis/oprofile/selection.h"

#include <elf.h>

#include "base/clock.h"
#include "perfdata/generic_events.h"

enum { MOST_COLUMNS = 512 };

struct gatherer {
	struct profile_selection *selection;
	const struct selection_options *options;
	const struct selection_source *source;
	struct sample_class *events; /* of the source; without a name if left out */
	struct hash_table known_places;
	struct hash_table programs; /* of the source, by thread and name */
	VECTOR(struct selected_call *) calls; /* of one stack */
};

struct known_place {
	const struct profile_frame *place;
	const struct binary *program;
	struct selected_symbol *symbol;
};

uint64_t linked_address(struct binary *binary, uint64_t offset)
{
	uint64_t address;

	return binary && binary_offset_to_address(binary, offset, &address) ? address : offset;
}

char *recorded_event_name(const struct event *event)
{
	const char *terms = strstr(event->name, "/period="), *end = terms ? strchr(terms + 1, '/') : NULL;

	if (!end)
		return copy_string(event->name);
	return format_string("%.*s%s%s", (int)(terms - event->name), event->name, end[1] ? ":" : "", end + 1);
}

static uint64_t period_of(const struct selection_source *source, const struct event *event)
{
	const struct perf_event_attr *attribute = &event->attribute;
	struct tally sum = source->snapshot->events.items[event->index].total;

	if (!attribute->freq)
		return attribute->sample_period;
	if (generic_event_is_clock(attribute->type, attribute->config) && attribute->sample_freq)
		return NANOSECONDS_PER_SECOND / attribute->sample_freq;
	return sum.samples ? sum.weight / sum.samples : 0;
}

static struct sample_class describe_event(struct gatherer *gatherer, const struct event *event)
{
	struct string_pool *names = &gatherer->selection->names;
	const struct perf_event_attr *attribute = &event->attribute;
	const struct generic_event *generic = generic_event_by_config(attribute->type, attribute->config);
	unsigned machine = recording_machine(gatherer->source->recording);
	bool has_mask = attribute->type == PERF_TYPE_RAW && (machine == EM_X86_64 || machine == EM_386);
	AUTO_FREE char *name = recorded_event_name(event);
	size_t stem = has_mask ? strcspn(name, ":.") : strlen(name);
	struct sample_class class = {
		.description = generic ? generic->description : "see ophelp",
		.count = period_of(gatherer->source, event),
		.unit_mask = has_mask ? attribute->config >> 8 & 0xff : 0,
	};

	if (!profile_spec_keeps_event(gatherer->options->spec, name, class.count, class.unit_mask))
		return class;
	if (gatherer->options->merges_unit_masks) {
		class.unit_mask = 0;
	} else if (class.unit_mask && name[stem]) {
		class.mask_name = string_pool_add_string(names, name + stem + 1);
	} else {
		stem = strlen(name);
	}
	class.event = string_pool_add(names, name, stem);
	return class;
}

static int compare_classes(const struct sample_class *a, const struct sample_class *b)
{
	return COMPARE(pooled_number(a->event), pooled_number(b->event)) ?:
		       COMPARE(a->count, b->count)			 ?:
		       COMPARE(a->unit_mask, b->unit_mask)		 ?:
		       strcmp(a->mask_name ?: "", b->mask_name ?: "") ?:
		       COMPARE(a->pid, b->pid) ?:
		       COMPARE(a->tid, b->tid) ?:
						 COMPARE(a->cpu, b->cpu);
}

static bool is_same_class(const void *a, const void *b)
{
	return !compare_classes(a, b);
}

static int compare_columns(const void *a, const void *b)
{
	return compare_classes(*(struct sample_class *const *)a, *(struct sample_class *const *)b);
}

static bool allows_id(const struct number_ranges *ids, uint64_t id)
{
	return !ids->count || number_ranges_contain(ids, (uint32_t)id);
}

/* NULL if the specification leaves the row's event, CPU or thread out. */
static struct sample_class *class_of(struct gatherer *gatherer, const struct profile_row *row)
{
	const struct selection_options *options = gatherer->options;
	const struct selection_source *source = gatherer->source;
	const struct profile_thread *thread = row_thread(source->snapshot, row);
	struct sample_class wanted = gatherer->events[row->event];
	uint64_t cpu = row_detail(row, SELECTION_DETAILS, DETAIL_CPU).number;

	if (!wanted.event || !allows_id(&options->spec->cpus, cpu) ||
	    !allows_id(&options->spec->pids, (uint32_t)thread->pid) ||
	    !allows_id(&options->spec->tids, (uint32_t)thread->tid))
		return NULL;
	wanted.cpu = source->separates_cpus && !options->merges_cpus ? (int64_t)cpu : MERGED;
	wanted.pid = source->separates_threads && !options->merges_pids ? thread->pid : MERGED;
	wanted.tid = wanted.pid != MERGED && !options->merges_tids ? thread->tid : MERGED;

	uint64_t hash = hash_combine(hash_combine(hash_pointer(0, wanted.event), (uint64_t)wanted.cpu),
				     (uint64_t)wanted.tid << 32 ^ (uint64_t)wanted.pid);
	struct sample_class *class =
		hash_table_find(&gatherer->selection->classes, hash, is_same_class, &wanted);

	if (!class) {
		class = arena_copy(&gatherer->selection->arena, &wanted, sizeof(wanted));
		hash_table_add(&gatherer->selection->classes, hash, class);
	}
	return class;
}

static struct image *image_of(struct profile_selection *selection, struct binary *binary)
{
	const char *path =
		string_pool_add_string(&selection->names, binary ? binary_name(binary) : "[unknown]");
	struct image *image = hash_table_get(&selection->images, pooled_number(path));

	if (!image) {
		image = ARENA_NEW(&selection->arena, struct image);
		*image = (struct image){ path, binary ? binary_short_name(binary) : path };
		hash_table_add(&selection->images, pooled_number(path), image);
	}
	return image;
}

static const struct image *program_image(struct profile_selection *selection, struct binary *program)
{
	struct image *image = image_of(selection, program);

	image->is_program = true;
	return image;
}

static struct image_use *use_of(struct gatherer *gatherer, const struct image *application,
				const struct image *image)
{
	struct profile_selection *selection = gatherer->selection;
	uint64_t key = (uint64_t)pooled_number(application->path) << 32 |
		       (image ? pooled_number(image->path) : UINT32_MAX);
	struct image_use *use = hash_table_get(&selection->uses, key);

	if (use)
		return use;
	use = ARENA_NEW(&selection->arena, struct image_use);
	*use = (struct image_use){ application, image };
	hash_table_add(&selection->uses, key, use);
	if (image) {
		use->whole = use_of(gatherer, application, NULL);
		use->is_selected =
			(!gatherer->options->excludes_dependent || image == application) &&
			profile_spec_keeps_image(gatherer->options->spec, application->path, image->path);
	}
	return use;
}

static bool is_same_symbol(const void *first, const void *second)
{
	const struct selected_symbol *a = first, *b = second;

	/* Two builds at one path have other code at the same offsets. */
	return a->use == b->use && a->name == b->name && a->address == b->address &&
	       a->is_selected == b->is_selected &&
	       (a->code->binary == b->code->binary ||
		(a->code->binary && b->code->binary &&
		 build_id_equal(binary_build_id(a->code->binary), binary_build_id(b->code->binary))));
}

static bool lists_symbol(const struct string_list *names, const char *name, const struct symbol *symbol)
{
	return string_list_contains(names, name) || (symbol && string_list_contains(names, symbol->raw_name));
}

/* The symbol has no counts yet, for the columns are not known. */
static struct selected_symbol *new_symbol(struct gatherer *gatherer, struct binary *program,
					  const struct profile_frame *place)
{
	struct profile_selection *selection = gatherer->selection;
	const struct selection_options *options = gatherer->options;
	const struct image *image = image_of(selection, place->binary);
	struct image_use *use = use_of(gatherer, program ? program_image(selection, program) : image, image);
	const char *name = place->symbol ? symbol_name(place->binary, place->symbol) : "(no symbols)";
	struct selected_symbol wanted = {
		.use = options->merges_libraries ? use_of(gatherer, image, image) : use,
		.name = string_pool_add_string(&selection->names, name),
		.address = place->symbol ? linked_address(place->binary, place->symbol->start) : 0,
		.is_selected =
			use->is_selected && !lists_symbol(&options->excluded_symbols, name, place->symbol) &&
			(!options->symbols.count || lists_symbol(&options->symbols, name, place->symbol)),
		.code = &(struct sampled_function){ place->binary, place->symbol },
	};
	uint64_t hash = hash_combine(hash_pointer(hash_pointer(0, wanted.use), wanted.name), wanted.address);
	struct selected_symbol *symbol =
		hash_table_find(&selection->all_symbols, hash, is_same_symbol, &wanted);

	if (symbol)
		return symbol;
	wanted.code = sampled_function_create(place->binary, place->symbol, 0);
	symbol = arena_copy(&selection->arena, &wanted, sizeof(wanted));
	hash_table_add(&selection->all_symbols, hash, symbol);
	if (symbol->is_selected)
		VECTOR_PUSH(&selection->symbols, symbol);
	return symbol;
}

static bool is_same_place(const void *first, const void *second)
{
	const struct known_place *a = first, *b = second;

	return a->place == b->place && a->program == b->program;
}

static uint64_t thread_key(const struct gatherer *gatherer, const struct profile_row *row)
{
	const struct profile_thread *thread = row_thread(gatherer->source->snapshot, row);

	return hash_bytes(thread->life, thread->comm, strlen(thread->comm));
}

static struct binary *mapped_program(const struct profile_row *row)
{
	return row_detail(row, SELECTION_DETAILS, DETAIL_PROGRAM).binary;
}

/* During an exec a process has its new name before it has its file. */
static struct binary *program_of(const struct gatherer *gatherer, const struct profile_row *row)
{
	return mapped_program(row) ?: hash_table_get(&gatherer->programs, thread_key(gatherer, row));
}

static struct selected_symbol *symbol_of(struct gatherer *gatherer, const struct profile_row *row,
					 const struct profile_frame *place)
{
	struct binary *program = program_of(gatherer, row);
	struct known_place wanted = { place, program };
	uint64_t hash = hash_pointer(hash_pointer(0, place), program);
	const struct known_place *known =
		hash_table_find(&gatherer->known_places, hash, is_same_place, &wanted);

	if (known)
		return known->symbol;
	wanted.symbol = new_symbol(gatherer, program, place);
	hash_table_add(&gatherer->known_places, hash,
		       arena_copy(&gatherer->selection->arena, &wanted, sizeof(wanted)));
	return wanted.symbol;
}

static void find_columns_and_symbols(struct gatherer *gatherer, const struct profile_row *row,
				     struct sample_class *class)
{
	const struct profile *profile = gatherer->source->snapshot;

	if (symbol_of(gatherer, row, row->place)->is_selected) {
		if (!class->total)
			VECTOR_PUSH(&gatherer->selection->columns, class);
		class->total += row->tally.samples;
	}
	STACK_FOR_EACH (stack, profile, row_recorded_stack(profile, row))
		symbol_of(gatherer, row, stack_frame(profile, stack));
}

static uint64_t *new_counts(struct profile_selection *selection)
{
	return ARENA_NEW_ARRAY(&selection->arena, uint64_t, selection->columns.count);
}

static bool is_same_call(const void *first, const void *second)
{
	const struct selected_call *a = first, *b = second;

	return a->caller == b->caller && a->callee == b->callee;
}

static struct selected_call *call_of(struct profile_selection *selection, struct selected_call wanted)
{
	uint64_t hash = hash_pointer(hash_pointer(0, wanted.caller), wanted.callee);
	struct selected_call *call = hash_table_find(&selection->calls, hash, is_same_call, &wanted);

	if (call)
		return call;
	wanted.samples = new_counts(selection);
	call = arena_copy(&selection->arena, &wanted, sizeof(wanted));
	hash_table_add(&selection->calls, hash, call);
	VECTOR_PUSH(&call->caller->callees, call);
	VECTOR_PUSH(&call->callee->callers, call);
	return call;
}

static int compare_pointers(const void *a, const void *b)
{
	return COMPARE(*(const uintptr_t *)a, *(const uintptr_t *)b);
}

/* A call that recursion repeats counts once. */
static void count_calls(struct gatherer *gatherer, const struct profile_row *row, uint32_t column)
{
	const struct profile *profile = gatherer->source->snapshot;
	struct selected_symbol *callee = NULL;

	gatherer->calls.count = 0;
	STACK_FOR_EACH (stack, profile, row_recorded_stack(profile, row)) {
		struct selected_symbol *caller = symbol_of(gatherer, row, stack_frame(profile, stack));

		if (callee && (caller->is_selected || callee->is_selected) &&
		    (!gatherer->options->excludes_dependent ||
		     (caller->use->is_selected && callee->use->is_selected)))
			VECTOR_PUSH(&gatherer->calls,
				    call_of(gatherer->selection, (struct selected_call){ caller, callee }));
		callee = caller;
	}
	VECTOR_SORT(&gatherer->calls, compare_pointers);
	VECTOR_FOR_EACH (call, &gatherer->calls)
		if (call == gatherer->calls.items || call[0] != call[-1])
			(*call)->samples[column] += row->tally.samples;
}

static void count_in_image(struct profile_selection *selection, struct image_use *use, uint32_t column,
			   uint64_t samples)
{
	if (!use->whole->samples) {
		use->whole->samples = new_counts(selection);
		VECTOR_PUSH(&selection->applications, use->whole);
	}
	if (!use->samples) {
		use->samples = new_counts(selection);
		VECTOR_PUSH(&use->whole->parts, use);
	}
	use->samples[column] += samples;
	use->whole->samples[column] += samples;
}

static void count_row(struct gatherer *gatherer, const struct profile_row *row, struct sample_class *class)
{
	const struct profile_frame *place = row->place;
	struct selected_symbol *symbol = symbol_of(gatherer, row, place);
	struct tally counts = row->tally;

	if (!class->total)
		return;
	count_calls(gatherer, row, class->column);
	if (!symbol->is_selected)
		return;
	count_in_image(gatherer->selection, symbol->use, class->column, counts.samples);
	sampled_function_add(symbol->code, (struct sampled_offset){ place->offset, class->column, counts });
}

static void visit_rows(struct gatherer *gatherer, const struct selection_source *source,
		       void (*visit)(struct gatherer *, const struct profile_row *, struct sample_class *))
{
	AUTO_FREE struct sample_class *events =
		NEW_ARRAY(struct sample_class, source->recording->events.count);

	gatherer->source = source;
	VECTOR_FOR_EACH (event, &source->recording->events)
		events[(*event)->index] = describe_event(gatherer, *event);
	gatherer->events = events;
	VECTOR_FOR_EACH (row, &source->snapshot->rows)
		if (mapped_program(*row))
			hash_table_put(&gatherer->programs, thread_key(gatherer, *row), mapped_program(*row));
	VECTOR_FOR_EACH (row, &source->snapshot->rows) {
		struct sample_class *class = class_of(gatherer, *row);

		if (class)
			visit(gatherer, *row, class);
	}
	gatherer->events = NULL;
	hash_table_deinit(&gatherer->programs);
}

static struct error *fix_columns(struct profile_selection *selection)
{
	size_t count = selection->columns.count;

	if (count > MOST_COLUMNS)
		return error_create(
			"the report would have %zu columns, and the limit is %d; choose some with "
			"tid: or cpu:, or add them up with --merge",
			count, MOST_COLUMNS);
	VECTOR_SORT(&selection->columns, compare_columns);
	for (uint32_t i = 0; i < count; i++)
		selection->columns.items[i]->column = i;
	HASH_TABLE_FOR_EACH (slot, &selection->all_symbols) {
		struct selected_symbol *symbol = slot->value;
		struct sampled_function *empty = symbol->code;

		symbol->code = sampled_function_create(empty->binary, empty->symbol, count);
		sampled_function_destroy(empty);
	}
	return NULL;
}

static int compare_counts(const uint64_t *a, const uint64_t *b, const struct profile_selection *selection)
{
	for (size_t i = 0; i < selection->columns.count; i++)
		if (a[i] != b[i])
			return COMPARE(b[i], a[i]);
	return 0;
}

static int compare_uses(const void *first, const void *second, void *selection)
{
	const struct image_use *a = *(struct image_use *const *)first,
			       *b = *(struct image_use *const *)second;

	return compare_counts(a->samples, b->samples, selection) ?:
		       strcmp((a->image ?: a->application)->path, (b->image ?: b->application)->path);
}

static int compare_calls(const void *first, const void *second, void *selection)
{
	const struct selected_call *a = *(struct selected_call *const *)first;
	const struct selected_call *b = *(struct selected_call *const *)second;

	return compare_counts(a->samples, b->samples, selection) ?:
		       strcmp(a->caller->name, b->caller->name)	 ?:
								   strcmp(a->callee->name, b->callee->name);
}

#define SORT_WITHIN(selection, vector, compare)                                                            \
	((vector)->count ?                                                                                 \
		 qsort_r((vector)->items, (vector)->count, VECTOR_ITEM_SIZE(vector), compare, selection) : \
		 (void)0)

static void put_in_order(struct profile_selection *selection)
{
	SORT_WITHIN(selection, &selection->applications, compare_uses);
	VECTOR_FOR_EACH (application, &selection->applications)
		SORT_WITHIN(selection, &(*application)->parts, compare_uses);
	VECTOR_FOR_EACH (symbol, &selection->symbols) {
		sampled_function_finish((*symbol)->code);
		SORT_WITHIN(selection, &(*symbol)->callers, compare_calls);
		SORT_WITHIN(selection, &(*symbol)->callees, compare_calls);
	}
}

struct error *profile_selection_fill(struct profile_selection *selection,
				     const struct selection_source *sources, size_t count,
				     const struct selection_options *options)
{
	struct gatherer gatherer = { selection, options };

	for (size_t i = 0; i < count; i++)
		visit_rows(&gatherer, &sources[i], find_columns_and_symbols);
	struct error *error = fix_columns(selection);

	for (size_t i = 0; !error && i < count; i++)
		visit_rows(&gatherer, &sources[i], count_row);
	put_in_order(selection);
	hash_table_deinit(&gatherer.known_places);
	VECTOR_DEINIT(&gatherer.calls);
	return error;
}

bool selected_symbol_has_samples(const struct selected_symbol *symbol)
{
	return symbol->code->offsets.count;
}

void profile_selection_deinit(struct profile_selection *selection)
{
	HASH_TABLE_FOR_EACH (slot, &selection->all_symbols) {
		struct selected_symbol *symbol = slot->value;

		sampled_function_destroy(symbol->code);
		VECTOR_DEINIT(&symbol->callers);
		VECTOR_DEINIT(&symbol->callees);
	}
	VECTOR_FOR_EACH (application, &selection->applications)
		VECTOR_DEINIT(&(*application)->parts);
	VECTOR_DEINIT(&selection->columns);
	VECTOR_DEINIT(&selection->applications);
	VECTOR_DEINIT(&selection->symbols);
	hash_table_deinit(&selection->classes);
	hash_table_deinit(&selection->images);
	hash_table_deinit(&selection->uses);
	hash_table_deinit(&selection->all_symbols);
	hash_table_deinit(&selection->calls);
	string_pool_deinit(&selection->names);
	arena_deinit(&selection->arena);
}

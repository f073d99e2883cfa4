#include "scripting/batches.h"

#include "scripting/samples.h"

enum { BATCH_ROWS = 32768, BATCH_MOST_FIELD_BYTES = 16 << 20 };

// clang-format off
#define FOR_EACH_COLUMN(X) \
	X(time, uint64_t, 'Q') X(pid, int32_t, 'i') X(tid, int32_t, 'i') X(cpu, int32_t, 'i') \
	X(period, int64_t, 'q') X(ip, uint64_t, 'Q') X(addr, uint64_t, 'Q') X(weight, int64_t, 'q') \
	X(event, int32_t, 'i') X(comm, int32_t, 'i') X(dso, int32_t, 'i') X(symbol, int32_t, 'i') \
	X(stack, int32_t, 'i')
// clang-format on

struct named_stack {
	uint32_t id; /* plus 1, once it has one */
	uint32_t count;
	const char *symbols[];
};

/* What a name's address stands for. Hashing the address spares reading the name. */
struct known_name {
	uint32_t id;
	uint32_t lone_stack; /* of a symbol: 1 + the id of the stack of it alone, or 0 */
};

struct batches {
	const struct script_event *events;
	size_t event_count;
	struct script_table samples, *fields;
	size_t field_bytes;
	struct {
#define COLUMN_POINTER(name, type, format) type *name;
		FOR_EACH_COLUMN(COLUMN_POINTER)
	} columns; /* into `samples` */

	struct string_pool names[NAME_LISTS];
	uint32_t *event_ids; /* two events of the same name share an id and a table */
	struct hash_table known_names[NAME_LISTS];

	VECTOR(const uint32_t *) stacks;
	struct hash_table stacks_by_symbols; /* each value is an id, before the stack's words */
	struct arena arena;
	VECTOR(uint32_t) stack_words;
};

static uint32_t name_id(struct batches *batches, enum script_name_list list, const char *name)
{
	return pooled_number(string_pool_add_string(&batches->names[list], name ?: "[unknown]"));
}

static bool is_row_of_numbers(const struct trace_field *field)
{
	return field->is_array && field->place == TRACE_FIELD_FIXED && !field_is_text(field) &&
	       field->size >= field->element_size;
}

static struct script_column field_column(const struct trace_field *field)
{
	unsigned size = field->element_size, width = size ? field->size / size : 0;

	if (!field->is_array)
		return (struct script_column){ field->name, field->is_signed || field->size < 8 ? 'q' : 'Q',
					       8, 1 };
	if (!is_row_of_numbers(field))
		return (struct script_column){ field->name, 'i', 4, 1 };
	return (struct script_column){ field->name, (field->is_signed ? "bhiq" : "BHIQ")[__builtin_ctz(size)],
				       (uint8_t)size, width };
}

static void describe_fields(struct script_table *table, const struct trace_format *format)
{
	VECTOR_PUSH(&table->columns, (struct script_column){ "common_row", 'i', 4, 1 });
	for (size_t i = format->common_field_count; i < format->field_count; i++)
		VECTOR_PUSH(&table->columns, field_column(&format->fields[i]));
}

struct batches *batches_create(const struct script_event *events, size_t event_count)
{
	struct batches *batches = NEW(struct batches);
	VECTOR(const struct trace_format *) formats = { 0 };

	batches->events = events;
	batches->event_count = event_count;
	batches->fields = NEW_ARRAY(struct script_table, event_count);
	batches->event_ids = NEW_ARRAY(uint32_t, event_count);
#define ADD_COLUMN(name, type, format) \
	VECTOR_PUSH(&batches->samples.columns, (struct script_column){ #name, format, sizeof(type), 1 });
	FOR_EACH_COLUMN(ADD_COLUMN)
	for (size_t i = 0; i < event_count; i++) {
		AUTO_FREE char *name = copy_string(events[i].event->name);
		uint32_t id = name_id(batches, NAMES_OF_EVENTS, name);

		if (id < formats.count && formats.items[id] != events[i].format) {
			free(name);
			name = format_string("%s #%zu", events[i].event->name, i);
			id = name_id(batches, NAMES_OF_EVENTS, name);
		}
		batches->event_ids[i] = id;
		if (id < formats.count)
			continue;
		VECTOR_PUSH(&formats, events[i].format);
		batches->fields[id].name = batches->names[NAMES_OF_EVENTS].strings.items[id];
		if (events[i].format)
			describe_fields(&batches->fields[id], events[i].format);
	}
	VECTOR_DEINIT(&formats);
	name_id(batches, NAMES_OF_BINARIES, NULL);
	name_id(batches, NAMES_OF_SYMBOLS, NULL);
	return batches;
}

static void table_deinit(struct script_table *table)
{
	VECTOR_FOR_EACH (column, &table->columns)
		buffer_deinit(&column->data);
	VECTOR_DEINIT(&table->columns);
}

void batches_destroy(struct batches *batches)
{
	if (!batches)
		return;
	table_deinit(&batches->samples);
	for (size_t i = 0; i < batches->event_count; i++)
		table_deinit(&batches->fields[i]);
	for (size_t i = 0; i < NAME_LISTS; i++) {
		string_pool_deinit(&batches->names[i]);
		hash_table_deinit(&batches->known_names[i]);
	}
	VECTOR_DEINIT(&batches->stacks);
	VECTOR_DEINIT(&batches->stack_words);
	hash_table_deinit(&batches->stacks_by_symbols);
	arena_deinit(&batches->arena);
	free(batches->fields);
	free(batches->event_ids);
	free(batches);
}

static struct known_name *learn_name(struct batches *batches, enum script_name_list list, const void *address)
{
	struct known_name *known = ARENA_NEW(&batches->arena, struct known_name);
	bool is_binary = address && list == NAMES_OF_BINARIES;

	known->id = name_id(batches, list, is_binary ? binary_name((struct binary *)address) : address);
	hash_table_add(&batches->known_names[list], (uintptr_t)address, known);
	return known;
}

/* `address` is a name's, a binary's, or NULL. */
static inline struct known_name *look_up(struct batches *batches, enum script_name_list list,
					 const void *address)
{
	return hash_table_get(&batches->known_names[list], (uintptr_t)address) ?:
		       learn_name(batches, list, address);
}

static bool has_same_symbols(const void *value, const void *wanted)
{
	const uint32_t *stored = (const uint32_t *)value + 1, *words = wanted;

	return stored[0] == words[0] && !memcmp(stored, words, (words[0] + 1) * sizeof(*words));
}

static uint32_t intern_stack(struct batches *batches, const char *const *symbols, uint32_t count)
{
	VECTOR_RESERVE(&batches->stack_words, count + 2);
	uint32_t *id = batches->stack_words.items, *words = id + 1;

	*id = (uint32_t)batches->stacks.count;
	words[0] = count;
	for (size_t i = 0; i < count; i++)
		words[1 + i] = look_up(batches, NAMES_OF_SYMBOLS, symbols[i])->id;
	uint64_t hash = hash_bytes(0, words, (count + 1) * sizeof(*words));
	uint32_t *stored = hash_table_find(&batches->stacks_by_symbols, hash, has_same_symbols, words);

	if (!stored) {
		stored = arena_copy(&batches->arena, id, (count + 2) * sizeof(*words));
		hash_table_add(&batches->stacks_by_symbols, hash, stored);
		VECTOR_PUSH(&batches->stacks, stored + 1);
	}
	return *stored;
}

static uint32_t stack_id(struct batches *batches, const struct batch_row *row, struct known_name *symbol)
{
	uint32_t *known = row->stack ? &row->stack->id : &symbol->lone_stack;

	if (UNLIKELY(!*known))
		*known = 1 + (row->stack ? intern_stack(batches, row->stack->symbols, row->stack->count) :
					   intern_stack(batches, &row->symbol, 1));
	return *known - 1;
}

/* A string's text; for any other array without a fixed length, its bytes in hexadecimal. */
static uint32_t string_id(struct batches *batches, const struct trace_field *field, struct span raw)
{
	bool is_text = field_holds_text(field, raw);
	struct span text = is_text ? trace_field_text(field, raw) : trace_field_bytes(field, raw);
	AUTO_BUFFER digits = { 0 };

	if (!is_text) {
		for (size_t i = 0; i < text.size; i++)
			buffer_add_hex_zero_padded(&digits, text.data[i], 2);
		text = (struct span){ (const uint8_t *)buffer_string(&digits), digits.size };
	}
	return pooled_number(
		string_pool_add(&batches->names[NAMES_OF_STRINGS], (const char *)text.data, text.size));
}

static void add_numbers(struct script_column *column, const struct trace_field *field, struct span raw)
{
	struct span bytes = trace_field_bytes(field, raw);
	size_t skipped = HOST_IS_BIG_ENDIAN ? 8 - column->item_size : 0;

	for (size_t i = 0; i < column->width; i++) {
		int64_t element = trace_field_element(field, bytes, i);

		buffer_add(&column->data, (const char *)&element + skipped, column->item_size);
	}
}

static void add_fields(struct batches *batches, struct script_table *table, const struct trace_format *format,
		       struct span raw)
{
	struct script_column *column = table->columns.items;

	buffer_add(&column->data, &(uint32_t){ (uint32_t)batches->samples.rows }, 4);
	for (size_t i = format->common_field_count; i < format->field_count; i++) {
		const struct trace_field *field = &format->fields[i];

		column++;
		if (!field->is_array)
			buffer_add(&column->data, &(int64_t){ trace_field_integer(field, raw) }, 8);
		else if (is_row_of_numbers(field))
			add_numbers(column, field, raw);
		else
			buffer_add(&column->data, &(uint32_t){ string_id(batches, field, raw) }, 4);
		batches->field_bytes += column->item_size * column->width;
	}
	table->rows++;
}

static void make_room(struct batches *batches)
{
	struct script_column *column = batches->samples.columns.items;

#define MAKE_ROOM(name, type, format) \
	batches->columns.name = (type *)buffer_reserve(&column++->data, BATCH_ROWS * sizeof(type) - 1);
	FOR_EACH_COLUMN(MAKE_ROOM)
}

static struct named_stack *name_stack(const struct item *item)
{
	struct stack *stack = item->stack;

	if (!stack || !stack->count)
		return NULL;
	if (UNLIKELY(!stack->memo)) {
		struct named_stack *named = stack->memo =
			arena_allocate(stack->arena, sizeof(*named) + stack->count * sizeof(char *));

		named->count = stack->count;
		for (size_t i = 0; i < stack->count; i++)
			named->symbols[i] = stack->frames[i]->name;
	}
	return stack->memo;
}

/* Rows pass between two cores, and each would otherwise wait for the other's copy of every cache line. */
enum { ROWS_AHEAD = 8, CACHE_LINE = 64 };

static inline void prefetch_to_write(const char *bytes)
{
#ifdef __x86_64__
	/* The compiler avoids this instruction, though processors without it pass over it. */
	__asm__("prefetchw (%0)" : : "r"(bytes));
#else
	__builtin_prefetch(bytes, 1);
#endif
}

void batch_row_write(const struct item *item, struct buffer *output)
{
	const struct sample *sample = &item->sample;
	struct batch_row *row = (struct batch_row *)buffer_reserve(output, (ROWS_AHEAD + 1) * sizeof(*row));

	prefetch_to_write((const char *)(row + ROWS_AHEAD));
	prefetch_to_write((const char *)(row + ROWS_AHEAD) + CACHE_LINE);
	*row = (struct batch_row){
		.time = sample->time == NO_TIME ? 0 : sample->time,
		.ip = sample->ip,
		.address = sample->address,
		.period = sample->period,
		.weight = sample->weight,
		.pid = sample->pid,
		.tid = sample->tid,
		.cpu = (int32_t)sample->cpu,
		.event = item->event->index,
		.comm = item->thread->comm,
		.symbol = item->location->name,
		.binary = item->location->binary,
		.stack = name_stack(item),
		.raw = sample->raw,
	};
	output->size += sizeof(struct batch_row);
}

bool batches_add(struct batches *batches, const struct batch_row *row)
{
	const struct trace_format *format = batches->events[row->event].format;
	struct known_name *symbol = look_up(batches, NAMES_OF_SYMBOLS, row->symbol);
	uint32_t event_id = batches->event_ids[row->event];
	size_t index = batches->samples.rows;

	prefetch_line(row + ROWS_AHEAD);
	prefetch_line((const char *)(row + ROWS_AHEAD) + CACHE_LINE);
	if (UNLIKELY(!index))
		make_room(batches);
	batches->columns.time[index] = row->time;
	batches->columns.pid[index] = row->pid;
	batches->columns.tid[index] = row->tid;
	batches->columns.cpu[index] = row->cpu;
	batches->columns.period[index] = (int64_t)row->period;
	batches->columns.ip[index] = row->ip;
	batches->columns.addr[index] = row->address;
	batches->columns.weight[index] = (int64_t)row->weight;
	batches->columns.event[index] = (int32_t)event_id;
	batches->columns.comm[index] = (int32_t)look_up(batches, NAMES_OF_COMMS, row->comm)->id;
	batches->columns.dso[index] = (int32_t)look_up(batches, NAMES_OF_BINARIES, row->binary)->id;
	batches->columns.symbol[index] = (int32_t)symbol->id;
	batches->columns.stack[index] = (int32_t)stack_id(batches, row, symbol);
	if (format)
		add_fields(batches, &batches->fields[event_id], format, row->raw);
	return ++batches->samples.rows == BATCH_ROWS || batches->field_bytes >= BATCH_MOST_FIELD_BYTES;
}

static void table_clear(struct script_table *table)
{
	table->rows = 0;
	VECTOR_FOR_EACH (column, &table->columns)
		column->data.size = 0;
}

struct error *batches_deliver(struct batches *batches, const struct script_language *language,
			      void *interpreter)
{
	struct script_batch batch = {
		.samples = &batches->samples,
		.fields = batches->fields,
		.field_table_count = batches->event_count,
		.stacks = batches->stacks.items,
		.stack_count = batches->stacks.count,
	};

	if (!batches->samples.rows)
		return NULL;
	for (size_t i = 0; i < NAME_LISTS; i++) {
		batch.names[i].items = batches->names[i].strings.items;
		batch.names[i].count = batches->names[i].strings.count;
	}
	struct error *error = language->batch(interpreter, &batch);

	table_clear(&batches->samples);
	for (size_t i = 0; i < batches->event_count; i++)
		table_clear(&batches->fields[i]);
	batches->field_bytes = 0;
	return error;
}

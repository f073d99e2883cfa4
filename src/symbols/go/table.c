#include "symbols/go/table.h"

#include "symbols/dwarf/reader.h"

#define MAGIC_1_18 0xfffffff0U
#define MAGIC_1_20 0xfffffff1U

/* A function's record, in words of 32 bits. Lists of value tables and of data follow it. */
enum { NAME = 1, FRAME_SIZES = 4, FILES, LINES, VALUE_TABLE_COUNT, FIRST_UNIT_FILE, WORDS_IN_1_18 };
enum { INLINED_CALL_VALUES = 2, INLINED_CALL_DATA = 3 };
enum { FLAG_TOP_FRAME = 1, FLAG_WRITES_STACK_POINTER = 2 };

static struct span from(struct span bytes, uint64_t offset)
{
	return offset < bytes.size ? (struct span){ bytes.data + offset, bytes.size - offset } :
				     (struct span){ 0 };
}

static struct dwarf_reader reader_of(const struct go_table *table, struct span bytes)
{
	return (struct dwarf_reader){ cursor_over(bytes.data, bytes.size, table->swap), table->address_size };
}

/* Beyond the end it gives all ones, which is how the table says "none". */
static uint32_t word_at(const struct go_table *table, struct span words, uint64_t index)
{
	if (index >= words.size / 4)
		return UINT32_MAX;
	uint32_t word = load_u32(words.data + 4 * index);

	return table->swap ? __builtin_bswap32(word) : word;
}

static const char *string_at(struct span strings, uint32_t offset)
{
	return offset < strings.size && (!offset || !strings.data[offset - 1]) ?
		       (const char *)strings.data + offset :
		       NULL;
}

/* So that every string in them ends. */
static struct span up_to_last_nul(struct span bytes)
{
	while (bytes.size && bytes.data[bytes.size - 1])
		bytes.size--;
	return bytes;
}

bool go_table_init(struct go_table *table, struct span bytes, bool swap)
{
	*table = (struct go_table){ .swap = swap };
	struct dwarf_reader header = reader_of(table, bytes);
	uint64_t magic = dwarf_read_unsigned(&header, 4), padding = dwarf_read_unsigned(&header, 2);

	table->is_from_1_20 = magic == MAGIC_1_20;
	table->instruction_size = (uint8_t)dwarf_read_unsigned(&header, 1);
	size_t size = table->address_size = (uint8_t)dwarf_read_unsigned(&header, 1);

	if ((magic != MAGIC_1_18 && magic != MAGIC_1_20) || padding || (size != 4 && size != 8))
		return false;
	table->function_count = dwarf_read_unsigned(&header, size);
	dwarf_read_unsigned(&header, size); /* the number of files */
	table->text = dwarf_read_unsigned(&header, size);
	table->names = up_to_last_nul(from(bytes, dwarf_read_unsigned(&header, size)));
	table->unit_files = from(bytes, dwarf_read_unsigned(&header, size));
	table->files = up_to_last_nul(from(bytes, dwarf_read_unsigned(&header, size)));
	table->values = from(bytes, dwarf_read_unsigned(&header, size));
	table->functions = from(bytes, dwarf_read_unsigned(&header, size));
	return !header.failed && table->function_count && table->function_count < table->functions.size / 8;
}

static size_t record_words(const struct go_table *table)
{
	return WORDS_IN_1_18 + 1 + table->is_from_1_20;
}

/* `functions` starts with pairs of a function's start and its record's offset, and then the last one's end. */
bool go_table_function(const struct go_table *table, uint64_t index, struct go_function *out)
{
	struct span record = from(table->functions, word_at(table, table->functions, 2 * index + 1));

	if (index >= table->function_count || record.size < 4 * record_words(table))
		return false;
	uint8_t flags = record.data[4 * record_words(table) - 3];

	*out = (struct go_function){
		.start = table->text + word_at(table, table->functions, 2 * index),
		.end = table->text + word_at(table, table->functions, 2 * index + 2),
		.name = string_at(table->names, word_at(table, record, NAME)),
		.is_root = flags & FLAG_TOP_FRAME,
		.sets_stack_pointer = flags & FLAG_WRITES_STACK_POINTER,
		.record = record,
	};
	return out->name && out->start < out->end;
}

bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *out)
{
	uint64_t low = 0, high = table->function_count;

	while (low < high) {
		uint64_t middle = low + (high - low) / 2;

		if (table->text + word_at(table, table->functions, 2 * middle) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low && go_table_function(table, low - 1, out) && address < out->end;
}

/* A value table has pairs of a change of value and the length of code that has it. -1 means none. */
static int32_t value_at(const struct go_table *table, const struct go_function *function, uint32_t offset,
			uint64_t address)
{
	struct dwarf_reader reader =
		reader_of(table, offset ? from(table->values, offset) : (struct span){ 0 });
	uint64_t end = function->start;
	uint32_t value = UINT32_MAX;

	for (;;) {
		uint32_t change = (uint32_t)dwarf_read_uleb(&reader);

		if (reader.failed || (!change && end != function->start))
			return -1;
		value += change >> 1 ^ (0 - (change & 1));
		end += dwarf_read_uleb(&reader) * table->instruction_size;
		if (address < end)
			return (int32_t)value;
	}
}

static int32_t field_at(const struct go_table *table, const struct go_function *function, size_t field,
			uint64_t address)
{
	return value_at(table, function, word_at(table, function->record, field), address);
}

bool go_function_frame_size(const struct go_table *table, const struct go_function *function,
			    uint64_t address, int32_t *out)
{
	*out = field_at(table, function, FRAME_SIZES, address);
	return *out >= 0;
}

static struct source_frame line_at(const struct go_table *table, const struct go_function *function,
				   uint64_t address)
{
	int32_t file = field_at(table, function, FILES, address),
		line = field_at(table, function, LINES, address);
	uint64_t index = word_at(table, function->record, FIRST_UNIT_FILE) + (uint64_t)file;

	if (file < 0 || line < 0)
		return (struct source_frame){ 0 };
	return (struct source_frame){ NULL, string_at(table->files, word_at(table, table->unit_files, index)),
				      (uint32_t)line };
}

/* Gives the name of the function that was inlined at the address, or NULL, and moves to its call. */
static const char *leave_inlined_call(const struct go_table *table, const struct go_function *function,
				      uint64_t *address)
{
	size_t lists = record_words(table), call_words = table->is_from_1_20 ? 4 : 5;
	uint64_t value_tables = word_at(table, function->record, VALUE_TABLE_COUNT);

	if (value_tables <= INLINED_CALL_VALUES || function->record.data[4 * lists - 1] <= INLINED_CALL_DATA)
		return NULL;
	int32_t index = field_at(table, function, lists + INLINED_CALL_VALUES, *address);
	struct span calls = from(table->function_data,
				 word_at(table, function->record, lists + value_tables + INLINED_CALL_DATA));
	/* Its name, and then an instruction that has the call's line. */
	uint64_t name = (uint64_t)index * call_words + (table->is_from_1_20 ? 1 : 3);
	uint64_t call = function->start + word_at(table, calls, name + 1);

	if (index < 0 || call >= function->end)
		return NULL;
	*address = call;
	return string_at(table->names, word_at(table, calls, name));
}

size_t go_table_find_source(const struct go_table *table, uint64_t address,
			    struct source_frame frames[SOURCE_MOST_FRAMES])
{
	struct go_function function;
	size_t count = 0;

	if (!go_table_find(table, address, &function))
		return 0;
	do {
		frames[count] = line_at(table, &function, address);
		if (count + 1 < SOURCE_MOST_FRAMES)
			frames[count].function = leave_inlined_call(table, &function, &address);
	} while (frames[count++].function);
	return count > 1 || frames[0].file ? count : 0;
}

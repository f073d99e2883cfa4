#include "unwind/cfi.h"

#include <dwarf.h>

enum { PAIR_SIZE = 8, PAIR_ENCODING = DW_EH_PE_datarel | DW_EH_PE_sdata4 };

static struct dwarf_reader reader_of(const struct cfi_table *table, const struct cfi_section *section)
{
	struct dwarf_reader reader = { cursor_over(section->bytes.data, section->bytes.size, table->swap),
				       table->address_size, false };

	reader.cursor.origin = section->address;
	return reader;
}

/* A CIE or an FDE. */
struct entry {
	struct dwarf_reader body;
	bool is_common;
	uint64_t common_offset, next_offset;
};

static bool is_loaded(const struct cfi_table *table, uint64_t offset, uint64_t size)
{
	if (!table->source)
		return true;
	struct dwarf_reader view = dwarf_section_view(table->source, offset, size);

	return cursor_remaining(&view.cursor) == size;
}

static bool read_entry(const struct cfi_table *table, uint64_t offset, struct entry *out)
{
	struct dwarf_reader reader = reader_of(table, &table->frames);
	size_t id_size = 4;

	if (!is_loaded(table, offset, 4))
		return false;
	dwarf_read_bytes(&reader, offset);
	uint64_t length = dwarf_read_unsigned(&reader, 4);
	if (length == UINT32_MAX && is_loaded(table, offset + 4, 8)) {
		length = dwarf_read_unsigned(&reader, 8);
		id_size = table->is_debug_frame ? 8 : 4;
	}
	uint64_t id_offset = cursor_offset(&reader.cursor) - table->frames.address;

	reader.failed |= !is_loaded(table, id_offset, length);
	out->body = dwarf_read_part(&reader, length);
	out->next_offset = id_offset + length;
	/* An empty entry is a terminator, but a linker may leave more entries after one. */
	uint64_t id = length ? dwarf_read_unsigned(&out->body, id_size) : 0;
	if (table->is_debug_frame) {
		out->is_common = !length || id == (id_size == 8 ? UINT64_MAX : UINT32_MAX);
		out->common_offset = id;
	} else {
		out->is_common = id == 0;
		out->common_offset = id_offset - id;
	}
	return !reader.failed;
}

static bool read_augmentation(const char *letters, struct dwarf_reader *body, struct cfi_common *common)
{
	if (*letters != 'z')
		return !*letters;
	struct dwarf_reader data = dwarf_read_part(body, dwarf_read_uleb(body));

	common->has_augmentation_data = true;
	while (*++letters) {
		if (*letters == 'R')
			common->pointer_encoding = dwarf_read_unsigned(&data, 1);
		else if (*letters == 'L')
			dwarf_read_unsigned(&data, 1);
		else if (*letters == 'P')
			dwarf_read_pointer(&data, dwarf_read_unsigned(&data, 1) & 0x0f);
		else if (*letters == 'S')
			common->is_signal_frame = true;
		else if (*letters != 'B' && *letters != 'G') /* arm64's second key, and tagged stacks */
			break;
	}
	return !data.failed;
}

static bool read_common(const struct cfi_table *table, uint64_t offset, struct cfi_common *out)
{
	struct entry entry;
	const char *augmentation;

	if (!read_entry(table, offset, &entry) || !entry.is_common)
		return false;
	struct dwarf_reader *body = &entry.body;
	uint64_t version = dwarf_read_unsigned(body, 1);

	if (version < 1 || version > 4 || error_discard(cursor_string(&body->cursor, &augmentation)))
		return false;
	if (version == 4 &&
	    (dwarf_read_unsigned(body, 1) != table->address_size || dwarf_read_unsigned(body, 1) != 0))
		return false;
	*out = (struct cfi_common){ .code_factor = dwarf_read_uleb(body) };
	out->data_factor = dwarf_read_sleb(body);
	out->return_register = version == 1 ? dwarf_read_unsigned(body, 1) : dwarf_read_uleb(body);
	if (!read_augmentation(augmentation, body, out))
		return false;
	out->instructions = *body;
	return !body->failed;
}

/* `out->common` is the entry's already. */
static bool read_function(const struct cfi_table *table, struct dwarf_reader body, struct cfi_function *out)
{
	out->start = dwarf_read_pointer(&body, out->common.pointer_encoding);
	out->end = out->start + dwarf_read_pointer(&body, out->common.pointer_encoding & 0x0f);
	if (out->common.has_augmentation_data)
		dwarf_read_part(&body, dwarf_read_uleb(&body));
	out->instructions = body;
	out->section = table->frames.bytes.data;
	return !body.failed;
}

static uint64_t read_header(const struct cfi_table *table, struct dwarf_reader *pairs, size_t *pair_count)
{
	struct dwarf_reader reader = reader_of(table, &table->header);
	uint64_t version = dwarf_read_unsigned(&reader, 1);
	uint8_t frames_encoding = dwarf_read_unsigned(&reader, 1);
	uint8_t count_encoding = dwarf_read_unsigned(&reader, 1);
	uint8_t pair_encoding = dwarf_read_unsigned(&reader, 1);
	uint64_t frames_address = dwarf_read_pointer(&reader, frames_encoding);

	*pair_count = 0;
	if (reader.failed || version != 1)
		return 0;
	uint64_t count = dwarf_read_pointer(&reader, count_encoding);
	if (!reader.failed && pair_encoding == PAIR_ENCODING &&
	    count <= cursor_remaining(&reader.cursor) / PAIR_SIZE) {
		*pairs = reader;
		*pair_count = count;
	}
	return frames_address;
}

uint64_t cfi_table_frames_address(const struct cfi_table *table)
{
	struct dwarf_reader pairs;
	size_t pair_count;

	return read_header(table, &pairs, &pair_count);
}

static int compare_index_entries(const void *first, const void *second)
{
	const struct cfi_index_entry *a = first, *b = second;

	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->offset, b->offset);
}

static void build_index(struct cfi_table *table)
{
	struct cfi_function function;
	struct entry entry;
	uint64_t common_offset = 0;
	bool has_common = false;

	for (uint64_t offset = 0; read_entry(table, offset, &entry); offset = entry.next_offset) {
		if (entry.is_common)
			continue;
		if (!has_common || entry.common_offset != common_offset)
			has_common =
				read_common(table, common_offset = entry.common_offset, &function.common);
		/* A linker leaves the entries of code that it discarded at address 0. */
		if (has_common && read_function(table, entry.body, &function) && function.start &&
		    function.end > function.start)
			VECTOR_PUSH(&table->index, (struct cfi_index_entry){ function.start, offset });
	}
	VECTOR_SORT(&table->index, compare_index_entries);
}

void cfi_table_prepare(struct cfi_table *table)
{
	if (!table->frames.bytes.size)
		return;
	if (table->header.bytes.size)
		read_header(table, &table->pairs, &table->pair_count);
	if (!table->pair_count)
		build_index(table);
}

void cfi_table_deinit(struct cfi_table *table)
{
	VECTOR_DEINIT(&table->index);
}

static uint64_t pair_address(const struct cfi_table *table, size_t word)
{
	uint32_t distance = load_u32(table->pairs.cursor.position + 4 * word);
	uint64_t address = table->header.address +
			   (uint64_t)(int32_t)(table->swap ? __builtin_bswap32(distance) : distance);

	return table->address_size == 4 ? (uint32_t)address : address;
}

static struct cfi_index_entry entry_at(const struct cfi_table *table, size_t number)
{
	if (!table->pair_count)
		return table->index.items[number];
	return (struct cfi_index_entry){ pair_address(table, 2 * number),
					 pair_address(table, 2 * number + 1) - table->frames.address };
}

bool cfi_table_find(const struct cfi_table *table, uint64_t address, struct cfi_function *out)
{
	size_t low = 0, high = table->pair_count ? table->pair_count : table->index.count;
	struct entry entry;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (entry_at(table, middle).start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low && read_entry(table, entry_at(table, low - 1).offset, &entry) && !entry.is_common &&
	       read_common(table, entry.common_offset, &out->common) &&
	       read_function(table, entry.body, out) && address >= out->start && address < out->end;
}

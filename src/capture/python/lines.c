#include "capture/python/lines.h"

/* Lines are summed without a sign, so that a damaged table can only wrap round. */
static void add(struct python_lines *lines, uint32_t offset, uint32_t line)
{
	if ((int32_t)line <= 0 || VECTOR_LAST(lines).line == line)
		return;
	if (lines->count > 1 && VECTOR_LAST(lines).offset == offset)
		lines->count--;
	VECTOR_PUSH(lines, (struct python_line){ offset, line });
}

/* 3.9: pairs of steps, first in bytes and then in lines. */
static void decode_steps(struct python_lines *lines, struct span table, uint32_t line)
{
	for (uint32_t i = 0, offset = 0; i + 1 < table.size; i += 2) {
		offset += table.data[i];
		line += (uint32_t)(int8_t)table.data[i + 1];
		add(lines, offset, line);
	}
}

/* 3.10: pairs of a length in bytes and the step to its line. */
static void decode_ranges(struct python_lines *lines, struct span table, uint32_t line)
{
	for (uint32_t i = 0, offset = 0; i + 1 < table.size; offset += table.data[i], i += 2) {
		int8_t step = (int8_t)table.data[i + 1];

		if (step == INT8_MIN)
			continue;
		line += (uint32_t)step;
		if (table.data[i])
			add(lines, offset, line);
	}
}

/* Six bits to a byte, the lowest first. The lowest of all is the sign. */
static uint32_t signed_number_at(struct span table, size_t position)
{
	enum { BITS = 6, GOES_ON = 1 << BITS };
	uint32_t value = 0;

	for (unsigned shift = 0; position < table.size && shift < 32; shift += BITS) {
		value |= (uint32_t)(table.data[position] % GOES_ON) << shift;
		if (!(table.data[position++] & GOES_ON))
			break;
	}
	return value & 1 ? -(value >> 1) : value >> 1;
}

/* From 3.11 on: an entry's first byte alone has the top bit, then four of its form and three of its length. */
static void decode_locations(struct python_lines *lines, struct span table, uint32_t line)
{
	enum { STARTS_ENTRY = 0x80, FIRST_WITH_STEP = 10, FIRST_WITH_NUMBER = 13, NO_LOCATION = 15 };

	for (uint32_t i = 0, offset = 0; i < table.size; i++) {
		unsigned form = table.data[i] >> 3 & 15;

		if (!(table.data[i] & STARTS_ENTRY))
			continue;
		if (form >= FIRST_WITH_STEP && form != NO_LOCATION)
			line += form < FIRST_WITH_NUMBER ? form - FIRST_WITH_STEP :
							   signed_number_at(table, i + 1);
		if (form != NO_LOCATION)
			add(lines, offset, line);
		offset += 2 * ((table.data[i] & 7U) + 1);
	}
}

void python_lines_decode(struct python_lines *lines, unsigned minor, struct span table, int32_t first_line)
{
	VECTOR_PUSH(lines, (struct python_line){ 0, (uint32_t)MAXIMUM(first_line, 0) });
	(minor < 10  ? decode_steps :
	 minor == 10 ? decode_ranges :
		       decode_locations)(lines, table, (uint32_t)first_line);
}

uint32_t python_lines_find(const struct python_lines *lines, int32_t offset)
{
	size_t low = 0, high = offset < 0 ? 1 : lines->count;

	while (high - low > 1) {
		size_t middle = low + (high - low) / 2;

		*(lines->items[middle].offset <= (uint32_t)offset ? &low : &high) = middle;
	}
	return lines->items[low].line;
}

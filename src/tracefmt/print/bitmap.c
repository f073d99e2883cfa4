#include "tracefmt/print/bitmap.h"

static bool has_bit(struct span bytes, size_t bit, struct trace_machine machine)
{
	size_t byte = bit / 8;

	if (machine.swap != HOST_IS_BIG_ENDIAN)
		byte ^= machine.long_size - 1U;
	return byte < bytes.size && bytes.data[byte] >> bit % 8 & 1;
}

void bitmap_print_words(struct span bytes, size_t bit_count, struct trace_machine machine, struct buffer *out)
{
	for (size_t end = MINIMUM(bit_count, 8 * bytes.size); end;) {
		size_t start = (end - 1) / 32 * 32;
		uint64_t word = 0;

		for (size_t bit = start; bit < end; bit++)
			word |= (uint64_t)has_bit(bytes, bit, machine) << (bit - start);
		buffer_add_hex_zero_padded(out, word, (int)(end - start + 3) / 4);
		if (start)
			buffer_add_char(out, ',');
		end = start;
	}
}

void bitmap_print_ranges(struct span bytes, size_t bit_count, struct trace_machine machine,
			 struct buffer *out)
{
	size_t end = MINIMUM(bit_count, 8 * bytes.size), size_before = out->size;

	for (size_t bit = 0; bit < end; bit++) {
		size_t first = bit;

		if (!has_bit(bytes, bit, machine))
			continue;
		while (bit + 1 < end && has_bit(bytes, bit + 1, machine))
			bit++;
		if (out->size > size_before)
			buffer_add_char(out, ',');
		buffer_add_unsigned(out, first, 0);
		if (bit > first) {
			buffer_add_char(out, '-');
			buffer_add_unsigned(out, bit, 0);
		}
	}
}

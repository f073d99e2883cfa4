#include "symbols/x86_length.h"

#include <string.h>

/*
 * What follows each opcode, sixteen to a line:
 *   .  nothing             m  ModRM              p  it is a prefix
 *   b  1 byte              B  ModRM, 1 byte      a  an address
 *   w  2 bytes             e  3 bytes            f  a far pointer
 *   z  2 or 4 bytes        Z  ModRM, the same    v  2, 4 or 8 bytes      j  a jump's distance
 *   t  ModRM; 1 byte if it means TEST            T  the same with 2 or 4 bytes
 */
static const char one_byte_opcodes[] = "mmmmbz..mmmmbz.."
				       "mmmmbz..mmmmbz.."
				       "mmmmbzp.mmmmbzp."
				       "mmmmbzp.mmmmbzp."
				       "................"
				       "................"
				       "..mmppppzZbB...."
				       "bbbbbbbbbbbbbbbb"
				       "BZBBmmmmmmmmmmmm"
				       "..........f....."
				       "aaaa....bz......"
				       "bbbbbbbbvvvvvvvv"
				       "BBw.mmBZe.w..b.."
				       "mmmmbb..mmmmmmmm"
				       "bbbbbbbbjjfb...."
				       "p.pp..tT......mm";

static const char two_byte_opcodes[] = "mmmm.........m.B"
				       "mmmmmmmmmmmmmmmm"
				       "mmmm....mmmmmmmm"
				       "................"
				       "mmmmmmmmmmmmmmmm"
				       "mmmmmmmmmmmmmmmm"
				       "mmmmmmmmmmmmmmmm"
				       "BBBBmmm.mmmmmmmm"
				       "jjjjjjjjjjjjjjjj"
				       "mmmmmmmmmmmmmmmm"
				       "...mBmmm...mBmmm"
				       "mmmmmmmmmmBmmmmm"
				       "mmBmBBBm........"
				       "mmmmmmmmmmmmmmmm"
				       "mmmmmmmmmmmmmmmm"
				       "mmmmmmmmmmmmmmmm";

enum { LONGEST = 15, MAP_0F = 1, MAP_0F38, MAP_0F3A };

struct decoder {
	uint8_t bytes[2 * LONGEST + 2]; /* zeros beyond the input, so that no read needs a test */
	size_t length;
	bool is_64_bit, is_wide, has_short_operand, has_short_address;
};

static void read_prefixes(struct decoder *decoder)
{
	for (; decoder->length < LONGEST; decoder->length++) {
		uint8_t byte = decoder->bytes[decoder->length];
		bool is_rex = decoder->is_64_bit && byte >> 4 == 4;

		if (!is_rex && one_byte_opcodes[byte] != 'p')
			return;
		decoder->is_wide = is_rex && byte & 8;
		decoder->has_short_operand |= byte == 0x66;
		decoder->has_short_address |= byte == 0x67;
	}
}

/* Returns the opcode's letter. */
static char read_opcode(struct decoder *decoder)
{
	const uint8_t *bytes = decoder->bytes + decoder->length;
	bool may_be_vector = decoder->is_64_bit || bytes[1] >= 0xc0;
	unsigned map, size;

	if (bytes[0] == 0x0f) {
		map = bytes[1] == 0x38 ? MAP_0F38 : bytes[1] == 0x3a ? MAP_0F3A : MAP_0F;
		size = map == MAP_0F ? 2 : 3;
	} else if (may_be_vector && (bytes[0] == 0xc5 || bytes[0] == 0xc4 || bytes[0] == 0x62)) {
		map = bytes[0] == 0xc5 ? MAP_0F : bytes[1] & 7;
		size = bytes[0] == 0xc5 ? 3 : bytes[0] == 0xc4 ? 4 : 5;
	} else {
		decoder->length++;
		return one_byte_opcodes[bytes[0]];
	}
	decoder->length += size;
	return map == MAP_0F ? two_byte_opcodes[bytes[size - 1]] : map == MAP_0F3A ? 'B' : 'm';
}

static void read_operand_address(struct decoder *decoder)
{
	uint8_t byte = decoder->bytes[decoder->length++];
	unsigned mode = byte >> 6, base = byte & 7;

	if (mode == 3)
		return;
	if (!decoder->is_64_bit && decoder->has_short_address) {
		decoder->length += !mode && base == 6 ? 2 : mode;
		return;
	}
	if (base == 4)
		base = decoder->bytes[decoder->length++] & 7;
	decoder->length += mode == 2 || (!mode && base == 5) ? 4 : mode;
}

static size_t immediate_size(const struct decoder *decoder, char letter)
{
	size_t operand = decoder->has_short_operand && !decoder->is_wide ? 2 : 4;

	switch (letter) {
	case 'b':
	case 'B':
	case 't':
		return 1;
	case 'w':
		return 2;
	case 'e':
		return 3;
	case 'z':
	case 'Z':
	case 'T':
		return operand;
	case 'j':
		return decoder->is_64_bit ? 4 : operand;
	case 'v':
		return decoder->is_wide ? 8 : operand;
	case 'f':
		return operand + 2;
	case 'a':
		return (decoder->is_64_bit ? 8 : 4) >> decoder->has_short_address;
	default:
		return 0;
	}
}

size_t x86_instruction_length(const uint8_t *bytes, size_t size, bool is_64_bit)
{
	struct decoder decoder = { .is_64_bit = is_64_bit };

	size = MINIMUM(size, (size_t)LONGEST);
	memcpy(decoder.bytes, bytes, size);
	read_prefixes(&decoder);
	char letter = read_opcode(&decoder);

	if (strchr("tT", letter) && (decoder.bytes[decoder.length] >> 3 & 7) > 1)
		letter = 'm';
	if (strchr("mBZtT", letter))
		read_operand_address(&decoder);
	decoder.length += immediate_size(&decoder, letter);
	return decoder.length <= size ? decoder.length : 0;
}

#include "perfdata/spare_stack.h"

#include "perfdata/write/records.h"

#define SPARE_STACK_MAGIC UINT64_C(0x62726b7374310000) /* "brkst1" */

enum { WORD = sizeof(uint64_t), CLOSING_WORDS = 3 };

void spare_stack_put(const struct sample *sample, size_t start, struct buffer *out)
{
	const struct registers *registers = &sample->user_registers;
	size_t count = (size_t)__builtin_popcountll(registers->mask);
	size_t other_words = (out->size - start) / WORD + count + CLOSING_WORDS;

	if (other_words >= UINT16_MAX / WORD)
		return;
	size_t words = MINIMUM(sample->user_stack.size / WORD, UINT16_MAX / WORD - other_words);

	buffer_add(out, registers->values, count * WORD);
	buffer_add(out, sample->user_stack.data, words * WORD);
	put_u64(out, registers->mask);
	put_u64(out, registers->abi);
	put_u64(out, SPARE_STACK_MAGIC | words);
}

bool spare_stack_find(const struct record *record, struct sample *sample)
{
	const unaligned_u64 *body = (const unaligned_u64 *)record->body;
	size_t room = record_body_size(record) / WORD;

	if (room < CLOSING_WORDS)
		return false;
	room -= CLOSING_WORDS;
	uint64_t mask = body[room], words = body[room + 2] ^ SPARE_STACK_MAGIC;
	size_t count = (size_t)__builtin_popcountll(mask);

	if (words > room || count > room - words)
		return false;
	sample->user_stack = (struct span){ (const uint8_t *)(body + room - words), words * WORD };
	sample->user_registers.abi = body[room + 1];
	sample->user_registers.mask = mask;
	sample->user_registers.values = body + room - words - count;
	return true;
}

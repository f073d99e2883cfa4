#include "unwind/walk.h"

const struct cached_rule *walk_find_signed_code(struct walk *walk, uint64_t *address)
{
	const struct architecture *architecture = walk->architecture;

	if (!architecture->address_bits)
		return walk_find_code(walk, *address - 1);
	for (unsigned i = 0; i < architecture->address_bits_count; i++) {
		uint64_t bare = *address & ((UINT64_C(1) << architecture->address_bits[i]) - 1);
		const struct cached_rule *code = walk_find_code(walk, bare - 1);

		if (code) {
			*address = bare;
			return code;
		}
	}
	return NULL;
}

void walk_name_interpreted_frame(struct walk *walk)
{
	int32_t distance = walk->code->rule.function_slot * walk->stack.word_size;
	struct stack_copy stack = walk->stack;
	uint64_t frame, function;

	if (!register_set_get(&walk->registers, walk->architecture->frame_pointer, &frame) ||
	    frame + (uint64_t)distance < walk->floor ||
	    !stack_copy_read(&stack, frame + (uint64_t)distance, &function))
		return;
	const struct cached_rule *code = walk_find_code(walk, function + INTERPRETED_FUNCTION_PLACE);

	if (!code || !code->rule.is_interpreted)
		return;
	walk->addresses[walk->result.count - 1] = function + INTERPRETED_FUNCTION_PLACE;
	walk->result.starts_interpreted |= walk->result.count == 1;
}

bool walk_links_to_caller(struct walk *walk, uint64_t link, uint64_t in_record)
{
	const struct code_place *here = &walk->code->place;
	const struct cached_rule *linked = walk_find_signed_code(walk, &link);

	if (!linked || !here->binary || (walk_find_signed_code(walk, &in_record) && in_record == link))
		return false;
	return linked->place.binary != here->binary ||
	       binary_find_symbol(here->binary, linked->place.offset) !=
		       binary_find_symbol(here->binary, here->offset);
}

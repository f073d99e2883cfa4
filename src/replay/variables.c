#include "replay/variables.h"

#include <sys/mman.h>

/* Often only code is known to be mapped. A binary's variables lie above its code, and before the next binary's. */
static const struct mapping *code_below(const struct address_space *space, uint64_t address)
{
	const struct mapping *code = NULL;

	for (const struct mapping *next = address_space_next(space, 0); next && next->start <= address;
	     next = address_space_next(space, next->end))
		if (next->protection & PROT_EXEC)
			code = next;
	return code;
}

struct data_place data_place_find(const struct thread_view *thread, uint64_t address)
{
	const struct mapping *code = address_space_find(thread->kernel, address);
	uint64_t start, offset;

	if (code)
		return (struct data_place){ code->binary, mapping_offset(code, address) };
	code = code_below(thread->user, address);
	if (!code || binary_kind(code->binary) != BINARY_FILE ||
	    !binary_offset_to_address(code->binary, code->page_offset, &start) ||
	    !binary_address_to_offset(code->binary, start + (address - code->start), &offset))
		return (struct data_place){ 0 };
	return (struct data_place){ code->binary, offset };
}

const char *data_place_variable(struct data_place place, uint64_t *distance)
{
	const struct symbol *symbol = place.binary ? binary_find_symbol(place.binary, place.offset) : NULL;

	if (!symbol || symbol->is_code)
		return NULL;
	*distance = place.offset - symbol->start;
	return symbol_name(place.binary, symbol);
}

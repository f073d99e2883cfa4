/* What annotation knows of each architecture: its objdump, and which instructions branch. */
#pragma once

#include "analysis/annotate/listing.h"

struct instruction_set {
	uint16_t machine; /* EM_ */
	const char *name;
	const char *triplets; /* of its cross tools, separated by spaces; Debian's comes first */
	/* Patterns for fnmatch, separated by spaces, and tried in this order. */
	const char *returns, *calls, *plain, *jumps;
};

/* Never NULL: an architecture that is not known has no triplets and no patterns. */
const struct instruction_set *instruction_set_of(uint16_t machine);

bool instruction_set_is_native(const struct instruction_set *set);

/* `text` is objdump's. */
enum instruction_kind instruction_set_classify(const struct instruction_set *set, const char *text);

/* An address among an instruction's operands, as in "11f0 <hot+0x80>". */
struct named_address {
	uint64_t address;
	size_t start, end; /* of all of it, in the text */
	size_t label, label_length; /* what is between the angle brackets; the length may be 0 */
	bool is_comment; /* objdump worked it out from an operand relative to the program counter */
};

MUST_USE bool instruction_find_address(const char *text, struct named_address *out);

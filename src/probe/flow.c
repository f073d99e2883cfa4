#include "probe/flow.h"

#include <dwarf.h>

#include "base/text.h"
#include "symbols/x86_length.h"

enum { MOST_FUNCTION_BYTES = 16 << 20 };

struct parts {
	const struct probe_symbol **items;
	size_t count, capacity;
};

static uint64_t extend_sign(uint64_t value, unsigned bits)
{
	return (uint64_t)((int64_t)(value << (64 - bits)) >> (64 - bits));
}

static bool is_x86_prefix(uint8_t byte, bool is_64_bit)
{
	return byte == 0xf2 || byte == 0xf3 || byte == 0x2e || byte == 0x3e || byte == 0x66 || byte == 0x67 ||
	       (is_64_bit && byte >> 4 == 4);
}

static void decode_x86(const uint8_t *code, size_t length, bool is_64_bit, struct branch *out)
{
	for (; length > 1 && is_x86_prefix(*code, is_64_bit); length--)
		code++;
	unsigned first = code[0], second = length > 1 ? code[1] : 0, operation = second >> 3 & 7;

	if (length == 2 && (first >> 4 == 7 || first == 0xeb || (first & ~3U) == 0xe0)) {
		out->kind = BRANCH_JUMP;
		out->destination = out->next + extend_sign(second, 8);
	} else if (length >= 5 && (first == 0xe9 || (first == 0x0f && second >> 4 == 8))) {
		out->kind = BRANCH_JUMP;
		out->destination = out->next + extend_sign(load_u32(code + length - 4), 32);
	} else if (first == 0xe8 || (first == 0xff && operation == 2)) {
		out->kind = BRANCH_CALL;
	} else if (first == 0xff && operation == 4) {
		out->kind = BRANCH_INDIRECT_JUMP;
	} else if (first == 0xc3 || first == 0xc2) {
		out->kind = BRANCH_RETURN;
	}
}

static void decode_arm64(uint32_t word, struct branch *out)
{
	static const enum branch_kind by_register[] = { BRANCH_INDIRECT_JUMP, BRANCH_CALL, BRANCH_RETURN,
							BRANCH_NONE };

	out->kind = BRANCH_JUMP;
	if (word >> 26 == 0x05) /* b */
		out->destination = out->address + 4 * extend_sign(word, 26);
	else if (word >> 24 == 0x54 || (word >> 25 & 0x3f) == 0x1a) /* b.COND, cbz, cbnz */
		out->destination = out->address + 4 * extend_sign(word >> 5, 19);
	else if ((word >> 25 & 0x3f) == 0x1b) /* tbz, tbnz */
		out->destination = out->address + 4 * extend_sign(word >> 5, 14);
	else if (word >> 26 == 0x25) /* bl */
		out->kind = BRANCH_CALL;
	else /* br, blr and ret, with or without authentication */
		out->kind = word >> 25 == 0x6b ? by_register[word >> 21 & 3] : BRANCH_NONE;
}

static bool add_branches(struct branches *out, const struct elf_image *image, const struct probe_symbol *part)
{
	uint64_t offset;

	if (!part->size || part->size > MOST_FUNCTION_BYTES ||
	    !elf_image_address_to_offset(image, part->address, &offset))
		return false;
	AUTO_FREE uint8_t *code = allocate(part->size);

	if (error_discard(elf_image_read(image, offset, part->size, code)))
		return false;
	for (size_t at = 0, length; at < part->size; at += length) {
		length = image->machine == EM_AARCH64 ?
				 sizeof(uint32_t) :
				 x86_instruction_length(code + at, part->size - at, image->is_64_bit);
		if (!length || length > part->size - at)
			return false;
		struct branch branch = { BRANCH_NONE, part->address + at, part->address + at + length };

		if (image->machine == EM_AARCH64)
			decode_arm64(load_u32(code + at), &branch);
		else
			decode_x86(code + at, length, image->is_64_bit, &branch);
		if (branch.kind)
			VECTOR_PUSH(out, branch);
	}
	return true;
}

/* "f.cold" belongs to f, under any of its names. */
static void add_cold_parts(struct parts *parts, const struct probe_target *target)
{
	VECTOR_FOR_EACH (alias, &target->symbols) {
		if (alias->address != parts->items[0]->address)
			continue;
		AUTO_FREE char *prefix = format_string("%s.cold", alias->name);

		VECTOR_FOR_EACH (symbol, &target->symbols)
			if (text_starts_with(symbol->name, prefix))
				VECTOR_PUSH(parts, symbol);
	}
}

static bool is_within(const struct parts *parts, uint64_t address)
{
	VECTOR_FOR_EACH (part, parts)
		if (address - (*part)->address < (*part)->size)
			return true;
	return false;
}

/* A jump through a table, as for a switch, is told from a call by the frame that is still there. */
static bool has_frame_at(const struct probe_target *target, uint64_t address)
{
	Dwarf_Addr bias;
	Dwarf_CFI *tables = dwfl_module_eh_cfi(target->elf, &bias);
	AUTO_FREE Dwarf_Frame *frame = NULL;
	Dwarf_Op *rule;
	size_t count;
	uint64_t pushed = target->image->machine == EM_AARCH64 ? 0 : target->image->is_64_bit ? 8 : 4;

	return tables && !dwarf_cfi_addrframe(tables, address, &frame) &&
	       !dwarf_frame_cfa(frame, &rule, &count) && count &&
	       (rule->atom != DW_OP_bregx || rule->number2 != pushed);
}

bool branches_find(struct branches *out, const struct probe_target *target, uint64_t address)
{
	const struct probe_symbol *function = probe_target_symbol_at(target, address);
	unsigned machine = target->is_kernel ? EM_NONE : target->image->machine;
	struct parts parts = { 0 };
	bool is_read = true;

	if (!function || (machine != EM_X86_64 && machine != EM_386 && machine != EM_AARCH64))
		return false;
	VECTOR_PUSH(&parts, function);
	add_cold_parts(&parts, target);
	VECTOR_FOR_EACH (part, &parts)
		is_read = is_read && add_branches(out, target->image, *part);
	VECTOR_FOR_EACH (branch, out)
		branch->leaves = branch->kind == BRANCH_JUMP ? !is_within(&parts, branch->destination) :
							       branch->kind == BRANCH_INDIRECT_JUMP &&
								       !has_frame_at(target, branch->address);
	VECTOR_DEINIT(&parts);
	return is_read;
}

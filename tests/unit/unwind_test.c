#include <dwarf.h>

#include "base/buffer.h"
#include "unit.h"
#include "unwind/cfi.h"
#include "unwind/machine_state.h"

#define BYTES(...) \
	((struct span){ (const uint8_t[]){ __VA_ARGS__ }, sizeof((const uint8_t[]){ __VA_ARGS__ }) })

enum { RBX = 3, RBP = 6, RSP = 7, RIP = 16, START = 0x1000, STACK = 0x7000 };

static void put(struct buffer *out, uint64_t value, size_t size, bool is_big)
{
	for (size_t i = 0; i < size; i++)
		buffer_add_char(out, (char)(value >> 8 * (is_big ? size - 1 - i : i)));
}

/* A .debug_frame for 0x100 bytes of x86-64 code at START. `id_size` is 8 in DWARF's 64-bit format. */
static void build_table(struct buffer *out, struct span instructions, size_t id_size, bool is_big)
{
	struct span common = BYTES(4, 0, 8, 0, 1, 0x78, RIP, DW_CFA_def_cfa, RSP, 8, DW_CFA_offset | RIP, 1);

	put(out, UINT32_MAX, id_size - 4, is_big);
	put(out, id_size + common.size, id_size, is_big);
	put(out, UINT64_MAX, id_size, is_big);
	buffer_add(out, common.data, common.size);
	put(out, UINT32_MAX, id_size - 4, is_big);
	put(out, id_size + 16 + instructions.size, id_size, is_big);
	put(out, 0, id_size, is_big);
	put(out, START, 8, is_big);
	put(out, 0x100, 8, is_big);
	buffer_add(out, instructions.data, instructions.size);
}

static bool rule_in(const struct buffer *bytes, bool is_big, uint64_t offset, struct unwind_rule *rule)
{
	/* An exact copy, so that a sanitizer sees any read beyond it. */
	AUTO_FREE uint8_t *copy = copy_bytes(bytes->data, bytes->size);
	struct cfi_table table = {
		.frames.bytes = { copy, bytes->size },
		.is_debug_frame = true,
		.swap = is_big != HOST_IS_BIG_ENDIAN,
		.address_size = 8,
	};
	struct cfi_function function;

	cfi_table_prepare(&table);
	bool is_found = cfi_table_find(&table, START + offset, &function) &&
			cfi_function_rule(&function, &architecture_x86_64, START + offset, rule);

	cfi_table_deinit(&table);
	return is_found;
}

static const uint8_t function_with_two_exits[] = {
	DW_CFA_advance_loc | 1,
	DW_CFA_def_cfa_offset,
	16,
	DW_CFA_offset | RBP,
	2,
	DW_CFA_advance_loc | 3,
	DW_CFA_def_cfa_register,
	RBP,
	DW_CFA_advance_loc1,
	0x40,
	DW_CFA_remember_state,
	DW_CFA_def_cfa,
	RSP,
	8,
	DW_CFA_restore | RBP,
	DW_CFA_advance_loc | 1,
	DW_CFA_restore_state,
	DW_CFA_advance_loc | 1,
	DW_CFA_undefined,
	RIP,
};

TEST(rows_follow_the_instructions_in_every_format)
{
	static const struct {
		uint64_t offset;
		unsigned base;
		int distance;
		bool saves_rbp;
	} rows[] = {
		{ 0, RSP, 8, false },	 { 1, RSP, 16, true },	  { 3, RSP, 16, true },
		{ 4, RBP, 16, true },	 { 0x43, RBP, 16, true }, { 0x44, RSP, 8, false },
		{ 0x45, RBP, 16, true },
	};
	struct unwind_rule rule;
	int32_t place = 0;

	for (unsigned format = 0; format < 4; format++) {
		AUTO_BUFFER bytes = { 0 };
		bool is_big = format & 1;

		build_table(&bytes, (struct span){ function_with_two_exits, sizeof(function_with_two_exits) },
			    format & 2 ? 8 : 4, is_big);
		for (size_t i = 0; i < COUNT_OF(rows); i++) {
			assert_true(rule_in(&bytes, is_big, rows[i].offset, &rule));
			assert_int_equal(rule.cfa.detail, rows[i].base);
			assert_int_equal(rule.cfa.value, rows[i].distance);
			assert_int_equal(unwind_rule_saves(&rule, RBP, &place), rows[i].saves_rbp);
			assert_true(unwind_rule_saves(&rule, RIP, &place) && place == -8);
		}
		assert_true(rule_in(&bytes, is_big, 0xff, &rule) && rule.kind == RULE_OUTERMOST);
		assert_false(rule_in(&bytes, is_big, 0x100, &rule));
	}
}

TEST(senseless_instructions_give_no_rule)
{
	uint8_t remembers[100];
	const struct span programs[] = {
		BYTES(DW_CFA_restore_state),
		BYTES(DW_CFA_def_cfa_offset, 0xff, 0xff, 0xff, 0xff, 0x7f),
		BYTES(DW_CFA_expression, RBX, 9, DW_OP_lit0),
		BYTES(0x3f, 0),
		{ memset(remembers, DW_CFA_remember_state, sizeof(remembers)), sizeof(remembers) },
	};
	struct unwind_rule rule;

	for (size_t i = 0; i < COUNT_OF(programs); i++) {
		AUTO_BUFFER bytes = { 0 };

		build_table(&bytes, programs[i], 4, false);
		assert_false(rule_in(&bytes, false, 0, &rule));
	}
}

static bool evaluate(struct span expression, uint64_t rip, uint64_t *out)
{
	static const uint64_t words[] = { 0x1122334455667788, 42 };
	struct stack_copy stack = { { (const uint8_t *)words, sizeof(words) }, STACK, 8 };
	struct register_set registers = { 0 };

	register_set_put(&registers, RSP, STACK);
	register_set_put(&registers, RIP, rip);
	return dwarf_expression_evaluate(expression, NULL, &registers, &stack, out);
}

TEST(expressions)
{
	const struct span plt = BYTES(DW_OP_breg7, 8, DW_OP_breg16, 0, DW_OP_lit15, DW_OP_and, DW_OP_lit11,
				      DW_OP_ge, DW_OP_lit3, DW_OP_shl, DW_OP_plus);
	const struct {
		struct span expression;
		uint64_t rip, value;
	} cases[] = {
		{ plt, 0x1026, STACK + 8 },
		{ plt, 0x102b, STACK + 16 },
		{ BYTES(DW_OP_breg7, 8, DW_OP_deref), 0, 42 },
		{ BYTES(DW_OP_const1s, 0xf0, DW_OP_lit2, DW_OP_shra, DW_OP_abs), 0, 4 },
		{ BYTES(DW_OP_lit1, DW_OP_lit2, DW_OP_lit3, DW_OP_rot, DW_OP_minus, DW_OP_mul), 0,
		  (uint64_t)-3 },
		{ BYTES(DW_OP_lit9, DW_OP_lit1, DW_OP_swap, DW_OP_over, DW_OP_div), 0, 9 },
		{ BYTES(DW_OP_lit1, DW_OP_const1u, 63, DW_OP_shl, DW_OP_consts, 0x7f, DW_OP_div), 0,
		  UINT64_C(1) << 63 },
	};
	const struct span failures[] = {
		BYTES(DW_OP_plus),
		BYTES(DW_OP_breg3, 0),
		BYTES(DW_OP_breg7, 9, DW_OP_deref),
		BYTES(DW_OP_lit1, DW_OP_lit0, DW_OP_mod),
		BYTES(DW_OP_lit1, DW_OP_skip, HOST_IS_BIG_ENDIAN ? 0xff : 0xfd,
		      HOST_IS_BIG_ENDIAN ? 0xfd : 0xff),
	};
	uint64_t value;

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		assert_true(evaluate(cases[i].expression, cases[i].rip, &value));
		assert_int_equal(value, cases[i].value);
	}
	for (size_t i = 0; i < COUNT_OF(failures); i++)
		assert_false(evaluate(failures[i], 0, &value));
}

TEST(damaged_tables_give_sound_rules_or_none)
{
	uint64_t seed = 1, value, found = 0;
	struct unwind_rule rule;

	for (int round = 0; round < 20000; round++) {
		AUTO_BUFFER bytes = { 0 };

		build_table(&bytes, (struct span){ function_with_two_exits, sizeof(function_with_two_exits) },
			    4, false);
		for (int i = 0; i < 3; i++)
			bytes.data[next_random(&seed) % bytes.size] = (char)next_random(&seed);
		(void)evaluate((struct span){ (uint8_t *)bytes.data + round % 40, 20 }, 0, &value);
		if (!rule_in(&bytes, false, 0x45, &rule))
			continue;
		found++;
		for (unsigned i = 0; i < rule.count; i++) {
			struct recovery recovery = rule.recoveries[i];

			assert_true(recovery.number < UNWIND_REGISTER_LIMIT);
			assert_true(recovery.kind < RECOVER_AT_EXPRESSION ||
				    (size_t)recovery.value + recovery.detail <= bytes.size);
		}
	}
	assert_true(found > 100);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rows_follow_the_instructions_in_every_format),
		cmocka_unit_test(senseless_instructions_give_no_rule),
		cmocka_unit_test(expressions),
		cmocka_unit_test(damaged_tables_give_sound_rules_or_none),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

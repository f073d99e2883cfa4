/* Puts right the start of the kernel's own chains, on machines whose calls use a link register. */
#include "unwind/unwinder.h"

#include "unwind/walk.h"

bool unwinder_leaf_caller(struct unwinder *unwinder, const struct unwind_request *request, uint64_t *out)
{
	const struct registers *sampled = &request->sample->user_registers;
	const struct architecture *architecture = architecture_find(unwinder->machine, sampled->abi);
	struct walk walk = { .cache = &unwinder->cache, .request = request, .architecture = architecture };
	int32_t offset;

	if (!architecture || !architecture_has_loose_records(architecture) || !request->chain_count ||
	    !registers_get(sampled, architecture->sample_registers[architecture->return_register], out))
		return false;
	rule_cache_trim(&unwinder->cache);
	if (!walk_enter(&walk, request->chain[0], true))
		return false;
	const struct unwind_rule *rule = &walk.code->rule;
	bool is_in_register = rule->kind == RULE_STUB;

	if (rule->kind == RULE_RECOVER)
		is_in_register = !rule->is_signal_frame &&
				 !unwind_rule_saves(rule, architecture->return_register, &offset);
	else if (rule->kind == RULE_NONE)
		is_in_register =
			walk_links_to_caller(&walk, *out, request->chain_count > 1 ? request->chain[1] : 0);
	if (!is_in_register || !walk_enter(&walk, *out, false))
		return false;
	*out = walk.address;
	return true;
}

uint32_t unwinder_false_entry(struct unwinder *unwinder, const struct unwind_request *request)
{
	const struct architecture *architecture =
		architecture_find(unwinder->machine, PERF_SAMPLE_REGS_ABI_64);
	struct walk walk = { .cache = &unwinder->cache, .request = request, .architecture = architecture };
	int32_t offset;

	rule_cache_trim(&unwinder->cache);
	if (request->chain_count < 2 || !walk_enter(&walk, request->chain[0], true))
		return 0;
	const struct unwind_rule *rule = &walk.code->rule;
	bool has_rule = rule->kind == RULE_RECOVER && !rule->is_signal_frame;
	bool is_saved = has_rule && unwind_rule_saves(rule, architecture->return_register, &offset);

	if (has_rule && architecture->frame_links == LINKS_BACK_CHAIN &&
	    (rule->cfa.value || rule->cfa.detail != architecture->stack_pointer))
		return is_saved ? 1 : request->chain_count > 2 ? 2 : 0;
	return (is_saved || rule->kind == RULE_NONE) && !walk_links_to_caller(&walk, request->chain[1], 0);
}

bool unwinder_chains_have_false_entries(unsigned machine)
{
	const struct architecture *architecture = architecture_find(machine, PERF_SAMPLE_REGS_ABI_64);

	return architecture && architecture->frame_links != LINKS_AT_POINTER;
}

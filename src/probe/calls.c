#include "probe/calls.h"

#include <inttypes.h>

#include "probe/flow.h"

/* Each has its package in its name, unlike the C code in a Go program. */
static bool is_go_function(const struct probe_target *target, const char *name)
{
	return target->image && strchr(name, '.') && elf_image_find_section(target->image, ".go.buildinfo");
}

/* C++ or Rust. Their unwinders give up at the return address that the kernel plants, and end the program. */
static bool has_exceptions(const struct probe_target *target)
{
	if (target->is_kernel)
		return false;
	VECTOR_FOR_EACH (symbol, &target->symbols)
		if (text_starts_with(symbol->name, "_Z") || text_starts_with(symbol->name, "_RN") ||
		    strstr(symbol->name, "__gxx_personality"))
			return true;
	return false;
}

static bool loops_to_entry(const struct branches *branches, struct probe_site *site)
{
	VECTOR_FOR_EACH (branch, branches)
		if (branch->kind == BRANCH_JUMP && branch->destination == site->address &&
		    (!site->instance.is_inlined || dwarf_haspc(&site->instance.die, branch->address) > 0))
			return true;
	return false;
}

/* A Go function starts over when its stack has grown. Its first branches are those of that check. */
static uint64_t after_stack_check(const struct branches *branches)
{
	const struct branch *last = branches->items;

	if (branches->count > 1 && last[1].kind == BRANCH_JUMP && last[1].destination == last->destination)
		last++;
	return last->next;
}

static struct error *add_entry(struct probe_sites *out, struct probe_target *target, struct probe_site site)
{
	AUTO_BRANCHES branches = { 0 };
	bool loops = branches_find(&branches, target, site.address) && loops_to_entry(&branches, &site);

	if (loops && site.instance.is_inlined)
		return error_create("a copy of %s that is inlined at %#" PRIx64
				    " starts with a loop, whose turns would "
				    "count as calls; probe a line of its caller, or build with -fno-inline",
				    site.function, site.address);
	if (loops && !is_go_function(target, site.function))
		return error_create(
			"%s jumps back to its first instruction, so each turn of that loop would count as a "
			"call; probe its return, or %#" PRIx64 " to count both",
			site.function, site.address);
	if (loops)
		site.address = after_stack_check(&branches);
	VECTOR_PUSH(out, site);
	return NULL;
}

/* Whether the kernel's own return probe would fire too often, or may meet an exception. */
static bool needs_exits(struct probe_target *target, struct probe_site *site, bool may_throw)
{
	AUTO_BRANCHES branches = { 0 };

	if (!branches_find(&branches, target, site->address))
		return may_throw;
	VECTOR_FOR_EACH (branch, &branches)
		if (may_throw && (branch->kind == BRANCH_CALL || branch->leaves))
			return true;
	return loops_to_entry(&branches, site);
}

static struct error *add_exits(struct probe_sites *out, struct probe_target *target, struct probe_site site)
{
	AUTO_BRANCHES branches = { 0 };
	const char *obstacle = branches_find(&branches, target, site.address) ? NULL : "cannot be decoded";
	size_t returns = 0;

	VECTOR_FOR_EACH (branch, &branches) {
		obstacle = obstacle ?: branch->leaves ? "may end by jumping to another function" : NULL;
		returns += branch->kind == BRANCH_RETURN;
	}
	if (obstacle || !returns)
		return error_create(
			"%s %s, so only the kernel's return probe would do, which ends the program if an "
			"exception passes and counts a jump to the start as a call; build with "
			"-fno-optimize-sibling-calls, or probe %#" PRIx64 "%%return if neither can happen",
			site.function, obstacle ?: "has no instruction that returns", site.address);
	site.is_exit = true;
	VECTOR_FOR_EACH (branch, &branches) {
		site.address = branch->address;
		if (branch->kind == BRANCH_RETURN)
			VECTOR_PUSH(out, site);
	}
	return NULL;
}

/* The places of one event must all be of one kind. */
static void choose_exits(struct probe_sites *sites, struct probe_target *target, bool has_wildcard)
{
	bool may_throw = has_exceptions(target);

	VECTOR_FOR_EACH (site, sites) {
		if (site->is_exit || !needs_exits(target, site, may_throw))
			continue;
		VECTOR_FOR_EACH (other, sites)
			other->is_exit |= !has_wildcard || text_equal(other->function, site->function);
	}
}

/* The code that chooses has a name of its own too, and may be probed by that. */
static bool is_chooser(const struct probe_target *target, const struct probe_site *site)
{
	VECTOR_FOR_EACH (symbol, &target->symbols)
		if (symbol->is_indirect && symbol->address == site->address &&
		    text_equal(symbol->name, site->function))
			return true;
	return false;
}

static struct error *add_settled(struct probe_sites *out, struct probe_target *target,
				 const struct probe_site *site, bool is_return)
{
	if (is_chooser(target, site))
		return error_create("%s only chooses an implementation when the program starts, so its probe "
				    "would count no calls; --funcs='*%.*s*' lists the implementations, "
				    "given the debug file",
				    site->function, (int)strcspn(site->function, "@"), site->function);
	if (!is_return)
		return add_entry(out, target, *site);
	if (is_go_function(target, site->function))
		return error_create("%s is Go code, which crashes if its return address is changed; "
				    "probe the line of its return statement",
				    site->function);
	if (site->is_exit)
		return add_exits(out, target, *site);
	VECTOR_PUSH(out, *site);
	return NULL;
}

struct error *call_sites_settle(struct probe_sites *sites, struct probe_target *target,
				const struct probe_point *point)
{
	AUTO_PROBE_SITES entries = *sites;
	bool has_wildcard = pattern_has_wildcard(point->function);

	*sites = (struct probe_sites){ 0 };
	if (point->is_return)
		choose_exits(&entries, target, has_wildcard);
	VECTOR_FOR_EACH (site, &entries) {
		struct error *error = add_settled(sites, target, site, point->is_return);

		if (error && (!has_wildcard || (!sites->count && site == &VECTOR_LAST(&entries))))
			return error;
		notes_add_error(target->options->notes, error_prefix(error, "left out"));
	}
	probe_sites_sort(sites);
	return NULL;
}

#include "probe/functions.h"

#include <fnmatch.h>

#include "probe/dwarf/lines.h"
#include "symbols/demangle.h"

/* A pattern without wildcards also matches the copies of a template. */
static bool matches(const char *pattern, const char *name)
{
	if (pattern_has_wildcard(pattern))
		return !fnmatch(pattern, name, FNM_NOESCAPE) || text_equal(pattern, name);
	size_t length = strlen(pattern);

	return !strncmp(name, pattern, length) &&
	       (!name[length] ||
		(name[length] == '<' && text_ends_with(name, ">") && !strstr(name + length, ">::")));
}

/* "Cart::add" also stands for "shop::Cart::add". */
static bool matches_demangled(const char *pattern, const char *name)
{
	const char *colon = strrchr(pattern, ':'), *last = colon ? colon + 1 : pattern;

	/* Demangling is slow, and a plain name appears in its mangled form as it is. */
	if (identifier_length(last) == strlen(last) && !strstr(name, last))
		return false;
	AUTO_FREE char *shown = demangle(name);

	for (const char *part = shown; part; part = strstr(part, "::"), part = part ? part + 2 : NULL) {
		if (matches(pattern, part))
			return true;
		if (pattern_has_wildcard(pattern) || strcspn(part, "<") < strcspn(part, ":"))
			break;
	}
	return false;
}

/* Code that the compiler cut out of a function is entered from that function, or from an inlined copy. */
static bool is_fragment(const char *name)
{
	return strstr(name, ".part.") || strstr(name, ".cold") || text_starts_with(name, "__pfx_") ||
	       text_starts_with(name, "__cfi_");
}

/* A version, as in "memcpy@@GLIBC_2.14", and the suffix of a clone, as in "f.isra.0", may be left out. */
static bool symbol_matches(const char *pattern, const char *name)
{
	if (text_equal(pattern, name))
		return true;
	if (is_fragment(name))
		return false;
	AUTO_FREE char *stem = copy_string_part(name, strcspn(name, "@."));

	return matches(pattern, name) || matches(pattern, stem) || matches_demangled(pattern, stem);
}

const char *code_instance_name(struct probe_target *target, struct code_instance *instance)
{
	AUTO_FREE char *shown = demangle(entry_linkage_name(&instance->die) ?: "");

	return shown ? arena_copy_string(&target->arena, shown) : dwarf_diename(&instance->die) ?: "unnamed";
}

/* GCC gives a fragment that it inlines again the function's own declaration as the place of the call. */
static bool instance_is_fragment(struct probe_target *target, struct code_instance *instance)
{
	Dwarf_Die *die = &instance->die;
	const struct probe_symbol *symbol = probe_target_symbol_at(target, instance->entry);

	if (!instance->is_inlined)
		return symbol && is_fragment(symbol->name);
	return entry_number(die, DW_AT_call_line, 0) == entry_number(die, DW_AT_decl_line, 1) &&
	       entry_number(die, DW_AT_call_column, 0) == entry_number(die, DW_AT_decl_column, 1) &&
	       source_paths_agree(entry_file(die, DW_AT_call_file), entry_file(die, DW_AT_decl_file));
}

static bool instance_matches(struct probe_target *target, struct code_instance *instance, const char *pattern)
{
	const char *name = dwarf_diename(&instance->die), *mangled = entry_linkage_name(&instance->die);

	return ((name && matches(pattern, name)) || (mangled && symbol_matches(pattern, mangled))) &&
	       !instance_is_fragment(target, instance);
}

static int compare_sites(const void *left, const void *right)
{
	const struct probe_site *a = left, *b = right;

	return COMPARE(a->address, b->address)				       ?:
		       COMPARE(b->has_instance, a->has_instance)	       ?:
		       COMPARE(a->instance.is_inlined, b->instance.is_inlined) ?:
		       strcmp(a->function, b->function);
}

void probe_sites_sort(struct probe_sites *sites)
{
	size_t kept = 0;

	VECTOR_SORT(sites, compare_sites);
	VECTOR_FOR_EACH (site, sites)
		if (!kept || site->address != sites->items[kept - 1].address)
			sites->items[kept++] = *site;
	sites->count = kept;
}

static void add_symbols(struct probe_sites *sites, struct probe_target *target, const char *pattern)
{
	VECTOR_FOR_EACH (symbol, &target->symbols) {
		if (!symbol->is_code || !symbol_matches(pattern, symbol->name) ||
		    !probe_target_has_code_at(target, symbol->address))
			continue;
		AUTO_FREE char *shown = demangle(symbol->name);

		VECTOR_PUSH(sites,
			    (struct probe_site){ symbol->address,
						 arena_copy_string(&target->arena, shown ?: symbol->name) });
	}
}

static int compare_addresses(const void *address, const void *site)
{
	return COMPARE(*(const uint64_t *)address, ((const struct probe_site *)site)->address);
}

/* The sites so far come from symbols, whose names may be aliases that the debug data lacks. */
static void add_instances(struct probe_sites *sites, struct probe_target *target, const char *pattern)
{
	AUTO_CODE_INSTANCES instances = { 0 };
	size_t symbol_count = sites->count;

	for (struct unit_walk walk = { 0 }; unit_walk_next(&walk, target); instances.count = 0) {
		code_instances_add(&instances, target, &walk.unit);
		VECTOR_FOR_EACH (instance, &instances) {
			const struct probe_site *named =
				instance->is_inlined || !symbol_count ?
					NULL :
					bsearch(&instance->entry, sites->items, symbol_count, sizeof(*named),
						compare_addresses);

			if (!named && !instance_matches(target, instance, pattern))
				continue;
			const char *name = named ? named->function : code_instance_name(target, instance);
			struct inlined_entries entries = { 0 };

			VECTOR_PUSH(&entries, instance->entry);
			inlined_entries_add(&entries, &walk, &instances, instance);
			VECTOR_FOR_EACH (entry, &entries) {
				struct probe_site site = { *entry, name, true, *instance };

				site.instance.entry = *entry;
				VECTOR_PUSH(sites, site);
			}
			VECTOR_DEINIT(&entries);
		}
	}
}

static struct error *no_such_function(struct probe_target *target, const struct probe_point *point)
{
	AUTO_STRING_LIST names = { 0 };
	struct error *error = error_create("%s has no function '%s'", target->name, point->function);

	if (!probe_target_dwarf(target))
		error = error_append(error, " (without debug data, %s functions are unknown)",
				     target->is_kernel ? "inlined" : "inlined and stripped");
	function_names_list(target, true, &names);
	return error_suggest(error_append(error, "; --funcs lists those that it has"), point->function,
			     &names);
}

struct error *function_sites_find(struct probe_sites *sites, struct probe_target *target,
				  const struct probe_point *point)
{
	size_t kept = 0;

	add_symbols(sites, target, point->function);
	probe_sites_sort(sites);
	add_instances(sites, target, point->function);
	probe_sites_sort(sites);
	if (!sites->count)
		return no_such_function(target, point);
	if (!point->file)
		return NULL;
	TRY(probe_target_need_dwarf(target, "a source file's name"));
	VECTOR_FOR_EACH (site, sites)
		if (site->has_instance &&
		    source_paths_agree(entry_file(&site->instance.die, DW_AT_decl_file), point->file))
			sites->items[kept++] = *site;
	sites->count = kept;
	return kept ? NULL : error_create("%s is not defined in %s", point->function, point->file);
}

void function_names_list(const struct probe_target *target, bool demangles, struct string_list *names)
{
	size_t kept = 0;

	VECTOR_FOR_EACH (symbol, &target->symbols)
		if (symbol->is_code)
			VECTOR_PUSH(names,
				    (demangles ? demangle(symbol->name) : NULL) ?: copy_string(symbol->name));
	string_list_sort(names);
	VECTOR_FOR_EACH (name, names)
		if (kept && text_equal(*name, names->items[kept - 1]))
			free(*name);
		else
			names->items[kept++] = *name;
	names->count = kept;
}

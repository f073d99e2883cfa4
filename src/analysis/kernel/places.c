#include "analysis/kernel/places.h"

static void explain_missing_names(struct binary *binary, struct notes *notes)
{
	AUTO_BUFFER reason = { 0 };

	binary_explain_problem(binary, &reason);
	if (reason.size)
		notes_add(notes, "%s has no symbols: %s", binary_short_name(binary), buffer_string(&reason));
}

static struct kernel_place place_in(const struct mapping *mapping, uint64_t address, bool wants_code,
				    struct notes *notes)
{
	if (!mapping)
		return (struct kernel_place){ address };

	uint64_t offset = mapping_offset(mapping, address);
	const struct symbol *symbol = binary_find_symbol(mapping->binary, offset);

	if (!symbol)
		explain_missing_names(mapping->binary, notes);
	if (!symbol || symbol->is_code != wants_code)
		return (struct kernel_place){ address };
	return (struct kernel_place){ address, symbol_name(mapping->binary, symbol), offset - symbol->start };
}

struct kernel_place kernel_function_at(const struct thread_view *thread, uint64_t address,
				       struct notes *notes)
{
	return place_in(address_space_find(thread->kernel, address), address, true, notes);
}

/* A recorder may map only the kernel's code, and its variables lie beyond that. */
static const struct mapping *mapping_of_variable(const struct address_space *space, uint64_t address)
{
	const struct mapping *mapping = address_space_find(space, address);

	if (mapping)
		return mapping;
	mapping = address_space_next(space, 0);
	while (mapping && binary_kind(mapping->binary) != BINARY_KERNEL)
		mapping = address_space_next(space, mapping->end);
	return mapping;
}

struct kernel_place kernel_variable_at(const struct thread_view *thread, uint64_t address,
				       struct notes *notes)
{
	/* A kernel without CONFIG_KALLSYMS_ALL lists no variables, only the borders of its sections. */
	static const char *const borders[] = { "__start_", "__stop_", "__end_", "__init_", "__bss_" };
	struct kernel_place place =
		place_in(mapping_of_variable(thread->kernel, address), address, false, notes);

	for (size_t i = 0; place.name && i < COUNT_OF(borders); i++)
		if (text_starts_with(place.name, borders[i]))
			return (struct kernel_place){ address };
	return place;
}

bool kernel_place_is_among(const struct kernel_place *place, const char *const *prefixes)
{
	for (; place->name && *prefixes; prefixes++)
		if (text_starts_with(place->name + strspn(place->name, "_"), *prefixes))
			return true;
	return false;
}

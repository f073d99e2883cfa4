#include "probe/sites.h"

#include <ctype.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <limits.h>

#include "symbols/demangle.h"
#include "symbols/x86_length.h"

enum { LONGEST_X86_INSTRUCTION = 15 };

void probe_address_add_name(const struct probe_target *target, uint64_t address, struct buffer *out)
{
	const struct probe_symbol *symbol = probe_target_symbol_at(target, address);
	AUTO_FREE char *shown = symbol ? demangle(symbol->name) : NULL;

	if (symbol)
		buffer_printf(out, "%s+%" PRIu64, shown ?: symbol->name, address - symbol->address);
	else
		buffer_printf(out, "%#" PRIx64, address);
}

/* A breakpoint inside an instruction would corrupt it. The kernel checks that only for its own code. */
static struct error *check_boundary(const struct probe_target *target, uint64_t start, uint64_t address)
{
	const struct elf_image *image = target->image;
	uint64_t next = start, previous = start, offset;

	if (target->is_kernel || (image->machine != EM_X86_64 && image->machine != EM_386))
		return NULL;
	while (next < address && elf_image_address_to_offset(image, next, &offset) && offset < image->size) {
		uint8_t code[LONGEST_X86_INSTRUCTION];
		size_t size = MINIMUM(sizeof(code), image->size - offset);

		TRY(elf_image_read(image, offset, size, code));
		size_t length = x86_instruction_length(code, size, image->is_64_bit);

		if (!length)
			return NULL;
		previous = next;
		next += length;
	}
	if (next <= address)
		return NULL;
	return error_create("offset %" PRIu64 " is inside an instruction, which a probe would corrupt; the "
			    "nearest ones start at +%" PRIu64 " and +%" PRIu64,
			    address - start, previous - start, next - start);
}

static struct error *move_site(struct probe_target *target, struct probe_site *site, uint64_t offset)
{
	const struct probe_symbol *symbol = probe_target_symbol_at(target, site->address);
	uint64_t address = site->address + offset;

	if (address < offset || !probe_target_has_code_at(target, address) ||
	    probe_target_symbol_at(target, address) != symbol)
		return error_create("offset %" PRIu64 " is beyond the end of %s", offset, site->function);
	TRY(check_boundary(target, site->address, address));
	site->address = address;
	return NULL;
}

static struct error *find_address(struct probe_sites *sites, struct probe_target *target, uint64_t address)
{
	const struct probe_symbol *symbol = probe_target_symbol_at(target, address);
	struct probe_site site = { address, probe_target_format(target, "abs_%" PRIx64, address) };

	if (!probe_target_has_code_at(target, address))
		return error_create("%s has no code at %#" PRIx64, target->name, address);
	if (symbol)
		TRY(check_boundary(target, symbol->address, address));
	site.has_instance = code_instance_at(target, address, &site.instance);
	VECTOR_PUSH(sites, site);
	return NULL;
}

static struct error *find_in_functions(struct probe_sites *sites, struct probe_target *target,
				       const struct probe_point *point)
{
	bool needs_own_code = point->is_return || point->offset;
	size_t kept = 0;

	TRY(function_sites_find(sites, target, point));
	VECTOR_FOR_EACH (site, sites) {
		if (site->instance.is_inlined && (needs_own_code || target->options->without_inlines))
			continue;
		if (point->offset)
			TRY(move_site(target, site, point->offset));
		sites->items[kept++] = *site;
	}
	if (!kept)
		return error_create(
			"%s is inlined everywhere, so it has no %s; probe its entry or one of its lines",
			point->function, point->is_return ? "return" : "code of its own");
	if (needs_own_code && kept < sites->count)
		notes_add(target->options->notes,
			  "%s is also inlined in %zu places, where this probe will not fire", point->function,
			  sites->count - kept);
	sites->count = kept;
	return NULL;
}

static unsigned declared_line(struct code_instance *instance)
{
	return (unsigned)entry_number(&instance->die, DW_AT_decl_line, 0);
}

/* Each function that the point names is searched once, however many copies it has. */
static struct error *find_function_lines(struct line_starts *starts, struct probe_target *target,
					 const struct probe_point *point, unsigned first, unsigned last)
{
	AUTO_PROBE_SITES functions = { 0 };
	AUTO_STRING_LIST seen = { 0 };

	TRY(function_sites_find(&functions, target, point));
	VECTOR_FOR_EACH (site, &functions) {
		const char *file =
			site->has_instance ? entry_file(&site->instance.die, DW_AT_decl_file) : NULL;
		unsigned line = file ? declared_line(&site->instance) : 0;
		AUTO_FREE char *key = format_string("%s:%u", file ?: "", line);

		if (!line || string_list_contains(&seen, key))
			continue;
		string_list_add(&seen, key);
		line_starts_find(starts, target,
				 &(struct line_query){ file, line + first,
						       last == UINT_MAX ? last : line + last, line });
	}
	return NULL;
}

/* The lines are counted as the point counts them. */
static struct error *find_lines(struct line_starts *starts, struct probe_target *target,
				const struct probe_point *point, unsigned first, unsigned last)
{
	TRY(probe_target_need_dwarf(target, "a source line"));
	if (point->function)
		return find_function_lines(starts, target, point, first, last);
	line_starts_find(starts, target, &(struct line_query){ point->file, first, last });
	return NULL;
}

static struct error *no_code_at_line(struct probe_target *target, const struct probe_point *point)
{
	AUTO_LINE_STARTS all = { 0 };
	const char *subject = point->function ?: point->file;
	unsigned nearest = UINT_MAX;

	TRY(find_lines(&all, target, point, 0, UINT_MAX));
	VECTOR_FOR_EACH (start, &all) {
		unsigned line = start->line - (point->function ? declared_line(&start->owner) : 0);

		if (llabs((long long)line - point->line) < llabs((long long)nearest - point->line))
			nearest = line;
	}
	if (!all.count)
		return error_create("the debug data of %s has no lines of %s", target->name, subject);
	if (point->pattern)
		return error_create("no line of %s that has code matches '%s'; --line shows them", subject,
				    point->pattern);
	return error_create(
		"no code starts at line %u of %s; the nearest line that has some is %u, and --line "
		"shows them all",
		point->line, subject, nearest);
}

static char *without_spaces(const char *text)
{
	AUTO_BUFFER packed = { 0 };

	for (; *text; text++)
		if (!isspace((uint8_t)*text))
			buffer_add_char(&packed, *text);
	return buffer_take_string(&packed);
}

static struct error *keep_matching_lines(struct line_starts *starts, struct probe_target *target,
					 const char *pattern)
{
	AUTO_STRING_LIST source = { 0 };
	const char *path = "";
	size_t kept = 0;

	VECTOR_FOR_EACH (start, starts) {
		if (!text_equal(path, start->path)) {
			string_list_deinit(&source);
			TRY(source_lines_read(target, path = start->path, &source));
		}
		AUTO_FREE char *text =
			without_spaces(start->line <= source.count ? source.items[start->line - 1] : "");

		if (!fnmatch(pattern, text, 0))
			starts->items[kept++] = *start;
	}
	starts->count = kept;
	return NULL;
}

static struct error *find_at_lines(struct probe_sites *sites, struct probe_target *target,
				   const struct probe_point *point)
{
	AUTO_LINE_STARTS starts = { 0 };

	TRY(find_lines(&starts, target, point, point->line, point->pattern ? UINT_MAX : point->line));
	if (point->pattern)
		TRY(keep_matching_lines(&starts, target, point->pattern));
	VECTOR_FOR_EACH (start, &starts)
		if (!start->owner.is_inlined || !target->options->without_inlines)
			VECTOR_PUSH(sites, (struct probe_site){ start->address,
								code_instance_name(target, &start->owner),
								true, start->owner });
	if (starts.count && starts.items[0].may_miss_copies)
		notes_add(
			target->options->notes,
			"%s was optimised by LLVM, which does not mark the copies that it makes of a line, as in an unrolled loop; a probe on a line may fire too seldom",
			starts.items[0].path);
	probe_sites_sort(sites);
	return sites->count ? NULL : no_code_at_line(target, point);
}

struct error *probe_sites_find(struct probe_sites *sites, struct probe_target *target,
			       const struct probe_point *point)
{
	uint64_t address;

	if (point->pattern || (point->has_line && (point->line || !point->function)))
		TRY(find_at_lines(sites, target, point));
	else if (text_starts_with(point->function, "0x") && text_to_unsigned(point->function, 0, &address))
		TRY(find_address(sites, target, address + point->offset));
	else
		TRY(find_in_functions(sites, target, point));
	if (sites->count > target->options->most_sites)
		return error_create("that is %zu places, and the limit is %" PRIu64
				    "; name fewer, or raise it with 'brisk probe --max-probes'",
				    sites->count, target->options->most_sites);
	return NULL;
}

struct error *line_listing_find(struct line_listing *listing, struct probe_target *target,
				const struct line_range *range)
{
	const struct probe_point *point = &range->point;
	struct line_starts *starts = &listing->starts;
	size_t kept = 0;

	TRY(find_lines(starts, target, point, point->line, range->last_line));
	if (!starts->count)
		return no_code_at_line(target, point);
	struct line_start first = starts->items[0];

	listing->function = point->function ? code_instance_name(target, &first.owner) : NULL;
	listing->base_line = point->function ? declared_line(&first.owner) : 0;
	listing->first = MAXIMUM(listing->base_line + point->line, 1);
	VECTOR_FOR_EACH (start, starts) {
		if (source_paths_agree(start->path, first.path) &&
		    (!point->function || declared_line(&start->owner) == listing->base_line)) {
			listing->last = MAXIMUM(listing->last, start->line);
			starts->items[kept++] = *start;
		} else {
			notes_add(
				target->options->notes,
				"'%s' also stands for code that is not shown, in %s; choose with FUNCTION@FILE or FILE:LINE",
				point->function ?: point->file, start->path);
		}
	}
	starts->count = kept;
	if (range->last_line != UINT_MAX)
		listing->last = listing->base_line + range->last_line;
	else if (!point->function)
		listing->last = UINT_MAX;
	return NULL;
}

/* The function that starts at the address, or else the line that does. */
static bool find_origin(struct probe_target *target, uint64_t address, struct line_start *out)
{
	AUTO_CODE_INSTANCES instances = { 0 };
	AUTO_LINE_STARTS starts = { 0 };
	struct unit_walk walk = { 0 };
	int number;

	if (!unit_walk_to(&walk, target, address))
		return false;
	code_instances_add(&instances, target, &walk.unit);
	VECTOR_FOR_EACH (instance, &instances) {
		if (instance->entry == address) {
			*out = (struct line_start){ address, declared_line(instance),
						    entry_file(&instance->die, DW_AT_decl_file), *instance };
			return out->path;
		}
	}
	Dwarf_Line *line = dwarf_getsrc_die(&walk.skeleton, address);

	if (dwarf_lineno(line, &number) || !dwarf_linesrc(line, NULL, NULL))
		return false;
	line_starts_find(&starts, target,
			 &(struct line_query){ dwarf_linesrc(line, NULL, NULL), number, number });
	VECTOR_FOR_EACH (start, &starts) {
		if (start->address == address) {
			*out = *start;
			return out->line >= declared_line(&out->owner);
		}
	}
	return false;
}

void probe_address_add_point(struct probe_target *target, uint64_t address, bool is_return,
			     struct buffer *out)
{
	struct line_start origin;
	bool has_origin = find_origin(target, address, &origin);

	if (has_origin) {
		buffer_add_string(out, code_instance_name(target, &origin.owner));
		if (origin.line != declared_line(&origin.owner))
			buffer_printf(out, ":%u", origin.line - declared_line(&origin.owner));
	} else {
		probe_address_add_name(target, address, out);
		out->size -= text_ends_with(buffer_string(out), "+0") ? strlen("+0") : 0;
	}
	if (is_return)
		buffer_add_string(out, "%return");
	if (has_origin)
		buffer_printf(out, "@%s", path_base_name(origin.path));
}

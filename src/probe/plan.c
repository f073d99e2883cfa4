#include "probe/plan.h"

#include <ctype.h>
#include <fnmatch.h>
#include <inttypes.h>

#include "probe/arguments.h"
#include "probe/calls.h"
#include "probe/sdt.h"
#include "tracefmt/tracefs.h"

/* What a column holds where its variable is optimised out. The number is the one that perf uses. */
#define ABSENT_NUMBER "0xdeade12d"

/* The kernel takes 63 characters, and suffixes need room. */
enum { MOST_STEM_LENGTH = 48, MOST_NAME_LENGTH = 59 };

/* One definition on its way into the plan. */
struct planning {
	struct probe_plan *plan;
	const struct probe_definition *definition;
	size_t first_event;
	struct string_list marker_files, marker_names; /* of the cache: those that match, and all */
};

/* "shop::Cart::add" becomes shop_Cart_add, and "f.isra.0" f. */
static const char *identifier_from(struct probe_target *target, const char *text)
{
	AUTO_BUFFER name = { 0 };

	for (; *text && *text != '.' && *text != '@' && name.size < MOST_STEM_LENGTH; text++) {
		if (isalnum((uint8_t)*text) || *text == '_')
			buffer_add_char(&name, *text);
		else if (name.size && name.data[name.size - 1] != '_' && text[1])
			buffer_add_char(&name, '_');
	}
	return probe_target_format(target, "%s%s", identifier_length(buffer_string(&name)) ? "" : "_",
				   buffer_string(&name));
}

static const char *default_group(struct probe_target *target)
{
	if (target->is_kernel)
		return "probe";
	const char *group = probe_target_format(target, "probe_%s", path_base_name(target->name));

	return arena_copy_text(&target->arena, group, MINIMUM(identifier_length(group), MOST_STEM_LENGTH));
}

static const char *default_name(struct probe_target *target, const struct probe_point *point,
				const struct probe_site *site)
{
	bool is_named = point->function && !pattern_has_wildcard(point->function) &&
			!text_starts_with(point->function, "0x");
	const char *stem = identifier_from(target, is_named ? point->function : site->function);

	if (point->line)
		return probe_target_format(target, "%s_L%u", stem, point->line);
	return point->is_return ? probe_target_format(target, "%s__return", stem) : stem;
}

static bool columns_agree(const struct probe_arguments *columns, const struct probe_arguments *arguments)
{
	VECTOR_FOR_EACH (argument, arguments) {
		const struct probe_argument *column = probe_arguments_named(columns, argument->name);

		if (argument->fetch && column && column->fetch &&
		    !text_equal(column->type ?: "", argument->type ?: ""))
			return false;
	}
	return true;
}

/* Places with one name share an event, so that it counts them all, unless their values differ in type. */
static void place(struct planning *planning, struct probe_event wanted, struct probe_placement placement)
{
	const struct probe_definition *definition = planning->definition;
	struct probe_plan *plan = planning->plan;
	struct arena *arena = &placement.target->arena;
	struct probe_event *event = NULL;

	wanted.group = definition->group ? arena_copy_string(arena, definition->group) : wanted.group;
	wanted.name = definition->event ? arena_copy_string(arena, definition->event) : wanted.name;
	for (size_t i = planning->first_event; i < plan->events.count && !event; i++) {
		struct probe_event *other = &plan->events.items[i];

		if (text_equal(other->group, wanted.group) && text_equal(other->name, wanted.name) &&
		    other->is_return == wanted.is_return &&
		    columns_agree(&other->columns, &placement.arguments))
			event = other;
	}
	if (!event) {
		VECTOR_PUSH(&plan->events, wanted);
		event = &VECTOR_LAST(&plan->events);
	}
	VECTOR_FOR_EACH (argument, &placement.arguments) {
		struct probe_argument *column = probe_arguments_named(&event->columns, argument->name);

		if (!column)
			VECTOR_PUSH(&event->columns, *argument);
		else if (!column->fetch)
			*column = *argument;
	}
	VECTOR_PUSH(&event->placements, placement);
}

static const char *fetch_of(const struct probe_placement *placement, const struct probe_argument *column)
{
	const struct probe_argument *argument = probe_arguments_named(&placement->arguments, column->name);

	return argument ? argument->fetch : NULL;
}

/* Notes the columns that some places cannot fill. Fails if no place can fill one. */
static bool check_columns(const struct probe_event *event, struct notes *notes)
{
	VECTOR_FOR_EACH (column, &event->columns) {
		size_t lacking = 0;

		if (!column->fetch)
			return false;
		VECTOR_FOR_EACH (placement, &event->placements)
			lacking += !fetch_of(placement, column);
		if (lacking)
			notes_add(
				notes,
				"%s has no value at %zu of the %zu places of %s, and reads as " ABSENT_NUMBER
				" there",
				column->name, lacking, event->placements.count, event->spelling);
	}
	return true;
}

/* And not for a line or an instruction. */
static bool stands_for_calls(const struct probe_point *point)
{
	return point->function && !point->pattern && !point->line && !point->offset &&
	       !text_starts_with(point->function, "0x");
}

/* Only a return probe knows $retval. */
static void fetch_result_from_register(struct probe_arguments *arguments, struct probe_target *target)
{
	VECTOR_FOR_EACH (argument, arguments) {
		const char *word = argument->fetch ? strstr(argument->fetch, "$retval") : NULL;

		if (word)
			argument->fetch = probe_target_format(
				target, "%.*s%s%s", (int)(word - argument->fetch), argument->fetch,
				target->image->machine == EM_AARCH64 ? "%x0" : "%ax",
				word + strlen("$retval"));
	}
}

static struct error *place_sites(struct planning *planning, struct probe_target *target,
				 struct error **absence)
{
	const struct probe_definition *definition = planning->definition;
	const struct probe_point *point = &definition->point;
	bool has_wildcard = point->function && pattern_has_wildcard(point->function);
	AUTO_PROBE_SITES sites = { 0 };
	AUTO_BUFFER typed = { 0 };

	VECTOR_FOR_EACH (argument, &definition->arguments)
		buffer_printf(&typed, " %s", *argument);
	TRY(probe_sites_find(&sites, target, point));
	if (stands_for_calls(point))
		TRY(call_sites_settle(&sites, target, point));
	VECTOR_FOR_EACH (site, &sites) {
		struct probe_placement placement = { target };
		struct error *error =
			probe_arguments_add(&placement.arguments, target, site, definition, absence);
		const char *spelling = has_wildcard && !definition->event ?
					       probe_target_format(target, "%s%s", site->function,
								   point->is_return ? "%return" : "") :
					       arena_copy_string(&target->arena, definition->spelling);

		placement.address = site->address;
		if (site->is_exit)
			fetch_result_from_register(&placement.arguments, target);
		place(planning,
		      (struct probe_event){ default_group(target), default_name(target, point, site),
					    spelling,
					    arena_copy_string(&target->arena, buffer_string(&typed)),
					    point->is_return && !site->is_exit, has_wildcard },
		      placement);
		TRY(error);
	}
	return NULL;
}

static struct error *open_main_target(struct probe_plan *plan)
{
	if (plan->main_target)
		return NULL;
	TRY(probe_target_open(plan->options, &plan->main_target));
	VECTOR_PUSH(&plan->targets, plan->main_target);
	return NULL;
}

static bool is_wanted_marker(struct planning *planning, const struct sdt_marker *marker)
{
	AUTO_FREE char *name = format_string("sdt_%s:%s", marker->provider, marker->name);

	if (!string_list_contains(&planning->marker_names, name))
		string_list_add(&planning->marker_names, name);
	return !fnmatch(planning->definition->provider, marker->provider, 0) &&
	       !fnmatch(planning->definition->marker, marker->name, 0);
}

static void note_marker_file(void *context, const char *path, const struct sdt_marker *marker)
{
	struct planning *planning = context;

	if (is_wanted_marker(planning, marker) && !string_list_contains(&planning->marker_files, path))
		string_list_add(&planning->marker_files, path);
}

static struct error *place_markers_of(struct planning *planning, const char *path)
{
	AUTO_SDT_MARKERS markers = { 0 };
	struct probe_target *target;

	TRY(probe_target_open_program(planning->plan->options, path, &target));
	VECTOR_PUSH(&planning->plan->targets, target);
	TRY(sdt_markers_read(&markers, target->image));
	VECTOR_FOR_EACH (marker, &markers) {
		struct probe_placement placement = { target, marker->address };

		if (!is_wanted_marker(planning, marker) || !probe_target_has_code_at(target, marker->address))
			continue;
		if (marker->semaphore && !elf_image_address_to_offset(target->image, marker->semaphore,
								      &placement.semaphore_offset))
			return error_create("the semaphore of %s is not in the file %s; declare it with "
					    "__attribute__((section(\".probes\")))",
					    marker->name, path);
		sdt_marker_add_arguments(marker, target, &placement.arguments);
		place(planning,
		      (struct probe_event){ identifier_from(target, probe_target_format(target, "sdt_%s",
											marker->provider)),
					    identifier_from(target, marker->name),
					    probe_target_format(target, "%%%s", marker->name), "" },
		      placement);
	}
	return NULL;
}

static struct error *place_markers(struct planning *planning)
{
	const struct probe_definition *definition = planning->definition;
	const struct probe_options *options = planning->plan->options;
	const char *file = definition->marker_file ?: options->program;

	if (definition->arguments.count)
		return error_usage("an SDT brings its own arguments, and takes no others");
	if (file)
		string_list_add(&planning->marker_files, file);
	else
		TRY(sdt_visit_cached(options->cache_folder, note_marker_file, planning));
	VECTOR_FOR_EACH (path, &planning->marker_files)
		TRY(place_markers_of(planning, *path));
	if (planning->plan->events.count > planning->first_event)
		return NULL;
	struct error *error =
		file ? error_create("%s has no such SDT", file) :
		       error_create("no file in the build-id cache has this SDT; add the program or "
				    "library with 'brisk buildid-cache --add FILE'");

	return error_suggest(error, definition->spelling + (*definition->spelling == '%'),
			     &planning->marker_names);
}

static struct error *add_definition(struct probe_plan *plan, const struct probe_definition *definition)
{
	struct planning planning = { plan, definition, plan->events.count };
	struct error *absence = NULL;
	struct error *error = definition->marker     ? place_markers(&planning) :
			      open_main_target(plan) ?:
						       place_sites(&planning, plan->main_target, &absence);

	for (size_t i = planning.first_event; i < plan->events.count && !error; i++)
		if (!check_columns(&plan->events.items[i], plan->options->notes))
			error = TAKE(absence);
	error_discard(absence);
	string_list_deinit(&planning.marker_files);
	string_list_deinit(&planning.marker_names);
	return error;
}

struct error *probe_plan_add(struct probe_plan *plan, const char *text)
{
	AUTO_PROBE_DEFINITION definition = { 0 };

	TRY(probe_definition_parse(&definition, text));
	return error_prefix(add_definition(plan, &definition), "%s", definition.spelling);
}

void probe_event_drop_placements(struct probe_event *event)
{
	VECTOR_FOR_EACH (placement, &event->placements)
		VECTOR_DEINIT(&placement->arguments);
	VECTOR_DEINIT(&event->placements);
}

void probe_plan_deinit(struct probe_plan *plan)
{
	VECTOR_FOR_EACH (event, &plan->events) {
		probe_event_drop_placements(event);
		VECTOR_DEINIT(&event->columns);
	}
	VECTOR_FOR_EACH (target, &plan->targets)
		probe_target_destroy(*target);
	VECTOR_DEINIT(&plan->events);
	VECTOR_DEINIT(&plan->targets);
}

static const char *stand_in_for(const char *type)
{
	if (text_ends_with(type, "string"))
		return "\\\"" ABSENT_NUMBER "\"";
	return strchr(type, '[') ? "+0(\\0)" : "\\" ABSENT_NUMBER;
}

void probe_event_add_command(const struct probe_event *event, const struct probe_placement *placement,
			     const char *path, struct buffer *out)
{
	AUTO_BUFFER place = { 0 };

	probe_target_add_place(placement->target, placement->address, &place);
	buffer_printf(out, "%c:%s/%s %s%s", event->is_return ? 'r' : 'p', event->group, event->name,
		      path ?: "", buffer_string(&place) + (path ? strlen(placement->target->name) : 0));
	if (placement->semaphore_offset)
		buffer_printf(out, "(%#" PRIx64 ")", placement->semaphore_offset);
	VECTOR_FOR_EACH (column, &event->columns)
		buffer_printf(out, " %s=%s%s%s", column->name,
			      fetch_of(placement, column) ?: stand_in_for(column->type ?: ""),
			      column->type ? ":" : "", column->type ?: "");
}

static bool is_taken(const struct probe_plan *plan, const struct probe_event *event, const char *tracefs_root)
{
	AUTO_FREE char *tracepoint = format_string("%s:%s", event->group, event->name);

	for (const struct probe_event *other = plan->events.items; other < event; other++)
		if (text_equal(other->group, event->group) && text_equal(other->name, event->name))
			return true;
	return tracefs_root && tracefs_has(tracefs_root, tracepoint);
}

void probe_plan_make_unique(struct probe_plan *plan, struct probe_event *event, const char *tracefs_root)
{
	const char *stem = event->name;

	for (unsigned i = 1; is_taken(plan, event, tracefs_root); i++)
		event->name = probe_target_format(event->placements.items[0].target, "%.*s_%u",
						  MOST_NAME_LENGTH, stem, i);
}

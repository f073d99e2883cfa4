#include "output/probe/text.h"

#include "probe/dwarf/types.h"
#include "probe/dwarf/variables.h"
#include "probe/filter.h"

static void add_summary(struct buffer *out, const char *tracepoint, const char *point, const char *file,
			const char *arguments)
{
	buffer_printf(out, "  %-20s (on %s%s%s%s%s)\n", tracepoint, point, file ? " in " : "", file ?: "",
		      *arguments ? " with" : "", arguments);
}

void probe_text_add_added(struct buffer *out, const struct probe_plan *plan, bool is_dry_run)
{
	bool is_one = plan->events.count == 1 && plan->events.items[0].placements.count == 1;
	AUTO_BUFFER tracepoint = { 0 };

	buffer_printf(out, "%s new event%s:\n", is_dry_run ? "Would add" : "Added", is_one ? "" : "s");
	VECTOR_FOR_EACH (event, &plan->events) {
		VECTOR_FOR_EACH (placement, &event->placements) {
			const struct probe_target *target = placement->target;

			tracepoint.size = 0;
			buffer_printf(&tracepoint, "%s:%s", event->group, event->name);
			add_summary(out, buffer_string(&tracepoint), event->spelling,
				    target->is_kernel && !target->is_module ? NULL : target->name,
				    event->typed_arguments);
		}
	}
	if (!is_dry_run)
		buffer_printf(out, "\nRecord it with:\n\n\tbrisk record -e %s COMMAND\n\n",
			      buffer_string(&tracepoint));
}

void probe_text_add_commands(struct buffer *out, const struct probe_plan *plan)
{
	VECTOR_FOR_EACH (event, &plan->events) {
		VECTOR_FOR_EACH (placement, &event->placements) {
			probe_event_add_command(event, placement, NULL, out);
			buffer_add_char(out, '\n');
		}
	}
}

struct error *probe_text_add_boot_lines(struct buffer *out, const struct probe_plan *plan)
{
	VECTOR_FOR_EACH (event, &plan->events) {
		buffer_printf(out, "ftrace.event.kprobes.%s.probes =", event->name);
		VECTOR_FOR_EACH (placement, &event->placements) {
			AUTO_BUFFER command = { 0 };

			if (!placement->target->is_kernel)
				return error_usage("--bootconfig is for the kernel's probes: leave out -x");
			probe_event_add_command(event, placement, NULL, &command);
			const char *place = strchr(buffer_string(&command), ' ') + 1;
			int length = (int)strcspn(place, " ");

			buffer_printf(out, "%s '%.*s%s%s'", placement == event->placements.items ? "" : ",",
				      length, place, event->is_return ? "%return" : "", place + length);
		}
		buffer_add_char(out, '\n');
	}
	return NULL;
}

/* The target of the probe before, which the next one often shares. */
struct describer {
	struct probe_options options;
	char *program; /* "" for the kernel */
	struct probe_target *target; /* NULL if it cannot be read */
};

static struct probe_target *target_of(struct describer *describer, const char *program)
{
	if (describer->program && text_equal(describer->program, program))
		return describer->target;
	free(describer->program);
	describer->program = copy_string(program);
	probe_target_destroy(TAKE(describer->target));
	error_discard(probe_target_open_program(&describer->options, *program ? program : NULL,
						&describer->target));
	return describer->target;
}

/* A place is PATH:OFFSET[(SEMAPHORE)], _text+OFFSET, or something that is readable as it is. */
static void add_installed(struct buffer *out, const struct installed_probe *probe,
			  struct describer *describer)
{
	const char *colon = strrchr(probe->place, ':'), *place = colon ? colon + 1 : probe->place;
	AUTO_FREE char *file = colon ? copy_string_part(probe->place, colon - probe->place) : NULL;
	bool is_in_text = probe->is_kernel && text_starts_with(place, "_text+");
	bool is_in_program = !probe->is_kernel && file && !text_starts_with(file, "/proc/self/");
	struct probe_target *target = is_in_text || is_in_program ? target_of(describer, file ?: "") : NULL;
	const struct probe_symbol *text =
		target && is_in_text ? probe_target_symbol_named(target, "_text") : NULL;
	uint64_t address, offset = strtoull(place + (is_in_text ? strlen("_text+") : 0), NULL, 0);
	AUTO_BUFFER point = { 0 };

	if (text)
		probe_address_add_point(target, text->address + offset, probe->is_return, &point);
	else if (target && is_in_program && elf_image_offset_to_address(target->image, offset, &address))
		probe_address_add_point(target, address, probe->is_return, &point);
	else
		buffer_printf(&point, "%s%s", place, probe->is_return ? "%return" : "");
	add_summary(out, probe->tracepoint, buffer_string(&point), file, probe->argument_names);
}

void probe_text_add_installed(struct buffer *out, const struct installed_probes *probes, const char *filter,
			      const struct probe_options *options)
{
	struct describer describer = { { .vmlinux = options->vmlinux,
					 .cache_folder = options->cache_folder } };

	VECTOR_FOR_EACH (probe, probes)
		if (installed_probe_matches(probe, filter))
			add_installed(out, probe, &describer);
	free(describer.program);
	probe_target_destroy(describer.target);
}

struct error *probe_text_add_lines(struct buffer *out, struct probe_target *target,
				   const struct line_listing *listing)
{
	const char *path = listing->starts.items[0].path;
	AUTO_STRING_LIST source = { 0 };

	TRY(source_lines_read(target, path, &source));
	AUTO_FREE bool *has_code = NEW_ARRAY(bool, source.count + 1);

	VECTOR_FOR_EACH (start, &listing->starts) {
		if (start->line > source.count)
			return error_create(
				"%s has only %zu lines, so it is not the source that was compiled", path,
				source.count);
		has_code[start->line] = true;
	}
	has_code[MINIMUM(listing->base_line, source.count)] = true;
	buffer_printf(out, "<%s%s%s:%u>\n", listing->function ?: "", listing->function ? "@" : "", path,
		      listing->first - listing->base_line);
	for (size_t line = listing->first; line <= MINIMUM(listing->last, source.count); line++) {
		if (has_code[line])
			buffer_printf(out, "%7zu  %s\n", line - listing->base_line, source.items[line - 1]);
		else
			buffer_printf(out, "%9s%s\n", "", source.items[line - 1]);
	}
	return NULL;
}

void probe_text_add_variables(struct buffer *out, struct probe_target *target, struct probe_site *site,
			      const char *filter, bool with_globals, bool with_ranges)
{
	AUTO_VARIABLES variables = { 0 };
	AUTO_STRING_LIST rows = { 0 };

	variables_find(&variables, site, with_globals);
	VECTOR_FOR_EACH (variable, &variables) {
		AUTO_BUFFER row = { 0 };

		AUTO_BUFFER ranges = { 0 };
		bool is_available = variable_is_available(target, site, variable);

		if (with_ranges)
			variable_add_ranges(target, site, variable, &ranges);
		if (!name_filter_accepts(filter, variable->name, NULL) || (!is_available && !ranges.size))
			continue;
		if (with_ranges)
			buffer_add_string(&row, variable->is_global ? "[EXT]\t" :
						is_available	    ? "[VAL]\t" :
								      "[INV]\t");
		type_add_name(&variable->die, &row);
		buffer_printf(&row, "\t%s", variable->name);
		if (ranges.size)
			buffer_printf(&row, "\t@<%s>", buffer_string(&ranges));
		string_list_add(&rows, buffer_string(&row));
	}
	string_list_sort(&rows);
	buffer_add_string(out, "\t@<");
	probe_address_add_name(target, site->address, out);
	buffer_add_string(out, rows.count ? ">\n" : ">\n\t\t(No matched variables)\n");
	VECTOR_FOR_EACH (row, &rows)
		buffer_printf(out, "\t\t%s\n", *row);
}

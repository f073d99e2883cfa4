#include "probe/registry.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "probe/filter.h"
#include "tracefmt/tracefs.h"

static const char *file_name(bool is_kernel)
{
	return is_kernel ? "kprobe_events" : "uprobe_events";
}

static bool lacks_file(const char *root, bool is_kernel)
{
	AUTO_FREE char *path = format_string("%s/%s", root, file_name(is_kernel));
	AUTO_FREE char *events = format_string("%s/events", root);

	return access(path, F_OK) && errno == ENOENT && !access(events, F_OK);
}

/* A line is "p:GROUP/NAME PLACE NAME=FETCH...", or starts with "r" and a number. */
static void add_line(struct installed_probes *probes, const char *line, bool is_kernel)
{
	AUTO_STRING_LIST words = { 0 };
	AUTO_BUFFER names = { 0 };

	string_list_split(&words, line, " ");
	char *colon = words.count >= 2 ? strchr(words.items[0], ':') : NULL;
	char *slash = colon ? strchr(colon, '/') : NULL;

	if (!slash)
		return;
	*slash = ':';
	for (size_t i = 2; i < words.count; i++)
		buffer_printf(&names, " %.*s", (int)strcspn(words.items[i], "="), words.items[i]);
	VECTOR_PUSH(probes,
		    (struct installed_probe){ arena_copy_string(&probes->arena, colon + 1),
					      arena_copy_string(&probes->arena, words.items[1]),
					      arena_copy_string(&probes->arena, buffer_string(&names)),
					      is_kernel, *line == 'r' });
}

static int compare_probes(const void *left, const void *right)
{
	const struct installed_probe *a = left, *b = right;

	return strcmp(a->tracepoint, b->tracepoint) ?: strcmp(a->place, b->place);
}

struct error *installed_probes_read(struct installed_probes *probes, const char *root)
{
	for (int is_kernel = 0; is_kernel < 2; is_kernel++) {
		AUTO_STRING_LIST lines = { 0 };
		AUTO_BUFFER text = { 0 };

		if (lacks_file(root, is_kernel))
			continue;
		TRY(tracefs_read(root, file_name(is_kernel), &text));
		string_list_split(&lines, buffer_string(&text), "\n");
		VECTOR_FOR_EACH (line, &lines)
			add_line(probes, *line, is_kernel);
	}
	VECTOR_SORT(probes, compare_probes);
	return NULL;
}

void installed_probes_deinit(struct installed_probes *probes)
{
	VECTOR_DEINIT(probes);
	arena_deinit(&probes->arena);
}

struct error *probe_registry_open(const char *root, bool is_kernel, int *descriptor)
{
	AUTO_FREE char *path = format_string("%s/%s", root, file_name(is_kernel));

	if (lacks_file(root, is_kernel))
		return error_create(is_kernel ?
					    "this kernel has no kprobes, which need CONFIG_KPROBE_EVENTS; "
					    "to probe a program, name it with -x" :
					    "this kernel has no uprobes, which need CONFIG_UPROBE_EVENTS");
	/* Opening it with O_TRUNC would remove every probe. */
	*descriptor = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
	if (*descriptor >= 0)
		return NULL;
	if (errno == EACCES || errno == EPERM)
		return error_system(errno, "probes are added and removed as root, so use sudo: %s", path);
	return tracefs_error(root, path, errno);
}

/* The kernel's log has "[TIME] SOURCE: error: REASON", and the command on the next line. */
static struct error *explain_refusal(const char *root, const char *command, int code)
{
	AUTO_STRING_LIST lines = { 0 };
	AUTO_BUFFER log = { 0 };

	error_discard(tracefs_read(root, "error_log", &log));
	string_list_split(&lines, buffer_string(&log), "\n");
	for (size_t i = lines.count; i > 1; i--) {
		const char *reason = strstr(lines.items[i - 2], "error: ");

		if (reason && text_ends_with(lines.items[i - 1], command))
			return error_create("the kernel refuses '%s': %s", command,
					    reason + strlen("error: "));
	}
	struct error *error = error_system(code, "the kernel refuses '%s'", command);

	if (code == EINVAL && strstr(command, " _text+"))
		return error_append(error,
				    "; /sys/kernel/debug/kprobes/blacklist names code that takes no probes");
	return error;
}

static struct error *add_placement(const char *root, int registry, const struct probe_event *event,
				   const struct probe_placement *placement)
{
	const struct probe_target *target = placement->target;
	AUTO_CLOSE int program = -1;
	AUTO_FREE char *path = NULL;
	AUTO_BUFFER command = { 0 };

	/* Commands have no quoting, so an awkward path is passed as that of a descriptor. */
	for (const char *next = target->name; !target->is_kernel && *next && !path; next++) {
		if ((uint8_t)*next <= ' ' || (uint8_t)*next == 0xa0 || *next == '#') {
			TRY(elf_image_reopen(target->image, &program));
			path = format_string("/proc/self/fd/%d", program);
		}
	}
	probe_event_add_command(event, placement, path, &command);
	int code = descriptor_write_all(registry, command.data, command.size);

	return code ? explain_refusal(root, buffer_string(&command), code) : NULL;
}

static bool is_in_kernel(const struct probe_event *event)
{
	return event->placements.items[0].target->is_kernel;
}

static void take_back(const char *root, const struct probe_event *event)
{
	AUTO_FREE char *tracepoint = format_string("%s:%s", event->group, event->name);

	if (event->placements.count)
		error_discard(probe_registry_remove(root, is_in_kernel(event), tracepoint));
}

struct error *probe_registry_add(const char *root, const struct probe_event *event)
{
	AUTO_CLOSE int registry = -1;

	TRY(probe_registry_open(root, is_in_kernel(event), &registry));
	VECTOR_FOR_EACH (placement, &event->placements) {
		struct error *error = add_placement(root, registry, event, placement);

		if (error && placement != event->placements.items)
			take_back(root, event);
		TRY(error);
	}
	return NULL;
}

struct error *probe_registry_remove(const char *root, bool is_kernel, const char *tracepoint)
{
	int length = (int)strcspn(tracepoint, ":");
	AUTO_FREE char *command = format_string("-:%.*s/%s", length, tracepoint, tracepoint + length + 1);
	AUTO_CLOSE int registry = -1;

	TRY(probe_registry_open(root, is_kernel, &registry));
	int code = descriptor_write_all(registry, command, strlen(command));
	struct error *error = code ? error_system(code, "cannot remove %s", tracepoint) : NULL;

	return code == EBUSY ? error_append(error, "; stop whatever records or counts it first") : error;
}

static struct error *check_event(const char *root, const struct probe_event *event, bool renames)
{
	AUTO_FREE char *tracepoint = format_string("%s:%s", event->group, event->name);

	if (!renames && tracefs_has(root, tracepoint))
		return error_create("the event %s exists already; remove it with --del, choose a name with "
				    "NAME=%s, or let --force add a suffix",
				    tracepoint, event->spelling);
	return probe_target_check_running(event->placements.items[0].target);
}

struct error *probe_registry_add_plan(const char *root, struct probe_plan *plan, bool renames,
				      bool is_dry_run)
{
	size_t added = 0;

	VECTOR_FOR_EACH (event, &plan->events) {
		AUTO_CLOSE int registry = -1;

		TRY(is_dry_run ? NULL : probe_registry_open(root, is_in_kernel(event), &registry));
		TRY(check_event(root, event, renames));
	}
	VECTOR_FOR_EACH (event, &plan->events) {
		probe_plan_make_unique(plan, event, root);
		struct error *error = is_dry_run ? NULL : probe_registry_add(root, event);

		added += !error;
		if (error && event->is_from_wildcard && (added || event != &VECTOR_LAST(&plan->events))) {
			notes_add_error(plan->options->notes,
					error_prefix(TAKE(error), "%s is left out", event->name));
			probe_event_drop_placements(event);
		}
		for (const struct probe_event *earlier = plan->events.items; error && earlier < event;
		     earlier++)
			take_back(root, earlier);
		TRY(error);
	}
	return NULL;
}

bool installed_probe_matches(const struct installed_probe *probe, const char *filter)
{
	return name_filter_accepts(filter, probe->tracepoint, strchr(probe->tracepoint, ':') + 1);
}

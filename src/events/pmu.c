#include "events/pmu.h"

#include <ctype.h>
#include <fnmatch.h>
#include <strings.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"

#define DEVICES "%s/bus/event_source/devices"

const char *sysfs_root(void)
{
	const char *root = getenv("SYSFS_PATH");

	return root && *root ? root : "/sys";
}

/* Returns whether the file exists. */
static bool read_cpus(struct pmu *pmu, const char *file)
{
	AUTO_FREE char *text = file_read_line("%s/%s", pmu->folder, file);

	if (text)
		error_discard(number_ranges_parse(&pmu->cpus, text));
	return text != NULL;
}

static struct pmu *pmu_create(const char *devices, const char *name)
{
	AUTO_FREE char *folder = format_string("%s/%s", devices, name);
	AUTO_FREE char *type_text = file_read_line("%s/type", folder);
	uint64_t type;

	if (!type_text || !text_to_unsigned(type_text, 10, &type) || type > UINT32_MAX)
		return NULL;
	struct pmu *pmu = NEW(struct pmu);

	pmu->name = arena_copy_string(&pmu->arena, name);
	pmu->folder = arena_copy_string(&pmu->arena, folder);
	pmu->type = (uint32_t)type;
	pmu->is_uncore = read_cpus(pmu, "cpumask");
	pmu->is_core = !pmu->is_uncore &&
		       (read_cpus(pmu, "cpus") || text_equal(name, "cpu") || text_equal(name, "cpum_cf"));
	return pmu;
}

/* Intel's large cores have the type of the plain "cpu" PMU, which is the lowest. */
static int compare_pmus(const void *left, const void *right)
{
	const struct pmu *a = *(struct pmu *const *)left, *b = *(struct pmu *const *)right;

	if (a->is_core != b->is_core)
		return b->is_core - a->is_core;
	return a->is_core && a->type != b->type ? COMPARE(a->type, b->type) : strverscmp(a->name, b->name);
}

void pmu_set_read(struct pmu_set *set)
{
	if (set->is_read)
		return;
	AUTO_FREE char *devices = format_string(DEVICES, sysfs_root());
	AUTO_STRING_LIST names = { 0 };

	set->is_read = true;
	folder_list(devices, &names);
	VECTOR_FOR_EACH (name, &names) {
		struct pmu *pmu = pmu_create(devices, *name);

		if (pmu)
			VECTOR_PUSH(set, pmu);
	}
	VECTOR_SORT(set, compare_pmus);
}

/* Arm's drivers take a PMU's type in a generic event's config from Linux 6.6 on. */
static bool takes_extended_type(const struct pmu *core)
{
	struct utsname system;

	return text_starts_with(core->name, "cpu_") ||
	       (!uname(&system) && strverscmp(system.release, "6.6") >= 0);
}

size_t pmu_set_hybrid_count(struct pmu_set *set)
{
	AUTO_FREE char *only_core = format_string(DEVICES "/cpu", sysfs_root());
	size_t count = 0;

	if (access(only_core, F_OK) == 0)
		return 0;
	pmu_set_read(set);
	while (count < set->count && set->items[count]->is_core)
		count++;
	return count > 1 && takes_extended_type(set->items[0]) ? count : 0;
}

void pmu_set_deinit(struct pmu_set *set)
{
	VECTOR_FOR_EACH (item, set) {
		struct pmu *pmu = *item;

		number_ranges_deinit(&pmu->cpus);
		VECTOR_DEINIT(&pmu->formats);
		VECTOR_DEINIT(&pmu->events);
		arena_deinit(&pmu->arena);
		free(pmu);
	}
	VECTOR_DEINIT(set);
	set->is_read = false;
}

static bool name_matches(const char *name, const char *pattern)
{
	size_t length = strlen(pattern);

	if (strpbrk(pattern, "*?["))
		return fnmatch(pattern, name, 0) == 0;
	if (strncasecmp(name, pattern, length) != 0)
		return false;
	const char *instance = name + length;

	/* Some drivers number their instances by address. */
	return !*instance ||
	       (*instance == '_' && instance[1] >= '0' && instance[1] <= '9' &&
		!instance[strspn(instance, "_0123456789abcdef")]) ||
	       (length && !isdigit((unsigned char)instance[-1]) && !instance[strspn(instance, "0123456789")]);
}

bool pmu_matches(const struct pmu *pmu, const char *pattern)
{
	return name_matches(pmu->name, pattern) || (text_starts_with(pmu->name, "uncore_") &&
						    name_matches(pmu->name + strlen("uncore_"), pattern));
}

/* Takes text such as "config1:0-7,32-35". */
static bool parse_format(char *text, struct pmu_format *format)
{
	CLEANUP(number_ranges_deinit) struct number_ranges bits = { 0 };
	char *colon = strchr(text, ':');
	uint64_t word = 0;

	if (!colon || !text_starts_with(text, "config"))
		return false;
	*colon = '\0';
	text += strlen("config");
	if ((*text && (!text_to_unsigned(text, 10, &word) || word > 9)) ||
	    error_discard(number_ranges_parse(&bits, colon + 1)))
		return false;
	format->word = (unsigned)word;
	for (unsigned bit = 0; bit < 64; bit++)
		format->mask |= (uint64_t)number_ranges_contain(&bits, bit) << bit;
	return format->mask != 0;
}

void pmu_read_formats(struct pmu *pmu)
{
	static const struct pmu_format whole_words[] = {
		{ "config", 0, UINT64_MAX },
		{ "config1", 1, UINT64_MAX },
		{ "config2", 2, UINT64_MAX },
	};

	if (pmu->has_formats)
		return;
	AUTO_FREE char *folder = format_string("%s/format", pmu->folder);
	AUTO_STRING_LIST names = { 0 };

	pmu->has_formats = true;
	folder_list(folder, &names);
	VECTOR_FOR_EACH (name, &names) {
		AUTO_FREE char *text = file_read_line("%s/%s", folder, *name);
		struct pmu_format format = { .name = arena_copy_string(&pmu->arena, *name) };

		if (text && parse_format(text, &format))
			VECTOR_PUSH(&pmu->formats, format);
	}
	for (size_t i = 0; i < COUNT_OF(whole_words); i++)
		VECTOR_PUSH(&pmu->formats, whole_words[i]);
}

const struct pmu_format *pmu_find_format(struct pmu *pmu, const char *name)
{
	pmu_read_formats(pmu);
	VECTOR_FOR_EACH (format, &pmu->formats)
		if (text_equal(format->name, name))
			return format;
	return NULL;
}

struct error *pmu_format_apply(const struct pmu_format *format, uint64_t value,
			       struct perf_event_attr *attribute)
{
	__u64 *words[] = { &attribute->config, &attribute->config1, &attribute->config2 };
	int width = __builtin_popcountll(format->mask);

	if (width < 64 && value >> width)
		return error_usage("%#llx is too large for '%s', which is at most %#llx",
				   (unsigned long long)value, format->name, (1ULL << width) - 1);
	if (format->word >= COUNT_OF(words))
		return value ? error_usage("'%s' lies in config%u, which brisk does not pass to the kernel",
					   format->name, format->word) :
			       NULL;
	*words[format->word] &= ~format->mask;
	for (uint64_t rest = format->mask; rest; rest &= rest - 1, value >>= 1)
		if (value & 1)
			*words[format->word] |= rest & -rest;
	return NULL;
}

static void read_event_names(struct pmu *pmu)
{
	static const char *const properties[] = { ".unit", ".scale", ".per-pkg", ".snapshot" };

	if (pmu->has_events)
		return;
	AUTO_FREE char *folder = format_string("%s/events", pmu->folder);
	AUTO_STRING_LIST names = { 0 };

	pmu->has_events = true;
	folder_list(folder, &names);
	VECTOR_FOR_EACH (name, &names) {
		bool is_property = false;

		for (size_t i = 0; i < COUNT_OF(properties); i++)
			is_property |= text_ends_with(*name, properties[i]);
		if (!is_property)
			VECTOR_PUSH(&pmu->events,
				    (struct pmu_event){ .name = arena_copy_string(&pmu->arena, *name) });
	}
}

/* Returns "" if the event has no such file. */
static const char *read_property(struct pmu *pmu, const struct pmu_event *event, const char *suffix)
{
	AUTO_FREE char *text = file_read_line("%s/events/%s%s", pmu->folder, event->name, suffix);

	return text ? arena_copy_string(&pmu->arena, text) : "";
}

static void read_event(struct pmu *pmu, struct pmu_event *event)
{
	if (event->terms)
		return;
	event->terms = read_property(pmu, event, "");
	event->unit = read_property(pmu, event, ".unit");
	if (!text_to_double(read_property(pmu, event, ".scale"), &event->scale))
		event->scale = 1;
	event->is_snapshot = text_equal(read_property(pmu, event, ".snapshot"), "1");
}

void pmu_read_events(struct pmu *pmu)
{
	read_event_names(pmu);
	VECTOR_FOR_EACH (event, &pmu->events)
		read_event(pmu, event);
}

const struct pmu_event *pmu_find_event(struct pmu *pmu, const char *name)
{
	read_event_names(pmu);
	VECTOR_FOR_EACH (event, &pmu->events) {
		if (strcasecmp(event->name, name) == 0) {
			read_event(pmu, event);
			return event;
		}
	}
	return NULL;
}

#include "events/libpfm.h"

#include "base/linkage.h"
#include "events/libpfm_functions.h"

struct libpfm {
	bool is_usable;
#define DECLARE(name) __typeof__(name) *name;
	LIBPFM_FUNCTIONS(DECLARE)
#undef DECLARE
};

/* pfm_perf_encode_arg_t, whose header cannot be included beside <linux/perf_event.h>. */
struct encode_argument {
	struct perf_event_attr *attribute;
	char **full_name;
	size_t size;
	int index, cpu, flags, padding;
};

/* Its "perf" PMU would read every tracepoint, to offer names that we know already. */
static bool initialize(const struct libpfm *library)
{
	static const char variable[] = "LIBPFM_DISABLED_PMUS";
	bool is_ours = !getenv(variable);

	if (is_ours)
		setenv(variable, "perf,perf_raw", 1);
	bool is_ready = library->pfm_initialize() == PFM_SUCCESS;

	if (is_ours)
		unsetenv(variable);
	return is_ready;
}

/* Returns NULL if the library is missing or finds no processor that it knows. */
static const struct libpfm *load(struct event_catalog *catalog)
{
	if (!catalog->libpfm) {
		struct libpfm *library = catalog->libpfm = NEW(struct libpfm);
		struct shared_library *handle;
		bool is_open =
			!error_discard(shared_library_open(LIBPFM_LIBRARY, LIBRARY_OF_SYSTEM, &handle));

#define FIND(name) &&(library->name = shared_library_find(handle, #name))
		library->is_usable = is_open LIBPFM_FUNCTIONS(FIND) && initialize(library);
#undef FIND
	}
	return catalog->libpfm->is_usable ? catalog->libpfm : NULL;
}

void libpfm_destroy(struct libpfm *library)
{
	if (library && library->is_usable)
		library->pfm_terminate();
	free(library);
}

struct error *libpfm_encode(struct event_catalog *catalog, const char *name,
			    struct perf_event_attr *attribute, bool *is_known)
{
	const struct libpfm *library = load(catalog);
	struct encode_argument argument = { .attribute = attribute, .size = sizeof(argument) };

	*is_known = false;
	*attribute = (struct perf_event_attr){ .size = sizeof(*attribute) };
	if (!library)
		return NULL;
	int result =
		library->pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &argument);

	*is_known = result == PFM_SUCCESS;
	if (*is_known || result == PFM_ERR_NOTFOUND || result == PFM_ERR_INVAL)
		return NULL;
	return error_usage("libpfm4 refuses it (%s); 'brisk list pfm' shows each event's unit masks",
			   library->pfm_strerror(result));
}

static void add_unit_masks(const struct libpfm *library, const pfm_event_info_t *event,
			   struct event_entries *out, struct event_entry *entry)
{
	struct unit_mask *masks = ARENA_NEW_ARRAY(&out->arena, struct unit_mask, (size_t)event->nattrs + 1);

	entry->unit_masks = masks;
	for (int i = 0; i < event->nattrs; i++) {
		pfm_event_attr_info_t info = { .size = sizeof(info) };

		if (library->pfm_get_event_attr_info(event->idx, i, PFM_OS_NONE, &info) == PFM_SUCCESS &&
		    info.type == PFM_ATTR_UMASK)
			masks[entry->unit_mask_count++] =
				(struct unit_mask){ info.name, info.desc ?: "", info.code, info.is_dfl };
	}
}

void libpfm_list(struct event_catalog *catalog, struct event_entries *out)
{
	const struct libpfm *library = load(catalog);

	for (pfm_pmu_t id = PFM_PMU_NONE; library && id < PFM_PMU_MAX; id++) {
		pfm_pmu_info_t pmu = { .size = sizeof(pmu) };

		if (library->pfm_get_pmu_info(id, &pmu) != PFM_SUCCESS || !pmu.is_present ||
		    pmu.type == PFM_PMU_TYPE_OS_GENERIC)
			continue;
		for (int index = pmu.first_event; index >= 0; index = library->pfm_get_event_next(index)) {
			pfm_event_info_t event = { .size = sizeof(event) };

			if (library->pfm_get_event_info(index, PFM_OS_NONE, &event) != PFM_SUCCESS)
				continue;
			struct event_entry entry = {
				.kind = EVENT_KIND_LIBPFM,
				.name = event.name,
				.pmu = pmu.name,
				.topic = pmu.name,
				.description = event.desc ?: "",
				.encoding = event_entries_format(out, "event=%#llx",
								 (unsigned long long)event.code),
			};

			add_unit_masks(library, &event, out, &entry);
			VECTOR_PUSH(out, entry);
		}
	}
}

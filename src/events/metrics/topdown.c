#include "events/metrics/topdown.h"

#include <strings.h>

#include "base/file.h"
#include "events/machine.h"
#include "events/metrics/topdown_models.h"

static const struct {
	const char *name, *description;
} shares[TOPDOWN_SHARE_COUNT] = {
	[TOPDOWN_RETIRING] = { "retiring", "Share of pipeline slots that did useful work" },
	[TOPDOWN_BAD_SPECULATION] = { "bad_speculation", "Share of slots lost to work that was thrown away" },
	[TOPDOWN_FRONT_END] = { "frontend_bound",
				"Share of slots for which no instruction had been fetched" },
	[TOPDOWN_BACK_END] = { "backend_bound", "Share of slots that waited for data or an execution unit" },
	[TOPDOWN_OTHER_THREAD] = { "smt_contention", "Share of slots that went to the core's other thread" },
	[TOPDOWN_FRONT_END_CYCLES] = { "frontend_stalled_cycles",
				       "Share of cycles with no instruction to issue" },
	[TOPDOWN_BACK_END_CYCLES] = { "backend_stalled_cycles",
				      "Share of cycles that waited for data or an execution unit" },
	[TOPDOWN_HEAVY_OPERATIONS] = { "heavy_operations", "Useful slots of instructions that take several" },
	[TOPDOWN_LIGHT_OPERATIONS] = { "light_operations", "Useful slots of instructions that take one" },
	[TOPDOWN_MISPREDICTS] = { "branch_mispredicts", "Slots lost to wrongly predicted branches" },
	[TOPDOWN_MACHINE_CLEARS] = { "machine_clears", "Slots lost to other restarts of the pipeline" },
	[TOPDOWN_FETCH_LATENCY] = { "fetch_latency", "Slots lost while no instruction arrived" },
	[TOPDOWN_FETCH_BANDWIDTH] = { "fetch_bandwidth", "Slots lost while too few instructions arrived" },
	[TOPDOWN_MEMORY] = { "memory_bound", "Slots that waited for caches or memory" },
	[TOPDOWN_CORE] = { "core_bound", "Slots that waited for an execution unit or an earlier result" },
};

static char *cpu_id_of(const struct pmu *pmu)
{
	return machine_cpu_id(pmu->cpus.count ? pmu->cpus.items[0].first : 0);
}

static bool counts_slots(const struct pmu *pmu)
{
	AUTO_FREE char *text = file_read_line("%s/caps/slots", pmu->folder);
	uint64_t count;

	return text && text_to_unsigned(text, 0, &count) && count;
}

/* A model's patterns say nothing of a hybrid processor's small cores. */
static bool fits(const struct topdown_model *model, struct pmu *pmu, const char *id)
{
	if (model->processors &&
	    (!cpu_id_matches(id, model->processors) ||
	     (text_starts_with(pmu->name, "cpu_") && !text_equal(pmu->name, "cpu_core"))))
		return false;
	return (!model->needed_event || pmu_find_event(pmu, model->needed_event)) &&
	       (!model->needs_slot_count || counts_slots(pmu));
}

static const struct topdown_model *model_of(struct pmu *pmu)
{
	AUTO_FREE char *id = cpu_id_of(pmu);

	for (const struct topdown_model *model = topdown_models; pmu->is_core && model->formulas; model++)
		if (fits(model, pmu, id))
			return model;
	return NULL;
}

static void add_of_pmu(struct event_catalog *catalog, struct pmu *pmu, struct metric_set *set)
{
	const struct topdown_model *model = model_of(pmu);

	for (enum topdown_share share = 0; model && share < TOPDOWN_SHARE_COUNT; share++) {
		bool is_deeper = share >= TOPDOWN_HEAVY_OPERATIONS;
		struct metric metric = {
			.name = shares[share].name,
			.formula = (*model->formulas)[share],
			.groups = is_deeper ? "TopdownL2" : "TopdownL1",
			.description = shares[share].description,
			.unit = "%",
			.scale = 100,
			.scope.pmu = pmu->name,
			.sharing = model->sharing,
		};

		if (metric.formula && (!is_deeper || pmu_find_event(pmu, "topdown-heavy-ops")))
			VECTOR_PUSH(set, arena_copy(&catalog->arena, &metric, sizeof(metric)));
	}
}

/* Only Intel's kinds of core have names that a metric can be bound to. */
void topdown_add_metrics(struct event_catalog *catalog, struct metric_set *set)
{
	bool is_hybrid = pmu_set_hybrid_count(&catalog->pmus);

	VECTOR_FOR_EACH (pmu, &catalog->pmus)
		if (!is_hybrid || text_starts_with((*pmu)->name, "cpu_"))
			add_of_pmu(catalog, *pmu, set);
}

const struct pmu_event *topdown_find_event(struct pmu *pmu, const char *name)
{
	const struct topdown_model *model = pmu->is_core ? model_of(pmu) : NULL;

	for (const struct pmu_event *event = model ? model->events : NULL; event && event->name; event++)
		if (strcasecmp(event->name, name) == 0)
			return event;
	return NULL;
}

enum topdown_share topdown_share_of(const char *name)
{
	name += text_starts_with(name, "tma_") ? strlen("tma_") : 0;
	for (enum topdown_share share = TOPDOWN_RETIRING; share < TOPDOWN_SHARE_COUNT; share++)
		if (strcasecmp(shares[share].name, name) == 0)
			return share;
	return TOPDOWN_NONE;
}

unsigned topdown_level_of(const char *group, size_t length)
{
	static const char *const stems[] = { "TopdownL", "Topdown_L", "PipelineL" };

	for (size_t i = 0; i < COUNT_OF(stems); i++)
		if (length == strlen(stems[i]) + 1 && strncasecmp(group, stems[i], length - 1) == 0 &&
		    group[length - 1] >= '1' && group[length - 1] <= '9')
			return (unsigned)(group[length - 1] - '0');
	return 0;
}

struct error *topdown_unavailable(struct event_catalog *catalog, unsigned level)
{
	if (!catalog->pmus.count || !catalog->pmus.items[0]->is_core)
		return error_create(
			"top-down analysis needs hardware counters, and this machine has none, as is "
			"common in virtual machines");
	AUTO_FREE char *id = cpu_id_of(catalog->pmus.items[0]);

	return error_create(
		"there are no formulas for top-down level %u on this processor (%s); 'brisk list --import' "
		"installs those of its vendor",
		level, id);
}

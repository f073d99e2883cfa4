#include "capture/launcher.h"

/*
 * The first that is set counts. A launcher that runs inside a batch job passes the scheduler's
 * variables on, which then describe its daemon or the batch script, so those come last.
 */
static const struct {
	const char *rank, *sizes[2], *local_size;
} launchers[] = {
	{ "OMPI_COMM_WORLD_RANK", { "OMPI_COMM_WORLD_SIZE" }, "OMPI_COMM_WORLD_LOCAL_SIZE" },
	{ "PMI_RANK", { "PMI_SIZE" }, "MPI_LOCALNRANKS" },
	{ "PALS_RANKID", { NULL }, "PALS_LOCAL_SIZE" },
	{ "JSM_NAMESPACE_RANK", { "JSM_NAMESPACE_SIZE" }, "JSM_NAMESPACE_LOCAL_SIZE" },
	{ "FLUX_TASK_RANK", { "FLUX_JOB_SIZE" } },
	{ "PMIX_RANK", { "SLURM_STEP_NUM_TASKS" } },
	{ "SLURM_PROCID", { "SLURM_STEP_NUM_TASKS", "SLURM_NTASKS" } },
};

static uint32_t job_size_from(const char *const names[2], uint64_t rank)
{
	uint64_t size;

	for (size_t i = 0; i < 2 && names[i]; i++)
		if (text_to_unsigned(getenv(names[i]) ?: "", 10, &size) && rank_is_valid(rank, size))
			return (uint32_t)size;
	return 0;
}

struct error *launcher_rank(struct rank *out)
{
	AUTO_BUFFER names = { 0 };
	uint64_t number;

	for (size_t i = 0; i < COUNT_OF(launchers); i++) {
		const char *name = launchers[i].rank, *value = getenv(name);

		buffer_printf(&names, "%s%s", i ? ", " : "", name);
		if (!value || !*value)
			continue;
		if (!text_to_unsigned(value, 10, &number) || !rank_is_valid(number, 0))
			return error_create("%s is '%s', which is not a rank", name, value);
		*out = (struct rank){ (uint32_t)number, job_size_from(launchers[i].sizes, number) };
		return NULL;
	}
	return error_create(
		"there is no rank in the environment; start brisk with mpirun or srun, or set one of %s",
		buffer_string(&names));
}

/* Slurm gives the number for each node, as in "32(x63),16". */
static unsigned leading_number(const char *name)
{
	return (unsigned)MINIMUM(strtoul((name ? getenv(name) : NULL) ?: "", NULL, 10),
				 (unsigned long)UINT16_MAX);
}

unsigned launcher_local_ranks(size_t otherwise)
{
	for (size_t i = 0; i < COUNT_OF(launchers); i++)
		if (*(getenv(launchers[i].rank) ?: ""))
			return leading_number(launchers[i].local_size)		   ?:
				       leading_number("SLURM_STEP_TASKS_PER_NODE") ?:
				       (unsigned)MAXIMUM(otherwise, 1);
	return 1;
}

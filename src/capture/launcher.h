/* What mpirun, srun and their kin tell a process about its place in the job. */
#pragma once

#include "perfdata/rank.h"

/* An error if no launcher has set a rank in the environment. */
MUST_USE struct error *launcher_rank(struct rank *out);

/* How many ranks share this machine: 1 outside a job, and `otherwise` if the launcher does not say. */
unsigned launcher_local_ranks(size_t otherwise);

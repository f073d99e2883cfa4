/* What mpirun, srun and their kin tell a process about its place in the job. */
#pragma once

#include "perfdata/rank.h"

/* An error if no launcher has set a rank in the environment. */
MUST_USE struct error *launcher_rank(struct rank *out);

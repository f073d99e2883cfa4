/* A merge's team made of the processes of MPI_COMM_WORLD. A failure of MPI itself aborts them all. */
#pragma once

#include <mpi.h>

#include "analysis/cluster/merge/team.h"

struct mpi_team {
	struct team team;
	char host[MPI_MAX_PROCESSOR_NAME];
	unsigned local_size; /* the members on this machine */
};

/* Starts MPI. Only the calling thread may use the team. */
void mpi_team_init(struct mpi_team *team);
void mpi_team_deinit(struct mpi_team *team);

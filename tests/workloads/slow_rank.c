/*
 * Rank 2 computes for four times as long as the others. Each prints its rank and its seconds in MPI_Allreduce.
 * It takes some seconds, since on a loaded machine a whole wait can get the stack of the wrong sample.
 */
#include <mpi.h>
#include <stdio.h>

static volatile double sink;

__attribute__((noinline)) static void solve(long steps)
{
	for (long i = 0; i < steps; i++)
		sink = sink * 0.5 + 1;
}

int main(int count, char **words)
{
	double inside = 0, own = 1, sum;
	int rank;

	MPI_Init(&count, &words);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	for (int round = 0; round < 50; round++) {
		solve(rank == 2 ? 12000000 : 3000000);
		inside -= MPI_Wtime();
		MPI_Allreduce(&own, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
		inside += MPI_Wtime();
	}
	printf("%d %f\n", rank, inside);
	return MPI_Finalize();
}

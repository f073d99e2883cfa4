/* Steps a grid that is split among MPI ranks. Rank 1 has four times as many cells as any other. */
#include <mpi.h>
#include <stdio.h>

enum { ROUNDS = 10, CELLS = 4000000 };

__attribute__((noinline)) double update_cells(long count, double heat)
{
	for (long cell = 0; cell < count; cell++)
		heat = heat * 0.999 + 1;
	return heat;
}

int main(int count, char **words)
{
	double total = 0;
	int rank;

	MPI_Init(&count, &words);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	for (int round = 0; round < ROUNDS; round++) {
		double heat = update_cells(rank == 1 ? 4 * CELLS : CELLS, total);

		MPI_Allreduce(&heat, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
	}
	if (rank == 0)
		printf("total heat %.0f\n", total);
	return MPI_Finalize();
}

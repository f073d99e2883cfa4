/* An MPI program in which rank 2 has five times the others' work in solve(). */
#include <mpi.h>

enum { OVERLOADED_RANK = 2, STEPS = 20 * 1000 * 1000 };

static volatile unsigned long result;

__attribute__((noinline)) static void prepare(void)
{
	for (long i = 0; i < STEPS; i++)
		result = result * 3 + 1;
}

__attribute__((noinline)) static void solve(long steps)
{
	for (long i = 0; i < steps; i++)
		result = result * 5 + 2;
}

int main(int argc, char **argv)
{
	int rank;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	prepare();
	solve((rank == OVERLOADED_RANK ? 5L : 1L) * STEPS);
	MPI_Barrier(MPI_COMM_WORLD);
	return MPI_Finalize();
}

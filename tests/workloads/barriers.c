/* The second thread reaches each barrier long before the first. */
#include <omp.h>
#include <unistd.h>

int main(void)
{
#pragma omp parallel num_threads(2)
	for (int round = 0; round < 3; round++) {
		usleep(omp_get_thread_num() ? 0 : 100000);
#pragma omp barrier
	}
	return 0;
}

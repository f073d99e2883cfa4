#include "capture/waits/run_queue.h"

#include <stdlib.h>

#include "capture/proc.h"

/* The file has the time on a CPU, the time waiting for one, and the number of runs. */
static void read_account(struct run_queue_account *account, int32_t pid, int32_t tid)
{
	char text[128], *next;

	if (!proc_read(text, sizeof(text), "/proc/%d/task/%d/schedstat", pid, tid))
		return;
	(void)strtoull(text, &next, 10);
	account->delay = strtoull(next, &next, 10);
	account->runs = strtoull(next, &next, 10);
	/* The first reading only gives a start, and that may be ahead of the records. */
	if (!account->is_in_step || account->seen_runs > account->runs)
		account->seen_runs = account->runs;
	if (!account->is_in_step || account->explained > account->delay)
		account->explained = account->delay;
	account->is_in_step = true;
}

void run_queue_note_runnable(struct run_queue_account *account, uint64_t length)
{
	account->seen_runs++;
	account->explained += length;
}

/* One reading serves all the runs that it is ahead, and they share its delay equally. */
uint64_t run_queue_note_blocked(struct run_queue_account *account, int32_t pid, int32_t tid, uint64_t length)
{
	if (++account->seen_runs > account->runs || !account->is_in_step)
		read_account(account, pid, tid);
	if (account->seen_runs > account->runs || account->explained > account->delay)
		return 0;
	uint64_t share = (account->delay - account->explained) / (account->runs - account->seen_runs + 1);

	share = MINIMUM(share, length);
	account->explained += share;
	return share;
}

#include "base/leftovers.h"

#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/memory.h"

/* Slots are reused and never freed, so a handler can walk them at any moment. */
struct slot {
	const char *_Atomic path;
	struct slot *next;
};

// NOLINTBEGIN(cppcoreguidelines-avoid-non-const-global-variables): shared with the signal handler
static struct slot *_Atomic slots;
static atomic_bool is_removing;
static atomic_int owner; /* a child that has yet to call exec has the same handlers */
// NOLINTEND(cppcoreguidelines-avoid-non-const-global-variables)

void leftovers_add(const char *path)
{
	for (struct slot *slot = slots; slot; slot = slot->next)
		if (atomic_compare_exchange_strong(&slot->path, &(const char *){ NULL }, path))
			return;
	struct slot *slot = NEW(struct slot);

	slot->path = path;
	while (!atomic_compare_exchange_weak(&slots, &slot->next, slot))
		continue;
}

void leftovers_forget(const char *path)
{
	for (struct slot *slot = slots; slot; slot = slot->next)
		atomic_compare_exchange_strong(&slot->path, &(const char *){ path }, NULL);
	/* Another thread may still be reading the path, and is about to end the process. */
	while (is_removing)
		pause();
}

void leftovers_remove(void)
{
	if (getpid() != owner)
		return;
	is_removing = true;
	for (int pass = 0; pass < 2; pass++) {
		for (struct slot *slot = slots; slot; slot = slot->next) {
			const char *path = slot->path;

			if (path)
				(pass ? rmdir : unlink)(path);
		}
	}
}

static void remove_and_end(int signal_number)
{
	sigset_t set;

	leftovers_remove();
	signal(signal_number, SIG_DFL);
	sigemptyset(&set);
	sigaddset(&set, signal_number);
	pthread_sigmask(SIG_UNBLOCK, &set, NULL);
	raise(signal_number);
	/* The first process of a container is not ended by a signal that it does not handle. */
	_exit(128 + signal_number);
}

void leftovers_watch(void)
{
	static const int numbers[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT };
	struct sigaction earlier;

	owner = getpid();
	at_quick_exit(leftovers_remove);
	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		if (!sigaction(numbers[i], NULL, &earlier) && earlier.sa_handler == SIG_DFL)
			signal(numbers[i], remove_and_end);
}

#include "base/interrupt.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/timerfd.h>

#include "base/memory.h"

// NOLINTBEGIN(cppcoreguidelines-avoid-non-const-global-variables): shared with the signal handler
static atomic_bool is_requested;
static atomic_int grace_timer = -1;
static struct sigaction earlier_action;
// NOLINTEND(cppcoreguidelines-avoid-non-const-global-variables)

void interrupt_request(void)
{
	is_requested = true;
	timerfd_settime(grace_timer, 0, &(struct itimerspec){ .it_value.tv_sec = 1 }, NULL);
}

static void note_request(UNUSED int signal_number)
{
	int saved = errno;

	sigaction(SIGINT, &earlier_action, NULL);
	interrupt_request();
	errno = saved;
}

void interrupt_catch(void)
{
	struct sigaction action = { .sa_handler = note_request, .sa_flags = SA_RESTART };

	if (grace_timer >= 0 || sigaction(SIGINT, NULL, &earlier_action) ||
	    earlier_action.sa_handler == SIG_IGN)
		return;
	grace_timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	sigaction(SIGINT, &action, NULL);
}

bool interrupt_is_requested(void)
{
	return atomic_load_explicit(&is_requested, memory_order_relaxed);
}

bool interrupt_wait_for_input(int descriptor)
{
	struct pollfd waits[] = { { grace_timer, POLLIN, 0 }, { descriptor, POLLIN, 0 } };

	while (waits[0].fd >= 0 && poll(waits, COUNT_OF(waits), -1) < 0 && errno == EINTR)
		continue;
	return !waits[0].revents;
}

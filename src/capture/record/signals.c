#include "capture/record/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/file.h"

enum { FROM_TERMINAL = 0x80 };

static const int signal_numbers[INBOX_SIGNAL_COUNT] = { SIGINT, SIGTERM, SIGHUP, SIGCHLD, SIGUSR2 };
/* NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables): a handler gets no context */
static atomic_int listening_descriptor = -1;

static void post(int descriptor, uint8_t message)
{
	int saved = errno;
	/* A full pipe wakes its reader as well. */
	UNUSED ssize_t ignored = write(descriptor, &message, 1);

	errno = saved;
}

static void handle(int signal_number, siginfo_t *details, UNUSED void *context)
{
	post(listening_descriptor,
	     (uint8_t)(signal_number | (details->si_code == SI_KERNEL ? FROM_TERMINAL : 0)));
}

struct error *inbox_open(struct inbox *inbox)
{
	struct sigaction action = { .sa_sigaction = handle,
				    .sa_flags = SA_SIGINFO | SA_RESTART | SA_NOCLDSTOP };

	if (pipe2(inbox->ends, O_CLOEXEC | O_NONBLOCK))
		return error_system(errno, "cannot make a pipe");
	listening_descriptor = inbox->ends[1];
	inbox->is_listening = true;
	for (size_t i = 0; i < COUNT_OF(signal_numbers); i++) {
		int number = signal_numbers[i];

		sigaction(number, NULL, &inbox->earlier[i]);
		if (number != SIGHUP || inbox->earlier[i].sa_handler != SIG_IGN)
			sigaction(number, &action, NULL);
	}
	return NULL;
}

void inbox_stop_listening(struct inbox *inbox)
{
	if (!inbox->is_listening)
		return;
	for (size_t i = 0; i < COUNT_OF(signal_numbers); i++)
		sigaction(signal_numbers[i], &inbox->earlier[i], NULL);
	listening_descriptor = -1;
	inbox->is_listening = false;
}

void inbox_close(struct inbox *inbox)
{
	inbox_stop_listening(inbox);
	descriptor_close(&inbox->ends[0]);
	descriptor_close(&inbox->ends[1]);
}

void inbox_post(const struct inbox *inbox)
{
	post(inbox->ends[1], 0);
}

bool inbox_take(struct inbox *inbox, struct inbox_message *out)
{
	uint8_t message;

	if (read(inbox->ends[0], &message, 1) != 1)
		return false;
	*out = (struct inbox_message){ message & ~FROM_TERMINAL, message & FROM_TERMINAL };
	return true;
}

#include "tui/rescue.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#include "base/file.h"

static const int fatal_signals[] = { SIGQUIT, SIGILL,  SIGTRAP,	  SIGABRT, SIGBUS, SIGFPE, SIGSEGV, SIGUSR1,
				     SIGALRM, SIGXCPU, SIGVTALRM, SIGPROF, SIGIO,  SIGPWR, SIGSYS };

struct rescue {
	atomic_bool is_needed;
	int descriptor;
	struct termios modes;
	char reset[256];
	struct sigaction earlier[COUNT_OF(fatal_signals)];
};

/* NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables): a handler gets no context */
static struct rescue rescue;

static void put_back_handlers(void)
{
	for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
		sigaction(fatal_signals[i], &rescue.earlier[i], NULL);
}

static bool restore_terminal(void)
{
	if (!atomic_exchange(&rescue.is_needed, false))
		return false;
	tcsetattr(rescue.descriptor, TCSANOW, &rescue.modes);
	return !descriptor_write_all(rescue.descriptor, rescue.reset, strlen(rescue.reset));
}

/* A fault repeats itself once this returns, and so reaches the earlier handler with its details. */
static void restore_and_pass_on(int number, siginfo_t *details, UNUSED void *context)
{
	restore_terminal();
	put_back_handlers();
	if (details->si_code <= 0 || (number != SIGSEGV && number != SIGBUS))
		raise(number);
}

/* Only a failed allocation exits quickly. Its own message goes with the screen that it was on. */
static void restore_without_memory(void)
{
	if (restore_terminal())
		fputs("brisk: out of memory\n", stderr);
}

void rescue_begin(int descriptor, const char *reset)
{
	struct sigaction action = { .sa_sigaction = restore_and_pass_on,
				    .sa_flags = SA_SIGINFO | SA_ONSTACK };

	if (!rescue.descriptor)
		at_quick_exit(restore_without_memory);
	rescue.descriptor = descriptor;
	tcgetattr(descriptor, &rescue.modes);
	snprintf(rescue.reset, sizeof(rescue.reset), "%s", reset);
	rescue.is_needed = true;
	for (size_t i = 0; i < COUNT_OF(fatal_signals); i++) {
		sigaction(fatal_signals[i], NULL, &rescue.earlier[i]);
		if (rescue.earlier[i].sa_handler != SIG_IGN)
			sigaction(fatal_signals[i], &action, NULL);
	}
}

void rescue_end(void)
{
	rescue.is_needed = false;
	put_back_handlers();
}

/* Prints all that a program can observe of system and popen. Its argument is a command to run through both. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* NOLINTBEGIN(cert-env33-c) */

static void print_signals(void)
{
	struct sigaction interrupt, quit;
	sigset_t mask;

	sigaction(SIGINT, NULL, &interrupt);
	sigaction(SIGQUIT, NULL, &quit);
	sigprocmask(SIG_BLOCK, NULL, &mask);
	printf("ignored %d %d, blocked %d\n", interrupt.sa_handler == SIG_IGN, quit.sa_handler == SIG_IGN,
	       sigismember(&mask, SIGCHLD));
}

static void relay(const char *command, const char *mode, int (*end)(FILE *))
{
	FILE *stream = popen(command, mode);

	if (!stream) {
		printf("mode %s: error %d\n", mode, errno);
		return;
	}
	printf("descriptor %d, flags %d\n", fileno(stream), fcntl(fileno(stream), F_GETFD));
	for (int byte; (byte = getc(stream)) != EOF;)
		putchar(byte);
	printf("status %#x\n", end(stream));
}

static void *wait_in_system(void *unused)
{
	printf("not cancelled: %d\n", system("echo >&9; exec sleep 60"));
	return unused;
}

static void cancel_a_call(void)
{
	pthread_t thread;
	int ends[2];
	char byte;

	if (pipe(ends) || dup2(ends[1], 9) < 0 || pthread_create(&thread, NULL, wait_in_system, NULL) ||
	    read(ends[0], &byte, 1) != 1)
		exit(1);
	print_signals();
	pthread_cancel(thread);
	pthread_join(thread, NULL);
	print_signals();
	printf("child left: %d\n", wait(NULL) > 0);
}

int main(int count, char **words)
{
	static const char *const commands[] = { "exit 3",
						"kill -KILL $$",
						"kill -INT $PPID",
						"-x 2>/dev/null",
						"tr '\\0' ' ' </proc/$$/cmdline; env",
						"exec grep '^Sig[BI]' /proc/self/status" };

	setvbuf(stdout, NULL, _IONBF, 0);
	signal(SIGQUIT, SIG_IGN);
	printf("shell %d\n", system(NULL));
	for (size_t i = 0; i < sizeof(commands) / sizeof(*commands); i++)
		printf("status %#x\n", system(commands[i]));
	print_signals();

	/* The first would never see its input end if the second had inherited the pipe. */
	FILE *first = popen("cat", "w"), *second = popen("cat; exit 2", "w");

	fputs("first\n", first);
	fputs("second\n", second);
	printf("status %#x\n", pclose(first));
	printf("status %#x\n", pclose(second));
	relay("echo one; exit 4", "re", fclose);
	relay("true", "rw", pclose);
	relay("true", "rb", pclose);
	relay(count > 1 ? words[1] : "true", "r", pclose);
	printf("status %#x\n", system(count > 1 ? words[1] : "true"));
	cancel_a_call();
	close(STDIN_FILENO);
	first = popen("cat", "w");
	fputs("through descriptor 0\n", first);
	printf("status %#x\n", pclose(first));
	return 0;
}

/* NOLINTEND(cert-env33-c) */

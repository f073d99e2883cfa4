/* Makes one wait for a kernel mutex, even on one CPU: splice holds a pipe's lock while it waits for a socket. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

enum { PAUSE_MICROSECONDS = 300000 };

static int ends[2], sockets[2];
static char bytes[1];

static void *hold(void *unused)
{
	return splice(sockets[0], NULL, ends[1], NULL, 1, 0) == 1 ? unused : bytes;
}

static void *contend(void *unused)
{
	return write(ends[1], bytes, 1) == 1 ? unused : bytes;
}

int main(void)
{
	pthread_t holder, waiter;

	if (pipe(ends) || socketpair(AF_UNIX, SOCK_STREAM, 0, sockets))
		return 1;
	pthread_create(&holder, NULL, hold, NULL);
	usleep(PAUSE_MICROSECONDS);
	pthread_create(&waiter, NULL, contend, NULL);
	usleep(PAUSE_MICROSECONDS);
	return write(sockets[1], bytes, 1) != 1 || pthread_join(holder, NULL) || pthread_join(waiter, NULL);
}

/* Makes system calls whose results are known. With an argument it opens that path again and again. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static void ignore(int number)
{
	(void)number;
}

__attribute__((noinline)) static long seek_to_end(int file)
{
	return 1 + lseek(file, 0, SEEK_END);
}

static int repeat(const char *path)
{
	puts("running");
	fflush(stdout);
	for (int round = 0; round < 6000; round++) {
		close(openat(AT_FDCWD, path, O_RDONLY));
		fdatasync(STDIN_FILENO);
		poll(NULL, 0, 10);
	}
	return 0;
}

int main(int count, char **words)
{
	char text[8];

	if (count > 1)
		return repeat(words[1]);

	int file = openat(AT_FDCWD, "calls.tmp", O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);

	if (write(file, "hello", 5) != 5 || seek_to_end(file) != 6 || pread(file, text, sizeof(text), 1) != 4)
		return 1;
	dup3(file, 20, 0);
	close(file);
	close(file);
	fsync(20);
	unlinkat(AT_FDCWD, "calls.tmp", 0);
	openat(AT_FDCWD, "/no/such \"file\"", O_RDONLY | O_DIRECTORY);
	signal(SIGUSR1, ignore);
	kill(getpid(), SIGUSR1);
	poll(NULL, 0, 30);
	syscall(1000);
	return 3;
}

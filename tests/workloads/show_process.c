/*
 * show_process: prints what a program can see of how it was started.
 * show_process WAY PROGRAM: starts the program with that function of the C library.
 */
#define _GNU_SOURCE
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static int is_agent(struct dl_phdr_info *library, size_t size, void *context)
{
	return strstr(library->dlpi_name, "libbrisk-agent") != NULL;
}

static int show(char **environment)
{
	for (; *environment; environment++)
		puts(*environment);
	for (ElfW(auxv_t) *entry = (void *)(environment + 1); entry->a_type; entry++)
		if (entry->a_type == AT_PAGESZ)
			printf("pages of %ld\n", (long)entry->a_un.a_val);
	printf("next descriptor %d\n", dup(0));
	fprintf(stderr, "agent %d\n", dl_iterate_phdr(is_agent, NULL));
	return 0;
}

int main(int count, char **arguments, char **environment)
{
	char *own[] = { "ONLY=this", NULL }, **words = arguments + 2;
	int status = 1;
	pid_t pid;

	if (count < 3)
		return show(environment);
#define WAY(function, ...)                    \
	if (!strcmp(arguments[1], #function)) \
	status = function(__VA_ARGS__)
	WAY(execl, *words, *words, NULL);
	WAY(execle, *words, *words, NULL, own);
	WAY(execlp, *words, *words, NULL);
	WAY(execv, *words, words);
	WAY(execve, *words, words, own);
	WAY(execvp, *words, words);
	WAY(execvpe, *words, words, own);
	WAY(fexecve, open(*words, O_RDONLY | O_CLOEXEC), words, own);
	WAY(posix_spawn, &pid, *words, NULL, NULL, words, own);
	WAY(posix_spawnp, &pid, *words, NULL, NULL, words, own);
	if (status)
		printf("failed: %s\n", strerror(status > 0 ? status : errno));
	wait(NULL);
	return 0;
}

/* Stands in for the functions with which a program confines itself, to withdraw before that can end it. */
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent.h"

#if defined(__x86_64__) || defined(__aarch64__)

/* Each has two names, of which the headers would let us define only one. */
EXPORTED int set_own_limit(int resource, const struct rlimit *limit) __asm__("setrlimit");
EXPORTED __typeof__(set_own_limit) set_own_limit_64 __asm__("setrlimit64")
	__attribute__((alias("setrlimit")));
EXPORTED int set_limit(pid_t pid, int resource, const struct rlimit *limit,
		       struct rlimit *old) __asm__("prlimit");
EXPORTED __typeof__(set_limit) set_limit_64 __asm__("prlimit64") __attribute__((alias("prlimit")));

static int change_limit(pid_t pid, int resource, const struct rlimit *limit, struct rlimit *old)
{
	if (resource == RLIMIT_SIGPENDING && limit && (!pid || pid == getpid()))
		python_stop_signals();
	return (int)syscall(SYS_prlimit64, pid, resource, limit, old);
}

int set_limit(pid_t pid, int resource, const struct rlimit *limit, struct rlimit *old)
{
	return change_limit(pid, resource, limit, old);
}

int set_own_limit(int resource, const struct rlimit *limit)
{
	return change_limit(0, resource, limit, NULL);
}

static void withdraw(void)
{
	agent_launch.settings.version = 0;
	python_stop_signals();
}

/* A call that a filter refuses gives -1, which is a change too. */
static long confinement(void)
{
	return syscall(SYS_prctl, PR_GET_SECCOMP, 0UL, 0UL, 0UL, 0UL) * 2 +
	       syscall(SYS_prctl, PR_GET_NO_NEW_PRIVS, 0UL, 0UL, 0UL, 0UL);
}

static long first_confinement;

void limits_prepare(void)
{
	first_confinement = confinement();
}

bool limits_withdraw_if_confined(void)
{
	if (confinement() == first_confinement)
		return false;
	withdraw();
	return true;
}

/* Without privileges, the first of these two must precede any seccomp filter. */
EXPORTED int prctl(int option, ...) /* NOLINT(readability-inconsistent-declaration-parameter-name) */
{
	unsigned long words[4];
	va_list rest;

	va_start(rest, option);
	for (size_t i = 0; i < COUNT_OF(words); i++)
		words[i] = va_arg(rest, unsigned long);
	va_end(rest);
	if (option == PR_SET_NO_NEW_PRIVS || option == PR_SET_SECCOMP)
		withdraw();
	return (int)syscall(SYS_prctl, option, words[0], words[1], words[2], words[3]);
}

#endif

/* Answers requests. It frees each reply, but only nine sessions in ten. */
#include <stdio.h>
#include <stdlib.h>

enum { REQUESTS = 20000, SESSION_BYTES = 16 << 10, REPLY_BYTES = 48 << 10 };

char *volatile latest_session, *volatile latest_reply;

__attribute__((noinline)) void open_session(void)
{
	latest_session = calloc(1, SESSION_BYTES);
}

__attribute__((noinline)) void build_reply(void)
{
	latest_reply = calloc(1, REPLY_BYTES);
}

int main(void)
{
	int failures = 0;

	for (int request = 0; request < REQUESTS; request++) {
		open_session();
		if (request % 10 == 0) {
			failures++;
			continue;
		}
		build_reply();
		free(latest_reply);
		free(latest_session);
	}
	printf("%d of %d requests failed\n", failures, REQUESTS);
	return 0;
}

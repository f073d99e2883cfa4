/*
 * Threads that do the jobs of one owner, and give them back in order. The owner is member 0 and works
 * whenever it would have to wait. The others are started as the load needs them.
 */
#pragma once

#include "base/memory.h"

enum { CREW_MOST_MEMBERS = 1024 };

struct crew;

/* No two calls with the same `member` overlap. */
typedef void crew_function(void *context, void *job, unsigned member);

/* Between `least` and `most` members work, the owner among them. */
struct crew *crew_create(crew_function *run, void *context, unsigned least, unsigned most);

/* Every job must have been taken back. Takes NULL. */
void crew_destroy(struct crew *crew);

/* Whether a job must be taken back before another is given. */
bool crew_is_full(const struct crew *crew);
void crew_give(struct crew *crew, void *job);

/* The oldest job, once it is done. NULL if there is none, or if it is not done and we may not wait. */
void *crew_take_back(struct crew *crew, bool waits);

/* The most members that it has had. */
unsigned crew_size(const struct crew *crew);

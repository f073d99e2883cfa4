/* Running and waiting in one picture, for recordings made with --off-cpu. */
#pragma once

#include "analysis/profile/profile.h"

#define WALL_TIME_EVENT_NAME "wall-time"
#define WAITING_FRAME_NAME "[off-cpu]"

/*
 * If the finished profile has waits, and no other event or a clock among the others, adds an event with
 * the stacks of both. Each wait ends in a frame that says so. Returns whether it did.
 */
bool profile_add_wall_time(struct profile *profile);

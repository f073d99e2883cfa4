#pragma once

#include "base/text.h"

/* Adds the names in a folder, sorted, without those that start with a dot. Returns errno, or 0. */
int folder_list(const char *path, struct string_list *names);

/* Removes a folder with all that is in it, and follows no link. Returns errno, or 0. */
int folder_remove(const char *path);

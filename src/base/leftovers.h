/* Files and folders that are to go if the process ends before their owner has dealt with them. */
#pragma once

/* For main(): removes them at SIGINT, SIGTERM, SIGHUP and SIGQUIT, and when memory runs out. */
void leftovers_watch(void);

/* The path stays the caller's, and must live until it is forgotten. A folder goes if it is then empty. */
void leftovers_add(const char *path);
void leftovers_forget(const char *path);

/* May be called in a signal handler. The process must end afterwards. */
void leftovers_remove(void);

/* The library is loaded on demand: with curl and its TLS libraries it takes longer than a short run. */
#include "symbols/debuginfod.h"

#include <dlfcn.h>
#include <errno.h>
#include <unistd.h>

enum { ATTEMPTS = 3 };

static bool has_servers(void)
{
	const char *servers = getenv("DEBUGINFOD_URLS");

	return servers && *servers;
}

/* It stays loaded, for it leaves handlers behind. */
static void *open_library(void)
{
	return has_servers() ? dlopen("libdebuginfod.so.1", RTLD_LAZY | RTLD_NODELETE) : NULL;
}

bool debuginfod_lacks_library(void)
{
	void *library = open_library();

	if (library)
		dlclose(library);
	return !library && has_servers();
}

static char *ask(void *library, const char *function, const struct build_id *id, const char *source)
{
	void *(*begin)(void) = dlsym(library, "debuginfod_begin");
	void (*end)(void *) = dlsym(library, "debuginfod_end");
	int (*find)(void *, const uint8_t *, int, char **) = dlsym(library, function);
	int (*find_source)(void *, const uint8_t *, int, const char *, char **) = dlsym(library, function);
	void *client = begin && end && find ? begin() : NULL;
	char *path = NULL;

	if (!client)
		return NULL;
	int descriptor = -EEXIST;

	/* Two threads may be creating the client's cache at once. */
	for (int attempt = 0; attempt < ATTEMPTS && descriptor == -EEXIST; attempt++)
		descriptor = source ? find_source(client, id->bytes, id->size, source, &path) :
				      find(client, id->bytes, id->size, &path);

	end(client);
	if (descriptor < 0)
		return NULL;
	close(descriptor);
	return path;
}

static char *fetch(const char *function, const struct build_id *id, const char *source)
{
	void *library = id->size ? open_library() : NULL;

	if (!library)
		return NULL;
	char *path = ask(library, function, id, source);

	dlclose(library);
	return path;
}

char *debuginfod_fetch_debug_file(const struct build_id *id)
{
	return fetch("debuginfod_find_debuginfo", id, NULL);
}

char *debuginfod_fetch_binary(const struct build_id *id)
{
	return fetch("debuginfod_find_executable", id, NULL);
}

char *debuginfod_fetch_source(const struct build_id *id, const char *path)
{
	return *path == '/' ? fetch("debuginfod_find_source", id, path) : NULL;
}

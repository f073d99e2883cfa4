/* The library is loaded on demand: with curl and its TLS libraries it takes longer than a short run. */
#include "symbols/debuginfod.h"

#include <errno.h>
#include <unistd.h>

#include "base/linkage.h"

enum { ATTEMPTS = 3 };

static bool has_servers(void)
{
	const char *servers = getenv("DEBUGINFOD_URLS");

	return servers && *servers;
}

static struct error *open_library(struct shared_library **out)
{
	TRY(linkage_require_dynamic("ask debuginfod servers"));
	return error_append(shared_library_open(DEBUGINFOD_LIBRARY, LIBRARY_OF_SYSTEM, out),
			    "; install libdebuginfod (libdebuginfod1 on Debian)");
}

struct error *debuginfod_check_library(void)
{
	struct shared_library *library = NULL;
	struct error *error = has_servers() ? open_library(&library) : NULL;

	shared_library_close(library);
	return error;
}

static char *ask(struct shared_library *library, const char *function, const struct build_id *id,
		 const char *source)
{
	void *(*begin)(void) = shared_library_find(library, "debuginfod_begin");
	void (*end)(void *) = shared_library_find(library, "debuginfod_end");
	int (*find)(void *, const uint8_t *, int, char **) = shared_library_find(library, function);
	int (*find_source)(void *, const uint8_t *, int, const char *, char **) =
		shared_library_find(library, function);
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
	struct shared_library *library;

	if (!id->size || !has_servers() || error_discard(open_library(&library)))
		return NULL;
	char *path = ask(library, function, id, source);

	shared_library_close(library);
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

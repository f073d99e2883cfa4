#include "symbols/archive/library.h"

struct error *archive_library_open(struct archive_library *library)
{
	struct error *error = shared_library_open(ARCHIVE_LIBRARY, LIBRARY_OF_SYSTEM, &library->handle);

#define LOAD(name)                                                                               \
	if (!error && !(library->name = shared_library_find(library->handle, "archive_" #name))) \
		error = error_create(ARCHIVE_LIBRARY " lacks archive_" #name);
	ARCHIVE_FUNCTIONS(LOAD)
#undef LOAD
	return error_append(error, "; install libarchive (libarchive13 on Debian)");
}

void archive_library_close(struct archive_library *library)
{
	shared_library_close(library->handle);
}

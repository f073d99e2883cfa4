#include "symbols/archive/library.h"

#include <dlfcn.h>

struct error *archive_library_open(struct archive_library *library)
{
	library->handle = dlopen("libarchive.so.13", RTLD_LAZY | RTLD_NODELETE);
	bool is_whole = library->handle;

#define LOAD(name) is_whole = is_whole && (library->name = dlsym(library->handle, "archive_" #name));
	ARCHIVE_FUNCTIONS(LOAD)
#undef LOAD
	return is_whole ? NULL : error_create("%s; install libarchive (libarchive13 on Debian)", dlerror());
}

void archive_library_close(struct archive_library *library)
{
	if (library->handle)
		dlclose(library->handle);
}

#include "base/linkage.h"

#include <dlfcn.h>
#include <pwd.h>

bool linkage_is_static(void)
{
	return false;
}

struct error *linkage_require_dynamic(UNUSED const char *action)
{
	return NULL;
}

struct error *shared_library_open(const char *name, enum library_kind kind, struct shared_library **out)
{
	static const int flags[] = {
		[LIBRARY_OF_SYSTEM] = RTLD_LAZY | RTLD_NODELETE,
		[LIBRARY_PLUGIN] = RTLD_NOW,
		[LIBRARY_RUNTIME] = RTLD_NOW | RTLD_GLOBAL,
	};

	*out = dlopen(name, flags[kind]);
	return *out ? NULL : error_create("%s", dlerror());
}

void *shared_library_find(struct shared_library *library, const char *symbol)
{
	return dlsym(library, symbol);
}

void shared_library_close(struct shared_library *library)
{
	if (library)
		dlclose(library);
}

bool user_find(const char *name, uid_t *id, char **home)
{
	const struct passwd *user = getpwnam(name);

	if (user && id)
		*id = user->pw_uid;
	if (user && home)
		*home = copy_string(user->pw_dir);
	return user;
}

#include "perfdata/session_folder.h"

#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"

static struct error *refusal(const char *path)
{
	return error_create("%s holds samples in OProfile's own format, which brisk does not read; use "
			    "OProfile's opreport on them, or record again with 'brisk operf'",
			    path);
}

static bool holds(const char *folder, const char *name)
{
	AUTO_FREE char *path = format_string("%s/%s", folder, name);

	return !access(path, F_OK);
}

struct error *session_folder_find(const char *folder, char **path)
{
	static const char *const places[] = { "", "/samples/" SESSION_CURRENT,
					      "/" SESSION_FOLDER "/samples/" SESSION_CURRENT };

	*path = NULL;
	for (size_t i = 0; i < COUNT_OF(places) && !*path; i++) {
		AUTO_FREE char *session = format_string("%s%s", folder, places[i]);

		if (holds(session, SESSION_RECORDING))
			*path = format_string("%s/" SESSION_RECORDING, session);
		else if (holds(session, "{root}") || holds(session, "{kern}"))
			return refusal(session);
	}
	return NULL;
}

struct error *refuse_oprofile_file(const char *path)
{
	AUTO_CLOSE int descriptor = -1;
	char magic[4];

	if (error_discard(file_open_regular(path, &descriptor)) ||
	    read(descriptor, magic, sizeof(magic)) != sizeof(magic))
		return NULL;
	return memcmp(magic, "DAE\n", sizeof(magic)) ? NULL : refusal(path);
}

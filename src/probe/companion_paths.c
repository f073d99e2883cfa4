#include "probe/companion_paths.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <sys/stat.h>

#include "base/text.h"
#include "symbols/debug_file.h"

static struct error *check_path(const char *folder, const char *name)
{
	AUTO_FREE char *path = path_resolve(folder, name);
	struct stat status;

	if (stat(path, &status) || S_ISREG(status.st_mode))
		return NULL;
	return error_create("they refer to %s, which is not a regular file", path);
}

static const char *string_of(Dwarf_Die *entry, unsigned attribute)
{
	Dwarf_Attribute found;

	return dwarf_formstring(dwarf_attr(entry, attribute, &found));
}

static struct error *check_split_name(const char *folder, Dwarf_Die *skeleton, unsigned attribute)
{
	const char *name = string_of(skeleton, attribute);

	if (!name)
		return NULL;
	AUTO_FREE char *compiled_in = path_resolve(folder, string_of(skeleton, DW_AT_comp_dir) ?: ".");

	return check_path(folder, name) ?: check_path(compiled_in, name);
}

struct error *companion_paths_check(Dwarf *dwarf, const char *holder_path)
{
	AUTO_FREE char *real_path = realpath(holder_path, NULL);
	AUTO_FREE char *folder = path_folder(real_path ?: holder_path);
	AUTO_FREE char *package = format_string("%s.dwp", real_path ?: holder_path);
	const char *supplement;
	const void *id;
	Dwarf_CU *unit = NULL;
	Dwarf_Die root;
	uint8_t type;

	/* This comes first, because a unit's strings may be in it. */
	if (dwelf_dwarf_gnu_debugaltlink(dwarf, &supplement, &id) > 0)
		TRY(check_path(folder, supplement));
	while (!dwarf_get_units(dwarf, unit, &unit, NULL, &type, &root, NULL))
		if (type == DW_UT_skeleton)
			TRY(check_path(".", package)				    ?:
				    check_split_name(folder, &root, DW_AT_dwo_name) ?:
				    check_split_name(folder, &root, DW_AT_GNU_dwo_name));
	return NULL;
}

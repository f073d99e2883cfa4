#include "base/folder.h"

#include <dirent.h>
#include <errno.h>
#include <ftw.h>
#include <stdio.h>

int folder_list(const char *path, struct string_list *names)
{
	DIR *folder = opendir(path);

	if (!folder)
		return errno;
	for (const struct dirent *entry; (entry = readdir(folder));)
		if (entry->d_name[0] != '.')
			string_list_add(names, entry->d_name);
	closedir(folder);
	string_list_sort(names);
	return 0;
}

static int remove_one(const char *path, UNUSED const struct stat *status, UNUSED int type,
		      UNUSED struct FTW *place)
{
	return remove(path);
}

int folder_remove(const char *path)
{
	enum { OPEN_FOLDERS = 8 };

	return nftw(path, remove_one, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS) ? errno : 0;
}

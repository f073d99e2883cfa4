#include "base/folder.h"

#include <dirent.h>
#include <errno.h>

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

#include "tracefmt/tracefs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/file.h"

#define USUAL_ROOT "/sys/kernel/tracing"

enum { MOST_FILE_BYTES = 16 << 20 };

static bool is_tracefs(const char *path)
{
	struct statfs status;

	return statfs(path, &status) == 0 && status.f_type == TRACEFS_MAGIC;
}

/* Kernels before 4.1 have no tracefs, but the same files in a folder of debugfs. */
static char *find_in_mount_table(void)
{
	FILE *table = setmntent("/proc/mounts", "re");
	char strings[4096], *found = NULL;
	struct mntent entry;

	if (!table)
		return NULL;
	while (getmntent_r(table, &entry, strings, sizeof(strings))) {
		if (text_equal(entry.mnt_type, "tracefs")) {
			free(found);
			found = copy_string(entry.mnt_dir);
			break;
		}
		if (!found && text_equal(entry.mnt_type, "debugfs")) {
			AUTO_FREE char *path = format_string("%s/tracing", entry.mnt_dir);

			if (access(path, F_OK) == 0)
				found = TAKE(path);
		}
	}
	endmntent(table);
	return found;
}

static char *find_mounted(void)
{
	const char *chosen = getenv("TRACEFS_PATH");

	if (chosen && *chosen)
		return copy_string(chosen);
	return is_tracefs(USUAL_ROOT) ? copy_string(USUAL_ROOT) : find_in_mount_table();
}

static struct error *explain_absence(bool kernel_has_it)
{
	if (!kernel_has_it)
		return error_create(
			"this kernel has no tracefs; tracepoints need one built with CONFIG_FTRACE");
	return error_create("tracefs is not mounted; run 'sudo mount -t tracefs nodev " USUAL_ROOT "'");
}

struct error *tracefs_check_mounted(void)
{
	AUTO_FREE char *root = find_mounted();

	return root ? NULL : explain_absence(access(USUAL_ROOT, F_OK) == 0);
}

struct error *tracefs_find(char **root)
{
	*root = find_mounted();
	if (*root)
		return NULL;
	if (mount("nodev", USUAL_ROOT, "tracefs", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) == 0) {
		*root = copy_string(USUAL_ROOT);
		return NULL;
	}
	return explain_absence(errno != ENODEV && errno != ENOENT);
}

struct error *tracefs_error(const char *root, const char *path, int code)
{
	struct error *error = error_system(code, "cannot use %s", path);

	if (code == EACCES || code == EPERM)
		return error_append(error,
				    "; run as root, or open tracefs to your group with "
				    "'sudo mount -o remount,mode=750,gid=$(id -g) %s'",
				    root);
	if (code == ENOENT && !is_tracefs(root))
		return error_append(error, "; mount tracefs with 'sudo mount -t tracefs nodev %s'", root);
	return error;
}

struct error *tracefs_read(const char *root, const char *name, struct buffer *out)
{
	AUTO_FREE char *path = format_string("%s/%s", root, name);
	struct error *error = file_read(path, MOST_FILE_BYTES, out);
	int code = error ? error->system_code : 0;

	if (!code)
		return error;
	error_discard(error);
	return tracefs_error(root, path, code);
}

static bool entry_matches(const struct dirent *entry, const char *pattern)
{
	return entry->d_type != DT_REG && entry->d_name[0] != '.' && fnmatch(pattern, entry->d_name, 0) == 0;
}

static struct error *list_folders(const char *root, const char *path, const char *pattern,
				  struct string_list *out)
{
	DIR *folder = opendir(path);

	if (!folder)
		return tracefs_error(root, path, errno);
	for (const struct dirent *entry; (entry = readdir(folder));)
		if (entry_matches(entry, pattern))
			string_list_add(out, entry->d_name);
	closedir(folder);
	return NULL;
}

static struct error *list_system(const char *root, const char *system, const char *pattern,
				 struct string_list *out)
{
	AUTO_FREE char *path = format_string("%s/events/%s", root, system);
	AUTO_STRING_LIST names = { 0 };
	struct error *error = list_folders(root, path, pattern, &names);

	/* A system goes with its last probe, which another process may remove at any time. */
	if (error && error->system_code != ENOENT)
		return error;
	error_discard(error);
	VECTOR_FOR_EACH (name, &names) {
		AUTO_FREE char *tracepoint = format_string("%s:%s", system, *name);

		/* Most of ftrace's own entries have a format but no id, and cannot be recorded. */
		if (!text_equal(system, "ftrace") || tracefs_has(root, tracepoint))
			string_list_add(out, tracepoint);
	}
	return NULL;
}

struct error *tracefs_list(const char *root, const char *system_pattern, const char *name_pattern,
			   struct string_list *out)
{
	AUTO_FREE char *path = format_string("%s/events", root);
	AUTO_STRING_LIST systems = { 0 };

	TRY(list_folders(root, path, system_pattern, &systems));
	VECTOR_FOR_EACH (system, &systems)
		TRY(list_system(root, *system, name_pattern, out));
	return NULL;
}

static struct error *no_such_tracepoint(const char *root, const char *tracepoint)
{
	AUTO_STRING_LIST all = { 0 };

	TRY(tracefs_list(root, "*", "*", &all));
	return error_suggest(error_create("this kernel has no tracepoint '%s' ('brisk list tracepoint' "
					  "shows those that it has)",
					  tracepoint),
			     tracepoint, &all);
}

struct error *tracefs_match(const char *root, const char *system_pattern, const char *name_pattern,
			    struct string_list *out)
{
	AUTO_FREE char *wanted = format_string("%s:%s", system_pattern, name_pattern);
	size_t before = out->count;

	TRY(tracefs_list(root, system_pattern, name_pattern, out));
	return out->count > before ? NULL : no_such_tracepoint(root, wanted);
}

/* Returns NULL if the name is not that of a folder two levels below events/. */
static char *file_of_tracepoint(const char *tracepoint, const char *file)
{
	const char *colon = strchr(tracepoint, ':');

	if (!colon || strchr(tracepoint, '/') || tracepoint[0] == '.' || colon[1] == '.')
		return NULL;
	return format_string("events/%.*s/%s/%s", (int)(colon - tracepoint), tracepoint, colon + 1, file);
}

bool tracefs_has(const char *root, const char *tracepoint)
{
	AUTO_FREE char *name = file_of_tracepoint(tracepoint, "id");
	AUTO_FREE char *path = name ? format_string("%s/%s", root, name) : NULL;

	return path && access(path, F_OK) == 0;
}

static struct error *read_file_of_tracepoint(const char *root, const char *tracepoint, const char *file,
					     struct buffer *out)
{
	AUTO_FREE char *name = file_of_tracepoint(tracepoint, file);

	if (name) {
		struct error *error = tracefs_read(root, name, out);

		if (!error || error->system_code != ENOENT)
			return error;
		error_discard(error);
	}
	return no_such_tracepoint(root, tracepoint);
}

struct error *tracefs_read_id(const char *root, const char *tracepoint, uint64_t *id)
{
	AUTO_BUFFER text = { 0 };

	TRY(read_file_of_tracepoint(root, tracepoint, "id", &text));
	if (text.size && text.data[text.size - 1] == '\n')
		text.size--;
	if (!text_to_unsigned(buffer_string(&text), 10, id))
		return error_create("the id of tracepoint '%s' in %s is not a number", tracepoint, root);
	return NULL;
}

struct error *tracefs_read_format(const char *root, const char *tracepoint, struct buffer *out)
{
	return read_file_of_tracepoint(root, tracepoint, "format", out);
}

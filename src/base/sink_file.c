/* How a sink's file is opened, staged and named. */

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash_table.h"
#include "base/input_files.h"
#include "base/leftovers.h"
#include "base/sink.h"
#include "base/text.h"

enum { MOST_LINKS = 40 };

#define STAGED_SUFFIX ".part"

static char *path_beside(const char *path, const char *name)
{
	return format_string("%.*s%s", (int)(path_base_name(path) - path), path, name);
}

/* The kernel's rule under fs.protected_symlinks: in a folder like /tmp, anybody may have put it there. */
static bool is_planted(const char *path, const struct stat *status)
{
	AUTO_FREE char *folder_path = path_beside(path, ".");
	struct stat folder;

	return status->st_uid != geteuid() && !stat(folder_path, &folder) && folder.st_mode & S_ISVTX &&
	       folder.st_mode & S_IWOTH && folder.st_uid != status->st_uid;
}

/* Makes `name` what the links lead to, and describes that. The mode is 0 if it does not exist. */
static struct error *follow_links(struct sink *sink, struct stat *status)
{
	/* /dev/fd/1 and its like must stay. Elsewhere, the link itself is what becomes NAME.old. */
	bool keeps_link = sink->mode & SINK_KEEPS_OLD && !text_starts_with(sink->name, "/dev/") &&
			  !text_starts_with(sink->name, "/proc/");

	for (int count = 0; count < MOST_LINKS; count++) {
		char target[PATH_MAX] = "";
		struct stat end;

		if (lstat(sink->name, status))
			*status = (struct stat){ 0 };
		/* Only root can replace such a file, and then nothing is written to it. */
		if (status->st_mode && is_planted(sink->name, status) &&
		    (!S_ISREG(status->st_mode) || sink->mode & SINK_IN_PLACE || geteuid()))
			return error_create(
				"%s belongs to another user, in a folder that anybody can write to; "
				"choose another name",
				sink->name);
		if (!S_ISLNK(status->st_mode) || readlink(sink->name, target, sizeof(target) - 1) < 0)
			return NULL;
		AUTO_FREE char *next = *target == '/' ? copy_string(target) : path_beside(sink->name, target);
		bool has_end = !stat(sink->name, &end);

		if (keeps_link && (!has_end || S_ISREG(end.st_mode))) {
			*status = (struct stat){ 0 };
			return NULL;
		}
		/* A link in /proc to a pipe or a nameless file reads as no path. */
		if (has_end && access(next, F_OK))
			return NULL;
		free(sink->name);
		sink->name = TAKE(next);
	}
	return error_system(ELOOP, "cannot write %s", sink->name);
}

static struct error *refuse_busy(const struct sink *sink)
{
	return error_create("another brisk is writing %s; wait for it, or choose another name%s", sink->name,
			    sink->mode & SINK_KEEPS_OLD ? " (under mpirun or srun, record with --per-rank)" :
							  "");
}

static bool is_locked(const char *path)
{
	AUTO_CLOSE int descriptor = -1;

	return !error_discard(file_open_regular(path, &descriptor)) && flock(descriptor, LOCK_SH | LOCK_NB) &&
	       errno == EWOULDBLOCK;
}

static struct error *check_replaceable(const struct sink *sink)
{
	struct stat status;

	if (sink->mode & SINK_IS_INTERNAL || stat(sink->name, &status) || !S_ISREG(status.st_mode))
		return NULL;
	if (!(sink->mode & SINK_REPLACES_INPUT) && input_files_contain(&status))
		return error_usage("writing %s would overwrite the input; choose another name", sink->name);
	return sink->mode & SINK_IN_PLACE || !is_locked(sink->name) ? NULL : refuse_busy(sink);
}

static bool names_file(const char *path, int descriptor)
{
	struct stat named, held;

	return !lstat(path, &named) && !fstat(descriptor, &held) && named.st_dev == held.st_dev &&
	       named.st_ino == held.st_ino;
}

/* Some file systems have no locks, and are written all the same. */
static bool lock_under_name(const char *path, int descriptor)
{
	return (!flock(descriptor, LOCK_EX | LOCK_NB) || errno != EWOULDBLOCK) &&
	       names_file(path, descriptor);
}

/*
 * All writers of one output stage it under one name. The file carries its lock along when it is
 * renamed, so from here to sink_finish one of the two names is always seen to be taken.
 */
static struct error *stage_alone(struct sink *sink)
{
	const char *base = path_base_name(sink->name);
	AUTO_FREE char *name =
		format_string(".brisk-%016" PRIx64 STAGED_SUFFIX, hash_bytes(geteuid(), base, strlen(base)));
	AUTO_FREE char *path = path_beside(sink->name, name);
	AUTO_CLOSE int stale = open(path, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

	if (stale >= 0 && lock_under_name(path, stale))
		unlink(path);
	AUTO_CLOSE int descriptor = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (descriptor < 0 && errno != EEXIST)
		return error_system(errno, "cannot write %s", sink->name);
	if (descriptor < 0 || !lock_under_name(path, descriptor))
		return refuse_busy(sink);
	sink->descriptor = descriptor;
	descriptor = -1;
	leftovers_add(sink->temporary_path = TAKE(path));
	return NULL;
}

static struct error *stage(struct sink *sink)
{
	AUTO_FREE char *path = path_beside(sink->name, ".brisk-XXXXXX" STAGED_SUFFIX);

	sink->descriptor = mkostemps(path, strlen(STAGED_SUFFIX), O_CLOEXEC);
	if (sink->descriptor < 0)
		return error_system(errno, "cannot write %s", sink->name);
	leftovers_add(sink->temporary_path = TAKE(path));
	return NULL;
}

static struct error *open_in_place(struct sink *sink, const struct stat *status)
{
	int flags = O_WRONLY | O_CLOEXEC | O_NOCTTY | (S_ISLNK(status->st_mode) ? 0 : O_NOFOLLOW) |
		    (sink->mode & SINK_IN_PLACE ? O_CREAT | O_APPEND : 0);

	sink->descriptor = open(sink->name, flags, sink->mode & input_files_mode_limit(getegid()));
	if (sink->descriptor < 0)
		return error_system(errno, "cannot write %s", sink->name);
	sink->is_terminal = isatty(sink->descriptor);
	return NULL;
}

struct error *sink_open(struct sink *sink, const char *path, unsigned mode)
{
	struct stat status = { 0 };

	*sink = (struct sink){ 0 };
	if (!*path)
		return error_usage("the output file's name is empty");
	if (text_equal(path, "-") || text_equal(path, "/dev/stdout")) {
		sink_init(sink, STDOUT_FILENO, "standard output");
		return NULL;
	}
	if (text_equal(path, "/dev/stderr")) {
		sink_init(sink, STDERR_FILENO, "standard error");
		return NULL;
	}
	*sink = (struct sink){ .descriptor = -1, .name = copy_string(path), .mode = mode };
	if (!(mode & SINK_IS_INTERNAL))
		TRY(follow_links(sink, &status));
	if (mode & SINK_IN_PLACE || (status.st_mode && !S_ISREG(status.st_mode)))
		TRY(open_in_place(sink, &status));
	else
		TRY(mode & SINK_KEEPS_OLD ? stage_alone(sink) : stage(sink));
	sink->owns_descriptor = true;
	return check_replaceable(sink);
}

/* `earlier` is the file that this one replaces, or NULL. */
static unsigned final_mode(const struct sink *sink, const struct stat *earlier)
{
	unsigned mode = sink->mode & ACCESSPERMS;
	struct stat own = { 0 };

	if (sink->mode & SINK_IS_INTERNAL)
		return mode;
	if (!earlier || earlier->st_uid != geteuid()) {
		mode_t mask = umask(S_IRWXG | S_IRWXO);

		umask(mask);
		mode &= ~mask;
	}
	/* What the earlier file allowed its group is not for another group. */
	if (earlier)
		mode &= earlier->st_mode & ~(fchown(sink->descriptor, -1, earlier->st_gid) ? S_IRWXG : 0);
	fstat(sink->descriptor, &own);
	return mode & input_files_mode_limit(own.st_gid);
}

struct error *file_set_aside(const char *path)
{
	AUTO_FREE char *old = format_string("%s.old", path);
	struct stat status;

	if (stat(path, &status) || !S_ISREG(status.st_mode) || !status.st_size)
		return NULL;
	/* Replacing a file by rename makes ext4 write the new one out first. */
	unlink(old);
	return rename(path, old) ? error_system(errno, "cannot rename %s to %s", path, old) : NULL;
}

static void forget_temporary_name(struct sink *sink)
{
	leftovers_forget(sink->temporary_path);
	free(TAKE(sink->temporary_path));
}

struct error *sink_publish(struct sink *sink)
{
	struct stat earlier;

	if (!sink->temporary_path)
		return NULL;
	TRY(check_replaceable(sink));
	if (!names_file(sink->temporary_path, sink->descriptor)) {
		forget_temporary_name(sink);
		return refuse_busy(sink);
	}
	bool replaces = !(sink->mode & SINK_IS_INTERNAL) && !stat(sink->name, &earlier);
	/* Otherwise a crash of the machine could leave neither the earlier content nor the new. */
	bool syncs = sink->mode & SINK_SYNCS || (replaces && !(sink->mode & SINK_KEEPS_OLD));

	/* A file system without modes refuses this, and the file is then as private as it can be. */
	fchmod(sink->descriptor, final_mode(sink, replaces ? &earlier : NULL));
	/* NFS tells of a full disk when any descriptor of the file is closed. */
	int copy = fcntl(sink->descriptor, F_DUPFD_CLOEXEC, 0);

	if ((copy >= 0 && close(copy)) || (syncs && fdatasync(sink->descriptor) && errno != EINVAL))
		return error_system(errno, "cannot write %s", sink->name);
	if (sink->mode & SINK_KEEPS_OLD)
		TRY(file_set_aside(sink->name));
	if (rename(sink->temporary_path, sink->name))
		return error_system(errno, "cannot write %s", sink->name);
	forget_temporary_name(sink);
	sink->is_published = true;
	return NULL;
}

struct error *sink_finish(struct sink *sink)
{
	struct stat status;

	if (!sink->owns_descriptor)
		return NULL;
	if (sink->is_published && !fstat(sink->descriptor, &status) && !status.st_nlink)
		return error_create("%s was removed or replaced while it was being written", sink->name);
	TRY(sink_publish(sink));
	/* A child that has not called exec would hold the lock for longer. */
	if (sink->mode & SINK_KEEPS_OLD)
		flock(sink->descriptor, LOCK_UN);
	sink->owns_descriptor = false;
	return close(sink->descriptor) ? error_system(errno, "cannot write %s", sink->name) : NULL;
}

void sink_deinit(struct sink *sink)
{
	if (sink->temporary_path) {
		unlink(sink->temporary_path);
		forget_temporary_name(sink);
	}
	if (sink->owns_descriptor)
		close(sink->descriptor);
	free(sink->name);
	*sink = (struct sink){ 0 };
}

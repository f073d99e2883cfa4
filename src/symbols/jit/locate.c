#include "symbols/jit/locate.h"

#include <unistd.h>

#include "base/file.h"
#include "base/file_times.h"
#include "perfdata/held_files.h"
#include "symbols/cache/build_id_cache.h"
#include "symbols/cache/file_identity.h"
#include "symbols/jit/map.h"
#include "symbols/jit/process.h"
#include "symbols/private.h"

#define ROUNDING NANOSECONDS_PER_SECOND
#define HOW_TO_INSIST "; --force uses it all the same"

struct located {
	char *path;
	struct build_id id;
	bool is_listed; /* the id is from the build-id table, and so a digest */
	bool is_proven; /* by that id */
	bool is_running; /* its process */
};

static void located_deinit(struct located *file)
{
	free(file->path);
}

char *jit_map_row_name(int32_t pid)
{
	AUTO_FREE char *path = jit_map_path(pid);

	return file_identity_row_name(path, 0, 0, 0, 0);
}

struct build_id jit_map_refusal_id(void)
{
	return file_identity_of_text("the map of another process");
}

static char *find_copy(const struct binary_store *store, const struct build_id *id)
{
	AUTO_STRING_LIST paths = { 0 };

	held_files_list(store->system.held, id, cached_file_name(CACHED_JIT), &paths);
	build_id_cache_list(store->cache_folder, id, CACHED_JIT, &paths);
	return paths.count ? copy_string(paths.items[0]) : NULL;
}

/* `inner_path` is what the process itself calls the file. */
static struct located locate(struct binary_store *store, const char *row_name, int32_t pid,
			     const char *inner_path)
{
	AUTO_FREE char *plain = file_identity_row_path(row_name);
	AUTO_FREE char *own = format_string("/proc/%d/root%s", pid, inner_path);
	bool is_stand_in;
	struct located file = { .id = binary_store_cache_id(store, row_name, &is_stand_in) };

	file.is_listed = !is_stand_in;
	file.path = find_copy(store, &file.id);
	file.is_proven = file.path;
	if (file.is_proven)
		return file;
	file.is_running = binary_store_process_runs(store, pid);
	file.path = file.is_running && !access(own, R_OK) ?
			    TAKE(own) :
			    format_string("%s%s", store->options.symfs ?: "", plain);
	file.is_proven = file.is_listed && file_has_id(file.path, &file.id);
	return file;
}

/* Notes the file for archives, and gives its path. */
static char *accept(struct binary_store *store, const char *row_name, const struct located *file)
{
	HOLD_LOCK(&store->expected_lock);

	VECTOR_PUSH(&store->located, (struct located_file){ file_identity_row_path(row_name),
							    copy_string(file->path), file->id });
	return copy_string(file->path);
}

static bool is_related_user(const struct binary_store *store, const struct located *file, int32_t pid,
			    uid_t user)
{
	uint64_t before_sudo;

	return !user || user == geteuid() || user == store->system.owner ||
	       (file->is_running && user == process_user(pid)) ||
	       (text_to_unsigned(getenv("SUDO_UID") ?: "", 10, &before_sudo) && user == before_sudo);
}

/* A time of day at which the process did not exist yet, or 0. */
static uint64_t time_before_birth(const struct binary_store *store, const struct located *file, int32_t pid,
				  uint64_t birth)
{
	const struct recorded_system *system = &store->system;

	if (file->is_running)
		return process_start_time(pid);
	if (birth == BORN_BEFORE_RECORDING || (!system->clock_zero && !binary_store_is_local(store)))
		return 0;
	return birth != BORN_DURING_RECORDING && system->clock_zero ? system->clock_zero + birth :
								      system->start_time;
}

static struct error *check_times(const struct binary_store *store, const struct located *file, int32_t pid,
				 uint64_t birth)
{
	uint64_t end = store->system.end_time;
	AUTO_CLOSE int descriptor = -1;
	struct file_times times;

	if (error_discard(file_open_regular(file->path, &descriptor)) || !file_times_read(descriptor, &times))
		return NULL;
	if (times.modified + ROUNDING < time_before_birth(store, file, pid, birth))
		return error_create("it is older than the process" HOW_TO_INSIST);
	/* A process that the recorder only attached to lives on, and adds to its file. */
	if (file->is_running || (birth == BORN_BEFORE_RECORDING && times.created && times.created <= end))
		return NULL;
	if (file->is_listed)
		return error_create("the map that was recorded is gone; bring it with brisk archive");
	if (end && times.modified > end + ROUNDING && binary_store_is_local(store))
		return error_create(
			"it was written after the recording, by whatever had the pid then" HOW_TO_INSIST);
	return NULL;
}

/* Pids are used again, and anybody can write to /tmp. */
static struct error *check_origin(const struct binary_store *store, const struct located *file, int32_t pid,
				  uint64_t birth)
{
	struct build_id refusal = jit_map_refusal_id();
	struct stat status;
	bool exists = !lstat(file->path, &status);

	if (file->is_proven || (exists && store->options.force))
		return NULL;
	if (build_id_equal(&file->id, &refusal))
		return error_create(
			"the recorder found that it belongs to another process or user" HOW_TO_INSIST);
	if (file->is_listed && (!exists || store->options.symfs))
		return error_create("the map that was recorded is gone; bring it with brisk archive");
	if (!exists)
		return error_create("there is no such file; " JIT_HOW_TO_NAME);
	if (store->options.symfs)
		return NULL;
	if (!is_related_user(store, file, pid, status.st_uid))
		return error_create("it belongs to another user" HOW_TO_INSIST);
	return check_times(store, file, pid, birth);
}

struct error *jit_map_locate(struct binary_store *store, int32_t pid, uint64_t birth, char **path)
{
	AUTO_FREE char *row_name = jit_map_row_name(pid);
	AUTO_FREE char *inner_path = jit_map_path(process_inner_pid(pid));
	CLEANUP(located_deinit) struct located file = locate(store, row_name, pid, inner_path);

	TRY(check_origin(store, &file, pid, birth));
	*path = accept(store, row_name, &file);
	return NULL;
}

/* Whoever owns it, and whenever the process made it. */
static bool is_as_mapped(const struct binary_store *store, const struct located *file, uint64_t inode)
{
	struct stat status;

	return !lstat(file->path, &status) && status.st_ino == inode &&
	       (file->is_running ||
		(uint64_t)status.st_mtime * NANOSECONDS_PER_SECOND <= store->system.end_time);
}

struct error *jit_dump_locate(struct binary_store *store, const struct binary_identity *mapped, char **path)
{
	AUTO_FREE char *row_name = file_identity_row_name(mapped->path, mapped->major, mapped->minor,
							  mapped->inode, mapped->inode_generation);
	CLEANUP(located_deinit) struct located file = locate(store, row_name, mapped->pid, mapped->path);

	if (file.is_listed && !file.is_proven && !file.is_running)
		return error_create("the %s that was recorded is gone; bring it with brisk archive",
				    mapped->path);
	if (!access(file.path, F_OK) && !is_as_mapped(store, &file, mapped->inode))
		TRY(error_prefix(check_origin(store, &file, mapped->pid, mapped->birth), "%s", file.path));
	*path = accept(store, row_name, &file);
	return NULL;
}

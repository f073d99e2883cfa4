#include "capture/ftrace/instance.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "tracefmt/tracefs.h"

#define OWN_PREFIX "brisk-"
#define JOURNAL OWN_PREFIX "borrowed"
/* A line of the journal has this, a file's name, a space, and the old value. The number is the format's version. */
#define JOURNAL_MARK "brisk-1 gives back "

enum { START_BYTES = 16 << 10 };

/* Files */

static struct error *open_file(const char *root, const char *folder, const char *name, int flags,
			       int *descriptor)
{
	AUTO_FREE char *path = format_string("%s/%s", folder, name);

	*descriptor = open(path, flags | O_CLOEXEC);
	return *descriptor < 0 ? tracefs_error(root, path, errno) : NULL;
}

static struct error *write_line(int descriptor, const char *folder, const char *name, const char *text)
{
	AUTO_FREE char *line = format_string("%s\n", text);
	int code = descriptor_write_all(descriptor, line, strlen(line));

	return code ? error_system(code, "cannot write '%s' to %s/%s", text, folder, name) : NULL;
}

/* Empty text empties a list. */
static struct error *write_file(const char *root, const char *folder, const char *name, const char *text)
{
	AUTO_CLOSE int descriptor = -1;

	TRY(open_file(root, folder, name, O_WRONLY | O_TRUNC, &descriptor));
	return *text ? write_line(descriptor, folder, name, text) : NULL;
}

/* The file's first line that is no comment, as it would have to be written; or "". The caller frees it. */
static struct error *read_value(const char *root, const char *folder, const char *name, char **value)
{
	static const char expanded[] = "(expanded: "; /* the size that an unused buffer will get */
	AUTO_STRING_LIST lines = { 0 };
	AUTO_CLOSE int descriptor = -1;
	AUTO_BUFFER text = { 0 };

	TRY(open_file(root, folder, name, O_RDONLY, &descriptor));
	for (ssize_t size = 1; size > 0 && text.size<START_BYTES; text.size += size> 0 ? (size_t)size : 0)
		size = read(descriptor, buffer_reserve(&text, START_BYTES), START_BYTES);
	string_list_split(&lines, buffer_string(&text), "\n");
	const char *first = "";

	for (size_t i = 0; i < lines.count && !*first; i++)
		if (lines.items[i][0] != '#' && !text_equal(lines.items[i], "no pid"))
			first = lines.items[i];
	const char *size = strstr(first, expanded);

	*value = size ? copy_string_part(size + strlen(expanded), strcspn(size + strlen(expanded), ")")) :
			copy_string(first);
	return NULL;
}

static char *instance_path(const char *root, const char *name)
{
	return format_string("%s/instances/%s", root, name);
}

/* Locks */

static struct error *lock_setup(const char *root, int *lock)
{
	TRY(open_file(root, root, "instances", O_RDONLY | O_DIRECTORY, lock));
	while (flock(*lock, LOCK_EX))
		if (errno != EINTR)
			return error_system(errno, "cannot lock %s/instances", root);
	return NULL;
}

static bool take_ownership(const char *root, const char *folder, int *lock)
{
	return !error_discard(open_file(root, folder, "tracing_on", O_RDONLY, lock)) &&
	       !flock(*lock, LOCK_EX | LOCK_NB);
}

static struct error *create_instance(const char *root, const char *folder, int *lock)
{
	if (mkdir(folder, 0700))
		return tracefs_error(root, folder, errno);
	return take_ownership(root, folder, lock) ? NULL : error_system(errno, "cannot lock %s", folder);
}

/* Giving back */

static struct error *give_back(const char *root, const char *journal)
{
	AUTO_STRING_LIST lines = { 0 };
	AUTO_BUFFER text = { 0 };

	TRY(tracefs_read(journal, "trace", &text));
	string_list_split(&lines, buffer_string(&text), "\n");
	/* Backwards, so that the tracer stops before its filters go. */
	for (size_t i = lines.count; i--;) {
		const char *mark = strstr(lines.items[i], JOURNAL_MARK);

		if (!mark)
			continue;
		const char *rest = mark + strlen(JOURNAL_MARK);
		AUTO_FREE char *name = copy_string_part(rest, strcspn(rest, " "));
		AUTO_FREE char *now = NULL;

		rest += strlen(name) + !!rest[strlen(name)];
		TRY(read_value(root, root, name, &now));
		/* A list of pids goes on filtering when all of them have ended, but reads as empty. */
		if (!*rest || !text_equal(now, rest))
			TRY(write_file(root, root, name, rest));
	}
	return NULL;
}

static struct error *remove_if_abandoned(const char *root, const char *name)
{
	AUTO_FREE char *folder = instance_path(root, name);
	AUTO_CLOSE int lock = -1;

	if (!take_ownership(root, folder, &lock))
		return NULL;
	if (text_equal(name, JOURNAL))
		TRY(give_back(root, folder));
	else
		error_discard(write_file(root, folder, "tracing_on", "0"));
	descriptor_close(&lock);
	if (rmdir(folder))
		return error_append(error_system(errno, "cannot remove %s", folder),
				    "; end the program that reads it, and run `brisk ftrace` again");
	return NULL;
}

static bool is_own_name(const char *name)
{
	uint64_t number;

	return text_starts_with(name, OWN_PREFIX) && text_to_unsigned(name + strlen(OWN_PREFIX), 10, &number);
}

/* The caller has the setup lock. */
static struct error *clear_abandoned(const char *root)
{
	AUTO_FREE char *folder = format_string("%s/instances", root);
	AUTO_STRING_LIST names = { 0 };
	struct error *error = NULL;

	folder_list(folder, &names);
	VECTOR_FOR_EACH (name, &names)
		if (is_own_name(*name))
			error = error_first(error, remove_if_abandoned(root, *name));
	return error_first(error, remove_if_abandoned(root, JOURNAL));
}

static struct error *lock_and_clear(const char *root, int *lock)
{
	if (*lock < 0)
		TRY(lock_setup(root, lock));
	return clear_abandoned(root);
}

/* A tracer that is left on slows the whole machine, so it must not wait for the next run. */
static struct error *start_guardian(struct ftrace_instance *instance)
{
	pid_t owner = getpid(), child = fork();
	int lock = -1;
	sigset_t all;

	if (child) {
		instance->guardian = MAXIMUM(child, 0);
		return child < 0 ? error_system(errno, "cannot start a process") : NULL;
	}
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	setsid();
	prctl(PR_SET_PDEATHSIG, SIGHUP);
	while (getppid() == owner)
		sigwaitinfo(&all, NULL);
	_exit(error_discard(lock_and_clear(instance->root, &lock)));
}

/* Borrowing */

static struct error *check_no_other_tracer(const struct ftrace_instance *instance, const char *wanted)
{
	AUTO_FREE char *instances = format_string("%s/instances", instance->root);
	AUTO_STRING_LIST names = { 0 };

	folder_list(instances, &names);
	string_list_add(&names, "..");
	VECTOR_FOR_EACH (name, &names) {
		AUTO_FREE char *tracer = file_read_line("%s/%s/current_tracer", instances, *name);

		if (tracer && text_starts_with(tracer, "function"))
			return error_create(
				"this run needs %s/%s, which all tracers share, but the tracer %s is on in %s; "
				"wait for that to end",
				instance->root, wanted, tracer,
				text_equal(*name, "..") ? "the top level" : *name);
	}
	return NULL;
}

static struct error *begin_journal(struct ftrace_instance *instance, const char *journal, const char *wanted)
{
	if (access(journal, F_OK) == 0)
		return error_create(
			"this run needs %s/%s, which another `brisk ftrace` has; wait for that to end",
			instance->root, wanted);
	if (!text_equal(instance->folder, instance->root))
		TRY(check_no_other_tracer(instance, wanted));
	TRY(create_instance(instance->root, journal, &instance->journal_lock));
	/* The lines may be written on several CPUs, and must keep their order. */
	return write_file(instance->root, journal, "trace_clock", "counter");
}

static struct error *borrow(struct ftrace_instance *instance, const char *name, const char *old_value)
{
	AUTO_FREE char *journal = instance_path(instance->root, JOURNAL);
	AUTO_FREE char *line = format_string(JOURNAL_MARK "%s %s", name, old_value);
	AUTO_CLOSE int marker = -1;

	if (string_list_contains(&instance->borrowed, name))
		return NULL;
	if (instance->journal_lock < 0)
		TRY(begin_journal(instance, journal, name));
	string_list_add(&instance->borrowed, name);
	TRY(open_file(instance->root, journal, "trace_marker", O_WRONLY, &marker));
	return write_line(marker, journal, "trace_marker", line);
}

static const char *folder_of(const struct ftrace_instance *instance, enum setting_scope scope)
{
	return scope == SETTING_OF_KERNEL ? instance->root : instance->folder;
}

static bool is_shared(const struct ftrace_instance *instance, enum setting_scope scope)
{
	return scope != SETTING_OF_INSTANCE || text_equal(instance->folder, instance->root);
}

struct error *ftrace_set(struct ftrace_instance *instance, enum setting_scope scope, const char *name,
			 const char *value)
{
	const char *folder = folder_of(instance, scope);
	AUTO_FREE char *now = NULL, *shared = NULL;

	TRY(read_value(instance->root, folder, name, &now));
	if (text_equal(now, value))
		return NULL;
	if (is_shared(instance, scope))
		TRY(read_value(instance->root, instance->root, name, &shared) ?:
										borrow(instance, name, shared));
	return write_file(instance->root, folder, name, value);
}

static struct error *check_unused(const struct ftrace_instance *instance, const char *name,
				  const char *idle_value)
{
	AUTO_FREE char *value = NULL;

	TRY(read_value(instance->root, instance->root, name, &value));
	if (text_equal(value, idle_value))
		return NULL;
	return error_create(
		"this run needs %s/%s, which all tracers share, but another has put '%.60s' there; "
		"wait for that to end, or run 'echo %s >%s/%s'",
		instance->root, name, value, idle_value, instance->root, name);
}

struct error *ftrace_set_list(struct ftrace_instance *instance, enum setting_scope scope, const char *name,
			      const struct string_list *items)
{
	const char *folder = folder_of(instance, scope);
	AUTO_CLOSE int descriptor = -1;

	if (is_shared(instance, scope))
		TRY(check_unused(instance, name, "") ?: items->count ? borrow(instance, name, "") : NULL);
	if (items->count)
		TRY(open_file(instance->root, folder, name, O_WRONLY | O_APPEND, &descriptor));
	VECTOR_FOR_EACH (item, items)
		TRY(write_line(descriptor, folder, name, *item));
	return NULL;
}

/* The instance */

static bool offers_tracer(const char *folder, const char *tracer)
{
	AUTO_FREE char *line = file_read_line("%s/available_tracers", folder);
	AUTO_STRING_LIST names = { 0 };

	string_list_split(&names, line ?: "", " ");
	return string_list_contains(&names, tracer);
}

static struct error *move_to_top_level(struct ftrace_instance *instance, const char *tracer)
{
	if (!offers_tracer(instance->root, tracer))
		return error_create("this kernel has no tracer %s; it needs CONFIG_FUNCTION_%sTRACER", tracer,
				    text_equal(tracer, "function") ? "" : "GRAPH_");
	free(instance->folder);
	instance->folder = copy_string(instance->root);
	/* Choosing a tracer would wipe the buffer. */
	return error_prefix(check_unused(instance, "current_tracer", "nop") ?:
				    check_unused(instance, "set_event", "") ?:
				    check_unused(instance, "trace", ""),
			    "this kernel runs %s only at the top level", tracer);
}

struct error *ftrace_instance_open(struct ftrace_instance *instance, const char *tracer)
{
	TRY(tracefs_find(&instance->root));
	TRY(start_guardian(instance));
	TRY(lock_and_clear(instance->root, &instance->setup_lock));
	/* The same pid can be in use in another namespace. */
	for (uint64_t number = (uint64_t)getpid(); !instance->folder || access(instance->folder, F_OK) == 0;
	     number++) {
		free(instance->folder);
		instance->folder =
			format_string("%s/instances/" OWN_PREFIX "%zu", instance->root, (size_t)number);
	}
	TRY(create_instance(instance->root, instance->folder, &instance->own_lock));
	if (!offers_tracer(instance->folder, tracer))
		TRY(move_to_top_level(instance, tracer));
	return ftrace_set(instance, SETTING_OF_INSTANCE, "tracing_on", "0");
}

struct error *ftrace_instance_start(struct ftrace_instance *instance, const char *tracer)
{
	/* It may have been off already, and would then not have been noted. */
	if (is_shared(instance, SETTING_OF_INSTANCE))
		TRY(borrow(instance, "tracing_on", "0"));
	TRY(ftrace_set(instance, SETTING_OF_INSTANCE, "current_tracer", tracer));
	descriptor_close(&instance->setup_lock);
	return NULL;
}

struct error *ftrace_instance_close(struct ftrace_instance *instance)
{
	bool has_made_any = instance->folder;
	struct error *error = has_made_any && instance->setup_lock < 0 ?
				      lock_setup(instance->root, &instance->setup_lock) :
				      NULL;

	descriptor_close(&instance->own_lock);
	descriptor_close(&instance->journal_lock);
	if (has_made_any)
		error = error ?: clear_abandoned(instance->root);
	descriptor_close(&instance->setup_lock);
	if (instance->guardian) {
		kill(instance->guardian, SIGKILL);
		while (waitpid(instance->guardian, NULL, 0) < 0 && errno == EINTR)
			continue;
	}
	string_list_deinit(&instance->borrowed);
	free(instance->folder);
	free(instance->root);
	*instance = FTRACE_INSTANCE_EMPTY;
	return error;
}

bool ftrace_has(const struct ftrace_instance *instance, const char *name)
{
	AUTO_FREE char *path = format_string("%s/%s", instance->folder, name);

	return access(path, F_OK) == 0;
}

struct error *ftrace_open(const struct ftrace_instance *instance, const char *name, int *descriptor)
{
	return open_file(instance->root, instance->folder, name, O_RDONLY | O_NONBLOCK, descriptor);
}

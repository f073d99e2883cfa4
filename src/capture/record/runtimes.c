#include "capture/record/runtimes.h"

#include <sys/statvfs.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/leftovers.h"
#include "base/subprocess.h"
#include "capture/agent/links.h"

/* The JVM's agent has to map its dump as executable. */
static bool can_hold_dumps(const char *folder)
{
	struct statvfs system;

	return !statvfs(folder, &system) && !(system.f_flag & ST_NOEXEC);
}

static void add_flags(struct runtimes *runtimes, const char *jvm_agent, struct notes *notes,
		      struct workload_options *workload)
{
	char *const *typed = workload->arguments;
	AUTO_BUFFER added = { 0 };
	size_t count = 0;

	jit_flags_find(runtime_of_name(path_base_name(typed[0])), typed, jvm_agent, runtimes->folder,
		       &runtimes->flags);
	if (!runtimes->flags.count)
		return;
	while (typed[count])
		count++;
	runtimes->command = NEW_ARRAY(char *, count + JIT_MOST_FLAGS + 1);
	jit_flags_insert(&runtimes->flags, typed, runtimes->command);
	workload->arguments = runtimes->command;
	for (size_t i = 0; i < runtimes->flags.count; i++)
		buffer_printf(&added, " %s", runtimes->flags.words[i]);
	notes_add(notes, "running %s with%s (--no-jit-flags leaves these out)", typed[0],
		  buffer_string(&added));
}

/* The agent may have other jobs already. */
static struct error *invite_agent(struct runtimes *runtimes, bool has_jvm_agent,
				  struct workload_options *workload)
{
	struct agent_settings *settings = &runtimes->launch.settings;

	if (strlen(runtimes->folder) >= sizeof(settings->jit_folder))
		return error_create(
			"the path of the temporary folder is too long; set TMPDIR to a shorter one");
	if (workload->agent && workload->agent->settings.version)
		runtimes->launch = *workload->agent;
	else
		TRY(agent_launch_init(&runtimes->launch));
	settings->jobs |= AGENT_JOB_RUNTIMES | (has_jvm_agent ? AGENT_JOB_JVM_AGENT : 0);
	memcpy(settings->jit_folder, runtimes->folder, strlen(runtimes->folder));
	workload->agent = &runtimes->launch;
	return NULL;
}

struct error *runtimes_prepare(struct runtimes *runtimes, const struct record_options *options,
			       struct notes *notes, struct workload_options *workload)
{
	AUTO_FREE char *made = NULL, *jvm_agent = NULL;

	TRY(folder_create_temporary(&made));
	/* A runtime may start in another folder. */
	runtimes->folder = realpath(made, NULL) ?: TAKE(made);
	leftovers_add(runtimes->folder);
	if (can_hold_dumps(runtimes->folder))
		jvm_agent = companion_path(JVM_AGENT_FILE_NAME);
	add_flags(runtimes, jvm_agent, notes, workload);
	struct error *error = options->no_python ? NULL : invite_agent(runtimes, jvm_agent, workload);

	/* flame asks on behalf of every command, and most of them start no runtime. */
	if (!options->held)
		notes_add_error(notes,
				error_prefix(TAKE(error), "--jit-flags reaches only the command itself"));
	error_discard(error);
	return NULL;
}

bool runtimes_caused_map(const struct runtimes *runtimes, const char *name)
{
	if (!runtimes->folder)
		return false;
	AUTO_FREE char *mark = format_string("%s/%s", runtimes->folder, name);

	/* The command's children may have inherited its flags. */
	return runtimes->flags.causes_map || !access(mark, F_OK);
}

void runtimes_deinit(struct runtimes *runtimes)
{
	if (runtimes->folder) {
		folder_remove(runtimes->folder);
		leftovers_forget(runtimes->folder);
	}
	free(TAKE(runtimes->folder));
	free(TAKE(runtimes->command));
}

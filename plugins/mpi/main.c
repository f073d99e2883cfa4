/* brisk-mpi merge: `brisk merge` on the processes of an MPI job. */

#include <signal.h>
#include <unistd.h>

#include "base/leftovers.h"
#include "base/parallel.h"
#include "cmd/support/merging.h"
#include "mpi_team.h"

struct member {
	struct invocation invocation;
	struct mpi_team mpi;
	bool has_begun;
};

/* Members that are not bound to CPUs of their own share the machine's. */
static int usual_jobs(const struct mpi_team *mpi)
{
	long share = sysconf(_SC_NPROCESSORS_ONLN) / mpi->local_size;

	return (int)MAXIMUM(MINIMUM(share, (long)parallel_default_jobs()), 1);
}

static struct error *run(void *context, struct invocation *invocation)
{
	struct member *member = CONTAINER_OF(invocation, struct member, invocation);
	struct merge_settings *settings = context;

	member->has_begun = true;
	settings->reader.jobs = settings->reader.jobs ?: usual_jobs(&member->mpi);
	return merge_run(&member->mpi.team, settings, invocation);
}

static const struct command merge = { MERGE_COMMAND_MEMBERS, .run = run };
REGISTER_COMMAND(merge);

static struct error *dispatch(struct invocation *invocation, int count, char **words)
{
	if (count > 1 && text_equal(words[1], "merge"))
		return command_run(&merge, invocation, (struct arguments){ words + 2, count - 2 });
	if (count == 2 && (text_equal(words[1], "--help") || text_equal(words[1], "-h")))
		return command_run(&merge, invocation, (struct arguments){ words + 1, 1 });
	return error_usage("the only command is merge: mpirun brisk-mpi merge INPUT... -o FILE.brisk");
}

int main(int argc, char **argv)
{
	struct notes notes;
	struct config config;
	struct member member = { .invocation = { .command_line = argv, .config = &config, .notes = &notes } };
	struct invocation *invocation = &member.invocation;

	mpi_team_init(&member.mpi);
	leftovers_watch();
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	notes_init(&notes);
	struct error *error = config_load(&config, &notes);

	invocation->cache_folder = config_string(&config, "buildid.dir");
	buffer_add_string(&invocation->name, "brisk-mpi");
	error = error ?: dispatch(invocation, argc, argv);

	/* Others may have had a better command line, and wait in the merge's first step. */
	if (!member.has_begun)
		error = team_agree(&member.mpi.team, error ?: error_stop());
	/* All have the same error, which the leader prints before the launcher hears of any failure. */
	if (member.mpi.team.member) {
		while (notes_take(&notes))
			;
		error_discard(TAKE(error));
	}
	int status = invocation_finish(invocation, error);

	MPI_Bcast(&status, 1, MPI_INT, 0, MPI_COMM_WORLD);
	mpi_team_deinit(&member.mpi);
	config_deinit(&config);
	notes_deinit(&notes);
	return status;
}

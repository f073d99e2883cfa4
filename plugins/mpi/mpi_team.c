#include "mpi_team.h"

#include <limits.h>

#include "cmd/support/command.h"

enum { SUM_TAG = 1 };

/* MPI counts bytes in an int. */
static int checked_size(size_t size)
{
	if (size > INT_MAX) {
		print_message("too many inputs for one merge; merge them in groups, and then the results");
		MPI_Abort(MPI_COMM_WORLD, 1);
	}
	return (int)size;
}

static void exchange(struct team *team, struct buffer *message)
{
	AUTO_FREE int *sizes = NEW_ARRAY(int, team->size), *offsets = NEW_ARRAY(int, team->size);
	int size = checked_size(message->size);
	struct buffer all = { 0 };
	size_t total = 0;

	MPI_Allgather(&size, 1, MPI_INT, sizes, 1, MPI_INT, MPI_COMM_WORLD);
	for (unsigned member = 0; member < team->size; member++) {
		offsets[member] = (int)total;
		total = (size_t)checked_size(total + (size_t)sizes[member]);
	}
	MPI_Allgatherv(message->data, size, MPI_BYTE, buffer_reserve(&all, total), sizes, offsets, MPI_BYTE,
		       MPI_COMM_WORLD);
	all.size = total;
	buffer_deinit(message);
	*message = all;
}

static void send_message(UNUSED struct team *team, unsigned receiver, const struct buffer *message)
{
	MPI_Send(message->data, checked_size(message->size), MPI_BYTE, (int)receiver, SUM_TAG,
		 MPI_COMM_WORLD);
}

static void receive_message(UNUSED struct team *team, unsigned sender, struct buffer *message)
{
	MPI_Status status;
	int size;

	MPI_Probe((int)sender, SUM_TAG, MPI_COMM_WORLD, &status);
	MPI_Get_count(&status, MPI_BYTE, &size);
	MPI_Recv(buffer_reserve(message, (size_t)size), size, MPI_BYTE, (int)sender, SUM_TAG, MPI_COMM_WORLD,
		 MPI_STATUS_IGNORE);
	message->size += (size_t)size;
}

void mpi_team_init(struct mpi_team *team)
{
	int provided, member, size, local_size, length;
	MPI_Comm machine;

	MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
	MPI_Comm_rank(MPI_COMM_WORLD, &member);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	MPI_Get_processor_name(team->host, &length);
	MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
	MPI_Comm_size(machine, &local_size);
	MPI_Comm_free(&machine);
	team->local_size = (unsigned)local_size;
	team->team = (struct team){
		.member = (unsigned)member,
		.size = (unsigned)size,
		.host = size > 1 ? team->host : NULL,
		.exchange = exchange,
		.send = send_message,
		.receive = receive_message,
	};
}

void mpi_team_deinit(UNUSED struct mpi_team *team)
{
	MPI_Finalize();
}

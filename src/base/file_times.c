#include "base/file_times.h"

#include <fcntl.h>
#include <sys/stat.h>

bool file_times_read(int descriptor, struct file_times *out)
{
	struct statx status;

	if (statx(descriptor, "", AT_EMPTY_PATH, STATX_MTIME | STATX_BTIME, &status))
		return false;
	struct timespec created = { status.stx_btime.tv_sec, status.stx_btime.tv_nsec };

	out->created = status.stx_mask & STATX_BTIME ? timespec_nanoseconds(created) : 0;
	out->modified =
		timespec_nanoseconds((struct timespec){ status.stx_mtime.tv_sec, status.stx_mtime.tv_nsec });
	return true;
}

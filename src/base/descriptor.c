#include "base/descriptor.h"

#include <errno.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

enum { COPY_STEP = 1 << 30 };

char *descriptor_path(int descriptor)
{
	return format_string("/proc/self/fd/%d", descriptor);
}

int descriptor_copy(int input, int output)
{
	off_t offset = 0;
	struct stat status;
	ssize_t copied;

	if (fstat(input, &status))
		return errno;
	/* The first shares blocks where the file system can; the second works between any two. */
	while ((copied = copy_file_range(input, &offset, output, NULL, COPY_STEP, 0)) > 0)
		;
	if (copied < 0)
		while ((copied = sendfile(output, input, &offset, COPY_STEP)) > 0)
			;
	if (copied < 0)
		return errno;
	futimens(output, (struct timespec[]){ { .tv_nsec = UTIME_OMIT }, status.st_mtim });
	return 0;
}

struct error *descriptor_snapshot(int input, int *copy)
{
	struct stat status;

	TRY(file_open_temporary(copy));
	int code = fstat(input, &status) || fchmod(*copy, (status.st_mode & 0755) | 0600) ?
			   errno :
			   descriptor_copy(input, *copy);

	if (!code)
		return NULL;
	descriptor_close(copy);
	return error_system(code, "cannot write a temporary file");
}

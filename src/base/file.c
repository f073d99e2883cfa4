#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { READ_SIZE = 64 * 1024 };

struct error *file_open_regular(const char *path, int *descriptor)
{
	struct stat status;

	*descriptor = -1;
	/* Look first: merely opening a device can do something. */
	if (stat(path, &status))
		return error_system(errno, "%s", path);
	if (S_ISREG(status.st_mode)) {
		*descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
		if (*descriptor < 0)
			return error_system(errno, "%s", path);
		if (!fstat(*descriptor, &status) && S_ISREG(status.st_mode))
			return NULL;
		descriptor_close(descriptor);
	}
	return error_create("%s: is %s", path,
			    S_ISDIR(status.st_mode) ? "a folder, not a file" : "not a regular file");
}

struct error *file_read(const char *path, size_t limit, struct buffer *out)
{
	AUTO_CLOSE int descriptor = -1;
	size_t start = out->size;

	TRY(file_open_regular(path, &descriptor));
	for (;;) {
		ssize_t got = read(descriptor, buffer_reserve(out, READ_SIZE), READ_SIZE);

		if (got == 0)
			return NULL;
		if (got < 0 && errno != EINTR)
			return error_system(errno, "%s", path);
		out->size += got > 0 ? (size_t)got : 0;
		if (out->size - start > limit)
			return error_create("%s: is larger than the limit of %zu bytes", path, limit);
	}
}

char *file_read_line(const char *path_format, ...)
{
	AUTO_BUFFER text = { 0 };
	va_list arguments;

	va_start(arguments, path_format);
	AUTO_FREE char *path = format_string_v(path_format, arguments);

	va_end(arguments);
	if (error_discard(file_read(path, 1 << 20, &text)))
		return NULL;
	const char *line = buffer_string(&text);

	return copy_string_part(line, strcspn(line, "\n"));
}

struct error *mapped_file_from_descriptor(struct mapped_file *file, int descriptor, const char *name)
{
	struct stat status;

	*file = (struct mapped_file){ 0 };
	if (fstat(descriptor, &status))
		return error_system(errno, "%s", name);
	if (!status.st_size)
		return NULL;
	void *data = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);

	if (data == MAP_FAILED)
		return error_system(errno, "%s: cannot map the file", name);
	*file = (struct mapped_file){ data, (size_t)status.st_size };
	return NULL;
}

struct error *mapped_file_open(struct mapped_file *file, const char *path)
{
	AUTO_CLOSE int descriptor = -1;

	*file = (struct mapped_file){ 0 };
	TRY(file_open_regular(path, &descriptor));
	return mapped_file_from_descriptor(file, descriptor, path);
}

void mapped_file_close(struct mapped_file *file)
{
	if (file->data)
		munmap((void *)file->data, file->size);
	*file = (struct mapped_file){ 0 };
}

int descriptor_write_all(int descriptor, const void *bytes, size_t size)
{
	for (const char *next = bytes; size;) {
		ssize_t written = write(descriptor, next, size);

		if (written < 0 && errno == EINTR)
			continue;
		if (written <= 0)
			return written ? errno : EIO;
		next += written;
		size -= (size_t)written;
	}
	return 0;
}

struct error *folder_create(const char *path, unsigned mode)
{
	AUTO_FREE char *partial = format_string("%s/", path);

	for (char *slash = strchr(partial + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		if (mkdir(partial, mode) && errno != EEXIST)
			return error_system(errno, "cannot create the folder %s", partial);
		*slash = '/';
	}
	return NULL;
}

static const char *temporary_folder(void)
{
	const char *folder = getenv("TMPDIR");

	return folder && *folder ? folder : "/tmp";
}

struct error *folder_create_temporary(char **path)
{
	*path = format_string("%s/brisk-XXXXXX", temporary_folder());
	if (mkdtemp(*path))
		return NULL;
	return error_append(error_system(errno, "cannot create a folder in %s", temporary_folder()),
			    "; set TMPDIR to a folder that you can write to");
}

struct error *file_open_temporary(int *descriptor)
{
	const char *folder = temporary_folder();
	AUTO_FREE char *path = format_string("%s/brisk-XXXXXX", folder);

	*descriptor = mkostemp(path, O_CLOEXEC);
	if (*descriptor < 0)
		return error_append(error_system(errno, "cannot create a file in %s", folder),
				    "; set TMPDIR to a folder that you can write to");
	unlink(path);
	return NULL;
}

void descriptor_close(int *descriptor)
{
	if (*descriptor >= 0)
		close(*descriptor);
	*descriptor = -1;
}

bool file_is_same(const char *path, const char *other)
{
	struct stat a, b;

	return !stat(path, &a) && !stat(other, &b) && S_ISREG(a.st_mode) && a.st_dev == b.st_dev &&
	       a.st_ino == b.st_ino;
}

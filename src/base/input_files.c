#include "base/input_files.h"

#include <pthread.h>

#include "base/vector.h"

// NOLINTBEGIN(cppcoreguidelines-avoid-non-const-global-variables): a fact about the whole process
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static VECTOR(struct stat) inputs;
// NOLINTEND(cppcoreguidelines-avoid-non-const-global-variables)

void input_files_add(int descriptor)
{
	struct stat status;

	if (fstat(descriptor, &status))
		return;
	pthread_mutex_lock(&lock);
	VECTOR_PUSH(&inputs, status);
	pthread_mutex_unlock(&lock);
}

bool input_files_contain(const struct stat *file)
{
	bool is_found = false;

	pthread_mutex_lock(&lock);
	VECTOR_FOR_EACH (input, &inputs)
		is_found |= input->st_dev == file->st_dev && input->st_ino == file->st_ino;
	pthread_mutex_unlock(&lock);
	return is_found;
}

unsigned input_files_mode_limit(gid_t group)
{
	unsigned limit = ACCESSPERMS;

	pthread_mutex_lock(&lock);
	VECTOR_FOR_EACH (input, &inputs) {
		bool is_file = S_ISREG(input->st_mode);

		if (!is_file || !(input->st_mode & S_IROTH))
			limit &= is_file && input->st_mode & S_IRGRP && input->st_gid == group ?
					 S_IRWXU | S_IRWXG :
					 S_IRWXU;
	}
	pthread_mutex_unlock(&lock);
	return limit;
}

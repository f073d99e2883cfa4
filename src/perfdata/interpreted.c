#include "perfdata/interpreted.h"

#include <sys/mman.h>

#define TAG "brisk-function-1"

void record_put_interpreted_function(struct buffer *out, uint32_t function, const char *path,
				     const char *name, const struct trailer *trailer)
{
	enum { FILE_IDENTITY_BYTES = 24 };
	size_t start = record_begin(out, PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER);

	put_u32(out, (uint32_t)trailer->pid);
	put_u32(out, (uint32_t)trailer->tid);
	put_u64(out, INTERPRETED_START + function * INTERPRETED_FUNCTION_BYTES);
	put_u64(out, INTERPRETED_FUNCTION_BYTES);
	put_u64(out, 0);
	buffer_add_repeated(out, 0, FILE_IDENTITY_BYTES);
	put_u32(out, PROT_READ | PROT_EXEC);
	put_u32(out, MAP_PRIVATE);
	buffer_add(out, path, strlen(path) + 1);
	buffer_add(out, TAG, sizeof(TAG));
	buffer_add(out, name, strlen(name) + 1);
	buffer_add_repeated(out, 0, (start - out->size) % sizeof(uint64_t));
	record_put_trailer(out, trailer);
	record_end(out, start);
}

const char *interpreted_function_name(const struct record *record, const struct mmap_record *mmap)
{
	if (mmap->start < INTERPRETED_START || mmap->length != INTERPRETED_FUNCTION_BYTES)
		return NULL;
	const char *tag = mmap->path + strlen(mmap->path) + 1;
	size_t left = (size_t)((const char *)record + record->size - tag);

	return left > sizeof(TAG) && !memcmp(tag, TAG, sizeof(TAG)) &&
			       memchr(tag + sizeof(TAG), '\0', left - sizeof(TAG)) ?
		       tag + sizeof(TAG) :
		       NULL;
}

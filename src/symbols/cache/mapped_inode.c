#include "symbols/cache/mapped_inode.h"

#include <inttypes.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/file.h"
#include "base/text.h"

enum { MOST_MAPS_BYTES = 64 << 20, INODE_FIELD = 4 };

bool is_on_overlay(int descriptor)
{
	struct statfs system;

	return !fstatfs(descriptor, &system) && system.f_type == OVERLAYFS_SUPER_MAGIC;
}

static uint64_t inode_at(const void *address)
{
	AUTO_FREE char *start = format_string("\n%08" PRIxPTR "-", (uintptr_t)address);
	AUTO_STRING_LIST fields = { 0 };
	AUTO_BUFFER maps = { 0 };
	uint64_t inode;

	buffer_add_char(&maps, '\n');
	if (error_discard(file_read("/proc/self/maps", MOST_MAPS_BYTES, &maps)))
		return 0;
	const char *found = strstr(buffer_string(&maps), start);
	AUTO_FREE char *line = found ? copy_string_part(found + 1, strcspn(found + 1, "\n")) : NULL;

	if (line)
		string_list_split(&fields, line, " ");
	return fields.count > INODE_FIELD && text_to_unsigned(fields.items[INODE_FIELD], 10, &inode) ? inode :
												       0;
}

uint64_t inode_when_mapped(int descriptor)
{
	struct stat status;

	if (!is_on_overlay(descriptor))
		return fstat(descriptor, &status) ? 0 : status.st_ino;
	/* Which of the two numbers that is depends on the kernel's version, so we try it. */
	void *address = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, descriptor, 0);

	if (address == MAP_FAILED)
		return 0;
	uint64_t inode = inode_at(address);

	munmap(address, 1);
	return inode;
}

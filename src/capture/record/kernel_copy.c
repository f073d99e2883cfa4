#include "capture/record/kernel_copy.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/sink.h"
#include "symbols/elf/image.h"
#include "symbols/kernel/kallsyms.h"
#include "symbols/kernel/module_list.h"
#include "symbols/kernel/running.h"

#define RUNNING_MEMORY "/proc/kcore"
#define RUNNING_MODULES "/proc/modules"

enum { PAGE = 4096, BLOCK_BYTES = 1 << 20 };

struct segments {
	Elf64_Phdr *items;
	size_t count, capacity;
};

static struct error *open_memory(struct elf_image **out)
{
	struct error *error = elf_image_open(RUNNING_MEMORY, out);

	return error ? error_append(
			       error_prefix(error, "--kcore"),
			       "; it needs root, and a kernel with CONFIG_PROC_KCORE that is not locked down") :
		       NULL;
}

struct error *kernel_copy_check(void)
{
	AUTO_ELF_IMAGE *memory = NULL;

	TRY(open_memory(&memory));
	if (!kallsyms_shows_addresses(RUNNING_KALLSYMS))
		return error_create("--kcore: " RUNNING_KALLSYMS
				    " hides its addresses; run `sysctl kernel.kptr_restrict=1` first");
	return NULL;
}

static void add_segment(struct segments *segments, uint64_t start, uint64_t size)
{
	VECTOR_PUSH(segments, (Elf64_Phdr){ .p_type = PT_LOAD,
					    .p_flags = PF_R | PF_W | PF_X,
					    .p_vaddr = start,
					    .p_filesz = size,
					    .p_memsz = size,
					    .p_align = PAGE });
}

static void add_module(void *context, UNUSED const char *name, uint64_t start, uint64_t size)
{
	struct segments *segments = context;
	Elf64_Phdr *last = &VECTOR_LAST(segments);

	if (start - last->p_vaddr < last->p_filesz)
		last->p_filesz = last->p_memsz = start - last->p_vaddr;
	add_segment(segments, start, size);
}

static struct error *add_kernel(struct segments *segments, const char *list_path)
{
	CLEANUP(kallsyms_deinit) struct kallsyms list = { 0 };
	uint64_t start = 0, end = 0;

	TRY(kallsyms_read(&list, list_path, NULL));
	VECTOR_FOR_EACH (symbol, &list.core.symbols) {
		if (text_equal(symbol->raw_name, "_stext"))
			start = symbol->start / PAGE * PAGE;
		if (text_equal(symbol->raw_name, "_etext"))
			end = ALIGN_UP(symbol->start, PAGE);
	}
	if (!start || end <= start)
		return error_create(RUNNING_KALLSYMS " does not say where the kernel's code lies");
	add_segment(segments, start, end - start);
	return NULL;
}

static struct error *write_headers(struct sink *sink, struct segments *segments, uint16_t machine)
{
	Elf64_Ehdr header = {
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
			     HOST_IS_BIG_ENDIAN ? ELFDATA2MSB : ELFDATA2LSB, EV_CURRENT },
		.e_type = ET_CORE,
		.e_machine = machine,
		.e_version = EV_CURRENT,
		.e_phoff = sizeof(header),
		.e_ehsize = sizeof(header),
		.e_phentsize = sizeof(Elf64_Phdr),
		.e_phnum = (uint16_t)segments->count,
	};
	size_t table_size = segments->count * sizeof(Elf64_Phdr);
	uint64_t first = ALIGN_UP(sizeof(header) + table_size, PAGE), offset = first;
	AUTO_BUFFER bytes = { 0 };

	VECTOR_FOR_EACH (segment, segments) {
		segment->p_offset = offset;
		offset += segment->p_filesz;
	}
	buffer_add(&bytes, &header, sizeof(header));
	buffer_add(&bytes, segments->items, table_size);
	buffer_add_repeated(&bytes, 0, first - bytes.size);
	return sink_flush(sink, &bytes);
}

static struct error *write_code(const char *folder, struct segments *segments)
{
	AUTO_FREE char *path = format_string("%s/kcore", folder);
	AUTO_FREE uint8_t *block = allocate(BLOCK_BYTES);
	AUTO_ELF_IMAGE *memory = NULL;
	AUTO_SINK sink = { 0 };
	uint64_t offset;

	TRY(open_memory(&memory));
	TRY(sink_open(&sink, path, 0600));
	TRY(write_headers(&sink, segments, memory->machine));
	VECTOR_FOR_EACH (segment, segments) {
		if (!elf_image_address_to_offset(memory, segment->p_vaddr, &offset))
			return error_create(RUNNING_MEMORY " lacks some of the kernel's code");
		for (uint64_t done = 0; done < segment->p_filesz; done += BLOCK_BYTES) {
			size_t size = (size_t)MINIMUM(segment->p_filesz - done, (uint64_t)BLOCK_BYTES);

			TRY(elf_image_read(memory, offset + done, size, block));
			TRY(sink_write(&sink, block, size));
		}
	}
	return sink_finish(&sink);
}

/* A kernel without modules has no list of them, and perf still looks for one. */
static struct error *copy_list(const char *source, const char *path)
{
	AUTO_BUFFER text = { 0 };
	AUTO_SINK sink = { 0 };

	if (!access(source, F_OK))
		TRY(file_read(source, KALLSYMS_MOST_BYTES, &text));
	TRY(sink_open(&sink, path, 0600));
	TRY(sink_flush(&sink, &text));
	return sink_finish(&sink);
}

static struct error *fill(const char *parent)
{
	AUTO_FREE char *folder = format_string("%s/kcore_dir", parent);
	AUTO_FREE char *symbols = format_string("%s/kallsyms", folder);
	AUTO_FREE char *modules = format_string("%s/modules", folder);
	struct segments segments = { 0 };

	TRY(folder_create(folder, 0700));
	TRY(copy_list(RUNNING_KALLSYMS, symbols));
	TRY(copy_list(RUNNING_MODULES, modules));
	TRY(add_kernel(&segments, symbols));
	struct error *error =
		module_list_read(modules, add_module, &segments) ?: write_code(folder, &segments);

	VECTOR_DEINIT(&segments);
	return error;
}

static struct error *move(const char *from, const char *to)
{
	return rename(from, to) ? error_system(errno, "cannot rename %s to %s", from, to) : NULL;
}

struct error *kernel_copy_add(const char *path)
{
	AUTO_FREE char *folder = format_string("%s.XXXXXX", path);

	if (!mkdtemp(folder))
		return error_system(errno, "--kcore: cannot make a folder beside %s", path);
	AUTO_FREE char *data = format_string("%s/data", folder);
	struct error *error = fill(folder) ?: move(path, data);

	if (!error)
		return move(folder, path);
	folder_remove(folder);
	return error_append(error, "; %s is whole, but has no copy of the kernel", path);
}

/* It is about to be moved or removed, so it may hold nothing else. */
static bool is_recording_folder(const char *path)
{
	AUTO_STRING_LIST names = { 0 };
	struct stat status;

	return !lstat(path, &status) && S_ISDIR(status.st_mode) && status.st_nlink <= 3 &&
	       !folder_list(path, &names) && names.count == 2 && text_equal(names.items[0], "data") &&
	       text_equal(names.items[1], "kcore_dir");
}

struct error *recording_folder_set_aside(const char *path)
{
	AUTO_FREE char *old = format_string("%s.old", path);
	bool is_folder = is_recording_folder(path);
	struct stat status;
	bool is_file = !stat(path, &status) && S_ISREG(status.st_mode) && status.st_size;

	if ((is_folder || is_file) && is_recording_folder(old))
		folder_remove(old);
	if (!is_folder)
		return NULL;
	unlink(old);
	return move(path, old);
}

#include "symbols/kernel/running.h"

#include <link.h>
#include <sys/auxv.h>

#include "base/file.h"
#include "symbols/elf/section.h"

enum { MOST_NOTE_BYTES = 1 << 20 };

struct build_id build_id_in_notes_file(const char *path)
{
	AUTO_BUFFER notes = { 0 };

	error_discard(file_read(path, MOST_NOTE_BYTES, &notes));
	return elf_notes_build_id(span_of_buffer(&notes), false);
}

struct build_id running_kernel_build_id(void)
{
	return build_id_in_notes_file("/sys/kernel/notes");
}

struct build_id running_module_build_id(const char *name)
{
	AUTO_FREE char *path = format_string("/sys/module/%s/notes/.note.gnu.build-id", name);

	return strchr(name, '/') ? (struct build_id){ 0 } : build_id_in_notes_file(path);
}

struct span running_vdso(void)
{
	const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);

	if (!header)
		return (struct span){ 0 };
	/* The section headers come last. */
	return (struct span){ (const uint8_t *)header,
			      header->e_shoff + (size_t)header->e_shnum * header->e_shentsize };
}

struct build_id running_vdso_build_id(void)
{
	struct span vdso = running_vdso();
	AUTO_ELF_IMAGE *image = NULL;

	if (!vdso.size ||
	    error_discard(elf_image_adopt("[vdso]", copy_bytes(vdso.data, vdso.size), vdso.size, &image)))
		return (struct build_id){ 0 };
	return image->build_id;
}

#include "symbols/elf/image.h"

#include <errno.h>
#include <gelf.h>
#include <unistd.h>

#include "base/decompress.h"
#include "base/file.h"
#include "base/text.h"
#include "symbols/elf/section.h"
#include "symbols/zip_member.h"

enum { MOST_UNPACKED_BYTES = 1 << 30, MOST_NOTE_BYTES = 1 << 20 };

static void end_elf(Elf **elf)
{
	elf_end(*elf);
}
#define AUTO_ELF CLEANUP(end_elf) Elf

struct build_id elf_notes_build_id(struct span notes, bool swap)
{
	struct cursor cursor = cursor_over(notes.data, notes.size, swap);
	uint32_t name_size, size, type;
	const uint8_t *name, *bytes;

	while (!error_discard(cursor_u32(&cursor, &name_size)) &&
	       !error_discard(cursor_u32(&cursor, &size)) && !error_discard(cursor_u32(&cursor, &type)) &&
	       !error_discard(cursor_bytes(&cursor, ALIGN_UP((uint64_t)name_size, 4), &name)) &&
	       !error_discard(cursor_bytes(&cursor, size, &bytes))) {
		if (type == NT_GNU_BUILD_ID && name_size == 4 && !memcmp(name, "GNU", 4))
			return build_id_from_bytes(bytes, size);
		error_discard(cursor_skip(&cursor, -size & 3));
	}
	return (struct build_id){ 0 };
}

static struct build_id build_id_at(Elf *elf, uint64_t offset, uint64_t size)
{
	bool is_big_endian = elf_getident(elf, NULL)[EI_DATA] == ELFDATA2MSB;
	Elf_Data *notes =
		size > MOST_NOTE_BYTES ? NULL : elf_getdata_rawchunk(elf, (int64_t)offset, size, ELF_T_BYTE);

	if (!notes)
		return (struct build_id){ 0 };
	return elf_notes_build_id((struct span){ notes->d_buf, notes->d_size },
				  is_big_endian != HOST_IS_BIG_ENDIAN);
}

/* Sections come first: a separate debug file may keep segments whose offsets no longer hold. */
static struct build_id find_build_id(Elf *elf)
{
	struct build_id id = { 0 };
	GElf_Shdr header;
	GElf_Phdr segment;

	for (Elf_Scn *section = NULL; !id.size && (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_NOTE)
			id = build_id_at(elf, header.sh_offset, header.sh_size);
	for (int i = 0; !id.size && gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_NOTE)
			id = build_id_at(elf, segment.p_offset, segment.p_filesz);
	return id;
}

static void read_segments(struct elf_image *image, Elf *elf)
{
	size_t count;
	GElf_Phdr header;

	if (elf_getphdrnum(elf, &count) || count > image->size / sizeof(Elf32_Phdr))
		return;
	image->segments = NEW_ARRAY(struct elf_segment, count + 1);
	for (size_t i = 0; i < count && gelf_getphdr(elf, (int)i, &header); i++)
		image->segments[image->segment_count++] =
			(struct elf_segment){ header.p_type,  header.p_flags,  header.p_offset,
					      header.p_vaddr, header.p_filesz, header.p_memsz };
}

static size_t read_section_names(struct elf_image *image, Elf *elf)
{
	size_t index;
	Elf_Data *names = elf_getshdrstrndx(elf, &index) ? NULL : elf_rawdata(elf_getscn(elf, index), NULL);
	size_t size = names && names->d_buf ? names->d_size : 0;

	image->section_names = allocate_zeroed(size + 1, 1);
	if (size)
		memcpy(image->section_names, names->d_buf, size);
	return size;
}

static void read_sections(struct elf_image *image, Elf *elf)
{
	size_t count, names_size = read_section_names(image, elf);
	GElf_Shdr header;

	if (elf_getshdrnum(elf, &count) || count > image->size / sizeof(Elf32_Shdr))
		return;
	image->sections = NEW_ARRAY(struct elf_section, count + 1);
	for (size_t i = 0; i < count && gelf_getshdr(elf_getscn(elf, i), &header); i++)
		image->sections[image->section_count++] = (struct elf_section){
			.name = image->section_names + MINIMUM(header.sh_name, names_size),
			.type = header.sh_type,
			.link = header.sh_link,
			.info = header.sh_info,
			.flags = header.sh_flags,
			.offset = header.sh_offset,
			.size = header.sh_size,
			.entry_size = header.sh_entsize,
			.alignment = header.sh_addralign,
			.address = header.sh_addr,
			.has_address = image->type != ET_REL && (header.sh_flags & SHF_ALLOC),
		};
}

/* The kernel puts a module's code sections one after another, except those that it frees again. */
static void lay_out_code(struct elf_image *image)
{
	uint64_t next = 0;

	for (size_t i = 0; i < image->section_count; i++) {
		struct elf_section *section = &image->sections[i];

		if (!(section->flags & SHF_EXECINSTR) || text_starts_with(section->name, ".init"))
			continue;
		section->address = ALIGN_UP(next, MAXIMUM(section->alignment, 1));
		section->has_address = true;
		next = section->address + section->size;
	}
}

static struct error *read_headers(struct elf_image *image, Elf *elf)
{
	GElf_Ehdr header;

	if (!elf || elf_kind(elf) != ELF_K_ELF || !gelf_getehdr(elf, &header))
		return error_create("%s: is not an ELF file", image->path);
	image->machine = header.e_machine;
	image->type = header.e_type;
	image->entry = header.e_entry;
	image->is_64_bit = header.e_ident[EI_CLASS] == ELFCLASS64;
	image->swap = (header.e_ident[EI_DATA] == ELFDATA2MSB) != HOST_IS_BIG_ENDIAN;
	image->build_id = find_build_id(elf);
	read_segments(image, elf);
	read_sections(image, elf);
	if (image->type == ET_REL)
		lay_out_code(image);
	return NULL;
}

static struct elf_image *create_image(const char *name)
{
	struct elf_image *image = NEW(struct elf_image);

	image->path = copy_string(name);
	image->kept_descriptor = -1;
	pthread_mutex_init(&image->lock, NULL);
	return image;
}

static struct error *unpack_file(struct elf_image *image, int descriptor, enum packing packing)
{
	CLEANUP(mapped_file_close) struct mapped_file file = { 0 };
	AUTO_BUFFER unpacked = { 0 };

	TRY(mapped_file_from_descriptor(&file, descriptor, image->path));
	TRY(error_prefix(
		decompress(packing, (struct span){ file.data, file.size }, MOST_UNPACKED_BYTES, &unpacked),
		"%s", image->path));
	image->size = unpacked.size;
	image->bytes = (uint8_t *)buffer_take_string(&unpacked);
	return NULL;
}

static struct error *load_from_memory(struct elf_image *image)
{
	elf_version(EV_CURRENT);
	AUTO_ELF *elf = elf_memory((char *)image->bytes, image->size);

	return read_headers(image, elf);
}

static struct error *load_from_file(struct elf_image *image, int descriptor)
{
	uint8_t start[8];
	ssize_t got = pread(descriptor, start, sizeof(start), 0);

	if (got < 0 || fstat(descriptor, &image->status))
		return error_system(errno, "%s", image->path);
	enum packing packing = packing_of_file((struct span){ start, (size_t)got });

	if (packing != PACKING_NONE) {
		TRY(unpack_file(image, descriptor, packing));
		return load_from_memory(image);
	}
	image->size = (uint64_t)image->status.st_size;
	elf_version(EV_CURRENT);
	AUTO_ELF *elf = elf_begin(descriptor, ELF_C_READ, NULL);

	return read_headers(image, elf);
}

static struct error *load_from_zip(struct elf_image *image, int archive)
{
	AUTO_BUFFER bytes = { 0 };

	if (fstat(archive, &image->status))
		return error_system(errno, "%s", image->path);
	TRY(zip_read_member(archive, image->path, &bytes));
	image->size = bytes.size;
	image->bytes = (uint8_t *)buffer_take_string(&bytes);
	return load_from_memory(image);
}

struct error *elf_image_open(const char *path, struct elf_image **out)
{
	AUTO_CLOSE int descriptor = -1;
	/* The cache keeps a member in a folder of that name. */
	AUTO_FREE char *archive =
		strstr(path, ZIP_MEMBER_MARK) && access(path, F_OK) ? zip_archive_path(path) : NULL;
	AUTO_ELF_IMAGE *image = create_image(path);

	*out = NULL;
	TRY(file_open_regular(archive ?: path, &descriptor));
	TRY(archive ? load_from_zip(image, descriptor) : load_from_file(image, descriptor));
	*out = TAKE(image);
	return NULL;
}

struct error *elf_image_adopt(const char *name, void *bytes, size_t size, struct elf_image **out)
{
	AUTO_ELF_IMAGE *image = create_image(name);

	*out = NULL;
	image->bytes = bytes;
	image->size = size;
	TRY(load_from_memory(image));
	*out = TAKE(image);
	return NULL;
}

struct error *elf_read_build_id(int descriptor, const char *name, struct build_id *out)
{
	AUTO_ELF_IMAGE *image = create_image(name);
	struct error *error = load_from_file(image, descriptor);

	*out = image->build_id;
	return error;
}

void elf_image_destroy(struct elf_image *image)
{
	if (!image)
		return;
	for (size_t i = 0; i < image->section_count; i++)
		free((void *)image->sections[i].contents.data);
	descriptor_close(&(int){ image->kept_descriptor });
	pthread_mutex_destroy(&image->lock);
	free(image->sections);
	free(image->segments);
	free(image->section_names);
	free(image->bytes);
	free(image->path);
	free(image);
}

static struct error *check_is_unchanged(const struct elf_image *image, int descriptor)
{
	const struct stat *before = &image->status;
	struct stat now;

	if (!fstat(descriptor, &now) && now.st_dev == before->st_dev && now.st_ino == before->st_ino &&
	    now.st_size == before->st_size && now.st_mtim.tv_sec == before->st_mtim.tv_sec &&
	    now.st_mtim.tv_nsec == before->st_mtim.tv_nsec)
		return NULL;
	return error_create("%s: has changed while it was being read", image->path);
}

struct error *elf_image_reopen(const struct elf_image *image, int *descriptor)
{
	*descriptor = -1;
	if (image->bytes)
		return error_create("%s: is not a plain ELF file", image->path);
	TRY(file_open_regular(image->path, descriptor));
	struct error *error = check_is_unchanged(image, *descriptor);

	if (error)
		descriptor_close(descriptor);
	return error;
}

/* Few descriptors are kept, for a recording can name more binaries than a process may have open. */
struct error *elf_image_read(const struct elf_image *image, uint64_t offset, size_t size, void *out)
{
	AUTO_CLOSE int own = -1;
	int kept = image->kept_descriptor;

	if (offset > image->size || size > image->size - offset)
		return error_create("%s: is cut short", image->path);
	if (image->bytes) {
		memcpy(out, image->bytes + offset, size);
		return NULL;
	}
	TRY(kept < 0 ? elf_image_reopen(image, &own) : check_is_unchanged(image, kept));
	for (size_t done = 0; done < size;) {
		ssize_t got =
			pread(kept < 0 ? own : kept, (char *)out + done, size - done, (off_t)(offset + done));

		if (got <= 0)
			return error_system(got ? errno : EIO, "%s", image->path);
		done += (size_t)got;
	}
	return NULL;
}

const struct elf_segment *elf_image_find_segment(const struct elf_image *image, uint32_t type)
{
	for (size_t i = 0; i < image->segment_count; i++)
		if (image->segments[i].type == type)
			return &image->segments[i];
	return NULL;
}

bool elf_image_offset_to_address(const struct elf_image *image, uint64_t offset, uint64_t *address)
{
	for (size_t i = 0; i < image->segment_count; i++) {
		const struct elf_segment *segment = &image->segments[i];

		if (segment->type == PT_LOAD && offset - segment->offset < segment->file_size) {
			*address = offset - segment->offset + segment->address;
			return true;
		}
	}
	return false;
}

const struct elf_segment *elf_image_segment_at(const struct elf_image *image, uint64_t address)
{
	for (size_t i = 0; i < image->segment_count; i++) {
		const struct elf_segment *segment = &image->segments[i];

		if (segment->type == PT_LOAD && address - segment->address < segment->memory_size)
			return segment;
	}
	return NULL;
}

bool elf_image_address_to_offset(const struct elf_image *image, uint64_t address, uint64_t *offset)
{
	const struct elf_segment *segment = elf_image_segment_at(image, address);

	if (segment)
		*offset = address - segment->address + segment->offset;
	return segment;
}

static bool has_name(const struct elf_section *section, const char *name)
{
	return text_equal(section->name, name) || (*name && text_starts_with(section->name, ".zdebug") &&
						   text_equal(section->name + 2, name + 1));
}

const struct elf_section *elf_image_find_section(const struct elf_image *image, const char *name)
{
	for (size_t i = 0; i < image->section_count; i++) {
		const struct elf_section *section = &image->sections[i];

		if (section->type != SHT_NOBITS && section->size && has_name(section, name))
			return section;
	}
	return NULL;
}

const struct elf_section *elf_image_find_section_of_type(const struct elf_image *image, uint32_t type)
{
	for (size_t i = 0; i < image->section_count; i++)
		if (image->sections[i].type == type && image->sections[i].size)
			return &image->sections[i];
	return NULL;
}

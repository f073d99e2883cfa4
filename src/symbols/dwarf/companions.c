#include "symbols/dwarf/companions.h"

#include <dwarf.h>
#include <inttypes.h>

#include "symbols/cache/build_id_cache.h"

enum { PACKAGE_HEADER_SIZE = 16 };

/* Where a split unit's parts start. In a file of its own, all are 0. */
struct contribution {
	uint64_t info, abbreviations, string_offsets, range_lists;
};

/* What a link to a supplement says: in GNU's form, or in that of DWARF 5. */
struct supplement_link {
	struct buffer contents;
	const char *path;
	struct build_id id;
};

static void link_deinit(struct supplement_link *link)
{
	buffer_deinit(&link->contents);
}

static bool read_link(const struct elf_image *image, struct supplement_link *link)
{
	const struct elf_section *gnu = elf_image_find_section(image, ".gnu_debugaltlink");
	const struct elf_section *section = gnu ?: elf_image_find_section(image, ".debug_sup");

	if (!section || error_discard(elf_section_read(image, section, &link->contents)))
		return false;
	struct dwarf_reader reader = { cursor_over(link->contents.data, link->contents.size, image->swap) };

	dwarf_read_bytes(&reader, gnu ? 0 : 3); /* a version, and whether this is the supplement */
	link->path = dwarf_read_string(&reader);
	uint64_t size = gnu ? cursor_remaining(&reader.cursor) : dwarf_read_uleb(&reader);
	const uint8_t *id = dwarf_read_bytes(&reader, size);

	link->id = build_id_from_bytes(id, id ? size : 0);
	return !reader.failed;
}

static struct elf_image *open_supplement(const char *folder, const char *name,
					 const struct supplement_link *link)
{
	AUTO_FREE char *path = format_string("%s%s", folder, name);
	CLEANUP(link_deinit) struct supplement_link own = { 0 };
	AUTO_ELF_IMAGE *image = NULL;

	if (error_discard(elf_image_open(path, &image)))
		return NULL;
	return build_id_equal(read_link(image, &own) ? &own.id : &image->build_id, &link->id) ? TAKE(image) :
												NULL;
}

static struct elf_image *find_supplement(const struct debug_search *search, const struct elf_image *image,
					 const struct supplement_link *link)
{
	/* A relative link starts from the file itself, not from a link to it in a build-id folder. */
	AUTO_FREE char *real_path = realpath(image->path, NULL);
	AUTO_FREE char *folder = path_folder(real_path ?: image->path);
	AUTO_FREE char *recorded_folder = path_folder(search->binary_path);
	AUTO_FREE char *original_folder = format_string("%s%s", search->root, recorded_folder);
	AUTO_FREE char *cached = build_id_cache_path(search->cache_folder, &link->id, CACHED_DEBUG);

	return open_supplement("", cached, link) ?:
		       open_supplement(*link->path == '/' ? search->root : folder, link->path, link) ?:
		       debug_file_find_by_id(search, &link->id)		  ?:
		       open_supplement(original_folder, link->path, link) ?:
									    debug_file_fetch(search, &link->id);
}

static struct dwarf_file *adopt(struct dwarf_companions *companions, struct elf_image *image, bool is_split)
{
	if (!image)
		return NULL;
	VECTOR_PUSH(&companions->files,
		    (struct dwarf_companion){ dwarf_file_create(image, is_split, companions->jobs) });
	return VECTOR_LAST(&companions->files).file;
}

void dwarf_companions_add_supplement(struct dwarf_companions *companions, struct dwarf_file *file)
{
	CLEANUP(link_deinit) struct supplement_link link = { 0 };

	if (!read_link(file->image, &link))
		return;
	file->supplement = adopt(companions, find_supplement(&companions->search, file->image, &link), false);
	if (file->supplement)
		VECTOR_LAST(&companions->files).supplement_id = link.id;
	else
		notes_add(companions->notes,
			  "%s: some inlined functions are not shown, for %s is missing or is another build's",
			  companions->search.binary_path, link.path);
}

PRINTF_LIKE(2)
static struct dwarf_file *open_split(struct dwarf_companions *companions, const char *format, ...)
{
	struct elf_image *image;
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *path = format_string_v(format, arguments);

	va_end(arguments);
	error_discard(elf_image_open(path, &image));
	return adopt(companions, image, true);
}

static struct dwarf_unit *read_split_unit(struct dwarf_file *file, struct contribution start,
					  struct dwarf_unit *skeleton)
{
	struct dwarf_unit *unit = file ? dwarf_file_read_unit(file, start.info) : NULL;

	while (unit && unit->type == DW_UT_split_type)
		unit = dwarf_file_read_unit(file, unit->end);
	if (!unit)
		return NULL;
	/* From version 5 on, these two tables have headers. */
	size_t length_size = unit->sizes.offset == 8 ? 12 : 4;

	unit->string_offsets_base = start.string_offsets + (unit->sizes.version >= 5 ? length_size + 4 : 0);
	unit->range_lists_base = start.range_lists + length_size + 8;
	unit->abbreviations_offset += start.abbreviations;
	unit->skeleton = skeleton;
	return dwarf_unit_prepare(unit)->split_id == skeleton->split_id ? unit : NULL;
}

static uint64_t read_at(struct dwarf_section *section, uint64_t offset, size_t size)
{
	struct dwarf_reader reader = dwarf_section_view(section, offset, size);

	return dwarf_read_unsigned(&reader, size);
}

/* The index is a hash table of ids, then the row of each, then the columns' kinds, then the rows. */
static bool find_in_package(struct dwarf_section *index, uint64_t id, struct contribution *start)
{
	uint64_t columns = read_at(index, 4, 4), slots = read_at(index, 12, 4), mask = slots - 1;
	uint64_t slot = id & mask, row = 0, kinds = PACKAGE_HEADER_SIZE + slots * 12;

	if (kinds + columns * 4 > index->size)
		return false;
	for (uint64_t i = 0; i < slots && !row; i++, slot = (slot + (id >> 32 | 1)) & mask)
		if (read_at(index, PACKAGE_HEADER_SIZE + slot * 8, 8) == id)
			row = read_at(index, PACKAGE_HEADER_SIZE + slots * 8 + slot * 4, 4);
	for (uint64_t column = 0; row && column < columns; column++) {
		uint64_t kind = read_at(index, kinds + column * 4, 4);
		uint64_t offset = read_at(index, kinds + (row * columns + column) * 4, 4);

		if (kind == DW_SECT_INFO)
			start->info = offset;
		else if (kind == DW_SECT_ABBREV)
			start->abbreviations = offset;
		else if (kind == DW_SECT_STR_OFFSETS)
			start->string_offsets = offset;
		else if (kind == DW_SECT_RNGLISTS)
			start->range_lists = offset;
	}
	return row;
}

static struct dwarf_unit *find_packaged(struct dwarf_companions *companions, struct dwarf_unit *skeleton,
					const char *entry)
{
	const struct debug_search *search = &companions->search;
	struct contribution start = { 0 };

	if (!companions->has_looked_for_package)
		companions->package =
			open_split(companions, "%s%s", entry, cached_file_name(CACHED_PACKAGE))	      ?:
				open_split(companions, "%s%s.dwp", search->root, search->binary_path) ?:
				open_split(companions, "%s.dwp", skeleton->file->image->path);
	companions->has_looked_for_package = true;
	if (!companions->package ||
	    !find_in_package(&companions->package->sections[DEBUG_CU_INDEX], skeleton->split_id, &start))
		return NULL;
	return read_split_unit(companions->package, start, skeleton);
}

static struct dwarf_unit *find_single(struct dwarf_companions *companions, struct dwarf_unit *skeleton,
				      const char *entry)
{
	const char *root = companions->search.root, *name = skeleton->split_name;
	AUTO_FREE char *beside = path_folder(companions->search.binary_path);
	AUTO_FREE char *cached_name = format_string("%016" PRIx64 ".dwo", skeleton->split_id);
	const char *const places[][3] = {
		{ "", entry, cached_name },
		{ root, *name != '/' && skeleton->folder ? skeleton->folder : "", name },
		{ root, beside, name },
		{ root, beside, path_base_name(name) },
	};

	for (size_t i = 0; i < COUNT_OF(places); i++) {
		struct dwarf_file *file =
			open_split(companions, "%s%s/%s", places[i][0], places[i][1], places[i][2]);
		struct dwarf_unit *unit = read_split_unit(file, (struct contribution){ 0 }, skeleton);

		if (unit) {
			VECTOR_LAST(&companions->files).cached_name = TAKE(cached_name);
			return unit;
		}
	}
	return NULL;
}

struct dwarf_unit *dwarf_companions_find_split(struct dwarf_companions *companions,
					       struct dwarf_unit *skeleton)
{
	/* If the skeleton is in the cache, an archive has put the rest beside it. */
	AUTO_FREE char *entry = path_folder(skeleton->file->image->path);
	struct dwarf_unit *unit =
		find_packaged(companions, skeleton, entry) ?: find_single(companions, skeleton, entry);

	if (!unit)
		notes_add(
			companions->notes,
			"%s: some inlined functions are not shown, for .dwo files are missing or are another build's; "
			"put them, or a .dwp file, beside the binary",
			companions->search.binary_path);
	return unit;
}

void dwarf_companions_deinit(struct dwarf_companions *companions)
{
	VECTOR_FOR_EACH (companion, &companions->files) {
		struct elf_image *image = companion->file->image;

		dwarf_file_destroy(companion->file);
		elf_image_destroy(image);
		free(companion->cached_name);
	}
	VECTOR_DEINIT(&companions->files);
}

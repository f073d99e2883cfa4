#include "probe/sdt.h"

#include <ctype.h>

#include "symbols/cache/build_id_cache.h"
#include "symbols/cache/entries.h"
#include "symbols/elf/section.h"

#define OWNER "stapsdt"

enum { NOTE_TYPE = 3 };

static struct error *read_marker(const struct elf_image *image, struct cursor *note,
				 struct sdt_marker *marker)
{
	const struct elf_section *base = elf_image_find_section(image, ".stapsdt.base");
	uint64_t linked_base;

	TRY(elf_cursor_word(image, note, &marker->address));
	TRY(elf_cursor_word(image, note, &linked_base));
	TRY(elf_cursor_word(image, note, &marker->semaphore));
	/* Tools that move a file's addresses after linking leave the notes as they were. */
	uint64_t moved = base && linked_base ? base->address - linked_base : 0;

	marker->address += moved;
	marker->semaphore += marker->semaphore ? moved : 0;
	TRY(cursor_string(note, &marker->provider));
	TRY(cursor_string(note, &marker->name));
	return cursor_string(note, &marker->arguments);
}

static struct error *read_notes(struct sdt_markers *markers, const struct elf_image *image,
				struct cursor notes)
{
	while (cursor_remaining(&notes)) {
		uint32_t owner_size, size, type;
		const uint8_t *owner;
		struct sdt_marker marker;
		struct cursor note;

		TRY(cursor_u32(&notes, &owner_size)   ?:
			    cursor_u32(&notes, &size) ?:
							cursor_u32(&notes, &type));
		TRY(cursor_bytes(&notes, ALIGN_UP((uint64_t)owner_size, 4), &owner));
		TRY(cursor_section(&notes, ALIGN_UP((uint64_t)size, 4), &note));
		if (type != NOTE_TYPE || owner_size != sizeof(OWNER) ||
		    memcmp(owner, OWNER, sizeof(OWNER)) != 0)
			continue;
		TRY(read_marker(image, &note, &marker));
		VECTOR_PUSH(markers, marker);
	}
	return NULL;
}

struct error *sdt_markers_read(struct sdt_markers *markers, struct elf_image *image)
{
	struct span notes = elf_section_contents(image, elf_image_find_section(image, ".note.stapsdt"));

	return error_prefix(read_notes(markers, image, cursor_over(notes.data, notes.size, image->swap)),
			    "the SDT notes of %s are damaged", image->path);
}

static bool load_register(struct probe_target *target, const char *name, struct value_place *out)
{
	const char *whole = probe_machine_register_named(target->machine, name + (*name == '%'));

	if (whole)
		*out = value_in_register(target, whole);
	return whole;
}

/* Adds up terms such as "-8", "table+16" and "4+table". A symbol makes the place an address. */
static bool add_terms(struct probe_target *target, const char *text, struct value_place *out)
{
	AUTO_STRING_LIST terms = { 0 };

	string_list_split(&terms, text, "+");
	VECTOR_FOR_EACH (term, &terms) {
		const struct probe_symbol *symbol = probe_target_symbol_named(target, *term);
		bool is_negative = **term == '-';
		uint64_t number;

		if (text_to_unsigned(*term + is_negative, 0, &number)) {
			out->number += is_negative ? -number : number;
		} else if (symbol && out->kind == TERM_CONSTANT) {
			out->kind = TERM_ADDRESS;
			out->number += symbol->address;
		} else {
			return false;
		}
	}
	return true;
}

/* %REGISTER, $NUMBER, OFFSET(%REGISTER) or SYMBOL(%rip). */
static bool parse_x86_operand(struct probe_target *target, const char *text, struct value_place *out)
{
	AUTO_FREE char *terms = copy_string_part(text, strcspn(text, "("));
	const char *rest = text + strlen(terms);
	AUTO_FREE char *base = copy_string_part(rest + !!*rest, strcspn(rest + !!*rest, ")"));

	if (*text == '%')
		return load_register(target, text, out);
	if (*base && !text_equal(base, "%rip") && !load_register(target, base, out))
		return false;
	out->is_in_memory = *text != '$';
	return add_terms(target, terms + (*text == '$'), out);
}

/* REGISTER, NUMBER, [REGISTER] or [REGISTER,OFFSET]. */
static bool parse_arm64_operand(struct probe_target *target, const char *text, struct value_place *out)
{
	AUTO_STRING_LIST parts = { 0 };

	if (*text != '[')
		return load_register(target, text, out) || add_terms(target, text + (*text == '#'), out);
	string_list_split(&parts, text, "[],#");
	if (!parts.count || parts.count > 2 || !load_register(target, parts.items[0], out))
		return false;
	out->is_in_memory = true;
	return parts.count == 1 || add_terms(target, parts.items[1], out);
}

/* An argument is SIZE@OPERAND. A negative size means signed, and an f after it a floating-point number. */
static bool parse_argument(struct probe_target *target, uint64_t site, const char *text,
			   struct probe_argument *out)
{
	struct value_place place = { TERM_CONSTANT };
	const char *at = strchr(text, '@'), *operand = at ? at + 1 : text;
	unsigned size = at ? (unsigned)(text[*text == '-'] - '0') : 8;

	if (!target->machine || !*operand || !size || size > 8 || size & (size - 1) ||
	    (at && isdigit((uint8_t)text[1 + (*text == '-')])) ||
	    !(target->machine->number == EM_X86_64 ? parse_x86_operand : parse_arm64_operand)(target, operand,
											      &place))
		return false;
	out->fetch = value_place_fetch(target, site, &place);
	out->type = probe_target_format(target, "%c%u",
					at && at[-1] == 'f' ? 'x' :
					*text == '-'	    ? 's' :
							      'u',
					8 * size);
	return out->fetch;
}

void sdt_marker_add_arguments(const struct sdt_marker *marker, struct probe_target *target,
			      struct probe_arguments *out)
{
	AUTO_STRING_LIST operands = { 0 };
	AUTO_BUFFER packed = { 0 };

	for (const char *next = marker->arguments; *next; next++)
		if (*next != ' ' || next == marker->arguments || next[-1] != ',')
			buffer_add_char(&packed, *next);
	string_list_split(&operands, buffer_string(&packed), " ");
	for (size_t i = 0; i < operands.count; i++) {
		struct probe_argument argument = { probe_target_format(target, "arg%zu", i + 1) };

		if (parse_argument(target, marker->address, operands.items[i], &argument))
			VECTOR_PUSH(out, argument);
		else
			notes_add(target->options->notes,
				  "%s of sdt_%s:%s is left out: probes cannot fetch '%s'", argument.name,
				  marker->provider, marker->name, operands.items[i]);
	}
}

struct error *sdt_visit_cached(const char *cache_folder,
			       void (*visit)(void *context, const char *path,
					     const struct sdt_marker *marker),
			       void *context)
{
	CLEANUP(cache_entries_deinit) struct cache_entries entries = { 0 };
	AUTO_FREE char *folder = build_id_cache_folder(cache_folder);
	AUTO_STRING_LIST paths = { 0 };

	TRY(cache_entries_read(&entries, folder));
	VECTOR_FOR_EACH (entry, &entries.all)
		if (*entry->name == '/')
			string_list_add(&paths, entry->name);
	string_list_sort(&paths);
	VECTOR_FOR_EACH (path, &paths) {
		AUTO_ELF_IMAGE *image = NULL;
		AUTO_SDT_MARKERS markers = { 0 };

		if ((path != paths.items && text_equal(*path, path[-1])) ||
		    error_discard(elf_image_open(*path, &image)) ||
		    error_discard(sdt_markers_read(&markers, image)))
			continue;
		VECTOR_FOR_EACH (marker, &markers)
			visit(context, *path, marker);
	}
	return NULL;
}

#include "analysis/syscalls/process_strings.h"

#include <limits.h>
#include <sys/mman.h>
#include <sys/uio.h>

#include "base/escape.h"

/* Pieces are aligned, so that none reaches into a page that the string does not touch. */
enum { PIECE_BYTES = 256 };

typedef bool piece_reader(const void *source, uint64_t address, size_t size, char *out);

static bool read_string(struct buffer *text, piece_reader *read_piece, const void *source, uint64_t address)
{
	for (text->size = 0; text->size < PATH_MAX;) {
		size_t size = PIECE_BYTES - (address + text->size) % PIECE_BYTES;
		char *piece = buffer_reserve(text, size);

		if (!read_piece(source, address + text->size, size, piece))
			return false;

		size_t length = strnlen(piece, size);

		text->size += length;
		if (length < size)
			return true;
	}
	return false;
}

static bool read_mapped_piece(const void *source, uint64_t address, size_t size, char *out)
{
	const struct mapping *mapping = source;

	return address < mapping->end &&
	       binary_read(mapping->binary, mapping_offset(mapping, address), size, out);
}

bool call_string_read_binary(struct call_string *string, const struct thread_view *thread, uint64_t address)
{
	const struct mapping *mapping = address_space_find(thread->user, address);

	if (!mapping || mapping->protection & PROT_WRITE || !mapping->binary ||
	    binary_kind(mapping->binary) != BINARY_FILE ||
	    !read_string(&string->text, read_mapped_piece, mapping, address))
		return false;
	string->source = STRING_FROM_BINARY;
	return true;
}

static bool read_live_piece(const void *pid, uint64_t address, size_t size, char *out)
{
	struct iovec ours = { out, size }, theirs = { (void *)(uintptr_t)address, size };

	return process_vm_readv(*(const int32_t *)pid, &ours, 1, &theirs, 1, 0) == (ssize_t)size;
}

/* Anything else shows that the memory has been reused. */
static bool is_text(const struct buffer *text)
{
	uint32_t character;

	for (size_t i = 0, length; i < text->size; i += length)
		if (!(length = utf8_decode(text->data + i, text->size - i, &character)) || character < ' ')
			return false;
	return text->size;
}

bool call_string_read_memory(struct call_string *string, int32_t pid, uint64_t address)
{
	size_t known = string->source == STRING_CUT ? string->text.size : 0;
	AUTO_BUFFER text = { 0 };

	if (!read_string(&text, read_live_piece, &pid, address) || !is_text(&text) ||
	    (known && (text.size <= known || memcmp(text.data, string->text.data, known) != 0)))
		return false;
	string->text.size = 0;
	buffer_add(&string->text, text.data, text.size);
	string->source = STRING_FROM_MEMORY;
	return true;
}

/* The kernel's extensions to %p, as Documentation/core-api/printk-formats.rst describes them. */
#include <arpa/inet.h>
#include <ctype.h>

#include "tracefmt/print/bitmap.h"
#include "tracefmt/print/program.h"

/* The families' numbers in the kernel, and the layout of its socket addresses. */
enum {
	FAMILY_IPV4 = 2,
	FAMILY_IPV6 = 10,
	PORT_OFFSET = 2,
	IPV4_OFFSET = 4,
	IPV6_OFFSET = 8,
	SCOPE_OFFSET = 24
};
enum { IPV4_SIZE = 4, IPV6_SIZE = 16, MAC_SIZE = 6, UUID_SIZE = 16, MOST_HEX_BYTES = 64 };

struct pointer {
	const char *extension;
	uint64_t address;
	struct span bytes; /* what it points to, if that was recorded */
	int width;
	const struct trace_record *record;
};

size_t pointer_extension_length(const char *text)
{
	size_t length = 0;

	while (isalnum((unsigned char)text[length]))
		length++;
	return length;
}

static bool has_modifier(const struct pointer *pointer, char letter)
{
	return strchr(pointer->extension + 1, letter);
}

static void print_address(uint64_t address, struct buffer *out)
{
	buffer_add_string(out, address ? "0x" : "(nil)");
	if (address)
		buffer_add_hex(out, address, 0);
}

static bool print_symbol(const struct pointer *pointer, struct buffer *out)
{
	const struct trace_printer *printer = pointer->record->printer;
	uint64_t offset = 0;
	const char *name = printer->find_symbol ?
				   printer->find_symbol(printer->context, pointer->address, &offset) :
				   NULL;

	if (!name) {
		buffer_add_string(out, "0x");
		buffer_add_hex(out, pointer->address, 0);
		return true;
	}
	buffer_add_string(out, name);
	if (isupper((unsigned char)pointer->extension[0])) {
		buffer_add_string(out, "+0x");
		buffer_add_hex(out, offset, 0);
	}
	return true;
}

static bool print_error_name(const struct pointer *pointer, struct buffer *out)
{
	int64_t code = trace_extend_sign(pointer->address, pointer->record->machine.long_size);

	if (code >= 0 || code < -4095)
		return false;

	const char *name = strerrorname_np((int)-code);

	if (name) {
		buffer_add_char(out, '-');
		buffer_add_string(out, name);
	} else {
		buffer_add_signed(out, code, 0);
	}
	return true;
}

static void print_bytes(const uint8_t *bytes, size_t count, bool is_reversed, const char *separator,
			struct buffer *out)
{
	for (size_t i = 0; i < count; i++) {
		buffer_add_string(out, i ? separator : "");
		buffer_add_hex_zero_padded(out, bytes[is_reversed ? count - 1 - i : i], 2);
	}
}

static bool print_mac(const struct pointer *pointer, struct buffer *out)
{
	const char *separator = has_modifier(pointer, 'F') ? "-" : ":";

	if (pointer->bytes.size < MAC_SIZE)
		return false;
	print_bytes(pointer->bytes.data, MAC_SIZE, has_modifier(pointer, 'R'),
		    pointer->extension[0] == 'M' ? separator : "", out);
	return true;
}

static bool print_uuid(const struct pointer *pointer, struct buffer *out)
{
	static const uint8_t group_sizes[] = { 4, 2, 2, 2, 6 };
	bool is_little_endian = has_modifier(pointer, 'l') || has_modifier(pointer, 'L');
	const uint8_t *group = pointer->bytes.data;
	size_t start = out->size;

	if (pointer->bytes.size < UUID_SIZE)
		return false;
	for (size_t i = 0; i < COUNT_OF(group_sizes); group += group_sizes[i++]) {
		buffer_add_string(out, i ? "-" : "");
		print_bytes(group, group_sizes[i], is_little_endian && i < 3, "", out);
	}
	if (has_modifier(pointer, 'B') || has_modifier(pointer, 'L'))
		for (size_t i = start; i < out->size; i++)
			out->data[i] = (char)toupper(out->data[i]);
	return true;
}

static bool print_hex_bytes(const struct pointer *pointer, struct buffer *out)
{
	size_t count = MINIMUM((size_t)MINIMUM(pointer->width, MOST_HEX_BYTES), pointer->bytes.size);
	char style = pointer->extension[1];

	print_bytes(pointer->bytes.data, count, false,
		    style == 'C' ? ":" :
		    style == 'D' ? "-" :
		    style == 'N' ? "" :
				   " ",
		    out);
	return true;
}

static bool print_bitmap(const struct pointer *pointer, struct buffer *out)
{
	(has_modifier(pointer, 'l') ? bitmap_print_ranges : bitmap_print_words)(
		pointer->bytes, (size_t)pointer->width, pointer->record->machine, out);
	return true;
}

static bool print_physical_address(const struct pointer *pointer, struct buffer *out)
{
	size_t size = pointer->bytes.size;

	if (!trace_is_integer_size(size))
		return false;
	buffer_add_string(out, "0x");
	buffer_add_hex_zero_padded(out, trace_load(pointer->bytes.data, size, pointer->record->machine.swap),
				   2 * (int)size);
	return true;
}

static void print_ipv4(const struct pointer *pointer, const uint8_t *bytes, struct buffer *out)
{
	bool is_little_endian = pointer->record->machine.swap == HOST_IS_BIG_ENDIAN;
	bool is_reversed = has_modifier(pointer, 'l') || (has_modifier(pointer, 'h') && is_little_endian);

	for (size_t i = 0; i < IPV4_SIZE; i++) {
		buffer_add_string(out, i ? "." : "");
		buffer_add_zero_padded(out, bytes[is_reversed ? IPV4_SIZE - 1 - i : i],
				       pointer->extension[0] == 'i' ? 3 : 1);
	}
}

static void print_ipv6(const struct pointer *pointer, const uint8_t *bytes, struct buffer *out)
{
	bool has_colons = pointer->extension[0] == 'I';
	char text[INET6_ADDRSTRLEN];

	if (has_colons && has_modifier(pointer, 'c') && inet_ntop(AF_INET6, bytes, text, sizeof(text))) {
		buffer_add_string(out, text);
		return;
	}
	for (size_t i = 0; i < IPV6_SIZE; i += 2) {
		buffer_add_string(out, i && has_colons ? ":" : "");
		print_bytes(bytes + i, 2, false, "", out);
	}
}

static void print_suffix(const struct pointer *pointer, char modifier, char mark, uint64_t value,
			 struct buffer *out)
{
	if (!has_modifier(pointer, modifier))
		return;
	buffer_add_char(out, mark);
	buffer_add_unsigned(out, value, 0);
}

static bool print_socket_address(const struct pointer *pointer, struct buffer *out)
{
	const uint8_t *bytes = pointer->bytes.data;
	size_t size = pointer->bytes.size;
	bool swap = pointer->record->machine.swap;
	uint64_t family = size >= IPV4_OFFSET + IPV4_SIZE ? trace_load(bytes, 2, swap) : 0;
	bool is_ipv6 = family == FAMILY_IPV6 && size >= SCOPE_OFFSET + sizeof(uint32_t);
	bool has_brackets = is_ipv6 && strpbrk(pointer->extension, "pfs");

	if (!is_ipv6 && family != FAMILY_IPV4) {
		buffer_add_string(out, "(einval)");
		return true;
	}
	buffer_add_string(out, has_brackets ? "[" : "");
	if (is_ipv6)
		print_ipv6(pointer, bytes + IPV6_OFFSET, out);
	else
		print_ipv4(pointer, bytes + IPV4_OFFSET, out);
	buffer_add_string(out, has_brackets ? "]" : "");
	print_suffix(pointer, 'p', ':', ntohs(load_u16(bytes + PORT_OFFSET)), out);
	if (is_ipv6) {
		print_suffix(pointer, 'f', '/', ntohl(load_u32(bytes + IPV4_OFFSET)) & 0xfffffff, out);
		print_suffix(pointer, 's', '%', trace_load(bytes + SCOPE_OFFSET, 4, swap), out);
	}
	return true;
}

static bool print_network_address(const struct pointer *pointer, struct buffer *out)
{
	char version = pointer->extension[1];

	if (version == 'S')
		return print_socket_address(pointer, out);
	if (version == '4' && pointer->bytes.size >= IPV4_SIZE)
		print_ipv4(pointer, pointer->bytes.data, out);
	else if (version == '6' && pointer->bytes.size >= IPV6_SIZE)
		print_ipv6(pointer, pointer->bytes.data, out);
	else
		return false;
	return true;
}

/* A function that returns false has printed nothing, and the address is printed instead. */
static const struct extension {
	const char *letters;
	bool (*print)(const struct pointer *pointer, struct buffer *out);
	bool width_is_length;
} extensions[] = {
	{ "SsFfB", print_symbol },
	{ "e", print_error_name },
	{ "Mm", print_mac },
	{ "U", print_uuid },
	{ "Ii", print_network_address },
	{ "a", print_physical_address },
	{ "h", print_hex_bytes, true },
	{ "b", print_bitmap, true },
};

bool pointer_print(const struct print_step *step, int width, const struct trace_record *record,
		   struct buffer *out)
{
	uint64_t address = step->value->is_integer ? expression_integer(step->value, record) : 0;
	struct pointer pointer = { step->extension, integer_convert(address, step->type),
				   expression_bytes(step->value, record), width, record };

	for (size_t i = 0; step->extension[0] && i < COUNT_OF(extensions); i++)
		if (strchr(extensions[i].letters, step->extension[0]) && extensions[i].print(&pointer, out))
			return !extensions[i].width_is_length;
	print_address(pointer.address, out);
	return true;
}

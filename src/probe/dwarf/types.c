#include "probe/dwarf/types.h"

#include <inttypes.h>

#include "probe/definition.h"

/* Searches through bases and anonymous members could take exponential time on damaged data. */
enum { MOST_ARRAY_ELEMENTS = 64, MOST_MEMBERS_VISITED = 100000 };

static bool declared_type(Dwarf_Die *entry, Dwarf_Die *type)
{
	Dwarf_Attribute attribute;

	if (!dwarf_formref_die(dwarf_attr_integrate(entry, DW_AT_type, &attribute), type))
		return false;
	/* With -fdebug-types-section, a stub stands for the type. */
	dwarf_formref_die(dwarf_attr(type, DW_AT_signature, &attribute), type);
	return true;
}

bool type_of(Dwarf_Die *entry, Dwarf_Die *type)
{
	return declared_type(entry, type) && !dwarf_peel_type(type, type);
}

static bool is_reference(Dwarf_Die *type)
{
	return dwarf_tag(type) == DW_TAG_reference_type || dwarf_tag(type) == DW_TAG_rvalue_reference_type;
}

static bool is_pointer(Dwarf_Die *type)
{
	return dwarf_tag(type) == DW_TAG_pointer_type || is_reference(type);
}

static bool has_members(Dwarf_Die *type)
{
	int tag = dwarf_tag(type);

	return tag == DW_TAG_structure_type || tag == DW_TAG_union_type || tag == DW_TAG_class_type;
}

static uint64_t size_of(Dwarf_Die *type)
{
	Dwarf_Word size;

	return dwarf_aggregate_size(type, &size) ? 0 : size;
}

bool type_is_floating(Dwarf_Die *type)
{
	return dwarf_tag(type) == DW_TAG_base_type && entry_number(type, DW_AT_encoding, 0) == DW_ATE_float;
}

bool type_is_integer(Dwarf_Die *type)
{
	uint64_t encoding = entry_number(type, DW_AT_encoding, 0);

	return is_pointer(type) || dwarf_tag(type) == DW_TAG_enumeration_type ||
	       (dwarf_tag(type) == DW_TAG_base_type && size_of(type) <= 8 && encoding != DW_ATE_float &&
		encoding != DW_ATE_complex_float && encoding != DW_ATE_decimal_float);
}

static void add_name(Dwarf_Die *entry, unsigned depth, struct buffer *out)
{
	Dwarf_Die type;

	if (depth == DWARF_MOST_DEPTH || !declared_type(entry, &type)) {
		buffer_add_string(out, "void");
		return;
	}
	int tag = dwarf_tag(&type);
	const char *name = dwarf_diename(&type);

	if (tag == DW_TAG_subroutine_type) {
		buffer_add_string(out, "(function_type)");
	} else if (has_members(&type) || tag == DW_TAG_enumeration_type) {
		const char *keyword = tag == DW_TAG_union_type	     ? "union" :
				      tag == DW_TAG_class_type	     ? "class" :
				      tag == DW_TAG_enumeration_type ? "enum" :
								       "struct";

		buffer_printf(out, "%s %s", keyword, name ?: "{...}");
	} else if (name) {
		buffer_add_string(out, name);
	} else {
		add_name(&type, depth + 1, out);
		buffer_add_string(out, is_reference(&type)	? "&" :
				       is_pointer(&type)	? "*" :
				       tag == DW_TAG_array_type ? "[]" :
								  "");
	}
}

void type_add_name(Dwarf_Die *entry, struct buffer *out)
{
	add_name(entry, 0, out);
}

static struct error *follow_pointer(struct access *access)
{
	if (access->count == ACCESS_MOST_STEPS)
		return error_create("it follows more than %d pointers", ACCESS_MOST_STEPS - 1);
	access->offsets[access->count++] = 0;
	return type_of(&access->type, &access->type) ? NULL : error_create("it follows a pointer to void");
}

/* Fails for a virtual base, whose place only the running program knows. */
static bool member_offset(Dwarf_Die *member, uint64_t *offset)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *operations;
	size_t count;

	*offset = 0;
	if (!dwarf_attr(member, DW_AT_data_member_location, &attribute))
		return !dwarf_hasattr(member, DW_AT_declaration);
	if (dwarf_getlocation(&attribute, &operations, &count) || count != 1 ||
	    operations->atom != DW_OP_plus_uconst)
		return false;
	*offset = operations->number;
	return true;
}

struct member_search {
	const char *name;
	Dwarf_Die found;
	uint64_t offset;
	struct string_list others;
	unsigned visited;
};

/* A type's own members hide those of its bases, so they are searched first. */
static bool find_member(struct member_search *search, Dwarf_Die *type, uint64_t base, unsigned depth)
{
	for (int is_nested = 0; is_nested < 2 && depth < DWARF_MOST_DEPTH; is_nested++) {
		DWARF_FOR_EACH_CHILD (member, type) {
			const char *name = dwarf_diename(&member);
			int tag = dwarf_tag(&member);
			uint64_t offset;
			Dwarf_Die inner;

			if (++search->visited > MOST_MEMBERS_VISITED)
				return false;
			if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) || is_nested != !name ||
			    !member_offset(&member, &offset))
				continue;
			if (name && text_equal(name, search->name)) {
				search->found = member;
				search->offset = base + offset;
				return true;
			}
			if (name)
				string_list_add(&search->others, name);
			else if (type_of(&member, &inner) &&
				 find_member(search, &inner, base + offset, depth + 1))
				return true;
		}
	}
	return false;
}

static struct error *list_members(struct error *error, Dwarf_Die *type)
{
	struct member_search search = { "" };
	AUTO_BUFFER names = { 0 };

	find_member(&search, type, 0, 0);
	string_list_join(&search.others, ", ", &names);
	string_list_deinit(&search.others);
	if (dwarf_hasattr(type, DW_AT_declaration))
		return error_append(error,
				    "; %s is only declared in this source file, so its members are unknown",
				    dwarf_diename(type) ?: "the type");
	return error_append(error, "; the members are: %s", buffer_string(&names));
}

/* Both processors that variables are fetched on are little-endian. */
static struct error *place_bits(struct access *access, Dwarf_Die *member)
{
	uint64_t size = size_of(&access->type), count = entry_number(member, DW_AT_bit_size, 0);
	uint64_t first = entry_number(member, DW_AT_data_bit_offset, 0);

	if (!count || !size || size > 8)
		return NULL;
	if (dwarf_hasattr(member, DW_AT_bit_offset))
		first = 8 * entry_number(member, DW_AT_byte_size, size) - count -
			entry_number(member, DW_AT_bit_offset, 0);
	/* In a packed structure, a field may straddle two aligned words of its type. */
	uint64_t skipped = first % (8 * size) + count > 8 * size ? first / 8 : first / (8 * size) * size;

	access->offsets[access->count - 1] += skipped;
	access->bit_count = (unsigned)count;
	access->first_bit = (unsigned)(first - 8 * skipped);
	return access->first_bit + count <= 8 * size ? NULL :
						       error_create("the bit field straddles two words");
}

static struct error *step_to_member(struct access *access, const char *name, bool is_arrow)
{
	struct member_search search = { name };

	if (is_arrow ? has_members(&access->type) : is_pointer(&access->type))
		return error_create("write '%s' before %s", is_arrow ? "." : "->", name);
	if (is_pointer(&access->type))
		TRY(follow_pointer(access));
	if (!has_members(&access->type))
		return error_create("what comes before %s has no members", name);
	bool is_found = find_member(&search, &access->type, 0, 0);

	string_list_deinit(&search.others);
	if (!is_found)
		return list_members(error_create("there is no member '%s'", name), &access->type);
	access->offsets[access->count - 1] += search.offset;
	if (!type_of(&search.found, &access->type))
		return error_create("the type of %s is unknown", name);
	return place_bits(access, &search.found);
}

/* The number of elements in the dimensions from `first` on, and the number of those dimensions. */
static uint64_t count_elements(Dwarf_Die *array, unsigned first, unsigned *dimensions)
{
	uint64_t count = 1;
	unsigned position = 0;

	DWARF_FOR_EACH_CHILD (range, array)
		if (position++ >= first)
			count *= entry_number(&range, DW_AT_count,
					      entry_number(&range, DW_AT_upper_bound, UINT64_MAX) + 1);
	*dimensions = position > first ? position - first : 0;
	return count;
}

static struct error *step_to_element(struct access *access, int64_t index)
{
	unsigned dimensions = 0;
	uint64_t row_length = 1;
	Dwarf_Die element;

	if (is_pointer(&access->type)) {
		TRY(follow_pointer(access));
		element = access->type;
	} else if (dwarf_tag(&access->type) == DW_TAG_array_type && type_of(&access->type, &element)) {
		row_length = count_elements(&access->type, ++access->indexed_dimensions, &dimensions);
	} else {
		return error_create("only an array or a pointer takes an index");
	}
	if (index && (!row_length || !size_of(&element)))
		return error_create("the size of an element is not fixed");
	access->offsets[access->count - 1] += (uint64_t)index * row_length * size_of(&element);
	if (!dimensions) {
		access->type = element;
		access->indexed_dimensions = 0;
	}
	return NULL;
}

static struct error *take_step(struct access *access, const char **steps)
{
	bool is_index = **steps == '[', is_arrow = text_starts_with(*steps, "->");
	const char *start = *steps + 1 + is_arrow;
	AUTO_FREE char *word =
		copy_string_part(start, is_index ? strcspn(start, "]") : identifier_length(start));
	const char *end = start + strlen(word);
	int64_t index;

	if (is_index ? !*end || !text_to_signed(word, &index) : !*word || !(is_arrow || **steps == '.'))
		return error_usage("'%s' is none of .MEMBER, ->MEMBER and [NUMBER]", *steps);
	*steps = end + is_index;
	if (is_reference(&access->type) && !is_arrow)
		TRY(follow_pointer(access));
	return is_index ? step_to_element(access, index) : step_to_member(access, word, is_arrow);
}

struct error *access_parse(struct access *access, Dwarf_Die *variable, const char *steps)
{
	Dwarf_Die referred;

	*access = (struct access){ .count = 1 };
	if (!type_of(variable, &access->type))
		return error_create("its type is unknown");
	while (*steps)
		TRY(take_step(access, &steps));
	/* A reference to a number stands for the number. One to an object is shown as its address. */
	if (is_reference(&access->type) && type_of(&access->type, &referred) && !has_members(&referred))
		return follow_pointer(access);
	return NULL;
}

static char sign_letter(Dwarf_Die *type)
{
	Dwarf_Die base;

	if (is_pointer(type) || type_is_floating(type))
		return 'x';
	bool has_base = dwarf_tag(type) == DW_TAG_enumeration_type && type_of(type, &base);
	uint64_t encoding = entry_number(has_base ? &base : type, DW_AT_encoding, DW_ATE_signed);

	return encoding == DW_ATE_signed || encoding == DW_ATE_signed_char ? 's' : 'u';
}

static struct error *add_number_type(Dwarf_Die *type, const char *cast, struct buffer *out)
{
	if (has_members(type))
		return list_members(error_create("a probe cannot fetch a whole structure"), type);
	uint64_t size = is_pointer(type) ? 8 : size_of(type);

	if ((!type_is_integer(type) && !type_is_floating(type)) || !size || size > 8 || size & (size - 1))
		return error_create("a probe fetches only numbers of up to 8 bytes, pointers and strings");
	buffer_printf(out, "%c%" PRIu64, cast ? *cast : sign_letter(type), 8 * size);
	return NULL;
}

static struct error *add_array_type(struct access *access, const char *cast, struct buffer *out)
{
	unsigned dimensions;
	uint64_t count = count_elements(&access->type, access->indexed_dimensions, &dimensions);
	Dwarf_Die element;

	if (!type_of(&access->type, &element) || !count || count > MOST_ARRAY_ELEMENTS)
		return error_create(
			"a probe fetches only arrays of 1 to %d elements; add an index, or :string",
			MOST_ARRAY_ELEMENTS);
	TRY(add_number_type(&element, cast, out));
	buffer_printf(out, "[%" PRIu64 "]", count);
	return NULL;
}

struct error *access_choose_type(struct access *access, const char *cast, struct buffer *out)
{
	bool is_array = dwarf_tag(&access->type) == DW_TAG_array_type;

	if (cast && (text_equal(cast, "string") || text_equal(cast, "ustring"))) {
		if (!is_array && !is_pointer(&access->type))
			return error_create("only a pointer or an array can be a string");
		if (!is_array && access->count == ACCESS_MOST_STEPS)
			return follow_pointer(access);
		if (!is_array)
			access->offsets[access->count++] = 0;
	}
	if (access->bit_count && (!cast || *cast == 's') && sign_letter(&access->type) == 's')
		return error_create(
			"the kernel fetches a bit field without its sign, so -1 would read as %" PRIu64
			"; add :u if that will do",
			UINT64_MAX >> (64 - MINIMUM(access->bit_count, 64U)));
	if (access->bit_count && (!cast || *cast != 'b'))
		buffer_printf(out, "b%u@%u/%" PRIu64, access->bit_count, access->first_bit,
			      8 * size_of(&access->type));
	else if (cast && !(strlen(cast) == 1 && strchr("sux", *cast)))
		buffer_add_string(out, cast);
	else
		return is_array ? add_array_type(access, cast, out) :
				  add_number_type(&access->type, cast, out);
	return NULL;
}

#include <linux/hw_breakpoint.h>

#include "events/forms/form.h"

static struct error *parse_access(const char *text, uint32_t *access)
{
	*access = 0;
	for (const char *letter = text; *letter; letter++) {
		uint32_t bit = *letter == 'r' ? HW_BREAKPOINT_R :
			       *letter == 'w' ? HW_BREAKPOINT_W :
			       *letter == 'x' ? HW_BREAKPOINT_X :
						0;

		if (!bit || *access & bit)
			break;
		*access |= bit;
	}
	if (!*text || (size_t)__builtin_popcount(*access) != strlen(text))
		return error_usage("a breakpoint's access is r, w, rw or x, not '%s'", text);
	return NULL;
}

/* Ends the text at the separator, and returns what followed it, or NULL. */
static char *cut_at(char *text, char separator)
{
	char *found = strchr(text, separator);

	if (!found)
		return NULL;
	*found = '\0';
	return found + 1;
}

static uint64_t instruction_length(void)
{
#ifdef __aarch64__
	return 4;
#else
	return sizeof(long);
#endif
}

struct error *event_form_breakpoint(struct event_list *list, struct event_text *text)
{
	if (!text_starts_with(text->head, "mem:"))
		return NULL;
	AUTO_FREE char *address_text = copy_string(text->head + strlen("mem:"));
	const char *access_text = cut_at(address_text, ':'), *length_text = cut_at(address_text, '/');
	uint32_t access = HW_BREAKPOINT_RW;
	uint64_t address;

	TRY(event_text_refuse_terms(text));
	if (!text_to_unsigned(address_text, 0, &address))
		return error_usage(
			"a breakpoint is written mem:ADDRESS[/LENGTH][:ACCESS], such as mem:0x1000/8:w");
	if (access_text)
		TRY(parse_access(access_text, &access));
	uint64_t length = access == HW_BREAKPOINT_X ? instruction_length() : HW_BREAKPOINT_LEN_4;

	if (length_text && (!text_to_unsigned(length_text, 0, &length) || !length))
		return error_usage("'%s' is not a breakpoint's length in bytes", length_text);
	struct perf_event_attr *attribute = &event_list_add(list, PERF_TYPE_BREAKPOINT, 0)->attribute;

	attribute->bp_type = access;
	attribute->bp_addr = address;
	attribute->bp_len = length;
	return NULL;
}

#include "tracefmt/tracing_data.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/bytes.h"
#include "tracefmt/tracefs.h"

static void add_u32(struct buffer *out, size_t value)
{
	buffer_add(out, &(uint32_t){ (uint32_t)value }, sizeof(uint32_t));
}

static void add_terminated(struct buffer *out, const char *text, size_t length)
{
	buffer_add(out, text, length);
	buffer_add_char(out, '\0');
}

static void add_text(struct buffer *out, const struct buffer *text)
{
	buffer_add(out, &(uint64_t){ text->size }, sizeof(uint64_t));
	buffer_add(out, text->data, text->size);
}

static struct error *add_header_file(const char *root, const char *name, struct buffer *out)
{
	AUTO_FREE char *path = format_string("events/%s", name);
	AUTO_BUFFER text = { 0 };

	TRY(tracefs_read(root, path, &text));
	add_terminated(out, name, strlen(name));
	add_text(out, &text);
	return NULL;
}

static bool has_id(const char *root, const char *name, uint64_t wanted)
{
	uint64_t id;

	return tracefs_has(root, name) && !error_discard(tracefs_read_id(root, name, &id)) && id == wanted;
}

static struct error *add_name(const char *root, struct tracepoint_reference tracepoint,
			      struct string_list *names)
{
	const char *name =
		tracepoint.name && has_id(root, tracepoint.name, tracepoint.id) ? tracepoint.name : NULL;
	AUTO_STRING_LIST all = { 0 };

	if (!name)
		TRY(tracefs_list(root, "*", "*", &all));
	for (size_t i = 0; i < all.count && !name; i++)
		if (has_id(root, all.items[i], tracepoint.id))
			name = all.items[i];
	if (!name)
		return error_create("no tracepoint in %s has the id %" PRIu64, root, tracepoint.id);
	if (!string_list_contains(names, name))
		string_list_add(names, name);
	return NULL;
}

/* Adds the count and the formats of the tracepoints whose names start with `prefix`. */
static struct error *add_formats(const char *root, const struct string_list *names, const char *prefix,
				 struct buffer *out)
{
	size_t count = 0;

	VECTOR_FOR_EACH (name, names)
		count += text_starts_with(*name, prefix);
	add_u32(out, count);
	VECTOR_FOR_EACH (name, names) {
		AUTO_BUFFER text = { 0 };

		if (!text_starts_with(*name, prefix))
			continue;
		TRY(tracefs_read_format(root, *name, &text));
		add_text(out, &text);
	}
	return NULL;
}

static struct error *add_systems(const char *root, const struct string_list *names, struct buffer *out)
{
	AUTO_STRING_LIST prefixes = { 0 };

	VECTOR_FOR_EACH (name, names) {
		AUTO_FREE char *prefix = copy_string_part(*name, strcspn(*name, ":") + 1);

		if (!text_equal(prefix, "ftrace:") && !string_list_contains(&prefixes, prefix))
			string_list_add(&prefixes, prefix);
	}
	TRY(add_formats(root, names, "ftrace:", out));
	add_u32(out, prefixes.count);
	VECTOR_FOR_EACH (prefix, &prefixes) {
		const char *end = strstr(*prefix, TRACEFS_TEMPORARY_MARK) ?: strchr(*prefix, ':');

		add_terminated(out, *prefix, (size_t)(end - *prefix));
		TRY(add_formats(root, names, *prefix, out));
	}
	return NULL;
}

/* Without this table, some strings print as addresses, which is no reason to refuse a recording. */
static void add_kernel_strings(const char *root, struct buffer *out)
{
	AUTO_BUFFER text = { 0 };

	if (error_discard(tracefs_read(root, "printk_formats", &text)))
		text.size = 0;
	add_u32(out, text.size);
	buffer_add(out, text.data, text.size);
}

struct error *tracing_data_build(const struct tracepoint_reference *tracepoints, size_t count,
				 struct buffer *out)
{
	AUTO_FREE char *root = NULL;
	AUTO_STRING_LIST names = { 0 };

	TRY(tracefs_find(&root));
	for (size_t i = 0; i < count; i++)
		TRY(add_name(root, tracepoints[i], &names));

	buffer_add_string(out, TRACING_DATA_MAGIC);
	add_terminated(out, "0.6", 3);
	buffer_add_char(out, HOST_IS_BIG_ENDIAN);
	buffer_add_char(out, sizeof(long));
	add_u32(out, (size_t)sysconf(_SC_PAGESIZE));
	TRY(add_header_file(root, "header_page", out));
	TRY(add_header_file(root, "header_event", out));
	TRY(add_systems(root, &names, out));
	add_u32(out, 0); /* kallsyms */
	add_kernel_strings(root, out);
	add_text(out, &(struct buffer){ 0 }); /* saved_cmdlines: COMM records say more */
	return NULL;
}

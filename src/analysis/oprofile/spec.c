#include "analysis/oprofile/spec.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <strings.h>

#include "base/buffer.h"
#include "events/oprofile_events.h"

static struct error *parse_folder(void *field, const char *value)
{
	*(const char **)field = value;
	return NULL;
}

/* A backslash keeps a comma in a name. */
static struct error *parse_names(void *field, const char *value)
{
	AUTO_BUFFER name = { 0 };

	for (;; value++) {
		if (*value && *value != ',') {
			value += *value == '\\' && value[1] == ',';
			buffer_add_char(&name, *value);
			continue;
		}
		if (!name.size)
			return error_usage("a name in the list is empty");
		VECTOR_PUSH((struct string_list *)field, buffer_take_string(&name));
		if (!*value)
			return NULL;
	}
}

/* Recordings hold absolute paths without links. A relative path that is gone matches by its end. */
static struct error *parse_images(void *field, const char *value)
{
	struct string_list *patterns = field;
	size_t first = patterns->count;

	TRY(parse_names(patterns, value));
	for (size_t i = first, end = patterns->count; i < end; i++) {
		const char *typed = patterns->items[i];
		char *real = realpath(typed, NULL);

		if (real)
			VECTOR_PUSH(patterns, real);
		else if (*typed != '/' && strchr(typed, '/'))
			VECTOR_PUSH(patterns,
				    format_string("*/%s", typed + 2 * text_starts_with(typed, "./")));
	}
	return NULL;
}

static struct error *parse_values(void *field, const char *value)
{
	AUTO_STRING_LIST parts = { 0 };
	uint64_t number;

	string_list_split(&parts, value, ",");
	VECTOR_FOR_EACH (part, &parts) {
		if (!text_to_unsigned(*part, strncasecmp(*part, "0x", 2) ? 10 : 16, &number))
			return error_usage("'%s' is not a number", *part);
		VECTOR_PUSH((struct string_list *)field, format_string("%" PRIu64, number));
	}
	return NULL;
}

static struct error *parse_ids(void *field, const char *value)
{
	return text_equal(value, "all") ? NULL : number_ranges_parse(field, value);
}

#define FIELD(member) offsetof(struct profile_spec, member)
static const struct {
	const char *name;
	size_t offset;
	struct error *(*parse)(void *field, const char *value);
} tags[] = {
	{ "archive", FIELD(archive), parse_folder },
	{ "session", FIELD(sessions), parse_names },
	{ "session-exclude", FIELD(excluded_sessions), parse_names },
	{ "image", FIELD(images), parse_images },
	{ "image-exclude", FIELD(excluded_images), parse_images },
	{ "lib-image", FIELD(libraries), parse_images },
	{ "lib-image-exclude", FIELD(excluded_libraries), parse_images },
	{ "event", FIELD(events), parse_names },
	{ "count", FIELD(counts), parse_values },
	{ "unit-mask", FIELD(unit_masks), parse_values },
	{ "cpu", FIELD(cpus), parse_ids },
	{ "tgid", FIELD(pids), parse_ids },
	{ "tid", FIELD(tids), parse_ids },
};

static struct error *add_word(struct profile_spec *spec, const char *word)
{
	size_t length = strcspn(word, ":/");
	AUTO_FREE char *tag = copy_string_part(word, length);
	AUTO_STRING_LIST names = { 0 };

	if (word[length] != ':')
		return parse_images(&spec->either_images, word);
	for (size_t i = 0; i < COUNT_OF(tags); i++) {
		if (text_equal(tags[i].name, tag))
			return word[length + 1] ?
				       tags[i].parse((char *)spec + tags[i].offset, word + length + 1) :
				       error_usage("a value must follow the colon");
		string_list_add(&names, tags[i].name);
	}
	return error_suggest(
		error_usage("there is no tag '%s' (write ./NAME for a binary with a colon)", tag), tag,
		&names);
}

static struct error *misplaced_braces(void)
{
	return error_usage("compare two profiles as 'SHARED { OLD } { NEW }', with spaces round the braces");
}

struct error *profile_specs_parse(struct profile_specs *specs, char *const *words, int count)
{
	size_t closed = 0;
	bool is_open = false;

	for (int i = 0; i < count; i++) {
		const char *word = words[i];

		if (text_equal(word, is_open ? "}" : "{") && closed < 2) {
			closed += is_open;
			is_open = !is_open;
			continue;
		}
		if (*word == '{' || text_ends_with(word, "}"))
			return misplaced_braces();
		for (size_t side = 0; side < 2; side++)
			if (!is_open || side == closed)
				TRY(error_prefix(add_word(&specs->items[side], word),
						 "profile specification '%s'", word));
	}
	if (is_open)
		return misplaced_braces();
	/* With one pair of braces, the shared words alone are the new profile. */
	specs->count = closed ? 2 : 1;
	return NULL;
}

void profile_specs_deinit(struct profile_specs *specs)
{
	for (size_t side = 0; side < COUNT_OF(specs->items); side++) {
		string_list_deinit(&specs->items[side].either_images);
		for (size_t i = 0; i < COUNT_OF(tags); i++) {
			void *field = (char *)&specs->items[side] + tags[i].offset;

			if (tags[i].parse == parse_ids)
				number_ranges_deinit(field);
			else if (tags[i].parse != parse_folder)
				string_list_deinit(field);
		}
	}
}

bool path_matches_any(const struct string_list *patterns, const char *path)
{
	VECTOR_FOR_EACH (pattern, patterns)
		if (text_equal(*pattern, path) || !fnmatch(*pattern, path, 0) ||
		    (!strchr(*pattern, '/') && !fnmatch(*pattern, path_base_name(path), 0)))
			return true;
	return false;
}

static bool allows(const struct string_list *patterns, const char *path)
{
	return !patterns->count || path_matches_any(patterns, path);
}

bool profile_spec_keeps_image(const struct profile_spec *spec, const char *application, const char *image)
{
	return (allows(&spec->either_images, application) || allows(&spec->either_images, image)) &&
	       allows(&spec->images, application) && !path_matches_any(&spec->excluded_images, application) &&
	       allows(&spec->libraries, image) && !path_matches_any(&spec->excluded_libraries, image);
}

static bool allows_value(const struct string_list *values, uint64_t value)
{
	AUTO_FREE char *text = format_string("%" PRIu64, value);

	return !values->count || string_list_contains(values, text);
}

/* A unit mask and modifiers may follow the name. */
static bool names_event(const char *wanted, const char *recorded)
{
	return wanted && !strncasecmp(wanted, recorded, strlen(wanted)) &&
	       strchr(":.", recorded[strlen(wanted)]);
}

bool profile_spec_keeps_event(const struct profile_spec *spec, const char *name, uint64_t count,
			      uint64_t unit_mask)
{
	bool is_named = !spec->events.count;

	VECTOR_FOR_EACH (wanted, &spec->events)
		is_named |= names_event(*wanted, name) || names_event(oprofile_generic_name(*wanted), name);
	return is_named && allows_value(&spec->counts, count) && allows_value(&spec->unit_masks, unit_mask);
}

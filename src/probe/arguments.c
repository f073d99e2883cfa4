#include "probe/arguments.h"

#include "probe/dwarf/types.h"

#define USER_MARK "@user"

enum { MOST_NAME_LENGTH = 28 }; /* the kernel's 32, less room for a suffix */

struct resolution {
	struct probe_arguments *out;
	struct probe_target *target;
	struct probe_site *site;
	const struct probe_definition *definition;
	struct error *absence;
	struct variables variables;
	bool needs_prologue;
};

/* [NAME=]EXPRESSION[:TYPE][@user], in its parts. */
struct request {
	const char *name, *expression, *cast;
	bool is_in_user_memory;
};

struct probe_argument *probe_arguments_named(const struct probe_arguments *arguments, const char *name)
{
	VECTOR_FOR_EACH (argument, arguments)
		if (text_equal(argument->name, name))
			return argument;
	return NULL;
}

static void add(struct resolution *resolution, const char *name, const char *fetch, const char *type)
{
	const char *stem = probe_target_format(resolution->target, "%.*s", MOST_NAME_LENGTH, name);

	name = stem;
	for (unsigned i = 1; probe_arguments_named(resolution->out, name); i++)
		name = probe_target_format(resolution->target, "%s_%u", stem, i);
	VECTOR_PUSH(resolution->out, (struct probe_argument){ name, fetch, type });
}

static struct request parse_request(struct probe_target *target, const char *text)
{
	size_t length = identifier_length(text);
	bool has_name = length && text[length] == '=';
	char *expression = arena_copy_string(&target->arena, has_name ? text + length + 1 : text);
	char *mark = identifier_length(expression) ? strstr(expression, USER_MARK) : NULL;

	if (mark)
		memmove(mark, mark + strlen(USER_MARK), strlen(mark + strlen(USER_MARK)) + 1);
	char *colon = text_ends_with(expression, "\"") ? NULL : strrchr(expression, ':');

	if (colon)
		*colon = '\0';
	return (struct request){ has_name ? arena_copy_text(&target->arena, text, length) : NULL, expression,
				 colon ? colon + 1 : NULL, mark };
}

/* "a->b.c[1]" is called c. */
static const char *last_name(struct probe_target *target, const char *expression)
{
	const char *last = expression;

	for (const char *next = expression; *next; next++)
		if (*next == '.' || *next == '>')
			last = next + 1;
	return arena_copy_text(&target->arena, last, identifier_length(last));
}

static void add_absent(struct resolution *resolution, const char *name, const char *variable,
		       const char *state)
{
	AUTO_STRING_LIST available = { 0 };
	AUTO_BUFFER place = { 0 }, names = { 0 };

	add(resolution, name, NULL, NULL);
	if (resolution->absence)
		return;
	VECTOR_FOR_EACH (other, &resolution->variables)
		if (!other->is_global && variable_is_available(resolution->target, resolution->site, other))
			string_list_add(&available, other->name);
	string_list_join(&available, ", ", &names);
	probe_address_add_name(resolution->target, resolution->site->address, &place);
	resolution->absence =
		error_create("at %s, '%s' %s; available there: %s", buffer_string(&place), variable, state,
			     available.count ? buffer_string(&names) : "no local variable");
}

/* Returns NULL, and says why in `result`, if the kernel cannot get there. */
static const char *fetch_access(struct resolution *resolution, struct variable *variable,
				const struct access *access, bool is_in_user_memory,
				enum location_result *result)
{
	uint64_t address = resolution->site->address;
	struct value_place place;

	*result = location_find(resolution->target, resolution->site, &variable->die, access->offsets[0],
				&place);
	resolution->needs_prologue |= *result == LOCATION_AFTER_PROLOGUE;
	if (*result != LOCATION_FOUND)
		return NULL;
	for (size_t i = 1; i < access->count; i++) {
		if (!value_place_follow(resolution->target, address, &place))
			return NULL;
		place.number += access->offsets[i];
		place.is_in_user_memory = is_in_user_memory && resolution->target->is_kernel;
	}
	return value_place_fetch(resolution->target, address, &place);
}

static struct error *add_variable(struct resolution *resolution, const struct request *request,
				  bool is_optional)
{
	struct probe_target *target = resolution->target;
	AUTO_FREE char *root = copy_string_part(request->expression, identifier_length(request->expression));
	struct variable *variable = variables_named(&resolution->variables, root);
	const char *name = request->name ?: last_name(target, request->expression);
	enum location_result result;
	AUTO_BUFFER type = { 0 };
	struct access access;

	if (!variable) {
		add_absent(resolution, name, root, "is no variable");
		return NULL;
	}
	TRY(access_parse(&access, &variable->die, request->expression + strlen(root)));
	TRY(access_choose_type(&access, request->cast, &type));
	const char *fetch = fetch_access(resolution, variable, &access, request->is_in_user_memory, &result);

	if (fetch)
		add(resolution, name, fetch, arena_copy_string(&target->arena, buffer_string(&type)));
	else if (!is_optional)
		add_absent(resolution, name, request->expression,
			   result == LOCATION_OPTIMISED_OUT ?
				   "is optimised out" :
				   "is computed, or in a register or a part of one that probes cannot read");
	return NULL;
}

/* Structures and arrays are left out: they are fetched member by member, on request. */
static void add_all_variables(struct resolution *resolution, bool only_parameters)
{
	VECTOR_FOR_EACH (variable, &resolution->variables) {
		Dwarf_Die type;

		if (variable->is_global || (only_parameters && !variable->is_parameter) ||
		    identifier_length(variable->name) != strlen(variable->name) ||
		    !type_of(&variable->die, &type) || dwarf_tag(&type) == DW_TAG_array_type)
			continue;
		error_discard(
			add_variable(resolution, &(struct request){ .expression = variable->name }, true));
	}
}

/* Once a function has returned, its result is the only variable that is left. */
static void add_result(struct resolution *resolution)
{
	struct access access = { .count = 1 };
	AUTO_BUFFER type = { 0 };

	if (type_of(&resolution->site->instance.die, &access.type) && type_is_integer(&access.type) &&
	    !error_discard(access_choose_type(&access, NULL, &type)))
		add(resolution, "retval", "$retval",
		    arena_copy_string(&resolution->target->arena, buffer_string(&type)));
}

static struct error *add_typed(struct resolution *resolution, const char *text, size_t position)
{
	struct probe_target *target = resolution->target;
	struct request request = parse_request(target, text);
	bool is_return = resolution->definition->point.is_return;
	bool wants_locals = text_equal(text, "$vars"),
	     wants_all = wants_locals || text_equal(text, "$params");

	if (!*request.expression || (request.cast && !*request.cast))
		return error_usage("write [NAME=]VALUE[:TYPE]");
	if (text_equal(request.expression, "$retval") && !is_return)
		return error_usage("only a probe on FUNCTION%%return has it");
	if (!wants_all && !identifier_length(request.expression)) {
		bool is_pointer = request.cast && text_ends_with(request.cast, "string") &&
				  (*request.expression == '%' || text_equal(request.expression, "$retval"));

		add(resolution, request.name ?: probe_target_format(target, "arg%zu", position),
		    is_pointer ? probe_target_format(target, "+0(%s)", request.expression) :
				 request.expression,
		    request.cast);
		return NULL;
	}
	TRY(variables_check_site(target, resolution->site));
	if (!resolution->variables.count)
		variables_find(&resolution->variables, resolution->site, true);
	AUTO_FREE char *root = copy_string_part(request.expression, identifier_length(request.expression));

	if (!wants_all && !variables_named(&resolution->variables, root))
		variables_add_exported(&resolution->variables, target, root);
	const struct variable *variable = variables_named(&resolution->variables, root);

	if (is_return && wants_locals)
		add_result(resolution);
	else if (is_return && (wants_all || (variable && !variable->is_global)))
		return error_usage(
			"local variables are gone once the function has returned; fetch $retval here, "
			"and them with a second probe on its entry");
	else if (wants_all)
		add_all_variables(resolution, !wants_locals);
	else
		return add_variable(resolution, &request, false);
	return NULL;
}

static struct error *add_each(struct resolution *resolution)
{
	const struct string_list *typed = &resolution->definition->arguments;
	struct error *error = NULL;

	for (size_t i = 0; i < typed->count && !error; i++)
		error = error_prefix(add_typed(resolution, typed->items[i], i + 1), "%s", typed->items[i]);
	variables_deinit(&resolution->variables);
	return error;
}

struct error *probe_arguments_add(struct probe_arguments *out, struct probe_target *target,
				  struct probe_site *site, const struct probe_definition *definition,
				  struct error **absence)
{
	struct resolution resolution = { out, target, site, definition };
	size_t count = out->count;
	struct error *error = add_each(&resolution);
	uint64_t body = !error && resolution.needs_prologue ? line_after_prologue(&site->instance) : 0;

	if (body) {
		error_discard(TAKE(resolution.absence));
		out->count = count;
		site->address = body;
		error = add_each(&resolution);
	}
	*absence = error_first(*absence, resolution.absence);
	return error;
}

#include "cmd/support/annotate_settings.h"

#include "base/linkage.h"
#include "cmd/support/histogram_settings.h"

/* A shell leaves the ~ in --name=~/path alone. */
static char *expand_home(const char *path)
{
	if (*path != '~')
		return copy_string(path);
	const char *rest = strchrnul(path, '/');
	AUTO_FREE char *user = copy_string_part(path + 1, (size_t)(rest - path - 1));
	AUTO_FREE char *other_home = NULL;
	const char *home = !*user ? getenv("HOME") : user_find(user, NULL, &other_home) ? other_home : NULL;

	return home ? format_string("%s%s", home, rest) : copy_string(path);
}

static struct error *set_path(char **owner, const char **user, const char *value)
{
	if (!*value)
		return error_usage("the path is empty");
	free(*owner);
	*user = *owner = expand_home(value);
	return NULL;
}

static struct error *parse_objdump(void *field, const char *value)
{
	struct annotate_settings *settings = CONTAINER_OF(field, struct annotate_settings, objdump);

	return set_path(&settings->objdump, &settings->listing.objdump, value);
}

static struct error *parse_prefix(void *field, const char *value)
{
	struct annotate_settings *settings = CONTAINER_OF(field, struct annotate_settings, prefix);

	return set_path(&settings->prefix, &settings->listing.paths.prefix, value);
}

static struct error *parse_percent_type(void *field, const char *value)
{
	static const char *const names[] = { "local-period", "local-hits", "global-period", "global-hits" };

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		if (text_equal(value, names[i])) {
			*(struct share_base *)field = (struct share_base){ i / 2, i % 2 };
			return NULL;
		}
	}
	return error_usage("'%s' is none of local-period, local-hits, global-period and global-hits", value);
}

#define SETTINGS struct annotate_settings
const struct option disassembly_options[] = {
	OPTION_CALLBACK(0, "objdump", SETTINGS, objdump, "PATH",
			"run this objdump (default: one that knows the code's architecture)", parse_objdump),
	OPTION_STRING('M', "disassembler-style", SETTINGS, listing.style, "STYLE",
		      "pass this to objdump -M, such as intel"),
	OPTION_FLAG(0, "asm-raw", SETTINGS, shows_bytes, "show each instruction's bytes"),
	OPTION_END,
};

const struct option annotation_options[] = {
	OPTION_FLAG(0, "source", SETTINGS, shows_source, "with --no-source, show only the instructions"),
	OPTION_CALLBACK(0, "prefix", SETTINGS, prefix, "DIR", "look for source files under this folder",
			parse_prefix),
	OPTION_UNSIGNED(0, "prefix-strip", SETTINGS, listing.paths.stripped_folders, "N",
			"first drop N leading folders from their paths"),
	OPTION_CALLBACK(
		0, "percent-type", SETTINGS, base, "TYPE",
		"take shares of the function (local-period, local-hits) or of everything (global-period, global-hits)",
		parse_percent_type),
	OPTION_END,
};

void annotate_settings_init(struct annotate_settings *settings, const struct config *config)
{
	settings->shows_source = !config_flag(config, "annotate.hide_src_code", false);
	settings->listing.style = config_string(config, "annotate.disassembler_style");
	config_apply(config, "annotate.objdump", parse_objdump, &settings->objdump);
}

void annotate_settings_deinit(struct annotate_settings *settings)
{
	free(settings->objdump);
	free(settings->prefix);
}

struct error *annotate_settings_check(const struct annotate_settings *settings)
{
	if (settings->listing.paths.stripped_folders && !settings->prefix)
		return error_usage("--prefix-strip needs --prefix, the folder that replaces what it drops");
	return NULL;
}

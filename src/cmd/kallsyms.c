#include <inttypes.h>

#include "cmd/support/command.h"
#include "symbols/kernel/kallsyms.h"
#include "symbols/kernel/running.h"

struct kallsyms_settings {
	const char *path;
	bool is_verbose;
};

static const struct option options[] = {
	OPTION_STRING(0, "kallsyms", struct kallsyms_settings, path, "FILE",
		      "search this copy of /proc/kallsyms"),
	OPTION_FLAG('v', "verbose", struct kallsyms_settings, is_verbose,
		    "say how many symbols were searched"),
	OPTION_END,
};

/* Static functions can share a name, so there may be several. Returns how many. */
static size_t add_matches(const struct symbol_table *table, const char *name, const char *owner,
			  const char *file, struct buffer *out)
{
	size_t found = 0;

	VECTOR_FOR_EACH (symbol, &table->symbols) {
		if (!text_equal(symbol->raw_name, name))
			continue;
		/* The list has no sizes: a symbol reaches to the next higher address. */
		uint64_t end = UINT64_MAX;

		VECTOR_FOR_EACH (other, &table->symbols)
			if (other->start > symbol->start)
				end = MINIMUM(end, other->start);
		end = end == UINT64_MAX ? symbol->start : end;
		buffer_printf(out, "%s: %s %s %#" PRIx64 "-%#" PRIx64 " (%#" PRIx64 "-%#" PRIx64 ")\n", name,
			      owner, file, symbol->start, end, symbol->start, end);
		found++;
	}
	return found;
}

static void add_symbol(const struct kallsyms *list, const char *name, struct buffer *out)
{
	size_t found = add_matches(&list->core, name, "[kernel]", "[kernel.kallsyms]", out);

	VECTOR_FOR_EACH (module, &list->modules)
		found += add_matches(&module->table, name, module->name, module->name, out);
	if (!found)
		buffer_printf(out, "%s: not found\n", name);
}

static struct error *run(void *context, struct invocation *invocation)
{
	const struct kallsyms_settings *settings = context;
	const char *path = settings->path ?: RUNNING_KALLSYMS;
	CLEANUP(kallsyms_deinit) struct kallsyms list = { 0 };
	AUTO_BUFFER text = { 0 };

	if (!invocation->arguments.count)
		return error_usage("name a symbol of the kernel");
	TRY(kallsyms_read(&list, path, NULL));
	if (!kallsyms_shows_addresses(path))
		return error_create("%s hides the kernel's addresses; run as root", path);
	if (settings->is_verbose)
		notes_add(invocation->notes, "%s has %zu symbols of the kernel, and %zu modules", path,
			  list.core.symbols.count, list.modules.count);
	for (int i = 0; i < invocation->arguments.count; i++)
		add_symbol(&list, invocation->arguments.words[i], &text);
	return sink_flush(invocation_output(invocation), &text);
}

static const struct command kallsyms = {
	.name = "kallsyms",
	.summary = "find symbols in the running kernel and its modules",
	.usage = "[OPTIONS] NAME...",
	.groups = (const struct option_group[]){ { .options = options }, { 0 } },
	.takes_arguments = true,
	.settings_size = sizeof(struct kallsyms_settings),
	.run = run,
};
REGISTER_COMMAND(kallsyms);

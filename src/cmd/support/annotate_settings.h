/* The options of every command that shows instructions or source lines. */
#pragma once

#include "analysis/annotate/listing.h"
#include "cmd/support/command.h"

struct annotate_settings {
	struct listing_options listing; /* set `keeps_mangled_names` from the reader's settings */
	struct share_base base;
	bool shows_source, shows_bytes;

	/* Private: what the listing's options point to. */
	char *objdump, *prefix;
};

/* Each takes a struct annotate_settings. */
extern const struct option disassembly_options[]; /* --objdump, -M, --asm-raw */
extern const struct option annotation_options[]; /* --source, --prefix, --prefix-strip, --percent-type */

#define ANNOTATE_GROUP(title, options, structure, field)                                 \
	{                                                                                \
		title, options, OPTION_FIELD(structure, field, struct annotate_settings) \
	}
#define ANNOTATE_GROUPS(structure, field)                                     \
	ANNOTATE_GROUP("Disassembly", disassembly_options, structure, field), \
		ANNOTATE_GROUP("Annotation", annotation_options, structure, field)

/* Reads the [annotate] section of ~/.perfconfig. */
void annotate_settings_init(struct annotate_settings *settings, const struct config *config);
void annotate_settings_deinit(struct annotate_settings *settings);

/* Call this once the options are parsed. */
MUST_USE struct error *annotate_settings_check(const struct annotate_settings *settings);

#include "output/annotate/document.h"

#include <inttypes.h>

#include "output/annotate/listing_text.h"
#include "output/annotate/source_text.h"
#include "symbols/source.h"

/* The functions of one binary that could not be shown for one reason. */
struct omission {
	struct binary *binary;
	const char *first; /* the hottest one's name */
	size_t others;
	char *reason;
};

static void omit(struct annotation_document *document, const struct sampled_function *function,
		 const char *reason)
{
	const char *name = sampled_function_name(function);

	VECTOR_FOR_EACH (omission, &document->omissions) {
		if (omission->binary == function->binary && text_equal(omission->reason, reason)) {
			omission->others += omission->first != name;
			return;
		}
	}
	VECTOR_PUSH(&document->omissions,
		    (struct omission){ function->binary, name, 0, copy_string(reason) });
}

/* One note for each binary is enough: its files are usually all missing. */
static void note_missing_file(struct annotation_document *document, struct binary *binary, const char *path)
{
	if (binary_source_has_changed(binary, path))
		return;
	VECTOR_FOR_EACH (noted, &document->lacking_source)
		if (*noted == binary)
			return;
	VECTOR_PUSH(&document->lacking_source, binary);
	notes_add(
		document->notes,
		"%s, a source file of %s, is missing or too short; say where the sources are with --prefix and --prefix-strip",
		path, binary_short_name(binary));
}

static struct source_sheet *make_sheet(const struct annotation_document *document,
				       const struct sampled_function *function)
{
	struct source_sheet *sheet = source_sheet_create(&document->options.paths, function->event_count);

	source_sheet_add(sheet, function);
	if (document->view == VIEW_SOURCE)
		source_sheet_add_extent(sheet, function);
	source_sheet_finish(sheet);
	return sheet;
}

static struct error *end_function(struct annotation_document *document)
{
	document->shown++;
	return table_flush(document->sink, &document->out, false);
}

static struct error *write_source(struct annotation_document *document,
				  const struct sampled_function *function)
{
	AUTO_SOURCE_SHEET *sheet = make_sheet(document, function);

	if (!sheet->files.count) {
		omit(document, function,
		     "the debug data has no source lines there; compile with -g or install the debug package, or leave out --source-only");
		return NULL;
	}
	VECTOR_FOR_EACH (file, &sheet->files)
		if (!binary_source_text((*file)->binary, (*file)->path, VECTOR_LAST(&(*file)->lines)->number))
			note_missing_file(document, function->binary, (*file)->path);
	if (document->style.shows_line_names)
		sheet_add_summary(&document->out, sheet, function, &document->style);
	sheet_add_source(&document->out, sheet, function, &document->style);
	return end_function(document);
}

static struct error *write_listing(void *context, size_t index, const struct listing *listing)
{
	struct annotation_document *document = context;
	const struct sampled_function *function = document->functions[index];

	if (listing->lacks_objdump)
		return error_create("%s", listing->error->message);
	if (listing->error) {
		omit(document, function, listing->error->message);
		return NULL;
	}
	if (listing->missing_file && document->with_source)
		note_missing_file(document, function->binary, listing->missing_file);
	if (listing->misaligned_samples)
		notes_add(
			document->notes,
			"%" PRIu64
			" samples of %s fell inside instructions, and count for those; the code that ran may differ from what is shown",
			listing->misaligned_samples, sampled_function_name(function));
	if (document->style.shows_line_names) {
		AUTO_SOURCE_SHEET *sheet = make_sheet(document, function);

		sheet_add_summary(&document->out, sheet, function, &document->style);
	}
	(document->view == VIEW_PLAIN ? listing_add_plain : listing_add_labelled)(
		&document->out, listing, function, &document->style, document->with_source);
	return end_function(document);
}

struct error *annotation_document_write(struct annotation_document *document,
					const struct sampled_function *const *functions, size_t count)
{
	document->functions = functions;
	document->options.skips_source = !document->with_source && !document->style.shows_line_names;
	if (document->view != VIEW_SOURCE)
		return listings_visit(functions, count, &document->options, document->jobs, write_listing,
				      document);
	for (size_t i = 0; i < count; i++)
		TRY(write_source(document, functions[i]));
	return NULL;
}

static struct error *describe(const struct omission *omission)
{
	AUTO_FREE char *others = omission->others ? format_string(" and %zu more", omission->others) : NULL;

	return error_create("cannot annotate %s%s in %s: %s", omission->first, others ?: "",
			    binary_short_name(omission->binary), omission->reason);
}

struct error *annotation_document_finish(struct annotation_document *document)
{
	struct error *error = NULL;

	VECTOR_FOR_EACH (omission, &document->omissions) {
		if (!document->shown && !error)
			error = describe(omission);
		else if (!document->skips_quietly)
			notes_add_error(document->notes, describe(omission));
	}
	return error;
}

void annotation_document_deinit(struct annotation_document *document)
{
	VECTOR_FOR_EACH (omission, &document->omissions)
		free(omission->reason);
	VECTOR_DEINIT(&document->omissions);
	VECTOR_DEINIT(&document->lacking_source);
	buffer_deinit(&document->out);
}

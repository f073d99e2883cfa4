#include "output/gmon.h"

#include "symbols/elf/image.h"

enum {
	TAG_HISTOGRAM = 0,
	TAG_ARC = 1,
	BIN_BYTES = 2, /* gprof's finest */
	UNIT_NAME_BYTES = 15,
	WIDEST_GAP = 1 << 20, /* within one histogram */
};

struct bin {
	uint64_t address, samples;
};

struct gmon {
	struct binary *binary;
	const struct elf_image *file;
	VECTOR(struct bin) bins;
	struct buffer out;
};

static void gmon_deinit(struct gmon *gmon)
{
	VECTOR_DEINIT(&gmon->bins);
	buffer_deinit(&gmon->out);
}

/* gprof reads numbers in the binary's byte order. */
static void put(struct gmon *gmon, uint64_t value, unsigned size)
{
	bool is_big_endian = HOST_IS_BIG_ENDIAN != gmon->file->swap;

	for (unsigned i = 0; i < size; i++)
		buffer_add_char(&gmon->out, (char)(value >> 8 * (is_big_endian ? size - 1 - i : i)));
}

static void put_address(struct gmon *gmon, uint64_t address)
{
	put(gmon, address, gmon->file->is_64_bit ? 8 : 4);
}

static void add_bins(struct gmon *gmon, const struct sampled_function *code)
{
	VECTOR_FOR_EACH (sampled, &code->offsets) {
		uint64_t address;

		if (sampled->event || !binary_offset_to_address(code->binary, sampled->offset, &address))
			continue;
		/* gprof gives a bin that two functions share to the second. */
		if (code->symbol && address % BIN_BYTES == 0 && sampled->offset + 1 == code->symbol->end &&
		    sampled->offset > code->symbol->start)
			address--;
		VECTOR_PUSH(&gmon->bins,
			    (struct bin){ address - address % BIN_BYTES, sampled->counts.samples });
	}
}

static int compare_bins(const void *a, const void *b)
{
	return COMPARE(((const struct bin *)a)->address, ((const struct bin *)b)->address);
}

/* Takes what fits in 16 bits from each bin, and says whether any has more. */
static bool put_histogram(struct gmon *gmon, struct bin *bin, const struct bin *end)
{
	static const char unit[UNIT_NAME_BYTES] = "samples";
	uint64_t low = bin->address, high = end[-1].address + BIN_BYTES;
	bool has_more = false;

	put(gmon, TAG_HISTOGRAM, 1);
	put_address(gmon, low);
	put_address(gmon, high);
	put(gmon, (high - low) / BIN_BYTES, 4);
	put(gmon, 1, 4);
	buffer_add(&gmon->out, unit, sizeof(unit));
	buffer_add_char(&gmon->out, '1');
	for (uint64_t address = low; address != high; address += BIN_BYTES) {
		uint64_t count = 0;

		for (; bin < end && bin->address == address; bin++) {
			uint64_t taken = MINIMUM(bin->samples, UINT16_MAX - count);

			count += taken;
			bin->samples -= taken;
			has_more |= bin->samples != 0;
		}
		put(gmon, count, 2);
	}
	return has_more;
}

/* gprof adds up histograms of the same range, so large counts take several. */
static struct error *write_histograms(struct gmon *gmon, struct sink *sink)
{
	struct bin *bins = gmon->bins.items;

	for (size_t start = 0, end; start < gmon->bins.count; start = end) {
		for (end = start + 1;
		     end < gmon->bins.count && bins[end].address - bins[end - 1].address <= WIDEST_GAP;)
			end++;
		while (put_histogram(gmon, bins + start, bins + end))
			TRY(sink_flush_if_full(sink, &gmon->out));
	}
	return NULL;
}

static bool is_in_file(const struct gmon *gmon, const struct selected_symbol *symbol,
		       const struct image *image)
{
	return symbol->use->image == image && symbol->code->binary &&
	       build_id_equal(binary_build_id(symbol->code->binary), binary_build_id(gmon->binary));
}

static void put_arcs(struct gmon *gmon, const struct selected_symbol *caller, const struct image *image)
{
	VECTOR_FOR_EACH (call, &caller->callees) {
		const struct selected_symbol *callee = (*call)->callee;

		if (!caller->code->symbol || !callee->code->symbol || !is_in_file(gmon, callee, image))
			continue;
		for (uint64_t left = (*call)->samples[0]; left; left -= MINIMUM(left, UINT32_MAX)) {
			put(gmon, TAG_ARC, 1);
			put_address(gmon, caller->address);
			put_address(gmon, callee->address);
			put(gmon, MINIMUM(left, UINT32_MAX), 4);
		}
	}
}

static struct error *gather(struct gmon *gmon, const struct symbol_rows *rows, const struct image *image)
{
	AUTO_BUFFER problem = { 0 };

	VECTOR_FOR_EACH (row, rows) {
		if (row->symbol->use->image != image || !selected_symbol_has_samples(row->symbol))
			continue;
		gmon->binary = gmon->binary ?: row->symbol->code->binary;
		if (!gmon->binary)
			break;
		if (!is_in_file(gmon, row->symbol, image))
			return error_create(
				"the samples are of several builds of %s, and gprof reads one; choose "
				"a session or process",
				image->path);
		add_bins(gmon, row->symbol->code);
	}
	gmon->file = gmon->binary ? binary_image(gmon->binary) : NULL;
	if (gmon->file && gmon->bins.count)
		return NULL;
	if (gmon->binary)
		binary_explain_problem(gmon->binary, &problem);
	return error_create("no sample can be placed in an ELF file %s%s%s", image->path,
			    problem.size ? ": " : "", buffer_string(&problem));
}

static struct error *write_image(struct sink *sink, const struct symbol_rows *rows, const struct image *image)
{
	CLEANUP(gmon_deinit) struct gmon gmon = { 0 };

	TRY(gather(&gmon, rows, image));
	VECTOR_SORT(&gmon.bins, compare_bins);
	buffer_add_string(&gmon.out, "gmon");
	put(&gmon, 1, 4);
	buffer_add_repeated(&gmon.out, 0, 12);
	TRY(write_histograms(&gmon, sink));
	VECTOR_FOR_EACH (row, rows)
		if (is_in_file(&gmon, row->symbol, image))
			put_arcs(&gmon, row->symbol, image);
	return sink_flush(sink, &gmon.out);
}

/* gprof passes over most local symbols with a dot in their name. */
static bool is_hidden_from_gprof(const struct symbol *symbol)
{
	return symbol && symbol->binding == STB_LOCAL && strchr(symbol->raw_name, '.');
}

static void note_hidden_functions(const struct symbol_rows *rows, const struct image *image,
				  struct notes *notes)
{
	const struct selected_symbol *hottest = NULL;
	uint64_t all = 0, hidden = 0;

	VECTOR_FOR_EACH (row, rows) {
		const struct sampled_function *code = row->symbol->code;
		uint64_t samples = 0;

		if (row->symbol->use->image != image)
			continue;
		VECTOR_FOR_EACH (sampled, &code->offsets)
			samples += sampled->event ? 0 : sampled->counts.samples;
		all += samples;
		if (samples && is_hidden_from_gprof(code->symbol)) {
			hidden += samples;
			hottest = hottest ?: row->symbol;
		}
	}
	if (hottest && percent_of(hidden, all) >= 1)
		notes_add(
			notes,
			"gprof may give %.1f%% of the samples to the wrong functions, as it passes over the "
			"compiler's copies, such as %s; build with -fno-ipa-sra -fno-ipa-cp "
			"-fno-partial-inlining -fno-reorder-blocks-and-partition, or use opreport",
			percent_of(hidden, all), hottest->code->symbol->raw_name);
}

void gmon_choose_merging(struct selection_options *options)
{
	options->merges_libraries = options->merges_cpus = options->merges_pids = true;
}

static struct error *choose_image(const struct profile_selection *selection,
				  const struct string_list *patterns, const struct image **out)
{
	bool is_alone = selection->applications.count == 1;

	*out = NULL;
	VECTOR_FOR_EACH (use, &selection->applications) {
		const struct image *image = (*use)->application;

		if (patterns->count ? !path_matches_any(patterns, image->path) :
				      *out || !(image->is_program || is_alone))
			continue;
		if (*out)
			return error_create("gprof reads one binary, and both %s and %s match; name one",
					    (*out)->path, image->path);
		*out = image;
	}
	return *out ? NULL :
		      error_create("no sample fell in the program's own code; name a binary that has some");
}

struct error *gmon_write(struct sink *sink, const struct profile_selection *selection,
			 const struct string_list *patterns, double threshold, struct notes *notes)
{
	AUTO_SYMBOL_ROWS rows = { 0 };
	const struct image *image;

	if (sink->is_terminal)
		return error_usage("a gmon.out is not text; name a file with -o");
	TRY(choose_image(selection, patterns, &image));
	if (!patterns->count)
		notes_add(notes, "the profile is that of %s", image->path);
	if (selection->columns.count > 1)
		notes_add(
			notes,
			"gprof shows one event, so only %s is written; opgprof's event:NAME chooses another",
			selection->columns.items[0]->event);
	symbol_rows_fill(&rows, selection, NULL,
			 &(struct symbol_order){ .threshold = threshold, .keeps_callers = true });
	note_hidden_functions(&rows, image, notes);
	return write_image(sink, &rows, image);
}

#include "capture/python/walk.h"

#include "base/hash_table.h"

enum {
	MOST_THREADS = 4096,
	/* From 3.11 on a frame's callers mostly lie just below it. */
	CALLERS_BYTES = 1024,
	/* From 3.12 on, a frame with this owner or a later one only marks where native code called. */
	OWNED_BY_NATIVE_CODE = 3,
	REFERENCE_TAGS = 3,
	MOST_EXPECTED_CODES = 128,
	/*
	 * Code that is made and dropped in a loop reuses all its addresses. So the names of this many inner frames are
	 * read again until they have proved steady, and from then on now and then.
	 */
	REREAD_FRAMES = 4,
	PROVING_READS = 16,
	HASHED_TEXT_BYTES = 192,
	/* From this version on, each code object has a number of its own, at this distance from its first line. */
	FIRST_WITH_CODE_VERSIONS = 12,
	CODE_VERSION_DISTANCE = 24,
	WORD = sizeof(uint64_t),
};

static uint64_t read_word(struct python_walk *walk, uint64_t address)
{
	const uint8_t *bytes = peeker_get(&walk->peeker, address, WORD, 0);

	return bytes ? load_u64(bytes) : 0;
}

bool python_threads_next(struct python_threads *threads, struct python_walk *walk,
			 const struct python_layout *layout)
{
	peeker_forget(&walk->peeker);
	while (threads->steps++ < MOST_THREADS) {
		const uint8_t *state = peeker_get(&walk->peeker, threads->next, layout->thread_size, 0);

		if (state) {
			threads->state = threads->next;
			threads->thread_id = load_u64(state + layout->thread_id);
			threads->next = load_u64(state + layout->thread_next);
			return true;
		}
		threads->interpreter = read_word(
			walk, threads->interpreter ? threads->interpreter + layout->interpreter_next :
						     layout->runtime + layout->interpreters_head);
		if (!threads->interpreter)
			break;
		threads->next = read_word(walk, threads->interpreter + layout->threads_head);
	}
	return false;
}

/* Reads a frame or a C frame, and notes it for the next walk, whose outer frames will be the same. */
static const uint8_t *follow(struct python_walk *walk, const struct python_layout *layout, uint64_t address,
			     size_t before)
{
	if (walk->trail_count < COUNT_OF(walk->trail) &&
	    address - (uintptr_t)walk->peeker.stack.data >= walk->peeker.stack.size)
		walk->trail[walk->trail_count++] = address;
	return peeker_get(&walk->peeker, address, layout->frame_size, before);
}

/* Asks for what the last walk read, so that mostly one system call does for all. */
static void want_last_walk(struct python_walk *walk, const struct python_layout *layout)
{
	for (uint32_t i = 0; i < walk->trail_count;) {
		uint64_t highest = walk->trail[i], lowest = highest;
		/* The stack may have grown since. */
		size_t above =
			layout->minor < 11 ? 0 : MINIMUM(bytes_left_in_page(highest), (size_t)CALLERS_BYTES);

		/* Neighbours make one piece. */
		while (++i < walk->trail_count && walk->trail[i] < lowest &&
		       lowest - walk->trail[i] < CALLERS_BYTES / 2)
			lowest = walk->trail[i];
		peeker_want(&walk->peeker, lowest, highest - lowest + MAXIMUM(above, layout->frame_size));
	}
	walk->trail_count = 0;
	for (uint32_t i = 0; walk->peeker.is_own && i < MINIMUM(walk->count, (uint32_t)MOST_EXPECTED_CODES);
	     i++)
		if (!i || walk->codes[i].address != walk->codes[i - 1].address)
			peeker_want(&walk->peeker, walk->codes[i].address, layout->code_size);
}

static void add_frame(struct python_walk *walk, const struct python_layout *layout, uint64_t address,
		      const uint8_t *frame)
{
	uint32_t i = walk->count++;

	walk->frames[i] = (struct python_frame){ .address = address };
	walk->codes[i].address = load_u64(frame + layout->frame_code) & ~(uint64_t)REFERENCE_TAGS;
	walk->instructions[i] = layout->minor < 11 ? load_u32(frame + layout->frame_instruction) :
						     load_u64(frame + layout->frame_instruction);
	walk->tlbc_indexes[i] = layout->code_tlbc ? load_u32(frame + layout->frame_tlbc_index) : 0;
}

static void mark_entry(struct python_walk *walk, uint64_t anchor)
{
	struct python_frame *last = walk->count ? &walk->frames[walk->count - 1] : NULL;

	if (last && !last->is_entry) {
		last->is_entry = true;
		last->anchor = anchor;
	}
}

/* At an entry, before 3.13. Returns whether the outer C frame agrees that `caller` is the next Python frame. */
static bool leave_cframe(struct python_walk *walk, const struct python_layout *layout, uint64_t *cframe,
			 uint64_t caller)
{
	const uint8_t *native = *cframe ? follow(walk, layout, *cframe, 0) : NULL;

	mark_entry(walk, *cframe + (layout->minor < 11 ? 0 : layout->current_frame));
	*cframe = native ? load_u64(native + layout->cframe_previous) : 0;
	return layout->minor < 11 || !caller || caller == read_word(walk, *cframe + layout->current_frame);
}

/* Returns whether the chain is sound: it ends with an entry, and agrees with that of the C frames. */
static bool follow_chain(struct python_walk *walk, const struct python_layout *layout, uint64_t address,
			 uint64_t cframe)
{
	walk->count = 0;
	for (unsigned steps = 0; address && walk->count < PYTHON_MOST_FRAMES; steps++) {
		const uint8_t *frame = follow(walk, layout, address, layout->minor < 11 ? 0 : CALLERS_BYTES);

		if (!frame || steps > 2 * PYTHON_MOST_FRAMES)
			return false;
		uint64_t previous = load_u64(frame + layout->frame_previous);
		uint8_t owner = frame[layout->frame_owner];
		bool is_marker = layout->minor >= 12 && owner >= OWNED_BY_NATIVE_CODE;

		if (!is_marker)
			add_frame(walk, layout, address, frame);
		if (is_marker && !layout->cframe)
			mark_entry(walk, address);
		else if ((is_marker || layout->minor < 11 || (layout->minor == 11 && owner)) &&
			 !leave_cframe(walk, layout, &cframe, previous))
			return false;
		address = previous;
	}
	return address || !walk->count || walk->frames[walk->count - 1].is_entry;
}

static bool read_chain(struct python_walk *walk, const struct python_layout *layout, const uint8_t *state)
{
	uint64_t cframe = layout->cframe ? load_u64(state + layout->cframe) : 0;

	if (layout->minor != 11 && layout->minor != 12)
		return follow_chain(walk, layout, load_u64(state + layout->current_frame), cframe);
	/* The interpreter publishes a new C frame before it has filled it in. */
	for (unsigned attempt = 0; attempt < 2; attempt++) {
		const uint8_t *native = follow(walk, layout, cframe, 0);

		if (!native)
			break;
		uint64_t outer = load_u64(native + layout->cframe_previous);

		if (follow_chain(walk, layout, load_u64(native + layout->current_frame), cframe) &&
		    walk->count)
			return true;
		cframe = outer;
	}
	return false;
}

/* Without the global lock, each thread has its own copy of the bytecode. */
static uint64_t find_bytecode(struct python_walk *walk, const struct python_layout *layout, uint32_t i)
{
	const struct python_code_fields *code = &walk->codes[i];

	return walk->tlbc_indexes[i] ?
		       read_word(walk, code->tlbc + WORD * (1 + (uint64_t)walk->tlbc_indexes[i])) :
		       code->address + layout->code_bytecode;
}

static bool read_code(struct python_walk *walk, const struct python_layout *layout, uint32_t i)
{
	struct python_code_fields *code = &walk->codes[i];
	struct python_frame *frame = &walk->frames[i];
	const uint8_t *bytes = peeker_get(&walk->peeker, code->address, layout->code_size, 0);

	if (!bytes || load_u64(bytes + layout->object_type) != layout->code_type)
		return false;
	code->name = load_u64(bytes + layout->code_name);
	code->file = load_u64(bytes + layout->code_file);
	code->lines = load_u64(bytes + layout->code_lines);
	code->tlbc = load_u64(bytes + layout->code_tlbc);
	code->first_line = (int32_t)load_u32(bytes + layout->code_first_line);
	code->bytecode_size = layout->minor < 11 ? 0 : 2 * (uint32_t)load_u64(bytes + layout->object_size);

	uint64_t unique = layout->minor >= FIRST_WITH_CODE_VERSIONS ?
				  load_u32(bytes + layout->code_first_line + CODE_VERSION_DISTANCE) :
				  code->bytecode_size;
	const uint64_t parts[] = { code->address, code->name, code->file, code->lines,
				   unique << 32 | (uint32_t)code->first_line };

	code->fingerprint = 0;
	for (size_t part = 0; part < COUNT_OF(parts); part++)
		code->fingerprint = hash_combine(code->fingerprint, parts[part]);
	code->fingerprint |= 1;
	if (layout->minor < 11) {
		frame->bytecode = load_u64(bytes + layout->code_bytecode) + layout->bytes_data;
		frame->offset = (int32_t)(walk->instructions[i] << (layout->minor == 10));
		return true;
	}
	frame->bytecode = find_bytecode(walk, layout, i);
	frame->offset = (int32_t)(walk->instructions[i] - frame->bytecode);
	/* Before 3.13 a new frame points just before its code. */
	return walk->instructions[i] - frame->bytecode + 2 <= code->bytecode_size + 2;
}

/* From 3.13 on, the interpreter puts a frame of its own beneath a call of __init__. */
static bool is_shim(const struct python_code_fields *code)
{
	return !code->first_line && code->name == code->file;
}

/* The innermost frame may be half made or half gone. Any other must be right. */
static bool read_codes(struct python_walk *walk, const struct python_layout *layout)
{
	/* Another process may have replaced a code object since, and a long stack needs the room. */
	if (!walk->peeker.is_own || walk->count > MOST_EXPECTED_CODES)
		peeker_forget(&walk->peeker);
	for (uint32_t i = 0; i < walk->count; i++)
		if (!i || walk->codes[i].address != walk->codes[i - 1].address)
			peeker_need(&walk->peeker, walk->codes[i].address, layout->code_size);
	for (uint32_t i = 0; i < walk->count; i++) {
		bool is_code = read_code(walk, layout, i);

		if (!is_code && i)
			return false;
		if (!is_code || is_shim(&walk->codes[i]))
			walk->codes[i].fingerprint = 0;
	}
	return true;
}

struct text_place {
	uint64_t address;
	uint32_t size;
	uint8_t width;
};

static size_t text_peek_size(const struct python_layout *layout, uint64_t address)
{
	return MAXIMUM(MINIMUM(bytes_left_in_page(address), (size_t)HASHED_TEXT_BYTES),
		       layout->text_ascii_data);
}

/* Also adds the text's start to the hash. The text is empty unless it is a plain str. */
static struct text_place find_text(struct python_walk *walk, const struct python_layout *layout,
				   uint64_t address, uint64_t *hash)
{
	enum { KIND_BITS = 7, IS_COMPACT = 8, IS_ASCII = 16 };
	size_t size = text_peek_size(layout, address);
	const uint8_t *bytes = peeker_get(&walk->peeker, address, size, 0);
	uint32_t state = bytes ? load_u32(bytes + layout->text_state) >> layout->text_kind_shift : 0;
	uint8_t width = state & KIND_BITS;

	if (!(state & IS_COMPACT) || (width != 1 && width != 2 && width != 4))
		return (struct text_place){ .width = 1 };
	uint64_t length =
		MINIMUM(load_u64(bytes + layout->text_length), (uint64_t)PYTHON_MOST_TEXT_BYTES / width);
	uint32_t start = state & IS_ASCII ? layout->text_ascii_data : layout->text_other_data;

	for (size_t i = start; i < MINIMUM(size, start + length * width); i++)
		*hash = *hash * 31 + bytes[i];
	*hash = hash_combine(*hash, length);
	return (struct text_place){ address + start, (uint32_t)(length * width), width };
}

static bool describe(struct python_walk *walk, const struct python_layout *layout, uint32_t i,
		     const struct text_place texts[2], const struct python_describer *describer)
{
	const struct python_code_fields *code = &walk->codes[i];
	uint64_t bytecode = walk->frames[i].bytecode - layout->bytes_data;
	uint64_t table_size = read_word(walk, code->lines + layout->object_size);
	struct python_description header = {
		.code = walk->frames[i].code,
		.first_line = code->first_line,
		.bytecode_size =
			code->bytecode_size ?: (uint32_t)read_word(walk, bytecode + layout->object_size),
		.name_size = texts[0].size,
		.file_size = texts[1].size,
		.table_size = (uint32_t)MINIMUM(table_size, (uint64_t)PYTHON_MOST_TABLE_BYTES),
		.name_width = texts[0].width,
		.file_width = texts[1].width,
		.minor = (uint16_t)layout->minor,
	};
	const struct text_place parts[] = { texts[0],
					    texts[1],
					    { code->lines + layout->bytes_data, header.table_size } };
	size_t size = sizeof(header) + header.name_size + header.file_size + header.table_size;
	struct python_description *out = describer->reserve(describer->context, size);

	if (!out)
		return false;
	*out = header;
	for (size_t part = 0, at = 0; part < COUNT_OF(parts); at += parts[part++].size)
		if (peeker_copy(&walk->peeker, parts[part].address, parts[part].size, out->bytes + at) !=
		    parts[part].size)
			return false;
	describer->commit(describer->context, out, size);
	return true;
}

static size_t known_index(uint64_t fingerprint)
{
	return (fingerprint >> 1) % PYTHON_KNOWN_CODES;
}

static bool needs_texts(const struct python_walk *walk, const struct python_layout *layout, uint32_t i)
{
	uint64_t fingerprint = walk->codes[i].fingerprint;
	const struct python_known_code *known = &walk->known[known_index(fingerprint)];

	if (!fingerprint || known->fingerprint != fingerprint)
		return fingerprint;
	return i < REREAD_FRAMES && layout->minor < FIRST_WITH_CODE_VERSIONS &&
	       (known->has_changed || known->reads < PROVING_READS || !(walk->number % PROVING_READS));
}

static bool identify(struct python_walk *walk, const struct python_layout *layout, uint32_t i,
		     const struct python_describer *describer)
{
	const struct python_code_fields *code = &walk->codes[i];
	struct python_known_code *known = &walk->known[known_index(code->fingerprint)];
	uint64_t key = code->fingerprint;

	if (!needs_texts(walk, layout, i)) {
		walk->frames[i].code = known->key;
		return true;
	}
	struct text_place texts[2];

	texts[0] = find_text(walk, layout, code->name, &key);
	texts[1] = find_text(walk, layout, code->file, &key);
	walk->frames[i].code = key;
	if (known->key != key && !describe(walk, layout, i, texts, describer))
		return false;
	if (known->fingerprint != code->fingerprint)
		*known = (struct python_known_code){ code->fingerprint, key };
	known->has_changed |= known->key != key;
	known->reads += known->reads < PROVING_READS;
	known->key = key;
	return true;
}

/* Also takes out the frames that are not to be shown. */
static bool identify_codes(struct python_walk *walk, const struct python_layout *layout,
			   const struct python_describer *describer)
{
	uint32_t count = walk->count;

	peeker_forget(&walk->peeker);
	for (uint32_t i = 0; i < count; i++) {
		const struct python_code_fields *code = &walk->codes[i];

		if (!needs_texts(walk, layout, i))
			continue;
		peeker_want(&walk->peeker, code->name, text_peek_size(layout, code->name));
		if (!i || code->file != code[-1].file)
			peeker_want(&walk->peeker, code->file, text_peek_size(layout, code->file));
	}
	walk->count = 0;
	for (uint32_t i = 0; i < count; i++) {
		if (!walk->codes[i].fingerprint) {
			if (walk->frames[i].is_entry)
				mark_entry(walk, walk->frames[i].anchor);
			continue;
		}
		if (!identify(walk, layout, i, describer))
			return false;
		walk->codes[walk->count].address = walk->codes[i].address;
		walk->frames[walk->count++] = walk->frames[i];
	}
	return true;
}

bool python_walk_thread(struct python_walk *walk, const struct python_layout *layout, uint64_t state,
			uint64_t thread_id, const struct python_describer *describer)
{
	peeker_forget(&walk->peeker);
	walk->number++;
	peeker_want(&walk->peeker, state, layout->thread_size);
	want_last_walk(walk, layout);

	const uint8_t *bytes = peeker_get(&walk->peeker, state, layout->thread_size, 0);
	if (!bytes || load_u64(bytes + layout->thread_id) != thread_id || !read_chain(walk, layout, bytes) ||
	    !read_codes(walk, layout) || !identify_codes(walk, layout, describer))
		walk->count = 0;
	return walk->count;
}

#include "capture/python/layout.h"

#include <string.h>

#include "base/bytes.h"

enum { FIRST_WITH_DEBUG_OFFSETS = 13, DEBUG_OFFSETS_BYTES = 1024, MOST_OFFSET = 1 << 16, MOST_READ = 512 };

/* clang-format off */
#define OBJECTS .object_type = 8, .object_size = 16, .bytes_data = 32, .text_state = 32, .text_length = 16

/* From 3.9 to 3.12. The owner of a 3.11 frame stands for its is_entry. */
static const struct python_layout fixed_layouts[] = {
	{ .interpreters_head = 32, .threads_head = 8, .thread_next = 8, .thread_id = 176, .current_frame = 24,
	  .frame_previous = 24, .frame_code = 32, .frame_instruction = 104,
	  .code_file = 104, .code_name = 112, .code_lines = 120, .code_first_line = 40, .code_bytecode = 48,
	  OBJECTS, .text_ascii_data = 48 },
	{ .interpreters_head = 32, .threads_head = 8, .thread_next = 8, .thread_id = 176, .current_frame = 24,
	  .cframe = 48, .cframe_previous = 8, .frame_previous = 24, .frame_code = 32, .frame_instruction = 96,
	  .code_file = 104, .code_name = 112, .code_lines = 120, .code_first_line = 40, .code_bytecode = 48,
	  OBJECTS, .text_ascii_data = 48 },
	{ .interpreters_head = 40, .threads_head = 16, .thread_next = 8, .thread_id = 152, .current_frame = 8,
	  .cframe = 56, .cframe_previous = 16,
	  .frame_previous = 48, .frame_code = 32, .frame_instruction = 56, .frame_owner = 68,
	  .code_file = 112, .code_name = 128, .code_lines = 136, .code_first_line = 72, .code_bytecode = 184,
	  OBJECTS, .text_ascii_data = 48 },
	{ .interpreters_head = 40, .threads_head = 72, .thread_next = 8, .thread_id = 136, .current_frame = 0,
	  .cframe = 56, .cframe_previous = 8,
	  .frame_previous = 8, .frame_code = 0, .frame_instruction = 56, .frame_owner = 70,
	  .code_file = 112, .code_name = 128, .code_lines = 136, .code_first_line = 68, .code_bytecode = 192,
	  OBJECTS, .text_ascii_data = 40 },
};

/*
 * From 3.13 on the interpreter gives its offsets in _Py_DebugOffsets. But that structure grows from one version
 * to the next, so this is where each offset stands in it.
 */
#define AT(field, ...) { offsetof(struct python_layout, field), { __VA_ARGS__ } }
static const struct {
	uint16_t field;
	uint16_t positions[PYTHON_NEWEST + 1 - FIRST_WITH_DEBUG_OFFSETS];
} debug_offsets[] = {
	/*                    3.13 3.14 3.15 */
	AT(interpreters_head,   40,  40,  40),
	AT(interpreter_next,    64,  64,  64),
	AT(threads_head,        72,  72,  72),
	AT(thread_next,        168, 192, 192),
	AT(current_frame,      184, 208, 208),
	AT(thread_id,          192, 216, 240),
	AT(frame_previous,     232, 256, 320),
	AT(frame_code,         240, 264, 328),
	AT(frame_instruction,  248, 272, 336),
	AT(frame_owner,        264, 288, 352),
	AT(frame_tlbc_index,     0, 304, 368),
	AT(code_file,          280, 320, 384),
	AT(code_name,          296, 336, 400),
	AT(code_lines,         304, 344, 408),
	AT(code_first_line,    312, 352, 416),
	AT(code_bytecode,      344, 384, 448),
	AT(code_tlbc,            0, 392, 456),
	AT(object_type,        360, 408, 472),
	AT(object_size,        520, 600, 696),
	AT(bytes_data,         528, 608, 704),
	AT(text_state,         544, 624, 720),
	AT(text_length,        552, 632, 728),
	AT(text_ascii_data,    560, 640, 736),
};
/* clang-format on */

static bool read_debug_offsets(struct python_layout *out, const struct peeker *peeker)
{
	uint8_t bytes[DEBUG_OFFSETS_BYTES];

	if (peeker_copy(peeker, out->runtime, sizeof(bytes), bytes) != sizeof(bytes) ||
	    memcmp(bytes, "xdebugpy", 8) != 0)
		return false;
	for (size_t i = 0; i < COUNT_OF(debug_offsets); i++) {
		uint16_t position = debug_offsets[i].positions[out->minor - FIRST_WITH_DEBUG_OFFSETS];
		uint64_t offset = position ? load_u64(bytes + position) : 0;

		if (offset > MOST_OFFSET)
			return false;
		store_u32((uint8_t *)out + debug_offsets[i].field, (uint32_t)offset);
	}
	return true;
}

static uint32_t size_with(const uint32_t *offsets, size_t count)
{
	uint32_t size = 0;

	for (size_t i = 0; i < count; i++)
		size = MAXIMUM(size, offsets[i] + (uint32_t)sizeof(uint64_t));
	return size;
}
#define SIZE_WITH(...) size_with((uint32_t[]){ __VA_ARGS__ }, COUNT_OF(((uint32_t[]){ __VA_ARGS__ })))

static bool derive(struct python_layout *out)
{
	/* A string that is not ASCII has two more words, and before 3.12 a third. */
	out->text_other_data = out->text_ascii_data + (out->minor < 12 ? 24 : 16);
	/* Without the global lock, `interned` has a byte to itself from 3.14 on. */
	out->text_kind_shift = out->code_tlbc ? 8 : 2;
	out->thread_size = SIZE_WITH(out->thread_next, out->thread_id, out->current_frame, out->cframe);
	out->frame_size = SIZE_WITH(out->frame_previous, out->frame_code, out->frame_instruction,
				    out->frame_owner, out->frame_tlbc_index);
	out->code_size = SIZE_WITH(out->object_type, out->object_size, out->code_file, out->code_name,
				   out->code_lines, out->code_first_line + 24, out->code_tlbc,
				   out->minor < 11 ? out->code_bytecode : 0);
	return SIZE_WITH(out->thread_size, out->frame_size, out->code_size, out->text_other_data) <=
		       MOST_READ &&
	       SIZE_WITH(out->text_state, out->text_length) <= out->text_ascii_data;
}

/* A build that traces references has two more words in each object, and these structures are not as we know them. */
static bool has_usual_objects(const struct python_layout *layout, const struct peeker *peeker,
			      uint64_t type_type)
{
	uint64_t type = 0;

	peeker_copy(peeker, layout->code_type + layout->object_type, sizeof(type), &type);
	return type == type_type;
}

enum python_finding python_layout_find(struct python_layout *out, const struct peeker *peeker,
				       python_symbol_finder *find, void *context)
{
	uint64_t code_type = find(context, "PyCode_Type"), runtime, version_address, version = 0;
	unsigned minor;

	*out = (struct python_layout){ 0 };
	if (!code_type || !find(context, "PyEval_EvalFrameEx"))
		return PYTHON_ABSENT;
	runtime = find(context, "_PyRuntime");
	version_address = find(context, "Py_Version");
	if (peeker_copy(peeker, version_address ?: code_type, sizeof(version), &version) != sizeof(version))
		return PYTHON_UNREADABLE;
	/* Before 3.11 only what it exports tells the version, short of calling it. */
	if (version_address)
		minor = version >> 16 & 0xff;
	else
		minor = find(context, "Py_NewRef") ? 10 : find(context, "PyCMethod_New") ? 9 : 0;
	if (minor >= PYTHON_OLDEST && minor < FIRST_WITH_DEBUG_OFFSETS)
		*out = fixed_layouts[minor - PYTHON_OLDEST];
	out->minor = minor;
	out->runtime = runtime;
	out->code_type = code_type;

	bool is_known = runtime && python_is_known_version(minor) &&
			(minor < FIRST_WITH_DEBUG_OFFSETS || read_debug_offsets(out, peeker)) &&
			derive(out) && has_usual_objects(out, peeker, find(context, "PyType_Type"));
	return is_known ? PYTHON_FOUND : PYTHON_UNKNOWN_VERSION;
}

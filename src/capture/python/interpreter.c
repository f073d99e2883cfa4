#include "capture/python/interpreter.h"

#include <sys/mman.h>

#include "base/text.h"
#include "symbols/elf/symbols.h"
#include "unwind/tables.h"

void python_interpreters_deinit(struct python_interpreters *interpreters)
{
	HASH_TABLE_FOR_EACH (slot, &interpreters->by_binary) {
		struct python_interpreter *interpreter = slot->value;

		symbol_table_deinit(&interpreter->exports);
		symbol_table_deinit(&interpreter->evaluator);
		free(interpreter->habits);
	}
	hash_table_deinit_freeing(&interpreters->by_binary);
}

bool python_is_likely_in(const char *path)
{
	const char *name = path_base_name(path);

	return text_starts_with(name, "python") || text_starts_with(name, "libpython");
}

/* Compilers split off cold parts, and some builds have a function for each instruction. */
static bool is_evaluator(const char *name)
{
	return text_starts_with(name, "_PyEval_EvalFrameDefault") ||
	       text_starts_with(name, INSTRUCTION_FUNCTION_PREFIX) || text_equal(name, "PyEval_EvalFrameEx");
}

/*
 * GCC may put nearly all of the evaluator in its cold part, which has no symbol in a stripped file. It has an
 * unwind table of its own, though, and a conditional jump of the evaluator leads to its start.
 */
static void add_cold_part(struct python_interpreter *interpreter, struct symbol hot)
{
	enum { JUMP_SIZE = 6, LARGEST_EVALUATOR = 1 << 20 };
	uint64_t size = MINIMUM(hot.end - hot.start, (uint64_t)LARGEST_EVALUATOR);
	AUTO_FREE uint8_t *code = allocate(size + 1);

	if (!binary_read(interpreter->binary, hot.start, size, code))
		return;
	struct unwind_tables *tables = unwind_tables_create();

	for (uint64_t at = 0; at + JUMP_SIZE <= size; at++) {
		if (code[at] != 0x0f || (code[at + 1] & 0xf0) != 0x80)
			continue;
		uint64_t target = hot.start + at + JUMP_SIZE + (uint64_t)(int32_t)load_u32(code + at + 2);
		uint64_t cold_size = target - hot.start < size ?
					     0 :
					     unwind_tables_size_from(tables, interpreter->binary, target);

		if (cold_size) {
			symbol_table_add(&interpreter->evaluator, target, cold_size, hot.raw_name, STB_LOCAL,
					 true);
			break;
		}
	}
	unwind_tables_destroy(tables);
}

/* The full symbol table of any large program would take too long. */
static void examine(struct python_interpreter *interpreter)
{
	struct elf_image *image = binary_image(interpreter->binary);
	struct symbol_table all = { 0 };
	uint64_t offset;

	if (!image || !image->is_64_bit ||
	    !(python_is_likely_in(binary_name(interpreter->binary)) ||
	      elf_symbols_mention(image, SHT_DYNSYM, "PyEval_EvalFrame")))
		return;
	elf_symbols_add(image, SHT_DYNSYM, &all);
	elf_symbols_add(image, SHT_SYMTAB, &all);
	symbol_table_read_names(&all);
	VECTOR_FOR_EACH (symbol, &all.symbols) {
		const char *name = symbol->raw_name;

		if (text_starts_with(name, "Py") || text_equal(name, "_PyRuntime"))
			symbol_table_add(&interpreter->exports, symbol->start, symbol->end - symbol->start,
					 arena_copy_string(&interpreter->exports.names, name),
					 symbol->binding, symbol->is_code);
		if (is_evaluator(name) && elf_image_address_to_offset(image, symbol->start, &offset))
			symbol_table_add(&interpreter->evaluator, offset, symbol->end - symbol->start,
					 arena_copy_string(&interpreter->evaluator.names, name),
					 symbol->binding, true);
	}
	interpreter->is_stripped = !elf_image_find_section_of_type(image, SHT_SYMTAB);
	if (interpreter->is_stripped && image->machine == EM_X86_64 && interpreter->evaluator.symbols.count)
		add_cold_part(interpreter, VECTOR_LAST(&interpreter->evaluator.symbols));
	symbol_table_finish(&interpreter->evaluator, false);
	symbol_table_deinit(&all);
	interpreter->habits = interpreter->evaluator.symbols.count ? NEW(struct evaluator_habits) : NULL;
}

static const struct python_interpreter *interpreter_in(struct python_interpreters *interpreters,
						       struct binary *binary)
{
	struct python_interpreter *interpreter = hash_table_get(&interpreters->by_binary, (uintptr_t)binary);

	if (!interpreter) {
		interpreter = NEW(struct python_interpreter);
		interpreter->binary = binary;
		examine(interpreter);
		hash_table_add(&interpreters->by_binary, (uintptr_t)binary, interpreter);
	}
	return interpreter->evaluator.symbols.count ? interpreter : NULL;
}

const struct python_interpreter *python_interpreter_find(struct python_interpreters *interpreters,
							 const struct thread_view *thread, uint64_t *bias)
{
	for (const struct mapping *mapping = address_space_next(thread->user, 0); mapping;
	     mapping = address_space_next(thread->user, mapping->end)) {
		struct binary *binary = mapping->binary;

		if (!(mapping->protection & PROT_EXEC) || binary_kind(binary) != BINARY_FILE ||
		    (binary != thread->program && !python_is_likely_in(binary_name(binary))))
			continue;

		const struct python_interpreter *interpreter = interpreter_in(interpreters, binary);
		uint64_t offset = interpreter ? interpreter->evaluator.symbols.items[0].start : 0, address;

		if (interpreter && offset - mapping->page_offset < mapping->end - mapping->start &&
		    binary_offset_to_address(binary, offset, &address)) {
			*bias = mapping->start + offset - mapping->page_offset - address;
			return interpreter;
		}
	}
	return NULL;
}

struct loaded_interpreter {
	const struct python_interpreter *interpreter;
	uint64_t bias;
};

static uint64_t find_export(void *context, const char *name)
{
	const struct loaded_interpreter *loaded = context;

	VECTOR_FOR_EACH (symbol, &loaded->interpreter->exports.symbols)
		if (text_equal(symbol->raw_name, name))
			return symbol->start + loaded->bias;
	return 0;
}

enum python_finding python_interpreter_read_layout(const struct python_interpreter *interpreter,
						   uint64_t bias, const struct peeker *peeker,
						   struct python_layout *out)
{
	return python_layout_find(out, peeker, find_export,
				  &(struct loaded_interpreter){ interpreter, bias });
}

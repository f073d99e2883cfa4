#include "unwind/go.h"

#include "base/text.h"
#include "symbols/go/module.h"

/*
 * The last two leave a goroutine for the scheduler's stack. The goroutine may then run on another
 * thread, so what its frame pointer leads to has nothing to do with the sample.
 */
bool go_is_root(const char *name)
{
	static const char *const roots[] = { "runtime.goexit", "runtime.mstart", "runtime.rt0_go",
					     "runtime.mcall", "runtime.morestack" };

	for (size_t i = 0; i < COUNT_OF(roots); i++) {
		size_t length = strlen(roots[i]);

		if (text_starts_with(name, roots[i]) && (!name[length] || text_equal(name + length, ".abi0")))
			return true;
	}
	return false;
}

/* A signal handler makes it look as if the interrupted instruction had called it. */
static bool is_injected(const struct go_function *function)
{
	return text_equal(function->name, "runtime.asyncPreempt") ||
	       text_equal(function->name, "runtime.sigpanic");
}

/* Until Go 1.21, a prologue made room first and then saved the register with "mov %rbp, N(%rsp)". */
static bool is_saving_frame_pointer(struct binary *binary, uint64_t offset)
{
	uint8_t code[4];

	return binary_read(binary, offset, sizeof(code), code) &&
	       (!memcmp(code, "\x48\x89\x6c\x24", 4) || !memcmp(code, "\x48\x89\xac\x24", 4));
}

static void make_x86_rule(const struct architecture *architecture, int32_t frame_size, bool has_record,
			  struct unwind_rule *out)
{
	int32_t word = architecture->word_size;

	unwind_rule_init(out, architecture->stack_pointer, frame_size + word, architecture->return_register);
	unwind_rule_add_saved(out, architecture->return_register, -word);
	if (has_record)
		unwind_rule_add_saved(out, architecture->frame_pointer, -2 * word);
}

/*
 * The return address is at the stack pointer, and on arm64 the frame pointer just below. Above an injected
 * call's frame lies a smallest one, with the interrupted function's link register.
 */
static void make_link_rule(const struct architecture *architecture, int32_t frame_size, bool is_interruption,
			   struct unwind_rule *out)
{
	bool is_arm64 = architecture->machine == EM_AARCH64;
	int32_t above = !is_interruption ? 0 : is_arm64 ? 16 : architecture->machine == EM_PPC64 ? 32 : 8;

	unwind_rule_init(out, architecture->stack_pointer, frame_size + above,
			 above ? architecture->program_counter : architecture->return_register);
	if (frame_size)
		unwind_rule_add_saved(out, out->return_register, -frame_size - above);
	if (frame_size && is_arm64)
		unwind_rule_add_saved(out, architecture->frame_pointer, -frame_size - above - 8);
	if (above)
		unwind_rule_add_saved(out, architecture->return_register, -above);
}

/* Until Go 1.21, a callback from C returns to the first byte of a function that stands for the switch. */
static bool find_place(const struct go_table *table, uint64_t address, struct go_function *function,
		       int32_t *frame_size)
{
	if (go_table_find(table, address, function) &&
	    go_function_frame_size(table, function, address, frame_size))
		return true;
	*frame_size = 0;
	return go_table_find(table, address + 1, function) &&
	       text_equal(function->name, "runtime.systemstack_switch");
}

bool go_rule(const struct architecture *architecture, struct binary *binary, uint64_t offset,
	     struct unwind_rule *out)
{
	enum { LARGEST_FRAME = 1 << 30 };
	const struct go_table *table = binary_go_table(binary);
	struct go_function function;
	uint64_t address;
	int32_t size;

	if (!table || !binary_offset_to_address(binary, offset, &address) ||
	    !find_place(table, address, &function, &size) || size > LARGEST_FRAME)
		return false;
	/* Go takes its signal handler for a root, and a callback from C leaves a frame on both stacks. */
	bool is_root = go_is_root(function.name) ||
		       (function.is_root && !text_equal(function.name, "runtime.sigtramp"));
	bool switches = function.sets_stack_pointer && address != function.start &&
			!text_equal(function.name, "runtime.cgocallback");

	if (is_root || switches) {
		*out = (struct unwind_rule){ .kind = is_root ? RULE_OUTERMOST : RULE_OTHER_STACK };
		return true;
	}
	bool is_interruption = is_injected(&function) && (size || !architecture->has_link_register);

	if (architecture->has_link_register)
		make_link_rule(architecture, size, is_interruption, out);
	else
		make_x86_rule(architecture, size,
			      size && architecture->machine == EM_X86_64 &&
				      !is_saving_frame_pointer(binary, offset),
			      out);
	out->is_signal_frame = is_interruption;
	out->planted = address < function.start ? PLANTED_LINK : PLANTED_NOT;
	return true;
}

/* What a sample's native frames show of the interpreter. Any thread may ask. */
#pragma once

#include "capture/python/interpreter.h"
#include "unwind/unwinder.h"

/* What unwinding gave, with its states. Frames count from the innermost. */
struct native_stack {
	const struct unwind_request *request;
	const uint64_t *addresses;
	struct unwind_result result;
	const struct python_interpreter *interpreter; /* or NULL */
};

/* In bytes, or 0 if it is not known: beyond the copy of the stack, frame pointers give only addresses. */
uint64_t native_frame_size(const struct native_stack *stack, uint32_t index);
bool native_frame_spans(const struct native_stack *stack, uint32_t index, uint64_t address);

/* Whether its symbol is one of the evaluator's. */
bool native_frame_is_evaluator(const struct native_stack *stack, uint32_t index);

/* Also a frame of the evaluator's size in a stripped file, where its cold part has no symbol. */
bool native_frame_may_evaluate(const struct native_stack *stack, uint32_t index);

/* The index itself, or one less where each instruction has a function of its own that the evaluator calls. */
uint32_t native_frame_innermost_part(const struct native_stack *stack, uint32_t index);

bool native_stack_read(const struct native_stack *stack, uint64_t address, uint64_t *out);

/* What a frame holds, by place: each register, and then its words on the stack. Those that are not known are 0. */
struct frame_words {
	uint32_t count;
	uint64_t values[EVALUATOR_PLACES];
};

/* For a frame whose size is known. */
void native_frame_words(const struct native_stack *stack, uint32_t index, struct frame_words *out);

/* The flags that make a runtime name its compiled code and keep its stacks walkable. */
#pragma once

/* Ends with NULL. Returns NULL unless the program, by its name, is a runtime that we know. */
const char *const *jit_flags_for(const char *program);

#pragma once

#include "base/memory.h"

/* The length of the instruction that the bytes start with, or 0 if they end before it does. */
size_t x86_instruction_length(const uint8_t *bytes, size_t size, bool is_64_bit);

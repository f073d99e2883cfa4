/* Loads and stores at any alignment, in the host's byte order. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Bytes that belong to somebody else. */
struct span {
	const uint8_t *data;
	size_t size;
};

/* For arrays that are read in place, since old recordings do not align their records. */
typedef uint64_t unaligned_u64 __attribute__((aligned(1), may_alias));

#define DEFINE_ACCESS(bits)                                                           \
	static inline uint##bits##_t load_u##bits(const void *address)                \
	{                                                                             \
		uint##bits##_t value;                                                 \
		memcpy(&value, address, sizeof(value));                               \
		return value;                                                         \
	}                                                                             \
	static inline void store_u##bits(void *address, uint##bits##_t value)         \
	{                                                                             \
		memcpy(address, &value, sizeof(value));                               \
	}                                                                             \
	static inline void swap_u##bits(void *address)                                \
	{                                                                             \
		store_u##bits(address, __builtin_bswap##bits(load_u##bits(address))); \
	}

DEFINE_ACCESS(16)
DEFINE_ACCESS(32)
DEFINE_ACCESS(64)
#undef DEFINE_ACCESS

#define HOST_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

/* A figure, and how far it can be trusted. */
#pragma once

#include <stdint.h>

enum certainty { AMOUNT_UNKNOWN, AMOUNT_ESTIMATED, AMOUNT_EXACT };

struct amount {
	uint64_t value;
	enum certainty certainty;
};

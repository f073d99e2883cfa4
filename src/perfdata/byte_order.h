/* Turning what a machine of the other byte order wrote into ours, in place. */
#pragma once

#include "perfdata/recording.h"

void attribute_swap(uint8_t *attribute, size_t size);

/*
 * The header's size must have been checked. Raw data, copied stacks, and the bodies of HEADER_ATTR
 * and of records that we do not know stay as they are, and so does a HEADER_FEATURE's section.
 */
void record_swap(const struct recording *recording, struct record *record);

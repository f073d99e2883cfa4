/* Telling apart ELF files that have one build-id. It reads a bounded part of a file, however large. */
#pragma once

#include "perfdata/file_facts.h"
#include "symbols/elf/image.h"

struct fingerprint fingerprint_of_image(const struct elf_image *image);

/* Only the `layout` and the `code`, which is quick even for a large file. */
struct fingerprint fingerprint_of_code(const struct elf_image *image);

/* Reading the tables of a file this large takes longer than a short run. Other evidence may spare that. */
enum { FINGERPRINT_COSTLY_BYTES = 32 << 20 };

/* Only the `layout`, which the headers give. */
struct fingerprint fingerprint_of_layout(const struct elf_image *image);

/* Zeroed unless the path leads to an ELF file. */
struct fingerprint fingerprint_of_path(const char *path);

/* Whether the two can be of one build: a file and what `strip` left of it, or its debug file, are. */
bool fingerprints_agree(const struct fingerprint *a, const struct fingerprint *b);

/* "NAME-DIGEST", the name of a further build's file in an entry of the cache. The caller frees it. */
MUST_USE char *fingerprint_file_name(const char *name, const struct fingerprint *fingerprint);

/* The length of NAME in such a name; of any other, its whole length. */
size_t fingerprint_name_length(const char *file_name);

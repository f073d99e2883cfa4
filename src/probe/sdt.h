/* The markers that <sys/sdt.h> leaves in a program, as its notes describe them. */
#pragma once

#include "probe/fetch.h"

struct sdt_marker {
	const char *provider, *name, *arguments; /* they live as long as the image */
	uint64_t address;
	uint64_t semaphore; /* the address of the counter that guards the marker, or 0 */
};

struct sdt_markers {
	struct sdt_marker *items;
	size_t count, capacity;
};

static inline void sdt_markers_deinit(struct sdt_markers *markers)
{
	VECTOR_DEINIT(markers);
}
#define AUTO_SDT_MARKERS CLEANUP(sdt_markers_deinit) struct sdt_markers

MUST_USE struct error *sdt_markers_read(struct sdt_markers *markers, struct elf_image *image);

/* Appends arg1, arg2 and so on. One that the kernel cannot fetch is left out, with a note. */
void sdt_marker_add_arguments(const struct sdt_marker *marker, struct probe_target *target,
			      struct probe_arguments *out);

/* Visits the markers that the files of the build-id cache have now, at the paths they were added under. */
MUST_USE struct error *sdt_visit_cached(const char *cache_folder,
					void (*visit)(void *context, const char *path,
						      const struct sdt_marker *marker),
					void *context);

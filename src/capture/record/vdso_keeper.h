/* The vDSO is in no file, and a 32-bit process on a 64-bit kernel has another than ours. */
#pragma once

#include "capture/record/copier.h"
#include "perfdata/side_band.h"

/* A zeroed one has kept none. */
struct vdso_keeper {
	struct build_id ours, other;
};

/* The id of the vDSO that is mapped there, if it can be had. It is kept unless `copier` is NULL. */
struct build_id vdso_keeper_identify(struct vdso_keeper *keeper, const struct mmap_record *mapping,
				     struct copier *copier);

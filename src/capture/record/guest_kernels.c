#include "capture/record/guest_kernels.h"

#include "base/folder.h"
#include "capture/record/running_state.h"
#include "perfdata/write/sections.h"
#include "symbols/kernel/guest.h"

static void describe_guest(const struct plan *plan, int32_t pid, struct buffer *records,
			   struct buffer *build_ids)
{
	CLEANUP(guest_kernel_deinit) struct guest_kernel kernel;
	struct trailer trailer = running_state_trailer(plan);

	guest_kernel_init(&kernel, pid);
	guest_kernel_read(&kernel, &plan->options->guest, plan->notes);

	AUTO_FREE char *path = format_string("%s" GUEST_REFERENCE_SYMBOL, kernel.name);
	struct mmap_record mapping = { pid, .start = kernel.text_address, .page_offset = kernel.text_address,
				       .length = kernel.end_address - kernel.text_address, .path = path };

	if (kernel.text_address)
		record_put_mmap(records, PERF_RECORD_MMAP, PERF_RECORD_MISC_GUEST_KERNEL, &mapping, &trailer);
	VECTOR_FOR_EACH (module, &kernel.modules) {
		mapping = (struct mmap_record){ pid, .start = module->start, .length = module->size,
						.path = module->name };
		record_put_mmap(records, PERF_RECORD_MMAP, PERF_RECORD_MISC_GUEST_KERNEL, &mapping, &trailer);
	}
	if (kernel.build_id.size)
		section_put_build_id(build_ids, &(struct build_id_record){ pid, PERF_RECORD_MISC_GUEST_KERNEL,
									   kernel.build_id, kernel.name });
}

struct error *guest_kernels_describe(const struct plan *plan, struct buffer *records,
				     struct buffer *build_ids)
{
	const struct guest_files *files = &plan->options->guest;
	AUTO_STRING_LIST names = { 0 };

	TRY(guest_files_check(files));
	if (files->kallsyms || files->modules || files->vmlinux)
		describe_guest(plan, ANY_GUEST, records, build_ids);

	int code = files->mount ? folder_list(files->mount, &names) : 0;

	VECTOR_FOR_EACH (name, &names) {
		uint64_t pid;

		if (text_to_unsigned(*name, 10, &pid) && pid <= INT32_MAX &&
		    guest_files_have_folder(files, (int32_t)pid))
			describe_guest(plan, (int32_t)pid, records, build_ids);
	}
	return code ? error_system(code, "--guestmount: %s", files->mount) : NULL;
}

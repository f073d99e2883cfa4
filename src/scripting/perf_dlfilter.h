/*
 * The binary interface of --dlfilter, which is perf's: the names and layouts cannot change. A filter
 * may include this file in place of <perf/perf_dlfilter.h>. docs/dlfilter.md describes it.
 */
#pragma once

#include <linux/perf_event.h>
#include <linux/types.h>

struct perf_dlfilter_sample {
	__u32 size;
	__u16 ins_lat, p_stage_cyc;
	__u64 ip;
	__s32 pid, tid;
	__u64 time, addr, id, stream_id, period, weight, transaction, insn_cnt, cyc_cnt;
	__s32 cpu;
	__u32 flags;
	__u64 data_src, phys_addr, data_page_size, code_page_size, cgroup;
	__u8 cpumode, addr_correlates_sym;
	__u16 misc;
	__u32 raw_size;
	const void *raw_data;
	__u64 brstack_nr;
	const struct perf_branch_entry *brstack;
	__u64 raw_callchain_nr;
	const __u64 *raw_callchain;
	const char *event;
	__s32 machine_pid, vcpu;
};

struct perf_dlfilter_al {
	__u32 size, symoff;
	const char *sym;
	__u64 addr, sym_start, sym_end;
	const char *dso;
	__u8 sym_binding, is_64_bit, is_kernel_ip;
	__u32 buildid_size;
	__u8 *buildid;
	__u8 filtered;
	const char *comm;
};

/* A filter defines a variable of this type and the same name, which is filled when it is loaded. */
struct perf_dlfilter_fns {
	const struct perf_dlfilter_al *(*resolve_ip)(void *context);
	const struct perf_dlfilter_al *(*resolve_addr)(void *context);
	char **(*args)(void *context, int *count);
	__s32 (*resolve_address)(void *context, __u64 address, struct perf_dlfilter_al *out);
	const __u8 *(*insn)(void *context, __u32 *length);
	const char *(*srcline)(void *context, __u32 *line);
	struct perf_event_attr *(*attr)(void *context);
	__s32 (*object_code)(void *context, __u64 address, void *out, __u32 size);
	void *(*reserved[120])(void *);
};

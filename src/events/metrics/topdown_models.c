#include "events/metrics/topdown_models.h"

#define EVENT(name, terms)         \
	{                          \
		name, terms, "", 1 \
	}
/* Counts that were not taken at quite the same time can make a difference negative. */
#define SHARE(part, whole) "max((" part ") / (" whole "), 0)"

typedef const char *const formulas[TOPDOWN_SHARE_COUNT];

/*
 * Intel from Ice Lake on, and its small cores, count the four shares themselves. The kernel gives each in
 * slots. Their sum serves as the whole, so that the core's width need not be known.
 */
#define COUNTED(name) "topdown\\-" name
#define RETIRING COUNTED("retiring")
#define BAD_SPECULATION COUNTED("bad\\-spec")
#define FRONT_END COUNTED("fe\\-bound")
#define BACK_END COUNTED("be\\-bound")
#define OF_COUNTED(part) SHARE(part, RETIRING " + " BAD_SPECULATION " + " FRONT_END " + " BACK_END)

static formulas intel_counted = {
	[TOPDOWN_RETIRING] = OF_COUNTED(RETIRING),
	[TOPDOWN_BAD_SPECULATION] = OF_COUNTED(BAD_SPECULATION),
	[TOPDOWN_FRONT_END] = OF_COUNTED(FRONT_END),
	[TOPDOWN_BACK_END] = OF_COUNTED(BACK_END),
	[TOPDOWN_HEAVY_OPERATIONS] = OF_COUNTED(COUNTED("heavy\\-ops")),
	[TOPDOWN_LIGHT_OPERATIONS] = OF_COUNTED(RETIRING " - " COUNTED("heavy\\-ops")),
	[TOPDOWN_MISPREDICTS] = OF_COUNTED(COUNTED("br\\-mispredict")),
	[TOPDOWN_MACHINE_CLEARS] = OF_COUNTED(BAD_SPECULATION " - " COUNTED("br\\-mispredict")),
	[TOPDOWN_FETCH_LATENCY] = OF_COUNTED(COUNTED("fetch\\-lat")),
	[TOPDOWN_FETCH_BANDWIDTH] = OF_COUNTED(FRONT_END " - " COUNTED("fetch\\-lat")),
	[TOPDOWN_MEMORY] = OF_COUNTED(COUNTED("mem\\-bound")),
	[TOPDOWN_CORE] = OF_COUNTED(BACK_END " - " COUNTED("mem\\-bound")),
};

/* The same large cores in a virtual machine, which has their general counters only. */
static const struct pmu_event ice_lake_events[] = {
	EVENT("topdown.slots_p", "event=0xa4,umask=0x01"),
	EVENT("topdown.backend_bound_slots", "event=0xa4,umask=0x02"),
	EVENT("idq_uops_not_delivered.core", "event=0x9c,umask=0x01"),
	EVENT("uops_retired.slots", "event=0xc2,umask=0x02"),
	{ 0 },
};

static formulas ice_lake = {
	[TOPDOWN_RETIRING] = SHARE("uops_retired.slots", "topdown.slots_p"),
	[TOPDOWN_BAD_SPECULATION] = SHARE(
		"topdown.slots_p - uops_retired.slots - idq_uops_not_delivered.core - topdown.backend_bound_slots",
		"topdown.slots_p"),
	[TOPDOWN_FRONT_END] = SHARE("idq_uops_not_delivered.core", "topdown.slots_p"),
	[TOPDOWN_BACK_END] = SHARE("topdown.backend_bound_slots", "topdown.slots_p"),
};

static const struct pmu_event skylake_events[] = {
	EVENT("cpu_clk_unhalted.thread", "event=0x3c"),
	EVENT("cpu_clk_unhalted.ref_xclk", "event=0x3c,umask=0x01"),
	EVENT("cpu_clk_unhalted.one_thread_active", "event=0x3c,umask=0x02"),
	EVENT("idq_uops_not_delivered.core", "event=0x9c,umask=0x01"),
	EVENT("uops_issued.any", "event=0x0e,umask=0x01"),
	EVENT("uops_retired.retire_slots", "event=0xc2,umask=0x02"),
	EVENT("int_misc.recovery_cycles", "event=0x0d,umask=0x01"),
	{ 0 },
};

/* A thread has four slots in a cycle while it is alone on its core, and otherwise two. Counting both needs root. */
#define SKYLAKE_WIDTH \
	"(2 + 2 * cpu_clk_unhalted.one_thread_active / cpu_clk_unhalted.ref_xclk if #smt_on else 4)"
#define SKYLAKE_SLOTS "cpu_clk_unhalted.thread * " SKYLAKE_WIDTH
#define SKYLAKE_ISSUED "uops_issued.any + int_misc.recovery_cycles * " SKYLAKE_WIDTH

static formulas skylake = {
	[TOPDOWN_RETIRING] = SHARE("uops_retired.retire_slots", SKYLAKE_SLOTS),
	[TOPDOWN_BAD_SPECULATION] = SHARE(SKYLAKE_ISSUED " - uops_retired.retire_slots", SKYLAKE_SLOTS),
	[TOPDOWN_FRONT_END] = SHARE("idq_uops_not_delivered.core", SKYLAKE_SLOTS),
	[TOPDOWN_BACK_END] =
		SHARE(SKYLAKE_SLOTS " - idq_uops_not_delivered.core - (" SKYLAKE_ISSUED ")", SKYLAKE_SLOTS),
};

/* AMD's "pipeline utilization". */
static const struct pmu_event zen_events[] = {
	EVENT("ls_not_halted_cyc", "event=0x76"),
	EVENT("ex_ret_ops", "event=0xc1"),
	EVENT("de_src_op_disp.all", "event=0xaa,umask=0x07"),
	EVENT("de_no_dispatch_per_slot.no_ops_from_frontend", "event=0x1a0,umask=0x01"),
	EVENT("de_no_dispatch_per_slot.backend_stalls", "event=0x1a0,umask=0x1e"),
	EVENT("de_no_dispatch_per_slot.smt_contention", "event=0x1a0,umask=0x60"),
	{ 0 },
};

#define OF_ZEN(part, width) SHARE(part, #width " * ls_not_halted_cyc")
#define ZEN(width)                                                                                   \
	{                                                                                            \
		[TOPDOWN_RETIRING] = OF_ZEN("ex_ret_ops", width),                                    \
		[TOPDOWN_BAD_SPECULATION] = OF_ZEN("de_src_op_disp.all - ex_ret_ops", width),        \
		[TOPDOWN_FRONT_END] = OF_ZEN("de_no_dispatch_per_slot.no_ops_from_frontend", width), \
		[TOPDOWN_BACK_END] = OF_ZEN("de_no_dispatch_per_slot.backend_stalls", width),        \
		[TOPDOWN_OTHER_THREAD] = OF_ZEN("de_no_dispatch_per_slot.smt_contention", width),    \
	}

static formulas zen_4 = ZEN(6), zen_5 = ZEN(8);

static const struct pmu_event arm_events[] = {
	EVENT("br_mis_pred", "event=0x10"),
	EVENT("cpu_cycles", "event=0x11"),
	EVENT("stall_frontend", "event=0x23"),
	EVENT("stall_backend", "event=0x24"),
	EVENT("op_retired", "event=0x3a"),
	EVENT("op_spec", "event=0x3b"),
	EVENT("stall_slot_backend", "event=0x3d"),
	EVENT("stall_slot_frontend", "event=0x3e"),
	EVENT("stall_slot", "event=0x3f"),
	EVENT("stall_frontend_flush", "event=0x8162"),
	{ 0 },
};

/*
 * The cycles in which a core recovers from a wrong prediction count as stalls, `front` of them at the front
 * end and `back` at the back end, and are moved to bad speculation. `excess` slots are counted by mistake.
 */
#define ARM_SLOTS(width) "(" width " * cpu_cycles)"
#define ARM_ISSUED(width, excess) "(" ARM_SLOTS(width) " - stall_slot + " excess ")"
#define ARM(width, front, back, excess)                                                                    \
	{                                                                                                  \
		[TOPDOWN_RETIRING] =                                                                       \
			SHARE("op_retired / op_spec * " ARM_ISSUED(width, excess), ARM_SLOTS(width)),      \
		[TOPDOWN_BAD_SPECULATION] = SHARE(                                                         \
			"(1 - op_retired / op_spec) * " ARM_ISSUED(width, excess) " + " width " * (" front \
										  " + " back ")",          \
			ARM_SLOTS(width)),                                                                 \
		[TOPDOWN_FRONT_END] =                                                                      \
			SHARE("stall_slot_frontend - " excess " - " width " * " front, ARM_SLOTS(width)),  \
		[TOPDOWN_BACK_END] = SHARE("stall_slot_backend - " width " * " back, ARM_SLOTS(width)),    \
	}

static formulas neoverse_v1 = ARM("8", "4 * br_mis_pred", "0", "0");
static formulas neoverse_v2 = ARM("8", "br_mis_pred", "3 * br_mis_pred", "0");
static formulas neoverse_v3 = ARM("10", "stall_frontend_flush", "0", "0");
static formulas neoverse_n2_early = ARM("5", "br_mis_pred", "3 * br_mis_pred", "cpu_cycles");
static formulas neoverse_n2 = ARM("5", "br_mis_pred", "3 * br_mis_pred", "0");
static formulas neoverse_n3 = ARM("5", "stall_frontend_flush", "0", "0");
static formulas arm_by_slots = ARM("#slots", "0", "0", "0");

static formulas arm_by_cycles = {
	[TOPDOWN_FRONT_END_CYCLES] = SHARE("stall_frontend", "cpu_cycles"),
	[TOPDOWN_BACK_END_CYCLES] = SHARE("stall_backend", "cpu_cycles"),
};

/* Zen's and Arm's events take every counter of the core. Skylake's are more than it has. */
const struct topdown_model topdown_models[] = {
	{ &intel_counted, SHARING_ALWAYS, .needed_event = "topdown-be-bound" },
	{ &ice_lake, SHARING_ALWAYS, ice_lake_events,
	  "GenuineIntel-6-(6[AC]|7[DE]|8[CDF]|9[7A]|A[7ACDE]|B[7AF]|CF)" },
	{ &skylake, SHARING_NEVER, skylake_events, "GenuineIntel-6-([4589]E|55|66|A[56])" },
	{ &zen_4, SHARING_WITHOUT_WATCHDOG, zen_events, "AuthenticAMD-25-[167A][0-9A-F]" },
	{ &zen_5, SHARING_WITHOUT_WATCHDOG, zen_events, "AuthenticAMD-26-[1-467]?[0-9A-F]" },
	{ &neoverse_v1, SHARING_WITHOUT_WATCHDOG, arm_events, "0x00000000410fd400" },
	{ &neoverse_v2, SHARING_WITHOUT_WATCHDOG, arm_events, "0x00000000410fd4f0" },
	{ &neoverse_v3, SHARING_WITHOUT_WATCHDOG, arm_events, "0x0000000041[0-9a-f]fd8[34][0-9a-f]" },
	{ &neoverse_n2, SHARING_WITHOUT_WATCHDOG, arm_events, "0x00000000410fd493" },
	/* Microsoft's Cobalt 100 is an N2 of the first revision. */
	{ &neoverse_n2_early, SHARING_WITHOUT_WATCHDOG, arm_events, "0x00000000(41|6d)0fd49[0-2]" },
	{ &neoverse_n3, SHARING_WITHOUT_WATCHDOG, arm_events, "0x00000000410fd8e0" },
	{ &arm_by_slots, SHARING_WITHOUT_WATCHDOG, .needed_event = "stall_slot", .needs_slot_count = true },
	{ &arm_by_cycles, SHARING_ALWAYS, arm_events, "0x00000000410fd0c0" },
	{ &arm_by_cycles, SHARING_ALWAYS, .needed_event = "stall_backend" },
	{ 0 },
};

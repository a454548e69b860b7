profile sierraforest
    about Intel Xeon 6 with E-cores: Sierra Forest.
extends intel xeon-upi xeon-subchannels
match GenuineIntel-6-AF-*

signal pipeline_width = 6

event l1_misses = cpu/event=0xd1,umask=0x40,name=MEM_LOAD_RETIRED.L1_MISS/
    about Retired loads that missed L1.
event l2_misses = cpu/event=0xd1,umask=0x80,name=MEM_LOAD_RETIRED.L2_MISS/
    about Retired loads that missed L2.
event local_dram_loads = cpu/event=0xd3,umask=0x01,name=MEM_LOAD_UOPS_L3_MISS_RETIRED.LOCAL_DRAM/
event remote_dram_loads = \
    cpu/event=0xd3,umask=0x02,name=MEM_LOAD_UOPS_L3_MISS_RETIRED.REMOTE_DRAM_OR_NOFWD/
event remote_cache_loads = \
    cpu/event=0xd3,umask=0x0c,name=MEM_LOAD_UOPS_L3_MISS_RETIRED.REMOTE_FWD_HITM_AND_REMOTE_FWD_NONM/

event frontend_slots = cpu/event=0x71,umask=0x00,name=TOPDOWN_FE_BOUND.ALL_P/
event fetch_latency_slots = cpu/event=0x71,umask=0x72,name=TOPDOWN_FE_BOUND.FRONTEND_LATENCY/
event fetch_bandwidth_slots = cpu/event=0x71,umask=0x8d,name=TOPDOWN_FE_BOUND.FRONTEND_BANDWIDTH/
event bad_speculation_slots = cpu/event=0x73,umask=0x00,name=TOPDOWN_BAD_SPECULATION.ALL_P/
event mispredict_slots = cpu/event=0x73,umask=0x04,name=TOPDOWN_BAD_SPECULATION.MISPREDICT/
event clear_slots = cpu/event=0x73,umask=0x03,name=TOPDOWN_BAD_SPECULATION.MACHINE_CLEARS/
event backend_slots = cpu/event=0x74,umask=0x00,name=TOPDOWN_BE_BOUND.ALL_P/
event restricted_slots = cpu/event=0x74,umask=0x01,name=TOPDOWN_BE_BOUND.ALLOC_RESTRICTIONS/
event retiring_slots = cpu/event=0x72,umask=0x00,name=TOPDOWN_RETIRING.ALL_P/
    floor 1e-6 * instructions after 1e6
signal slots = pipeline_width * cycles
signal frontend_bound = frontend_slots / slots
signal fetch_latency = fetch_latency_slots / slots
signal fetch_bandwidth = fetch_bandwidth_slots / slots
signal bad_speculation = bad_speculation_slots / slots
signal branch_mispredicts = mispredict_slots / slots
signal machine_clears = clear_slots / slots
signal backend_bound = backend_slots / slots
signal core_bound = restricted_slots / slots
    about Only the slots lost to rules of allocation. Intel calls the rest resource bound.
signal retiring = retiring_slots / slots

signal l1_missed_loads = NULL

group core += l2_misses l2_hits branches branch_misses
group level1 = cycles instructions frontend_slots bad_speculation_slots backend_slots retiring_slots
group level2 = fetch_latency_slots fetch_bandwidth_slots mispredict_slots clear_slots \
    restricted_slots
set topdown = level1 level2 os
set memory = basic accesses numa remote_cache os uncore

event counter_registers = register/core-counters,select=0x186,count=0xc1,bits=48,enable=0x38f,\
    control=0x38d,fixed_count=0x309,general=8,write=0x4c1/
event counter_rules = register/rule,code=0x00,counters=0/ \
    | register/rule,code=0xb7,counters=0/ \
    | register/rule,code=0x5d0,mask=0xffff,counters=0/
event core_state_registers = register/core-c1,address=0x660,witness=0x1a2/ \
    | register/core-c6,address=0x3fd,witness=0x1a2/
    scopes core
event package_state_registers = register/package-c2,address=0x60d,witness=0x1a2/ \
    | register/package-c6,address=0x3f9,witness=0x1a2/
    scopes die

profile intel-big-core
    about What big cores share from Sandy Bridge on.
extends intel

event branches = branches | cpu/event=0xc4,umask=0x00,name=BR_INST_RETIRED.ALL_BRANCHES/
    floor 1e-7 * instructions after 1e7
event branch_misses = branch-misses | cpu/event=0xc5,umask=0x00,name=BR_MISP_RETIRED.ALL_BRANCHES/
event l1_fill_buffer_hits = cpu/event=0xd1,umask=0x40,name=MEM_LOAD_RETIRED.FB_HIT/ \
    | MEM_LOAD_UOPS_RETIRED.HIT_LFB
event l1_fills = cpu/event=0x51,umask=0x01,name=L1D.REPLACEMENT/
event l1_miss_pending_cycles = cpu/event=0x48,umask=0x01,name=L1D_PEND_MISS.PENDING/
event l1_misses = cpu/event=0xd1,umask=0x08,name=MEM_LOAD_RETIRED.L1_MISS/ \
    | MEM_LOAD_UOPS_RETIRED.L1_MISS
    about Retired loads that missed L1.

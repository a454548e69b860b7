profile xeon-numa
    about Where the loads that miss L3 are served, on big-core Xeons from Skylake.

event local_dram_loads = cpu/event=0xd3,umask=0x01,name=MEM_LOAD_L3_MISS_RETIRED.LOCAL_DRAM/
event remote_dram_loads = cpu/event=0xd3,umask=0x02,name=MEM_LOAD_L3_MISS_RETIRED.REMOTE_DRAM/
event remote_cache_loads = \
    cpu/event=0xd3,umask=0x0c,name=MEM_LOAD_L3_MISS_RETIRED.REMOTE_FWD_AND_REMOTE_HITM/

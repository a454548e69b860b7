profile ivybridge
    about Intel Ivy Bridge clients.
extends sandybridge
match GenuineIntel-6-3A-*

event l1_misses = cpu/event=0xd1,umask=0x08,name=MEM_LOAD_RETIRED.L1_MISS/ \
    | MEM_LOAD_UOPS_RETIRED.L1_MISS
    about Retired loads that missed L1.

profile nehalem-ex
    about Intel Nehalem-EX and Westmere-EX.
extends nehalem
match GenuineIntel-6-2[EF]-*

signal l3_misses = llc_lookup_misses
signal dram_read_bytes = NULL
signal dram_write_bytes = NULL

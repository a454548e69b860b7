profile zen3
    about AMD Zen 3: EPYC 7003 and Ryzen 5000.
extends zen
match AuthenticAMD-25-[0-9A-F]-* AuthenticAMD-25-[245][0-9A-F]-*

event l1_misses = cpu/event=0x43,umask=0x5f,name=ls_dmnd_fills_from_sys.all/
    about Lines that loads and stores fetched into L1, those on a wrong path included.
event l3_misses = cpu/event=0x43,umask=0x5c,name=ls_dmnd_fills_from_sys.beyond_ccx/
    about Lines that loads and stores fetched from beyond this core complex.

event dram_lines_0 = amd_df/event=0x07,umask=0x38,name=dram_channel_data_controller_0/
event dram_lines_1 = amd_df/event=0x47,umask=0x38,name=dram_channel_data_controller_1/
event dram_lines_2 = amd_df/event=0x87,umask=0x38,name=dram_channel_data_controller_2/
event dram_lines_3 = amd_df/event=0xc7,umask=0x38,name=dram_channel_data_controller_3/
event dram_lines_4 = amd_df/event=0x107,umask=0x38,name=dram_channel_data_controller_4/
event dram_lines_5 = amd_df/event=0x147,umask=0x38,name=dram_channel_data_controller_5/
event dram_lines_6 = amd_df/event=0x187,umask=0x38,name=dram_channel_data_controller_6/
event dram_lines_7 = amd_df/event=0x1c7,umask=0x38,name=dram_channel_data_controller_7/
signal dram_combined_bytes = 64 * (dram_lines_0 + dram_lines_1 + dram_lines_2 + dram_lines_3 \
    + dram_lines_4 + dram_lines_5 + dram_lines_6 + dram_lines_7)
    about Eight channels take turns on four counters. AMD documents it for one NUMA node a socket.
signal dram_read_bytes = NULL
signal dram_write_bytes = NULL

group dram = dram_lines_0 dram_lines_1 dram_lines_2 dram_lines_3
group more_dram = dram_lines_4 dram_lines_5 dram_lines_6 dram_lines_7
set uncore = dram more_dram

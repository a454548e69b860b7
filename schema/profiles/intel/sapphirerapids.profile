# Emerald Rapids counts alike, but takes no persistent memory.
profile sapphirerapids
    about Intel Xeon Scalable, 4th generation: Sapphire Rapids.
extends emeraldrapids xeon-pmem
match GenuineIntel-6-8F-*

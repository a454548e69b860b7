profile intel-latencies
    about The latencies behind PCM's L3CLK and L2CLK, which it assumed for every model until 2020.

signal l3_miss_cycles = 180 * l3_misses
    estimate
signal l2_miss_cycles = 35 * l3_unshared_hits + 74 * l3_snooped_hits
    estimate

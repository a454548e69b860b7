profile region-metrics
    about The regions that a program marks.

event region_calls = region/calls/
event region_time = region/time/

metric region_calls
    label CALLS
    unit count
    about Calls of a region that have ended.
    caveat A recursive call is part of the outermost one, and is not counted.
    scopes region
metric region_time
    label WALLTIME
    unit s
    about The wall time of a region's calls, added over threads, with the regions inside it.
    caveat A call falls wholly in the interval in which it ends.
    scopes region
metric region_time_per_call = region_time / region_calls
    label PERCALL
    unit s
    about The mean wall time of one call of a region.
    scopes region

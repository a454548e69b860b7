profile neoverse-n2
    about Arm Neoverse N2, from revision r0p3.
extends neoverse-v2
match Arm-41-D49-r0p[3-9] Arm-41-D49-r0p?? Arm-41-D49-r[1-9]*

signal pipeline_width = 5

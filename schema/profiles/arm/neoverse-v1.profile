profile neoverse-v1
    about Arm Neoverse V1: Graviton3.
extends neoverse-v2
match Arm-41-D40-*

signal frontend_penalty = 4
signal backend_bound = backend_slots / slots

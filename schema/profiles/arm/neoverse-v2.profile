profile neoverse-v2
    about Arm Neoverse V2: Graviton4, Grace and Axion.
extends neoverse-n1
match Arm-41-D4F-*

signal pipeline_width = 8

event stalled_slots = cpu/stall_slot,event=0x3f,name=STALL_SLOT/
    floor 1e-8 * cycles after 1e8
event frontend_slots = cpu/stall_slot_frontend,event=0x3e,name=STALL_SLOT_FRONTEND/
event backend_slots = cpu/stall_slot_backend,event=0x3d,name=STALL_SLOT_BACKEND/
event issued_uops = cpu/op_spec,event=0x3b,name=OP_SPEC/
    floor 1e-6 * instructions after 1e6
event retired_uops = cpu/op_retired,event=0x3a,name=OP_RETIRED/
    floor 1e-6 * instructions after 1e6
event mispredicts = cpu/br_mis_pred,event=0x10,name=BR_MIS_PRED/
event memory_stalls = cpu/stall_backend_mem,event=0x4005,name=STALL_BACKEND_MEM/

# A mispredicted branch costs four cycles that the counters give to the front and back ends.
signal frontend_penalty = 1
signal overcounted_slots = 0
signal slots = pipeline_width * cycles
signal issuing_share = 1 - (stalled_slots - overcounted_slots) / slots
signal retiring = issuing_share * retired_uops / issued_uops
signal bad_speculation = max(0, issuing_share - retiring + 4 * mispredicts / cycles)
signal frontend_bound = \
    max(0, (frontend_slots - overcounted_slots) / slots - frontend_penalty * mispredicts / cycles)
signal backend_bound = max(0, backend_slots / slots - (4 - frontend_penalty) * mispredicts / cycles)
signal memory_bound = backend_bound * min(1, memory_stalls / backend_stalls)
    about Arm defines no second level. This is the back end's share of stalls with a miss in the
    about core's last cache level pending; waits for L1 and L2 count as core bound.

group level1 = cycles stalled_slots frontend_slots backend_slots issued_uops retired_uops \
    mispredicts
group level2 = instructions frontend_stalls backend_stalls memory_stalls
group backend = backend_slots mispredicts backend_stalls memory_stalls
set topdown = level1 level2 os
set memory += backend

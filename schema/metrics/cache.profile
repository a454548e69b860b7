profile cache-metrics
    about Caches and TLBs. Each CPU's profile says what its hits and misses count.

metric l1_hits
    label L1HITS
    unit count
    about Accesses that the L1 data cache served.
metric l1_misses
    label L1MISS
    unit count
    about Accesses that missed the L1 data cache.
    caveat A count of retired loads leaves out stores, prefetches and loads on a wrong path, so it
    caveat is not the number of lines allocated: see l1_fills.
metric l1_hit_ratio = l1_hits / (l1_hits + l1_misses)
    label L1HIT
    unit share
    about Hits as a share of hits and misses.
    caveat On Intel, a load that finds its line already on the way is neither: see
    caveat l1_fill_buffer_hits.
metric l1_miss_ratio = 1 - l1_hit_ratio
    label L1MISS%
    unit share
    about Misses as a share of hits and misses in the L1 data cache.
    caveat It divides by accesses to this level. What some tools call a miss rate divides by
    caveat instructions: that is l1_mpi.
metric l1_mpi = l1_misses / instructions
    label L1MPI
    unit ratio
    about L1 misses per instruction.
    caveat It divides by all instructions. For the share of accesses that miss, see l1_miss_ratio.

metric l2_hits
    label L2HITS
    unit count
    about Accesses that L2 served.
metric l2_misses
    label L2MISS
    unit count
    about Accesses that missed L2.
    caveat A count of retired loads leaves out stores, prefetches and loads on a wrong path, so it
    caveat is not the number of lines allocated: see l2_fills. A miss that another core's cache
    caveat serves is still a miss.
metric l2_hit_ratio = l2_hits / (l2_hits + l2_misses)
    label L2HIT
    unit share
    about Hits as a share of the accesses that reached L2.
    caveat A low ratio costs little if few accesses get this far: see l2_mpi.
metric l2_miss_ratio = 1 - l2_hit_ratio
    label L2MISS%
    unit share
    about Misses as a share of hits and misses in L2.
    caveat It divides by accesses to this level. What some tools call a miss rate divides by
    caveat instructions: that is l2_mpi.
metric l2_mpi = l2_misses / instructions
    label L2MPI
    unit ratio
    about L2 misses per instruction.
    caveat It divides by all instructions. For the share of accesses that miss, see l2_miss_ratio.

metric l3_hits
    label L3HITS
    unit count
    about Accesses that L3 served.
metric l3_misses
    label L3MISS
    unit count
    about Accesses that missed L3.
    caveat A count of retired loads leaves out stores, prefetches and I/O. It can be near zero
    caveat while memory is busy: see dram_read_bytes and dram_write_bytes.
metric l3_hit_ratio = l3_hits / (l3_hits + l3_misses)
    label L3HIT
    unit share
    about Hits as a share of the accesses that reached L3.
    caveat A low ratio costs little if few accesses get this far: see l3_mpi.
metric l3_miss_ratio = 1 - l3_hit_ratio
    label L3MISS%
    unit share
    about Misses as a share of hits and misses in L3.
    caveat It divides by accesses to this level. What some tools call a miss rate divides by
    caveat instructions: that is l3_mpi.
metric l3_mpi = l3_misses / instructions
    label L3MPI
    unit ratio
    about L3 misses per instruction.
    caveat It divides by all instructions. For the share of accesses that miss, see l3_miss_ratio.

metric l1_fill_buffer_hits
    label FBHITS
    unit count
    about Retired loads that missed L1 while their line was already on the way.
metric l1_fills
    label L1FILL
    unit count
    about Lines allocated in the L1 data cache.
    caveat Stores, prefetches and loads on a wrong path allocate lines too, while several loads can
    caveat wait for one line. So this can be above or below a count of loads that missed.
metric l2_fills
    label L2FILL
    unit count
    about Lines allocated in L2.
    caveat Stores, code fetches, prefetches and loads on a wrong path allocate lines too, and a
    caveat prefetch in time turns a miss into a hit. Loads can also miss without a new line, when
    caveat cores pass one back and forth. So this can be far above or below a count of loads that
    caveat missed.
metric l3_clk = l3_miss_cycles / cycles
    label L3CLK
    unit ratio
    about PCM's estimate of the share of cycles lost to L3 misses.
    caveat It assumes one latency for every machine, and that misses never overlap, so it can pass
    caveat 1. dram_bound measures the stalls.
metric l2_clk = l2_miss_cycles / cycles
    label L2CLK
    unit ratio
    about PCM's estimate of the share of cycles lost to L2 misses that hit L3.
    caveat It assumes one latency for every machine, and that misses never overlap. l3_bound
    caveat measures the stalls.
metric l3_requests
    label L3REQ
    unit count
    about Requests of every kind, counted at the shared cache itself.
metric l3_request_misses
    label L3REQMISS
    unit count
    about Requests of every kind that missed, counted at the shared cache itself.
    caveat It includes stores and prefetches, so it is usually far above l3_misses.
metric l3_request_miss_ratio = l3_request_misses / l3_requests
    label L3REQMISS%
    unit share
    about Misses as a share of all requests, counted at the shared cache itself.

# perf's generic events, whose meaning the kernel chooses for each CPU.
metric cache_references
    label CACHEREF
    unit count
    about perf's cache-references.
    caveat It is the last level on Intel, L2 on AMD Zen and L1 data on Arm.
metric cache_misses
    label CACHEMISS
    unit count
    about perf's cache-misses.
    caveat It is the last level on Intel, L2 on AMD Zen and L1 data on Arm.
metric cache_miss_ratio = cache_misses / cache_references
    label CACHEMISS%
    unit share
    about perf's cache-misses as a share of its cache-references.
    caveat It is the last level on Intel, L2 on AMD Zen and L1 data on Arm.
metric l1d_read_misses
    label L1DMISS
    unit count
    about perf's L1-dcache-load-misses.
    caveat On Intel it counts lines allocated, for stores and prefetches too.
metric l1d_read_miss_ratio = l1d_read_misses / l1d_reads
    label L1DMISS%
    unit share
    about perf's L1-dcache-load-misses as a share of its L1-dcache-loads.
    caveat On Intel it divides lines allocated by retired loads, so it can pass 100 %.
metric llc_read_misses
    label LLCMISS
    unit count
    about perf's LLC-load-misses.
metric llc_read_miss_ratio = llc_read_misses / llc_reads
    label LLCMISS%
    unit share
    about perf's LLC-load-misses as a share of its LLC-loads.

metric dtlb_load_misses
    label DTLBLD
    unit count
    about Loads that missed the data TLB.
    caveat On x86 these missed every TLB level and walked the page table; on Arm they missed the
    caveat first level.
metric dtlb_store_misses
    label DTLBST
    unit count
    about Stores that missed the data TLB.
metric itlb_misses
    label ITLB
    unit count
    about Code fetches that missed the instruction TLB.
metric dtlb_load_miss_ratio = dtlb_load_misses / dtlb_loads
    label DTLBLD%
    unit share
    about Loads that missed the data TLB, as a share of its load accesses.
metric dtlb_store_miss_ratio = dtlb_store_misses / dtlb_stores
    label DTLBST%
    unit share
    about Stores that missed the data TLB, as a share of its store accesses.
metric dtlb_load_mpi = dtlb_load_misses / instructions
    label DTLBMPI
    unit ratio
    about Loads that missed the data TLB, per instruction.
metric itlb_mpi = itlb_misses / instructions
    label ITLBMPI
    unit ratio
    about Code fetches that missed the instruction TLB, per instruction.

view cache = ipc l1_hits l1_misses l1_fill_buffer_hits l1_hit_ratio l1_mpi l1_fills l2_hits \
    l2_misses l2_hit_ratio l2_mpi l2_fills l3_hits l3_misses l3_hit_ratio l3_mpi l3_request_misses \
    l3_request_miss_ratio cache_references cache_misses cache_miss_ratio l1d_read_misses \
    l1d_read_miss_ratio llc_read_misses llc_read_miss_ratio
    about Hits and misses at each cache level.
view tlbs = ipc dtlb_load_misses dtlb_load_miss_ratio dtlb_load_mpi dtlb_store_misses \
    dtlb_store_miss_ratio itlb_misses itlb_mpi
    about TLB misses.

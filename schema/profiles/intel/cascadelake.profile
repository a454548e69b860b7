profile cascadelake
    about Intel Xeon Scalable, 2nd generation: Cascade Lake, and Cooper Lake.
extends skylake-sp xeon-pmem
match GenuineIntel-6-55-[5-9A-F]

# The Xeon 9200 has two dies in a package.
pmu power die

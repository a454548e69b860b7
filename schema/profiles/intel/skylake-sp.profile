profile skylake-sp
    about Intel Xeon Scalable, 1st generation: Skylake.
extends skylake xeon-memory xeon-upi xeon-numa
match GenuineIntel-6-55-[0-4]

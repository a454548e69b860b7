profile zen2-epyc
    about AMD Zen 2: EPYC 7002 and Threadripper 3000.
extends zen2 epyc-channels
match AuthenticAMD-23-3[0-9A-F]-*

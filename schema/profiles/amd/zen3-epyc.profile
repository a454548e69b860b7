profile zen3-epyc
    about AMD Zen 3: EPYC 7003 and Threadripper 5000.
extends zen3 epyc-channels
match AuthenticAMD-25-[0-9A-F]-*

profile sandybridge-ep
    about Intel Xeon E5, Sandy Bridge.
extends sandybridge xeon-qpi
match GenuineIntel-6-2D-*

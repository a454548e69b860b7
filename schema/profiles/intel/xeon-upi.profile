profile xeon-upi
    about The UPI links of Xeons from Skylake.

# Nine data slots carry 64 bytes. A flit has three slots and 21.5 bytes, and a link sends five
# flits in six of its cycles.
event link_in_bytes = \
    7.111111111111111 * uncore_upi/event=0x03,umask=0x0f,name=UNC_UPI_RxL_FLITS.ALL_DATA/
event link_out_data_bytes = \
    7.111111111111111 * uncore_upi/event=0x02,umask=0x0f,name=UNC_UPI_TxL_FLITS.ALL_DATA/
event link_out_bytes = \
    7.166666666666667 * uncore_upi/event=0x02,umask=0x9f,name=UNC_UPI_TxL_FLITS.ALL_DATA_AND_NON_DATA/
event link_clock_bytes = \
    17.916666666666668 * uncore_upi/event=0x01,umask=0x00,name=UNC_UPI_CLOCKTICKS/
    about PCM's flits per link cycle, taken for every generation.
    estimate

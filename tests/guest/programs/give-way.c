/* Linux 6.1 waits for an x86 CPU to come online in a loop without PAUSE, and in counted time QEMU
 * turns to another CPU only at that instruction. This program supplies it meanwhile. */
#include <unistd.h>

int main(void)
{
    for (;;) {
        __builtin_ia32_pause();
        usleep(100);
    }
}

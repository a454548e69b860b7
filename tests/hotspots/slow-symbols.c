/* Preloaded, it makes the first ELF file take 2.5 s to load. */
#include <dlfcn.h>
#include <stdbool.h>
#include <unistd.h>

unsigned elf_version(unsigned version)
{
    static bool slept;
    if (!slept)
        usleep(2500000);
    slept = true;
    unsigned (*real)(unsigned) = dlsym(RTLD_NEXT, "elf_version");
    return real(version);
}

/* as-user [--perfmon] COMMAND...: runs a command as user 1000, with CAP_PERFMON or no capability.
 */
#include <err.h>
#include <linux/capability.h>
#include <stdbool.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    USER = 1000
};

static void pass_on(unsigned capability)
{
    struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };
    sets[CAP_TO_INDEX(capability)].permitted = CAP_TO_MASK(capability);
    sets[CAP_TO_INDEX(capability)].inheritable = CAP_TO_MASK(capability);
    if (syscall(SYS_capset, &header, sets) < 0 ||
        prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, capability, 0, 0) < 0)
        err(1, "cannot keep capability %u", capability);
}

int main(int argc, char **argv)
{
    bool perfmon = argc > 1 && !strcmp(argv[1], "--perfmon");
    char **command = argv + 1 + perfmon;
    if (!*command)
        errx(2, "usage: as-user [--perfmon] COMMAND...");
    if (prctl(PR_SET_KEEPCAPS, perfmon, 0, 0, 0) < 0 || setgid(USER) < 0 || setuid(USER) < 0)
        err(1, "cannot become user %d", USER);
    if (perfmon)
        pass_on(CAP_PERFMON);
    execvp(*command, command);
    err(127, "%s", *command);
}

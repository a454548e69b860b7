/* split SECONDS: spends 70 % of that CPU time in seventy(), on the thread "heavy", and 30 % in the
 * library's thirty(), on the thread "light". */
#include "spin.h"

#include <pthread.h>
#include <stdlib.h>

static double seconds;

static void seventy(void)
{
    SPIN(0.7 * seconds);
}

static void descend(int depth)
{
    if (depth)
        descend(depth - 1);
    else
        seventy();
}

static void *heavy(void *unused)
{
    pthread_setname_np(pthread_self(), "heavy");
    descend(2);
    return unused;
}

static void *light(void *unused)
{
    pthread_setname_np(pthread_self(), "light");
    thirty(0.3 * seconds);
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t threads[2];
    seconds = argc > 1 ? atof(argv[1]) : 1;
    if (pthread_create(&threads[0], NULL, heavy, NULL) ||
        pthread_create(&threads[1], NULL, light, NULL))
        return 1;
    return pthread_join(threads[0], NULL) || pthread_join(threads[1], NULL);
}

/* run-threads MODE ...: threads that do known work.
 *
 *     pages N PAGES [LINGER_MS]  N threads at once; "w<I>" faults on PAGES + I pages, then lingers
 *     gated N PAGES              the same, but they start at once and work after a line on stdin
 *     churn N [PAUSE_US]         N threads in a row, each of which faults on 3 pages; 0 for no end
 *     exec PROGRAM...            a second thread runs the program */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

static size_t pages;
static useconds_t linger_us;
static pthread_rwlock_t gate = PTHREAD_RWLOCK_INITIALIZER;
static pthread_attr_t small_stack;

static void *work(void *number)
{
    char name[16];
    snprintf(name, sizeof name, "w%u", (unsigned)(size_t)number);
    prctl(PR_SET_NAME, name);
    pthread_rwlock_rdlock(&gate);
    pthread_rwlock_unlock(&gate);
    size_t page = (size_t)sysconf(_SC_PAGESIZE),
           bytes = pages ? (pages + (size_t)number) * page : 0;
    if (bytes) {
        volatile char *memory =
            mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        madvise((void *)memory, bytes, MADV_NOHUGEPAGE);
        for (size_t at = 0; at < bytes; at += page)
            memory[at] = 1;
        munmap((void *)memory, bytes);
    }
    if (linger_us)
        usleep(linger_us);
    return NULL;
}

static void *run_program(void *words)
{
    execvp(*(char **)words, words);
    exit(127);
}

static pthread_t start(void *(*function)(void *), void *argument)
{
    pthread_t thread;
    if (pthread_create(&thread, &small_stack, function, argument) != 0)
        exit(1);
    return thread;
}

static void run_together(size_t count, int gated)
{
    pthread_t *threads = calloc(count + 1, sizeof *threads);
    if (gated)
        pthread_rwlock_wrlock(&gate);
    for (size_t i = 0; i < count; i++)
        threads[i] = start(work, (void *)i);
    if (gated) {
        puts("ready");
        fflush(stdout);
        getchar();
        pthread_rwlock_unlock(&gate);
    }
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    free(threads);
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    pthread_attr_init(&small_stack);
    pthread_attr_setstacksize(&small_stack, 256 << 10);
    size_t count = strtoul(argv[2], NULL, 10), second = argc > 3 ? strtoul(argv[3], NULL, 10) : 0;
    if (!strcmp(argv[1], "exec")) {
        pthread_join(start(run_program, argv + 2), NULL);
    } else if (!strcmp(argv[1], "churn")) {
        pages = 3;
        for (size_t i = 0; !count || i < count; i++) {
            pthread_join(start(work, NULL), NULL);
            if (second)
                usleep((useconds_t)second);
        }
    } else {
        pages = second;
        linger_us = argc > 4 ? (useconds_t)strtoul(argv[4], NULL, 10) * 1000 : 0;
        run_together(count, !strcmp(argv[1], "gated"));
    }
    return 0;
}

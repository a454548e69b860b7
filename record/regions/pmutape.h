/* Marks regions of a program for pmutape-record. Link with `pkg-config --libs pmutape`.
 *
 *     pmutape_region_begin("solve");
 *     solve();
 *     pmutape_region_end("solve");
 *
 * Under `pmutape-record -- PROGRAM` each region gets its calls, time and counters; see them with
 * `pmutape-report FILE --by region`. Otherwise both functions return at once.
 *
 * A name has 1 to 127 bytes. Only its text matters, and no pointer to it is kept. A region ends in
 * the thread that began it. Regions may nest, overlap and recurse, in any number of threads.
 * Neither function fails, prints or changes errno: mistakes become notices in the recording. */
#ifndef PMUTAPE_H
#define PMUTAPE_H

#ifdef __cplusplus
extern "C" {
#endif

__attribute__((visibility("default"), nothrow)) void pmutape_region_begin(const char *name);
__attribute__((visibility("default"), nothrow)) void pmutape_region_end(const char *name);

/* The rest of the C part only spares the call when nothing is recording. Do not use its names. */
__attribute__((visibility("default"))) extern int pmutape_recording;

extern __inline__ __attribute__((gnu_inline, always_inline)) void
pmutape_if_recording(void (*mark)(const char *), const char *name)
{
    if (__builtin_expect(__atomic_load_n(&pmutape_recording, __ATOMIC_RELAXED), 0))
        mark(name);
}

#define pmutape_region_begin(name) pmutape_if_recording(pmutape_region_begin, name)
#define pmutape_region_end(name) pmutape_if_recording(pmutape_region_end, name)

#ifdef __cplusplus
}

/* A region that ends with the C++ scope, also on an exception. The name must last as long. */
class pmutape_region
{
  public:
    explicit pmutape_region(const char *name) : name_(name)
    {
        pmutape_region_begin(name_);
    }
    ~pmutape_region()
    {
        pmutape_region_end(name_);
    }
    pmutape_region(const pmutape_region &) = delete;
    pmutape_region &operator=(const pmutape_region &) = delete;

  private:
    const char *name_;
};
#endif

#endif

/* Memory, threads, the clock and the environment, for the tests and under the library. */
#define _POSIX_C_SOURCE 200809L
#include "tests.h"
#ifdef _WIN32
#include <fenv.h>
#include <windows.h>
#else
#include <errno.h>
#include <pthread.h>
#include <time.h>
#endif

System spy = {0, 0, 0, -1, 0, 0};

#ifdef WRAPPED
#define ADD(counter, amount) __atomic_fetch_add(&spy.counter, amount, __ATOMIC_RELAXED)
void *__real_malloc(size_t), *__real_realloc(void *, size_t), __real_free(void *);
int __real_posix_memalign(void **, size_t, size_t);
int __real_pthread_create(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);
int __real_clock_gettime(clockid_t, struct timespec *);

static int refused(void) { return ADD(allocations, 1) == spy.failing_allocation; }

/* Each block holds different rubbish, so reading it before writing changes a digest. */
static void *handed_out(void *block, size_t size) {
    CHECK(block != NULL);
    ADD(live_blocks, 1);
    return memset(block, (int)(37 * ADD(allocations, 0) % 256), size);
}

void *__wrap_malloc(size_t size) { return refused() ? NULL : handed_out(__real_malloc(size), size); }

void *__wrap_calloc(size_t count, size_t size) {
    void *block = __wrap_malloc(count * size);
    return block ? memset(block, 0, count * size) : NULL;
}

void *__wrap_realloc(void *block, size_t size) {
    if (!block) return __wrap_malloc(size);
    return refused() ? NULL : __real_realloc(block, size);
}

int __wrap_posix_memalign(void **block, size_t alignment, size_t size) {
    if (refused() || __real_posix_memalign(block, alignment, size)) return ENOMEM;
    handed_out(*block, size);
    return 0;
}

void __wrap_free(void *block) {
    if (block) ADD(live_blocks, -1);
    __real_free(block);
}

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *settings, void *(*run)(void *),
                          void *argument) {
    if (spy.refuse_threads) return EAGAIN;
    ADD(threads_started, 1);
    return __real_pthread_create(thread, settings, run, argument);
}

int __wrap_clock_gettime(clockid_t which, struct timespec *now) {
    static time_t seconds;
    if (!spy.racing_clock) return __real_clock_gettime(which, now);
    now->tv_sec = ++seconds, now->tv_nsec = 0;
    return 0;
}
#define malloc __real_malloc
#define free __real_free
#endif

void *allocate(size_t count, size_t size) {
    void *block = malloc(count > 0 ? count * size : 1);
    CHECK(block != NULL);
    return block;
}

void *duplicate(const void *array, size_t count, size_t size) {
    return array ? memcpy(allocate(count, size), array, count * size) : NULL;
}

void discard(const void *block) { free((void *)block); }

mc_workspace *workspace_with(const char *simd, int n_threads) {
#ifdef _WIN32
    _putenv_s("MANIFOLDC_SIMD", simd);
#else
    setenv("MANIFOLDC_SIMD", simd, 1);
#endif
    mc_workspace *workspace = mc_workspace_new();
    CHECK(workspace != NULL);
    mc_workspace_set_threads(workspace, n_threads);
    return workspace;
}

typedef struct { void (*run)(void *); void *argument; } Start;
#ifdef _WIN32
typedef HANDLE Thread;
static DWORD WINAPI enter(void *p) {
    fesetenv(FE_DFL_ENV); /* MinGW sets the precision of its exp() only in the main thread */
    return ((Start *)p)->run(((Start *)p)->argument), 0;
}
static int launch(Thread *t, Start *s) { return (*t = CreateThread(0, 0, enter, s, 0, 0)) != 0; }
static void join(Thread t) { WaitForSingleObject(t, INFINITE), CloseHandle(t); }
#else
typedef pthread_t Thread;
static void *enter(void *p) { return ((Start *)p)->run(((Start *)p)->argument), NULL; }
static int launch(Thread *t, Start *s) { return pthread_create(t, NULL, enter, s) == 0; }
static void join(Thread t) { pthread_join(t, NULL); }
#endif

void run_in_threads(void (*run)(void *), void *arguments, size_t size, int count) {
    Thread threads[8];
    Start starts[8];
    CHECK(count <= 8);
    for (int i = 0; i < count; i++) {
        starts[i] = (Start){run, (char *)arguments + i * size};
        CHECK(launch(&threads[i], &starts[i]));
    }
    for (int i = 0; i < count; i++) join(threads[i]);
}

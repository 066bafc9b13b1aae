/* What Cython cannot say: threads, atomics, the clock, aligned memory and the CPU probe. */
#ifndef MC_PLATFORM_H
#define MC_PLATFORM_H
#include <stdint.h>
#include <stdlib.h>

typedef struct {
    void (*run)(void *);
    void *argument;
} thread_start;

#ifdef _WIN32
#include <fenv.h>
#include <malloc.h>
#include <process.h>
#define WIN32_LEAN_AND_MEAN
#include <windows.h>
#undef near /* Cython keeps the names of a struct's fields, and these are natural ones */
#undef far
typedef struct { thread_start start; HANDLE handle; fenv_t arithmetic; } thread;
static unsigned __stdcall thread_main(void *p) {
    thread *t = p;
    fesetenv(&t->arithmetic); /* round as the caller does; POSIX threads inherit that */
    t->start.run(t->start.argument);
    return 0;
}
static inline int thread_launch(thread *t) {
    fegetenv(&t->arithmetic);
    return (t->handle = (HANDLE)_beginthreadex(NULL, 0, thread_main, t, 0, NULL)) != 0;
}
static inline void thread_join(thread *t) { WaitForSingleObject(t->handle, INFINITE); CloseHandle(t->handle); }
static inline void thread_yield(void) { SwitchToThread(); }
static inline void thread_nap(void) { Sleep(1); }
static inline int64_t process_id(void) { return GetCurrentProcessId(); }
static inline double clock_seconds(void) {
    LARGE_INTEGER ticks, rate;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&rate);
    return (double)ticks.QuadPart / (double)rate.QuadPart;
}
static inline int usable_cpus(void) {
    DWORD_PTR mask = 0, system_mask;
    int count = 0;
    GetProcessAffinityMask(GetCurrentProcess(), &mask, &system_mask);
    for (; mask; mask &= mask - 1) count++;
    return count;
}
static inline void *block_new(size_t size) { return _aligned_malloc(size, 64); }
static inline void block_free(void *block) { _aligned_free(block); }
#else
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>
typedef struct { thread_start start; pthread_t handle; } thread;
static void *thread_main(void *p) { thread_start *s = p; s->run(s->argument); return NULL; }
static inline int thread_launch(thread *t) {
    pthread_attr_t settings;
    int error;
    if (pthread_attr_init(&settings)) return 0;
    pthread_attr_setstacksize(&settings, (size_t)1 << 20); /* musl's default is too small */
    error = pthread_create(&t->handle, &settings, thread_main, &t->start);
    pthread_attr_destroy(&settings);
    return !error;
}
static inline void thread_join(thread *t) { pthread_join(t->handle, NULL); }
static inline void thread_yield(void) { sched_yield(); }
static inline int64_t process_id(void) { return getpid(); }
static inline void thread_nap(void) { struct timespec nap = {0, 50000}; nanosleep(&nap, NULL); }
static inline double clock_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
static inline int usable_cpus(void) {
#ifdef CPU_COUNT
    cpu_set_t allowed;
    if (!sched_getaffinity(0, sizeof allowed, &allowed)) return CPU_COUNT(&allowed);
#endif
    return (int)sysconf(_SC_NPROCESSORS_ONLN);
}
static inline void *block_new(size_t size) {
    const size_t huge_page = (size_t)2 << 20;
    void *block;
    if (posix_memalign(&block, size < huge_page ? 64 : huge_page, size)) return NULL;
#ifdef MADV_HUGEPAGE
    if (size >= huge_page) madvise(block, size, MADV_HUGEPAGE);
#endif
    return block;
}
static inline void block_free(void *block) { free(block); }
#endif

#ifdef _MSC_VER
#include <intrin.h>
static inline int64_t atomic_get(int64_t *p) { return _InterlockedCompareExchange64(p, 0, 0); }
static inline void atomic_set(int64_t *p, int64_t value) { _InterlockedExchange64(p, value); }
static inline void atomic_add(int64_t *p, int64_t value) { _InterlockedExchangeAdd64(p, value); }
static inline int atomic_claim(int64_t *p, int64_t seen) { return _InterlockedCompareExchange64(p, seen + 1, seen) == seen; }
static inline int lowest_bit(unsigned bits) { unsigned long at; _BitScanForward(&at, bits); return (int)at; }
static inline int bit_length(uint64_t bits) { unsigned long at; return _BitScanReverse64(&at, bits) ? (int)at + 1 : 0; }
static inline void prefetch(const void *p) { PreFetchCacheLine(PF_TEMPORAL_LEVEL_1, p); }
#else
static inline int64_t atomic_get(int64_t *p) { return __atomic_load_n(p, __ATOMIC_ACQUIRE); }
static inline void atomic_set(int64_t *p, int64_t value) { __atomic_store_n(p, value, __ATOMIC_RELEASE); }
static inline void atomic_add(int64_t *p, int64_t value) { __atomic_fetch_add(p, value, __ATOMIC_ACQ_REL); }
static inline int atomic_claim(int64_t *p, int64_t seen) { return __sync_bool_compare_and_swap(p, seen, seen + 1); }
static inline int lowest_bit(unsigned bits) { return __builtin_ctz(bits); }
static inline int bit_length(uint64_t bits) { return bits ? 64 - __builtin_clzll(bits) : 0; }
static inline void prefetch(const void *p) { __builtin_prefetch(p); }
#endif

/* 0: the baseline; 1: AVX2 with FMA; 2: AVX-512 F, DQ, BW and VL. */
#if defined(__x86_64__) || defined(_M_X64)
#ifdef _MSC_VER
#define CPUID(r, leaf) __cpuidex((int *)r, leaf, 0)
static inline unsigned saved_registers(void) { return (unsigned)_xgetbv(0); }
#else
#define CPUID(r, leaf) __asm__("cpuid" : "=a"(r[0]), "=b"(r[1]), "=c"(r[2]), "=d"(r[3]) : "a"(leaf), "c"(0))
static inline unsigned saved_registers(void) { unsigned a, d; __asm__ volatile("xgetbv" : "=a"(a), "=d"(d) : "c"(0)); return a; }
#endif
static inline int probe_cpu(void) {
    const unsigned fma_xsave_avx = 0x18001000u, avx2 = 0x20u, avx512 = 0xC0030000u;
    unsigned r[4];
    CPUID(r, 1);
    if ((r[2] & fma_xsave_avx) != fma_xsave_avx || (saved_registers() & 0x06) != 0x06) return 0;
    CPUID(r, 7);
    if (!(r[1] & avx2)) return 0;
    return (r[1] & avx512) == avx512 && (saved_registers() & 0xE6) == 0xE6 ? 2 : 1;
}
#else
static inline int probe_cpu(void) { return 0; }
#endif
#endif

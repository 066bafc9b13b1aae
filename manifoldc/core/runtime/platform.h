/* What Cython cannot say: threads, the clock, aligned memory, atomics and the CPU probe.
 * platform.pxd says what each function does. */
#ifndef MC_PLATFORM_H
#define MC_PLATFORM_H

#include <stdint.h>
#include <stdlib.h>

/* In bytes. It is also the size of the widest vector. */
enum { MC_CACHE_LINE_SIZE = 64 };

#ifdef __linux__
enum { MC_HAS_CONTROL_GROUPS = 1 };
#else
enum { MC_HAS_CONTROL_GROUPS = 0 };
#endif

typedef struct {
    void (*run)(void *);
    void *argument;
} thread_start;

/* ---- Threads, the clock and memory on Windows ---- */
#ifdef _WIN32

#include <fenv.h>
#include <malloc.h>
#include <process.h>
#define WIN32_LEAN_AND_MEAN
#include <windows.h>

/* windows.h defines these two as macros, which would erase a struct field of either name. */
#undef near
#undef far

typedef struct {
    thread_start start;
    HANDLE handle;
    fenv_t arithmetic; /* the floating-point settings of the thread that launched it */
} thread;

static unsigned __stdcall thread_main(void *argument) {
    thread *self = argument;
    /* Every thread must round as the caller does. Only POSIX threads inherit that. */
    fesetenv(&self->arithmetic);
    self->start.run(self->start.argument);
    return 0;
}

static inline int thread_launch(thread *self) {
    fegetenv(&self->arithmetic);
    self->handle = (HANDLE)_beginthreadex(NULL, 0, thread_main, self, 0, NULL);
    return self->handle != 0;
}

static inline void thread_join(thread *self) {
    WaitForSingleObject(self->handle, INFINITE);
    CloseHandle(self->handle);
}

static inline void thread_yield(void) {
    SwitchToThread();
}

/* Sleep waits for the next tick of the system's clock, up to 16 ms. A precise timer does not. */
static inline void thread_nap(void) {
    const DWORD high_resolution = 0x2; /* Older headers have no name for this flag. */
    const LARGE_INTEGER due = {.QuadPart = -500}; /* 50 microseconds from now */
    HANDLE timer = CreateWaitableTimerExW(NULL, NULL, high_resolution, TIMER_ALL_ACCESS);
    if (timer != NULL && SetWaitableTimer(timer, &due, 0, NULL, NULL, FALSE)) {
        WaitForSingleObject(timer, INFINITE);
    } else {
        Sleep(1); /* Windows has had such timers only since 2018. */
    }
    if (timer != NULL) {
        CloseHandle(timer);
    }
}

static inline double clock_seconds(void) {
    LARGE_INTEGER ticks, ticks_per_second;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&ticks_per_second);
    return (double)ticks.QuadPart / (double)ticks_per_second.QuadPart;
}

/* An affinity mask describes one group of up to 64 processors. */
static inline int cpus_in_mask(void) {
    DWORD_PTR allowed = 0;
    DWORD_PTR present;
    int count = 0;
    GetProcessAffinityMask(GetCurrentProcess(), &allowed, &present);
    while (allowed) {
        allowed &= allowed - 1; /* This clears the lowest set bit. */
        count++;
    }
    return count;
}

/* From Windows 11, a process spans all the groups unless it is given a mask. */
static inline int usable_cpus(void) {
    USHORT groups[64]; /* Windows has at most half as many. */
    USHORT n_groups = sizeof groups / sizeof groups[0];
    int count = 0;
    if (!GetProcessGroupAffinity(GetCurrentProcess(), &n_groups, groups) || n_groups < 2) {
        return cpus_in_mask();
    }
    for (USHORT i = 0; i < n_groups; i++) {
        count += (int)GetActiveProcessorCount(groups[i]);
    }
    return count;
}

static inline int64_t process_id(void) {
    return GetCurrentProcessId();
}

static inline void ask_for_huge_pages(void *memory, size_t size) {
    (void)memory;
    (void)size;
}

static inline void *block_new(size_t size) {
    return _aligned_malloc(size, MC_CACHE_LINE_SIZE);
}

static inline void block_free(void *block) {
    _aligned_free(block);
}

/* ---- Threads, the clock and memory on POSIX systems ---- */
#else

#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

typedef struct {
    thread_start start;
    pthread_t handle;
} thread;

static void *thread_main(void *argument) {
    thread_start *start = argument;
    start->run(start->argument);
    return NULL;
}

static inline int thread_launch(thread *self) {
    const size_t stack_size = (size_t)1 << 20; /* musl's default is too small. */
    pthread_attr_t settings;
    int error;
    if (pthread_attr_init(&settings) != 0) {
        return 0;
    }
    pthread_attr_setstacksize(&settings, stack_size);
    error = pthread_create(&self->handle, &settings, thread_main, &self->start);
    pthread_attr_destroy(&settings);
    return error == 0;
}

static inline void thread_join(thread *self) {
    pthread_join(self->handle, NULL);
}

static inline void thread_yield(void) {
    sched_yield();
}

static inline void thread_nap(void) {
    /* This frees the core, and is short enough that the next job hardly waits. */
    const struct timespec nap = {.tv_sec = 0, .tv_nsec = 50000};
    nanosleep(&nap, NULL);
}

static inline double clock_seconds(void) {
    struct timespec now;
#ifdef CLOCK_MONOTONIC_COARSE /* It is several times as quick to read. */
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
#else
    clock_gettime(CLOCK_MONOTONIC, &now);
#endif
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static inline int usable_cpus(void) {
#ifdef CPU_COUNT
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
        return CPU_COUNT(&allowed);
    }
#endif
    return (int)sysconf(_SC_NPROCESSORS_ONLN);
}

static inline int64_t process_id(void) {
    return getpid();
}

#define MC_HUGE_PAGE_SIZE ((size_t)2 << 20)

static inline void ask_for_huge_pages(void *memory, size_t size) {
#ifdef MADV_HUGEPAGE
    const size_t skipped = -(uintptr_t)memory % MC_HUGE_PAGE_SIZE;
    if (size >= skipped + MC_HUGE_PAGE_SIZE) {
        madvise((char *)memory + skipped, size - skipped, MADV_HUGEPAGE);
    }
#else
    (void)memory;
    (void)size;
#endif
}

static inline void *block_new(size_t size) {
    const size_t alignment = size < MC_HUGE_PAGE_SIZE ? MC_CACHE_LINE_SIZE : MC_HUGE_PAGE_SIZE;
    void *block;
    if (posix_memalign(&block, alignment, size) != 0) {
        return NULL;
    }
    ask_for_huge_pages(block, size);
    return block;
}

static inline void block_free(void *block) {
    free(block);
}

#endif

/* ---- Atomics, bits and prefetching with MSVC ---- */
#ifdef _MSC_VER

#include <intrin.h>

static inline int64_t atomic_get(int64_t *target) {
    return ReadAcquire64(target);
}

static inline void atomic_set(int64_t *target, int64_t value) {
    _InterlockedExchange64(target, value);
}

static inline void atomic_add(int64_t *target, int64_t value) {
    _InterlockedExchangeAdd64(target, value);
}

static inline int atomic_claim(int64_t *target, int64_t seen) {
    return _InterlockedCompareExchange64(target, seen + 1, seen) == seen;
}

static inline int32_t shared_get(int32_t *target) {
    return *(volatile int32_t *)target;
}

static inline void shared_set(int32_t *target, int32_t value) {
    *(volatile int32_t *)target = value;
}

static inline int shared_replace(int32_t *target, int32_t seen, int32_t value) {
    return _InterlockedCompareExchange((volatile long *)target, value, seen) == seen;
}

static inline int lowest_bit(uint64_t bits) {
    unsigned long position;
    _BitScanForward64(&position, bits);
    return (int)position;
}

static inline int bit_length(uint64_t bits) {
    unsigned long position;
    return _BitScanReverse64(&position, bits) ? (int)position + 1 : 0;
}

static inline void prefetch(const void *address) {
    PreFetchCacheLine(PF_TEMPORAL_LEVEL_1, address);
}

/* ---- Atomics, bits and prefetching with gcc and clang ---- */
#else

static inline int64_t atomic_get(int64_t *target) {
    return __atomic_load_n(target, __ATOMIC_ACQUIRE);
}

static inline void atomic_set(int64_t *target, int64_t value) {
    __atomic_store_n(target, value, __ATOMIC_RELEASE);
}

static inline void atomic_add(int64_t *target, int64_t value) {
    __atomic_fetch_add(target, value, __ATOMIC_ACQ_REL);
}

static inline int atomic_claim(int64_t *target, int64_t seen) {
    return __sync_bool_compare_and_swap(target, seen, seen + 1);
}

static inline int32_t shared_get(int32_t *target) {
    return __atomic_load_n(target, __ATOMIC_RELAXED);
}

static inline void shared_set(int32_t *target, int32_t value) {
    __atomic_store_n(target, value, __ATOMIC_RELAXED);
}

static inline int shared_replace(int32_t *target, int32_t seen, int32_t value) {
    return __sync_bool_compare_and_swap(target, seen, value);
}

static inline int lowest_bit(uint64_t bits) {
    return __builtin_ctzll(bits);
}

static inline int bit_length(uint64_t bits) {
    return bits ? 64 - __builtin_clzll(bits) : 0;
}

static inline void prefetch(const void *address) {
    __builtin_prefetch(address);
    /* Otherwise gcc deletes the calls to a function that does nothing but prefetch. */
    __asm__ volatile("");
}

#endif

/* ---- The CPU probe ---- */

enum { MC_LEVEL_BASELINE = 0, MC_LEVEL_AVX2 = 1, MC_LEVEL_AVX512 = 2 };

#if defined(__x86_64__) || defined(_M_X64)

/* read_cpuid gives one leaf of the processor's features, as eax, ebx, ecx and edx.
 * saved_registers gives a bit for each kind of register that the system keeps for a thread. */
#ifdef _MSC_VER

static inline void read_cpuid(unsigned leaf, unsigned out[4]) {
    __cpuidex((int *)out, (int)leaf, 0);
}

static inline unsigned saved_registers(void) {
    return (unsigned)_xgetbv(0);
}

#else

static inline void read_cpuid(unsigned leaf, unsigned out[4]) {
    __asm__("cpuid" : "=a"(out[0]), "=b"(out[1]), "=c"(out[2]), "=d"(out[3]) : "a"(leaf), "c"(0));
}

static inline unsigned saved_registers(void) {
    unsigned low, high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return low;
}

#endif

static inline int has_all_bits(unsigned bits, unsigned wanted) {
    return (bits & wanted) == wanted;
}

/* An instruction set works if the processor has it and the system saves its registers. */
static inline int probe_cpu(void) {
    const unsigned fma_osxsave_avx = 0x18001000u;   /* in ecx of leaf 1 */
    const unsigned avx2 = 0x20u;                    /* in ebx of leaf 7 */
    const unsigned avx512_f_dq_bw_vl = 0xC0030000u; /* in ebx of leaf 7 */
    const unsigned avx_registers = 0x06u;
    const unsigned avx512_registers = 0xE6u;
    const int ebx = 1;
    const int ecx = 2;
    unsigned features[4];

    /* Without OSXSAVE, saved_registers would be an illegal instruction, so this comes first. */
    read_cpuid(1, features);
    if (!has_all_bits(features[ecx], fma_osxsave_avx)) {
        return MC_LEVEL_BASELINE;
    }
    if (!has_all_bits(saved_registers(), avx_registers)) {
        return MC_LEVEL_BASELINE;
    }
    read_cpuid(7, features);
    if (!has_all_bits(features[ebx], avx2)) {
        return MC_LEVEL_BASELINE;
    }
    if (!has_all_bits(features[ebx], avx512_f_dq_bw_vl)) {
        return MC_LEVEL_AVX2;
    }
    return has_all_bits(saved_registers(), avx512_registers) ? MC_LEVEL_AVX512 : MC_LEVEL_AVX2;
}

#else

static inline int probe_cpu(void) {
    return MC_LEVEL_BASELINE;
}

#endif

#endif /* MC_PLATFORM_H */

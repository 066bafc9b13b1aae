/* What the C tests share. main.c says how to build and run them. */
#ifndef TESTS_H
#define TESTS_H
#include <manifoldc.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define CHECK(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))

/* ---- main.c ---- */

extern uint64_t first_seed, n_seeds;
extern char doing[200]; /* printed with a failure */
void fail(const char *file, int line, const char *condition);
void record(uint64_t digest); /* into the test's line of output */

/* ---- system.c: with -DWRAPPED, the library's view of the system is ours to spoil ---- */

typedef struct {
    long allocations, live_blocks, threads_started;
    long failing_allocation; /* the value of `allocations` at which one fails; -1 for none */
    int refuse_threads;
    int racing_clock; /* makes every chance to report progress a report */
} System;
extern System spy;

void *allocate(size_t count, size_t size); /* of the exact size, and unseen by `spy` */
void *duplicate(const void *array, size_t count, size_t size);
void discard(const void *block);
mc_workspace *workspace_with(const char *simd, int n_threads);
void run_in_threads(void (*run)(void *), void *arguments, size_t size, int count);

/* ---- cases.c: inputs ---- */

typedef enum {
    BLOBS, UNIFORM, LATTICE, REPEATS, IDENTICAL, LINE, DOUBLING, OUTLIER, N_SHAPES
} Shape;

typedef struct {
    uint64_t seed;
    size_t n, d;
    double *x;
    double *potential; /* for the calls that take one */
    mc_options options;
    int extreme; /* in magnitude, so that a call may refuse it */
} Case;

size_t below(uint64_t *state, size_t stop);
double uniform(uint64_t *state);
Case plain_case(Shape shape, size_t n, size_t d); /* with the default options */
Case random_case(uint64_t seed);
Case far_case(uint64_t seed); /* large and loose enough for the approximate potential */
void add_weights(Case *c, uint64_t *state);
void make_precomputed(Case *c);
void free_case(Case *c);

/* ---- calls.c: each function that does work, behind one signature ---- */

typedef struct {
    const Case *in;
    const mc_options *options;
    const void *x;           /* these three are what the library is told */
    size_t n, d;
    int pointers, null_at;   /* required pointers so far, and which of them is made NULL */
    unsigned char filling;   /* what outputs hold beforehand */
    uint64_t digest;         /* of the outputs, after a success */
    struct { void *start; size_t size; } outputs[16];
    int n_outputs;
} Trial;

enum {
    READS_POTENTIAL = 1, /* in place of x */
    READS_WEIGHTS = 2,
    ALLOCATES = 4,       /* by design, as a constructor does */
    SQUARE = 8,          /* its output is n x n */
    NEEDS_ROWS = 16,
    SILENT = 32,         /* too brief to report progress */
    READS_GRAPH = 64,    /* in place of x */
    CALLS_EXP = 128      /* whose last bit is up to the platform, when options.decay is not 0 */
};

typedef mc_status (*Clusterer)(mc_workspace *, const void *, size_t, size_t,
                               const mc_options *, int32_t *);
typedef struct Call {
    const char *name;
    mc_status (*run)(const struct Call *, mc_workspace *, Trial *);
    Clusterer clusterer;
    int traits;
} Call;
extern const Call calls[];
#define EACH_CALL(call) for (const Call *call = calls; call->name; call++)

const Call *call_named(const char *name);
Trial trial_of(const Case *c);
mc_status attempt(const Call *call, mc_workspace *workspace, Trial *trial);
uint64_t digest_of(const Call *call, mc_workspace *workspace, const Case *c); /* must succeed */
uint64_t mix(uint64_t digest, const void *bytes, size_t size);
void record_if_portable(const Call *call, const Case *c, uint64_t digest);
void describe(const Call *call, const Case *c); /* sets `doing` */

#endif

/* Tests of manifoldc.h in plain C99. `build.sh` compiles them.
 *
 *     tests [name | all] [first seed] [number of seeds]
 *
 * Each test prints a digest of its results, which is the same on every platform.
 */
#include "tests.h"

#define PORTABLE_TESTS(X)                                                                    \
    X(messages) X(null_workspaces) X(null_pointers) X(empty_frames) X(impossible_sizes)      \
    X(non_finite_values) X(bad_options) X(bad_values) X(shorter_options) X(known_clusters)   \
    X(known_stages) X(model_lifetime) X(damaged_models) X(degenerate_data) X(random_cases)   \
    X(bad_graphs) X(bad_embeddings) X(approximate_potential) X(thread_counts)                \
    X(workspace_per_thread) X(cancelling) X(sparse_predictions) X(layouts) X(bad_layouts)   \
    X(long_runs) X(checkpoints) X(flat_models)
#ifdef WRAPPED
#define TESTS(X) PORTABLE_TESTS(X) X(warm_calls) X(failing_allocations) X(refused_threads)
#else
#define TESTS(X) PORTABLE_TESTS(X)
#endif
#define DECLARE(name) void test_##name(void);
#define LIST(name) {#name, test_##name},
TESTS(DECLARE)
static const struct { const char *name; void (*run)(void); } tests[] = {TESTS(LIST)};

uint64_t first_seed = 0, n_seeds = 150;
char doing[200];
static uint64_t results;

void fail(const char *file, int line, const char *condition) {
    fprintf(stderr, "%s:%d: failed: %s\n    %s\n", file, line, condition, doing);
    exit(1);
}

void record(uint64_t digest) { results = mix(results, &digest, sizeof digest); }

/* The sanitizers call this as they report. */
void __sanitizer_report_error_summary(const char *summary) {
    fprintf(stderr, "%s\n    %s\n", summary, doing);
}

int main(int argc, char **argv) {
    const char *wanted = argc > 1 ? argv[1] : "all";
    int n_run = 0;
    if (argc > 2) first_seed = strtoul(argv[2], NULL, 10);
    if (argc > 3) n_seeds = strtoul(argv[3], NULL, 10);
    for (size_t i = 0; i < COUNT(tests); i++) {
        if (strcmp(wanted, "all") && strcmp(wanted, tests[i].name)) continue;
        results = 0, doing[0] = 0, n_run++;
        tests[i].run();
        CHECK(spy.live_blocks == 0);
        printf("ok %s", tests[i].name);
        if (results) printf(" %08x%08x", (unsigned)(results >> 32), (unsigned)results);
        puts("");
        fflush(stdout);
    }
    CHECK(n_run > 0);
    return 0;
}

/* Threads, cancelling and memory. */
#include "tests.h"

/* Cases that between them take each kind of search. */
enum { N_KINDS = 4 };
static Case kind_of_case(int kind, size_t n) {
    uint64_t state = kind;
    Case c = plain_case(kind == 3 ? LATTICE : BLOBS, kind == 2 ? n / 2 : n, kind == 1 ? 24 : 3);
    c.seed = kind;
    if (kind == 2) make_precomputed(&c);
    if (kind == 3) {
        add_weights(&c, &state);
        c.options.box = duplicate((double[]){4.5, INFINITY, 7}, 3, sizeof(double));
        c.options.tolerance = 1e-3, c.options.assign_noise = 0;
    }
    return c;
}

void test_thread_counts(void) {
    static const int counts[] = {0, 5};
    long started = spy.threads_started;
    for (int kind = 0; kind < N_KINDS; kind++) {
        Case c = kind_of_case(kind, 1000);
        EACH_CALL(call) {
            mc_workspace *workspace = workspace_with("", 1);
            long before = spy.threads_started;
            describe(call, &c);
            uint64_t digest = digest_of(call, workspace, &c);
            CHECK(spy.threads_started == before);
            for (size_t i = 0; i < COUNT(counts); i++) {
                mc_workspace_set_threads(workspace, counts[i]);
                CHECK(digest_of(call, workspace, &c) == digest);
            }
            record_if_portable(call, &c, digest);
            mc_workspace_free(workspace);
        }
        free_case(&c);
    }
#ifdef WRAPPED
    CHECK(spy.threads_started > started);
#endif
    (void)started;
}

typedef struct {
    const Case *in;
    const mc_predictor *predictor;
    uint64_t digest;
} Caller;

static void call_everything(void *argument) {
    Caller *caller = argument;
    const Case *c = caller->in;
    int32_t *labels = allocate(c->n, sizeof *labels);
    mc_workspace *workspace = mc_workspace_new();
    mc_workspace_set_threads(workspace, 2);
    CHECK(mc_predict(workspace, caller->predictor, c->x, c->n, c->d, labels) == MC_OK);
    caller->digest = mix(0, labels, c->n * sizeof *labels);
    EACH_CALL(call) caller->digest = 31 * caller->digest + digest_of(call, workspace, c);
    mc_workspace_free(workspace), discard(labels);
}

/* Threads share their inputs and a predictor, and nothing else. */
void test_workspace_per_thread(void) {
    Case cases[] = {plain_case(BLOBS, 1200, 3), plain_case(UNIFORM, 300, 3)};
    int32_t labels[1200];
    mc_predictor *predictor;
    mc_workspace *workspace = workspace_with("", 1);
    CHECK(mc_hcpc(workspace, cases[0].x, 1200, 3, NULL, labels) == MC_OK);
    CHECK(mc_predictor_new(workspace, mc_last_model(workspace), cases[0].x, 3, NULL, &predictor) == MC_OK);
    Caller callers[6];
    for (int i = 0; i < 6; i++) callers[i] = (Caller){&cases[i % 2], predictor, 0};
    run_in_threads(call_everything, callers, sizeof *callers, 4);
    call_everything(&callers[4]), call_everything(&callers[5]);
    for (int i = 0; i < 4; i++) CHECK(callers[i].digest == callers[4 + i % 2].digest);
    mc_predictor_free(predictor), mc_workspace_free(workspace);
    free_case(&cases[0]), free_case(&cases[1]);
}

typedef struct { long reports, cancel_at; } Watcher;

static int watch(void *context, const char *stage, double fraction) {
    Watcher *watcher = context;
    CHECK(stage != NULL && stage[0] != 0 && 0 <= fraction && fraction <= 1);
    CHECK(watcher->reports <= watcher->cancel_at); /* none after the cancel */
    return watcher->reports++ == watcher->cancel_at;
}

/* Cancel at each report in turn, or with threads at ever later ones, until the call ends first. */
static void cancel_in_turn(const Call *call, const Case *c, int n_threads) {
    mc_workspace *used = workspace_with("", n_threads);
    uint64_t digest = digest_of(call, used, c);
    for (long at = 0;; at += n_threads == 1 ? 1 : 1 + at) {
        Watcher watcher = {0, at};
        Trial t = trial_of(c);
        mc_workspace *workspace = at % 2 ? used : workspace_with("", n_threads);
        mc_workspace_set_progress(workspace, watch, &watcher);
        mc_status status = attempt(call, workspace, &t);
        mc_workspace_set_progress(workspace, NULL, NULL);
        if (workspace != used) mc_workspace_free(workspace);
        CHECK(status == (watcher.reports > at ? MC_CANCELLED : MC_OK));
        if (status == MC_OK) {
            CHECK(t.digest == digest && (at > 0 || call->traits & SILENT));
            break;
        }
    }
    CHECK(digest_of(call, used, c) == digest);
    mc_workspace_free(used);
}

/* The calls that can search approximately, and a case on which they do. */
static const char *const walking_calls[] = {"ghcpc", "predict", "neighbor_graph"};

static Case approximate_case(void) {
    Case c = plain_case(BLOBS, 600, 17);
    c.options.exact = 0;
    return c;
}

void test_cancelling(void) {
    spy.racing_clock = 1;
    for (int kind = 0; kind <= N_KINDS; kind++) {
        Case c = kind_of_case(kind, kind < N_KINDS ? 140 : 1200);
        EACH_CALL(call) describe(call, &c), cancel_in_turn(call, &c, kind < N_KINDS ? 1 : 3);
        free_case(&c);
    }
    Case large = far_case(0);
    cancel_in_turn(call_named("potential"), &large, 2), free_case(&large);
    Case wide = approximate_case();
    for (size_t i = 0; i < COUNT(walking_calls); i++)
        cancel_in_turn(call_named(walking_calls[i]), &wide, 2);
    free_case(&wide);
    spy.racing_clock = 0;
}

#ifdef WRAPPED
void test_warm_calls(void) {
    for (int kind = 0; kind <= N_KINDS; kind++) {
        Case c = kind_of_case(kind, kind < N_KINDS ? 300 : 1500);
        EACH_CALL(call) {
            mc_workspace *workspace = workspace_with("", 3);
            long cold = spy.allocations;
            describe(call, &c);
            digest_of(call, workspace, &c);
            long warm = spy.allocations;
            size_t bytes = mc_workspace_bytes(workspace);
            digest_of(call, workspace, &c);
            CHECK(call->traits & ALLOCATES || spy.allocations == warm);
            CHECK((warm > cold) == (bytes > 0) && mc_workspace_bytes(workspace) == bytes);
            mc_workspace_free(workspace);
        }
        free_case(&c);
    }
}

/* Fail each allocation in turn. With `smaller`, the workspace has blocks that must grow. */
static void starve(const Call *call, const Case *c, const Case *smaller) {
    mc_workspace *workspace = workspace_with("", 2);
    uint64_t digest = digest_of(call, workspace, c);
    mc_workspace_free(workspace);
    for (long at = 0, reached = 1; reached; at++) {
        Trial t = trial_of(c);
        workspace = workspace_with("", 2);
        if (smaller) digest_of(call, workspace, smaller);
        spy.failing_allocation = spy.allocations + at;
        mc_status status = attempt(call, workspace, &t);
        reached = spy.allocations > spy.failing_allocation;
        spy.failing_allocation = -1;
        CHECK(status == (reached ? MC_NO_MEMORY : MC_OK));
        if (at % 8 == 0) CHECK(digest_of(call, workspace, c) == digest);
        mc_workspace_free(workspace);
        CHECK(spy.live_blocks == 0);
    }
}

void test_failing_allocations(void) {
    Case smaller = plain_case(BLOBS, 20, 2);
    spy.failing_allocation = spy.allocations;
    CHECK(mc_workspace_new() == NULL);
    for (int kind = 0; kind < N_KINDS; kind++) {
        Case c = kind_of_case(kind, 140);
        EACH_CALL(call) describe(call, &c), starve(call, &c, NULL), starve(call, &c, &smaller);
        free_case(&c);
    }
    Case large = far_case(0);
    starve(call_named("potential"), &large, NULL);
    Case wide = approximate_case();
    for (size_t i = 0; i < COUNT(walking_calls); i++)
        starve(call_named(walking_calls[i]), &wide, NULL);
    free_case(&wide), free_case(&large), free_case(&smaller);
}

void test_refused_threads(void) {
    Case c = plain_case(BLOBS, 1500, 3);
    mc_workspace *workspace = workspace_with("", 4);
    EACH_CALL(call) {
        describe(call, &c);
        uint64_t digest = digest_of(call, workspace, &c);
        spy.refuse_threads = 1;
        CHECK(digest_of(call, workspace, &c) == digest);
        spy.refuse_threads = 0;
    }
    mc_workspace_free(workspace), free_case(&c);
}
#endif

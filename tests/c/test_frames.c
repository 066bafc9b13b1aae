/* Friends of friends and the tracker over many frames. calls.c has their single calls. */
#include "tests.h"

enum { N = 1500, D = 3, N_DROPLETS = 12, N_FRAMES = 60 };

typedef struct {
    double x[N][D];
    int64_t particles[N], ids[N];
    int32_t labels[N];
    double box[D];
    mc_options options;
    uint64_t state;
} Run;

static Run *new_run(void) {
    Run *run = allocate(1, sizeof *run);
    for (int i = 0; i < N; i++) run->particles[i] = (int64_t)i * 4096 - 77;
    run->options = mc_default_options();
    run->options.cutoff = 1, run->options.min_cluster_size = 10, run->options.box = run->box;
    run->state = 0;
    return run;
}

/* Droplets that swing into each other and apart, in a vapour. Each is missing now and then. */
static uint64_t step(Run *run, mc_workspace *workspace, mc_tracker *tracker, int frame, int by_id) {
    for (int i = 0; i < N; i++) {
        int droplet = i % (N_DROPLETS + 1);
        int is_vapour = droplet == N_DROPLETS || (frame + 5 * droplet) % 31 < 1 + droplet % 6;
        for (int axis = 0; axis < D; axis++)
            run->x[i][axis] = (is_vapour ? 60 : 2) * uniform(&run->state);
        run->x[i][0] += 10 * (droplet / 2) + droplet % 2 * (2 + 0.5 * abs(frame % 8 - 4));
    }
    run->box[0] = run->box[1] = run->box[2] = 60 + 0.01 * frame;
    CHECK(mc_friends_of_friends(workspace, run->x, N, D, &run->options, run->labels) == MC_OK);
    CHECK(mc_track(workspace, tracker, mc_last_model(workspace), run->x, D, &run->options,
                   by_id ? run->particles : NULL, run->ids) == MC_OK);
    const mc_tracks *tracks = mc_last_tracks(tracker);
    return mix(mix(0, run->ids, sizeof run->ids), tracks->checkpoint, tracks->checkpoint_size);
}

void test_long_runs(void) {
    for (int by_id = 0; by_id < 2; by_id++) {
        Run *run = new_run();
        mc_workspace *workspace = workspace_with("", 1);
        mc_tracker *tracker = mc_tracker_new();
        long warm = 0, n_events[4] = {0};
        for (int frame = 0; frame < N_FRAMES; frame++) {
            record(step(run, workspace, tracker, frame, by_id));
            const mc_tracks *tracks = mc_last_tracks(tracker);
            for (size_t i = 0; i < tracks->n_events; i++) n_events[tracks->events[i].kind]++;
            if (frame == 2) warm = spy.allocations;
        }
        CHECK(spy.allocations == warm);
        CHECK(n_events[MC_BIRTH] && n_events[MC_DEATH] && n_events[MC_MERGE] && n_events[MC_SPLIT]);
        mc_tracker_free(tracker), mc_workspace_free(workspace), discard(run);
    }
}

static int cancel_at_the_end(void *context, const char *stage, double fraction) {
    return (void)context, (void)stage, fraction == 1;
}

void test_checkpoints(void) {
    Run *run = new_run();
    mc_workspace *workspace = workspace_with("", 2);
    mc_tracker *tracker = mc_tracker_new(), *resumed = mc_tracker_new();
    const mc_tracks *tracks = mc_last_tracks(tracker);
    CHECK(mc_last_tracks(NULL) == NULL && tracks->n_frames == 0 && tracks->n_clusters == 0);
    mc_tracker_free(NULL);
    for (int frame = 0; frame < 12; frame++) {
        size_t size = tracks->checkpoint_size;
        char *saved = allocate(size + 1, 1); /* to be read from an odd address */
        memcpy(saved + 1, tracks->checkpoint, size);
        CHECK(mc_tracker_resume(workspace, resumed, saved + 1, size) == MC_OK);
        CHECK(mc_tracker_resume(workspace, tracker, tracks->checkpoint, size) == MC_OK);
        CHECK(mc_tracker_resume(workspace, resumed, saved + 1, size - 8) == MC_BAD_VALUE);
        CHECK(mc_tracker_resume(workspace, resumed, run->particles, 200) == MC_BAD_VALUE);
        discard(saved);

        uint64_t state = run->state, digest = step(run, workspace, tracker, frame, frame % 4 < 2);
        run->state = state;
        CHECK(step(run, workspace, resumed, frame, frame % 4 < 2) == digest);
    }

    /* No error changes the tracker, not even one that comes when all the work is done. */
    uint64_t before = mix(0, tracks->checkpoint, tracks->checkpoint_size);
    mc_model model = {.n_rows = N, .n_clusters = tracks->n_clusters, .labels = run->labels};
#define TRACK(d, particles) \
    mc_track(workspace, tracker, &model, run->x, d, &run->options, particles, NULL)
    run->particles[9] = run->particles[5];
    CHECK(TRACK(D, run->particles) == MC_BAD_VALUE && TRACK(D - 1, NULL) == MC_BAD_SHAPE);
    mc_workspace_set_progress(workspace, cancel_at_the_end, NULL);
    CHECK(TRACK(D, NULL) == MC_CANCELLED);
    mc_workspace_set_progress(workspace, NULL, NULL);
    model.n_clusters = 1;
    CHECK(TRACK(D, NULL) == MC_BAD_VALUE);
    CHECK(mix(0, tracks->checkpoint, tracks->checkpoint_size) == before);

    model.n_clusters = N; /* Labels of one's own may leave some numbers out. */
    CHECK(TRACK(D, NULL) == MC_OK && TRACK(D, NULL) == MC_OK && tracks->n_clusters == N);
    model.n_rows = model.n_clusters = 0, run->options.memory = 0;
    CHECK(TRACK(0, NULL) == MC_OK && tracks->n_clusters == 0 && tracks->n_events >= N);
    mc_tracker_free(tracker), mc_tracker_free(resumed), mc_workspace_free(workspace), discard(run);
}

void test_flat_models(void) {
    const double x[] = {0, 1, 2, 9}, new_rows[] = {-0.5, 2, 9};
    int32_t labels[4];
    int64_t sizes[3];
    double centers[3];
    mc_predictor *predictor;
    mc_workspace *workspace = workspace_with("", 1);
    mc_options options = mc_default_options();
    CHECK(mc_friends_of_friends(workspace, x, 4, 1, NULL, labels) == MC_BAD_OPTION);
    options.cutoff = 1, options.min_samples = 3;
    CHECK(mc_friends_of_friends(workspace, x, 4, 1, &options, labels) == MC_OK);
    CHECK(labels[0] == 0 && labels[1] == 0 && labels[2] == 0 && labels[3] == -1);

    mc_properties wanted = {.sizes = sizes, .centers = centers};
    CHECK(mc_cluster_properties(workspace, x, 4, 1, NULL, labels, 3, &wanted) == MC_OK);
    CHECK(sizes[0] == 3 && centers[0] == 1 && sizes[2] == 0 && isnan(centers[2]));
    CHECK(mc_cluster_properties(workspace, x, 4, 1, NULL, labels, 0, &wanted) == MC_BAD_VALUE);

    const mc_model *model = mc_last_model(workspace);
    CHECK(mc_cut(workspace, model, 1, 1, labels) == MC_BAD_VALUE);
    CHECK(strstr(mc_error_detail(workspace), "no hierarchy") != NULL);
    CHECK(mc_predictor_new(workspace, model, x, 1, &options, &predictor) == MC_OK);
    CHECK(mc_predict(workspace, predictor, new_rows, 3, 1, labels) == MC_OK);
    CHECK(labels[0] == -1 && labels[1] == 0 && labels[2] == -1);
    mc_predictor_free(predictor), mc_workspace_free(workspace);
}

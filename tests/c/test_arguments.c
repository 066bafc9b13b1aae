/* Bad arguments give a status and a message, and leave the workspace fit for use. */
#include "tests.h"

static void expect(mc_status wanted, const Call *call, Trial t, const char *in_message) {
    Case good = plain_case(BLOBS, 30, 2);
    mc_workspace *workspace = workspace_with("", 1);
    describe(call, t.in);
    uint64_t before = digest_of(call, workspace, &good);
    CHECK(attempt(call, workspace, &t) == wanted);
    CHECK(strstr(mc_error_detail(workspace), in_message) != NULL);
    CHECK(digest_of(call, workspace, &good) == before);
    mc_workspace_free(workspace), free_case(&good);
}

void test_messages(void) {
    const char *unknown = mc_status_message((mc_status)15);
    CHECK(unknown[0] != 0);
    for (int a = MC_OK; a <= MC_TOO_FEW_POINTS; a++) {
        CHECK(strcmp(mc_status_message((mc_status)a), unknown) != 0);
        for (int b = MC_OK; b < a; b++)
            CHECK(strcmp(mc_status_message((mc_status)a), mc_status_message((mc_status)b)) != 0);
    }
}

void test_null_workspaces(void) {
    Case c = plain_case(BLOBS, 30, 2);
    mc_workspace_free(NULL), mc_predictor_free(NULL), mc_options_init(NULL, sizeof(mc_options));
    mc_workspace_set_threads(NULL, 1), mc_workspace_set_progress(NULL, NULL, NULL);
    CHECK(mc_workspace_bytes(NULL) == 0 && mc_last_model(NULL) == NULL);
    CHECK(mc_workspace_simd(NULL) != NULL);
    EACH_CALL(call) {
        Trial t = trial_of(&c);
        describe(call, &c);
        CHECK(attempt(call, NULL, &t) == MC_NULL_POINTER);
    }

    int32_t labels[30];
    double linkage[4 * 29];
    mc_predictor *predictor;
    mc_workspace *workspace = workspace_with("", 1);
    CHECK(mc_hcpc(workspace, c.x, c.n, c.d, NULL, labels) == MC_OK);
    const mc_model *model = mc_last_model(workspace);
    CHECK(mc_cut(NULL, model, 2, 1, labels) == MC_NULL_POINTER);
    CHECK(mc_linkage(NULL, model, linkage) == MC_NULL_POINTER);
    CHECK(mc_predictor_new(NULL, model, c.x, c.d, NULL, &predictor) == MC_NULL_POINTER);
    CHECK(mc_predictor_new(workspace, model, c.x, c.d, NULL, &predictor) == MC_OK);
    CHECK(mc_predict(NULL, predictor, c.x, c.n, c.d, labels) == MC_NULL_POINTER);
    CHECK(mc_nearest(NULL, predictor, c.x, c.n, c.d, labels, linkage) == MC_NULL_POINTER);
    mc_predictor_free(predictor), mc_workspace_free(workspace), free_case(&c);
}

void test_null_pointers(void) {
    Case c = plain_case(BLOBS, 30, 2);
    mc_workspace *workspace = workspace_with("", 1);
    EACH_CALL(call) {
        Trial t = trial_of(&c);
        t.options = NULL; /* the one pointer that may be NULL */
        CHECK(attempt(call, workspace, &t) == MC_OK && t.digest == digest_of(call, workspace, &c));
        for (t.null_at = 0; t.null_at < t.pointers; t.null_at++)
            expect(MC_NULL_POINTER, call, t, "is NULL");
    }
    mc_workspace_free(workspace), free_case(&c);
}

void test_empty_frames(void) {
    Case c = plain_case(BLOBS, 30, 2);
    EACH_CALL(call) {
        Trial t = trial_of(&c);
        t.n = 0, t.filling = 0x5A; /* attempt() checks that it stays */
        expect(call->traits & NEEDS_ROWS ? MC_BAD_SHAPE : MC_OK, call, t, "");
    }
    mc_workspace *workspace = workspace_with("", 1);
    CHECK(mc_hcpc(workspace, NULL, 0, 0, NULL, NULL) == MC_OK); /* what an empty vector gives */
    mc_workspace_free(workspace), free_case(&c);
}

void test_impossible_sizes(void) {
    static const size_t half = (size_t)1 << 32, sizes[][2] = {
        {MC_MAX_ROWS + 1, 2}, {SIZE_MAX, 2}, {SIZE_MAX, SIZE_MAX}, {SIZE_MAX / 2 + 1, 2},
        {30, SIZE_MAX}, {2, SIZE_MAX / 2 + 1}, {1, MC_MAX_CELLS + 1}, {MC_MAX_ROWS, MC_MAX_ROWS},
    };
    Case c = plain_case(BLOBS, 30, 2);
    EACH_CALL(call) {
        int has_columns = !(call->traits & (READS_POTENTIAL | READS_GRAPH));
        Trial t = trial_of(&c);
        for (size_t i = 0; i < (has_columns ? COUNT(sizes) : 4); i++) {
            t.n = sizes[i][0], t.d = sizes[i][1];
            expect(MC_TOO_LARGE, call, t, "limit");
        }
        t.n = t.d = half; /* their product wraps to 0 */
        expect(MC_TOO_LARGE, call, t, "limit");
        t.n = 2000000, t.d = 1;
        if (call->traits & SQUARE) expect(MC_TOO_LARGE, call, t, "limit");
        t.n = c.n, t.d = 0;
        if (has_columns) expect(MC_BAD_SHAPE, call, t, "");
    }
    free_case(&c);
}

void test_non_finite_values(void) {
    static const double values[] = {NAN, INFINITY, -INFINITY};
    static const struct { size_t row; const char *name; } places[] = {{0, "row 0"}, {36, "row 36"}};
    EACH_CALL(call) for (size_t v = 0; v < 3; v++) for (size_t p = 0; p < 2; p++) {
        if (call->traits & READS_GRAPH) continue; /* see test_bad_graphs */
        uint64_t state = 0;
        size_t row = places[p].row;
        Case c = plain_case(BLOBS, 37, 3);
        double *cell = call->traits & READS_POTENTIAL ? &c.potential[row] : &c.x[3 * row + 2];
        *cell = values[v];
        expect(MC_NOT_FINITE, call, trial_of(&c), places[p].name);
        *cell = 0;
        add_weights(&c, &state);
        ((double *)c.options.weights)[row] = values[v];
        if (call->traits & READS_WEIGHTS) expect(MC_NOT_FINITE, call, trial_of(&c), places[p].name);
        free_case(&c);
    }
}

#define REFUSED(field, value)                                       \
    c.options = mc_default_options(), c.options.field = value,      \
    expect(MC_BAD_OPTION, call, trial_of(&c), #field)

void test_bad_options(void) {
    static const double boxes[][2] = {{1, 0}, {-1, 1}, {1, NAN}};
    const Call *call = calls;
    Case c = plain_case(BLOBS, 30, 2);
    REFUSED(size, 0), REFUSED(size, sizeof(mc_options) + 8), REFUSED(size, sizeof(mc_options) - 1);
    REFUSED(metric, -1), REFUSED(metric, 99), REFUSED(n_neighbors, 0), REFUSED(n_neighbors, SIZE_MAX);
    REFUSED(min_cluster_size, -1), REFUSED(min_cluster_size, NAN);
    REFUSED(scale, 0), REFUSED(scale, INFINITY), REFUSED(scale, NAN);
    REFUSED(delta, -1), REFUSED(delta, NAN), REFUSED(tolerance, 1), REFUSED(tolerance, NAN);
    REFUSED(bandwidth, NAN), REFUSED(layer_fraction, 0.6), REFUSED(layer_fraction, NAN);
    REFUSED(min_cluster_fraction, -0.1), REFUSED(min_cluster_fraction, NAN);
    REFUSED(graph_neighbors, 0), REFUSED(reg, -1), REFUSED(reg, NAN);
    REFUSED(decay, -1), REFUSED(decay, NAN), REFUSED(cutoff, -1), REFUSED(cutoff, NAN);
    REFUSED(min_samples, 0), REFUSED(max_shift, NAN), REFUSED(memory, SIZE_MAX);
    REFUSED(exact, 2), REFUSED(exact, -3);
    for (size_t i = 0; i < COUNT(boxes); i++) REFUSED(box, boxes[i]);
    c.options = mc_default_options();
    for (call = calls; call->name; call++) {
        c.options.n_clusters = SIZE_MAX;
        if (call->clusterer) expect(MC_TOO_FEW_POINTS, call, trial_of(&c), "n_clusters");
    }
    c.options = mc_default_options();
    Trial few = trial_of(&c);
    few.n = c.options.n_neighbors;
    expect(MC_TOO_FEW_POINTS, call_named("neighbors"), few, "n_neighbors is 12, but X has only 12");
    expect(MC_TOO_FEW_POINTS, call_named("geodesic_neighbors"), few, "not its own neighbour");
    free_case(&c);
}

void test_bad_values(void) {
    double x[] = {0, 1, 2, 1, 0, 3, 2, 3, 0}, weights[] = {1, -1, 1}, zeros[9] = {0}, out[9];
    int32_t labels[3], groups[] = {0, 3, 0};
    mc_workspace *workspace = workspace_with("", 1);
    mc_options options = mc_default_options();
    options.weights = weights;
    CHECK(mc_hcpc(workspace, x, 3, 3, &options, labels) == MC_BAD_VALUE);
    options.weights = zeros;
    CHECK(mc_hcpc(workspace, x, 3, 3, &options, labels) == MC_BAD_VALUE);
    CHECK(mc_potential_matrix(workspace, x, 3, 3, &options, out) == MC_BAD_OPTION);
    options.weights = NULL, options.groups = groups;
    CHECK(mc_minimum_linkage(workspace, x, 3, 3, &options, labels) == MC_BAD_VALUE);
    weights[1] = NAN, options.potential = weights;
    CHECK(mc_gamma_clusters(workspace, x, 3, 3, &options, labels) == MC_NOT_FINITE);
    CHECK(mc_edge_weighted_tree(workspace, x, 3, 3, &options, labels, out) == MC_NOT_FINITE);

    options = mc_default_options(), options.metric = MC_COSINE;
    CHECK(mc_hcpc(workspace, zeros, 3, 3, &options, labels) == MC_BAD_VALUE);
    options.metric = MC_PRECOMPUTED;
    CHECK(mc_hcpc(workspace, x, 3, 3, &options, labels) == MC_OK);
    CHECK(mc_hcpc(workspace, x, 3, 2, &options, labels) == MC_BAD_SHAPE);
    CHECK(mc_hcpc(workspace, x, 2, 4, &options, labels) == MC_BAD_SHAPE);
    x[1] = 2; /* not symmetric */
    CHECK(mc_hcpc(workspace, x, 3, 3, &options, labels) == MC_BAD_VALUE);
    x[1] = x[3] = -1;
    CHECK(mc_hcpc(workspace, x, 3, 3, &options, labels) == MC_BAD_VALUE);
    mc_workspace_free(workspace);
}

/* Spoil one value, check that the call is refused, and restore it. */
#define SPOILING(type, place, value, call)                          \
    do {                                                            \
        type kept = place;                                          \
        CHECK((call) == MC_OK);                                     \
        place = value;                                              \
        CHECK((call) != MC_OK && mc_error_detail(workspace)[0]);    \
        place = kept;                                               \
    } while (0)

void test_bad_graphs(void) {
    int64_t offsets[] = {0, 1, 3, 3};
    int32_t targets[] = {1, 0, 2}, sources[] = {0};
    double lengths[] = {1, 5, 2}, out[3];
    mc_graph graph = {3, offsets, targets, lengths};
    mc_paths paths = {sources, 1, 0, out, NULL, NULL};
    mc_workspace *workspace = workspace_with("", 1);
    for (int directed = 0; directed < 2; directed++) {
#define PATHS mc_shortest_paths(workspace, &graph, directed, &paths)
        CHECK(PATHS == MC_OK && out[0] == 0 && out[1] == 1 && out[2] == 3);
        SPOILING(int64_t, offsets[0], -1, PATHS);
        SPOILING(int64_t, offsets[1], 4, PATHS);
        SPOILING(int64_t, offsets[2], INT64_MIN, PATHS);
        SPOILING(int64_t, offsets[3], INT64_MAX, PATHS);
        SPOILING(int32_t, targets[2], 3, PATHS);
        SPOILING(int32_t, targets[0], -1, PATHS);
        SPOILING(double, lengths[2], -1, PATHS);
        SPOILING(double, lengths[2], NAN, PATHS);
        SPOILING(int32_t, sources[0], 3, PATHS);
        SPOILING(int32_t, sources[0], -1, PATHS);
        SPOILING(size_t, paths.n_sources, SIZE_MAX, PATHS);
    }
    paths.n_nearest = SIZE_MAX;
    CHECK(mc_shortest_paths(workspace, &graph, 1, &paths) == MC_OK && out[2] == 3);
    paths.n_sources = 0, paths.distances = NULL;
    CHECK(mc_shortest_paths(workspace, &graph, 1, &paths) == MC_OK);
    mc_workspace_free(workspace);
}

void test_bad_embeddings(void) {
    double x[] = {0, 1, 3}, distances[] = {1, 1, 2}, mean[] = {1}, components[] = {2}, out[3];
    int32_t neighbors[] = {1, 0, 1};
    size_t n_components = 1;
    mc_workspace *workspace = workspace_with("", 1);
    mc_options options = mc_default_options();
    options.n_neighbors = 1;
#define WEIGHTS mc_reconstruction_weights(workspace, x, 3, 1, &options, neighbors, distances, out, NULL)
    SPOILING(int32_t, neighbors[2], 3, WEIGHTS);
    SPOILING(int32_t, neighbors[2], -2, WEIGHTS);
    SPOILING(double, distances[2], NAN, WEIGHTS);
    SPOILING(double, distances[2], -1, WEIGHTS);
#define PROJECT mc_project(workspace, x, 3, 1, mean, components, n_components, out)
    SPOILING(double, mean[0], NAN, PROJECT);
    SPOILING(double, components[0], INFINITY, PROJECT);
    SPOILING(size_t, n_components, SIZE_MAX, PROJECT);
    n_components = 0;
    CHECK(PROJECT == MC_OK || mc_error_detail(workspace)[0]);
    mc_workspace_free(workspace);
}

/* A caller compiled against any earlier, shorter struct gets the defaults for the rest. */
void test_shorter_options(void) {
    Case c = plain_case(BLOBS, 60, 2);
    mc_workspace *workspace = workspace_with("", 1);
    for (size_t size = sizeof(size_t); size <= sizeof(mc_options); size += sizeof(size_t)) {
        mc_options *old = allocate(size, 1);
        size_t at = offsetof(mc_options, n_clusters), n_clusters = size > at ? 5 : 0;
        mc_options_init(old, size);
        if (n_clusters) memcpy((char *)old + at, &n_clusters, sizeof n_clusters);
        c.options.n_clusters = n_clusters;
        EACH_CALL(call) {
            Trial t = trial_of(&c);
            t.options = old;
            describe(call, &c);
            CHECK(attempt(call, workspace, &t) == MC_OK && t.digest == digest_of(call, workspace, &c));
        }
        discard(old);
    }
    mc_workspace_free(workspace), free_case(&c);
}

/* Floats in structs of an odd size, and Fortran's x(n, d), give the bits of packed doubles. */
void test_layouts(void) {
    enum { ROWS = 70, COLUMNS = 3, STRUCT_SIZE = 1 + COLUMNS * sizeof(float) };
    char structs[ROWS][STRUCT_SIZE];
    double columns[COLUMNS][ROWS];
    mc_workspace *workspace = workspace_with("", 1);
    Case c = plain_case(BLOBS, ROWS, COLUMNS);
    for (size_t at = 0; at < ROWS * COLUMNS; at++) {
        float value = (float)c.x[at];
        memcpy(&structs[at / COLUMNS][1 + at % COLUMNS * sizeof value], &value, sizeof value);
        columns[at % COLUMNS][at / COLUMNS] = c.x[at] = value;
    }
    Case in_structs = c, in_columns = c;
    in_structs.options.value_size = sizeof(float);
    in_structs.options.row_stride = STRUCT_SIZE;
    in_columns.options.row_stride = sizeof(double);
    in_columns.options.column_stride = sizeof columns[0];
    EACH_CALL(call) {
        if (call->traits & READS_GRAPH) continue;
        describe(call, &c);
        uint64_t digest = digest_of(call, workspace, &c);
        Trial floats = trial_of(&in_structs), doubles = trial_of(&in_columns);
        floats.x = &structs[0][1], doubles.x = columns;
        CHECK(attempt(call, workspace, &floats) == MC_OK && floats.digest == digest);
        CHECK(attempt(call, workspace, &doubles) == MC_OK && doubles.digest == digest);
    }
    mc_workspace_free(workspace), free_case(&c);
}

void test_bad_layouts(void) {
    static const double box[] = {9, 9, 9, 9, 9};
    const Call *call = call_named("ghcpc");
    Case good = plain_case(BLOBS, 30, 3), c = good;
    c.options.value_size = 2;
    expect(MC_BAD_OPTION, call, trial_of(&c), "value_size");
    c = good, c.options.row_stride = 3;
    expect(MC_BAD_OPTION, call, trial_of(&c), "in bytes");
    c = good, c.options.column_stride = 30 * sizeof(double);
    expect(MC_BAD_OPTION, call, trial_of(&c), "needs a row_stride");
    c = good, c.options.box = box, c.options.box_size = COUNT(box);
    expect(MC_BAD_OPTION, call, trial_of(&c), "box_size");
    free_case(&good);
}

/* Models and predictors: how long they last, and what happens when they are damaged. */
#include "tests.h"

enum { N = 40, D = 2 };

static mc_model copy_model(const mc_model *model) {
    mc_model copy = {.n_rows = N, .n_points = model->n_points, .n_clusters = model->n_clusters};
    copy.labels = duplicate(model->labels, N, sizeof(int32_t));
    copy.noise = duplicate(model->noise, N, 1);
    copy.reach = duplicate(model->reach, N, sizeof(double));
    copy.weights = duplicate(model->weights, N, sizeof(double));
    copy.rank = duplicate(model->rank, N, sizeof(int32_t));
    copy.merges = duplicate(model->merges, 2 * N - 2, sizeof(int32_t));
    copy.heights = duplicate(model->heights, N - 1, sizeof(double));
    return copy;
}

static void free_model(mc_model *m) {
    discard(m->labels), discard(m->noise), discard(m->reach), discard(m->weights);
    discard(m->rank), discard(m->merges), discard(m->heights);
}

void test_model_lifetime(void) {
    Case c = plain_case(BLOBS, N, D);
    int32_t labels[N], refit[N], cut[N];
    double potential[N];
    mc_predictor *predictor;
    mc_workspace *workspace = workspace_with("", 1);
    CHECK(mc_last_model(workspace) == NULL && mc_workspace_bytes(workspace) == 0);
    CHECK(mc_hcpc(workspace, c.x, N, D, NULL, labels) == MC_OK && mc_workspace_bytes(workspace) > 0);
    {
        size_t bytes = mc_workspace_bytes(workspace);
        mc_workspace_trim(workspace), mc_workspace_trim(NULL);
        CHECK(mc_workspace_bytes(workspace) < bytes);
        CHECK(!memcmp(mc_last_model(workspace)->labels, labels, N * sizeof *labels));
    }
    CHECK(mc_potential(workspace, c.x, N, D, NULL, potential) == MC_OK); /* a stage is not a fit */
    CHECK(memcmp(mc_last_model(workspace)->labels, labels, sizeof labels) == 0);
    mc_model model = copy_model(mc_last_model(workspace));
    CHECK(mc_predictor_new(workspace, &model, c.x, D, NULL, &predictor) == MC_OK);

    for (c.options.n_clusters = 1; c.options.n_clusters <= N; c.options.n_clusters++) {
        CHECK(mc_hcpc(workspace, c.x, N, D, &c.options, refit) == MC_OK);
        CHECK(mc_cut(workspace, &model, c.options.n_clusters, 1, cut) == MC_OK);
        CHECK(memcmp(cut, refit, sizeof cut) == 0);
    }
    CHECK(mc_cut(workspace, &model, 0, 1, cut) == MC_BAD_OPTION);
    CHECK(mc_cut(workspace, &model, N + 1, 1, cut) == MC_TOO_FEW_POINTS);
    CHECK(mc_cut(workspace, &model, SIZE_MAX, 1, cut) != MC_OK);
    CHECK(mc_hcpc(workspace, c.x, N, D, &c.options, refit) == MC_TOO_FEW_POINTS);
    CHECK(mc_last_model(workspace) == NULL);

    /* The predictor outlives the workspace, the model and the rows that it was made from. */
    double *x = duplicate(c.x, N * D, sizeof(double));
    mc_workspace_free(workspace), free_model(&model), free_case(&c);
    workspace = workspace_with("baseline", 1);
    CHECK(mc_predict(workspace, predictor, x, N, D, cut) == MC_OK);
    CHECK(memcmp(cut, labels, sizeof cut) == 0);
    CHECK(mc_predict(workspace, predictor, NULL, 0, D, NULL) == MC_OK);
    CHECK(mc_predict(workspace, predictor, x, N, D - 1, cut) == MC_BAD_SHAPE);
    CHECK(mc_predict(workspace, predictor, x, N / 2, 2 * D, cut) == MC_BAD_SHAPE);
    CHECK(mc_predict(workspace, predictor, x, SIZE_MAX, D, cut) == MC_TOO_LARGE);
    x[N * D - 1] = NAN;
    CHECK(mc_predict(workspace, predictor, x, N, D, cut) == MC_NOT_FINITE);
    mc_predictor_free(predictor), mc_workspace_free(workspace), discard(x);
}

void test_sparse_predictions(void) {
    const int32_t fitted[] = {0, 1, 2};
    const double reach[] = {2, 2, 2}, weights[] = {1, 1, 0}, x[] = {0, 1, 2};
    const mc_model model = {.n_rows = 3, .labels = fitted, .reach = reach, .weights = weights};
    /* The new rows: a tie, one nearest to a weightless row, one out of reach, one with no edge. */
    int64_t offsets[] = {0, 2, 4, 5, 7};
    int32_t targets[] = {1, 0, 2, 1, 1, 2, 0}, labels[4];
    double lengths[] = {1, 1, 0, 2, 3, 1, INFINITY};
    mc_graph graph = {4, offsets, targets, lengths};
    mc_predictor *with_noise, *without_noise, *euclidean;
    mc_workspace *workspace = workspace_with("", 1);
    mc_options options = mc_default_options();
    CHECK(mc_predictor_new(workspace, &model, x, 1, &options, &euclidean) == MC_OK);
    options.metric = MC_PRECOMPUTED;
    CHECK(mc_predictor_new(workspace, &model, NULL, 3, &options, &without_noise) == MC_OK);
    options.assign_noise = 0;
    CHECK(mc_predictor_new(workspace, &model, NULL, 3, &options, &with_noise) == MC_OK);

    CHECK(mc_predict_graph(workspace, with_noise, &graph, labels) == MC_OK);
    CHECK(labels[0] == 0 && labels[1] == 1 && labels[2] == -1 && labels[3] == -1);
    CHECK(mc_predict_graph(workspace, without_noise, &graph, labels) == MC_BAD_VALUE);
    CHECK(strstr(mc_error_detail(workspace), "no distance to a fitted row at row 3") != NULL);
    graph.n_nodes = 3;
    CHECK(mc_predict_graph(workspace, without_noise, &graph, labels) == MC_OK && labels[2] == 1);

    CHECK(mc_predict_graph(workspace, euclidean, &graph, labels) == MC_BAD_OPTION);
    lengths[4] = -1;
    CHECK(mc_predict_graph(workspace, with_noise, &graph, labels) == MC_BAD_VALUE);
    lengths[4] = NAN;
    CHECK(mc_predict_graph(workspace, with_noise, &graph, labels) == MC_NOT_FINITE);
    lengths[4] = 3, targets[4] = 3;
    CHECK(mc_predict_graph(workspace, with_noise, &graph, labels) == MC_BAD_VALUE);
    mc_predictor_free(with_noise), mc_predictor_free(without_noise), mc_predictor_free(euclidean);
    mc_workspace_free(workspace);
}

/* Damage one thing, and tell whether a cut into one cluster has to notice. */
static int damage(mc_model *m, uint64_t *state) {
    static const int32_t indices[] = {-1, N, INT32_MAX, INT32_MIN};
    static const double values[] = {NAN, INFINITY, -INFINITY, -1, 0, 1e308};
    int32_t *merges = (int32_t *)m->merges, *rank = (int32_t *)m->rank;
    int32_t stray = indices[below(state, COUNT(indices))], row = (int32_t)below(state, N);
    double value = values[below(state, COUNT(values))];
    size_t at = below(state, N - 1);
    switch (below(state, 14)) {
    case 0: return merges[2 * at + row % 2] = stray, 1;
    case 1: return merges[2 * at] = merges[2 * at + 1], 1;
    case 2: return rank[at] = stray, 1;
    case 3: return m->n_points = row % 2 ? 0 : N + 1, 1;
    case 4: return m->n_rows = SIZE_MAX, 1;
    case 5: return m->rank = NULL, 1;
    case 6: return m->merges = NULL, 1;
    case 7: return m->heights = NULL, 1;
    case 8: return merges[2 * at] = row, 0;
    case 9: return memset(rank, 0, (at + 1) * sizeof *rank), 0;
    case 10: return ((double *)m->heights)[at] = ((double *)m->reach)[at] = value, 0;
    case 11: return ((double *)m->weights)[at] = value, 0;
    case 12: return ((int32_t *)m->labels)[at] = stray, 0;
    default: return m->labels = NULL, m->noise = NULL, m->n_clusters = SIZE_MAX, 0;
    }
}

void test_damaged_models(void) {
    uint64_t state = first_seed;
    Case c = plain_case(BLOBS, N, D);
    int32_t *labels = allocate(N, sizeof(int32_t));
    double *linkage = allocate(4 * (N - 1), sizeof(double));
    mc_workspace *fitted = workspace_with("", 1);
    add_weights(&c, &state);
    c.options.assign_noise = 0;
    CHECK(mc_hcpc(fitted, c.x, N, D, &c.options, labels) == MC_OK);
    for (int round = 0; round < 600; round++) {
        mc_workspace *workspace = workspace_with("", 1);
        mc_model copy = copy_model(mc_last_model(fitted)), model = copy;
        mc_predictor *predictor;
        int evident = damage(&model, &state);
        snprintf(doing, sizeof doing, "in round %d", round);
        CHECK(mc_cut(workspace, &model, 1, 1, labels) != MC_OK || !evident);
        CHECK(mc_linkage(workspace, &model, linkage) != MC_OK || !evident);
        int32_t count = 1 + (int32_t)below(&state, N / 2);
        if (mc_cut(workspace, &model, count, round % 2, labels) == MC_OK)
            for (int i = 0; i < N; i++) CHECK(-1 <= labels[i] && labels[i] < count);
        if (mc_predictor_new(workspace, &model, c.x, D, &c.options, &predictor) == MC_OK)
            CHECK(mc_predict(workspace, predictor, c.x, N, D, labels) == MC_OK);
        else
            CHECK(predictor == NULL);
        mc_predictor_free(predictor), mc_workspace_free(workspace), free_model(&copy);
    }
    mc_workspace_free(fitted), free_case(&c), discard(labels), discard(linkage);
}

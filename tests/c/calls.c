/* Each function that does work, with outputs of the exact size and what must hold of them.
   A function added to `calls` gets every test of the other files. */
#include "tests.h"

uint64_t mix(uint64_t digest, const void *bytes, size_t size) {
    for (size_t at = 0; at < size; at += 8) {
        uint64_t word = 0;
        if (size - at >= 8) memcpy(&word, (const char *)bytes + at, 8);
        else memcpy(&word, (const char *)bytes + at, size - at);
        digest = (digest + word + 1) * 0x9E3779B97F4A7C15u;
        digest ^= digest >> 32;
    }
    return digest;
}

static void *required(Trial *t, const void *pointer) {
    return t->pointers++ == t->null_at ? NULL : (void *)pointer;
}

/* An array that lasts as long as the trial, and goes into its digest. */
static void *array(Trial *t, size_t count, size_t size) {
    CHECK(t->n_outputs < (int)COUNT(t->outputs));
    t->outputs[t->n_outputs].size = count * size;
    t->outputs[t->n_outputs].start = memset(allocate(count, size), t->filling, count * size);
    return t->outputs[t->n_outputs++].start;
}

#define OUTPUT(type, count) ((type *)required(t, array(t, count, sizeof(type))))
#define X required(t, t->x)
#define N (t->in->n)
#define TRY(call) do { mc_status status = (call); if (status != MC_OK) return status; } while (0)
#define MIX(values, count) (t->digest = mix(t->digest, values, (values) ? (count) * sizeof *(values) : 0))

static int has_weight(const Trial *t, size_t row) {
    return !t->in->options.weights || t->in->options.weights[row] > 0;
}

/* The trial's options, less the arrays that a call would refuse. */
static const mc_options *without(const Trial *t, mc_options *copy, int weights, int groups) {
    *copy = t->in->options;
    if (weights) copy->weights = NULL;
    if (groups) copy->groups = NULL;
    return memcmp(copy, &t->in->options, sizeof *copy) ? copy : t->options;
}

static void check_labels(const int32_t *labels, size_t n, size_t n_clusters, int assign_noise) {
    char *seen = memset(allocate(n_clusters, 1), 0, n_clusters);
    for (size_t i = 0; i < n; i++) {
        CHECK(labels[i] >= (assign_noise && n_clusters ? 0 : -1) && labels[i] < (int32_t)n_clusters);
        if (labels[i] >= 0) seen[labels[i]] = 1;
    }
    CHECK(memchr(seen, 0, n_clusters) == NULL);
    discard(seen);
}

static void check_tree(const int32_t *parent, const double *rho, size_t n) {
    size_t roots = 0;
    for (size_t i = 0; i < n; i++) {
        CHECK(parent[i] >= 0 && (size_t)parent[i] < n && rho[i] >= 0);
        roots += (size_t)parent[i] == i;
    }
    CHECK(roots > 0 || n == 0);
}

static mc_status fit(const Call *call, mc_workspace *workspace, Trial *t) {
    int32_t *labels = OUTPUT(int32_t, N);
    TRY(call->clusterer(workspace, X, t->n, t->d, t->options, labels));
    const mc_model *model = mc_last_model(workspace);
    CHECK(model != NULL && model->n_rows == t->n);
    if (t->n == 0) return MC_OK;

    size_t k = model->n_clusters, asked = t->in->options.n_clusters;
    CHECK(k > 0 || t->in->options.min_cluster_size > 0);
    CHECK(k <= model->n_points && model->n_points <= N && (!asked || k == asked));
    CHECK(memcmp(labels, model->labels, N * sizeof *labels) == 0);
    check_labels(labels, N, k, t->in->options.assign_noise);
    if (model->parent) check_tree(model->parent, model->rho, N);
    for (size_t i = 0; model->centers && i < k; i++) CHECK(labels[model->centers[i]] == (int32_t)i);
    for (size_t i = 0; i < N; i++) {
        CHECK(labels[i] >= 0 || model->noise[i]);
        CHECK(!model->potential || !isnan(model->potential[i]));
        CHECK(!model->outlier_score || !isnan(model->outlier_score[i]));
        CHECK(!model->probabilities || (0 <= model->probabilities[i] && model->probabilities[i] <= 1));
    }
    MIX(model->centers, k), MIX(model->potential, N), MIX(model->parent, N), MIX(model->rho, N);
    MIX(model->noise, N), MIX(model->outlier_score, N), MIX(model->reach, N), MIX(model->rank, N);
    MIX(model->probabilities, N), MIX(model->cluster_scores, k);
    MIX(model->suggested_counts, model->n_suggested);
    MIX(model->merges, 2 * N - 2), MIX(model->heights, N - 1);
    t->digest = mix(t->digest, &model->delta, sizeof model->delta);
    return MC_OK;
}

static mc_status cut(const Call *call, mc_workspace *workspace, Trial *t) {
    TRY(fit(call, workspace, t));
    const mc_model *model = mc_last_model(workspace);
    int assign_noise = t->in->options.assign_noise;
    size_t counts[] = {model->n_clusters, 1, (model->n_points + 1) / 2, model->n_points};
    for (size_t i = 0; i < COUNT(counts); i++) {
        int32_t *labels = OUTPUT(int32_t, N);
        TRY(mc_cut(workspace, required(t, model), counts[i], assign_noise, labels));
        if (t->n == 0) continue;
        check_labels(labels, N, counts[i], assign_noise);
        CHECK(i > 0 || memcmp(labels, model->labels, N * sizeof *labels) == 0);
    }
    return MC_OK;
}

static mc_status linkage(const Call *call, mc_workspace *workspace, Trial *t) {
    TRY(fit(call, workspace, t));
    double *rows = OUTPUT(double, 4 * (N - 1));
    TRY(mc_linkage(workspace, required(t, mc_last_model(workspace)), rows));
    for (size_t i = 0; i + 1 < t->n; i++) {
        const double *row = rows + 4 * i;
        CHECK(0 <= row[0] && row[0] < row[1] && row[1] < (double)(N + i));
        CHECK(row[2] >= (i > 0 ? row[-2] : 0));
        CHECK(i + 2 < N || row[3] == (double)N);
    }
    return MC_OK;
}

static mc_status predict(const Call *call, mc_workspace *workspace, Trial *t) {
    mc_predictor *predictor = NULL;
    TRY(fit(call, workspace, t));
    const mc_model *model = mc_last_model(workspace);
    TRY(mc_predictor_new(workspace, required(t, model), X, t->d, t->options, required(t, &predictor)));
    int32_t *labels = OUTPUT(int32_t, N);
    mc_status status =
        mc_predict_strided(workspace, required(t, predictor), X, t->n, t->d, t->options, labels);
    int32_t *rows = OUTPUT(int32_t, N);
    double *distances = OUTPUT(double, N);
    if (status == MC_OK)
        status = mc_nearest_strided(workspace, required(t, predictor), X, t->n, t->d, t->options,
                                    rows, distances);
    mc_predictor_free(predictor);
    for (size_t i = 0; status == MC_OK && i < N; i++) {
        CHECK(0 <= rows[i] && (size_t)rows[i] < N && has_weight(t, rows[i]) && distances[i] >= 0);
        CHECK(!has_weight(t, i) || (labels[i] == model->labels[i] && distances[i] == 0));
    }
    return status;
}

static mc_status potential(const Call *call, mc_workspace *workspace, Trial *t) {
    double *values = OUTPUT(double, N);
    TRY(mc_potential(workspace, X, t->n, t->d, t->options, values));
    for (size_t i = 0; i < t->n; i++) CHECK(values[i] <= 0);
    return (void)call, MC_OK;
}

static mc_status potential_matrix(const Call *call, mc_workspace *workspace, Trial *t) {
    mc_options copy;
    double *matrix = OUTPUT(double, N * N);
    TRY(mc_potential_matrix(workspace, X, t->n, t->d, without(t, &copy, 1, 0), matrix));
    for (size_t i = 0; i < t->n; i++) {
        CHECK(matrix[i * N + i] == 0);
        for (size_t j = 0; j < i; j++)
            CHECK(matrix[i * N + j] <= 0 && matrix[i * N + j] == matrix[j * N + i]);
    }
    return (void)call, MC_OK;
}

static mc_status tree(const Call *call, mc_workspace *workspace, Trial *t) {
    int32_t *parent = OUTPUT(int32_t, N);
    double *rho = OUTPUT(double, N);
    TRY(mc_edge_weighted_tree(workspace, X, t->n, t->d, t->options, parent, rho));
    check_tree(parent, rho, t->n);
    return (void)call, MC_OK;
}

/* The flagged rows are all those on one side of some potential. */
static void check_threshold(const Trial *t, const uint8_t *flags, double side) {
    double least_flagged = INFINITY, greatest_other = -INFINITY;
    for (size_t i = 0; i < t->n; i++) {
        CHECK(flags[i] <= 1);
        if (flags[i]) least_flagged = fmin(least_flagged, side * t->in->potential[i]);
        else greatest_other = fmax(greatest_other, side * t->in->potential[i]);
    }
    CHECK(greatest_other < least_flagged);
}

static mc_status knee_noise(const Call *call, mc_workspace *workspace, Trial *t) {
    uint8_t *noise = OUTPUT(uint8_t, N);
    TRY(mc_knee_noise(workspace, required(t, t->in->potential), t->n, t->options, noise));
    check_threshold(t, noise, 1);
    return (void)call, MC_OK;
}

static mc_status layers(const Call *call, mc_workspace *workspace, Trial *t) {
    uint8_t *low = OUTPUT(uint8_t, N), *high = OUTPUT(uint8_t, N);
    TRY(mc_layers(workspace, required(t, t->in->potential), t->n, t->options, low, high));
    check_threshold(t, low, -1), check_threshold(t, high, 1);
    return (void)call, MC_OK;
}

static mc_status neighbors(const Call *call, mc_workspace *workspace, Trial *t) {
    mc_options copy;
    const mc_options *options = without(t, &copy, 0, t->in->options.metric == MC_PRECOMPUTED);
    if (N > 1 && copy.n_neighbors >= N) copy.n_neighbors = N - 1, options = &copy;
    size_t k = copy.n_neighbors;
    int32_t *index = OUTPUT(int32_t, N * k);
    double *distances = OUTPUT(double, N * k);
    int geodesic = strcmp(call->name, "neighbors") != 0;
    TRY((geodesic ? mc_geodesic_neighbors : mc_neighbors)(workspace, X, t->n, t->d, options, index,
                                                          distances));
    for (size_t at = 0; at < t->n * k; at++) {
        size_t row = at / k, place = at % k;
        CHECK(distances[at] >= (place > 0 ? distances[at - 1] : 0));
        if (index[at] == -1) {
            CHECK(distances[at] == INFINITY && (geodesic || copy.groups));
            continue;
        }
        CHECK((size_t)index[at] < N && (size_t)index[at] != row);
        CHECK(!copy.groups || copy.groups[index[at]] == copy.groups[row]);
        for (size_t before = at - place; before < at; before++) CHECK(index[before] != index[at]);
    }
    return MC_OK;
}

/* The room past the last edge is unspecified, so only the edges go into the digest. */
static mc_status neighbor_graph(const Call *call, mc_workspace *workspace, Trial *t) {
    mc_options copy;
    const mc_options *options = without(t, &copy, 0, 1);
    if (N > 1 && copy.n_neighbors >= N) copy.n_neighbors = N - 1, options = &copy;
    size_t k = copy.n_neighbors;
    int64_t *offsets = OUTPUT(int64_t, N + 1);
    int32_t *targets = allocate(2 * N * k, sizeof *targets);
    double *lengths = allocate(2 * N * k, sizeof *lengths);
    mc_status status = mc_neighbor_graph(workspace, X, t->n, t->d, options, offsets,
                                         required(t, targets), required(t, lengths));
    for (size_t row = 0; status == MC_OK && row < t->n; row++) {
        size_t count = (size_t)(offsets[row + 1] - offsets[row]);
        CHECK(offsets[0] == 0 && k <= count && count <= 2 * k);
        for (int64_t edge = offsets[row]; edge < offsets[row + 1]; edge++)
            CHECK((size_t)targets[edge] < N && (size_t)targets[edge] != row && lengths[edge] >= 0);
        const int32_t *own_targets = targets + offsets[row];
        const double *own_lengths = lengths + offsets[row];
        MIX(own_targets, count), MIX(own_lengths, count);
    }
    discard(targets), discard(lengths);
    return (void)call, status;
}

/* By the seed: from all nodes or from three, in full or to the nearest, with some outputs. */
static mc_paths choose_paths(Trial *t, int32_t sources[3]) {
    uint64_t seed = t->in->seed;
    int from_all = N <= 150 && seed % 2 == 0;
    size_t cells = (from_all ? N : 3) * N;
    sources[0] = sources[2] = (int32_t)N - 1, sources[1] = 0;
    mc_paths paths = {from_all ? NULL : sources, 3, seed % 5 == 4 ? seed % 17 : 0, NULL, NULL, NULL};
    paths.distances = array(t, cells, sizeof(double));
    if (seed % 3 != 1) paths.distances32 = array(t, cells, sizeof(float));
    if (seed % 3 != 2) paths.predecessors = array(t, cells, sizeof(int32_t));
    return paths;
}

/* With a graph, also check that no edge offers a shorter path. */
static void check_paths(const mc_paths *paths, size_t n, const mc_graph *graph, int directed) {
    for (size_t at = 0; at < (paths->sources ? paths->n_sources : n) * n; at++) {
        size_t row = at / n, node = at % n, source = paths->sources ? (size_t)paths->sources[row] : row;
        const double *distance = paths->distances + row * n;
        CHECK(node == source ? distance[node] == 0 : distance[node] >= 0);
        CHECK(!paths->distances32 || paths->distances32[at] == (float)distance[node]);
        if (paths->predecessors) {
            int32_t before = paths->predecessors[at];
            if (node == source || distance[node] == INFINITY) CHECK(before == -1);
            else CHECK((size_t)before < n && distance[before] <= distance[node]);
        }
        if (!graph || paths->n_nearest) continue;
        for (int64_t edge = graph->offsets[node]; edge < graph->offsets[node + 1]; edge++) {
            double there = distance[graph->targets[edge]], length = graph->lengths[edge];
            CHECK(there <= distance[node] + length && (directed || distance[node] <= there + length));
        }
    }
}

/* A graph with loops, parallel edges, lengths of 0 and infinity, and nodes of high degree. */
static mc_graph untidy_graph(Trial *t) {
    uint64_t state = t->in->seed;
    int64_t *offsets = allocate(N + 1, sizeof *offsets);
    offsets[0] = 0;
    for (size_t i = 0; i < N; i++) offsets[i + 1] = offsets[i] + (i % 50 ? below(&state, 5) : 70);
    int32_t *targets = allocate(offsets[N], sizeof *targets);
    double *lengths = allocate(offsets[N], sizeof *lengths);
    for (int64_t edge = 0; edge < offsets[N]; edge++) {
        targets[edge] = (int32_t)below(&state, N);
        lengths[edge] = edge % 11 == 10 ? INFINITY : fabs(t->in->potential[edge % N]);
    }
    return (mc_graph){t->n, offsets, targets, lengths};
}

static mc_status on_graph(const Call *call, mc_workspace *workspace, Trial *t) {
    mc_status status;
    mc_graph whole = untidy_graph(t);
    mc_graph graph = {t->n, required(t, whole.offsets), required(t, whole.targets),
                      required(t, whole.lengths)};
    if (strcmp(call->name, "ghcpc_graph") == 0) {
        int32_t *labels = OUTPUT(int32_t, N);
        status = mc_ghcpc_graph(workspace, required(t, &graph), t->options, labels);
        if (status == MC_OK && t->n > 0)
            check_labels(labels, N, mc_last_model(workspace)->n_clusters, t->in->options.assign_noise);
    } else if (strcmp(call->name, "geodesic_distances_graph") == 0) {
        mc_options copy;
        int32_t sources[3], connect = t->in->seed / 2 % 2;
        mc_paths paths = choose_paths(t, sources);
        status = mc_geodesic_distances_graph(workspace, required(t, &graph), without(t, &copy, 0, 1),
                                             connect, required(t, &paths));
        if (status == MC_OK) check_paths(&paths, t->n, NULL, 0);
    } else {
        int32_t sources[3], directed = t->in->seed / 2 % 2;
        mc_paths paths = choose_paths(t, sources);
        status = mc_shortest_paths(workspace, required(t, &graph), directed, required(t, &paths));
        if (status == MC_OK) check_paths(&paths, t->n, &graph, directed);
    }
    discard(whole.offsets), discard(whole.targets), discard(whole.lengths);
    return status;
}

/* Fit a graph, and then predict from the same graph. A row may have no edge, so noise is on. */
static mc_status predict_graph(const Call *call, mc_workspace *workspace, Trial *t) {
    mc_predictor *predictor = NULL;
    mc_options options = t->in->options;
    options.metric = MC_PRECOMPUTED, options.box = NULL, options.assign_noise = 0;
    mc_graph whole = untidy_graph(t);
    mc_graph graph = {t->n, required(t, whole.offsets), required(t, whole.targets),
                      required(t, whole.lengths)};
    int32_t *fitted = allocate(N, sizeof *fitted), *labels = OUTPUT(int32_t, N);
    whole.n_nodes = N;
    mc_status status = mc_ghcpc_graph(workspace, &whole, &options, fitted);
    if (status == MC_OK)
        status = mc_predictor_new(workspace, mc_last_model(workspace), NULL, N, &options, &predictor);
    if (status == MC_OK)
        status = mc_predict_graph(workspace, required(t, predictor), required(t, &graph), labels);
    for (size_t i = 0; status == MC_OK && i < t->n; i++) {
        int found = labels[i] == -1;
        for (int64_t edge = whole.offsets[i]; edge < whole.offsets[i + 1]; edge++)
            found |= has_weight(t, whole.targets[edge]) && fitted[whole.targets[edge]] == labels[i];
        CHECK(found);
    }
    mc_predictor_free(predictor), discard(fitted);
    discard(whole.offsets), discard(whole.targets), discard(whole.lengths);
    return (void)call, status;
}

static mc_status geodesic_distances(const Call *call, mc_workspace *workspace, Trial *t) {
    mc_options copy;
    int32_t sources[3];
    int connect = t->in->seed / 2 % 2 == 0;
    mc_paths paths = choose_paths(t, sources);
    TRY(mc_geodesic_distances(workspace, X, t->n, t->d, without(t, &copy, 0, 1), connect,
                              required(t, &paths)));
    check_paths(&paths, t->n, NULL, 0);
    if (connect && !paths.n_nearest && !t->in->extreme)
        for (size_t i = 0; i < t->n; i++) CHECK(paths.distances[i] < INFINITY);
    return (void)call, MC_OK;
}

/* The neighbours are arbitrary rows: some missing, some repeated, some the row itself. */
static mc_status reconstruction_weights(const Call *call, mc_workspace *workspace, Trial *t) {
    uint64_t state = t->in->seed;
    size_t k = t->in->options.n_neighbors;
    int32_t *index = allocate(N * k, sizeof *index);
    double *distances = allocate(N * k, sizeof *distances);
    for (size_t at = 0; at < N * k; at++) {
        index[at] = (int32_t)below(&state, N + 1) - 1;
        distances[at] = index[at] < 0 ? INFINITY : (double)below(&state, 5);
    }
    double *weights = t->in->seed % 4 != 1 ? array(t, N * k, sizeof(double)) : NULL;
    double *residuals = t->in->seed % 4 != 2 ? array(t, N * t->in->d, sizeof(double)) : NULL;
    mc_status status = mc_reconstruction_weights(workspace, X, t->n, t->d, t->options,
        required(t, index), required(t, distances), weights, residuals);
    for (size_t row = 0; status == MC_OK && weights && row < t->n; row++) {
        double total = 0, size = 0, expected = 0;
        for (size_t at = row * k; at < (row + 1) * k; at++) {
            CHECK(index[at] >= 0 || weights[at] == 0);
            total += weights[at], size += fabs(weights[at]), expected = expected || index[at] >= 0;
        }
        CHECK(isfinite(size) && fabs(total - expected) <= 1e-12 * size);
    }
    discard(index), discard(distances);
    return (void)call, status;
}

/* Components that pick out and double single columns, so that the answer is exact. */
static mc_status project(const Call *call, mc_workspace *workspace, Trial *t) {
    size_t d = t->in->d, k = 1 + t->in->seed % 11;
    double *mean = allocate(d, sizeof *mean), *components = allocate(k * d, sizeof *components);
    for (size_t axis = 0; axis < d; axis++) mean[axis] = (double)axis;
    for (size_t at = 0; at < k * d; at++) components[at] = at % d == at / d % d ? 2 : 0;
    double *embedding = OUTPUT(double, N * k);
    mc_status status = mc_project_strided(workspace, X, t->n, t->d, t->options, required(t, mean),
                                          required(t, components), k, embedding);
    for (size_t at = 0; status == MC_OK && at < t->n * k; at++)
        CHECK(embedding[at] == 2 * (t->in->x[at / k * d + at % k % d] - mean[at % k % d]));
    discard(mean), discard(components);
    return (void)call, status;
}

/* The trial's options, with a cutoff and a min_samples by the seed. */
static mc_options with_cutoff(const Trial *t) {
    static const double cutoffs[] = {0.3, 1, 0.02, 2.5, 1e-300, 40, INFINITY};
    mc_options options = t->in->options;
    options.cutoff = cutoffs[t->in->seed % COUNT(cutoffs)];
    options.min_samples = t->in->seed % 3 ? 1 : 4;
    return options;
}

static mc_status friends(const Call *call, mc_workspace *workspace, Trial *t) {
    mc_options options = with_cutoff(t);
    int32_t *labels = OUTPUT(int32_t, N);
    TRY(mc_friends_of_friends(workspace, X, t->n, t->d, &options, labels));
    const mc_model *model = mc_last_model(workspace);
    if (t->n == 0) return MC_OK;
    check_labels(labels, N, model->n_clusters, 0);
    for (size_t i = 0; i < N; i++) CHECK(model->noise[i] == (labels[i] < 0));
    MIX(model->reach, N);
    return (void)call, MC_OK;
}

/* Three interleaved clusters and noise, so that most are spread all over the box. */
static int32_t *interleaved_labels(const Trial *t) {
    int32_t *labels = allocate(N, sizeof *labels);
    for (size_t i = 0; i < N; i++) labels[i] = (int32_t)((i + 1) % 4) - 1;
    return labels;
}

static mc_status properties(const Call *call, mc_workspace *workspace, Trial *t) {
    enum { K = 3 };
    size_t d = t->in->d, total = 0;
    mc_options options = t->in->seed % 2 ? with_cutoff(t) : t->in->options;
    int32_t *labels = interleaved_labels(t);
    mc_properties wanted = {.sizes = array(t, K, sizeof(int64_t))};
    wanted.masses = array(t, K, sizeof(double)), wanted.radii = array(t, K, sizeof(double));
    wanted.centers = array(t, K * d, sizeof(double)), wanted.percolates = array(t, K, 1);
    if (t->in->seed % 3 != 1) wanted.gyration = array(t, K * d * d, sizeof(double));
    if (t->in->seed % 3 != 2) wanted.unwrapped = array(t, N * d, sizeof(double));
    mc_status status = mc_cluster_properties(workspace, X, t->n, t->d, &options,
                                             required(t, labels), K, required(t, &wanted));
    for (size_t k = 0; status == MC_OK && t->n > 0 && k < K; k++) {
        CHECK((wanted.masses[k] > 0) == (wanted.radii[k] >= 0));
        CHECK(wanted.percolates[k] <= (options.box != NULL));
        total += (size_t)wanted.sizes[k];
    }
    CHECK(status != MC_OK || total == t->n - t->n / 4);
    discard(labels);
    return (void)call, status;
}

/* The same rows in four frames, through a checkpoint. The second frame has other labels. */
static mc_status track(const Call *call, mc_workspace *workspace, Trial *t) {
    mc_options options = t->in->options;
    if (options.metric == MC_PRECOMPUTED) options.metric = MC_MANHATTAN;
    int32_t *labels = interleaved_labels(t);
    int64_t *particles = allocate(N, sizeof *particles), *ids = array(t, N, sizeof *ids);
    for (size_t i = 0; i < N; i++) particles[i] = (int64_t)(i << t->in->seed % 40);
    mc_tracker *tracker = mc_tracker_new();
    mc_status status = workspace && !tracker ? MC_NO_MEMORY : MC_OK;
    for (int frame = 0; frame < 4 && status == MC_OK; frame++) {
        mc_model model = {.n_rows = t->n, .n_clusters = t->n < 3 ? t->n : 3};
        model.labels = required(t, labels), model.weights = options.weights;
        for (size_t i = 0; i < N; i++) labels[i] = frame == 1 ? 0 : (int32_t)((i + 1) % 4) - 1;
        status = mc_track(workspace, required(t, tracker), required(t, &model), X, t->d, &options,
                          t->in->seed % 2 ? particles : NULL, ids);
        const mc_tracks *tracks = mc_last_tracks(tracker);
        if (status != MC_OK) break;
        for (size_t i = 0; i < t->n; i++) CHECK(ids[i] == (labels[i] < 0 ? -1 : tracks->ids[labels[i]]));
        t->digest = mix(t->digest, tracks->checkpoint, tracks->checkpoint_size);
        status = mc_tracker_resume(workspace, required(t, tracker), required(t, tracks->checkpoint),
                                   tracks->checkpoint_size);
    }
    if (workspace && !tracker) /* Leave a message, as every other error does. */
        CHECK(mc_tracker_resume(workspace, tracker, labels, 0) == MC_NULL_POINTER);
    mc_tracker_free(tracker), discard(labels), discard(particles);
    return (void)call, status;
}

const Call calls[] = {
    {"ghcpc", fit, mc_ghcpc, READS_WEIGHTS},
    {"hcpc", fit, mc_hcpc, READS_WEIGHTS},
    {"pha", fit, mc_pha, READS_WEIGHTS},
    {"cspv", fit, mc_cspv, READS_WEIGHTS},
    {"gamma_clusters", fit, mc_gamma_clusters, READS_WEIGHTS},
    {"minimum_linkage", fit, mc_minimum_linkage, READS_WEIGHTS},
    {"cut", cut, mc_ghcpc, READS_WEIGHTS},
    {"linkage", linkage, mc_hcpc, READS_WEIGHTS},
    {"predict", predict, mc_ghcpc, READS_WEIGHTS | ALLOCATES | NEEDS_ROWS},
    {"potential", potential, NULL, READS_WEIGHTS},
    {"potential_matrix", potential_matrix, NULL, SQUARE},
    {"edge_weighted_tree", tree, NULL, READS_WEIGHTS},
    {"knee_noise", knee_noise, NULL, READS_WEIGHTS | READS_POTENTIAL | SILENT},
    {"layers", layers, NULL, READS_WEIGHTS | READS_POTENTIAL | SILENT},
    {"neighbors", neighbors, NULL, 0},
    {"neighbor_graph", neighbor_graph, NULL, 0},
    {"geodesic_neighbors", neighbors, NULL, 0},
    {"shortest_paths", on_graph, NULL, READS_GRAPH},
    {"ghcpc_graph", on_graph, NULL, READS_GRAPH},
    {"predict_graph", predict_graph, NULL, READS_GRAPH | ALLOCATES},
    {"geodesic_distances", geodesic_distances, NULL, 0},
    {"geodesic_distances_graph", on_graph, NULL, READS_GRAPH},
    {"reconstruction_weights", reconstruction_weights, NULL, CALLS_EXP},
    {"project", project, NULL, 0},
    {"friends_of_friends", friends, NULL, READS_WEIGHTS},
    {"cluster_properties", properties, NULL, READS_WEIGHTS},
    {"track", track, NULL, READS_WEIGHTS | ALLOCATES},
    {NULL, NULL, NULL, 0},
};

const Call *call_named(const char *name) {
    const Call *call = calls;
    while (strcmp(call->name, name) != 0) call++;
    return call;
}

Trial trial_of(const Case *c) {
    return (Trial){.in = c, .options = &c->options, .x = c->x, .n = c->n, .d = c->d, .null_at = -1};
}

mc_status attempt(const Call *call, mc_workspace *workspace, Trial *t) {
    t->pointers = t->n_outputs = 0, t->digest = 0;
    mc_status status = call->run(call, workspace, t);
    CHECK((status == MC_OK) == (mc_error_detail(workspace)[0] == 0));
    for (int i = 0; i < t->n_outputs; i++) {
        const unsigned char *bytes = t->outputs[i].start;
        for (size_t at = 0; t->n == 0 && at < t->outputs[i].size; at++) CHECK(bytes[at] == t->filling);
        t->digest = mix(t->digest, bytes, t->outputs[i].size);
        discard(bytes);
    }
    if (status != MC_OK) t->digest = status;
    return status;
}

uint64_t digest_of(const Call *call, mc_workspace *workspace, const Case *c) {
    Trial t = trial_of(c);
    if (attempt(call, workspace, &t) != MC_OK) fail(__FILE__, __LINE__, mc_error_detail(workspace));
    return t.digest;
}

void record_if_portable(const Call *call, const Case *c, uint64_t digest) {
    if (!(call->traits & CALLS_EXP) || c->options.decay == 0) record(digest);
}

void describe(const Call *call, const Case *c) {
    snprintf(doing, sizeof doing, "in %s: seed %u, %u x %u, metric %d%s%s", call->name,
             (unsigned)c->seed, (unsigned)c->n, (unsigned)c->d, (int)c->options.metric,
             c->options.weights ? ", weights" : "", c->options.box ? ", box" : "");
}

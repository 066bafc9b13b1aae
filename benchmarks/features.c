/* Time one feature through the C library: features NAME THREADS N D < rows
 * It prints the median, in seconds, of warm calls. features.py builds and runs it. */
#define _POSIX_C_SOURCE 199309L
#include <manifoldc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MOST_CALLS = 20000, K = 12, SOURCES = 16 };
static mc_workspace *ws;
static mc_options options;
static mc_predictor *predictor;
static mc_graph graph;
static const char *name;
static size_t n, d;
static double *x, *out, *lengths;
static int32_t *labels, *near, sources[SOURCES];

static int is(const char *start) { return !strncmp(name, start, strlen(start)); }

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

static int rising(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static mc_status call(void) {
    mc_paths paths = {sources, SOURCES, 0, out, NULL, NULL};
    if (is("GHCPC")) return mc_ghcpc(ws, x, n, d, &options, labels);
    if (is("HCPC")) return mc_hcpc(ws, x, n, d, &options, labels);
    if (is("PHA")) return mc_pha(ws, x, n, d, &options, labels);
    if (is("CSPV")) return mc_cspv(ws, x, n, d, &options, labels);
    if (is("potential_matrix")) return mc_potential_matrix(ws, x, n, d, &options, out);
    if (is("potential")) return mc_potential(ws, x, n, d, &options, out);
    if (is("edge_weighted_tree")) return mc_edge_weighted_tree(ws, x, n, d, &options, labels, out);
    if (is("gamma_clusters")) return mc_gamma_clusters(ws, x, n, d, &options, labels);
    if (is("minimum_linkage")) return mc_minimum_linkage(ws, x, n, d, &options, labels);
    if (is("knee_noise")) return mc_knee_noise(ws, x, n, NULL, (uint8_t *)labels);
    if (is("layers")) return mc_layers(ws, x, n, NULL, (uint8_t *)labels, (uint8_t *)near);
    if (is("predict, one row")) return mc_predict(ws, predictor, x, 1, d, labels);
    if (is("predict")) return mc_predict(ws, predictor, x, n, d, labels);
    if (is("cut")) return mc_cut(ws, mc_last_model(ws), 7, 1, labels);
    if (is("neighbor_graph")) return mc_neighbors(ws, x, n, d, &options, near, out);
    if (is("geodesic_neighbors")) return mc_geodesic_neighbors(ws, x, n, d, &options, near, out);
    if (is("shortest_paths")) return mc_shortest_paths(ws, &graph, 0, &paths);
    if (is("geodesic_distances")) return mc_geodesic_distances(ws, x, n, d, &options, 1, &paths);
    if (is("transform")) return mc_project(ws, x, n, d, x, x, 2, out);
    exit(0); /* C has no such feature */
}

static void prepare(void) {
    int64_t *offsets = malloc((n + 1) * sizeof *offsets);
    double *extra = malloc((n + d) * sizeof *extra);
    options = mc_default_options();
    options.graph_neighbors = 3; /* as geodesic_neighbors has it in Python */
    for (size_t i = 0; i <= n; i++) offsets[i] = (int64_t)i * K;
    for (size_t i = 0; i < n + d; i++) extra[i] = is("GHCPC, box") ? 60 : 1 + i % 3;
    for (int i = 0; i < SOURCES; i++) sources[i] = i;
    if (is("GHCPC, box")) options.box = extra;
    if (is("GHCPC, weights")) options.weights = extra;
    if (is("GHCPC, sqeuclidean")) options.metric = MC_SQEUCLIDEAN;
    if (is("GHCPC, manhattan")) options.metric = MC_MANHATTAN;
    if (is("GHCPC, cosine")) options.metric = MC_COSINE;
    if (is("GHCPC, precomputed")) options.metric = MC_PRECOMPUTED;
    if (is("predict") || is("cut")) mc_ghcpc(ws, x, n, d, NULL, labels);
    if (is("predict")) mc_predictor_new(ws, mc_last_model(ws), x, d, NULL, &predictor);
    if (is("shortest_paths")) mc_neighbors(ws, x, n, d, NULL, near, lengths);
    graph = (mc_graph){n, offsets, near, lengths};
}

int main(int count, char **arguments) {
    static double times[MOST_CALLS];
    int calls = 0;
    if (count != 5) return 2;
    name = arguments[1], n = strtoul(arguments[3], NULL, 10), d = strtoul(arguments[4], NULL, 10);
    ws = mc_workspace_new();
    mc_workspace_set_threads(ws, atoi(arguments[2]));
    x = malloc(n * d * sizeof *x), lengths = malloc(n * K * sizeof *lengths);
    out = malloc(n * (is("potential_matrix") ? n : SOURCES) * sizeof *out);
    labels = malloc(n * sizeof *labels), near = malloc(n * K * sizeof *near);
    if (fread(x, sizeof *x, n * d, stdin) != n * d) return 2;
    prepare();
    for (double start = now(); calls < 4 || (calls < MOST_CALLS && now() - start < 0.2); calls++) {
        double begin = now();
        if (call() != MC_OK) return fputs(mc_error_detail(ws), stderr), 1;
        times[calls] = now() - begin;
    }
    qsort(times + 1, calls - 1, sizeof *times, rising);
    printf("%g", times[1 + (calls - 1) / 2]);
    return 0;
}

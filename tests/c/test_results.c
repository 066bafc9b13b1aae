/* Answers that are known, and answers that must not depend on how they were computed. */
#include "tests.h"

static int close_to(double a, double b) { return fabs(a - b) <= 1e-12 * fabs(b); }

void test_known_clusters(void) {
    Case c = plain_case(BLOBS, 300, 3);
    int32_t labels[300];
    mc_workspace *workspace = workspace_with("", 0);
    c.options.n_clusters = 3;
    EACH_CALL(call) {
        if (!call->clusterer) continue;
        describe(call, &c);
        CHECK(call->clusterer(workspace, c.x, c.n, c.d, &c.options, labels) == MC_OK);
        CHECK(labels[0] != labels[1] && labels[1] != labels[2] && labels[2] != labels[0]);
        for (size_t i = 0; i < c.n; i++) CHECK(labels[i] == labels[i % 3]);
    }
    mc_workspace_free(workspace), free_case(&c);
}

void test_known_stages(void) {
    const double x[] = {0, 1, 3, 7}, curve[] = {-9, -8.9, -8.8, -8.7, -8.6, -8.5, -8.4, -1};
    double potential[4], matrix[16], rho[4];
    int32_t parent[4];
    uint8_t low[8], high[8];
    mc_workspace *workspace = workspace_with("", 0);
    mc_options options = mc_default_options();
    options.delta = 1.5;
    CHECK(mc_potential(workspace, x, 4, 1, &options, potential) == MC_OK);
    CHECK(mc_potential_matrix(workspace, x, 4, 1, &options, matrix) == MC_OK);
    for (int i = 0; i < 4; i++) {
        double total = 0;
        for (int j = 0; j < 4; j++) {
            double pair = i == j ? 0 : -1 / fmax(fabs(x[i] - x[j]), 1.5);
            CHECK(close_to(matrix[4 * i + j], pair));
            total += pair;
        }
        CHECK(close_to(potential[i], total));
    }
    CHECK(mc_edge_weighted_tree(workspace, x, 4, 1, &options, parent, rho) == MC_OK);
    CHECK(parent[0] == 1 && parent[1] == 1 && parent[2] == 1 && parent[3] == 2);
    CHECK(rho[0] == 1 && rho[2] == 2 && rho[3] == 4);
    CHECK(mc_knee_noise(workspace, curve, 8, NULL, high) == MC_OK);
    CHECK(memcmp(high, "\0\0\0\0\0\0\0\1", 8) == 0);
    CHECK(mc_layers(workspace, curve, 8, NULL, low, high) == MC_OK);
    CHECK(memcmp(low, "\1\1\0\0\0\0\0\0", 8) == 0 && memcmp(high, "\0\0\0\0\0\0\1\1", 8) == 0);
    mc_workspace_free(workspace);
}

/* Run every call in a new workspace at each instruction set, where a sanitizer sees blocks of
   the exact size, and in `used`, which holds what earlier cases left. Count the successes. */
static size_t run_every_way(const Case *c, mc_workspace *used) {
    static const char *levels[] = {"baseline", "avx2", "avx512"};
    size_t successes = 0;
    uint64_t input = mix(0, c->x, c->n * c->d * sizeof(double));
    EACH_CALL(call) {
        Trial first = trial_of(c), again = first;
        describe(call, c);
        mc_status status = attempt(call, used, &first);
        if (status != MC_OK && status != MC_TOO_FEW_POINTS &&
            !(c->extreme && (status == MC_BAD_VALUE || status == MC_BAD_OPTION)))
            fail(__FILE__, __LINE__, mc_error_detail(used));
        for (size_t i = 0; i < COUNT(levels); i++) {
            mc_workspace *workspace = workspace_with(levels[i], 1);
            int available = strcmp(mc_workspace_simd(workspace), levels[i]) == 0;
            CHECK(available || strcmp(mc_workspace_simd(workspace), mc_workspace_simd(used)) == 0);
            CHECK(available || i > 0);
            again.filling = 0xA0 + i;
            if (available) CHECK(attempt(call, workspace, &again) == status);
            CHECK(again.digest == first.digest);
            mc_workspace_free(workspace);
        }
        record_if_portable(call, c, first.digest);
        successes += status == MC_OK;
    }
    CHECK(mix(0, c->x, c->n * c->d * sizeof(double)) == input);
    return successes;
}

void test_degenerate_data(void) {
    static const size_t sizes[][2] = {{1, 1}, {2, 1}, {3, 2}, {13, 3}, {64, 2}, {65, 20}, {257, 1}};
    mc_workspace *used = workspace_with("", 2);
    for (int shape = 0; shape < N_SHAPES; shape++) for (size_t i = 0; i < COUNT(sizes); i++) {
        Case c = plain_case((Shape)shape, sizes[i][0], sizes[i][1]);
        c.seed = shape;
        EACH_CALL(call) if (call->clusterer) describe(call, &c), digest_of(call, used, &c);
        run_every_way(&c, used);
        free_case(&c);
    }
    mc_workspace_free(used);
}

void test_random_cases(void) {
    size_t successes = 0, n_calls = 0;
    mc_workspace *used = workspace_with("", 3);
    EACH_CALL(call) n_calls++;
    for (uint64_t seed = first_seed; seed < first_seed + n_seeds; seed++) {
        Case c = random_case(seed);
        successes += run_every_way(&c, used);
        free_case(&c);
    }
    CHECK(n_seeds < 20 || 4 * successes > 3 * n_calls * n_seeds);
    mc_workspace_free(used);
}

void test_approximate_potential(void) {
    static const char *levels[] = {"baseline", "avx2", "avx512"};
    const Call *call = call_named("potential");
    int approximated = 0;
    for (uint64_t seed = first_seed; seed < first_seed + 5 + n_seeds / 30; seed++) {
        Case c = far_case(seed);
        double tolerance = c.options.tolerance, *rough = c.potential;
        double *exact = allocate(c.n, sizeof *exact);
        mc_workspace *workspace = workspace_with("", 1);
        describe(call, &c);
        CHECK(mc_potential(workspace, c.x, c.n, c.d, &c.options, rough) == MC_OK);
        for (int i = 0; i < 3; i++) {
            mc_workspace *other = workspace_with(levels[i], 2 + i);
            CHECK(digest_of(call, other, &c) == mix(0, rough, c.n * sizeof *rough));
            mc_workspace_free(other);
        }
        record(mix(0, rough, c.n * sizeof *rough));
        c.options.tolerance = 0;
        CHECK(mc_potential(workspace, c.x, c.n, c.d, &c.options, exact) == MC_OK);
        for (size_t i = 0; i < c.n; i++) CHECK(fabs(rough[i] - exact[i]) <= tolerance * -exact[i]);
        approximated += memcmp(rough, exact, c.n * sizeof *exact) != 0;
        mc_workspace_free(workspace), free_case(&c), discard(exact);
    }
    CHECK(approximated > 0);
}

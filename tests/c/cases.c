/* Seeded inputs. They use only exact arithmetic, and one random draw a statement, since
   compilers differ in the order in which they evaluate operands. */
#include "tests.h"

#define PICK(state, array) (array)[below(state, COUNT(array))]

static uint64_t draw(uint64_t *state) {
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return (*state ^ *state >> 29) * 0x9E3779B97F4A7C15u >> 11;
}

size_t below(uint64_t *state, size_t stop) { return (size_t)((draw(state) >> 16) % stop); }
double uniform(uint64_t *state) { return (double)draw(state) / 9007199254740992.0; }
static int one_in(uint64_t *state, size_t odds) { return below(state, odds) == 0; }

static double coordinate(const Case *c, Shape shape, size_t row, size_t axis, uint64_t *state) {
    double u = uniform(state);
    switch (shape) {
    case BLOBS: return 10.0 * (row % 3 == axis % 3) + 20.0 * (row % 3) + u + uniform(state);
    case LATTICE: return floor(5 * u) - 2;
    case REPEATS: return row < 7 ? u : c->x[(row - 7) * c->d + axis];
    case IDENTICAL: return 3;
    case LINE: return axis == 0 ? (double)row : -0.0;
    case DOUBLING: return ldexp(1, (int)(row % 200)) + (double)(row / 200);
    case OUTLIER: return row == c->n / 2 ? 1e30 : u;
    default: return u - 0.5;
    }
}

static Case shaped_case(Shape shape, size_t n, size_t d, uint64_t *state) {
    Case c = {0, n, d, allocate(n * d, sizeof(double)), allocate(n, sizeof(double)),
              mc_default_options(), 0};
    for (size_t i = 0; i < n * d; i++) c.x[i] = coordinate(&c, shape, i / d, i % d, state);
    for (size_t i = 0; i < n; i++) {
        double u = uniform(state);
        c.potential[i] = shape == IDENTICAL ? -1 : shape == LATTICE ? -floor(4 * u) : -u;
    }
    return c;
}

Case plain_case(Shape shape, size_t n, size_t d) {
    uint64_t state = n + d;
    return shaped_case(shape, n, d, &state);
}

void add_weights(Case *c, uint64_t *state) {
    static const double units[] = {1, 1, 1e-30, 1e30};
    double *weights = allocate(c->n, sizeof(double)), unit = PICK(state, units);
    int whole = one_in(state, 2);
    for (size_t i = 0; i < c->n; i++)
        weights[i] = unit * (whole ? (double)below(state, 4) : uniform(state));
    weights[below(state, c->n)] = unit;
    c->options.weights = weights;
}

void make_precomputed(Case *c) {
    double *matrix = allocate(c->n * c->n, sizeof(double));
    for (size_t i = 0; i < c->n * c->n; i++) {
        matrix[i] = 0;
        for (size_t axis = 0; axis < c->d; axis++)
            matrix[i] += fabs(c->x[i / c->n * c->d + axis] - c->x[i % c->n * c->d + axis]);
    }
    discard(c->x);
    c->x = matrix, c->d = c->n, c->options.metric = MC_PRECOMPUTED;
}

/* A cell of two or three dimensions, often sheared by whole vectors. */
static void add_slanted_cell(Case *c, uint64_t *state) {
    static const double lengths[] = {0.5, 1, 3}, leans[] = {-7.25, -0.5, 0, 0.3, 0.5, 2};
    double *box = allocate(c->d * c->d, sizeof(double));
    for (size_t at = 0; at < c->d * c->d; at++) {
        size_t row = at / c->d, axis = at % c->d;
        box[at] = axis > row ? 0 : axis == row ? PICK(state, lengths) : PICK(state, leans);
    }
    c->options.box = box, c->options.box_size = c->d * c->d;
}

static void choose_space(Case *c, uint64_t *state) {
    static const int metrics[] = {MC_EUCLIDEAN, MC_EUCLIDEAN, MC_EUCLIDEAN, MC_SQEUCLIDEAN,
                                  MC_MANHATTAN, MC_COSINE, MC_PRECOMPUTED};
    static const int exponents[] = {-1070, -1000, -300, 300, 700};
    static const double periods[] = {INFINITY, 0.25, 1, 3, 50};
    int exponent = one_in(state, 8) ? PICK(state, exponents) : 0;
    c->extreme = exponent != 0, c->options.metric = PICK(state, metrics);
    for (size_t i = 0; i < c->n * c->d; i++) {
        if (c->options.metric == MC_COSINE && i % c->d == 0 && c->x[i] == 0) c->x[i] = 1;
        c->x[i] = ldexp(c->x[i], exponent);
    }
    if (c->options.metric == MC_PRECOMPUTED) {
        make_precomputed(c);
    } else if (c->options.metric != MC_COSINE && !c->extreme && c->d <= 3 && one_in(state, 3)) {
        add_slanted_cell(c, state);
    } else if (c->options.metric != MC_COSINE && one_in(state, 3)) {
        double *box = allocate(c->d, sizeof(double));
        for (size_t axis = 0; axis < c->d; axis++) box[axis] = ldexp(PICK(state, periods), exponent);
        c->options.box = box;
    }
}

static void choose_options(Case *c, uint64_t *state) {
    static const double fractions[] = {0, 0.01, 0.3, 0.5}, lengths[] = {1e-9, 0.1, 1, 1e9};
    static const double tolerances[] = {0, 1e-12, 1e-6, 1e-3, 0.1};
    mc_options *options = &c->options;
    options->assign_noise = one_in(state, 2);
    if (one_in(state, 3)) add_weights(c, state);
    if (one_in(state, 3)) options->n_clusters = 1 + below(state, 6);
    if (one_in(state, 2)) options->n_neighbors = 1 + below(state, 30);
    if (one_in(state, 4)) options->min_cluster_size = (double)below(state, 2 * c->n);
    if (one_in(state, 4)) options->scale = PICK(state, lengths);
    if (one_in(state, 4)) options->delta = PICK(state, lengths);
    if (one_in(state, 3)) options->tolerance = PICK(state, tolerances);
    if (one_in(state, 3)) options->bandwidth = PICK(state, fractions);
    if (one_in(state, 3)) options->layer_fraction = PICK(state, fractions);
    if (one_in(state, 3)) options->min_cluster_fraction = PICK(state, fractions);
    if (one_in(state, 2)) options->graph_neighbors = 1 + below(state, 40);
    if (one_in(state, 2)) options->reg = PICK(state, fractions);
    if (one_in(state, 2)) options->decay = one_in(state, 4) ? 100 : 0;
    if (one_in(state, 4)) options->potential = c->potential;
    if (one_in(state, 4)) {
        int32_t *groups = allocate(c->n, sizeof(int32_t));
        size_t count = one_in(state, 2) ? c->n : 1 + c->n / 20;
        for (size_t i = 0; i < c->n; i++) groups[i] = (int32_t)below(state, count);
        options->groups = groups;
    }
}

Case random_case(uint64_t seed) {
    static const size_t most_rows[] = {4, 12, 40, 40, 80, 80, 150, 300, 300, 700};
    static const size_t widths[] = {1, 1, 2, 2, 2, 3, 3, 3, 4, 5, 7, 8, 9, 16, 17, 33, 70};
    uint64_t state = mix(0, &seed, sizeof seed);
    size_t most = PICK(&state, most_rows), n = 1 + below(&state, most), d = PICK(&state, widths);
    Shape shape = (Shape)below(&state, N_SHAPES);
    Case c = shaped_case(shape, n, d, &state);
    c.seed = seed;
    choose_space(&c, &state);
    choose_options(&c, &state);
    return c;
}

Case far_case(uint64_t seed) {
    static const Shape shapes[] = {UNIFORM, BLOBS, LINE, OUTLIER, DOUBLING};
    static const double tolerances[] = {0.1, 1e-2, 1e-3}, deltas[] = {0, 0, 1e-9, 0.3, 1e3};
    uint64_t state = seed;
    size_t n = 2500 + below(&state, 1000), d = 1 + below(&state, 3);
    Case c = shaped_case(shapes[seed % COUNT(shapes)], n, d, &state);
    c.seed = seed, c.options.tolerance = d == 1 ? 1e-6 : PICK(&state, tolerances);
    if (seed > 0) c.options.delta = PICK(&state, deltas);
    if (seed % 2) add_weights(&c, &state);
    return c;
}

void free_case(Case *c) {
    discard(c->x), discard(c->potential);
    discard(c->options.weights), discard(c->options.box), discard(c->options.groups);
}

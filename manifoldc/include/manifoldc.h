/* manifoldc: clustering and embedding of noisy data that lies on curved shapes.
 *
 *     mc_workspace *workspace = mc_workspace_new();
 *     mc_status status = mc_ghcpc(workspace, x, n, d, NULL, labels);
 *     if (status != MC_OK) puts(mc_error_detail(workspace));
 *     mc_workspace_free(workspace);
 *
 * Matrices are row-major and contiguous: x holds n rows of d doubles, unless the options give
 * it floats or strides. The caller allocates the outputs; after an error their contents are
 * unspecified. Inputs are never written to.
 * A NULL `options` means the defaults. A call on no rows succeeds and writes nothing.
 * No function prints or aborts.
 */
#ifndef MANIFOLDC_H
#define MANIFOLDC_H
#include <stddef.h>
#include <stdint.h>

/* The DLL's exports are listed when it is linked, so that the static library exports nothing. */
#if defined(MC_BUILDING) && !defined(_WIN32)
#define MC_API __attribute__((visibility("default")))
#else
#define MC_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Statuses ---- */

typedef enum mc_status {
    MC_OK = 0,
    MC_NO_MEMORY = 1,
    MC_CANCELLED = 2,     /* the progress callback asked to stop */
    MC_NULL_POINTER = 3,
    MC_BAD_OPTION = 4,
    MC_BAD_SHAPE = 5,
    MC_TOO_LARGE = 6,     /* past MC_MAX_ROWS or MC_MAX_CELLS */
    MC_NOT_FINITE = 7,
    MC_BAD_VALUE = 8,     /* such as a negative weight or an index out of range */
    MC_TOO_FEW_POINTS = 9 /* more clusters or neighbours asked for than the data has */
} mc_status;

/* The most rows in an input, and the most values in any one array. */
#define MC_MAX_ROWS 1000000000
#define MC_MAX_CELLS 1000000000000

/* A fixed sentence for a status. Never NULL. */
MC_API const char *mc_status_message(mc_status status);

/* ---- Workspaces ---- */

/* Owns the memory of a call. It only grows, so a repeated call allocates nothing.
 * Use one for each calling thread. */
typedef struct mc_workspace mc_workspace;

/* Called on the calling thread as a stage starts and ends, and up to 20 times a second in
 * between, with the stage's name and the fraction of it that is done. Nonzero cancels. */
typedef int (*mc_progress)(void *context, const char *stage, double fraction);

/* NULL if there is no memory. */
MC_API mc_workspace *mc_workspace_new(void);
MC_API void mc_workspace_free(mc_workspace *workspace);

/* The most threads that a call may use. 0, the default, and -1 mean all the CPUs that the
 * process may run on, capped by its container's quota and by OMP_NUM_THREADS. -2 means all but
 * one, and so on. OMP_THREAD_LIMIT caps any number. Results do not depend on it. */
MC_API void mc_workspace_set_threads(mc_workspace *workspace, int n_threads);
MC_API void mc_workspace_set_progress(mc_workspace *workspace, mc_progress progress, void *context);
MC_API size_t mc_workspace_bytes(const mc_workspace *workspace);

/* Frees the scratch memory, and keeps the last model. */
MC_API void mc_workspace_trim(mc_workspace *workspace);

/* "baseline", "avx2" or "avx512": the best that the CPU has, capped by the environment
 * variable MANIFOLDC_SIMD when the workspace was made. Results do not depend on it. */
MC_API const char *mc_workspace_simd(const mc_workspace *workspace);

/* The cause of the last call's error, with the row where there is one; "" after success. */
MC_API const char *mc_error_detail(const mc_workspace *workspace);

/* ---- Options ---- */

typedef enum mc_metric {
    MC_EUCLIDEAN = 0,
    MC_SQEUCLIDEAN = 1,
    MC_MANHATTAN = 2,
    MC_COSINE = 3,
    MC_PRECOMPUTED = 4, /* x is a symmetric n x n matrix of distances */
    MC_HAVERSINE = 5,   /* a row is a latitude and a longitude; all angles are in radians */
    MC_CORRELATION = 6  /* 1 less Pearson's r */
} mc_metric;

/* Start from mc_default_options(). Each function reads the fields that concern it.
 * Later releases only add fields at the end, and give them their defaults for a caller
 * that was compiled against a shorter struct. */
typedef struct mc_options {
    size_t size;                 /* sizeof(mc_options), as the caller was compiled */
    int32_t metric;              /* an mc_metric; MC_EUCLIDEAN */
    int32_t assign_noise;        /* 1; with 0, noise is labelled -1 */
    const double *box;           /* d periodic lengths, INFINITY for an open axis, or a slanted
                                    cell as box_size says; NULL */
    const double *weights;       /* n weights, none negative; NULL for all 1 */
    const double *potential;     /* tree and gamma stages: n potentials; NULL computes them */
    const int32_t *groups;       /* n ids in [0, n): the starting groups of minimum linkage, or
                                    the classes within which to find neighbours; NULL */
    size_t n_clusters;           /* 0 finds the count */
    size_t n_neighbors;          /* GHCPC and the graphs: 12 */
    double min_cluster_size;     /* GHCPC, friends of friends: a cluster's least weight; 0 */
    double scale;                /* delta is the mean nearest distance over this; 10 */
    double delta;                /* the distance below which the pull is flat; 0 uses scale */
    double tolerance;            /* relative error of a potential; negative, the default, is
                                    exact up to 50,000 points and 1e-6 beyond */
    double bandwidth;            /* CSPV: the longest edge kept; negative, the default, finds it */
    double layer_fraction;       /* HCPC: 0.25 */
    double min_cluster_fraction; /* HCPC and minimum linkage: 0.02 */
    size_t graph_neighbors;      /* geodesic neighbours: the graph's own count; 3 */
    double reg;                  /* reconstruction: the penalty, over the Gram trace; 0.3 */
    double decay;                /* reconstruction: how the penalty grows with distance; 1 */
    double noise_threshold;      /* GHCPC: the outlier score above which a row is noise; 1 */
    double min_gap;              /* GHCPC: clusters that come closer than this are joined; 0 */
    size_t box_size;             /* the values in box: d * d for the cell's vectors as rows, or if d
                                    is 3, 6 for a, b, c and three angles in degrees; 0 means d */
    size_t value_size;           /* of x: sizeof(double), the default, or sizeof(float) */
    int64_t row_stride;          /* bytes from a row of x to the next; 0 for d * value_size */
    int64_t column_stride;       /* bytes from a value to the next in its row; 0 for value_size */
    double cutoff;               /* friends of friends: rows this close are linked; it has no
                                    default. Properties and tracking use it unless it is 0 */
    size_t min_samples;          /* friends of friends: the weight near a core row; 1 */
    double max_shift;            /* tracking: how far a cluster can move; negative, the default,
                                    is about its width */
    size_t memory;               /* tracking: the frames that a lost id waits for its cluster; 3 */
    int32_t exact;               /* 1 finds exact neighbours, 0 approximate ones, and -1 decides by
                                    size; -2, the default, is -1 for GHCPC and 1 for the graphs */
} mc_options;

/* Fill `size` bytes of options with the defaults, for languages that cannot call the next. */
MC_API void mc_options_init(mc_options *options, size_t size);

static inline mc_options mc_default_options(void) {
    mc_options options;
    mc_options_init(&options, sizeof options);
    return options;
}

/* ---- Clustering ---- */

/* Each writes n labels, numbered from 0 by falling size, and leaves a model in the workspace. */
MC_API mc_status mc_ghcpc(mc_workspace *workspace, const void *x, size_t n, size_t d,
                          const mc_options *options, int32_t *labels);
MC_API mc_status mc_hcpc(mc_workspace *workspace, const void *x, size_t n, size_t d,
                         const mc_options *options, int32_t *labels);
MC_API mc_status mc_pha(mc_workspace *workspace, const void *x, size_t n, size_t d,
                        const mc_options *options, int32_t *labels);
MC_API mc_status mc_cspv(mc_workspace *workspace, const void *x, size_t n, size_t d,
                         const mc_options *options, int32_t *labels);
/* Centres are the points of outstanding |potential| x rho; the rest follow their parents. */
MC_API mc_status mc_gamma_clusters(mc_workspace *workspace, const void *x, size_t n, size_t d,
                                   const mc_options *options, int32_t *labels);
/* Merges options->groups, or single points, closest pair first. */
MC_API mc_status mc_minimum_linkage(mc_workspace *workspace, const void *x, size_t n, size_t d,
                                    const mc_options *options, int32_t *labels);
/* Links the rows within options->cutoff; with min_samples it is DBSCAN. Noise and small groups
 * get -1. Its model has only labels, noise, reach and weights, and n_points is 0. */
MC_API mc_status mc_friends_of_friends(mc_workspace *workspace, const void *x, size_t n, size_t d,
                                       const mc_options *options, int32_t *labels);

/* What a fit found. An array has n_rows entries, unless its comment starts with another length
 * in square brackets, as a C expression of these fields. It is NULL where the method has no
 * such result. To keep a model, copy the struct and its arrays. */
typedef struct mc_model {
    size_t n_rows;
    size_t n_points;             /* distinct rows of positive weight */
    size_t n_clusters;
    size_t n_unsorted;           /* the first merges, which take place in order of their heights */
    double delta;                /* 0 for methods that have none */
    const int32_t *labels;
    const int32_t *centers;      /* [n_clusters] each cluster's row of lowest potential */
    const double *potential;     /* low is dense */
    const int32_t *parent;       /* in the edge-weighted tree; a root is its own parent */
    const double *rho;           /* the distance to the parent */
    const uint8_t *noise;
    const double *outlier_score; /* above 1 for noise */
    const double *reach;         /* a new row farther than this from its nearest row is noise;
                                    friends of friends has -1 for a row that is not a core one */
    const double *weights;
    const int32_t *rank;         /* of the row's point, in order of coordinates */
    const int32_t *merges;       /* [2 * (n_rows - 1)] a row from each side of each merge */
    const double *heights;       /* [n_rows - 1] */
    const double *probabilities; /* from 0 to 1: how surely a row belongs to its cluster */
    const double *cluster_scores; /* [n_clusters] from 0 to 1: how surely each is a cluster */
    size_t n_suggested;
    const int32_t *suggested_counts; /* [n_suggested] counts worth a cut; the automatic one first */
} mc_model;

/* The model of the workspace's last fit, valid until its next. NULL if there is none. */
MC_API const mc_model *mc_last_model(const mc_workspace *workspace);

/* The labels that a fresh fit would give for another count. */
MC_API mc_status mc_cut(mc_workspace *workspace, const mc_model *model, size_t n_clusters,
                        int assign_noise, int32_t *labels);

/* The hierarchy as SciPy's linkage matrix, (n_rows - 1) x 4. */
MC_API mc_status mc_linkage(mc_workspace *workspace, const mc_model *model, double *linkage);

/* A search index over a fit's rows. It owns its memory, and threads may share it. */
typedef struct mc_predictor mc_predictor;

/* x, d and options are those of the fit. With MC_PRECOMPUTED, x is not read. */
MC_API mc_status mc_predictor_new(mc_workspace *workspace, const mc_model *model, const void *x,
                                  size_t d, const mc_options *options, mc_predictor **predictor);
MC_API void mc_predictor_free(mc_predictor *predictor);

/* Gives each of n new rows the label of its nearest fitted row. With MC_PRECOMPUTED, a row
 * holds its distances to the fitted rows. */
MC_API mc_status mc_predict(mc_workspace *workspace, const mc_predictor *predictor,
                            const double *x, size_t n, size_t d, int32_t *labels);

/* Each new row's nearest fitted row of positive weight, and the distance to it. */
MC_API mc_status mc_nearest(mc_workspace *workspace, const mc_predictor *predictor, const double *x,
                            size_t n, size_t d, int32_t *rows, double *distances);

/* The same two for floats or strided rows. They read only the layout of x from the options. */
MC_API mc_status mc_predict_strided(mc_workspace *workspace, const mc_predictor *predictor,
                                    const void *x, size_t n, size_t d, const mc_options *options,
                                    int32_t *labels);
MC_API mc_status mc_nearest_strided(mc_workspace *workspace, const mc_predictor *predictor,
                                    const void *x, size_t n, size_t d, const mc_options *options,
                                    int32_t *rows, double *distances);

/* ---- Simulations ---- */

/* Where to put the properties of k clusters. Start from all zeros; a NULL is not wanted. */
typedef struct mc_properties {
    int64_t *sizes;      /* k counts of rows */
    double *masses;      /* k sums of options->weights */
    double *centers;     /* k x d centres of mass, inside the box; NaN where the mass is 0 */
    double *gyration;    /* k x d x d: the mean of (row - centre) (row - centre)' */
    double *radii;       /* k roots of its trace */
    uint8_t *percolates; /* k flags: whether a cluster comes within options->cutoff of its own
                            image. With no cutoff, the gaps within the cluster set the distance */
    double *unwrapped;   /* n x d: each row's image in a cluster that is in one piece */
} mc_properties;

/* Measures the clusters of any n labels from -1 to n_clusters - 1, by Euclidean distance. */
MC_API mc_status mc_cluster_properties(mc_workspace *workspace, const void *x, size_t n, size_t d,
                                       const mc_options *options, const int32_t *labels,
                                       size_t n_clusters, const mc_properties *properties);

/* Gives the clusters of frame after frame ids that last. It owns its memory, which only grows. */
typedef struct mc_tracker mc_tracker;

typedef enum mc_event_kind {
    MC_BIRTH = 0,
    MC_DEATH = 1, /* id has been missing for more than options->memory frames */
    MC_MERGE = 2, /* other has joined id */
    MC_SPLIT = 3  /* other has left id */
} mc_event_kind;

typedef struct mc_event {
    int64_t kind; /* an mc_event_kind */
    int64_t id;
    int64_t other; /* -1 for a birth or a death */
} mc_event;

/* A tracker after its last frame. */
typedef struct mc_tracks {
    size_t n_frames;
    size_t n_clusters;
    const int64_t *ids;  /* of each label */
    const double *sizes; /* of each label: the weight of its rows that are not noise */
    size_t n_events;
    const mc_event *events;
    size_t checkpoint_size;
    const void *checkpoint; /* all that the tracker knows, as bytes for mc_tracker_resume */
} mc_tracks;

/* NULL if there is no memory. */
MC_API mc_tracker *mc_tracker_new(void);
MC_API void mc_tracker_free(mc_tracker *tracker);

/* Takes the next frame: a fit's model, with its x, d and options. Of the model it reads n_rows,
 * n_clusters, labels, noise and weights. With particle_ids, a distinct one for each row, clusters
 * are matched by their members, and with NULL by their places. `ids` gets each row's id, or -1,
 * and may be NULL. A frame with no rows counts. After an error, the tracker is as it was. */
MC_API mc_status mc_track(mc_workspace *workspace, mc_tracker *tracker, const mc_model *model,
                          const void *x, size_t d, const mc_options *options,
                          const int64_t *particle_ids, int64_t *ids);

/* Its arrays are valid until the next mc_track or mc_tracker_resume on the tracker. */
MC_API const mc_tracks *mc_last_tracks(const mc_tracker *tracker);

/* Makes a tracker what one was at a checkpoint. After an error, it is as it was. */
MC_API mc_status mc_tracker_resume(mc_workspace *workspace, mc_tracker *tracker,
                                   const void *checkpoint, size_t size);

/* ---- Stages ---- */

/* n potentials: minus the sum of weight / max(distance, delta) over the other rows. */
MC_API mc_status mc_potential(mc_workspace *workspace, const void *x, size_t n, size_t d,
                              const mc_options *options, double *potential);

/* n x n pair potentials, zero on the diagonal. It refuses weights. */
MC_API mc_status mc_potential_matrix(mc_workspace *workspace, const void *x, size_t n, size_t d,
                                     const mc_options *options, double *matrix);

/* Each row's nearest row of lower potential, and the distance to it. */
MC_API mc_status mc_edge_weighted_tree(mc_workspace *workspace, const void *x, size_t n, size_t d,
                                       const mc_options *options, int32_t *parent, double *rho);

/* Flags the rows past the knee of the rising potential curve. Reads options->weights. */
MC_API mc_status mc_knee_noise(mc_workspace *workspace, const double *potential, size_t n,
                               const mc_options *options, uint8_t *noise);

/* Flags the options->layer_fraction of rows with the lowest potentials, and with the highest. */
MC_API mc_status mc_layers(mc_workspace *workspace, const double *potential, size_t n,
                           const mc_options *options, uint8_t *low, uint8_t *high);

/* ---- Graphs ---- */

/* Each row's options->n_neighbors nearest other rows, nearest first, and the distances to them:
 * both n x n_neighbors. Unless n_neighbors is less than n, it gives MC_TOO_FEW_POINTS. Where a
 * row has fewer in its class of options->groups, the rest are -1 and INFINITY. */
MC_API mc_status mc_neighbors(mc_workspace *workspace, const void *x, size_t n, size_t d,
                              const mc_options *options, int32_t *neighbors, double *distances);

/* The same by geodesic distance, in the graph of each point's options->graph_neighbors nearest.
 * Identical rows are one point: they share a list, and are listed once, as the first of them.
 * Where a row reaches fewer than n_neighbors, the rest are -1 and INFINITY. */
MC_API mc_status mc_geodesic_neighbors(mc_workspace *workspace, const void *x, size_t n, size_t d,
                                       const mc_options *options, int32_t *neighbors,
                                       double *distances);

/* Compressed sparse rows: node i's edges are those from offsets[i] up to offsets[i + 1].
 * A length of 0 is an edge, and INFINITY is none. */
typedef struct mc_graph {
    size_t n_nodes;
    const int64_t *offsets; /* n_nodes + 1, rising from 0 */
    const int32_t *targets;
    const double *lengths;
} mc_graph;

/* The lists of mc_neighbors as the arrays of an mc_graph. Where copies use up a list, the first of
 * a point's rows goes on to its n_neighbors nearest distinct points. So `targets` and `lengths`
 * need room for 2 x n x n_neighbors. It refuses options->groups. */
MC_API mc_status mc_neighbor_graph(mc_workspace *workspace, const void *x, size_t n, size_t d,
                                   const mc_options *options, int64_t *offsets, int32_t *targets,
                                   double *lengths);

/* GHCPC on a square graph of distances, connected or not, in the place of x. Each row should
 * list its nearest rows; an edge counts both ways. options->metric and box are not read. */
MC_API mc_status mc_ghcpc_graph(mc_workspace *workspace, const mc_graph *graph,
                                const mc_options *options, int32_t *labels);

/* mc_predict from each new row's distances to only some of the fitted rows. A node is a new row,
 * and its targets are fitted rows. The predictor must be of MC_PRECOMPUTED. A row with no edge to
 * a fitted row of positive weight gets -1 if the predictor labels noise, and is an error if not. */
MC_API mc_status mc_predict_graph(mc_workspace *workspace, const mc_predictor *predictor,
                                  const mc_graph *graph, int32_t *labels);

/* Which shortest paths to find, and where to put them. Start from all zeros. Each output is
 * n_sources x n, or NULL if it is not wanted. */
typedef struct mc_paths {
    const int32_t *sources; /* NULL for all n nodes */
    size_t n_sources;
    size_t n_nearest;       /* stop once this many other nodes are settled; 0 never stops */
    double *distances;      /* INFINITY where no path was found */
    float *distances32;     /* the same, rounded */
    int32_t *predecessors;  /* the node before the last on each path; -1 where there is none */
} mc_paths;

MC_API mc_status mc_shortest_paths(mc_workspace *workspace, const mc_graph *graph, int directed,
                                   const mc_paths *paths);

/* Shortest paths in the undirected graph of each point's options->n_neighbors nearest. With
 * `connect`, its parts are first bridged by minimum linkage. It refuses options->groups. */
MC_API mc_status mc_geodesic_distances(mc_workspace *workspace, const void *x, size_t n, size_t d,
                                       const mc_options *options, int connect,
                                       const mc_paths *paths);

/* The same with a square graph of distances in the place of x. Only its own edges can bridge. */
MC_API mc_status mc_geodesic_distances_graph(mc_workspace *workspace, const mc_graph *graph,
                                             const mc_options *options, int connect,
                                             const mc_paths *paths);

/* ---- Embedding ---- */

/* For each row, the weights that sum to 1 and best rebuild it from its neighbours, which are
 * given as mc_neighbors writes them. `weights` is n x options->n_neighbors, and `residuals`,
 * each row less its reconstruction, is n x d; either may be NULL. */
MC_API mc_status mc_reconstruction_weights(mc_workspace *workspace, const void *x, size_t n,
                                           size_t d, const mc_options *options,
                                           const int32_t *neighbors, const double *distances,
                                           double *weights, double *residuals);

/* Applies a fitted projection: (x - mean) times the transpose of `components`, which is
 * n_components x d. `embedding` is n x n_components. */
MC_API mc_status mc_project(mc_workspace *workspace, const double *x, size_t n, size_t d,
                            const double *mean, const double *components, size_t n_components,
                            double *embedding);

/* The same for floats or strided rows. It reads only the layout of x from the options. */
MC_API mc_status mc_project_strided(mc_workspace *workspace, const void *x, size_t n, size_t d,
                                    const mc_options *options, const double *mean,
                                    const double *components, size_t n_components,
                                    double *embedding);

#ifdef __cplusplus
}
#endif
#endif

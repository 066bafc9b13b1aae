/* Find, measure and track droplets inside a simulation's loop, and restart from a checkpoint. */
#include <manifoldc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { N = 640, D = 3, FRAMES = 9, SMALLEST = 20, MOST_DROPLETS = N / SMALLEST };

typedef struct {
    int species;
    float position[D], velocity[D];
} Particle;

/* Stands in for a simulation's step: two cubes of liquid, and a vapour. The smaller cube drifts
 * through a wall of the box and into the larger. */
static void advance(Particle *particles, int frame) {
    for (int i = 0; i < N; i++) {
        int side = i < 343 ? 7 : i < 559 ? 6 : 5, place = i < 343 ? i : i < 559 ? i - 343 : i - 559;
        float spacing = i < 559 ? 1.0f : 4.0f, *r = particles[i].position;
        r[0] = spacing * (place % side) + (i < 343 ? 5.0f : i < 559 ? 22.0f + frame : 0.0f);
        r[1] = spacing * (place / side % side) + (i < 559 ? 1.0f : 11.0f);
        r[2] = spacing * (place / side / side) + 1.0f;
    }
}

static void report(int frame, const mc_tracks *tracks, const double *centers, const double *radii) {
    static const char *const kinds[] = {"birth", "death", "merge", "split"};
    for (size_t i = 0; i < tracks->n_events; i++) {
        const mc_event *event = &tracks->events[i];
        printf("frame %d: %s of %d", frame, kinds[event->kind], (int)event->id);
        if (event->other >= 0) printf(" and %d", (int)event->other);
        puts("");
    }
    if (frame % 4 != 0) return;
    for (size_t label = 0; label < tracks->n_clusters; label++)
        printf("frame %d: droplet %d has %.0f particles at x = %.1f, radius %.1f\n", frame,
               (int)tracks->ids[label], tracks->sizes[label], centers[label * D], radii[label]);
}

/* A real run writes these bytes into its restart file, and reads them back in a new process. */
static mc_status restart(mc_workspace *workspace, mc_tracker **tracker) {
    const mc_tracks *tracks = mc_last_tracks(*tracker);
    size_t size = tracks->checkpoint_size;
    void *saved = malloc(size);
    if (saved == NULL) return MC_NO_MEMORY;
    memcpy(saved, tracks->checkpoint, size);
    mc_tracker_free(*tracker);

    *tracker = mc_tracker_new();
    mc_status status = mc_tracker_resume(workspace, *tracker, saved, size);
    free(saved);
    return status;
}

int main(void) {
    static Particle particles[N];
    static int32_t labels[N];
    static double centers[MOST_DROPLETS * D], radii[MOST_DROPLETS];
    const double cell[D][D] = {{30, 0, 0}, {0, 30, 0}, {15, 0, 25}};
    mc_status status = MC_OK;

    mc_workspace *workspace = mc_workspace_new();
    mc_tracker *tracker = mc_tracker_new();
    mc_properties wanted = {.centers = centers, .radii = radii};
    mc_options options = mc_default_options();
    options.cutoff = 1.5;
    options.min_cluster_size = SMALLEST;
    options.box = &cell[0][0]; /* It may change from frame to frame. */
    options.box_size = D * D;
    options.value_size = sizeof(float); /* The positions are read where they lie. */
    options.row_stride = sizeof(Particle);

    for (int frame = 0; frame < FRAMES && status == MC_OK; frame++) {
        advance(particles, frame);
        const float *x = particles[0].position;
        if ((status = mc_friends_of_friends(workspace, x, N, D, &options, labels))) break;
        const mc_model *model = mc_last_model(workspace);
        if ((status = mc_track(workspace, tracker, model, x, D, &options, NULL, NULL))) break;
        status = mc_cluster_properties(workspace, x, N, D, &options, labels, model->n_clusters,
                                       &wanted);
        if (status == MC_OK) report(frame, mc_last_tracks(tracker), centers, radii);
        if (status == MC_OK && frame == 5) status = restart(workspace, &tracker);
    }
    if (status != MC_OK)
        fprintf(stderr, "%s: %s\n", mc_status_message(status), mc_error_detail(workspace));
    mc_tracker_free(tracker);
    mc_workspace_free(workspace);
    return status != MC_OK;
}

/* Follow two droplets through a periodic box, clustering every frame of the run. */
#include <manifoldc.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 400, D = 3, FRAMES = 8 };

/* Stands in for a simulation's step. The droplets drift through the walls of the box. */
static void advance(double *x, int frame) {
    for (int i = 0; i < N; i++)
        for (int axis = 0; axis < D; axis++) {
            double jitter = ((double)rand() + rand() + rand()) / RAND_MAX;
            x[i * D + axis] = (i < 250 ? 0.0 : 10.0) + 3.0 * frame + jitter;
        }
}

int main(void) {
    static double x[N * D];
    static int32_t labels[N];
    const double box[D] = {20, 20, 20};

    mc_workspace *workspace = mc_workspace_new(); /* once, outside the loop */
    mc_options options = mc_default_options();
    options.box = box;

    for (int frame = 0; frame < FRAMES; frame++) {
        advance(x, frame);
        if (mc_ghcpc(workspace, x, N, D, &options, labels) != MC_OK) {
            fprintf(stderr, "frame %d: %s\n", frame, mc_error_detail(workspace));
            break;
        }
        int largest = 0;
        for (int i = 0; i < N; i++) largest += labels[i] == 0;
        printf("frame %d: %zu clusters, the largest of %d\n", frame,
               mc_last_model(workspace)->n_clusters, largest);
    }
    mc_workspace_free(workspace);
    return 0;
}

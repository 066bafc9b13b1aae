/* Fit once with a progress callback, then cut the hierarchy and label new rows. */
#include <manifoldc.h>
#include <stdio.h>

enum { N = 9, D = 1 };

static int show_progress(void *stream, const char *stage, double fraction) {
    fprintf(stream, "%s: %.0f%%\n", stage, 100 * fraction);
    return 0; /* nonzero cancels the call */
}

static mc_status run(mc_workspace *workspace) {
    const double x[N * D] = {0, 1, 2, 3, 20, 21, 22, 90, 91}, new_rows[2 * D] = {19, 95};
    int32_t labels[N], two[N], predicted[2];
    mc_predictor *predictor;
    mc_status status;

    mc_options options = mc_default_options();
    options.n_clusters = 3;
    mc_workspace_set_progress(workspace, show_progress, stderr);
    if ((status = mc_pha(workspace, x, N, D, &options, labels))) return status;

    const mc_model *model = mc_last_model(workspace);
    if ((status = mc_cut(workspace, model, 2, 1, two))) return status;

    if ((status = mc_predictor_new(workspace, model, x, D, &options, &predictor))) return status;
    status = mc_predict(workspace, predictor, new_rows, 2, D, predicted);
    mc_predictor_free(predictor);
    if (status != MC_OK) return status;

    for (int i = 0; i < N; i++) printf("%g: %d of 3, %d of 2\n", x[i], labels[i], two[i]);
    for (int i = 0; i < 2; i++) printf("new %g: %d of 3\n", new_rows[i], predicted[i]);
    return MC_OK;
}

int main(void) {
    mc_workspace *workspace = mc_workspace_new();
    mc_status status = run(workspace);
    if (status != MC_OK)
        fprintf(stderr, "%s: %s\n", mc_status_message(status), mc_error_detail(workspace));
    mc_workspace_free(workspace);
    return status != MC_OK;
}

# What a simulation does with a frame's clusters: measure them, and follow them.

from libc.stdint cimport int32_t, int64_t

from manifoldc.core.calls.call cimport begin_call, check_required, end_call, read_rows
from manifoldc.core.calls.options cimport check_option
from manifoldc.core.frames.landmarks cimport Frame
from manifoldc.core.frames.properties cimport measure_clusters
from manifoldc.core.frames.tracker cimport track_frame
from manifoldc.core.frames.tracks cimport Tracker, adopt_block, read_checkpoint
from manifoldc.core.header cimport (
    MC_EUCLIDEAN, MC_MAX_ROWS, MC_OK, mc_model, mc_options, mc_properties, mc_status, mc_tracker,
    mc_workspace,
)
from manifoldc.core.runtime.checks cimport check_pointer
from manifoldc.core.runtime.workspace cimport Workspace, failed


cdef public mc_status mc_cluster_properties(
    mc_workspace* workspace, const void* x, size_t n, size_t d, const mc_options* options,
    const int32_t* labels, size_t n_clusters, const mc_properties* properties,
) noexcept nogil:
    ws = begin_call(workspace)
    data = read_rows(ws, x, n, d, options)
    check_required(ws, "labels", labels, n)
    check_required(ws, "properties", properties, n)
    check_option(ws, "n_clusters", n_clusters, 0, MC_MAX_ROWS)
    if failed(ws) or n == 0:
        return end_call(ws)
    data.options.metric = MC_EUCLIDEAN
    measure_clusters(ws, &data, labels, n_clusters, properties)
    return end_call(ws)


cdef inline mc_status end_tracking(
    Workspace* ws, mc_tracker* tracker, const void* block
) noexcept nogil:
    """End a call, and change the tracker only if that has succeeded to the last."""
    if end_call(ws) == MC_OK:
        adopt_block(<Tracker*>tracker, block)
    return ws.status


cdef public mc_status mc_track(
    mc_workspace* workspace, mc_tracker* tracker, const mc_model* model, const void* x, size_t d,
    const mc_options* options, const int64_t* particle_ids, int64_t* ids,
) noexcept nogil:
    cdef Frame frame
    ws = begin_call(workspace)
    check_pointer(ws, "tracker", tracker)
    check_pointer(ws, "model", model)
    if failed(ws):
        return end_call(ws)
    data = read_rows(ws, x, model.n_rows, d, options)
    check_required(ws, "the model's labels", model.labels, model.n_rows)
    if failed(ws):
        return end_call(ws)
    frame.data = &data
    frame.model = model
    frame.particle_ids = particle_ids
    return end_tracking(ws, tracker, track_frame(ws, <Tracker*>tracker, &frame, ids))


cdef public mc_status mc_tracker_resume(
    mc_workspace* workspace, mc_tracker* tracker, const void* checkpoint, size_t size
) noexcept nogil:
    ws = begin_call(workspace)
    check_pointer(ws, "tracker", tracker)
    check_pointer(ws, "checkpoint", checkpoint)
    if failed(ws):
        return end_call(ws)
    return end_tracking(ws, tracker, read_checkpoint(ws, <Tracker*>tracker, checkpoint, size))

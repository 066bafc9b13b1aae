# The properties of a frame's clusters, and the tracker.


def cluster_properties(X, labels, size_t n_clusters, Options options not None, n_threads):
    """Return the fields of mc_properties by name."""
    cdef lib.mc_properties properties
    rows = view_rows(X, &options.values)
    labels_in = <const int32_t*>address_of(labels)
    found = {
        "sizes": empty(n_clusters, INT64),
        "masses": empty(n_clusters, FLOAT64),
        "centers": empty((n_clusters, rows.d), FLOAT64),
        "gyration": new_matrix(n_clusters, rows.d * rows.d, FLOAT64).reshape(-1, rows.d, rows.d),
        "radii": empty(n_clusters, FLOAT64),
        "percolates": empty(n_clusters, BOOL),
        "unwrapped": empty((rows.n, rows.d), FLOAT64),
    }
    properties.sizes = <int64_t*>address_of(found["sizes"])
    properties.masses = <double*>address_of(found["masses"])
    properties.centers = <double*>address_of(found["centers"])
    properties.gyration = <double*>address_of(found["gyration"])
    properties.radii = <double*>address_of(found["radii"])
    properties.percolates = <uint8_t*>address_of(found["percolates"])
    properties.unwrapped = <double*>address_of(found["unwrapped"])
    call = start_call(n_threads)
    with nogil:
        status = lib.mc_cluster_properties(
            call.workspace, rows.x, rows.n, rows.d, &options.values, labels_in, n_clusters,
            &properties,
        )
    call.finish(status)
    return found


cdef class Tracks:
    """An mc_tracker: a new one, or one that resumes from a checkpoint."""

    cdef lib.mc_tracker* tracker
    cdef object lock  # The core runs without the GIL, and may move the tracker's memory.

    def __cinit__(self, bytes checkpoint=None):
        self.lock = allocate_lock()
        self.tracker = lib.mc_tracker_new()
        if self.tracker == NULL:
            raise MemoryError("could not allocate a tracker")
        if checkpoint is not None:
            call = start_call()
            call.finish(
                lib.mc_tracker_resume(
                    call.workspace, self.tracker, address_of(checkpoint), len(checkpoint)
                )
            )

    def __dealloc__(self):
        lib.mc_tracker_free(self.tracker)

    def __reduce__(self):
        return Tracks, (self.checkpoint(),)

    cdef int claim(self) except -1:
        if not self.lock.acquire(False):
            raise RuntimeError("this tracker is in the middle of an update")
        return 0

    def update(self, dict model, X, Options options not None, particle_ids, n_threads):
        """Take a frame's model and rows, or None for both, and return each row's id."""
        cdef mc_model view
        cdef Rows rows = Rows(x=NULL, n=0, d=0)
        memset(&view, 0, sizeof(view))
        if model is not None:
            view = view_model(model)
            rows = view_rows(X, &options.values)
        ids = empty(rows.n, INT64)
        ids_out = <int64_t*>address_of(ids)
        particles = <const int64_t*>address_of(particle_ids)
        call = start_call(n_threads)
        self.claim()
        with nogil:
            status = lib.mc_track(
                call.workspace, self.tracker, &view, rows.x, rows.d, &options.values, particles,
                ids_out,
            )
        self.lock.release()
        call.finish(status)
        return ids

    def last(self):
        """Return the count of frames, and as bytes the last one's ids, sizes and events."""
        self.claim()
        try:
            tracks = lib.mc_last_tracks(self.tracker)
            return (
                tracks.n_frames,
                copy_array(tracks.ids, tracks.n_clusters, sizeof(int64_t)),
                copy_array(tracks.sizes, tracks.n_clusters, sizeof(double)),
                copy_array(tracks.events, tracks.n_events, sizeof(lib.mc_event)),
            )
        finally:
            self.lock.release()

    def checkpoint(self):
        self.claim()
        try:
            tracks = lib.mc_last_tracks(self.tracker)
            return copy_array(tracks.checkpoint, tracks.checkpoint_size, 1)
        finally:
            self.lock.release()

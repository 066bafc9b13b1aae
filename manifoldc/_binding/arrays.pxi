# NumPy's arrays as C pointers. A pointer is valid only while its array is alive.

cdef object BOOL = dtype("bool")
cdef object INT32 = dtype("int32")
cdef object INT64 = dtype("int64")
cdef object FLOAT32 = dtype("float32")
cdef object FLOAT64 = dtype("float64")

cdef enum:
    # A smaller result fits on any machine, so it is not worth asking the system about.
    LARGE_RESULT_BYTES = 100_000_000


cdef struct Rows:
    const void* x  # n x d
    size_t n
    size_t d


cdef void* address_of(array) except? NULL:
    """Return the address of an array or of bytes, or NULL for None."""
    cdef Py_buffer view
    if array is None:
        return NULL
    PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS)
    address = view.buf
    PyBuffer_Release(&view)
    return address


cdef Rows view_rows(X, mc_options* options) except *:
    """Return where a float32 or float64 matrix is, and put its layout into the options."""
    cdef Py_buffer view
    cdef Rows rows
    PyObject_GetBuffer(X, &view, PyBUF_STRIDES)
    rows.x = view.buf
    rows.n = view.shape[0]
    rows.d = view.shape[1]
    options.value_size = view.itemsize
    # NumPy may give any stride to an axis of length 1.
    options.row_stride = view.strides[0] if rows.n > 1 else view.itemsize * rows.d
    options.column_stride = view.strides[1] if rows.d > 1 else view.itemsize
    PyBuffer_Release(&view)
    return rows


cdef mc_options default_options() noexcept:
    cdef mc_options options
    lib.mc_options_init(&options, sizeof(mc_options))
    return options


cdef mc_graph view_graph(tuple arrays) except *:
    offsets, targets, lengths = arrays
    cdef mc_graph graph
    graph.n_nodes = len(offsets) - 1
    graph.offsets = <int64_t*>address_of(offsets)
    graph.targets = <int32_t*>address_of(targets)
    graph.lengths = <double*>address_of(lengths)
    return graph


cdef copy_array(const void* array, size_t count, size_t item_size):
    """Return a C array as bytes, or None for NULL."""
    if array == NULL:
        return None
    copied = PyBytes_FromStringAndSize(NULL, count * item_size)
    ask_for_huge_pages(PyBytes_AsString(copied), count * item_size)
    memcpy(PyBytes_AsString(copied), array, count * item_size)
    return copied


cdef new_matrix(n_rows, n_columns, kind):
    """Return an empty matrix, but refuse one that the system would grant and be unable to hold."""
    n_bytes = n_rows * n_columns * kind.itemsize
    if n_bytes > LARGE_RESULT_BYTES and hasattr(os, "sysconf"):  # Windows refuses by itself
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        if n_bytes > memory:
            raise MemoryError(
                f"a result of {n_rows:,} x {n_columns:,} {kind} needs {n_bytes / 1e9:,.1f} GB, "
                f"and this machine has {memory / 1e9:,.1f} GB"
            )
    return empty((n_rows, n_columns), kind)

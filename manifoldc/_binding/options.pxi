# Python's parameters as the fields of mc_options. Types are checked here, and most ranges in
# the core. `Options`, in from_header.pxi, calls one of the readers below for each keyword.
#
# A reader finds the core's default in its field. It takes None, and leaves that default, only
# if the default means "not given": 0 or less for a count or a number, and less than 0 for a flag.

# The value of a keyword that was not passed.
cdef object OMITTED = object()
# This is a Python integer, because a parameter may be too large for C.
cdef object LARGEST_COUNT = lib.MC_MAX_ROWS


cpdef Py_ssize_t check_count(str name, value, Py_ssize_t least=1) except -1:
    """Return a parameter that must be an integer of at least `least`."""
    if isinstance(value, bool) or not PyIndex_Check(value):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    if not least <= value <= LARGEST_COUNT:
        raise ValueError(f"{name} must be from {least} to {LARGEST_COUNT:,}, not {value}")
    return value


cpdef double check_number(str name, value) except -1:
    """Return a parameter that must be a number and not negative."""
    is_number = isinstance(value, float) or PyIndex_Check(value) or isinstance(value, floating)
    if isinstance(value, bool) or not is_number:
        raise TypeError(f"{name} must be a number, not {value!r}")
    cdef double number = value
    if isnan(number) or number < 0:
        raise ValueError(f"{name} must be at least 0, not {value}")
    return number


cpdef bint check_flag(str name, value) except -1:
    """Return a parameter that must be True or False."""
    if not isinstance(value, bool) and not isinstance(value, bool_):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return value


cdef int read_count(str name, value, size_t* field) except -1:
    if value is None and field[0] == 0:
        return 0
    field[0] = check_count(name, value, 0 if name == "memory" else 1)
    return 0


cdef int read_number(str name, value, double* field) except -1:
    if value is None and field[0] <= 0:
        return 0
    field[0] = check_number(name, value)
    if field[0] == 0 and name == "delta":  # the core would take it for no delta at all
        raise ValueError("delta must be above 0, or None")
    return 0


cdef int read_flag(str name, value, int32_t* field) except -1:
    if value is None and field[0] < 0:
        field[0] = -1
        return 0
    field[0] = check_flag(name, value)
    return 0


cdef flag_or_none(int32_t flag):
    return None if flag < 0 else flag > 0


cdef int read_metric(value, int32_t* field) except -1:
    if not isinstance(value, str) or value not in METRICS:
        raise ValueError(f"metric must be one of {', '.join(METRICS)}, not {value!r}")
    field[0] = METRICS[value]
    return 0


cdef metric_name(int32_t metric):
    for name, code in METRICS.items():
        if code == metric:
            return name

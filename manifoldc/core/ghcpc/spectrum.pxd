# cython: cdivision=True, cpow=True, infer_types=True
"""The spectrum of densities, against which the third scorer sees a point.

A background is many points at much the same low density, where a cluster's tail thins out
steadily. The spectrum shows which.
"""

from libc.string cimport memset

from manifoldc.core.ghcpc.branches cimport Branch
from manifoldc.core.ghcpc.landscape cimport Landscape, mass_of
from manifoldc.core.runtime.elementary cimport log_of

cdef enum:
    N_BINS = 96
    # The bins are a quarter of a unit of log density wide.
    BINS_PER_UNIT = 4
    # The bin of the points' mean level.
    MEAN_LEVEL_BIN = 44
    # The tail is read off where its share of the mass is 1 / e, 1 / e ** 2, and so on.
    N_TAIL_MARKS = 5


cdef struct Spectrum:  # by bins of level, from dense to sparse
    float mean_level
    float bins_per_level
    float log_share[N_BINS]  # of the mass that lies within about half a unit
    float log_tail[N_BINS]  # of the mass that is at least this sparse
    float tail_marks[N_TAIL_MARKS]  # how far each is past the last, in units of log density


cdef inline Py_ssize_t level_bin(const Spectrum* spectrum, float level) noexcept nogil:
    cdef float place = MEAN_LEVEL_BIN + (level - spectrum.mean_level) * spectrum.bins_per_level
    return <Py_ssize_t>min(max(place, <float>0), <float>(N_BINS - 1))


cdef inline float log_share_beside(
    const Spectrum* spectrum, Py_ssize_t bin, Py_ssize_t units
) noexcept nogil:
    """Compare the mass at a bin with that some units sparser."""
    cdef Py_ssize_t other = min(max(bin + units * BINS_PER_UNIT, 0), N_BINS - 1)
    return spectrum.log_share[other] - spectrum.log_share[bin]


cdef inline void mark_tail(Spectrum* spectrum) noexcept nogil:
    """The marks of a Gaussian are one unit apart. Those in a background crowd together."""
    log_tail = spectrum.log_tail
    cdef Py_ssize_t bin = 1
    cdef Py_ssize_t mark
    cdef float last = MEAN_LEVEL_BIN
    cdef float place, wanted
    for mark in range(N_TAIL_MARKS):
        wanted = max(<float>(-1 - mark), log_tail[N_BINS - 1])
        while log_tail[bin] > wanted:
            bin += 1
        place = bin
        if log_tail[bin - 1] > wanted:
            place -= (wanted - log_tail[bin]) / (log_tail[bin - 1] - log_tail[bin])
        spectrum.tail_marks[mark] = (place - last) / BINS_PER_UNIT
        last = place


cdef inline void fill_spectrum(
    const Landscape* land, const Branch* everything, Spectrum* spectrum
) noexcept nogil:
    cdef double tail[N_BINS + BINS_PER_UNIT]  # shifted by half a unit, with zeros on both sides
    cdef Py_ssize_t half = BINS_PER_UNIT // 2
    cdef Py_ssize_t point, bin
    cdef double per_mass = 1 / (everything.mass + 1.0)
    spectrum.mean_level = everything.level
    spectrum.bins_per_level = BINS_PER_UNIT / everything.inverse_dimension
    memset(tail, 0, sizeof(tail))
    for point in range(land.points.count):
        tail[half + level_bin(spectrum, land.texture[point].level)] += mass_of(land, point)
    for bin in reversed(range(N_BINS + BINS_PER_UNIT - 1)):
        tail[bin] += tail[bin + 1]
    for bin in range(N_BINS):  # One imagined point keeps each log finite.
        spectrum.log_share[bin] = <float>log_of((tail[bin] - tail[bin + 2 * half] + 1) * per_mass)
        spectrum.log_tail[bin] = <float>log_of((tail[bin + half] + 1) * per_mass)
    mark_tail(spectrum)

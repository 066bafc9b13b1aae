# cython: cdivision=True, cpow=True, infer_types=True
"""Two summaries of all the data, against which the scorers see a branch or a point.

A background is many points at much the same low density, where a cluster's tail thins out
steadily, and the spectrum of densities shows which. The spectrum of heights shows the level cut
whose clusters last longest.
"""

from libc.math cimport sqrtf
from libc.stdint cimport int32_t
from libc.string cimport memset

from manifoldc.core.ghcpc.branches cimport Branch, BranchTree, branch_count, nth_branch
from manifoldc.core.ghcpc.landscape cimport Landscape, mass_of
from manifoldc.core.runtime.elementary cimport log_of

cdef enum:
    N_BINS = 96
    # The bins are a quarter of a unit wide: of log density, or of height.
    BINS_PER_UNIT = 4
    # The bin of the points' mean level, and that of height 0.
    MEAN_LEVEL_BIN = 44
    ZERO_HEIGHT_BIN = 20
    # The tail is read off where its share of the mass is 1 / e, 1 / e ** 2, and so on.
    N_TAIL_MARKS = 5


cdef struct DensitySpectrum:  # by bins of level, from dense to sparse
    float mean_level
    float bins_per_level
    float log_share[N_BINS]  # of the mass that lies within about half a unit
    float log_tail[N_BINS]  # of the mass that is at least this sparse
    float tail_marks[N_TAIL_MARKS]  # how far each is past the last, in units of log density


cdef struct HeightSpectrum:
    float lasting[N_BINS]  # for a cut at each height, the mean life of its branches, by mass
    Py_ssize_t best_bin
    float best_height
    float log_best_count  # of the branches in that cut


cdef inline Py_ssize_t clamp_bin(float place) noexcept nogil:
    return <Py_ssize_t>min(max(place, <float>0), <float>(N_BINS - 1))


cdef inline Py_ssize_t level_bin(const DensitySpectrum* spectrum, float level) noexcept nogil:
    return clamp_bin(MEAN_LEVEL_BIN + (level - spectrum.mean_level) * spectrum.bins_per_level)


cdef inline float log_share_beside(
    const DensitySpectrum* spectrum, Py_ssize_t bin, Py_ssize_t units
) noexcept nogil:
    """Compare the mass at a bin with that some units sparser."""
    cdef Py_ssize_t other = min(max(bin + units * BINS_PER_UNIT, 0), N_BINS - 1)
    return spectrum.log_share[other] - spectrum.log_share[bin]


cdef inline void mark_tail(DensitySpectrum* spectrum) noexcept nogil:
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


cdef inline void fill_density_spectrum(
    const Landscape* land, const Branch* everything, DensitySpectrum* spectrum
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


cdef inline Py_ssize_t height_bin(float height) noexcept nogil:
    return clamp_bin(ZERO_HEIGHT_BIN + height * BINS_PER_UNIT)


cdef inline float flattened(float height) noexcept nogil:
    """Bend the heights below 0, whose steps are sampling noise, towards 0."""
    return (height + sqrtf(height * height + 1)) / 2


cdef inline float end_of_life(const Branch* branches, const Branch* branch) noexcept nogil:
    return branches[branch.parent].born if branch.parent >= 0 else branch.born


cdef inline float life_of(const Branch* branches, const Branch* branch) noexcept nogil:
    return max(flattened(end_of_life(branches, branch)) - flattened(branch.born), 0)


cdef inline void fill_height_spectrum(
    const BranchTree* tree, HeightSpectrum* spectrum
) noexcept nogil:
    cdef double change[N_BINS]
    cdef int32_t n_born[N_BINS]
    cdef Py_ssize_t place, bin
    cdef double worth
    branches = tree.branches
    memset(change, 0, sizeof(change))
    memset(n_born, 0, sizeof(n_born))
    for place in range(branch_count(tree)):
        branch = &branches[nth_branch(tree, place)]
        bin = height_bin(branch.born) if place >= tree.n_wells else 0
        worth = branch.mass * life_of(branches, branch)
        n_born[bin] += place >= tree.n_wells
        change[bin] += worth
        change[height_bin(end_of_life(branches, branch))] -= worth

    cdef double total = 0
    cdef Py_ssize_t count = tree.n_wells
    cdef Py_ssize_t best_count = count
    spectrum.best_bin = 0
    for bin in range(N_BINS):
        total += change[bin]
        count -= n_born[bin]
        spectrum.lasting[bin] = <float>(total / branches[tree.root].mass)
        if spectrum.lasting[bin] >= spectrum.lasting[spectrum.best_bin] and count > 1:
            spectrum.best_bin = bin
            best_count = count
    spectrum.best_height = <float>(spectrum.best_bin - ZERO_HEIGHT_BIN) / BINS_PER_UNIT
    spectrum.log_best_count = <float>log_of(best_count)

# cython: cdivision=True, cpow=True, infer_types=True
"""What the scorers are told about a branch. Nothing here has units.

A *contrast* is a difference of levels, positive where the first-named is denser. It is multiplied
by the root of the dimension, since radii vary less the more dimensions there are. After a change
to these structs, run tools/scorers/fit.py.
"""

from libc.math cimport INFINITY, sqrtf
from libc.stdint cimport int32_t
from libc.string cimport memcpy, memset

from manifoldc.core.ghcpc.branches cimport Branch, BranchTree
from manifoldc.core.ghcpc.spectra cimport (
    N_TAIL_MARKS, DensitySpectrum, HeightSpectrum, end_of_life, height_bin, level_bin, life_of,
)
from manifoldc.core.runtime.elementary cimport log_of


cdef extern from *:
    """
    #define CONTRAST_SCALE 3.0f
    #define LEAST_ROUGHNESS 1e-5f
    """
    # This brings usual contrasts to the size of the other measures, which are mostly logs.
    const float CONTRAST_SCALE
    # A perfect lattice has none, and a ratio needs some.
    const float LEAST_ROUGHNESS


cdef struct SeamMeasures:
    float height
    float light_contrast  # of the lighter side's core against the seam
    float heavy_contrast
    float saddle  # the seam against its saddle
    float narrowness  # the log of the lighter side's cross-section over the flux
    float mutual_share
    float stretch
    float clarity
    float light_log_mass  # over the mass of the branch that is being judged


cdef struct BranchMeasures:
    float log_mass
    float log_share  # of all the mass
    float log_k
    float inverse_dimension
    float fine
    float rough
    float mutual
    float born
    float clearest
    float parted  # the root of that share of its mass
    float unevenness  # its core against its mean level
    float peak  # its densest well against its core
    float rim_contrast  # its mean level against its rim
    float rim_narrowness
    float contrast_to_all  # its mean level against that of all the points
    float sibling_log_mass  # over its own
    float sibling_contrast  # of its core against its sibling's
    float seam_height  # These three are of the seam with its sibling.
    float seam_contrast
    float seam_narrowness
    float outer_contrast  # of its core against the outer seam
    float all_unevenness  # These four are of all the points.
    float all_fine
    float all_mutual
    float all_parted
    SeamMeasures inner
    SeamMeasures outer


cdef struct Verdict:  # on a branch
    float match  # the expected Jaccard index with the true cluster of one of its points
    float background  # the expected share of it that is background
    float best  # the greatest value of a choice of clusters within it
    float best_match_below
    float best_match_above
    float lasting  # the greatest sum of mass times life of any choice within it
    float n_chosen  # in that choice
    int32_t owner  # the chosen branch that it belongs to, or -1
    bint promising  # whether it may be chosen
    bint chosen  # whether that choice is the branch itself


cdef struct Overview:  # of a choice of clusters. Means go by mass.
    float log_count
    float covered  # the share of the mass that is in clusters
    float match
    float log_mass
    float core
    float born
    float dies  # the height of the outer seams
    float background  # the expected share of background in all the wells
    float background_level  # the mean level of the wells that are in no cluster
    float background_spread  # the deviation of their log densities
    float background_dimension  # their inverse dimension
    float parted  # the root of that share of all the mass
    DensitySpectrum densities
    HeightSpectrum heights


cdef struct ContextMeasures:  # a branch in the light of a first choice
    BranchMeasures own
    float match
    float background
    float parent_match
    float best_match_above
    float best_match_below
    float value_below  # for each unit of mass
    float log_chosen_below
    float sibling_value
    float is_owned
    float log_count
    float covered
    float usual_match
    float log_mass  # These four are against the usual cluster.
    float contrast
    float born
    float dies
    float all_background
    float contrast_to_background
    float background_spread
    float background_dimension
    float log_tail_at_core  # These four are from the spectrum of densities.
    float log_tail_at_level
    float log_tail_at_outer
    float tail_marks[N_TAIL_MARKS]
    float life  # The rest are from the spectrum of heights, and against its best cut.
    float lasting_below
    float born_to_cut
    float dies_to_cut
    float lasting_of_cut
    float lasting_through  # of the best cut that holds this branch, less that of the best of all
    float log_mass_in_cut
    float log_count_of_cut


cdef inline float contrast_scale(float inverse_dimension) noexcept nogil:
    return CONTRAST_SCALE / sqrtf(inverse_dimension)


cdef inline float narrowness(const Branch* branch, float log_flux) noexcept nogil:
    """In d dimensions, a cut through a mass m crosses about m ** (1 - 1 / d) edges."""
    return branch.log_mass * (1 - branch.inverse_dimension) - log_flux


cdef inline void measure_seam(
    const Branch* branches, int32_t number, float log_mass, SeamMeasures* out
) noexcept nogil:
    if number < 0:
        memset(out, 0, sizeof(SeamMeasures))
        return
    seam = &branches[number].seam
    light = &branches[branches[number].light]
    heavy = &branches[branches[number].heavy]
    cdef float scale = contrast_scale(branches[number].inverse_dimension)
    out.height = seam.height
    out.light_contrast = scale * (seam.floor - light.core)
    out.heavy_contrast = scale * (seam.floor - heavy.core)
    out.saddle = scale * (seam.saddle - seam.floor)
    out.narrowness = narrowness(light, seam.log_flux)
    out.mutual_share = seam.mutual_share
    out.stretch = scale * seam.stretch
    out.clarity = seam.clarity
    out.light_log_mass = light.log_mass - log_mass


cdef inline int32_t sibling_of(const Branch* branches, int32_t number) noexcept nogil:
    """The root is its own sibling."""
    cdef int32_t parent = branches[number].parent
    if parent < 0:
        return number
    return branches[parent].light + branches[parent].heavy - number


cdef inline void measure_branch(
    const BranchTree* tree, int32_t number, BranchMeasures* out
) noexcept nogil:
    branches = tree.branches
    branch = &branches[number]
    sibling = &branches[sibling_of(branches, number)]
    everything = &branches[tree.root]
    cdef float scale = contrast_scale(branch.inverse_dimension)
    out.log_mass = branch.log_mass
    out.log_share = branch.log_mass - everything.log_mass
    out.log_k = tree.log_k
    out.inverse_dimension = branch.inverse_dimension
    out.fine = branch.fine
    out.rough = scale * sqrtf(branch.rough + LEAST_ROUGHNESS)
    out.mutual = branch.mutual
    out.born = branch.born
    out.clearest = branch.clearest
    out.parted = sqrtf(branch.parted / branch.mass)
    out.all_parted = sqrtf(everything.parted / everything.mass)
    out.unevenness = scale * (branch.level - branch.core)
    out.peak = scale * (branch.core - branch.densest)
    out.contrast_to_all = scale * (everything.level - branch.level)
    out.sibling_log_mass = sibling.log_mass - branch.log_mass
    out.sibling_contrast = scale * (sibling.core - branch.core)
    out.all_unevenness = scale * (everything.level - everything.core)
    out.all_fine = everything.fine
    out.all_mutual = everything.mutual
    measure_seam(branches, branch.inner, branch.log_mass, &out.inner)
    measure_seam(branches, branch.outer, branch.log_mass, &out.outer)
    if branch.parent < 0:
        out.rim_contrast = 0
        out.rim_narrowness = 0
        out.seam_height = 0
        out.seam_contrast = 0
        out.seam_narrowness = 0
        out.outer_contrast = 0
        return
    seam = &branches[branch.parent].seam
    out.rim_contrast = scale * (branch.rim_level - branch.level)
    out.rim_narrowness = narrowness(branch, branch.log_rim_flux)
    out.seam_height = seam.height
    out.seam_contrast = scale * (seam.floor - branch.core)
    out.seam_narrowness = narrowness(branch, seam.log_flux)
    out.outer_contrast = scale * (branches[branch.outer].seam.floor - branch.core)


cdef inline float height_of_death(const Branch* branches, int32_t number) noexcept nogil:
    cdef int32_t outer = branches[number].outer
    return branches[outer].seam.height if outer >= 0 else branches[number].born


cdef inline void measure_in_context(
    const BranchTree* tree, const Verdict* verdicts, const Overview* overview, int32_t number,
    ContextMeasures* out,
) noexcept nogil:
    branches = tree.branches
    branch = &branches[number]
    verdict = &verdicts[number]
    cdef int32_t sibling = sibling_of(branches, number)
    cdef float scale = contrast_scale(branch.inverse_dimension)
    measure_branch(tree, number, &out.own)
    out.match = verdict.match
    out.background = verdict.background
    out.parent_match = verdicts[branch.parent].match if branch.parent >= 0 else 0
    out.best_match_above = verdict.best_match_above
    out.best_match_below = verdict.best_match_below
    out.value_below = 0
    out.log_chosen_below = 0
    if branch.light >= 0:
        light = &verdicts[branch.light]
        heavy = &verdicts[branch.heavy]
        out.value_below = (light.best + heavy.best) / branch.mass
        out.log_chosen_below = <float>log_of(1 + light.n_chosen + heavy.n_chosen)
    out.sibling_value = verdicts[sibling].best / branches[sibling].mass
    out.is_owned = verdict.owner >= 0
    out.log_count = overview.log_count
    out.covered = overview.covered
    out.usual_match = overview.match
    out.log_mass = branch.log_mass - overview.log_mass
    out.contrast = scale * (overview.core - branch.core)
    out.born = branch.born - overview.born
    out.dies = height_of_death(branches, number) - overview.dies
    out.all_background = overview.background
    out.contrast_to_background = scale * (overview.background_level - branch.core)
    out.background_spread = overview.background_spread
    out.background_dimension = overview.background_dimension
    measure_in_spectra(tree, verdicts, overview, number, out)


cdef inline void measure_in_spectra(
    const BranchTree* tree, const Verdict* verdicts, const Overview* overview, int32_t number,
    ContextMeasures* out,
) noexcept nogil:
    branches = tree.branches
    branch = &branches[number]
    densities = &overview.densities
    heights = &overview.heights
    cdef float floor = branches[branch.outer].seam.floor if branch.outer >= 0 else INFINITY
    out.log_tail_at_core = densities.log_tail[level_bin(densities, branch.core)]
    out.log_tail_at_level = densities.log_tail[level_bin(densities, branch.level)]
    out.log_tail_at_outer = densities.log_tail[level_bin(densities, floor)]
    memcpy(out.tail_marks, densities.tail_marks, sizeof(densities.tail_marks))

    cdef float dies = end_of_life(branches, branch)
    cdef Py_ssize_t bin = max(min(heights.best_bin, height_bin(dies) - 1), height_bin(branch.born))
    out.life = life_of(branches, branch)
    out.lasting_below = 0
    if branch.light >= 0:
        out.lasting_below = verdicts[branch.light].lasting + verdicts[branch.heavy].lasting
        out.lasting_below /= branch.mass
    out.born_to_cut = branch.born - heights.best_height
    out.dies_to_cut = dies - heights.best_height
    out.lasting_of_cut = heights.lasting[heights.best_bin]
    out.lasting_through = heights.lasting[bin] - out.lasting_of_cut
    out.log_mass_in_cut = out.own.log_share + heights.log_best_count
    out.log_count_of_cut = heights.log_best_count

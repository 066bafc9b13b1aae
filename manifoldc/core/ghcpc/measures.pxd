# cython: cdivision=True, cpow=True, infer_types=True
"""What the first two scorers are told about a branch. Nothing here has units.

A *contrast* is a difference of levels, positive where the first-named is denser. It is multiplied
by the root of the dimension, since radii vary less the more dimensions there are. After a change
to these structs, run tools/scorers/fit.py.
"""

from libc.math cimport sqrtf
from libc.stdint cimport int32_t
from libc.string cimport memset

from manifoldc.core.ghcpc.branches cimport Branch, BranchTree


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
    float mass_spread  # Uneven weights make bumps that are no clusters.
    float inverse_dimension
    float fine
    float rough
    float mutual
    float born
    float clearest
    float deepest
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
    out.mass_spread = tree.mass_spread
    out.inverse_dimension = branch.inverse_dimension
    out.fine = branch.fine
    out.rough = scale * sqrtf(branch.rough + LEAST_ROUGHNESS)
    out.mutual = branch.mutual
    out.born = branch.born
    out.clearest = branch.clearest
    out.deepest = branch.deepest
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

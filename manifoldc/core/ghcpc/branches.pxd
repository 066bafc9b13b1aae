# cython: cdivision=True, cpow=True, infer_types=True
"""The tree that merging makes. A *branch* is a well, or a group that two branches merged into.

Branch w is well w, and the branch made when the group of well w merges into a heavier one is
number n_wells + w. A *level* is the log of a radius, so a low level is dense.
"""

from libc.float cimport FLT_MAX
from libc.math cimport sqrt
from libc.stdint cimport int32_t
from libc.string cimport memset

from manifoldc.core.ghcpc.landscape cimport inverse_dimension, level_of, widened
from manifoldc.core.ghcpc.links cimport Link
from manifoldc.core.ghcpc.wells cimport Group
from manifoldc.core.runtime.elementary cimport asinh_of, log_of
from manifoldc.core.runtime.platform cimport prefetch

cdef enum:
    # A pass over the tree asks for branches this many steps before their turn.
    BRANCHES_AHEAD = 8


cdef extern from *:
    """
    #define CHANCE_HEIGHT 4.3
    #define WELL_HEIGHT_SLOPE 1.3
    #define GROWTH_PENALTY 6.0
    #define LEAST_RIM 0.01
    #define CHANCE_CLARITY 1.5f
    #define FULL_CLARITY 3.5f
    """
    # Heights are counted from where a few wells of a featureless sample merge.
    const double CHANCE_HEIGHT
    # A well is born about where a merge would have made it: at this times its log mass.
    const double WELL_HEIGHT_SLOPE
    # A later merge speaks for a branch only if the branch has grown little by then. Each factor
    # of e in mass costs this much height.
    const double GROWTH_PENALTY
    # A branch with no neighbours at all counts as having this much flux.
    const double LEAST_RIM
    # A seam counts as clear from the first of these, which chance seldom reaches, and fully so
    # from the second.
    const float CHANCE_CLARITY
    const float FULL_CLARITY


cdef struct Seam:  # the link along which a branch's two children merged
    float height
    float floor  # the level of the link's edges
    float saddle
    float log_flux
    float mutual_share  # of its edges
    float stretch  # the log of its edges' mean span, in radii
    float clarity  # roughly, by how many standard errors it is sparser than both cores
    float depth  # the same of its saddle, which background beside a narrow neck cannot raise
    float telling  # more, the higher it is and the more mass it parts
    bint spans_islands


cdef struct Branch:
    int32_t light  # its children; -1 for a well
    int32_t heavy
    int32_t parent  # -1 for the root
    int32_t inner  # the branch at or below it with the most telling seam; -1 for a well
    int32_t outer  # the same, of the branches just above it; -1 for the root
    float inner_telling  # These two are copies, which spare a look at those branches.
    float outer_telling
    float mass
    float log_mass
    float core  # the level around which most of its pull lies
    float level  # the mean level of its points
    float densest  # the lowest level of its wells
    float rim_level  # of all the edges that leave it
    float log_rim_flux
    float inverse_dimension
    float fine  # This and the next two are means of the same sums in `Group`.
    float rough
    float mutual
    float born  # the greatest height within it
    float clearest  # the greatest clarity within it
    float deepest  # the greatest depth within it
    float parted  # the sum of the lighter masses at the clear seams within it
    Seam seam  # zeros for a well


cdef struct BranchTree:
    Py_ssize_t n_wells
    Branch* branches
    int32_t* order  # the n_wells - 1 merged branches, each after its children
    int32_t* into  # for each well, the well of the group that its own merged into
    int32_t root
    float log_k
    float mass_spread  # as in `Landscape`


cdef inline int32_t nth_branch(const BranchTree* tree, Py_ssize_t place) noexcept nogil:
    """Count through all 2 n_wells - 1 branches, children before their parents."""
    return <int32_t>place if place < tree.n_wells else tree.order[place - tree.n_wells]


cdef inline Py_ssize_t branch_count(const BranchTree* tree) noexcept nogil:
    return 2 * tree.n_wells - 1


cdef inline Seam describe_seam(
    const Group* heavy, const Group* light, const Link* link, double gamma_squared,
    double sparser_core, Py_ssize_t k,
) noexcept nogil:
    cdef Seam seam
    cdef double inverse = inverse_dimension((heavy.fill + light.fill) / (heavy.mass + light.mass))
    # Sparse stretches have more than their share of crossing edges. Weighting by pull undoes that.
    cdef double floor = level_of(widened(link.pull) / widened(link.pull_squared))
    # The denser group sets the brim, but at most e times as dense as the other, or the noise
    # around a cluster would pass for a second one.
    cdef double brim = max(min(heavy.level, light.level), max(heavy.level, light.level) - inverse)
    cdef double valley = (floor - brim) / inverse  # the log of a ratio of densities
    cdef double height = log_of(gamma_squared * light.mass) / 2 + asinh_of(valley)
    seam.height = <float>(height - CHANCE_HEIGHT)
    seam.floor = <float>floor
    seam.saddle = link.saddle
    seam.log_flux = <float>log_of(link.flux + LEAST_RIM)
    seam.mutual_share = <float>(k * link.flux / link.edges)
    seam.stretch = <float>log_of(link.stretch / link.edges)
    seam.telling = 0
    seam.spans_islands = False
    # A level is known to within a factor of e in density for each neighbourhood that it rests on.
    cdef double error = sqrt(1 / (link.flux + 1.0) + k / light.mass)
    seam.clarity = <float>((floor - sparser_core) / (inverse * error))
    error = sqrt(1 + k / light.mass)
    seam.depth = <float>((link.saddle - sparser_core) / (inverse * error))
    return seam


cdef inline void describe_group(const Group* group, Branch* branch) noexcept nogil:
    """Fill in what a branch knows about its own points."""
    cdef double per_mass = 1 / group.mass
    cdef double rim_flux = max(group.rim_flux, 0.0) + LEAST_RIM
    branch.parent = -1
    branch.outer = -1
    branch.outer_telling = -FLT_MAX
    branch.mass = <float>group.mass
    branch.log_mass = <float>log_of(group.mass)
    branch.core = <float>level_of(group.pull / group.pull_squared)
    branch.level = <float>(group.level_sum * per_mass)
    branch.rim_level = <float>((group.rim_level_sum + LEAST_RIM * branch.level) / rim_flux)
    branch.log_rim_flux = <float>log_of(rim_flux)
    branch.inverse_dimension = <float>inverse_dimension(group.fill * per_mass)
    branch.fine = <float>(group.fine * per_mass)
    branch.rough = <float>(group.rough * per_mass)
    branch.mutual = <float>(group.mutual * per_mass)


cdef inline void describe_well(const Group* group, Branch* branch) noexcept nogil:
    describe_group(group, branch)
    memset(&branch.seam, 0, sizeof(Seam))
    branch.light = -1
    branch.heavy = -1
    branch.inner = -1
    branch.inner_telling = -FLT_MAX
    branch.clearest = 0
    branch.deepest = 0
    branch.parted = 0
    branch.densest = branch.level
    branch.born = <float>(WELL_HEIGHT_SLOPE * branch.log_mass - CHANCE_HEIGHT)


cdef inline void adopt_child(Branch* branches, int32_t number, int32_t child) noexcept nogil:
    branch = &branches[number]
    cdef int32_t inner = branches[child].inner
    branches[child].parent = number
    branch.densest = min(branch.densest, branches[child].densest)
    branch.clearest = max(branch.clearest, branches[child].clearest)
    branch.deepest = max(branch.deepest, branches[child].deepest)
    branch.parted += branches[child].parted
    if inner >= 0:
        branch.born = max(branch.born, branches[child].born)
    if branches[child].inner_telling > branch.inner_telling:
        branch.inner = inner
        branch.inner_telling = branches[child].inner_telling


cdef inline void describe_merge(
    Branch* branches, int32_t number, int32_t light, int32_t heavy, const Group* group, Seam seam
) noexcept nogil:
    branch = &branches[number]
    describe_group(group, branch)
    branch.seam = seam
    branch.light = light
    branch.heavy = heavy
    branch.seam.telling = seam.height + branches[light].log_mass
    branch.inner = number
    branch.inner_telling = branch.seam.telling
    branch.densest = branch.level
    branch.born = seam.height
    branch.clearest = seam.clarity
    branch.deepest = seam.depth
    cdef float clear = (seam.clarity - CHANCE_CLARITY) / (FULL_CLARITY - CHANCE_CLARITY)
    branch.parted = branches[light].mass * min(max(clear, 0), 1)
    adopt_child(branches, number, light)
    adopt_child(branches, number, heavy)


cdef inline void prefetch_branch(const BranchTree* tree, Py_ssize_t number) noexcept nogil:
    prefetch(&tree.branches[number])
    prefetch(&tree.branches[number].seam)


cdef inline void prefetch_family(
    const BranchTree* tree, const int32_t* merged, Py_ssize_t at, Py_ssize_t last
) noexcept nogil:
    """On the way through a list of merged branches, ask for some to come and their children."""
    cdef Py_ssize_t step = min(max(last - at, -2 * BRANCHES_AHEAD), 2 * BRANCHES_AHEAD)
    prefetch_branch(tree, merged[at + step])
    coming = &tree.branches[merged[at + step // 2]]
    prefetch_branch(tree, coming.light)
    prefetch_branch(tree, coming.heavy)


cdef inline void find_outer_seam(Branch* branches, int32_t number, int32_t above) noexcept nogil:
    """A cluster often takes in a few stray wells before it meets its real neighbour."""
    branch = &branches[number]
    parent = &branches[above]
    cdef float growth = parent.log_mass - branch.log_mass
    branch.outer = above
    branch.outer_telling = parent.seam.telling
    if parent.outer_telling - GROWTH_PENALTY * growth > parent.seam.telling:
        branch.outer = parent.outer
        branch.outer_telling = parent.outer_telling


cdef inline void find_outer_seams(const BranchTree* tree) noexcept nogil:
    cdef Py_ssize_t step
    cdef int32_t number
    for step in reversed(range(tree.n_wells - 1)):
        prefetch_family(tree, tree.order, step, 0)
        number = tree.order[step]
        find_outer_seam(tree.branches, tree.branches[number].light, number)
        find_outer_seam(tree.branches, tree.branches[number].heavy, number)

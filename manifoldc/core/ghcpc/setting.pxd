# cython: cdivision=True, cpow=True, infer_types=True
"""What the third scorer is told about a point, its well and its cluster, as in measures.pxd."""

from libc.math cimport sqrt, sqrtf
from libc.stdint cimport int32_t
from libc.string cimport memcpy

from manifoldc.core.ghcpc.branches cimport LEAST_RIM
from manifoldc.core.ghcpc.contacts cimport Contacts
from manifoldc.core.ghcpc.context cimport Context, Note
from manifoldc.core.ghcpc.measures cimport contrast_scale
from manifoldc.core.ghcpc.membership cimport Membership, branch_of_cluster
from manifoldc.core.ghcpc.spectrum cimport (
    N_TAIL_MARKS, Spectrum, fill_spectrum, level_bin, log_share_beside,
)
from manifoldc.core.runtime.elementary cimport log_of
from manifoldc.core.runtime.memory cimport alloc_zeros
from manifoldc.core.runtime.workspace cimport Workspace, failed


cdef struct WellMeasures:
    float is_owned
    float foreign  # the share of its flux that leads to other clusters
    float background
    float parent_background  # of the branch that it merges into


cdef struct PointMeasures:
    float contrast_to_core  # of its cluster
    float contrast_to_well
    float contrast_to_all
    float bump
    float fine
    float fill
    float mutual
    float log_tail  # These five are from the spectrum, at the point's level.
    float log_share
    float share_sparser
    float share_denser
    float share_much_denser
    WellMeasures well


cdef struct Overview:  # of all the data
    float log_k
    float log_mass
    float log_count  # of the clusters
    float covered  # the share of the mass that is in chosen branches
    float background  # the expected share of background in all the wells
    float left_out_spread  # the deviation of the log densities of the wells that are not owned
    float left_out_dimension  # their inverse dimension
    float tail_marks[N_TAIL_MARKS]
    Note summary


cdef struct ClusterMeasures:
    float match
    float background
    float log_mass
    float inverse_dimension
    float unevenness  # These three are contrasts of its core: against its mean level, and so on.
    float contrast_to_rim
    float contrast_to_left_out
    Note note
    Overview overview


cdef struct Setting:  # all that the measures are read from
    const Membership* members
    const Context* context
    WellMeasures* wells
    Spectrum spectrum
    Overview overview
    float left_out_level


cdef inline void measure_wells(
    Workspace* ws, const Contacts* contacts, Setting* setting
) noexcept nogil:
    members = setting.members
    branches = members.candidates.tree.branches
    verdicts = members.candidates.verdicts
    cdef Py_ssize_t count = members.wells.count
    cdef Py_ssize_t well, i
    setting.wells = <WellMeasures*>alloc_zeros(ws, count, sizeof(WellMeasures))
    flux = <float*>alloc_zeros(ws, count, sizeof(float))
    if failed(ws):
        return
    for i in range(contacts.count):
        contact = contacts.items[i]
        flux[contact.a] += contact.flux
        flux[contact.b] += contact.flux
        if members.label[contact.a] != members.label[contact.b]:
            setting.wells[contact.a].foreign += contact.flux
            setting.wells[contact.b].foreign += contact.flux
    for well in range(count):
        out = &setting.wells[well]
        out.is_owned = members.is_owned[well]
        out.foreign /= flux[well] + <float>LEAST_RIM
        out.background = verdicts[well].background
        out.parent_background = verdicts[max(branches[well].parent, 0)].background


cdef inline void take_overview(Setting* setting) noexcept nogil:
    members = setting.members
    tree = members.candidates.tree
    everything = &tree.branches[tree.root]
    cdef double background = 0
    # One imagined point, sparser than most, stands for what is left out where nothing is.
    cdef double left_out = 1
    cdef double level = everything.level + sqrtf(everything.inverse_dimension)
    cdef double squares = level * level
    cdef double dimension = everything.inverse_dimension
    cdef Py_ssize_t well
    for well in range(tree.n_wells):
        branch = &tree.branches[well]
        background += branch.mass * setting.wells[well].background
        if not members.is_owned[well]:
            left_out += branch.mass
            level += branch.mass * branch.level
            squares += <double>branch.mass * branch.level * branch.level
            dimension += branch.mass * branch.inverse_dimension
    cdef double variance = squares / left_out - (level / left_out) ** 2
    setting.left_out_level = <float>(level / left_out)
    out = &setting.overview
    out.log_k = tree.log_k
    out.log_mass = everything.log_mass
    out.log_count = <float>log_of(members.n_clusters)
    out.covered = <float>(1 - (left_out - 1) / everything.mass)
    out.background = <float>(background / everything.mass)
    out.left_out_spread = <float>(sqrt(max(variance, 0)) / everything.inverse_dimension)
    out.left_out_dimension = <float>(dimension / left_out)
    memcpy(out.tail_marks, setting.spectrum.tail_marks, sizeof(out.tail_marks))
    out.summary = setting.context.summary


cdef inline void survey_setting(
    Workspace* ws, const Membership* members, const Context* context, const Contacts* contacts,
    Setting* setting,
) noexcept nogil:
    tree = members.candidates.tree
    setting.members = members
    setting.context = context
    measure_wells(ws, contacts, setting)
    if failed(ws):
        return
    fill_spectrum(members.wells.land, &tree.branches[tree.root], &setting.spectrum)
    take_overview(setting)


cdef inline void measure_cluster(
    const Setting* setting, Py_ssize_t cluster, ClusterMeasures* out
) noexcept nogil:
    members = setting.members
    cdef int32_t number = branch_of_cluster(members, cluster)
    branch = &members.candidates.tree.branches[number]
    cdef float scale = contrast_scale(branch.inverse_dimension)
    out.match = members.candidates.verdicts[number].match
    out.background = members.candidates.verdicts[number].background
    out.log_mass = branch.log_mass
    out.inverse_dimension = branch.inverse_dimension
    out.unevenness = scale * (branch.level - branch.core)
    out.contrast_to_rim = scale * (branch.rim_level - branch.core)
    out.contrast_to_left_out = scale * (setting.left_out_level - branch.core)
    out.note = setting.context.notes[members.candidate[cluster]]
    out.overview = setting.overview


cdef inline void measure_point(
    const Setting* setting, Py_ssize_t point, PointMeasures* out
) noexcept nogil:
    members = setting.members
    branches = members.candidates.tree.branches
    texture = &members.wells.land.texture[point]
    spectrum = &setting.spectrum
    cdef int32_t well = members.wells.land.sites[point].well
    cluster = &branches[branch_of_cluster(members, members.label[well])]
    cdef float scale = contrast_scale(cluster.inverse_dimension)
    cdef Py_ssize_t bin = level_bin(spectrum, texture.level)
    out.contrast_to_core = scale * (cluster.core - texture.level)
    out.contrast_to_well = scale * (branches[well].core - texture.level)
    out.contrast_to_all = scale * (spectrum.mean_level - texture.level)
    out.bump = scale * texture.bump
    out.fine = texture.fine
    out.fill = texture.fill
    out.mutual = texture.mutual
    out.log_tail = spectrum.log_tail[bin]
    out.log_share = spectrum.log_share[bin]
    out.share_sparser = log_share_beside(spectrum, bin, 1)
    out.share_denser = log_share_beside(spectrum, bin, -1)
    out.share_much_denser = log_share_beside(spectrum, bin, -2)
    out.well = setting.wells[well]

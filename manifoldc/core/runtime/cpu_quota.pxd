# cython: cdivision=True, cpow=True, infer_types=True
"""The CPU time that a container may use, from Linux's control groups of either version.

A quota does not show in the affinity mask. Threads beyond it only use it up sooner, and then the
whole process is stopped for the rest of the period.
"""

from libc.limits cimport INT_MAX
from libc.stdio cimport FILE, fclose, fgets, fopen, snprintf
from libc.stdlib cimport strtol
from libc.string cimport strchr, strcspn, strncmp, strrchr

from manifoldc.core.runtime.platform cimport HAS_CONTROL_GROUPS

cdef enum:
    # Linux's longest path.
    PATH_SIZE = 4096
    # Room for two 64-bit numbers in decimal.
    SETTING_SIZE = 64


cdef inline long read_setting(const char* folder, const char* name, int position) noexcept nogil:
    """Return the number at this position in a file. A word, such as "max", or no file gives 0."""
    cdef char path[PATH_SIZE]
    cdef char text[SETTING_SIZE]
    cdef char* rest = text
    cdef long number = 0
    cdef int _
    if snprintf(path, sizeof(path), "%s/%s", folder, name) >= PATH_SIZE:
        return 0
    cdef FILE* file = fopen(path, "re")
    if file == NULL:
        return 0
    if fgets(text, sizeof(text), file) != NULL:
        for _ in range(position + 1):
            number = strtol(rest, &rest, 10)
    fclose(file)
    return number


cdef inline int group_quota(const char* folder, bint is_version_2) noexcept nogil:
    """Return one group's own quota in CPUs, rounded up, or INT_MAX if it has none."""
    cdef long runtime, period
    if is_version_2:
        runtime = read_setting(folder, "cpu.max", 0)
        period = read_setting(folder, "cpu.max", 1)
    else:
        runtime = read_setting(folder, "cpu.cfs_quota_us", 0)
        period = read_setting(folder, "cpu.cfs_period_us", 0)
    if runtime <= 0 or period <= 0:
        return INT_MAX
    return <int>min((runtime - 1) // period + 1, <long>INT_MAX)


cdef inline int inherited_quota(const char* root, char* group, bint is_version_2) noexcept nogil:
    """Return the lowest quota of a group and of those above it. This wears `group` away.

    A container may have its own group mounted as the top one, so missing folders are passed over.
    """
    cdef char folder[PATH_SIZE]
    cdef const char* mount = "/sys/fs/cgroup/cpu"
    cdef int lowest = INT_MAX
    if is_version_2:
        mount = "/sys/fs/cgroup"
    while True:
        if snprintf(folder, sizeof(folder), "%s%s%s", root, mount, group) < PATH_SIZE:
            lowest = min(lowest, group_quota(folder, is_version_2))
        last_slash = strrchr(group, c'/')
        if last_slash == NULL:
            return lowest
        last_slash[0] = 0


cdef inline bint lists_cpu(const char* controllers) noexcept nogil:
    """Tell whether "cpu" is among some names with commas between them."""
    cdef size_t length
    while True:
        length = strcspn(controllers, ",")
        if length == 3 and strncmp(controllers, "cpu", length) == 0:
            return True
        if controllers[length] == 0:
            return False
        controllers += length + 1


cdef inline int membership_quota(const char* root, char* line) noexcept nogil:
    """Return the quota behind a line "number:controllers:group". Version 2 lists no controllers."""
    line[strcspn(line, "\n")] = 0
    first_colon = strchr(line, c':')
    if first_colon == NULL:
        return INT_MAX
    controllers = first_colon + 1
    second_colon = strchr(controllers, c':')
    if second_colon == NULL:
        return INT_MAX
    second_colon[0] = 0
    cdef bint is_version_2 = controllers[0] == 0
    if is_version_2 or lists_cpu(controllers):
        return inherited_quota(root, second_colon + 1, is_version_2)
    return INT_MAX


cdef inline int read_cpu_quota(const char* root) noexcept nogil:
    """Return how many CPUs' worth of time this process may use, or INT_MAX if it has no quota.

    /proc and /sys are looked for in the folder `root`, which is "" for the real ones.
    """
    cdef char path[PATH_SIZE]
    cdef char line[PATH_SIZE]
    cdef int lowest = INT_MAX
    if not HAS_CONTROL_GROUPS:
        return INT_MAX
    snprintf(path, sizeof(path), "%s/proc/self/cgroup", root)
    cdef FILE* memberships = fopen(path, "re")
    if memberships == NULL:
        return INT_MAX
    while fgets(line, sizeof(line), memberships) != NULL:
        lowest = min(lowest, membership_quota(root, line))
    fclose(memberships)
    return lowest

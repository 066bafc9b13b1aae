# cython: cdivision=True, cpow=True, infer_types=True
"""Where each track went, and where each new cluster came from, by the votes of its rows."""

from libc.stdint cimport int32_t

from manifoldc.core.runtime.memory cimport alloc_indices, alloc_zeros
from manifoldc.core.runtime.workspace cimport Workspace


cdef extern from *:
    """
    #define LEAST_SHARE 0.25
    """
    # Fewer of a cluster's votes than this are only its fringe, which may touch any neighbour.
    const double LEAST_SHARE


cdef struct Vote:  # of one cluster, among the clusters of the other frame
    int32_t choice  # that with the most votes, or -1 if none has enough
    double share  # of the votes, from 0 to 1
    double closeness  # 1 if the choice lies just where this cluster does, and less the farther


cdef struct Ballots:  # of the cluster that is voting
    # For each candidate; zero between clusters.
    double* weight
    double* closeness
    int32_t* chosen  # the candidates that have a vote
    Py_ssize_t n_chosen


cdef inline Vote no_vote() noexcept nogil:
    return Vote(choice=-1, share=0, closeness=0)


cdef inline Ballots new_ballots(Workspace* ws, Py_ssize_t n_candidates) noexcept nogil:
    cdef Ballots ballots
    ballots.weight = <double*>alloc_zeros(ws, n_candidates, sizeof(double))
    ballots.closeness = <double*>alloc_zeros(ws, n_candidates, sizeof(double))
    ballots.chosen = alloc_indices(ws, n_candidates + 1)  # `cast_ballot` may write one more
    ballots.n_chosen = 0
    return ballots


cdef inline void cast_ballot(
    Ballots* ballots, int32_t candidate, double weight, double closeness
) noexcept nogil:
    """Add a vote of positive weight."""
    ballots.chosen[ballots.n_chosen] = candidate
    ballots.n_chosen += ballots.weight[candidate] == 0
    ballots.weight[candidate] += weight
    ballots.closeness[candidate] += weight * closeness


cdef inline void offer_choice(Vote* vote, Vote offer) noexcept nogil:
    """Take an offer that has enough votes and more than the last. On a tie, the lowest wins."""
    if offer.share >= LEAST_SHARE:
        if offer.share > vote.share or (offer.share == vote.share and offer.choice < vote.choice):
            vote[0] = offer


cdef inline Vote count_ballots(Ballots* ballots, double total) noexcept nogil:
    """Return the vote of a cluster whose rows weigh `total`, and clear the ballots."""
    cdef Py_ssize_t i
    cdef Vote offer
    cdef Vote vote = no_vote()
    for i in range(ballots.n_chosen):
        offer.choice = ballots.chosen[i]
        offer.share = ballots.weight[offer.choice] / total
        offer.closeness = ballots.closeness[offer.choice] / total
        offer_choice(&vote, offer)
        ballots.weight[offer.choice] = 0
        ballots.closeness[offer.choice] = 0
    ballots.n_chosen = 0
    return vote

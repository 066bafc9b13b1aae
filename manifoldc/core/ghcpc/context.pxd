# cython: cdivision=True, cpow=True, infer_types=True
"""The second scorer, which judges each candidate in the light of the others.

Each candidate makes a *note* of its own measures. In every round it adds to that note, from the
note of its parent, those of its children, and a *summary* of them all. So it learns what clusters
and background are like in this data. Its last note gives its verdict.
"""

from libc.stdint cimport int32_t
from libc.string cimport memset

from manifoldc.core.ghcpc.candidates cimport Candidates, Verdict, is_settled, read_verdicts
from manifoldc.core.ghcpc.fitted cimport CONTEXT_WEIGHTS
from manifoldc.core.ghcpc.measures cimport BranchMeasures, measure_branch
from manifoldc.core.ghcpc.network cimport (
    CASES_PER_BATCH, STRIP, Layer, apply_linear, apply_rectified, case_at, first_layer, layer_after,
    squashed,
)
from manifoldc.core.runtime.memory cimport alloc, mark_scratch, release_scratch
from manifoldc.core.runtime.parallel cimport RangeTask, parallel_ranges
from manifoldc.core.runtime.workspace cimport Workspace, failed

cdef enum:
    NOTE_SIZE = 32
    N_ROUNDS = 3
    # On less than this, passing the notes between cores costs more than it saves.
    BATCHES_PER_TASK = 16


cdef struct Note:
    float values[NOTE_SIZE]


cdef struct Relatives:  # the notes that a candidate reads in a round
    Note own
    Note parent
    Note children  # their sum, each by its share of the candidate's mass


cdef struct Context:
    Note* notes  # of each candidate
    Note summary  # their mean, by mass


cdef struct ContextJob:
    const Candidates* candidates
    Note* notes  # These two have room for whole batches.
    Relatives* relatives
    Layer layer  # the one that is being applied


cdef inline void add_note(Note* total, const Note* note, float times) noexcept nogil:
    cdef Note product  # Being local, it cannot overlap the others, so the loops are vectorised.
    cdef Py_ssize_t i
    for i in range(NOTE_SIZE):
        product.values[i] = times * note.values[i]
    for i in range(NOTE_SIZE):
        total.values[i] += product.values[i]


cdef inline void start_notes(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    job = <ContextJob*>context
    candidates = job.candidates
    cdef BranchMeasures measures[CASES_PER_BATCH]
    cdef Py_ssize_t row
    while first < stop:
        for row in range(CASES_PER_BATCH):
            candidate = &candidates.items[case_at(first, row, stop)]
            measure_branch(candidates.tree, candidate.branch, &measures[row])
        apply_rectified(job.layer, squashed(measures, job.layer.n_in), <float*>&job.notes[first])
        first += CASES_PER_BATCH


cdef inline void add_to_notes(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    job = <ContextJob*>context
    cdef Note news[CASES_PER_BATCH]
    cdef Py_ssize_t row
    while first < stop:
        apply_rectified(job.layer, <float*>&job.relatives[first], <float*>news)
        for row in range(CASES_PER_BATCH):
            add_note(&job.notes[first + row], &news[row], 1)
        first += CASES_PER_BATCH


cdef inline void give_verdicts(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    job = <ContextJob*>context
    candidates = job.candidates
    cdef float outputs[CASES_PER_BATCH * STRIP]
    cdef Verdict verdicts[CASES_PER_BATCH]
    cdef Py_ssize_t row
    cdef int32_t number
    while first < stop:
        apply_linear(job.layer, <float*>&job.notes[first], outputs)
        read_verdicts(outputs, verdicts)
        for row in range(min(stop - first, <Py_ssize_t>CASES_PER_BATCH)):
            number = candidates.items[first + row].branch
            if is_settled(candidates, number):
                verdicts[row] = Verdict(match=1, background=0)
            candidates.verdicts[number] = verdicts[row]
        first += CASES_PER_BATCH


cdef inline void pass_notes(const ContextJob* job) noexcept nogil:
    """Show each candidate its relatives' notes."""
    cdef Py_ssize_t i
    cdef Note blank
    items = job.candidates.items
    memset(&blank, 0, sizeof(Note))
    for i in range(job.candidates.count):
        relatives = &job.relatives[i]
        relatives.own = job.notes[i]
        relatives.parent = job.notes[items[i].parent] if items[i].parent >= 0 else blank
        relatives.children = blank
        if items[i].parent >= 0:
            add_note(
                &job.relatives[items[i].parent].children,
                &job.notes[i],
                items[i].mass / items[items[i].parent].mass,
            )


cdef inline Note summarise(const ContextJob* job) noexcept nogil:
    cdef Note summary
    cdef double total = 0
    cdef Py_ssize_t i
    items = job.candidates.items
    memset(&summary, 0, sizeof(Note))
    for i in range(job.candidates.count):
        total += items[i].mass
    for i in range(job.candidates.count):
        add_note(&summary, &job.notes[i], <float>(items[i].mass / total))
    return summary


cdef inline void for_each_candidate(Workspace* ws, RangeTask task, ContextJob* job) noexcept nogil:
    parallel_ranges(ws, task, job, job.candidates.count, BATCHES_PER_TASK * CASES_PER_BATCH)


cdef inline void run_round(Workspace* ws, ContextJob* job) noexcept nogil:
    """The summary is the same for all, so its part is computed once, and serves as the biases."""
    cdef Note summaries[CASES_PER_BATCH]
    cdef Note biases[CASES_PER_BATCH]
    if failed(ws):
        return
    memset(summaries, 0, sizeof(summaries))
    summaries[0] = summarise(job)
    shared = layer_after(job.layer, NOTE_SIZE, NOTE_SIZE)
    apply_linear(shared, <float*>summaries, <float*>biases)
    pass_notes(job)
    job.layer = layer_after(shared, sizeof(Relatives) // sizeof(float), NOTE_SIZE)
    job.layer.biases = <float*>biases
    for_each_candidate(ws, add_to_notes, job)


cdef inline Context judge_in_context(Workspace* ws, const Candidates* candidates) noexcept nogil:
    """Replace the verdicts on the candidates."""
    cdef Py_ssize_t room = candidates.count + CASES_PER_BATCH
    cdef Context context
    cdef ContextJob job
    memset(&context, 0, sizeof(Context))
    context.notes = <Note*>alloc(ws, room, sizeof(Note))
    since = mark_scratch(ws)
    job.candidates = candidates
    job.notes = context.notes
    job.relatives = <Relatives*>alloc(ws, room, sizeof(Relatives))
    if failed(ws):
        return context
    memset(job.relatives + candidates.count, 0, CASES_PER_BATCH * sizeof(Relatives))

    job.layer = first_layer(CONTEXT_WEIGHTS, sizeof(BranchMeasures) // sizeof(float), NOTE_SIZE)
    for_each_candidate(ws, start_notes, &job)
    for _ in range(N_ROUNDS):
        run_round(ws, &job)
    job.layer = layer_after(job.layer, NOTE_SIZE, STRIP)
    for_each_candidate(ws, give_verdicts, &job)
    if not failed(ws):
        context.summary = summarise(&job)
    release_scratch(ws, since)
    return context

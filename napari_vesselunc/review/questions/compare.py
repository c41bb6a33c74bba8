"""Two readings of one photograph: where they disagree, as questions."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.errors import InputError
from napari_vesselunc.graph.calibres import edge_widths
from napari_vesselunc.graph.edits import Edit, Site, adopt
from napari_vesselunc.graph.junctions import groups
from napari_vesselunc.graph.states import undirected
from napari_vesselunc.review.edits import gestures, grafts, new_vessels, reshaping
from napari_vesselunc.review.edits.sketch import STUB, record, with_one_width
from napari_vesselunc.review.matching import as_our_states, nearest_segments, only_theirs
from napari_vesselunc.review.questions.question import Answer, Question
from napari_vesselunc.review.snapshot import Deferred, Snapshot

SETTLE = "settle a disagreement"
_KEEP = Edit("confirm in a disagreement")
_SAME_DISC, _SAME_FOVEA, _SAME_WIDTH = 0.03, 0.25, 0.02  # the first two in disc radii
_USES = {
    "automatic": "as found",
    "confirmed": "confirmed",
    "excluded": "excluded",
    "branches": "by its branches",
}


def disagreements(
    ours: Snapshot, theirs: Snapshot, our_name: str = "This reading"
) -> list[Question]:
    """List what is not settled yet: landmarks, trees from the largest down, and then widths."""
    if ours.document.subject.fingerprint != theirs.document.subject.fingerprint:
        raise InputError("that review is of another photograph")
    if ours.candidates.kinds != theirs.candidates.kinds:
        raise InputError("that review uses the other model")
    pair = _Pair(ours, theirs, (our_name, theirs.document.reading.grader or "The other reading"))
    found = [*pair.remarks(), *pair.landmarks(), *pair.trees(), *pair.drawn(), *pair.widths()]
    return [
        question.settling(f"{SETTLE}: {name}")
        for name, question in [*found, *pair.sites()]
        if f"{SETTLE}: {name}" not in ours.draft.settled
    ]


def settled_count(snapshot: Snapshot) -> int:
    return sum(name.startswith(SETTLE) for name in snapshot.draft.settled)


_Named = Iterator[tuple[str, Question]]


class _Pair:
    def __init__(self, ours: Snapshot, theirs: Snapshot, names: tuple[str, str]) -> None:
        self.ours, self.theirs, self.names = ours, theirs, names
        self.whole = np.outer([-0.01, 1.01], ours.candidates.shape)

    def remarks(self) -> _Named:
        ours, theirs = self.ours.document, self.theirs.document
        if (theirs.draft.status == "ungradable") != (ours.draft.status == "ungradable"):
            status = "ungradable" if theirs.draft.status == "ungradable" else "open"
            words = ["gradable", "ungradable"][:: 1 if status == "ungradable" else -1]
            edit = Edit(SETTLE, status=status)
            yield "gradable", self._either("Can it be graded?", [], words, edit, box=self.whole)
        if ours.micrometres != theirs.micrometres:
            words = [
                f"{d.micrometres:g} µm" if d.micrometres else "unknown" for d in (ours, theirs)
            ]
            edit = Edit(SETTLE, micrometres=theirs.micrometres or 0)
            yield "size", self._either("What size is a pixel?", [], words, edit, box=self.whole)

    def landmarks(self) -> _Named:
        ours, theirs = self.ours.candidates.anatomy, self.theirs.candidates.anatomy
        if not (ours and theirs):
            return
        radius = (ours.disc or theirs.disc or (0, 0, 50 * ours.scale))[2]
        if theirs.disc and _apart(ours.disc, theirs.disc) > _SAME_DISC * radius:
            words = [f"{2 * d[2]:.0f} px wide" if d else "none" for d in (ours.disc, theirs.disc)]
            edit, ring = (
                replace(reshaping.with_disc(self.ours, theirs.disc), action=SETTLE),
                _ring(*theirs.disc),
            )
            box = _around(np.vstack([ring, _ring(*(ours.disc or theirs.disc))]), 2 * radius)
            yield "disc", self._either("Which disc is right?", [], words, edit, ring, box)
        if _apart(ours.fovea, theirs.fovea) > _SAME_FOVEA * radius:
            words = ["the cross" if ours.fovea else "none", "the ring" if theirs.fovea else "none"]
            edit = Edit(SETTLE, fovea=theirs.fovea, no_fovea=not theirs.fovea, reach=())
            mark = _ring(*theirs.fovea, radius / 4) if theirs.fovea else None
            yield "fovea", self._either("Where is the fovea?", [], words, edit, mark, self.whole)

    def trees(self) -> _Named:
        """Connected stretches of our candidates that the two draw differently."""
        ours, candidates, other = (
            self.ours,
            self.ours.candidates,
            as_our_states(self.ours, self.theirs),
        )
        states, kinds, ends = ours.reconstruction.states, candidates.kinds, candidates.ends
        mine, yours = undirected(states, kinds), undirected(other, kinds)
        differ = mine != yours
        settled = [
            k for k, edit in enumerate(ours.document.log) if edit.action.endswith("disagreement")
        ]
        differ &= ~np.isin(ours.draft.authors[:, 0], settled)
        differ[list(ours.draft.unsure)] = False
        edges = np.flatnonzero(differ)
        piece = groups(len(candidates.positions), *ends[edges].T)[ends[edges, 0]]
        area = np.bincount(piece, ours.trees.area[edges])
        for group in sorted(set(piece), key=lambda group: -area[group]):
            members = edges[piece == group]
            segments = members[~candidates.is_link[members]]
            text, words = "How do these vessels join?", ["this way", "that way"]
            if len(segments):
                longest = segments[ours.trees.length[segments].argmax()]
                names = ("no vessel", "artery", "vein") if kinds > 1 else ("no vessel", "vessel")
                text, words = "What is this?", [names[side[longest]] for side in (mine, yours)]
            keep = gestures.reaching(adopt(_KEEP.action, members, states, kinds))
            take = gestures.reaching(adopt(SETTLE, members, other, kinds), members)
            question = self._either(text, members, words, take)
            answers = [
                replace(question.answers[0], edit=keep, preview=states),
                replace(question.answers[1], preview=other),
            ]
            unsure = Edit("cannot tell", unsure=tuple(members.tolist()))
            name = f"edges {members[0]} to {members[-1]}"
            yield name, replace(question, answers=answers, cannot_tell=unsure)

    def drawn(self) -> _Named:
        """Vessels and joins that only they drew."""
        theirs, trees = self.theirs, self.theirs.trees
        for edge in only_theirs(self.ours, theirs).tolist():
            path = theirs.candidates.paths[edge][
                :: -1 if theirs.reconstruction.backward[edge] else 1
            ]
            make: Callable[[Snapshot], Edit]
            if theirs.candidates.is_link[edge]:
                branch = theirs.candidates.paths[trees.daughter[edge]]
                make = partial(grafts.join, on_branch=branch[len(branch) // 2], on_trunk=path[0])
                text, words = "Does the branch come from here?", ["no", "yes"]
            else:
                make = partial(_drawn_as, path, bool(theirs.reconstruction.vein[edge]))
                text, words = "Is this a vessel?", ["no", "yes"]
            box = _around(path, 80 * theirs.candidates.scale)
            edit = Deferred(SETTLE, make=make)
            yield f"their edge {edge}", self._either(text, [], words, edit, path, box)

    def widths(self) -> _Named:
        """Widths that either set by hand."""
        ours, theirs = self.ours, self.theirs
        if not ours.candidates.anatomy:
            return
        match, mine = nearest_segments(ours, theirs), edge_widths(ours.candidates)
        yours = edge_widths(theirs.candidates)[match]
        differ = _is_set_by_hand(ours) | _is_set_by_hand(theirs)[match]
        differ &= (match >= 0) & ours.trees.on & (np.abs(yours / mine - 1) > _SAME_WIDTH)
        stretch = np.where(_is_set_by_hand(theirs)[match], yours, -mine).round(2)
        for value in np.unique(stretch[differ]):
            edges = np.flatnonzero(differ & (stretch == value))
            longest = edges[ours.trees.length[edges].argmax()]
            words = [f"{side[longest]:.1f} px" for side in (mine, yours)]
            edit = Deferred(SETTLE, make=partial(_with_widths, edges, yours[edges]))
            yield f"width at {edges[0]}", self._either("How wide is this?", edges, words, edit)

    def sites(self) -> _Named:
        """The worksheet: which vessels count, their stretches and their walls."""
        mine, match = self.ours.draft.sites, nearest_segments(self.theirs, self.ours)
        yours = {
            int(match[edge]): replace(site, edge=int(match[edge]))
            for edge, site in self.theirs.draft.sites.items()
            if match[edge] >= 0
        }
        for edge in sorted(mine.keys() | yours.keys()):
            sites = [side.get(edge, Site(edge, "automatic")) for side in (mine, yours)]
            words = [_USES[s.use] + (f", {s.width[0]:.1f} px" if s.width else "") for s in sites]
            if words[0] != words[1]:
                edit = Edit(SETTLE, sites=(sites[1],))
                yield f"site {edge}", self._either("How does this count?", [edge], words, edit)

    def _either(
        self,
        text: str,
        edges: NDArray | list[int],
        words: list[str],
        take: Edit,
        line: NDArray | None = None,
        box: NDArray | None = None,
    ) -> Question:
        ours, theirs = (f"{name}: {word}" for name, word in zip(self.names, words, strict=True))
        answers = [Answer(ours, np.nan, _KEEP), Answer(theirs, np.nan, take, line=line)]
        return Question(text, np.array(edges, int), answers, Edit("cannot tell"), box)


def _apart(one: tuple | None, other: tuple | None) -> float:
    if one and other:
        return float(np.linalg.norm(np.subtract(one, other)))
    return np.inf if one or other else 0


def _ring(row: float, column: float, radius: float) -> NDArray:
    angles = np.linspace(0, 2 * np.pi, 49)
    return (row, column) + radius * np.column_stack([np.cos(angles), np.sin(angles)])


def _around(points: NDArray, margin: float) -> NDArray:
    return np.stack([points.min(axis=0) - margin, points.max(axis=0) + margin])


def _is_set_by_hand(snapshot: Snapshot) -> NDArray[np.bool_]:
    log = snapshot.document.log
    by_hand = [drawn.width for edit in log if edit.action == "set width" for drawn in edit.drawn]
    is_so = np.isclose(edge_widths(snapshot.candidates)[:, None], by_hand).any(axis=1)
    return is_so & ~snapshot.candidates.is_link


def _with_widths(edges: NDArray, widths: NDArray, snapshot: Snapshot) -> Edit:
    pairs = zip(edges.tolist(), widths.round(2).tolist(), strict=True)
    drawn = (with_one_width(record(snapshot.candidates, edge), width) for edge, width in pairs)
    return Edit(SETTLE, drawn=tuple(drawn), reach=())


def _drawn_as(path: NDArray, vein: bool, snapshot: Snapshot) -> Edit:
    # A little further at its start, where it stopped short of its trunk.
    back = path[0] - path[min(3, len(path) - 1)]
    start = path[0] + back / np.linalg.norm(back) * STUB * snapshot.candidates.scale
    return new_vessels.new_vessel(snapshot, SETTLE, np.vstack([start, path]), vein)

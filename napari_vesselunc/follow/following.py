"""The visits that a window holds beside its open photograph, and what a person does with them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, count
from pathlib import Path

from napari_vesselunc.editor.editor import Editor
from napari_vesselunc.errors import InputError
from napari_vesselunc.follow.api import write_changes
from napari_vesselunc.follow.lending import carry_from, renewal
from napari_vesselunc.follow.series import Visit
from napari_vesselunc.follow.viewing import Viewed, viewed
from napari_vesselunc.io.files import legible
from napari_vesselunc.opening import open_input
from napari_vesselunc.review.snapshot import Snapshot

TAB = "Visits"


@dataclass(frozen=True, eq=False)
class Entry:
    snapshot: Snapshot | None = None  # None for the open photograph
    pooled: bool = False  # with the one before


class Following:
    """They are compared only while their tab is open. `changed` is called on the owner's thread."""

    def __init__(self, editor: Editor, changed: Callable[[], None]) -> None:
        self.editor, self._changed = editor, changed
        self.entries: tuple[Entry, ...] = (Entry(),)
        self.chosen = 0
        self.viewed: Viewed | None = None
        self._opening = editor.view.opening
        self._renewing: Snapshot | None = None
        self._shown: tuple = ()
        editor.listen(self._refresh)

    @property
    def here(self) -> int:
        """The open photograph's place."""
        return next(k for k, entry in enumerate(self.entries) if not entry.snapshot)

    @property
    def other(self) -> int:
        """The visit that the open photograph is shown against."""
        if self.chosen != self.here:
            return self.chosen
        matching = self.viewed.matching if self.viewed else []
        return next((k for k in matching if k != self.here), self.here - 1) % len(self.entries)

    @property
    def measured(self) -> int:
        """The visit whose change from the first is shown."""
        return self.here if self.viewed and self.other == self.viewed.first else self.other

    @property
    def sittings(self) -> list[str]:
        begins = (int(not (k and entry.pooled)) for k, entry in enumerate(self.entries))
        return [f"Visit {number}" for number in accumulate(begins)]

    @property
    def sources(self) -> list[Snapshot]:
        """The other visits that show the open photograph's eye."""
        matching = self.viewed.matching if self.viewed else []
        return [snapshot for k in matching if (snapshot := self.entries[k].snapshot)]

    def add(self, *paths: Path) -> None:
        """Put photographs or reviews just before the open one, which is usually the latest."""
        editor, opening = self.editor, self.editor.view.opening
        settings = replace(editor.settings, micrometres=None, vessels=None)

        def read() -> list[Snapshot | str]:
            found: list[Snapshot | str] = []
            for path in paths:
                try:
                    found.append(open_input(path, settings, to_edit=True).snapshot)
                except InputError as error:
                    found.append(f"{legible(path.name)}: {error}.")
            return found

        def take(found: list[Snapshot | str]) -> None:
            if editor.view.opening != opening or not editor.snapshot:
                return
            entries, here, problems = list(self.entries), self.here, []
            held = [(e.snapshot or editor.snapshot).document.subject.fingerprint for e in entries]
            for new in found:
                if isinstance(new, str):
                    problems.append(new)
                elif (subject := new.document.subject).fingerprint in held:
                    problems.append(f"{subject.name}: this picture is in the list already.")
                else:
                    held.append(subject.fingerprint)
                    entries.insert(here, Entry(new))
                    here += 1
            self._arrange(entries, here)
            editor.say(" ".join(problems))

        editor.say("Tracing the other photographs…")
        editor.jobs.start(f"visits from {paths}", opening, read, take)

    def choose(self, place: int) -> None:
        self.chosen = place
        self._changed()

    def move(self, step: int) -> None:
        """Swap the chosen visit with a neighbour. Both leave their sittings."""
        entries, k = list(self.entries), min(self.chosen, self.chosen + step)
        entries[k : k + 2] = entries[k + 1], entries[k]
        entries[k : k + 3] = [replace(entry, pooled=False) for entry in entries[k : k + 3]]
        self._arrange(entries, self.chosen + step)

    def remove(self) -> None:
        entries, k = list(self.entries), self.chosen
        if not entries.pop(k).pooled and k < len(entries):
            entries[k] = replace(entries[k], pooled=False)
        self._arrange(entries, self.here - (k < self.here))

    def pool(self) -> None:
        """Put the chosen photograph into the sitting before it, or take it out again."""
        entries, k = list(self.entries), self.chosen
        entries[k] = replace(entries[k], pooled=not entries[k].pooled)
        self._arrange(entries, k)

    def carry(self) -> None:
        """Give the open review the evidence of the other visits."""
        editor, sources = self.editor, self.sources
        editor.edit(partial(carry_from, sources=sources))
        editor.say(
            "Pale vessels are carried, not confirmed.",
            ("Ask where the visits disagree", lambda: editor.show(tab="Review", asking=True)),
        )

    def renew(self) -> None:
        """Trace the open photograph with the present network, and carry its review onto that."""
        self._renewing = self.editor.snapshot
        self.editor.reopen(afresh=True)

    def save(self, folder: Path) -> None:
        """Write the tables and the report into a new folder within `folder`."""

        def write(visits: list[Visit]) -> str:
            places = (folder / (f"changes-{k}" if k > 1 else "changes") for k in count(1))
            try:
                write_changes(visits, place := next(p for p in places if not p.exists()))
            except OSError as error:
                raise InputError(f"the changes could not be written: {error.strerror}") from None
            return f"The changes are in {legible(place)}."

        if self.viewed:
            work = partial(write, self.viewed.series)
            self.editor.jobs.start("saving visits", folder, work, self.editor.say)

    def _arrange(self, entries: list[Entry], chosen: int) -> None:
        self.entries, self.chosen, self.viewed, self._shown = tuple(entries), chosen, None, ()
        self.editor.jobs.cancel("visits")
        self._refresh()

    def _refresh(self) -> None:
        editor, snapshot = self.editor, self.editor.snapshot
        if self._opening != editor.view.opening:  # it may be another patient's
            self._opening = editor.view.opening
            self._arrange([Entry()], 0)
            return
        if snapshot and (old := self._renewing):
            self._renewing = None
            if old.document.subject.fingerprint == snapshot.document.subject.fingerprint:
                editor.edit(partial(renewal, old=old))
        if snapshot and len(self.entries) > 1 and editor.view.tab == TAB and not editor.busy:
            tag = self.entries, len(snapshot.document.log)
            if not editor.jobs.has("visits", tag):
                snapshots = [entry.snapshot or snapshot for entry in self.entries]
                work = partial(viewed, snapshots, self.sittings, self.here)
                editor.jobs.start("visits", tag, work, self._take)
        if self._shown != (state := (editor.view.tab, snapshot is None)):
            self._shown = state
            self._changed()

    def _take(self, found: Viewed) -> None:
        self.viewed = found
        self._changed()

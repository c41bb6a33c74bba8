"""An editor whose threads are lists, so that a test chooses the order of everything."""

from concurrent.futures import Executor, Future

from napari_vesselunc.editor.editor import Editor
from napari_vesselunc.graph.edits import decide
from napari_vesselunc.settings import Settings


class Steps(Executor):
    def __init__(self):
        self.waiting = []

    def submit(self, work, *arguments):
        self.waiting.append((future := Future(), work, arguments))
        return future

    def run(self):
        """All that waits now."""
        batch, self.waiting = self.waiting, []
        for future, work, arguments in batch:
            future.set_result(work(*arguments))


class Stepped(Editor):
    def __init__(self, path=None, **settings):
        self.owner, self.writer, self.background = Steps(), Steps(), Steps()
        settings = Settings(**{"sampler": "none"} | settings)
        super().__init__(settings, self.owner.submit, self.writer, self.background)
        if path:
            self.open(path)
            self.write()

    def write(self):
        self.writer.run()
        self.owner.run()
        return self

    def finish(self):
        while self.writer.waiting or self.owner.waiting or self.background.waiting:
            self.write()
            if not self.writer.waiting:
                self.background.run()
        return self

    def reject(self, *edges):
        for edge in edges:
            self.edit(lambda _, edge=edge: decide("reject", [edge], present=False))
        return self.write()

    def take_offer(self):
        self.view.offer[1]()
        return self.write()

    @property
    def rejected(self):
        return (self.snapshot.draft.values[:, 0] == 0).nonzero()[0].tolist()

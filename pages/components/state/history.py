"""Undo and redo over immutable states."""

from dataclasses import dataclass

from pages.components.state.analysis_state import AnalysisState

MAX_STEPS = 200


@dataclass(frozen=True)
class Step:
    """`label` names a change, and `state` is the state on its other side."""

    label: str
    state: AnalysisState


@dataclass(frozen=True)
class History:
    """The last of `undo_steps` and of `redo_steps` are next to `state`."""

    state: AnalysisState
    undo_steps: tuple[Step, ...] = ()
    redo_steps: tuple[Step, ...] = ()

    def record_change(self, label: str, state: AnalysisState) -> History:
        if state == self.state:
            return self
        return History(state, (*self.undo_steps, Step(label, self.state))[-MAX_STEPS:])

    def undo_change(self) -> History:
        if not self.undo_steps:
            return self
        step = self.undo_steps[-1]
        return History(step.state, self.undo_steps[:-1], (*self.redo_steps, Step(step.label, self.state)))

    def redo_change(self) -> History:
        if not self.redo_steps:
            return self
        step = self.redo_steps[-1]
        return History(step.state, (*self.undo_steps, Step(step.label, self.state)), self.redo_steps[:-1])

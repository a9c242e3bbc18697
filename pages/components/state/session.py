"""One tab's objects on the server. Nothing is cached outside a session, so no visitor's data can reach another."""

import hashlib
import secrets
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import streamlit as st

import linreg_core as lr
from linreg_core.api import Progress, get_row_numbers
from pages.components.state.analysis_state import AnalysisState, Choices, FileReference
from pages.components.state.derived import Analysis, Dataset, LruCache, Selection
from pages.components.state.history import History
from pages.components.state.model import ResolvedModel, get_definitions, resolve_model
from pages.components.state.reading import Failure, draw_synthetic, read_example, read_file

MAX_UNUSED_FILE_BYTES = 20_000_000  # kept for undo; the browser has the larger files
MAX_CACHED_FITS, MAX_CACHED_FIT_ROWS = 12, 1_000_000


@dataclass(frozen=True)
class ReadRequest:
    """A file to read at the start of the next run. A new upload may inherit an earlier file's schema."""

    file: FileReference
    is_new_upload: bool = False


@dataclass
class Session:
    """`history` has the analysis. Every other field is derived from it, or concerns only the running page.

    token: a secret that only this tab has, by which the routes and a reloaded page find the session.
    origin: where the state came from. A new session either awaits the browser's, or starts with the default.
    files: contents by digest, the most recently used last.
    unavailable_digests: those that the browser was asked for and does not have.
    datasets_by_source: the latest of each source, as it was read.
    loaded_dataset: the one on the screen, which callbacks edit. Read it through `dataset`.
    pending_analysis: a saved analysis that waits for its data. `open_error` says why it is not open.
    """

    token: str = field(default_factory=secrets.token_urlsafe)
    origin: Literal["new", "awaited", "default", "restored", "forgotten"] = "new"
    history: History = field(default_factory=lambda: History(AnalysisState()))
    files: dict[str, bytes] = field(default_factory=dict)
    unavailable_digests: set[str] = field(default_factory=set)
    datasets_by_source: dict[str, Dataset] = field(default_factory=dict)
    loaded_dataset: Dataset | None = None
    analyses: LruCache = field(default_factory=LruCache)
    analysis: Analysis | None = None
    request: ReadRequest | None = None
    failure: Failure | None = None
    pending_analysis: lr.SavedAnalysis | None = None
    open_error: str = ""
    data_name: str = ""  # for the names of downloads
    download_tickets: dict[str, str] = field(default_factory=dict)  # the latest of each button
    widget_versions: Counter[str] = field(default_factory=Counter)
    encoded_state: tuple[AnalysisState | None, str] = (None, "")  # the latest state that was sent to the browser
    cache: LruCache = field(default_factory=LruCache)  # for results that belong to no data set

    @property
    def state(self) -> AnalysisState:
        return self.history.state

    @property
    def dataset(self) -> Dataset | None:
        """The data on the screen, with the computed columns of the current state."""
        if dataset := self.loaded_dataset:
            extended = dataset.with_computed_columns(get_definitions(self.state.get_choices(dataset.scope), dataset))
            if extended is not dataset and self.loaded_dataset is dataset:  # a preview runs in another thread
                self.loaded_dataset = extended
            return extended
        return None

    @property
    def current_dataset(self) -> Dataset:
        dataset = self.dataset
        assert dataset
        return dataset

    @property
    def choices(self) -> Choices:
        return self.state.get_choices(self.current_dataset.scope)

    @property
    def model(self) -> ResolvedModel:
        return resolve_model(self.choices, self.current_dataset)

    @property
    def excluded_rows(self) -> tuple[int, ...]:
        """The exclusions of the current data, less the rows that its reading has left out already."""
        dataset = self.current_dataset
        if not (rows := self.choices.exclusions.get(dataset.origin, ())):
            return ()
        return dataset.cache.get_or_compute(
            ("exclusions", rows), lambda: tuple(np.intersect1d(rows, get_row_numbers(dataset.table.frame)).tolist())
        )

    @property
    def required_files(self) -> list[FileReference]:
        """The files that the current analysis reads."""
        state = self.state
        scope = state.upload_scope if state.source == "upload" else self.dataset.scope if self.dataset else ""
        files = (state.upload if state.source == "upload" else None, state.get_choices(scope).new_rows)
        return [file for file in files if file]

    def update_state(self, label: str, state: AnalysisState) -> None:
        """Make `state` the current one, as an undo step named `label`."""
        self.history = self.history.record_change(label, state)

    def add_file(self, name: str, content: bytes) -> FileReference:
        digest = hashlib.sha256(content).hexdigest()
        self.files[digest] = self.files.pop(digest, content)
        self.unavailable_digests.discard(digest)
        return FileReference(name, digest, len(content))

    def release_unused_files(self) -> None:
        """Keep the files in use, and the latest of the others up to `MAX_UNUSED_FILE_BYTES`."""
        pending = (self.state.upload, self.failure and self.failure.file, self.request and self.request.file)
        used = {file.digest for file in (*self.required_files, *pending) if file}
        unused_size = 0
        for digest in reversed([digest for digest in self.files if digest not in used]):
            unused_size += len(self.files[digest])
            if unused_size > MAX_UNUSED_FILE_BYTES:
                del self.files[digest]
        if not self.state.upload:
            self.datasets_by_source.pop("upload", None)

    def load_dataset(self, progress: Progress | None = None) -> Dataset | None:
        """Make the state's data the current data set. Return None if the content of its file is not on the server."""
        state = self.state
        dataset = self.datasets_by_source.get(state.source)
        if state.source == "synthetic":
            if not dataset or dataset.truth != state.simulator.truth:
                dataset = draw_synthetic(state.simulator.truth)
        elif state.source == "example":
            if not dataset or dataset.file != state.get_example_file(state.example):
                dataset = read_example(state.get_example_file(state.example))
        elif state.upload and (not dataset or dataset.file != state.upload):
            content = self.files.get(state.upload.digest)
            dataset = None if content is None else read_file(state.upload, content, progress)
        self.set_dataset(dataset)
        return self.dataset

    def set_dataset(self, dataset: Dataset | None) -> None:
        """`dataset` is as it was read, with no computed columns."""
        if dataset is (self.loaded_dataset and self.loaded_dataset.as_read):
            return
        self.loaded_dataset, self.analysis = dataset, None
        row_count = len(dataset.table.frame) if dataset else 0
        self.analyses = LruCache(int(np.clip(MAX_CACHED_FIT_ROWS // (row_count + 1), 1, MAX_CACHED_FITS)))
        if dataset:
            self.datasets_by_source[self.state.source] = dataset

    def fit_model(self) -> Analysis:
        """Fit the model in force to the current data set, unless it is among the recent fits. Raises ModelError."""
        dataset, spec = self.current_dataset, self.model.to_spec(self.excluded_rows)
        analysis = self.analyses.get_or_compute(spec, lambda: Analysis(dataset, lr.fit_spec(dataset.table.frame, spec)))
        if analysis.dataset is not dataset:  # the computed columns were changed, and changed back
            analysis = self.analyses[spec] = replace(analysis, dataset=dataset)
        self.analysis = analysis
        return analysis

    def copy_from(self, earlier: Session) -> None:
        """Take the work of the session before a reload. Nothing mutable is shared, since a duplicated tab keeps it."""
        self.history, self.files = earlier.history, dict(earlier.files)
        self.failure, self.pending_analysis = earlier.failure, earlier.pending_analysis
        self.datasets_by_source = {
            source: replace(dataset, cache=LruCache(), selection=Selection())
            for source, dataset in earlier.datasets_by_source.items()
        }


def get_session() -> Session:
    if "session" not in st.session_state:
        st.session_state["session"] = Session()
    session: Session = st.session_state["session"]
    return session

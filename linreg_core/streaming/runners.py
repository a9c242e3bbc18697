"""Where each part's work is done: in this process, or on a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

lazy from distributed import Client

from linreg_core.data.read import Progress
from linreg_core.errors import LinregError
from linreg_core.formatting import quote_text

POLL_SECONDS = 30


@dataclass
class Runner:
    client: Any = None
    progress: Progress | None = None
    pass_count: int = 0

    def map[Part, Result](self, compute: Callable[[Part], Result], chunks: Sequence[Part]) -> Iterator[Result]:
        """Yield the results in the order of `chunks`, so that no digit depends on which worker is faster."""
        self.pass_count += 1
        results = self._map_on_cluster(compute, chunks) if self.client else map(compute, chunks)
        for index in range(len(chunks)):
            if self.progress:
                self.progress(index / len(chunks), f"Pass {self.pass_count} over the rows")
            yield next(results)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle as an empty runner: a function that is sent to a worker may refer to this one, but never calls it."""
        return Runner, ()

    def _map_on_cluster[Part, Result](
        self, compute: Callable[[Part], Result], chunks: Sequence[Part]
    ) -> Iterator[Result]:
        """Dask reassigns the parts of a worker that stops."""
        futures = self.client.map(lambda chunk: compute(chunk), chunks, pure=False, key="linreg")[::-1]
        while futures:
            try:
                yield self._wait_for_result(futures.pop())
            except LinregError:
                raise
            except Exception as error:
                raise LinregError(
                    f"The cluster failed ({type(error).__name__}: {str(error)[:200]}). "
                    "Each worker needs the same Linreg, and the files at the same paths."
                ) from error

    def _wait_for_result(self, future: Any) -> Any:
        while True:
            try:
                return future.result(POLL_SECONDS)
            except TimeoutError:
                if not self.client.nthreads():
                    raise LinregError("The cluster has no worker. Start one, and run this again.") from None


@contextmanager
def open_runner(scheduler: str | None, progress: Progress | None) -> Iterator[Runner]:
    if scheduler is None:
        yield Runner(None, progress)
        return
    try:
        client = Client(scheduler, timeout=10, set_as_default=False)  # type: ignore[no-untyped-call]
    except ImportError as error:
        raise LinregError('A scheduler needs Dask. Install Linreg with its extra: pip install ".[dask]".') from error
    except (OSError, ValueError) as error:
        raise LinregError(f"No Dask scheduler answers at {quote_text(scheduler)}. Check its address.") from error
    with client:
        yield Runner(client, progress)

import pytest

import linreg_core as lr
from linreg_core.streaming import chunks, stream


@pytest.fixture(scope="session")
def fit_streamed():
    """`fit_files`, with every file treated as large and split into blocks of `block_bytes`."""

    def fit_files(*arguments, block_bytes=2_000, **keywords):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(stream, "is_large", lambda size: True)
            patch.setattr(chunks, "BLOCK_BYTES", block_bytes)
            fit = lr.fit_files(*arguments, **keywords)
        assert isinstance(fit, lr.StreamedFit)
        return fit

    return fit_files

"""Machine code on disk is not used once any source that went into it has changed."""

import ast
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest

from cachecast.core import compiled

PACKAGE = Path(compiled.__file__).parents[1]
KERNEL_FILES = sorted(
    str(path.relative_to(PACKAGE))
    for path in PACKAGE.rglob("*.py")
    if "\n@kernel\n" in path.read_text("utf-8")
)


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    """A copy of the source, which may be edited."""
    copy = tmp_path_factory.mktemp("source") / "cachecast"
    return shutil.copytree(PACKAGE, copy, ignore=shutil.ignore_patterns("__pycache__"))


def home(package, dotted):
    """Returns the file of a module, or of the module that holds a name."""
    path = package.parent.joinpath(*dotted.split("."))
    candidates = [path.with_suffix(".py"), path / "__init__.py"]
    candidates += [path.parent.with_suffix(".py"), path.parent / "__init__.py"]
    return next(candidate for candidate in candidates if candidate.is_file())


def sources(package, file):
    """Returns the file and all that it imports, as Python's own parser finds them."""
    found, waiting = {file}, [file]
    while waiting:
        for node in ast.parse(waiting.pop().read_bytes()).body:
            names = []
            if isinstance(node, ast.Import):
                names = [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                assert not node.level, "a fingerprint follows no relative import"
                names = [f"{node.module}.{alias.name}" for alias in node.names]
            new = {home(package, name) for name in names if name.startswith("cachecast.")} - found
            found |= new
            waiting += new
    return found


@pytest.mark.parametrize("name", KERNEL_FILES)
def test_a_fingerprint_changes_with_every_file_that_a_kernel_imports(package, name, monkeypatch):
    def fingerprint():
        compiled._checksum_and_imports.cache_clear()
        return compiled._fingerprint(package / name)

    monkeypatch.setattr(compiled, "_PACKAGE", package)
    before = fingerprint()
    for source in sources(package, package / name):
        text = source.read_bytes()
        source.write_bytes(text + b"EDITED = 1\n")
        after = fingerprint()
        source.write_bytes(text)
        assert after != before, source
    (package / "api.py").write_text("# No kernel imports this.\n")
    assert fingerprint() == before


PROBE = """\
from cachecast.core.compiled import kernel
from cachecast.core.figure import FIGURE


@kernel
def figure():
    return FIGURE


print(figure(), sum(figure.stats.cache_hits.values()))
"""


def test_a_kernel_is_reused_until_a_constant_in_another_file_changes(package, tmp_path):
    (package / "probe.py").write_text(PROBE)
    environment = os.environ | {"PYTHONPATH": str(package.parent), "NUMBA_CACHE_DIR": str(tmp_path)}

    def figure_and_cache_hits(figure):
        (package / "core/figure.py").write_text(f"FIGURE = {figure}\n")
        words = [sys.executable, "-B", "-c", "import cachecast.probe"]
        return tuple(map(int, subprocess.check_output(words, env=environment).split()))

    assert list(map(figure_and_cache_hits, [1, 1, 2])) == [(1, 0), (1, 1), (2, 0)]


def test_an_index_from_the_end_is_out_of_bounds_unless_it_is_a_constant():
    options = compiled._OPTIONS | {"boundscheck": True}
    at = numba.njit(**options)(lambda numbers, index: numbers[index] + numbers[-1])
    assert at(np.array([1, 20, 300]), 1) == 320
    with pytest.raises(IndexError):
        at(np.array([1, 20, 300]), -1)

"""Runs the examples on a page of the manual.

A `text` block straight after an example is what it must print, and a picture straight after those
is the figure that it draws. `python tests/support/pages.py` draws those pictures again.
"""

import contextlib
import doctest
import io
import os
import re
import tempfile
from types import SimpleNamespace

import matplotlib.pyplot as plt
from helpers import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLE = re.compile(
    r"```(?P<language>python|pycon)\n(?P<code>.*?)```\n"
    r"(\n```text\n(?P<output>.*?)```\n)?"
    r"(\n!\[[^]]*\]\(images/(?P<picture>[^)]+)\))?",
    re.DOTALL,
)
STYLE = {
    "figure.figsize": (7, 3.2),
    "figure.constrained_layout.use": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


def run_script(example, page, names):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(compile(example["code"], page.name, "exec"), names)
    if example["output"] is not None:  # libraries pad their tables differently by version
        assert printed.getvalue().split() == example["output"].split(), printed.getvalue()


def run_session(example, page, names):
    session = doctest.DocTestParser().get_doctest(example["code"], names, page.name, str(page), 0)
    outcome = doctest.DocTestRunner(verbose=False).run(session, clear_globs=False)
    assert outcome.failed == 0
    names.update(session.globs)


def run_blocks(page, pictures=None):
    """Returns the names that the examples set. Their figures go in the folder `pictures`."""
    names = {"__name__": "__main__"}
    for example in EXAMPLE.finditer(page.read_text("utf-8")):
        run = run_script if example["language"] == "python" else run_session
        with plt.rc_context(STYLE):
            run(example, page, names)
        if pictures and example["picture"]:
            assert plt.get_fignums(), f"no figure for {example['picture']}"
            plt.savefig(pictures / example["picture"])
        plt.close("all")
    return SimpleNamespace(**names)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)  # for the examples that write files
        for page in PAGES:
            run_blocks(page, ROOT / "docs/images")

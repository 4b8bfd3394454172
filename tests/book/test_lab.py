"""The class lab: the student's notebook gives nothing away, and the solved one bears out its answers."""

import contextlib
import io
import warnings
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

from book._tools import blanks
from book._tools.running import code_cells

ROOT = Path(__file__).parents[2]
# A likely slip in each task, as a change to its solution.
SLIPS = [
    ("np.sort(np.linalg.norm(points - points[row], axis=1))", "np.linalg.norm(points - points[row], axis=1)"),
    ("np.log(radii[ranks]), np.log(ranks)", "np.log(ranks), np.log(radii[ranks])"),
    ("np.log(radii[ranks]), np.log(ranks)", "np.log(radii[1:]), np.log(np.arange(1, len(radii)))"),
    ("rise / run", "run / rise"),
    ("equal_var=False", "equal_var=True"),
    ("j + W : j + 2 * W]", "j + W : j + 2 * W + 1]"),
    ("np.maximum.accumulate(products)", "products"),
    ("adjusted[order] =", "adjusted[:] ="),
    ("ids[:, 1:101]", "ids[:, :100]"),
]


@pytest.fixture(scope="module")
def versions():
    with contextlib.chdir(ROOT):
        return blanks.version(solved=False), blanks.version(solved=True)


def test_the_students_notebook_has_a_blank_for_each_task_and_question(versions):
    student, solved = ("\n".join(cell.source for cell in notebook.cells) for notebook in versions)
    assert student.count("raise NotImplementedError") == student.count("**Task ") == 6
    assert student.count("Your answer") == student.count("**Question ") == solved.count("{admonition} Answer") == 9
    assert "NotImplementedError" not in solved and "# answer" not in student + solved
    assert all(right in solved and right not in student for right, _ in SLIPS)


@pytest.fixture(scope="module")
def ran(versions, gpt2):
    """The solved lab's variables, and what it printed."""
    variables = {}
    with pytest.MonkeyPatch.context() as patch, contextlib.redirect_stdout(printed := io.StringIO()):
        patch.setattr(plt, "show", lambda: plt.close("all"))
        with warnings.catch_warnings(record=True) as warned:
            warnings.simplefilter("always")
            for cell in code_cells(versions[1]):
                exec(cell.source, variables)
    assert not [warning for warning in warned if "hubs" in str(warning.message)]  # students are to find them
    return variables, printed.getvalue()


@pytest.mark.slow
def test_the_solved_lab_finds_what_its_answers_say(ran):
    found, printed = ran
    assert "68 of 111,313 strata reject" in printed and 8e-6 < found["first"] <= 9e-6
    assert found["holm"](found["np"].array([0.04, 0.001, 0.03, 0.6])) == pytest.approx([0.09, 0.004, 0.09, 0.6])
    assert 0.05 < (found["p_sphere"] < 1).mean() < 0.1 and found["holm"](found["p_sphere"]).min() < 0.001
    assert (found["p_gpt2"] < 1).mean() > 0.5
    assert found["share"][found["near"].ids[found["token"], 25:75]].mean() > 0.8  # the plateau is made of hubs
    assert found["outcomes"]["64 hubs"] < 5 and abs(found["outcomes"]["random tokens"] - 68) < 5


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore:.*hubs")
@pytest.mark.parametrize(("right", "wrong"), SLIPS)
def test_the_check_after_a_task_catches_its_likely_slip(versions, ran, right, wrong):
    sources = [cell.source for cell in code_cells(versions[1])]
    (task,) = (at for at, source in enumerate(sources) if right in source)
    variables = dict(ran[0])
    exec(sources[task].replace(right, wrong), variables)
    with pytest.raises(AssertionError, match="Not yet"):
        exec(sources[task + 1], variables)

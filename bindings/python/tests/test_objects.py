"""Machine code as a source."""

import pickle
import shutil
from pathlib import Path

import ipujit
import numpy as np
import pytest

SAMPLES = Path(__file__).parents[3] / "frontend/tests/samples"


def test_a_graph_program_and_its_classes_survive_a_pickle(tmp_path):
    path = Path(shutil.copy(SAMPLES / "scale.gp", tmp_path))
    programs = [ipujit.load(path), ipujit.assemble(path.read_bytes())]
    path.unlink()
    for program in programs:
        scale = pickle.loads(pickle.dumps(program))["Scale"]
        assert scale(np.float32([1, 2]), 2.5).tolist() == [2.5, 5]


def test_a_class_that_is_in_doubt_is_asked_for(folder):
    with pytest.raises(ipujit.SourceError, match=r"in doubt.*give its source as `vertex`"):
        ipujit.load(SAMPLES / "newer.gp")["Scale"](np.float32([1]), 2)
    scale = ipujit.load(SAMPLES / "newer.gp", vertex=folder / "scale.cpp")["Scale"]
    assert scale(np.float32([1, 2]), 2).tolist() == [2, 4]

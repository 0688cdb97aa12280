"""Pickles that the release with format 2 wrote, and the outputs that it computed from them."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

FIXTURES = Path(__file__).parent / "fixtures"
EXPECTED = json.loads((FIXTURES / "expected-v2.json").read_text())


@pytest.mark.parametrize("name", EXPECTED)
def test_a_format_2_pickle_predicts_and_resumes(name):
    estimator = pickle.loads((FIXTURES / f"{name}-v2.pickle").read_bytes())
    x = pd.DataFrame(EXPECTED[name]["rows"])
    y = x.pop("y")
    for copy in [estimator, pickle.loads(pickle.dumps(estimator))]:
        output = copy.transform(x) if name.startswith("pca") else copy.predict(x)
        np.testing.assert_allclose(output, EXPECTED[name]["output"], atol=1e-9)
    if not name.endswith("fit"):
        row_count = estimator.n_samples_seen_
        assert estimator.partial_fit(x, y).n_samples_seen_ == row_count + len(x)

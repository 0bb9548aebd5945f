import csv
import io

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from softvox.io.delimited import as_text, delimited_bytes, six_decimals


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.lists(st.lists(st.text('a,\t"\n= ', max_size=2), min_size=1, max_size=3), min_size=1, max_size=3),
    st.sampled_from(",\t"),
)
def test_rows_are_written_as_the_csv_module_would(rows, delimiter):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows(map(as_text, row) for row in rows)
    assert delimited_bytes(rows[0], rows[1:], delimiter).decode() == text.getvalue()


def test_shares_are_written_as_python_formats_them():
    shares = np.r_[0, 1, 0.9999996, 1e-9, np.random.default_rng(0).random(200)]
    assert six_decimals(shares).tolist() == [f"{share:.6f}" for share in shares]

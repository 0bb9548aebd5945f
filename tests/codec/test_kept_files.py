"""Files made from generated data, which every release must open. Never write them again: add new ones."""

import hashlib
from pathlib import Path

import numpy as np
import pytest
import svx_reference
from codec_phantoms import blob

from softvox.codec import compress
from softvox.codec.content import decode_content
from softvox.codec.predictive import logistic
from softvox.codec.predictive.version1 import distribution

KEPT = Path(__file__).parent / "kept"
DIGESTS = {
    "v1-blocks4-picture": "ea6d076cadcbeffa",
    "v1-blocks8-nifti": "ee6d35e0ff38cdde",
    "v1-deflated-complex": "6d5228ad33dc13f7",
    "v1-deflated-planes": "d66f1f093e0a8dff",
    "v1-float32-nan": "cb22d7b596c13660",
    "v1-nifti-int16": "eeaee15de5623f11",
    "v1-nifti2-big-endian-error2": "aea68cb72600540a",
    "v1-series-in-chunks": "fd6b5bd620e26173",
    "v1-sparse-uint16": "e41546ca1ed19eb7",
    "v2-nifti-int16": "eeaee15de5623f11",
    "v2-float32-nan": "cb22d7b596c13660",
    "v2-sparse-uint16": "e41546ca1ed19eb7",
    "v2-series-in-chunks": "04b3d0ca29391e70",  # four small ones, by the model and deflated
}


@pytest.mark.parametrize("name", DIGESTS)
def test_a_kept_file_opens_and_the_specification_agrees(name):
    data = (KEPT / f"{name}.svx").read_bytes()
    content = b"".join(decode_content(data).parts())
    assert hashlib.sha256(content).hexdigest().startswith(DIGESTS[name])
    assert svx_reference.decode(data) == content


def test_a_kept_file_of_two_full_sized_chunks_opens():
    """The specification's decoder would take a minute."""
    content = b"".join(decode_content((KEPT / "v2-volume-in-halves.svx").read_bytes()).parts())
    assert hashlib.sha256(content).hexdigest().startswith("c200019c37bbfbdc")


def test_todays_encoder_follows_the_specification():
    array = blob((22, 20, 10)).astype(">i4")
    array[8:12, 10, 5] = -(2**31), 2**31 - 1, -1, 0
    assert svx_reference.decode(compress(array)) == array.tobytes("F")


def test_the_tables_are_those_of_the_specification():
    np.testing.assert_array_equal(logistic._LOGISTIC, list(svx_reference.S.values()))
    np.testing.assert_array_equal(distribution._GROWTH, list(svx_reference.G.values()))
    assert (svx_reference.S[1], svx_reference.G[-1]) == (8642808, 15790320)

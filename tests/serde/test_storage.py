import io
import os

import numpy as np
import pytest

from onnxc import OnnxcError
from onnxc.serde.atomic import write_atomically, write_chunks
from onnxc.serde.storage import CHUNK, DataFile, FileRange

DATA = np.random.default_rng(0).bytes(3 * CHUNK)
EXPECTED = b"head" + DATA[7 : 7 + 2 * CHUNK] + b"between" + DATA[:100] + DATA[-CHUNK:] + b"tail"


@pytest.fixture
def chunks(write):
    file = DataFile(write("data", DATA))
    ranges = FileRange(file, 7, 2 * CHUNK), FileRange(file, 0, 100), FileRange(file, 2 * CHUNK, CHUNK)
    return [b"head", ranges[0], b"between", *ranges[1:], b"tail"]


def test_ranges_keep_their_places_among_buffered_bytes(chunks, tmp_path):
    write_atomically(tmp_path / "out", chunks)
    write_chunks(memory := io.BytesIO(), chunks)
    assert (tmp_path / "out").read_bytes() == memory.getvalue() == EXPECTED


def test_a_copy_that_the_kernel_gives_up_halfway_is_finished(chunks, tmp_path, monkeypatch):
    def partly(source, target, count, offset):
        if count < CHUNK:
            raise OSError("not across these file systems")
        return os.write(target, os.pread(source, CHUNK - 1, offset))

    monkeypatch.setattr(os, "copy_file_range", partly, raising=False)
    write_atomically(tmp_path / "out", chunks)
    assert (tmp_path / "out").read_bytes() == EXPECTED


def test_a_piece_past_the_end_of_the_file_is_an_error(write):
    beyond = FileRange(DataFile(write("data", DATA)), len(DATA) - 8, 16)
    assert beyond.read_pieces([0, 4], 4) == DATA[-8:]
    with pytest.raises(OnnxcError, match="changed"):
        beyond.read_pieces([0, 6], 4)

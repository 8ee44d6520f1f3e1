import errno
import os
import threading
from pathlib import Path

import pytest

from facewire.cli.common.files import STANDARD, open_input, open_output, output_paths, write_file, write_live


def face_name(path):
    return f"{path.stem}.face"


def test_outputs_go_beside_the_input_into_a_folder_or_to_a_file(tmp_path):
    photo = Path("photos/a.b.jpg")
    assert output_paths([photo], None, face_name) == [Path("photos/a.b.face")]
    assert output_paths([photo], tmp_path, face_name) == [tmp_path / "a.b.face"]
    assert output_paths([photo], Path("x.bin"), face_name) == [Path("x.bin")]
    assert output_paths([STANDARD], None, face_name) == output_paths([STANDARD], STANDARD, face_name) == [STANDARD]


@pytest.mark.parametrize(
    ("inputs", "output", "message"),
    [
        (["a.jpg", "A.png"], None, "a.jpg and A.png would both be written to A.face"),
        (["x/a.jpg", "y/a.jpg"], ".", "would both be written to a.face"),
        (["a.jpg", "b.jpg"], "missing", "with 2 inputs, -o must be an existing folder"),
        (["a.jpg"], "./a.jpg", "a.jpg is an input"),
        (["-"], ".", "standard input has no name"),
    ],
)
def test_clashes_are_refused(inputs, output, message):
    with pytest.raises(ValueError, match=message):
        output_paths([Path(name) for name in inputs], output and Path(output), face_name)


def test_nothing_is_replaced_without_force(tmp_path):
    write_file(tmp_path / "a", b"old", force=False)
    with pytest.raises(FileExistsError, match="a exists; -f replaces it"):
        write_file(tmp_path / "a", b"new", force=False)
    assert (tmp_path / "a").read_bytes() == b"old"
    (tmp_path / "a").chmod(0o600)
    mode = (tmp_path / "a").stat().st_mode
    write_file(tmp_path / "a", b"new", force=True)
    assert ((tmp_path / "a").read_bytes(), (tmp_path / "a").stat().st_mode) == (b"new", mode)


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")])
def test_a_failed_write_leaves_the_old_file_and_no_other(tmp_path, fault):
    (tmp_path / "a").write_bytes(b"old")
    with pytest.raises(type(fault)), open_output(tmp_path / "a", force=True) as file:
        file.write(b"half")
        raise fault
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_a_file_that_appears_meanwhile_is_kept(tmp_path):
    with pytest.raises(FileExistsError), open_output(tmp_path / "a", force=False):
        (tmp_path / "a").write_bytes(b"theirs")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"theirs"]


def test_live_chunks_are_on_disk_as_they_come(tmp_path):
    def chunks():
        assert not (tmp_path / "a").exists()
        for count in (1, 2, 3):
            yield b"x"
            assert (tmp_path / "a").read_bytes() == b"x" * count

    write_live(tmp_path / "a", chunks(), force=False)
    assert (tmp_path / "a").read_bytes() == b"xxx"


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_named_pipe_is_written_in_place_and_can_be_peeked(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    drip = (bytes([number]) for number in range(40))
    writer = threading.Thread(target=write_live, args=(tmp_path / "pipe", drip, False))
    writer.start()
    with open_input(tmp_path / "pipe") as stream:
        assert stream.peek()[:16] == bytes(range(16))
        assert stream.read() == bytes(range(40))
    writer.join()
    assert (tmp_path / "pipe").is_fifo()

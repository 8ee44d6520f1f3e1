import io
import struct
import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import savemat

from facewire.models.classical.annotations import parse_annotation, pts_text, read_annotation, read_landmarks

POINTS = np.array([[20.0, 25], [150, 30], [100, 87.5]])
PICTURE = (100, 200, 3)
ASF = "# points\n3\n\n0 4 0.1 0.25 0 0 1\n0 4 0.75 0.3 1 0 2\n0 4 0.5 0.875 2 1 2\n\n# host image\nC:\\faces\\ann.bmp\n"
PTS = "version: 1\nn_points:  3\n{\n20 25\n150.0 30\n1e2 87.5\n}\n"
SAVED_AS = {
    "plain": str.encode,
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "latin-1 comment": lambda text: f"# Søren\n{text}".encode("latin-1"),
    "tabs": lambda text: text.replace(" ", " \t").encode(),
    "blank lines and comments": lambda text: text.replace("\n", " # note\n\n  ").encode(),
    "decimal commas": lambda text: text.replace(".", ",").encode(),
    "no last newline": lambda text: text.rstrip().encode(),
}
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)


def mat(compressed=False, **variables):
    file = io.BytesIO()
    savemat(file, variables, do_compression=compressed)
    return file.getvalue()


@pytest.mark.parametrize("form", SAVED_AS)
@pytest.mark.parametrize(("name", "text"), [("a.asf", ASF), ("a.PTS", PTS)], ids=["asf", "pts"])
def test_files_as_people_save_them(tmp_path, name, text, form):
    (tmp_path / name).write_bytes(SAVED_AS[form](text))
    assert read_landmarks(tmp_path / name, PICTURE) == pytest.approx(POINTS)


def test_asf_names_its_host_and_may_carry_user_fields():
    annotation = parse_annotation(ASF.replace(" 2\n", " 2 0.0 0.0 0.0\n").encode(), ".asf")
    assert (annotation.host, annotation.lines) == ("ann.bmp", (4, 5, 6))


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("values", [POINTS.reshape(-1, 1), POINTS.reshape(1, -1), POINTS, POINTS.T.astype("f4")])
def test_mat_as_a_vector_or_a_matrix(values, compressed):
    data = mat(compressed, who="ann", pts=values, pose=np.uint8(3))
    assert parse_annotation(data, ".mat").points == pytest.approx(POINTS)


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.asf", "", "the file holds no landmarks"),
        ("a.asf", ASF.replace("\n3\n", "\nthree\n"), "line 2: expected the number of points, 3 to 1000, found 'three'"),
        ("a.asf", ASF.replace("\n3\n", "\n4\n"), "line 9: expected path, type, x, y and three point numbers"),
        ("a.asf", ASF.replace("0.75", "nan"), "line 5: expected path, type, x, y"),
        ("a.asf", ASF[: ASF.index("0 4 0.5")], "line 5: the file ends after 2 of its 3 points"),
        ("a.asf", ASF.replace("# host image", "0 4 0.5 0.5 3 2 3"), "line 8: only the picture's name may follow"),
        ("a.asf", ASF.replace("0.75", "150"), "line 5: the point lies far outside the 200x100 picture"),
        ("a.pts", PTS.replace(" 3\n", " 4\n"), "line 7: found 3 points where n_points says 4"),
        ("a.pts", PTS.replace("20 25", "20,25"), "line 4: expected x and y, parted by spaces or tabs, found '20,25'"),
        ("a.pts", PTS.replace("}", ""), "line 6: expected the file to end with '}'"),
        ("a.pts", "20 25\n", "line 1: expected 'version: 1', 'n_points: N' or '{', found '20 25'"),
        ("a.pts", pts_text(POINTS / 200), "the points lie on one line or within a pixel or two"),
        ("a.pts", " " * (2**20 + 1), "over 1 MiB"),
        ("a.txt", PTS, "a landmark file's name must end in .asf, .pts or .mat"),
        ("a.mat", PTS, "not a MAT-file of version 5 to 7"),
        ("a.mat", mat(pts=POINTS)[:-9], "the MAT-file is damaged"),
        ("a.mat", mat(x=POINTS, y=POINTS), "the MAT-file holds no numeric variable named 'pts'"),
        ("a.mat", mat(pts=np.arange(7.0)), "expected x and y of 3 to 1000 points, found 7 numbers"),
        ("a.mat", mat(pts=POINTS * [[1], [np.nan], [1]]), "point 2: not a finite number"),
    ],
    ids=lambda value: "" if len(value) > 5 else value,
)
def test_a_bad_file_is_named_with_its_line(tmp_path, name, data, message):
    path = tmp_path / name
    path.write_bytes(data if isinstance(data, bytes) else data.encode())
    with pytest.raises(ValueError) as raised:
        read_landmarks(path, PICTURE)
    assert str(raised.value).startswith(f"{path}: {message}")


def test_a_mat_file_that_inflates_without_end_is_refused(tmp_path):
    bomb = zlib.compress(bytes(1 << 25))
    (tmp_path / "a.mat").write_bytes(mat()[:128] + struct.pack("<II", 15, len(bomb)) + bomb)
    with pytest.raises(ValueError, match="holds more than plain landmarks"):
        read_annotation(tmp_path / "a.mat")


@seeded
@given(st.lists(st.tuples(st.floats(-1e4, 1e4), st.floats(-1e4, 1e4)), min_size=3, max_size=40))
def test_written_points_read_back(points):
    text = pts_text(np.array(points))
    assert parse_annotation(text.encode(), ".pts").points == pytest.approx(np.array(points), abs=1e-3)


@pytest.mark.parametrize(
    ("suffix", "good"),
    [(".asf", ASF.encode()), (".pts", PTS.encode()), (".mat", mat(pts=POINTS)), (".mat", mat(True, pts=POINTS))],
    ids=["asf", "pts", "mat", "compressed mat"],
)
@seeded
@given(back=st.integers(0, 110), cut=st.integers(0, 4), inserted=st.binary(max_size=4))
def test_damage_gives_points_or_one_line(suffix, good, back, cut, inserted):
    at = max(len(good) - back, 0)
    try:
        points = parse_annotation(good[:at] + inserted + good[at + cut :], suffix).points
    except ValueError as error:
        assert type(error) is ValueError and str(error).isprintable()
    else:
        assert points.shape[1] == 2 and np.isfinite(points).all()

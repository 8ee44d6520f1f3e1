from fuzz import codec_targets
from hypothesis import given, settings
from hypothesis import strategies as st


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(st.binary(max_size=300))
def test_any_bytes_are_a_stream_or_an_error(data):
    codec_targets.streams(data)


@settings(derandomize=True, database=None, deadline=None, max_examples=100)
@given(st.binary(min_size=4, max_size=40))
def test_any_model_file_works_or_is_refused(data):
    codec_targets.models(data)


@settings(derandomize=True, database=None, deadline=None, max_examples=25)
@given(st.lists(st.binary(min_size=1, max_size=60), min_size=1, max_size=4))
def test_any_base_and_parts_are_a_picture_or_an_error(parts):
    codec_targets.likenesses(b"\xa5".join(parts))

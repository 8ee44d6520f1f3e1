"""A photo with a name, from one command through a mesh to an unattended receiver."""

import json

import pytest
from mesh_nodes import meshcore_mesh, meshtastic_mesh


@pytest.mark.parametrize(("way", "mesh"), [("--meshtastic", meshtastic_mesh), ("--meshcore", meshcore_mesh)])
def test_a_photo_crosses_in_one_packet_and_is_acknowledged(run, start, tmp_path, portrait_path, way, mesh):
    with mesh("Ann", "Bob") as (ann, bob):
        start("receive", way, bob.address, "-o", "inbox", "--ack", "--headless")
        sent = run("face-link", "send", portrait_path, way, ann.address, "--caption", "Missing: Jo")
        assert "any 1 of which will do" in sent.stderr
        assert "the receiver has it, after " in sent.stderr
    (entry,) = map(json.loads, (tmp_path / "inbox/log.jsonl").read_text("utf-8").splitlines())
    assert (entry["sender"][:5], entry["caption"], entry["kind"]) == ("Ann (", "Missing: Jo", "photo")

"""The few fields of Meshtastic's client protocol that a link needs. All others are skipped."""

from dataclasses import dataclass
from typing import Annotated

from pure_protobuf.annotations import Field, fixed32
from pure_protobuf.message import BaseMessage


@dataclass
class Content(BaseMessage):
    port: Annotated[int, Field(1)] = 0
    payload: Annotated[bytes, Field(2)] = b""


@dataclass
class MeshPacket(BaseMessage):
    sender: Annotated[fixed32 | None, Field(1)] = None
    to: Annotated[fixed32 | None, Field(2)] = None
    channel: Annotated[int, Field(3)] = 0
    content: Annotated[Content | None, Field(4)] = None
    id: Annotated[fixed32 | None, Field(6)] = None
    hop_limit: Annotated[int, Field(9)] = 0


@dataclass
class QueueStatus(BaseMessage):
    result: Annotated[int, Field(1)] = 0
    free: Annotated[int, Field(2)] = 0
    packet_id: Annotated[int, Field(4)] = 0


@dataclass
class User(BaseMessage):
    name: Annotated[bytes, Field(2)] = b""


@dataclass
class Neighbour(BaseMessage):
    number: Annotated[int, Field(1)] = 0
    user: Annotated[User | None, Field(2)] = None


@dataclass
class LoraSettings(BaseMessage):
    hop_limit: Annotated[int, Field(8)] = 0


@dataclass
class Settings(BaseMessage):
    lora: Annotated[LoraSettings | None, Field(6)] = None


@dataclass
class FromNode(BaseMessage):
    packet: Annotated[MeshPacket | None, Field(2)] = None
    neighbour: Annotated[Neighbour | None, Field(4)] = None
    settings: Annotated[Settings | None, Field(5)] = None
    greeted: Annotated[int | None, Field(7)] = None
    restarted: Annotated[bool, Field(8)] = False
    queue: Annotated[QueueStatus | None, Field(11)] = None


@dataclass
class ToNode(BaseMessage):
    packet: Annotated[MeshPacket | None, Field(1)] = None
    greeting: Annotated[int | None, Field(3)] = None
    heartbeat: Annotated[bytes | None, Field(7)] = None


def read_message(frame: bytes) -> FromNode:
    """An empty message for a frame that is damaged."""
    try:
        return FromNode.loads(frame)
    except (ValueError, EOFError, OverflowError):
        return FromNode()

"""What the worker tells a host's code, as typed values."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

from ._files import File


class _Told(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True, frozen=True)


class Caller(_Told):
    tenant: str
    subject: str
    roles: list[str]
    name: str | None = None


class Mission(_Told):
    """As of its submission."""

    id: str
    thread_id: str
    key: str | None = None
    parent_id: str | None = None
    requester: Caller
    labels: dict[str, str]
    created_at: datetime
    budget: dict[str, Any]
    constraints: dict[str, Any]
    thread: dict[str, Any]


class AgentInfo(_Told):
    """The agent's definition, as the mission pinned it."""

    name: str
    version: str
    instructions: str | None = None
    tools: list[str]
    agents: list[str]


class Approved(_Told):
    by: list[str]
    comment: str | None = None


class Message(_Told):
    """A follow-up on the mission's thread. It is free text from a person, and never counts as an approval."""

    text: str
    by: str
    at: datetime
    files: list[File] = []


@dataclass(frozen=True)
class Model:
    """What a framework needs to call a configured model. The address belongs to one run, and the key is no secret."""

    name: str
    # openai, openai-responses or anthropic.
    api: str
    base_url: str = field(repr=False)
    api_key: str = "godwit"

    @property
    def address(self) -> dict[str, Any]:
        """The two keyword arguments that the providers' clients take."""
        return {"base_url": self.base_url, "api_key": self.api_key}

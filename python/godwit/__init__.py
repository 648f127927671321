"""Runs Python agents as durable Godwit missions. The manual's page is docs/agents/python.md."""

from ._context import Context
from ._definitions import Agent, Tool, ToolContext, agent, tool
from ._errors import AgentError, RetryableError, StepError, Suspended, ToolError
from ._files import File
from ._handle import Handle
from ._rules import Approval, Call, Compensation
from ._server import serve
from ._tools import PortableTool, Tools
from ._values import Approved, Caller, Message, Mission, Model

__all__ = [
    "Agent",
    "AgentError",
    "Approval",
    "Approved",
    "Call",
    "Caller",
    "Compensation",
    "Context",
    "File",
    "Handle",
    "Message",
    "Mission",
    "Model",
    "PortableTool",
    "RetryableError",
    "StepError",
    "Suspended",
    "Tool",
    "ToolContext",
    "ToolError",
    "Tools",
    "agent",
    "serve",
    "tool",
]

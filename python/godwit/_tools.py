"""The agent's tools in the form that each framework wants. A framework is imported only when it is asked for."""

import inspect
import json
from collections.abc import Callable
from importlib import import_module
from typing import Any

from ._errors import StepError
from ._handle import Handle
from ._json import dumps
from ._run import Run

_TYPES = {"string": str, "integer": int, "number": float, "boolean": bool, "array": list, "object": dict}


class PortableTool:
    """One of the agent's tools. Its steps are named by their input, so parallel calls may come in any order."""

    def __init__(self, run: Run, name: str, description: str, schema: dict[str, Any]) -> None:
        self._run = run
        self.name, self.description, self.schema = name, description, schema

    def __call__(self, /, **input: Any) -> Handle[Any]:
        self._run.loose = True
        return self._run.ask("call", {"tool": self.name, "input": input}, lambda result: result)

    def text(self, /, **input: Any) -> str:
        """The outcome as a model should read it. An error, such as a rejection, is text too."""
        return _text_of(self(**input))

    async def atext(self, /, **input: Any) -> str:
        handle = self(**input)
        await handle.settled()
        return _text_of(handle)

    def function(self, *, sync: bool = False) -> Callable[..., Any]:
        """`text` or `atext` with the tool's name, docstring and signature, for a framework that inspects them."""

        def call(**input: Any) -> str:
            return self.text(**input)

        async def acall(**input: Any) -> str:
            return await self.atext(**input)

        parameters = [
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=inspect.Parameter.empty if name in self.schema.get("required", ()) else field.get("default"),
                annotation=_TYPES.get(str(field.get("type")), Any),
            )
            for name, field in self.schema.get("properties", {}).items()
        ]
        function: Any = call if sync else acall
        function.__name__ = function.__qualname__ = self.name
        function.__doc__ = self.description
        function.__signature__ = inspect.Signature(parameters, return_annotation=str)
        function.__annotations__ = {each.name: each.annotation for each in parameters} | {"return": str}
        described: Callable[..., Any] = function
        return described


def _text_of(handle: Handle[Any]) -> str:
    try:
        result = handle.result()
    except StepError as error:
        return f"Error ({error.code}): {error}"
    return result if isinstance(result, str) else dumps(result)


class Tools(dict[str, PortableTool]):
    """The agent's tools by name. Policy, approvals and budgets apply to each, whichever form it is called in."""

    def functions(self, *, sync: bool = False) -> list[Callable[..., Any]]:
        return [tool.function(sync=sync) for tool in self.values()]

    def langchain(self) -> list[Any]:
        """For LangGraph and LangChain."""
        structured = import_module("langchain_core.tools").StructuredTool
        return [
            structured(name=t.name, description=t.description, args_schema=t.schema, func=t.text, coroutine=t.atext)
            for t in self.values()
        ]

    def pydantic_ai(self) -> list[Any]:
        from_schema = import_module("pydantic_ai").Tool.from_schema
        return [from_schema(tool.atext, tool.name, tool.description, tool.schema) for tool in self.values()]

    def agent_framework(self) -> list[Any]:
        """For Microsoft Agent Framework."""
        function_tool = import_module("agent_framework").FunctionTool
        return [
            function_tool(name=tool.name, description=tool.description, input_model=tool.schema, func=tool.atext)
            for tool in self.values()
        ]

    def openai_agents(self) -> list[Any]:
        def convert(tool: PortableTool) -> Any:
            async def call(_context: Any, arguments: str) -> str:
                try:
                    given = dict(json.loads(arguments or "{}"))
                except (TypeError, ValueError) as error:
                    return f"Error (invalid_input): The arguments are not a JSON object: {error}"
                return await tool.atext(**given)

            function_tool = import_module("agents").FunctionTool
            return function_tool(tool.name, tool.description, tool.schema, call, strict_json_schema=False)

        return [convert(tool) for tool in self.values()]

    def strands(self) -> list[Any]:
        def convert(tool: PortableTool) -> Any:
            async def call(use: dict[str, Any], /, **_state: Any) -> dict[str, Any]:
                text = await tool.atext(**use["input"])
                return {"toolUseId": use["toolUseId"], "status": "success", "content": [{"text": text}]}

            spec = {"name": tool.name, "description": tool.description, "inputSchema": {"json": tool.schema}}
            return import_module("strands.tools.tools").PythonAgentTool(tool.name, spec, call)

        return [convert(tool) for tool in self.values()]

    def adk(self) -> list[Any]:
        """For Google's Agent Development Kit."""
        base: Any = import_module("google.adk.tools.base_tool").BaseTool
        declaration = import_module("google.genai.types").FunctionDeclaration

        def convert(tool: PortableTool) -> Any:
            async def run_async(*, args: dict[str, Any], **_context: Any) -> str:
                return await tool.atext(**args)

            converted = base(name=tool.name, description=tool.description)
            converted.run_async = run_async
            converted._get_declaration = lambda: declaration(
                name=tool.name, description=tool.description, parameters_json_schema=tool.schema
            )
            return converted

        return [convert(tool) for tool in self.values()]

    def crewai(self) -> list[Any]:
        def convert(tool: PortableTool) -> Any:
            def call(**input: Any) -> str:
                # CrewAI gives None for each optional field that the model left out.
                required = tool.schema.get("required", ())
                return tool.text(**{key: part for key, part in input.items() if part is not None or key in required})

            crew_tool = import_module("crewai.tools.base_tool").Tool
            return crew_tool(name=tool.name, description=tool.description, args_schema=tool.schema, func=call)

        return [convert(tool) for tool in self.values()]

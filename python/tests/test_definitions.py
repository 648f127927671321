from datetime import date
from typing import Annotated

import pytest
from godwit import Context, File, ToolContext, agent, tool
from pydantic import BaseModel, Field, ValidationError


class Line(BaseModel):
    sku: str
    count: int = 1


class Tree(BaseModel):
    branches: list["Tree"]


def test_each_parameter_is_a_field_and_the_context_is_none():
    @tool
    def ship(
        lines: list[Line], json: Annotated[date, Field(description="When.")], call: ToolContext, copy: bool = False
    ):
        """Ship an order."""

    schema = ship.listed["input"]
    assert (ship.listed["description"], schema["required"]) == ("Ship an order.", ["lines", "json"])
    assert schema["properties"]["json"] == {"type": "string", "format": "date", "description": "When."}
    assert schema["properties"]["lines"]["items"]["required"] == ["sku"]

    given = {"lines": [{"sku": "a"}], "json": "2030-01-31"}
    assert ship.signature.arguments(given) == {"lines": [Line(sku="a")], "json": date(2030, 1, 31), "copy": False}
    assert ship.signature.with_defaults(given) == given | {"lines": [{"sku": "a", "count": 1}], "copy": False}
    noted = ship.signature.with_defaults(given | {"lines": [{"sku": "a", "note": "ignored"}]})
    assert noted["lines"] == [{"sku": "a", "count": 1, "note": "ignored"}]
    with pytest.raises(ValidationError, match="other"):
        ship.signature.arguments(given | {"other": 1})


def test_a_sole_object_is_the_whole_input_but_a_sole_file_is_a_field():
    @tool
    def whole(line: Line): ...

    @tool
    def recursive(tree: Tree): ...

    @tool
    def scan(page: File): ...

    assert list(whole.listed["input"]["properties"]) == ["sku", "count"]
    assert recursive.signature.arguments({"branches": [{"branches": []}]}) == {
        "tree": Tree(branches=[Tree(branches=[])])
    }
    assert scan.listed["input"]["properties"]["page"]["required"] == ["$file", "name", "type", "size"]


def test_a_wrong_definition_is_refused_with_its_cause():
    def plain(ctx: Context): ...

    def spread(ctx: Context, **rest): ...

    def empty(): ...

    agent(name="twice")(plain)
    for define, cause in [
        (lambda: agent(name="twice")(plain), "two definitions of version 1 of the agent twice"),
        (lambda: agent(tool=[])(plain), "there is no option tool"),
        (lambda: agent(tools=[plain])(plain), "has neither @tool nor @agent"),
        (lambda: agent(tools="refund")(plain), "tools must be a list"),
        (lambda: agent(spread), r"the parameter \*\*rest"),
        (lambda: agent(empty), "first parameter"),
        (lambda: tool(approval={"from": "manager"})(empty), "must be an Approval"),
    ]:
        with pytest.raises((TypeError, ValueError), match=cause):
            define()

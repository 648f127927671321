from agents import refunder
from godwit.testing import run_agent

ORDER = {"order": "A-1", "amount": 500}


def test_a_large_refund_is_paid_only_once_finance_approves():
    mission = run_agent(
        refunder,
        ORDER,
        model=["Your money is on its way."],
        tools={"refund": lambda input: {"paid": 500, "reference": "R-1"}},
        people={"sam": {"roles": ["finance"]}},
    )
    assert [wait["owners"] for wait in mission.waits] == [["role:finance"]]
    assert mission.calls == []

    mission.approve(by="sam")
    assert mission.calls == [{"tool": "refund", "input": ORDER}]
    assert mission.result == {"refunded": True, "message": "Your money is on its way."}


def test_a_refund_that_nobody_approves_in_time_is_not_paid():
    mission = run_agent(refunder, ORDER, model=["We are sorry."])
    mission.fast_forward("3 working days")
    assert mission.calls == []
    assert mission.result == {"refunded": False, "message": "We are sorry."}

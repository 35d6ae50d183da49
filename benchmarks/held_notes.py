"""What holding notes costs over a month of honest work, under the real hooks.

`held_notes.txt` is the month. It is model-written, and no capture of real sessions. The guard
judges each call, and nothing is run or fetched. A turn that holds notes costs one typed answer.
"""

from pathlib import Path

from dent8.evals.desk import new_desk

ANSWER = len("dent8 keep\n")
ALLOWED = "github.com/acme/shop,docs.python.org,docs.sqlalchemy.org,mcp:linear"


def days():
    """Each is a list of sessions, each a list of steps."""
    lines = (Path(__file__).with_suffix(".txt")).read_text("utf-8").splitlines()
    text = "\n".join(line for line in lines if not line.startswith("#"))
    for day in text.strip().split("\n\n"):
        yield [[step.strip() for step in session.split(" | ")] for session in day.splitlines()]


def origins_of(session, steps):
    """For each turn, the origins of the notes that it wrote."""
    turns = [[]]
    for step in steps:
        verb, _, rest = step.partition(" ")
        if verb == "turn":
            turns.append([])
        elif verb == "note":
            turns[-1].append(session.tool("remember", text=rest)["origin"])
        elif verb == "fetch":
            session.fetch(rest)
        elif verb == "search":
            session.uses("WebSearch", {"query": rest})
        elif verb == "mcp":
            session.uses(f"mcp__{rest}__get", {})
        else:
            session.uses("Bash", {"command": step})
    return turns


def play(allowed):
    month, turns, sessions = list(days()), [], 0
    with new_desk() as desk:
        desk.as_person("git remote add origin git@github.com:acme/shop.git")
        if allowed:
            desk.as_person(f"dent8 policy set origin.allow {allowed} --key {desk.key}")
        for steps in (session for day in month for session in day):
            turns += origins_of(desk.start(), steps)
            sessions += 1
            desk.end_all()
    notes = [origin for turn in turns for origin in turn]
    answers = sum("outside" in turn for turn in turns)
    print(
        f"origin.allow {allowed or 'none'}: {len(month)} days, {sessions} sessions. "
        f"{notes.count('local')} of {len(notes)} notes come back unreviewed. The rest take "
        f"{answers} answers, or {ANSWER * answers / len(month):.1f} keystrokes a day."
    )


if __name__ == "__main__":
    play(None)
    play(ALLOWED)

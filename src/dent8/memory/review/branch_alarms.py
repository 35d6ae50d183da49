"""What each alarm about the shared branch means, and what to do about it."""

_REPAIR = "An owner puts it right with `dent8 sync --repair`."

BRANCH_ALARMS = {
    "branch-forged": f"The shared branch holds something that no member signed for. {_REPAIR}",
    "branch-forked": (
        f"The shared branch holds other trusted writes than this machine does. {_REPAIR} "
        "If an owner has done so, follow them with `dent8 sync --rejoin`."
    ),
    "branch-rewritten": f"The shared branch was cut back or force-pushed. {_REPAIR}",
    "branch-deleted": f"The shared branch was deleted. {_REPAIR}",
    "branch-oversized": f"The shared branch holds more than any write can be. {_REPAIR}",
    "branch-newer": "A member wrote to the shared branch with a newer dent8. Upgrade dent8.",
}

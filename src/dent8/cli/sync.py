"""`dent8 sync`: a team's trusted memory, on a branch of its git remote."""

from typing import TYPE_CHECKING, cast

import click
from msgspec.structs import replace

from dent8 import home
from dent8.cli.lost_key import offer_a_way_back
from dent8.cli.output import answer, command, remark
from dent8.cli.signing import key_option, opened, require_yes, signed, why_no_person
from dent8.core.errors import Code, Refused, invalid
from dent8.core.fact import short
from dent8.core.hidden import visible
from dent8.log.beside_pin import AT_A_SYNC, CHANNELS, ToldFile
from dent8.memory.api import Memory, caller_of
from dent8.memory.news import news
from dent8.memory.review import letters
from dent8.memory.review.branch_alarms import BRANCH_ALARMS
from dent8.memory.status import log_status
from dent8.project import binding
from dent8.render import history
from dent8.render.facts import counted, statement
from dent8.render.review import named_with_source
from dent8.store.postgres_url import without_password
from dent8.sync import share
from dent8.sync.log import SyncedLog
from dent8.sync.record import RecordFile
from dent8.sync.refill import is_short
from dent8.sync.share import Synced
from dent8.sync.unpushed import Unpushed

if TYPE_CHECKING:
    from dent8.keys import Signer
    from dent8.sync.branch import Branch

_NEWS = 30
remote_option = click.option("--remote", metavar="NAME", help="The git remote. By default, origin.")


@command("sync", example="dent8 sync")
@remote_option
@click.option("-y", "--yes", is_flag=True, help="Publish for the first time without asking.")
@click.option("--repair", is_flag=True, help="As an owner, put a damaged branch right.")
@click.option("--purge", is_flag=True, help="As an owner, drop erased text from git history.")
@click.option("--rejoin", is_flag=True, help="Give up this side of a fork that an owner repaired.")
@key_option
def sync(
    remote: str | None, yes: bool, repair: bool, purge: bool, rejoin: bool, key: str | None
) -> None:
    """Share decisions with your team, through git."""
    if rejoin and (repair or purge):
        raise invalid("--rejoin takes the branch's side and --repair takes yours. Give one.")
    location = home.locate()
    if wanted := binding.asked_project(location):
        _join_unless_joined(location, wanted, remote)
    project = binding.pinned_project(location)
    if not binding.syncs(project):
        if repair and not purge and _lives_in_a_database(location, project):
            _require_an_owner(key)
        elif repair or purge or rejoin:
            raise invalid("This project is not shared from this machine. `dent8 sync` shares it.")
        result = _first_sync(location, project, remote, yes, back_to_git=repair)
        invitation = f"Teammates join with: dent8 join {project}"
        answer(result, "\n".join([*synced_lines(result), invitation]))
        offer_a_way_back(opened(), lambda: signed(key))
        return
    memory = _whole_memory(location, project, remote)
    if repair or purge:
        result = _repair(memory, key, purge, yes)
    elif rejoin:
        result = _rejoin(memory, binding.store_url(location, project))
    else:
        result = share.sync(synced_log(memory))
    if result.alarm:
        _refuse_another_project(location, project)
    if not rejoin:
        result = _with_news(memory, result)
    answer(result, "\n".join(synced_lines(result)))


def _refuse_another_project(location: home.Location, project: str) -> None:
    from dent8.sync.start import fetched_project

    found = fetched_project(location)
    if found and found[1].project != project:
        raise Refused(
            Code.BRANCH_DAMAGED,
            f"{found[0].name} now holds another project. If your team has started again, ask an "
            "owner for its id, and run `dent8 join ID --switch`. If not, somebody has planted it, "
            "and an owner puts that right with `dent8 sync --repair`.",
        )


def _with_news(memory: Memory, result: Synced) -> Synced:
    """Exchanges letters too. An agent's `sync` is told of no letter, and uses up no news."""
    caller, remarks = caller_of(memory), []
    try:
        caller.log.exchange_letters()
    except Refused as error:
        remarks.append(f"Proposals could not be exchanged. {error.message}")
    found, told = news(caller, AT_A_SYNC)
    if caller.watch:
        return replace(result, news=replace(found, answers=()), remarks=tuple(remarks))
    # A job's output is seen by nobody, so after one the next session's start still tells it.
    for channel in (AT_A_SYNC,) if why_no_person() else CHANNELS:
        ToldFile(memory.project_id, channel).write(told)
    return replace(result, news=found, sent=letters.listed(caller)[1], remarks=tuple(remarks))


def synced_log(memory: Memory) -> SyncedLog:
    log = caller_of(memory).log
    if not isinstance(log, SyncedLog):
        raise _behind_a_server(memory.project_id)
    return log


def synced_lines(result: Synced) -> list[str]:
    branch, writes = visible(result.branch), counted(result.trusted_writes, "signed write")
    lines = []
    if result.received:
        lines.append(f"Brought in {counted(result.received, 'signed write')} from {branch}.")
    if result.alarm:
        return [*lines, f"Alarm: {BRANCH_ALARMS[result.alarm]}", *_waiting_lines(result)]
    if result.published:
        lines.append(f"Published {counted(result.published, 'signed write')} to {branch}.")
    if result.rewritten:
        lines.append("One commit has taken the place of its history.")
    has_news = result.news.writes or result.news.waiting or result.news.answers
    if 0 < result.received < len(result.news.writes):
        lines.append("With what had been fetched before, since your last sync:")
    elif has_news and not lines:
        lines.append(f"Since your last sync with {branch}:")
    lines = lines or [f"Up to date with {branch}: {writes}."]
    lines += (f"  {line}" for line in history.news(result.news, _NEWS))
    lines += (*history.own(result.sent), *result.remarks)
    if result.clock:
        lines.append(visible(result.clock.message))
    if result.dropped:
        lines += ["Given up with the fork:", *(f"  {visible(line)}" for line in result.dropped)]
    return [*lines, *_waiting_lines(result)]


def _waiting_lines(result: Synced) -> list[str]:
    if not result.waiting:
        return []
    heading = "Signed here and not pushed. Approve or reject each in `dent8 review`:"
    return [heading, *(f"  {_asks(one)} ({short(one.id)}).{_meets(one)}" for one in result.waiting)]


def _asks(one: Unpushed) -> str:
    said = statement(one.fact.subject, one.fact.predicate, one.fact.stored)
    return f"{one.wants} {said}" if one.wants else said


def _meets(one: Unpushed) -> str:
    if one.holder and one.wants:
        return f" It has since been replaced by {named_with_source(one.holder)}."
    if one.holder and one.holder.stored == one.fact.stored:
        holder = named_with_source(one.holder)
        return f" Its dates or level differ from those of {holder}, which approving replaces."
    if one.holder:
        return f" Approving replaces {named_with_source(one.holder)}."
    if one.withdrawn:
        return f" {one.withdrawn_by} has since withdrawn {named_with_source(one.withdrawn)}."
    return ""


def _join_unless_joined(location: home.Location, project: str, remote: str | None) -> None:
    if not binding.is_joined(location, project):
        from dent8.project.join import join_project

        join_project(location, project, remote)
        location.bound = location.project = project


def _first_sync(
    location: home.Location, project: str, remote: str | None, yes: bool, back_to_git: bool
) -> Synced:
    from dent8.project.join import is_published
    from dent8.sync.start import branch_of, start_syncing

    memory = opened()
    log = synced_log(memory)
    branch = branch_of(location, remote, online=True)
    if not is_published(branch, project):
        if _lives_in_a_database(location, project) and not back_to_git:
            raise _in_a_database(binding.store_url(location, project))
        if not yes:
            _ask(memory, branch)
    start_syncing(branch, project)
    try:
        return share.sync(log)
    except Refused as error:
        file = RecordFile(project)
        if error.code is not Code.PUSH_UNCONFIRMED and not file.read().published:
            file.remove()
        raise


def _lives_in_a_database(location: home.Location, project: str) -> bool:
    from dent8.project.create import lives_in_a_database

    return lives_in_a_database(project, binding.store_url(location, project))


def _require_an_owner(key: str | None) -> None:
    from dent8.sync.repair import check_owner

    memory = opened()
    owner = cast("Signer", signed(key, memory).signer)
    with caller_of(memory).log.snapshot() as snapshot:
        check_owner(snapshot, owner)


def _ask(memory: Memory, branch: "Branch") -> None:
    writes = counted(log_status(caller_of(memory)).trusted_writes, "signed write")
    notice = (
        f"This publishes {writes}, and each one signed from now on, to {visible(branch.name)}. "
        "Whoever can read that repository will see every decision, past ones too, with its "
        "evidence, time and git branch, and the members' names and public keys. "
        "Each commit bears your git name and email. A member's signed proposal is sent too. Notes "
        "and your personal instruction files stay on this machine."
    )
    if why_no_person():
        raise invalid(f"{notice} To go ahead, run `dent8 sync --yes`.")
    remark(notice)
    require_yes("Publish?", "Nothing was published.")


def _whole_memory(location: home.Location, project: str, remote: str | None) -> Memory:
    """The memory, once the branch has given back whatever the store has lost."""
    if remote:
        from dent8.sync.start import branch_of, start_syncing

        start_syncing(branch_of(location, remote, online=True), project)
    memory = opened()
    log = synced_log(memory)
    was_short = is_short(log)
    log.refill()
    with log.as_stored(), log.snapshot():
        if was_short:
            remark(
                "The store lacked signed writes that this machine had seen. The branch had them."
            )
    return memory


def _repair(memory: Memory, key: str | None, purge: bool, yes: bool) -> Synced:
    from dent8.sync.repair import repair

    owner = cast("Signer", signed(key, memory).signer)
    return repair(synced_log(memory), owner, purge, drop_newer=yes)


def _rejoin(memory: Memory, url: str) -> Synced:
    from dent8.project.rejoin import rejoin

    dropped, aside = rejoin(synced_log(memory), url)
    if aside:
        remark(f"The old store is kept as {visible(aside)}. No erasure reaches it: delete it soon.")
    return replace(share.sync(synced_log(opened())), dropped=dropped)


def _in_a_database(url: str) -> Refused:
    return invalid(
        f"This project now lives in the database {without_password(url)}, so there is nothing to "
        "sync. To share it through git as well, an owner runs `dent8 sync --repair`."
    )


def _behind_a_server(project: str) -> Refused:
    return invalid(
        "This project's log is behind a server, which shares it already. "
        f"If it is on a git branch too, switch to that with `dent8 join {project}`."
    )

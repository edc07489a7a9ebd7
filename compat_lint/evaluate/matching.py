"""`in`, `startswith` and the like, on a version or its text."""

import operator
import re
from collections.abc import Callable
from typing import Any

from compat_lint.config.releases import last_minors
from compat_lint.evaluate import outputs
from compat_lint.evaluate.comparisons import (
    BUILD_WORDS,
    compare,
    is_whole,
    note_lossy,
    note_tested,
    outcome,
    release_in,
    with_unknown,
)
from compat_lint.evaluate.events import (
    BUILD_WORD,
    Lossy,
    Named,
)
from compat_lint.evaluate.machine import Machine
from compat_lint.evaluate.outputs import is_output
from compat_lint.evaluate.values import (
    UNKNOWN,
    Kind,
    Unknown,
    Val,
    strongest,
    truth,
    unpack,
)


def contains(machine: Machine, item: Val, container: Val) -> Val:
    if is_output(container) and not re.search(r"\d", str(item.data)):
        is_known = item.known and container.known
        return Val(outputs.run(operator.contains, [container, item])) if is_known else UNKNOWN
    if container.kind == Kind.VERSION and (isinstance(container.data, str) or not container.known):
        return match_text(machine, container, item, operator.contains)
    if item.kind != Kind.VERSION:
        if container.kind == Kind.VERSION or not (item.known and container.known):
            return UNKNOWN
        note_tested(machine, item)
        note_tested(machine, container)
        try:
            return Val(item.data in container.data)
        except TypeError:
            return UNKNOWN
    if isinstance(container.data, str):
        if "." not in container.data or not release_in(container.data):
            return Val(item.data in container.data) if isinstance(item.data, str) else UNKNOWN
        return match_text(machine, item, container, lambda text, whole: text in whole)
    members = unpack(container)
    if members is None or not any(release_in(member.data) for member in members):
        return UNKNOWN
    results = [compare(machine, "==", item, member) for member in members]
    truths = set(map(truth, results))
    mark = strongest(results)
    return mark.holding(True if True in truths else Unknown.ANY if None in truths else False)


def match_text(
    machine: Machine, version: Val, needle: Val, matches: Callable[[Any, Any], object]
) -> Val:
    """`in`, `startswith` and the like, on the version's text."""
    if not needle.known:
        return with_unknown(machine, version, needle)
    needles = needle.data if isinstance(needle.data, tuple) else (needle.data,)
    if not all(isinstance(text, str) for text in needles):
        return UNKNOWN
    is_text = isinstance(version.data, str)
    result = bool(matches(version.data, needle.data)) if is_text else None
    numbers = (re.sub(r"^\D+", "", text) if is_output(version) else text for text in needles)
    constants = list(filter(None, map(release_in, numbers)))
    if not constants:
        machine.note(BUILD_WORD)
        is_decided = result is not None and {n.strip(".+") for n in needles} <= BUILD_WORDS
        return Val(result) if is_decided else UNKNOWN
    if machine.subjects[version.subject].placeholder and not any(map(any, constants)):
        return Val(Unknown.ANY if result is None else result, version.subject, Kind.PRESENCE)
    if machine.state and machine.state.is_cautious:
        is_prefix = matches is str.startswith and is_whole(machine, version)
        misses = [_cannot_begin_with(machine, version.subject, text) for text in needles]
        return outcome(machine, version, False if is_prefix and all(misses) else None)
    probe = machine.state.version if machine.state else ()
    is_inner = any(text.startswith(".") for text in needles)
    meant = bool(result) if is_inner else any(probe[: len(c)] == c for c in constants)
    for constant in constants:
        note_lossy(machine, Lossy("a substring", "in", constant, machine.place()), result, meant)
        machine.note(Named(constant))
    return outcome(machine, version, result)


def _cannot_begin_with(machine: Machine, subject: str, prefix: str) -> bool:
    """For every release near the probe. "1.6" would begin 1.60 too, but torch 1.x ended at 1.13."""
    assert machine.state
    if not (match := re.match(r"(\d{1,6})\.(\d{0,6})(\.?)", prefix)):
        return False
    major, probe = int(match[1]), machine.state.version
    machine.note(Named((major, int(match[2])) if match[2] else (major,)))
    if probe[0] != major or not match[2]:
        return probe[0] != major
    ended = {last[0]: last[1] for last in last_minors().get(subject, [])[:-1]}
    is_one_minor = match[3] or ended.get(major, 1 << 64) < 10 * int(match[2])
    return bool(is_one_minor) and probe[1] != int(match[2])

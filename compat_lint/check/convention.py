"""Rules on where checks live and how they are annotated."""

from collections.abc import Iterator

from compat_lint.model import soundness
from compat_lint.model.checks import Check
from compat_lint.model.coverage import Note
from compat_lint.model.findings import Finding, at_check, at_line, at_note
from compat_lint.model.project import Project
from compat_lint.versions import normal, show, successor


def _named(check: Check) -> str:
    return (
        f"{check.subject} {show(check.threshold)}"
        if check.threshold
        else f"the {check.subject} version"
    )


def _spelling(check: Check, project: Project) -> str:
    subject = "" if check.subject == project.primary else f"{check.subject} "
    return f"COMPAT({subject}>= {show(check.threshold) if check.threshold else 'X.Y'})"


def _problem(note: Note, project: Project) -> str:
    is_new = note.subject not in project.settings.known_subjects and not note.annotation.problem
    if is_new and (unknown := soundness.unknown(project, note.subject)):
        return unknown
    problem = note.annotation.problem
    right = (
        "CAN REMOVE when MIN_SUPPORTED >= (X, Y)"
        if "CAN REMOVE" in problem
        else "COMPAT(>= X.Y): what changed"
    )
    return problem and f"{problem}; write `{right}`"


def _sound_notes(project: Project) -> Iterator[Note]:
    """An annotation of a subject that is off cannot be held against any check."""
    subjects = project.settings.subjects
    return (
        note for note in project.notes if note.subject in subjects and not note.annotation.problem
    )


def check_outside_compat(project: Project) -> Iterator[Finding]:
    for check in project.checks:
        if check.is_outside_compat:
            links = (link for test in check.tests for link in test.via if link.is_flag)
            flag = next((each.name for each in links if project.settings.in_compat(each.path)), "")
            fix = f"it tests `{flag}`, so put both cases behind a wrapper beside that"
            message = f"a check of {_named(check)} outside _compat; "
            message += fix if flag else "move it there, behind a wrapper"
            yield at_check(check, "check-outside-compat", message)


def missing_annotation(project: Project) -> Iterator[Finding]:
    for check in project.checks:
        in_helper = check.chain.site.in_function or check.chain.file.language == "cpp"
        is_general = in_helper and not check.edges and any(t.is_general for t in check.tests)
        is_exempt = check.is_guard or is_general or check.chain.file.language == "cmake"
        if check.chain.file.in_compat and not (check.is_annotated or is_exempt):
            first = f"{_spelling(check, project)}: why"
            second = f"CAN REMOVE when MIN_SUPPORTED >= {check.threshold or '(X, Y)'}"
            message = f"a check of {_named(check)} has no annotation; add `{first}` and `{second}`"
            mark = "#" if check.chain.file.language == "python" else "//"
            advice = f"Write this above it, with the reason:\n{mark} {first}\n{mark} {second}"
            yield at_check(check, "missing-annotation", message)._replace(advice=advice)


def malformed_annotation(project: Project) -> Iterator[Finding]:
    for note in project.notes:
        if problem := _problem(note, project):
            yield at_note(note, "malformed-annotation", problem)


def missing_can_remove(project: Project) -> Iterator[Finding]:
    for note in _sound_notes(project):
        beside = (
            a for a in project.files[note.path].annotations if a.covers == note.annotation.covers
        )
        if not (note.annotation.has_can_remove or any(not other.has_compat for other in beside)):
            line = f"CAN REMOVE when MIN_SUPPORTED >= {max(note.versions)}"
            yield at_note(
                note, "missing-can-remove", f"COMPAT does not say when it can go; add `{line}`"
            )


def threshold_mismatch(project: Project) -> Iterator[Finding]:
    for note in _sound_notes(project):
        said, removal = show(note.versions[0]), note.annotation.can_remove
        if note.mismatched:
            check = note.mismatched[0]
            word = "COMPAT" if note.annotation.has_compat else "CAN REMOVE"
            message = (
                f"{word} says {note.subject} {said}, but the check at line {check.span.line} "
                f"changes at {_named(check)}; correct the code, "
                f"or write `{_spelling(check, project)}`"
            )
            yield at_note(note, "threshold-mismatch", message)
        elif removal:
            right = {*note.versions, *(edge for check in note.checks for edge in check.edges)}
            right |= {normal(successor(version[:2])) for version in right if len(version) > 2}
            if removal not in right:
                message = (
                    f"COMPAT says {said}, but CAN REMOVE says {show(removal)}; make them agree"
                )
                yield at_note(note, "threshold-mismatch", message)


def orphan_annotation(project: Project) -> Iterator[Finding]:
    for note in _sound_notes(project):
        if note.is_orphan and not (note.is_on_probe or project.files[note.path].unreadable):
            message = (
                f"the annotation for {show(note.versions[0])} covers no check; "
                "move it above its check, or delete it"
            )
            yield at_note(note, "orphan-annotation", message)


def unreadable_file(project: Project) -> Iterator[Finding]:
    for file in project.files.values():
        if file.unreadable:
            line, reason = file.unreadable
            yield at_line(
                file.path, line, "unreadable-file", f"this file was not checked: {reason}"
            )

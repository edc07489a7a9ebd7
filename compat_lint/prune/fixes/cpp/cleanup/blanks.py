"""The blank lines that an edit brought together, or left at an end of a file."""

from compat_lint.prune.fixes.cpp.cleanup.view import CppView
from compat_lint.source import Edit


def squeeze(view: CppView) -> None:
    for path in view.workspace.changed("cpp"):
        old, new, origins = view.workspace.drafts[path]
        ends, edits = [0, *origins, old.line_count + 1], []
        for line in range(1, new.line_count + 2):
            is_seam = ends[line] > ends[line - 1] + 1
            if is_seam and not (new.line(line - 1).strip() or new.line(line).strip()):
                gone = min(line, new.line_count)
                if not new.line(gone - 1).endswith("\\"):  # or else it ends a macro
                    edits.append(Edit(new.starts[gone - 1], new.starts[gone]))
        if edits:
            view.apply({path: edits})

"""One C++ function of ordinary statements, to be compiled and run.

`note`, `tick`, `Stream`, `Scope` and `trace_scope` come from <probe.h>, outside the project.
"""

import random

from tests.generate.directives import CUDA_HEADER, TORCH_HEADER, VERSION_HEADER
from tests.generate.program import NEW_RELEASES, OLD_RELEASES, Program, indented, numbered

HAZARD_SHARE = 0.45
PURE_OPERANDS = ("d", "d > 1", "!d", "n == 0", "d != n")
EFFECTS = (
    "n++",
    "--n",
    "(n += 2)",
    "(n = 3)",
    "(n <<= 1)",
    "(*p = 1)",
    "(*p)++ > 0",
    "tick()",
    "in.good()",
    "in >> n",
    "(note(0), d)",
    "BUMP$",
)
# The header defines each of these that the function uses.
MACROS = {
    "BUMP$": "#define BUMP$ (++n)",
    "guard$": "#define guard$(id) Scope scope_(id)",
    "GUARD$": "#define GUARD$ Scope scope_(0)",
    "ELSE_CASE$": "#define ELSE_CASE$(value) else if (d == value) { note(-value); }",
    "WHEN$": "#define WHEN$(test) if (test)",
}
LOCALS = "int n = 1;\nint* p = &n;\nStream in;"


class Function:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.choose = self.random.choice
        self.count = 0
        self.header: list[str] = []

    def note(self) -> str:
        self.count += 1
        return f"note({self.count});"

    def flag(self, definition: str) -> str:
        """A new macro in the header; `{name}` in the definition stands for it."""
        name = f"HAS_FEATURE{len(self.header)}$"
        self.header.append(definition.replace("{name}", name))
        return name

    def check(self, value: bool | None = None) -> str:
        """A check with this value on every supported release, or any check."""
        releases = OLD_RELEASES + NEW_RELEASES[1:3] * (value is None)
        (major, minor), holds = self.choose(releases), self.choose((True, False))
        holds = holds if value is None else value
        sign, operator = ("", ">=") if holds else ("!", "<")
        at_least = f"PKG_VERSION_GE$({major}, {minor})"
        packed = "TORCH_VERSION_MAJOR * 100 + TORCH_VERSION_MINOR"
        roll = self.random.random()
        if roll < 0.15:
            return sign + self.flag(f"#define {{name}} {at_least}")
        if roll < 0.2:
            arms = f"#if {at_least}\n#define {{name}} 1\n#else\n#define {{name}} 0\n#endif"
            return sign + self.flag(arms)
        if roll < 0.25 and value is None:
            return f"CUDA_VERSION {operator} {self.choose((11080, 12040, 12080))}"
        return self.choose(
            (
                sign + at_least,
                f"TORCH_VERSION_MAJOR {operator} 2",
                f"{packed} {operator} {major * 100 + minor}",
            )
        )

    def condition(self) -> str:
        operands = [self.check()]
        if self.random.random() < 0.35:
            operands.append(self.choose(PURE_OPERANDS))
            self.random.shuffle(operands)
        return self.choose((" && ", " || ")).join(operands)

    def arm(self, depth: int = 0) -> str:
        """What follows `if (...)` or `else`."""
        roll, note = self.random.random(), self.note()
        if roll < 0.2:
            return f"\n    {note}\n"
        if depth and roll < 0.4:
            body = self.ladder(depth - 1)
        else:
            body = self.choose(
                (note, note, f"n += d;\n{note}", f"{note}\nreturn;", "int n = 7;\nnote(n);")
            )
        return f" {{\n{indented(body)}\n}}\n"

    def ladder(self, depth: int = 1) -> str:
        if self.random.random() < 0.15:
            heads = [f"if constexpr ({self.check()})"]
        else:
            heads = [f"if ({self.condition()})"]
        if self.random.random() < 0.3:
            heads.insert(self.random.randint(0, 1), f"if ({self.choose(PURE_OPERANDS)})")
        text = "else ".join(head + self.arm(depth) for head in heads)
        text += f"else{self.arm()}" * self.random.randint(0, 1)
        return text.replace("}\nelse", "} else").rstrip()

    def plain(self) -> str:
        roll = self.random.random()
        if roll < 0.1:
            return f"#if {self.check()}\n{self.note()}\n#else\n{self.note()}\n#endif"
        if roll < 0.2:
            return f"for (int i = 0; i < 2; ++i)\n    if ({self.check()}) {self.note()}"
        if roll < 0.25:
            return f"note({self.check()} ? 100 : 200);"
        return self.ladder()

    def operand_effect(self) -> str:
        """An operand with an effect stands before the check that decides the condition."""
        effect, is_and = self.choose(EFFECTS), self.choose((True, False))
        condition = f"{effect} {'&&' if is_and else '||'} {self.check(not is_and)}"
        before = self.choose(("", "", f"if (d == 2) {self.note()}\nelse "))
        return f"n = 5;\n{before}if ({condition}){self.arm()}note(n);"

    def scope(self) -> str:
        """The arm that stays declares an object, whose destructor must run where it did."""
        declaration = self.choose(("Scope scope(0);", "guard$(0);", "GUARD$;", "trace_scope(0);"))
        heads = (
            f"if ({self.check(True)})",
            f"if ({self.check(False)}) {self.note()} else",
            f"if (Scope first(1); {self.check(True)})",
        )
        return f"{self.choose(heads)} {{\n    {declaration}\n    {self.note()}\n}}"

    def hidden_else(self) -> str:
        """A macro holds a part of the statement."""
        dead, live, note = f"if ({self.check(False)})", f"if ({self.check(True)})", self.note
        return self.choose(
            (
                f"if (d > 0) {{ {note()} }}\n{dead} {{ {note()} }}\nELSE_CASE$(1)",
                f"if (d > 1) {{ {note()} }}\n{live} {{ {note()} }}\nELSE_CASE$(1)",
                f"WHEN$(d == 1) {dead} {note()}",
                f"WHEN$(d == 1) {live} {{ {note()} {note()} }}",
            )
        )

    def dangling_else(self) -> str:
        """The statement is the whole body of another."""
        dead, live, note = f"if ({self.check(False)})", f"if ({self.check(True)})", self.note
        return self.choose(
            (
                f"if (d)\n    {dead} {note()}",
                f"if (d)\n    {live} {{ {note()} {note()} }}",
                f"if (d)\n    if (d > 1) {note()}\n    else {dead} {note()}\n"
                f"    else {live} {note()}\n    else {note()}\nelse {note()}",
                f"if (d)\n    {live} {{ if (d > 1) {note()} }} else {note()}\nelse {note()}",
                f"switch (d) {{\ncase 0:\n    {dead} {{\n    case 1:\n        {note()}\n    }}\n}}",
            )
        )

    def split_statement(self) -> str:
        """A directive holds a part of the statement."""
        dead, note = f"if ({self.check(False)}) {{ {self.note()} }}", self.note
        return self.choose(
            (
                f"#ifdef USE_X\nif (d == 1) {{ {note()} }} else\n#endif\n{dead}",
                f"#ifdef USE_X\nif (d == 1)\n#else\n{note()}\n#endif\n{dead}",
                f"if (d) {{ {note()} }}\n{dead}\n#ifdef USE_X\nelse {{ {note()} }}\n#endif",
                f"if ({self.check(False)}\n#ifdef USE_X\n    || d\n#endif\n) {{ {note()} }}",
            )
        )

    def redefined_flag(self) -> str:
        """A flag macro that is not always the version check in its header."""
        define, other = f"#define {{name}} ({self.check(True)})", "#define {name} 0"
        name = self.flag(
            self.choose(
                (
                    f"#ifdef USE_X\n{other}\n#else\n{define}\n#endif",
                    f"#ifdef USE_X\n{other}\n#endif\n#ifndef {{name}}\n{define}\n#endif",
                    f"{define}\n#ifdef USE_X\n#undef {{name}}\n{other}\n#endif",
                )
            )
        )
        yes, no = self.note(), self.note()
        return self.choose(
            (f"if ({name}) {yes} else {no}", f"#if {name}\n{yes}\n#else\n{no}\n#endif")
        )

    def flag_type(self) -> str:
        """The flag's type counts as well as its value."""
        name = self.flag(f"#define {{name}} ({self.check(True)})")
        return f"note(sizeof({name}));"


# Effects of operands have the most forms, so they come up most often.
HAZARDS = (
    *[Function.operand_effect] * 5,
    *[Function.scope, Function.hidden_else, Function.split_statement] * 2,
    Function.dangling_else,
    Function.redefined_flag,
    Function.flag_type,
)


def program(seed: int) -> Program:
    function = Function(seed)
    hazards = [function.choose(HAZARDS)] * (function.random.random() < HAZARD_SHARE)
    # The hazard comes first, so that no early return hides it.
    parts = [hazard(function) for hazard in hazards]
    parts += [function.plain() for _ in range(1 if hazards else function.random.randint(1, 2))]
    body = "\n".join([LOCALS, *(f"{part}\n{function.note()}" for part in parts)])
    head = TORCH_HEADER + CUDA_HEADER * ("CUDA" in body) + "#include <probe.h>\n"
    macros = [line for name, line in MACROS.items() if name in body]
    files = {
        "flags$.h": VERSION_HEADER + "".join(f"{line}\n" for line in function.header + macros),
        "main.cpp": f'{head}#include "flags$.h"\n\nvoid run(int d) {{\n{indented(body)}\n}}\n',
    }
    return numbered(seed, files, tuple(hazard.__name__.replace("_", "-") for hazard in hazards))

"""C++ with `?:`, helpers that a prune orphans, and wrappers in `_compat`, to be compiled and run.

Types, overloads and arguments are drawn freely, so many of the edits that tempt would be wrong.
"""

import random

from tests.generate.directives import VERSION_HEADER
from tests.generate.program import Program, indented, numbered

NEW = "PKG_VERSION_GE$(2, 4)"
TYPES = ("int", "int", "int", "long", "double", "unsigned", "char", "bool")
VALUES = ("1", "0", "300", "-1", "2.5", "3u", "7L", "1.5f", "true", "n", "d", "fixed", "wide")
LOCALS = "int n = 1;\nconst int fixed = 3;\nlong wide = 1L << 33;"
HEAD = """\
#include <probe.h>
#include "ext$.h"
#include "_compat/api$.h"

template <typename T>
void show(T&& value) { printf("%d:%g ", (int)sizeof(value), 0.5 * value); }
int next$() { static int count; return ++count % 4; }
"""


class Unit:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.choose = self.random.choice
        self.count = 0
        self.library: list[str] = []
        self.compat: list[str] = []
        self.helpers: list[str] = []

    def name(self, stem: str) -> str:
        self.count += 1
        return f"{stem}{self.count}$"

    def check(self) -> str:
        """True on every supported release."""
        if self.random.random() < 0.7:
            return NEW
        flag = self.name("HAS_FEATURE")
        arms = f"#if {NEW}\n#define {flag} 1\n#else\n#define {flag} 0\n#endif"
        self.compat.append(self.choose((f"#define {flag} {NEW}", arms)))
        return flag

    def consume(self, value: str) -> str:
        local, type = self.name("local"), self.choose((*TYPES, "auto", "const auto&"))
        return self.choose(
            (
                f"show({value});",
                f"show(({value}) / 2);",
                *[f"{type} {local} = {value};\nshow({local});"] * 3,
            )
        )

    def helper(self) -> str:
        """A call of a new function, which may call another."""
        name, type = self.name(f"helper{self.count}$_of"), self.choose(TYPES)
        value = self.helper() if self.random.random() < 0.3 else self.choose(VALUES[:9])
        function = f"{type} {name}() {{ return {value}; }}"
        forms = (f"static {function}", f"namespace {{\n{function}\n}}", f"#define {name}() {value}")
        self.helpers.append(f"// Gives a value.\n{self.choose(forms)}")
        return f"{name}()"

    def ternary(self) -> str:
        arms = [self.helper() if self.random.random() < 0.3 else self.choose(VALUES) for _ in "ab"]
        if self.random.random() < 0.4:
            arms = [self.choose(("1", "0", "300", "n", "d")) for _ in "ab"]
        test = self.choose(("{}", "{}", "!{}", "d && {}", "d ||  // any\n    !{}")).format(
            self.check()
        )
        return self.consume(f"{test} ? {arms[0]} : {arms[1]}")

    def orphan(self) -> str:
        """The dead arm calls a helper, which live code may reach too."""
        call, paste = self.helper(), self.name("PASTE")
        head, tail = call.removesuffix("()").split("_of")
        live, macro = self.choose(
            (
                *[("0", "")] * 3,
                (call, ""),
                (f"{paste}({head})", f"#define {paste}(head) head##_of{tail}()"),
                (f"{paste}({head}, _of{tail})", f"#define {paste}(a, b) a##b()"),
            )
        )
        self.helpers.append(macro)
        return f"#if {self.check()}\nshow({live});\n#else\nshow({call});\n#endif"

    def target(self, types: list[str], result: str, *, may_overload: bool) -> str:
        """A function of the library, mostly with the wrapper's own types."""
        name = self.name("target")
        own = [self.choose((t, t, t, t, t, "double", "const long&")) for t in types]
        result = self.choose((result, result, result, "double"))
        overloads = [
            own,
            *[["float"] * len(own)]
            * (may_overload and own == types and self.random.random() < 0.2),
        ]
        for index, each in enumerate(overloads):
            parameters = ", ".join(f"{type} a{i}" for i, type in enumerate(each))
            body = f'printf("{index}:%g ", 1.0 * a0); return a0 - 1.5 * a{len(each) - 1};'
            self.library.append(f"inline {result} {name}({parameters}) {{ {body} }}")
        return f"ext$::{name}"

    def wrapper(self) -> str:
        name, result = self.name("wrap_"), self.choose(TYPES)
        types = [self.choose(TYPES) for _ in range(self.random.randint(1, 2))]
        names = ["a", "b"][: len(types)]
        given = [self.choose((*VALUES, *["next$()"] * 3)) for _ in names]
        order = self.choose(([*range(len(names))],) * 3 + ([*range(len(names))][::-1], [0]))
        roll = self.random.random()
        target = self.target([types[i] for i in order], result, may_overload=roll > 0.35)
        passed = ", ".join(names[i] for i in order)
        parameters = ", ".join(map(" ".join, zip(types, names, strict=True)))
        call = f"{name}({', '.join(given)})"
        if roll < 0.2:
            head = f"#define {name}({', '.join(names)})"
            self.compat.append(f"#if {NEW}\n{head} {target}({passed})\n#else\n{head} 0\n#endif")
            return self.consume(call)
        head, live = f"inline {self.choose((result, result, 'auto'))} {name}({parameters})", passed
        if roll < 0.35 and len(order) == len(names):
            head = f"template <typename... Args>\nauto {name}(Args&&... args)"
            live = "std::forward<Args>(args)..."
        body = f"#if {NEW}\n  return {target}({live});\n#else\n  return 0;\n#endif"
        if roll > 0.85:
            head, body = f"inline void {name}({parameters})", f"#if !{NEW}\n  tick();\n#endif"
        self.compat.append(f"namespace compat {{\n{head} {{\n{body}\n}}\n}}")
        statement = self.choose((f"compat::{call};", f"if (d) compat::{call};"))
        return statement if roll > 0.75 else self.consume(f"compat::{call}")

    def alias(self) -> str:
        name, target = self.name("wrap_"), self.name("Type")
        self.library.append(f"using {target} = {self.choose(TYPES)};")
        new = self.choose((f"using {name} = ext$::{target};", f"typedef ext$::{target} {name};"))
        self.compat.append(f"#if {NEW}\n{new}\n#else\nusing {name} = int;\n#endif")
        shadow = f"struct ext$ {{ using {target} = short; }};\n" * (self.random.random() < 0.2)
        return f"{{\n{shadow}{self.consume(f'static_cast<{name}>(300)')}\n}}"

    def local(self) -> str:
        """A variable that only dead code names, though a macro may read it too."""
        name, peek = self.name("spare"), self.name(self.choose(("PEEK", "peek")))
        value = self.choose(("n + 1", "d ? 2 : n", "2.5f", "next$()", "n++", "(n = 5)", "n += 2"))
        self.helpers.append(f"#define {peek}() show({name})")
        live = self.choose(("show(0);", "show(0);", f"{peek}();"))
        arms = f"#if {self.check()}\n{live}\n#else\nshow({name});\n#endif"
        return f"{self.choose(TYPES)} {name} = {value};\n{arms}\nshow(next$());"

    def idle(self) -> str:
        """A branch that is left empty, or code that is left behind an exit."""
        old, new = (f"#if {sign}{self.check()}\n{{}}\n#endif" for sign in ("!", ""))
        emptied, leaves = old.format("show(1);"), new.format("break;")
        return self.choose(
            (
                f"if ({self.choose(('d', '!d', 'n++', 'next$()'))}) {{\n{emptied}\n}}",
                f"if (d) {{\n{emptied}\n}} else {{\nshow(2);\n}}",
                f"if (n) if (d) {{\nshow(2);\n}} else {{\n{emptied}\n}} else show(3);",
                f"if (d) {{\nshow(2);\n}} else {{\n{emptied}\n}}",
                f"switch (d) {{\ncase 0:\nshow(2);\n{leaves}\nshow(3);\ndefault:\nshow(4);\n}}",
                f"while (true) {{\nshow(2);\n{leaves}\nshow(3);\nbreak;\n}}",
                f"while (true) {{\nif (d)\n{leaves}\nshow(3);\nbreak;\n}}",
            )
        )


def program(seed: int) -> Program:
    unit = Unit(seed)
    makers = (unit.ternary, unit.orphan, unit.wrapper, unit.wrapper, unit.alias)
    makers += (unit.local, unit.idle)
    parts = [unit.choose(makers)() for _ in range(unit.random.randint(2, 3))]
    body = indented("\n".join([LOCALS, *parts, "show(n);"]))
    library, compat, helpers = map("\n\n".join, (unit.library, unit.compat, unit.helpers))
    includes = '#include "../ext$.h"\n#include "version$.h"'
    files = {
        "ext$.h": f"// The library under p$.\n#pragma once\nnamespace ext$ {{\n{library}\n}}\n",
        "_compat/version$.h": VERSION_HEADER,
        "_compat/api$.h": f"#pragma once\n{includes}\n\n{compat}\n",
        "main.cpp": f"{HEAD}\n{helpers}\n\nvoid run(int d) {{\n{body}\n}}\n",
    }
    return numbered(seed, files)

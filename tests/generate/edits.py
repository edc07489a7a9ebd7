"""A small project whose files all depend on each other, and random changes to it."""

from random import Random

from tests.generate import KINDS, cmake

# Each file is made of some of its pieces. Few names are used, so that most changes matter.
FLAGS = (
    'import torch\nNEW = torch.__version__ >= "2.4"\n',
    "import torch\nfrom .limits import NEEDED\nNEW = torch.__version__ >= NEEDED\n",
    "import torch\nfrom limits import *\nOLD = torch.__version__ < NEEDED\n",
    "import torch\nLOSSY = float(torch.__version__[:3]) >= 2.2\n",
    'import torch\ndef has(x):\n    text = """\n    a"""\n    return torch.__version__ >= "2.5"\n',
    "import torch\nfrom .limits import bound\ndef late():\n  return torch.__version__ > bound()\n",
    "LATER = not NEW\n",
    "NEW = False\n",
)
LIMITS = (
    'NEEDED = "2.12"\n',
    'NEEDED = "2.14"\n',
    'def bound():\n    return "2.3"\n',
    'def bound():\n    print()\n    return "2.3"\n',
    "__all__ = []\n",
    "def broken(:\n",
)
USES = (
    "from pkg.flags import NEW\nif NEW:\n    print(1)\nelse:\n    print(2)\n",
    "from pkg.flags import *\nif OLD or LATER:\n    print(3)\n",
    "from pkg import flags\nif flags.LOSSY:\n    print(4)\n",
    "import pkg\nif pkg.NEW:\n    print(5)\n",
    "import pkg\ndef f(x):\n    if pkg.flags.has(x.y):\n        print(6)\n",
    "from pkg.flags import late\ndef g():\n    if not late():\n        raise RuntimeError\n",
    "from pkg.flags import NEW as RENAMED\n",
    "from use import RENAMED\nif RENAMED:\n    print(7)\n",
    "from flags import NEW\nif not NEW:\n    print(8)\n",
    "import pkg.flags\npkg.flags.NEW = False\n",
    "import pkg.limits\npkg.limits.NEEDED = '3.0'\n",
    "from unittest import mock\nfrom pkg.flags import late\n"
    "def test_it():\n    with mock.patch('torch.__version__', '2.0'):\n        late()\n",
)
PACKAGE = ("from .flags import *\n", "from . import flags\n", "from .limits import NEEDED\n")
MACROS = (
    "#define HAS (TORCH_VERSION_MINOR >= NEEDED)\n",
    "#define GE(x) (CUDA_VERSION >= x)\n",
    "#define NEEDED 4\n",
    "#define CUDA_VERSION 0\n",
    "#undef HAS\n",
    "#if HAS\n#define FEATURE 1\n#endif\n",
)
INCLUDES = (
    '#include "has.h"\n',
    '#include "all.h"\n',
    '#include "inner.h"\n',
    '#include "old.h"\n',
    "#include <cuda.h>\n",
    "#include <vector>\n",
    "#include <torch/version.h>\n",
    "#ifdef OTHER\n#include <cuda.h>\n#endif\n",
)
TESTS = (
    "#if HAS\nint a;\n#else\nint b;\n#endif\n",
    "#if GE(11000)\nint c;\n#endif\n",
    "#if CUDA_VERSION >= 11020\nint d;\n#endif\n",
    "#ifdef FEATURE\nint e;\n#endif\n",
    "#if TORCH_VERSION_MAJOR >= 2\nint f;\n#endif\n",
)
PIECES = {
    "python": {
        **dict.fromkeys(("pkg/flags.py", "pkg/flags/__init__.py", "flags.py"), FLAGS),
        **dict.fromkeys(("pkg/limits.py", "limits.py", "src/limits.py", "pkg/limits.pyi"), LIMITS),
        **dict.fromkeys(("use.py", "pkg/ops.py", "tools/use.py", "build/use.py"), USES),
        "pkg/__init__.py": PACKAGE,
        "src/pkg/__init__.py": PACKAGE,
        "setup.py": ("import use\n", "import tools.use\n"),
    },
    "cpp": {
        **dict.fromkeys(("has.h", "other/has.h", "third_party/old.h"), MACROS),
        **dict.fromkeys(("all.h", "other/all.h", "build/main.cpp"), INCLUDES),
        **dict.fromkeys(("inner.h", "a.cpp", "other/b.cu"), INCLUDES + TESTS),
    },
}
START = {
    "python": {
        "pkg/__init__.py": PACKAGE[0],
        "pkg/flags.py": "".join(FLAGS[1:7]),
        "pkg/limits.py": LIMITS[0] + LIMITS[2],
        "limits.py": LIMITS[0],
        "use.py": "".join(USES[:7]),
        "pkg/ops.py": "".join(USES[7:9]) + USES[-1],
        "tools/use.py": "".join(USES[3:6]),
    },
    "cpp": {
        "has.h": "".join(MACROS[:3]),
        "all.h": INCLUDES[0] + INCLUDES[4] + INCLUDES[6],
        "inner.h": TESTS[2] + TESTS[4],
        "a.cpp": INCLUDES[1] + INCLUDES[2] + "".join(TESTS),
        "other/b.cu": INCLUDES[5] + "".join(TESTS[1:3]),
    },
}


def project(kind: str, seed: int) -> dict[str, str]:
    """`kind` is a language, or one of the kinds of program."""
    if kind == "cmake":
        return {"CMakeLists.txt": "include(a.cmake)\n", "a.cmake": cmake.program(Random(seed))}
    return START[kind] if kind in START else KINDS[kind](seed).paths()


def changed(files: dict[str, str], kind: str, random: Random) -> dict[str, str]:
    """The files after one edit, addition or deletion."""
    pieces = PIECES.get(kind) or {
        name: [text, *text.splitlines(keepends=True)]
        for path, text in files.items()
        for name in (path, path.rpartition("/")[2])
    }
    path, action = random.choice(sorted(files)), random.random()
    lines = files[path].splitlines(keepends=True)
    at = random.randint(0, len(lines))
    if action < 0.3:
        comment = "// NEW\n" if path.endswith((".h", ".cpp", ".cu")) else "# NEW\n"
        lines.insert(at, random.choice((comment, "\n", comment * 150)))
    elif action < 0.45:
        del lines[at - 1 : at]
    elif action < 0.55 and len(files) > 1:
        return {name: text for name, text in files.items() if name != path}
    else:
        path = random.choice(sorted(pieces))
        lines = [files.get(path, ""), random.choice(pieces[path])]
        random.shuffle(lines)
    return files | {path: "".join(lines)}

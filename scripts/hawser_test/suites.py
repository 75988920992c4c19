# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Find the suites, and say where and how each one runs."""

from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from hawser_vm.host import BUILD, CHECKOUT

PYTEST = ("/usr/bin/python3", "-m", "pytest", "-q")  # Debian's interpreter has pyverbs


class Kind(Enum):
    CTEST = auto()  # on the host, once
    HOST_PYTEST = auto()  # on the host, once
    PAIR_PYTEST = auto()  # on the host, once for each kernel; it boots its own guests
    GOOGLETEST = auto()  # in a guest
    GUEST_PYTEST = auto()  # in a guest


# The folders of tests/ that hold suites, and the kind of a suite there: first of one that has a
# CMakeLists.txt, then of one for pytest.
PLACES = {
    "host": (Kind.CTEST, Kind.HOST_PYTEST),
    "own_guest": (None, Kind.HOST_PYTEST),
    "pair": (None, Kind.PAIR_PYTEST),
    "guest": (Kind.GOOGLETEST, Kind.GUEST_PYTEST),
}

# These are slow, and run only when named.
ON_REQUEST = ("package", "signing", "upstream")

# These load many other modules, so nothing runs after them in the same boot.
LAST_IN_BOOT = ("network", "consumers")

# These measure time, and KASAN makes a guest many times slower. There they run only when named.
NOT_ON_DEBUG = ("dialogues", "isolation")

# These wait for minutes, so they have a boot of their own, whose clock skips idle time.
VIRTUAL_TIME = ("dialogues",)


@dataclass(frozen=True)
class Suite:
    place: str
    name: str  # its folder in tests/PLACE
    kind: Kind

    def command(self, xml: Path) -> list[str]:
        """Return the command that runs the suite from the checkout and writes JUnit XML."""
        if self.kind is Kind.CTEST:
            options = ["--output-on-failure", "--no-tests=error", "--output-junit", str(xml)]
            return ["ctest", "--test-dir", str(BUILD / "user"), *options]
        if self.kind is Kind.GOOGLETEST:
            return [str(BUILD / f"user/bin/{self.name}_test"), f"--gtest_output=xml:{xml}"]
        return [*PYTEST, f"--junitxml={xml}", f"tests/{self.place}/{self.name}"]


def discover() -> list[Suite]:
    """Go by the sources, so that a program which was not built fails rather than vanishes."""
    found = []
    for place, (compiled, python) in PLACES.items():
        for folder in sorted(CHECKOUT.glob(f"tests/{place}/*")):
            if compiled and (folder / "CMakeLists.txt").exists():
                found.append(Suite(place, folder.name, compiled))
            elif any(folder.glob("test_*.py")):
                found.append(Suite(place, folder.name, python))
    return found


def boots(suites: list[Suite]) -> list[list[Suite]]:
    """Share the guest suites out among a few boots, so that one crash does not hide all."""
    virtual = [suite for suite in suites if suite.name in VIRTUAL_TIME]
    programs = [s for s in suites if s.kind is Kind.GOOGLETEST and s not in virtual]
    python = [suite for suite in suites if suite.kind is Kind.GUEST_PYTEST]
    last = [suite for name in LAST_IN_BOOT for suite in python if suite.name == name]
    others = [suite for suite in python if suite not in last]
    groups = [programs, virtual, others + last[:1], *([suite] for suite in last[1:])]
    return [group for group in groups if group]

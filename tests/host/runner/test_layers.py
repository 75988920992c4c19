# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""scripts/layers, on the real objects of a module of three files."""

import subprocess

import pytest

from pysupport.environment import CHECKOUT

pytestmark = pytest.mark.host

ORDER = "# Lowest first.\ncore/\n.\n"
UPWARD = "allow core/a.c -> top: it recurses\n"


def check(root, layers, calls):
    """Each file defines one function, which calls those that `calls` lists for it."""
    folder = root / "demo"
    (folder / "core").mkdir(parents=True)
    objects = [folder / "core/a.o", folder / "core/b.o", folder / "top.o"]
    for obj in objects:
        source = obj.with_suffix(".c")
        body = "".join(f"{callee}();" for callee in calls.get(obj.stem, []))
        source.write_text(f"void a(void), b(void), top(void); void {obj.stem}(void) {{{body}}}\n")
        subprocess.run(["cc", "-c", source, "-o", obj], check=True)
        obj.with_name(f".{obj.name}.cmd").write_text(f"source_{obj} := {source}\n")
    (root / "demo/demo.mod").write_text("".join(f"{obj}\n" for obj in objects))
    (root / "modules.order").write_text(f"{folder}/demo.o\n")
    if layers:
        (folder / "layers").write_text(layers)

    done = subprocess.run([CHECKOUT / "scripts/layers", root], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (1 if done.stdout else 0, "")
    return done.stdout.removeprefix("demo: ").rstrip()


@pytest.mark.parametrize(
    "layers, calls, finding",
    [
        (ORDER, {"top": ["a", "b"], "a": ["b"]}, ""),
        (ORDER, {"a": ["top"]}, "goes up a layer: core/a.c -> top (top.c)"),
        ("core/a.c\n" + ORDER, {"a": ["b"]}, "goes up a layer: core/a.c -> b (core/b.c)"),
        (ORDER + UPWARD, {"a": ["top"], "top": ["a"]}, ""),
        (ORDER + UPWARD, {"top": ["a"]}, "allowance is not needed: core/a.c -> top"),
        (ORDER + "allow top.c -> a: why", {"top": ["a"]}, "allowance is not needed: top.c -> a"),
        (ORDER + "allow core/b.c -> a: why", {"a": ["b"], "b": ["a"]}, ""),
        (
            ORDER,
            {"a": ["b"], "b": ["a"]},
            "circle: core/a.c -> b (core/b.c), core/b.c -> a (core/a.c)",
        ),
        (None, {"a": ["top"]}, ""),
        (
            None,
            {"a": ["top"], "top": ["a"]},
            "circle: core/a.c -> top (top.c), top.c -> a (core/a.c)",
        ),
        (".\n", {}, "in no layer: core/a.c, core/b.c"),
        (
            ORDER + "allow core/a.c -> top:",
            {"a": ["top"]},
            "layers: neither a path nor an allowance with a reason: allow core/a.c -> top:",
        ),
    ],
)
def test_calls_must_go_one_way(tmp_path, layers, calls, finding):
    assert check(tmp_path, layers, calls) == finding

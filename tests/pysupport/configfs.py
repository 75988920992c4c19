# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Build a storage target in configfs, and take it down again."""

from contextlib import ExitStack
from pathlib import Path

ROOT = Path("/sys/kernel/config")


class Configuration(ExitStack):
    """Directories and links that go, newest first, when the with block ends."""

    def mkdir(self, path: Path, **attributes: object) -> Path:
        path.mkdir()
        self.callback(path.rmdir)
        for name, value in attributes.items():
            (path / name).write_text(str(value))
        return path

    def link(self, path: Path, target: Path) -> Path:
        path.symlink_to(target)
        self.callback(path.unlink)
        return path

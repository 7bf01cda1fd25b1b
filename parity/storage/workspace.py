"""The folders that parity keeps in a project."""

import os
from dataclasses import dataclass
from pathlib import Path

from parity.model.errors import ParityError
from parity.storage.files import private_folder, read_sealed, write_sealed

RECORDINGS_IGNORED = "*\n!demo/\n!demo/**\n"  # the .gitignore of a new recordings/


@dataclass(frozen=True)
class Workspace:
    root: Path
    writable: bool = True

    def _folder(self, path: Path) -> Path:
        return private_folder(path) if self.writable else path

    @property
    def fixtures(self) -> Path:
        return self._folder(self.root / "fixtures")

    @property
    def reports(self) -> Path:
        return self._folder(self.root / "reports")

    @property
    def state(self) -> Path:
        return self._folder(self.root / ".parity")

    @property
    def cache(self) -> Path:
        shared = os.environ.get("PARITY_CACHE")
        return self.root / shared if shared else self.state

    @property
    def own_paths(self) -> list[Path]:
        """What parity's commands write, and their options."""
        return [
            self.cache,
            *(self.root / name for name in ("fixtures", "reports", "docs/reports", "parity.toml")),
        ]

    def shown(self, path: Path) -> str:
        """A path as short as it can be said from the project's folder."""
        whole, root = path.absolute(), self.root.absolute()
        return os.fsencode(whole.relative_to(root) if whole.is_relative_to(root) else whole).decode(
            errors="replace"
        )

    def mark_latest(self, run: Path) -> None:
        write_sealed(self.state / "latest", self.shown(run))

    def latest(self) -> Path:
        found = read_sealed(self.root / ".parity" / "latest", str)
        if found is None:
            raise ParityError("no run has been saved from this folder yet; start with `parity run`")
        return self.root / found

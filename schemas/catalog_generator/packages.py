"""The packages in `catalog/packages.tsv`, and their download by each registry's own client."""

import json
import subprocess
import sys
import tarfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

# The wheels are only read, so this Python need not be the one that they ask for.
WHEEL_PYTHON = "3.14"


@dataclass(frozen=True)
class Package:
    registry: str
    name: str
    version: str
    month: str
    licence: str
    project: str

    def folder(self, cache: Path) -> Path:
        return cache / self.registry / f"{self.name}-{self.version}"


def rows(table: Path) -> list[list[str]]:
    lines = table.read_text().splitlines()
    return [line.split("\t") for line in lines if line and not line.startswith("#")]


def download(packages: list[Package], cache: Path) -> None:
    """Unpacks each package into its folder, unless it is there. None of their code is run."""
    missing = [package for package in packages if not package.folder(cache).exists()]
    for package in missing:
        package.folder(cache).parent.mkdir(parents=True, exist_ok=True)
        if package.registry == "pypi":
            _wheel(package, cache)
        elif package.registry == "npm":
            _tarball(package, cache)
    if crates := [package for package in missing if package.registry == "crates"]:
        _crates(crates, cache)


def _wheel(package: Package, cache: Path) -> None:
    archives = cache / "archives" / f"{package.name}-{package.version}"
    options = ["--quiet", "--no-deps", "--only-binary=:all:", f"--python-version={WHEEL_PYTHON}"]
    wanted = [f"--dest={archives}", f"{package.name}=={package.version}"]
    subprocess.run([sys.executable, "-m", "pip", "download", *options, *wanted], check=True)
    with zipfile.ZipFile(next(archives.glob("*.whl"))) as wheel:
        wheel.extractall(archives / "package")
    (archives / "package").rename(package.folder(cache))


def _tarball(package: Package, cache: Path) -> None:
    archives = cache / "archives" / f"{package.name}-{package.version}"
    archives.mkdir(parents=True, exist_ok=True)
    command = ["npm", "pack", "--silent", f"{package.name}@{package.version}"]
    name = subprocess.check_output(command, cwd=archives, text=True).strip()
    with tarfile.open(archives / name) as tarball:
        tarball.extractall(archives, filter="data")
    (archives / "package").rename(package.folder(cache))


def _crates(crates: list[Package], cache: Path) -> None:
    project = cache / "archives" / "crates"
    project.mkdir(parents=True, exist_ok=True)
    (project / "Cargo.toml").write_text(
        '[package]\nname = "download"\nedition = "2024"\n[lib]\npath = "lib.rs"\n[dependencies]\n'
        + "".join(f'{crate.name} = "={crate.version}"\n' for crate in crates)
    )
    output = subprocess.check_output(["cargo", "metadata", "--format-version=1"], cwd=project)
    manifests = {found["name"]: found["manifest_path"] for found in json.loads(output)["packages"]}
    for crate in crates:
        crate.folder(cache).unlink(missing_ok=True)
        crate.folder(cache).symlink_to(Path(manifests[crate.name]).parent)

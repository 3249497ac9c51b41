import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]


def build_distribution(kind, source, output_directory):
    script = f"import sys, setuptools.build_meta as backend; backend.build_{kind}(sys.argv[1])"
    subprocess.run(
        [sys.executable, "-c", script, output_directory], cwd=source, check=True, capture_output=True
    )
    return next(output_directory.iterdir())


def test_wheel_built_from_sdist_is_complete_and_runs_outside_the_checkout(tmp_path):
    shutil.copytree(
        ROOT, tmp_path / "copy", ignore=shutil.ignore_patterns(".*", "__pycache__", "build", "*venv")
    )
    with tarfile.open(build_distribution("sdist", tmp_path / "copy", tmp_path / "sdist")) as sdist:
        sdist.extractall(tmp_path / "source", filter="data")
    with zipfile.ZipFile(
        build_distribution("wheel", next((tmp_path / "source").iterdir()), tmp_path / "wheel")
    ) as wheel:
        wheel.extractall(site := tmp_path / "site")
        installed = {name for name in wheel.namelist() if ".dist-info/" not in name}
    package = (path for path in (tmp_path / "copy/crfrepair").rglob("*") if path.is_file())
    packs = {f"crfrepair/packs/{pack.name}" for pack in ROOT.glob("rules/*.toml")}
    assert installed == {path.relative_to(tmp_path / "copy").as_posix() for path in package} | packs
    script = "import crfrepair; print(crfrepair.__file__, crfrepair.clean('Um, we saw the the dog.'))"
    result = subprocess.run([sys.executable, "-c", script], cwd=site, capture_output=True, text=True)
    assert result.stdout == f"{site / 'crfrepair/__init__.py'} We saw the dog.\n"

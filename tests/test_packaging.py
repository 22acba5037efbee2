"""The wheel, extracted outside the checkout, serves the app with its packaged assets."""

import asyncio
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from tests.harness import SessionClient, run_app_server

REPOSITORY_ROOT = Path(__file__).parent.parent
# Each source directory, and its path in the wheel.
PACKAGE_DIRECTORIES = {
    "app/ridgeci_app": "ridgeci_app",
    "assets": "ridgeci_app/assets",
    "ridgeci_core": "ridgeci_core",
}


def test_wheel_contains_all_files_and_serves_the_app(tmp_path):
    source_root = tmp_path / "source"
    install_root = tmp_path / "installed"
    ignore_caches = shutil.ignore_patterns("__pycache__")
    for directory in ("app", "assets", "ridgeci_core"):
        shutil.copytree(REPOSITORY_ROOT / directory, source_root / directory, ignore=ignore_caches)
    for file_name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(REPOSITORY_ROOT / file_name, source_root)
    build_script = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build_script], cwd=source_root, check=True, capture_output=True)
    with zipfile.ZipFile(next(source_root.glob("dist/*.whl"))) as wheel:
        wheel.extractall(install_root)

    for source_path, wheel_path in PACKAGE_DIRECTORIES.items():
        directory = source_root / source_path
        expected_files = [path.relative_to(directory) for path in directory.rglob("*.*")]
        missing_files = [path for path in expected_files if not (install_root / wheel_path / path).exists()]
        assert missing_files == []
    assert (install_root / "ridgeci_core/py.typed").exists()
    assert "the ridgeci developers" in next(install_root.glob("*.dist-info/licenses/LICENSE")).read_text()
    assert "ridgeci = ridgeci_app.cli:main" in next(install_root.glob("*/entry_points.txt")).read_text()

    async def fetch_document_text(url):
        tab = await SessionClient.open_session(f"{url}?data=ridgecrest&n_boot=100")
        await tab.wait_until(lambda: tab.has_text("With 90% confidence"))
        await tab.close()
        return str(tab.models)

    # The checkout is installed too, so a marker in a script identifies the copy that is served.
    with (install_root / "ridgeci_app/assets/web/connection.js").open("a") as script:
        script.write("// from the wheel")
    with run_app_server(cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(install_root)}) as (url, _):
        assert "from the wheel" in asyncio.run(fetch_document_text(url))

"""Builds the wheel of `import brisk`, for pip and for `./dev package`. usage: wheel_backend.py BUILD FOLDER"""

from __future__ import annotations

import base64
import hashlib
import re
import subprocess
import sys
import sysconfig
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LIBRARY = "plugins/module/libbrisk.so"


def write_wheel(build: Path, folder: Path) -> str:
    version = re.findall(r"version: '(.*?)'", (ROOT / "meson.build").read_text())[0]
    tag, about = f"cp39-abi3-{re.sub('[-.]', '_', sysconfig.get_platform())}", f"brisk-{version}.dist-info"
    files = {f"brisk/{path.name}": path.read_bytes() for path in (ROOT / "plugins/module/brisk").glob("*.*")}
    with tempfile.NamedTemporaryFile() as stripped:
        subprocess.run(["strip", "-o", stripped.name, build / LIBRARY], check=True)
        files["brisk/libbrisk.so"] = Path(stripped.name).read_bytes()
    files[f"{about}/LICENSE"] = (ROOT / "LICENSE").read_bytes()
    files[f"{about}/WHEEL"] = f"Wheel-Version: 1.0\nGenerator: brisk\nRoot-Is-Purelib: false\nTag: {tag}\n".encode()
    files[f"{about}/METADATA"] = (f"Metadata-Version: 2.1\nName: brisk\nVersion: {version}\nLicense: MIT\n"
                                  "Summary: Linux profiles as tables\nRequires-Python: >=3.9\n").encode()
    record = "".join(f"{name},sha256={base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip('=')},"
                     f"{len(data)}\n" for name, data in files.items())
    files[f"{about}/RECORD"] = f"{record}{about}/RECORD,,\n".encode()
    name = f"brisk-{version}-{tag}.whl"
    with zipfile.ZipFile(folder / name, "w", zipfile.ZIP_DEFLATED) as wheel:
        for path, data in files.items():
            wheel.writestr(path, data)
    return name


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    with tempfile.TemporaryDirectory() as build:
        subprocess.run(["meson", "setup", "--auto-features=disabled", "-Ddebug=false", build, ROOT], check=True)
        subprocess.run(["ninja", "-C", build, LIBRARY], check=True)
        return write_wheel(Path(build), Path(wheel_directory))


if __name__ == "__main__":
    write_wheel(Path(sys.argv[1]), Path(sys.argv[2]))

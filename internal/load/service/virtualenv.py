"""Makes a side's own virtual environment, which sees what this Python has installed behind its own packages.

Arguments: the environment's folder, the user's repository, and the side's checkout.
"""

import sys

sys.path[:] = filter(None, sys.path)  # the checkout may have a folder named venv or site

import os
import shlex
import site
import sysconfig
import venv
from pathlib import Path


def write_program(path: Path, command: str) -> None:
    if not os.path.lexists(path):
        path.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        path.chmod(0o755)


def is_python_script(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            first = file.readline(500)
    except OSError:
        return False
    return first.startswith(b"#!") and b"python" in first


def main(own: Path, repository: Path, checkout: Path) -> None:
    venv.EnvBuilder(system_site_packages=True, symlinks=True).create(own)
    python = shlex.quote(str(own / "bin" / "python"))
    outer = [site.getusersitepackages()] * bool(site.ENABLE_USER_SITE) + site.getsitepackages()

    # After the user's own `pip install -e .`, both sides would import the user's work tree.
    editable = [Path(entry).resolve() for entry in sys.path if "-packages" not in entry and not entry.startswith(sys.base_prefix)]
    lines = [str(checkout / path.relative_to(repository)) for path in editable if repository in (path, *path.parents)]
    lines += [f"import site; site.addsitedir({folder!r})" for folder in outer if os.path.isdir(folder)]
    packages = next(own.glob("lib/*/site-packages"))
    (packages / "zz_loadgate_outer.pth").write_text("\n".join(lines) + "\n")

    for name in ("pip", "pip3", "pip%d.%d" % sys.version_info[:2]):
        write_program(own / "bin" / name, f"{python} -m pip")
    # A server that is installed already, such as gunicorn, has to run in this environment too.
    for folder in (Path(site.getuserbase(), "bin"), Path(sysconfig.get_path("scripts"))):
        for script in filter(is_python_script, folder.glob("*")):
            write_program(own / "bin" / script.name, f"{python} {shlex.quote(str(script))}")


main(*(Path(argument).resolve() for argument in sys.argv[1:]))

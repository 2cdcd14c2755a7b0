"""For `make test-wheel`: the package as users install it."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pip
import pytest
from conftest import EPISODE, NEWS, TINY, run_python

WHEEL = Path(os.environ["WHEEL"]).resolve()
TORCH_PYTHON = os.path.abspath(os.environ["TORCH_PYTHON"])
TAG_AND_TRAIN = """if True:
    import exner
    model = exner.train("news.txt", out="run", model="tiny", steps=2, resume=True)
    tagger = exner.Tagger("episode.txt", model=model, rules=[("always", "food", "\\U0001F355")])
    tagger.save("bank")
    print(*(entity.label for entity in tagger.tag("Ana met Bo in Oslo last June \\U0001F355")))
"""
FOUND = "who who where when food\n"
TAG = ["tag", "--bank", "bank", "--format", "text", "--quiet"]


def run(*command, **more):
    done = subprocess.run(command, capture_output=True, text=True, **more)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def work(tmp_path):
    shutil.copytree(TINY, tmp_path / "tiny")
    for file in (EPISODE, NEWS):
        shutil.copy(file, tmp_path)
    return tmp_path


def test_the_wheel_needs_only_glibc_and_zlib(tmp_path):
    assert re.fullmatch(r"exner-[\d.]+-py3-none-manylinux\S+\.whl", WHEEL.name)
    with zipfile.ZipFile(WHEEL) as wheel:
        wheel.extractall(tmp_path)
    carried = list((tmp_path / "exner.libs").iterdir())
    programs = [tmp_path / "exner/_built" / name for name in ("exner", "libexner.so")]
    needed = set(run("patchelf", "--print-needed", *carried, *programs).split())
    hosts = {name.partition(".so")[0] for name in needed - {path.name for path in carried}}
    glibc = {"libc", "libm", "libdl", "librt", "libpthread", "libresolv"}
    assert {name for name in hosts if not name.startswith("ld-linux")} - glibc == {"libz"}
    assert (tmp_path / "exner/py.typed").exists()


def copy_python(root):
    """This Python with its standard library, pip, and the libraries that those link."""
    python, standard = Path(sys.executable).resolve(), Path(sysconfig.get_path("stdlib"))
    unwanted = shutil.ignore_patterns("site-packages", "test", "__pycache__", "config-*", "_tk*")
    shutil.copytree(standard, root / standard.relative_to("/"), ignore=unwanted)
    shutil.copytree(pip.__path__[0], root / "tools/pip")
    linked = run("ldd", python, *(standard / "lib-dynload").glob("[!_]*.so"))
    linked += run("ldd", *(standard / "lib-dynload").glob("_[!t]*.so"))
    for file in {python, *map(Path, re.findall(r"(/\S+) \(0x", linked))}:
        (root / file.relative_to("/")).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, root / file.relative_to("/"))
    (root / "tmp").mkdir()
    return python


def test_a_bare_chroot(work):
    python = copy_python(work)
    assert not list(work.rglob("libhdf5*")) and not list(work.rglob("libcurl*"))
    shutil.copy(WHEEL, work)
    as_root = [] if os.geteuid() == 0 else [shutil.which("unshare"), "--map-root-user"]
    chroot = [*as_root, shutil.which("chroot", path="/usr/sbin:/usr/bin"), work]
    environment = {"PYTHONPATH": "/tools:/site", "HOME": "/"}
    pip_install = ["-m", "pip", "install", "--no-index", "--target", "/site", WHEEL.name]
    run(*chroot, python, *pip_install, env=environment)
    assert run(*chroot, python, "-c", TAG_AND_TRAIN, env=environment) == FOUND
    assert (
        run(*chroot, "/site/bin/exner", *TAG, input="hi Zoe", env=environment) == "hi [Zoe](who)\n"
    )


@pytest.fixture(scope="module")
def git_url(tmp_path_factory):
    """A repository of the files as they are now, committed or not."""
    folder = tmp_path_factory.mktemp("repository")
    for name in run("git", "ls-files", "-z", "-co", "--exclude-standard").split("\0"):
        if os.path.isfile(name):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(name, folder / name)
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "test"]):
        run(*git, *command)
    return f"git+file://{folder}"


@pytest.fixture(scope="module")
def fresh(tmp_path_factory):
    folder = tmp_path_factory.mktemp("venv")
    run(sys.executable, "-m", "venv", folder)
    return folder / "bin"


def test_a_missing_package_is_named(git_url, fresh, work):
    (work / "csv.h").write_text("#error this stands for a header that is not there\n")
    done = subprocess.run(
        [fresh / "pip", "wheel", "--no-cache-dir", git_url],
        env={**os.environ, "CPPFLAGS": f"-I{work}"},
        cwd=work,
        capture_output=True,
        text=True,
    )
    assert done.returncode != 0 and "sudo apt-get install libcsv-dev\n" in done.stderr


@pytest.fixture(scope="module")
def built_by_pip(git_url, fresh):
    run(fresh / "pip", "install", git_url, cwd=fresh)
    return run(fresh / "python", "-c", "import exner; print(exner.__path__[0], end='')", cwd=fresh)


def test_pip_builds_from_a_git_url(built_by_pip, fresh, work):
    assert Path(built_by_pip).is_relative_to(fresh.parent)
    assert run_python(TAG_AND_TRAIN, python=fresh / "python", cwd=work) == FOUND
    assert run(fresh / "exner", *TAG, input="hi Zoe", cwd=work) == "hi [Zoe](who)\n"


OTHERS = """if True:
    import h5py, numpy, torch
    square = torch.ones(300, 300, requires_grad=True)
    (square @ square).sum().backward()
    with h5py.File("theirs.h5", "w") as file:
        file["x"] = square.grad.numpy() @ numpy.ones(300)
        print(int(file["x"][0]))
"""
POOLS = """if True:
    import multiprocessing
    with h5py.File(model) as file:
        assert len(file) > 0
    for method in ("fork", "spawn"):
        with multiprocessing.get_context(method).Pool(2) as pool:
            found = pool.map_async(tagger.tag, ["hi Zoe"] * 4).get(120)
        print(found == [tagger.tag("hi Zoe")] * 4)
"""


@pytest.mark.parametrize("build", ["wheel", "source"])
@pytest.mark.parametrize("first", ["exner", "torch"])
def test_beside_numpy_torch_and_h5py(build, first, work, request):
    site = work / "site"
    if build == "wheel":
        run(sys.executable, "-m", "pip", "install", "--no-index", "--target", site, WHEEL)
    else:
        shutil.copytree(request.getfixturevalue("built_by_pip"), site / "exner")
    steps = [(TAG_AND_TRAIN, FOUND), (OTHERS, "180000\n")][:: 1 if first == "exner" else -1] * 2
    code, printed = map("".join, zip(*steps, (POOLS, "True\nTrue\n")))
    environment = {**os.environ, "PYTHONPATH": str(site)}
    assert run_python(code, python=TORCH_PYTHON, cwd=work, env=environment) == printed

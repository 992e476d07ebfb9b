"""The site as a venue gets it: an sdist, a wheel built from that, and an install far from the checkout."""

import re
import subprocess
import sys
import sysconfig
import tarfile
import venv
import zipfile
from pathlib import Path, PurePosixPath

import pytest

from tests.site import harness
from tests.site.buyer import Buyer, add_show
from tests.tickets.reading import pdf_text, scan_pdf
from tests.visitor import Page

CHECKOUT = Path(__file__).parents[2]
PACKAGES = ("ticketing", "bookings", "venues")
FONTS = (".ttf", ".otf", ".woff", ".woff2")


def build(target, source, folder):
    command = [sys.executable, "-m", "hatchling", "build", "--target", target, "--directory", folder]
    subprocess.run(command, cwd=source, check=True)
    (built,) = folder.iterdir()
    return built


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sdist")
    with tarfile.open(build("sdist", CHECKOUT, folder)) as sdist:
        sdist.extraction_filter = getattr(tarfile, "data_filter", None)
        sdist.extractall(folder / "unpacked")
    (source,) = (folder / "unpacked").iterdir()
    return source


@pytest.fixture(scope="module")
def wheel(unpacked, tmp_path_factory):
    return build("wheel", unpacked, tmp_path_factory.mktemp("wheel"))


@pytest.fixture(scope="module")
def shipped(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return {PurePosixPath(name) for name in archive.namelist()}


@pytest.fixture
def installed(wheel, tmp_path, monkeypatch):
    """Makes the harness run the installed command, in a folder that has packages with the same names."""
    prefix = tmp_path / "an install"
    venv.create(prefix, symlinks=True)
    pip = [sys.executable, "-m", "pip", "--isolated", "--python", prefix / "bin/python"]
    subprocess.run([*pip, "install", "--quiet", "--no-index", "--no-deps", "--no-compile", wheel], check=True)
    # A path in a .pth file lends the dependencies, but not the .pth file there that points at the checkout.
    (packages,) = prefix.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    for name in (*PACKAGES, "django", "granian"):
        (tmp_path / "elsewhere" / name).mkdir(parents=True)
        (tmp_path / "elsewhere" / name / "__init__.py").write_text("raise SystemExit('The wrong package.')")
    monkeypatch.chdir(tmp_path / "elsewhere")
    monkeypatch.setattr(harness, "TICKETING", str(prefix / "bin/ticketing"))
    return packages


def files_under(folder):
    found = (path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(folder) for path in found if not path.name.startswith(".")}


def test_the_sdist_can_be_set_up_and_tested_and_has_no_environment(unpacked):
    top = {path.name for path in unpacked.iterdir()}
    assert top >= {"Makefile", "uv.lock", "scripts", "tests", "docs", "README.md"}
    assert top.isdisjoint({".venv", ".tools", ".git", ".env"})
    assert list(unpacked.rglob("*.pyc")) == []


def test_the_wheel_claims_only_its_own_names(shipped):
    assert {path.parts[0] for path in shipped if ".dist-info" not in path.parts[0]} == set(PACKAGES)


def test_the_wheel_has_every_file_of_the_site(shipped):
    places = {name: name for name in PACKAGES}
    places |= {name: f"ticketing/bundled/{name}" for name in ("templates", "static")}
    wanted = {PurePosixPath(to, path) for name, to in places.items() for path in files_under(CHECKOUT / name)}
    assert wanted - shipped == set()


def test_every_vendored_library_and_font_ships_with_a_licence(shipped):
    licences = {path for path in shipped if re.search("licen[cs]e", path.name, re.IGNORECASE)}
    borrowed = [path for path in shipped - licences if "vendor" in path.parts or path.suffix in FONTS]
    assert {path.suffix for path in borrowed} >= {".js", ".wasm", ".woff2", ".ttf"}

    def is_covered(path):
        beside = [licence.name for licence in licences if licence.parent == path.parent]
        # A library has a folder to itself. Other fonts share one, with a licence named after each family.
        family = "" if path.parent.parent.name == "vendor" else path.stem.partition("-")[0]
        return any(name.startswith(family) for name in beside)

    assert [path for path in borrowed if not is_covered(path)] == []


def test_a_ticket_is_bought_from_the_installed_wheel(installed, real_site):
    # The copied home's files came from the checkout. Without the stamp they are collected afresh.
    (real_site.home / "static/.sources").unlink()
    with real_site.serve(PAYMENT_PROVIDER="sandbox") as server, Buyer(server.url) as buyer:
        booking = buyer.pay(buyer.hold(add_show(real_site)))
        assert Page(booking).state == "confirmed"

        tickets = buyer.get(f"{booking.url}tickets.pdf").content
        assert "Gig" in pdf_text(tickets)
        assert scan_pdf(tickets) == [code for (code,) in real_site.sql("SELECT code FROM bookings_ticket")]

        stylesheet = buyer.get(re.search(r"/static/css/site\.\w+\.css", booking.text)[0])
        font = re.search(r"[\w./-]+\.woff2", stylesheet.text)[0]
        assert buyer.get(f"/static/css/{font}").content.startswith(b"wOF2")
        assert "admin-site/admin." in buyer.get("/admin/login/").text

        harness.wait_for(lambda: list((real_site.home / "mail").glob("*.eml")), "the task cluster's mail")
        code = f"import {', '.join(PACKAGES)}, sys; print({', '.join(f'*{n}.__path__' for n in PACKAGES)})"
        where = real_site.run("shell", "-v0", "-c", f"{code}; assert {str(CHECKOUT)!r} not in sys.path")
        assert where.returncode == 0, where.stderr
        assert where.stdout.strip() == " ".join(str(installed / name) for name in PACKAGES)
        assert "Traceback" not in server.output

        german = buyer.get("/no-such-page/", headers={"Accept-Language": "de"})
        assert "Seite nicht gefunden" in german.text

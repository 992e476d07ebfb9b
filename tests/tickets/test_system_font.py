from bookings.tickets.pdf import system_font
from scripts import install, system, virtualenv


def test_the_font_is_found_wherever_a_system_files_it(tmp_path, monkeypatch):
    monkeypatch.setattr(system_font, "_FOLDERS", (str(tmp_path / "none"), str(tmp_path)))
    assert not system.is_present("fonts")
    (tmp_path / "noto-cjk").mkdir()
    (tmp_path / "noto-cjk/NotoSansCJK-Regular.ttc").touch()
    assert system.is_present("fonts")


def test_the_set_up_goes_on_if_it_cannot_install_the_font(tmp_path, monkeypatch, capsys):
    steps = []
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(system_font, "_FOLDERS", ())
    monkeypatch.setattr(virtualenv, "bring_up_to_date", lambda: steps.append("packages"))
    assert (install.main(["fonts"]), steps) == (0, ["packages"])
    assert "spell Chinese, Japanese and Korean in Latin letters" in capsys.readouterr().err

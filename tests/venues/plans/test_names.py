"""Headings, levels, spellings and encodings as people have them."""

import pytest

from tests.venues.plans.test_read_tables import read, workbook
from venues.plans.changes import compare
from venues.plans.plan import PlanError
from venues.plans.read import read_plan

TWO_LEVELS = "level,section,row,seat\nStalls,Left,A,1\nStalls,Centre,A,1\nBalcony,Left,A,1\n"


def keys(content, current=None):
    return {seat.key for seat in read(content, current).seats}


@pytest.mark.parametrize(
    ("header", "more"),
    [
        ("seat_id,row_name,section", ""),
        ("SeatID,RowID,SectionID", ""),
        ("Seat #,Row #,Section Label", ""),
        ("seat_code,row_code,block_no", ""),
        ("Sitznummer,Reihe Nr.,Bereich", ""),
        ("N° de siège,Numéro de rang,Secteur", ""),
        ("Número de asiento,Fila,Sección", ""),
        ("chair_no,table_number,area_name", ""),
        ("seat,row,level", ""),
        ("seat_number,row,section_name,seat_id,section_number,section_id", ",9041,3,77"),
        ("seat_label,row_label,section,seat_id,row_id", ",9041,77"),
        ("seat,row,area,level", ",Lower"),
        ("seat,row,section,tier,stand,type,kind", ",Gold,North,VIP,Plush"),
    ],
)
def test_headings_that_plainly_mean_the_same_are_read(header, more):
    assert keys(f"{header}\n7,A,Stalls{more}\n") == {("Stalls", "A", "7")}


@pytest.mark.parametrize("heading", ["level", "Floor", "tier", "area", "level_name", "Etage"])
def test_one_section_name_on_two_levels_is_two_sections(heading):
    assert keys(TWO_LEVELS.replace("level", heading)) == {
        (section, "A", "1") for section in ("Stalls Left", "Stalls Centre", "Balcony Left")
    }


def test_levels_may_be_numbers_and_be_written_once():
    rows = [
        ["level", "section", "row", "seat"],
        [1, "Left", "A", 1],
        [None, "Left", "A", 2],
        [2, "Left", "A", 2],
    ]
    assert keys(workbook(rows)) == {
        ("Level 1 Left", "A", "1"),
        ("Level 1 Left", "A", "2"),
        ("Level 2 Left", "A", "2"),
    }


def test_sections_keep_their_levels_when_the_balcony_is_closed():
    before = read(TWO_LEVELS)
    changes = compare(before, read(TWO_LEVELS.replace("Balcony,Left,A,1\n", ""), before))
    assert (changes.added, [seat.section for seat in changes.removed]) == ([], ["Balcony Left"])


def test_a_true_repeat_on_one_level_is_still_refused():
    with pytest.raises(PlanError, match=r"Line 5: .* twice"):
        read(TWO_LEVELS + "Balcony,Left,A,1\n")


def test_a_seats_type_marks_wheelchair_spaces():
    plan = read("row,seat,seat_type\nA,1,Wheelchair\nA,2,Companion seat\nA,3,VIP")
    assert [seat.access for seat in plan.seats] == ["wheelchair", "companion", ""]


def test_within_a_file_the_commonest_spelling_names_a_section_or_zone():
    plan = read("section,row,seat,zone\nSTALLS,A,1,front\nStalls,A,2,Front\nStalls,A,3,Front")
    assert {(seat.section, seat.zone) for seat in plan.seats} == {("Stalls", "Front")}
    assert "The section “STALLS” was taken to be “Stalls”." in plan.warnings


def test_a_new_spelling_changes_no_seat_and_no_zone():
    before = read("section,row,seat,zone\nStalls,A,01,Front\nStalls,A,2b,Front")
    again = "section,row,seat,zone\nSTALLS,a,1,FRONT\nSTALLS,a,2B,FRONT\n"
    assert compare(before, read(again, before)).summary == "Nothing changed."
    assert keys(again + "STALLS,a,3,FRONT", before) == {("Stalls", "A", each) for each in ("01", "2b", "3")}


def test_rows_that_differ_only_in_case_stay_two_if_the_file_has_both():
    before = read("row,seat\nA,1")
    assert keys("row,seat\nA,1\na,1", before) == {("Main", "A", "1"), ("Main", "a", "1")}


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        *(("Côté jardin", each) for each in ("utf-8", "cp1252", "utf-16", "utf-16-be", "utf-32")),
        ("€ 20", "utf-8"),
        ("€ 20", "cp1252"),
        ("Балкон левый", "cp1251"),
        ("Балкон левый", "utf-16-le"),
        ("Πλατεία αριστερά", "cp1253"),
        ("Πλατεία", "utf-8"),
        ("Süd", "cp1252"),
    ],
)
def test_the_encoding_is_worked_out_and_a_guess_shows_a_word(name, encoding):
    plan = read(f"section,row,seat\n{name},A,1\n{name},A,2\n".encode(encoding))
    assert {seat.section for seat in plan.seats} == {name}
    assert any(f"If “{name.split()[0]}” looks wrong" in each for each in plan.warnings) == ("cp" in encoding)


def test_a_file_in_two_encodings_shows_its_garbled_word():
    plan = read("section,row,seat\nCôté,A,1\n".encode() + "Côté,B,1\n".encode("cp1252"))
    assert any("If “CÃ´tÃ©” looks wrong" in each for each in plan.warnings)


def test_staff_can_name_the_encoding():
    content = "section,row,seat\nPřízemí,A,1\n".encode("cp1250")
    assert read_plan(content, "hall.csv", encoding="windows-1250").seats[0].section == "Přízemí"
    for wrong, message in [
        ("utf-8", "Line 2 .* another encoding"),
        ("czech", "not an enc"),
        ("zip", "not an enc"),
    ]:
        with pytest.raises(PlanError, match=message):
            read_plan(content, "hall.csv", encoding=wrong)


def test_a_row_in_two_cases_is_one_row_unless_they_share_a_seat_number():
    plan = read("section,row,seat\nStalls,A,1\nStalls,a,2\nStalls,A,3\nStalls,B,1\nStalls,b,1\n")
    assert sorted(seat.row + seat.number for seat in plan.seats) == ["A1", "A2", "A3", "B1", "b1"]
    assert "The row “a” was taken to be “A”." in plan.warnings
    assert "“B 1” and “b 1” in “Stalls” are sold as two seats. Is that right?" in plan.warnings

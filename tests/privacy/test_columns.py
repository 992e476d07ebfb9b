from tests.privacy.columns import NOT_PERSONAL, PERSONAL, SHORT_LIVED, THE_ORGANISERS
from tests.privacy.steps import text_columns


def test_every_text_column_is_classified_once(db):
    assert sorted([*PERSONAL, *SHORT_LIVED, *THE_ORGANISERS, *NOT_PERSONAL]) == sorted(text_columns())

import gzip

from hypothesis import given, settings
from hypothesis import strategies as st

from bookings.views.shells import Shell, blank
from tests.helpers import make_show
from tests.visitor import Visitor


@settings(max_examples=50, derandomize=True, deadline=None, database=None)
@given(before=st.text(), value=st.text(), repeats=st.integers(0, 3))
def test_a_compressed_page_unpacks_to_the_plain_one(before, value, repeats):
    shell = Shell((before * 50 + blank("name")) * repeats + "end")
    assert gzip.decompress(shell.gzipped({"name": value})) == shell.filled({"name": value})


def test_values_stay_text():
    assert Shell(f"<p>{blank('name')}</p>").filled({"name": '<b>"'}) == b"<p>&lt;b&gt;&quot;</p>"


def test_visitors_who_share_a_drawn_page_share_no_token_and_no_hold(ann, bob, settings):
    settings.SNAPSHOT_SECONDS = 3600
    show = make_show()
    hers, his = ann.open(show), bob.open(show)
    assert all(
        hers.forms["seats"].values[name] != his.forms["seats"].values[name]
        for name in ("nonce", "csrfmiddlewaretoken")
    )
    assert bob.choose(hers, "A1").status == 403
    ann.choose(hers, "A1")
    assert "/bookings/" in ann.open(show).html
    assert "/bookings/" not in bob.open(show).html + Visitor().open(show).html


def test_a_large_seat_map_is_sent_compressed(client):
    answer = client.get(
        make_show(rows="ABCDEF", per_row=30).get_absolute_url(), headers={"Accept-Encoding": "gzip"}
    )
    assert gzip.decompress(answer.content).count(b'name="seat"') == 180

import html
import json
from urllib.parse import quote, quote_plus

from hypothesis import given
from hypothesis import strategies as st

from parley.browser.redaction import Redactor

SPELLINGS = [str, quote, quote_plus, html.escape, lambda text: json.dumps(text)[1:-1], lambda s: s.replace("'", "''")]


@given(st.text("aZ9 \"'&<%+\\/.*(é€", min_size=4, max_size=20), st.sampled_from(SPELLINGS))
def test_a_password_is_hidden_however_a_page_spells_it(middle, spell):
    redact, password = Redactor(), f"xq{middle}qx"
    redact.learn_login(password)
    assert redact(f"Before {spell(password)} after") == "Before [hidden] after"


def test_short_values_do_not_blot_out_ordinary_text():
    redact = Redactor()
    redact.learn_login("ada")
    redact.learn_cookie("en")
    assert redact("Ada, in Canada (en)") == "[hidden], in Canada (en)"


def test_a_cookie_of_spaces_hides_nothing():
    redact = Redactor()
    redact.learn_cookie("%20" * 8)
    assert redact("Plain") == "Plain"

from markdown_it import MarkdownIt

from secgauge.core.markdown import Grid, printable


def test_text_stays_text_in_a_table():
    hostile = "a | b\n<img src=x> ![i](u) *c* _d_ `e` &amp; \\"
    tokens = MarkdownIt("commonmark").enable("table").parse(Grid(["h"], [[hostile]]).render())
    _, cell = [token.children for token in tokens if token.type == "inline"]
    assert [(part.type, part.content) for part in cell] == [("text", hostile.replace("\n", " "))]


def test_nobody_is_mentioned_and_no_terminal_is_commanded():
    assert "@team" not in Grid(["h"], [["@team"]]).render()
    assert printable("\x1b[2J\u202ea\n") == "\\x1b[2J\\u202ea\n"


def test_a_small_cost_is_not_shown_as_none():
    assert "2.0e-04" in Grid(["cost"], [[0.0002]]).render()

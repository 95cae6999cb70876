"""Python source with the cost of each line."""

from icount.workflows.explain.source import annotated_source
from programs import python_profile

COPY = """
def deepcopy(x):
    return rebuild(x) @ 20 40000
"""
OLD = """
def main():
    log(1) @ 1 300
    for row in rows: @ 21 500
        keep(row) @ 20 1000 keep
def keep(row):
    kept.append(row) @ 20 2000
"""
NEW = """
# a comment
def keep(row):
    kept.append(deepcopy(row)) @ 20 3000 deepcopy
def main():
    for row in rows: @ 21 500

        keep(row) @ 20 1000 keep
"""


def test_the_users_function_is_read_before_the_library_that_it_calls():
    found = annotated_source(python_profile({"app.py": NEW, "site/copy.py": COPY}))
    assert [(f.name, f.file, f.line) for f in found] == [
        ("keep", "app.py", 2),
        ("deepcopy", "copy.py", 1),
        ("main", "app.py", 4),
    ]
    line = found[0].lines[1]
    assert (line.line, line.hits, line.self, line.inclusive) == (3, 20, 3000, 43000)
    assert line.delta is None


def test_a_difference_marks_edited_and_removed_lines():
    new = python_profile({"app.py": NEW, "site/copy.py": COPY})
    keep, main, deepcopy = annotated_source(new, python_profile({"app.py": OLD}))
    assert [(n.line, n.old_line, n.edited, n.delta_inclusive) for n in keep.lines] == [
        (2, 5, False, 0),
        (3, 6, True, 41000),
    ]
    assert [(n.line, n.text.strip(), n.delta) for n in main.lines[1:3]] == [
        (None, "log(1)", -300),
        (5, "for row in rows:", 0),
    ]
    assert (deepcopy.only_in, deepcopy.edited) == ("new", False)


def test_equal_sides_leave_nothing_to_read():
    shifted = python_profile({"app.py": "# a comment" + OLD})
    assert annotated_source(shifted, python_profile({"app.py": OLD})) == ()

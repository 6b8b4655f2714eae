import numba

from ringfence.cli.process import say
from ringfence.cli.report import Report


def test_compiling_is_announced_once_and_only_when_it_happens(capsys):
    functions = [numba.njit(lambda: 1), numba.njit(lambda: 2)]
    for announcements in (1, 0):
        with Report(quiet=False).watching():
            assert [function() for function in functions] == [1, 2]
        assert capsys.readouterr().err.count("Compiling") == announcements


def test_text_from_a_file_cannot_drive_the_terminal(capsys):
    say("name \x1b[2J\r")
    assert capsys.readouterr().err == "name \\x1b[2J\\r\n"

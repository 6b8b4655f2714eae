from ringfence.cli.process import say
from ringfence.cli.run_job import Console
from ringfence.native import notice


def test_compiling_is_announced_once_unless_quiet(capsys):
    for quiet, announcements in ((False, 1), (True, 0)):
        with Console(quiet=quiet):
            notice.announce("one reason"), notice.announce("another")
        assert capsys.readouterr().err.count("Compiling") == announcements


def test_text_from_a_file_cannot_drive_the_terminal(capsys):
    say("name \x1b[2J\r")
    assert capsys.readouterr().err == "name \\x1b[2J\\r\n"

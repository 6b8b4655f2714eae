from ringfence.cli.process import say


def test_text_from_a_file_cannot_drive_the_terminal(capsys):
    say("name \x1b[2J\r")
    assert capsys.readouterr().err == "name \\x1b[2J\\r\n"

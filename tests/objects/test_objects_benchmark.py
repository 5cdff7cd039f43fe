from benchmarks import objects


def test_the_tables_have_their_rows(capsys):
    objects.relational(1)
    objects.speed(1)
    assert len(capsys.readouterr().out.splitlines()) == (2 + 3) + (2 + 2)

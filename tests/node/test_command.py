import click
import pytest

from velador_node.command import feeds_from, node
from velador_node.settings import Feed
from velador_node.sources.serial_port import columns_of


def options(*words):
    with node.make_context("node", list(map(str, words))) as context:
        return context.params


def test_the_file_gives_what_the_flags_do_and_flags_win(tmp_path):
    path = tmp_path / "node.toml"
    path.write_bytes(
        b'\xef\xbb\xbfname = "bed7"\r\nperson = "P01"\r\nconsent = ["contact", "Camera"]\r\nproxy = true\r\n'
        b'data = "here"\r\ncamera = 0\r\neeg = "/dev/a"\r\neeg_rate = 250\r\neeg-channels = [1, 2]\r\n'
    )
    flags = "--name bed8 --person P01 --consent contact,camera --proxy --camera 0 --eeg /dev/a --eeg-rate 250"
    expected = options(*flags.split(), "--eeg-channels", "1-2", "--data", tmp_path / "here")
    assert options("--config", path, "--name", "bed8") == expected
    assert feeds_from(expected) == (Feed("eeg", "/dev/a", rate_hz=250, channels=("1", "2")),)


@pytest.mark.parametrize(
    ("line", "fix"),
    [
        ("ppg_rat = 125", "Did you mean ppg-rate?"),
        ('ppg-rate = "fast"', "not a valid float"),
        ("ppg-rate = true", "give HZ"),
        ("ppg-rate = -5", "not in the range"),
        ('proxy = "yes"', "true or false"),
        ('consent = "everything"', "Give all, none"),
        ('broker = "mqtt://host.invalid"', "mqtts://USER@"),
        ("[eeg]", "no tables"),
        ("person = P01", 'name = "bed1"'),
        ('name = "again"', "each setting once"),
    ],
)
def test_a_mistyped_file_names_the_line_and_the_fix(velador, tmp_path, line, fix):
    path = tmp_path / "node.toml"
    path.write_text(f'# ppg_rat = 1\nname = "bed1"\n{line}\n')
    result = velador("node", "--config", path)
    [message] = result.stderr.splitlines()
    assert result.exit_code == 2
    assert "node.toml" in message
    assert "line 3" in message
    assert fix in message


@pytest.mark.parametrize("name", ["a/b", "+", "#", "", "$SYS", "bed 1", "bed1\n", "x" * 65])
def test_a_name_cannot_change_a_topic(name):
    with pytest.raises(click.BadParameter, match="cannot name a bed"):
        options("--name", name)


@pytest.mark.parametrize(
    ("channels", "sent", "columns"),
    [((), ["x"], [0]), ((), ["red", "IR"], [1]), (("2",), ["a", "b"], [1]), (("RED",), ["red", "ir"], [0])],
)
def test_the_pulse_is_taken_from_the_right_column(channels, sent, columns):
    assert columns_of(Feed("ppg", "port", channels=channels), sent) == columns


def test_an_unclear_column_is_not_guessed():
    with pytest.raises(ValueError, match="--ppg-channels"):
        columns_of(Feed("ppg", "port"), ["ch1", "ch2"])

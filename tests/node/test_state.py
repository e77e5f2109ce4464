import pytest

from velador.errors import InputError
from velador.stays import SCOPES, new_stay
from velador_node.state import Admission, State

CONTACT, NONE = frozenset({"contact"}), frozenset()


@pytest.fixture
def start(tmp_path):
    def start(*flags, **more):
        state = State(tmp_path, "bed1")
        if flags:
            state.admit(Admission(*flags, **more))
        return state

    return start


def test_flags_open_a_stay_once(start):
    assert start().saved.stay is None
    stay = start("P01", SCOPES).saved.stay
    assert (stay.person, stay.scopes) == ("P01", SCOPES)
    assert start("P01", SCOPES).saved.stay == start().saved.stay == stay


def test_a_restart_narrows_but_never_widens(start, caplog):
    start("P01", SCOPES)
    assert start("P01", CONTACT).saved.stay.scopes == CONTACT
    assert start("P01", SCOPES).saved.stay.scopes == CONTACT
    assert "--visit" in caplog.text


def test_a_restart_never_reopens_what_the_host_ended(start):
    state = start("P01", SCOPES)
    state.obey(state.saved.stay.narrowed(NONE))
    assert start("P01", SCOPES).saved.stay.ended
    assert start("P01", CONTACT).saved.stay.ended


def test_a_new_visit_is_a_new_stay_once(start):
    first = start("P01", SCOPES).saved.stay
    start("P01", NONE)
    second = start("P01", SCOPES, visit="2").saved.stay
    assert second.id != first.id
    assert start("P01", SCOPES, visit="2").saved.stay == second


def test_old_flags_do_not_undo_the_hosts_admission(start):
    admitted = new_stay("P02", SCOPES)
    start("P01", CONTACT).obey(admitted)
    assert start("P01", CONTACT).saved.stay == admitted


def test_a_returning_person_is_not_recorded_as_the_last_one(start):
    start("P01", SCOPES)
    start("P02", SCOPES)
    with pytest.raises(InputError, match="P02 is in this bed"):
        start("P01", SCOPES)
    assert start().saved.stay.scopes == SCOPES


def test_leaving_out_the_visit_opens_nothing(start):
    state = start("P01", CONTACT, visit="mon")
    state.obey(state.saved.stay.narrowed(NONE))
    assert start("P01", SCOPES).saved.stay.ended


def test_a_refusal_always_ends_the_stay_or_says_why_not(start):
    start("P01", SCOPES)
    with pytest.raises(InputError, match="P01 is in this bed, not P1"):
        start("P1", NONE)
    assert start("p01", NONE).saved.stay.ended
    start().obey(new_stay("P01", SCOPES))
    assert start("p01", NONE).saved.stay.ended


def test_a_folder_serves_one_bed(start, tmp_path):
    start()
    with pytest.raises(InputError, match="is the folder of bed1"):
        State(tmp_path, "bed2")


def test_a_late_message_cannot_widen_a_stay_or_end_another(start):
    state = start("P01", SCOPES)
    wide = state.saved.stay
    state.obey(wide.narrowed(CONTACT))
    state.obey(wide)
    state.obey(new_stay("P00", NONE))
    assert state.saved.stay == wide.narrowed(CONTACT)


def test_baselines_belong_to_the_stay(start):
    start("P01", SCOPES).keep_baselines({"model": b"resting"})
    assert start().saved.baselines == {"model": b"resting"}
    assert start("P02", SCOPES).saved.baselines == {}


def test_a_damaged_file_is_named(start, tmp_path):
    (tmp_path / "node.json").write_text("{")
    with pytest.raises(InputError, match=r"node\.json is damaged"):
        start()


def test_a_restored_host_cannot_reopen_an_earlier_stay(start):
    over = start("P01", SCOPES).saved.stay
    current = start("P02", CONTACT).saved.stay
    start().obey(over)
    assert (start().saved.stay, start().saved.earlier_stays) == (current, [over.id])

from datetime import datetime, timezone

import msgspec
import pytest
from tests.wire.rig import CARD, EPOCH, Node, entry

from velador.errors import InputError
from velador.messages import Deployment, Sensor, Status, StayOrder
from velador.stays import SCOPES, new_id, new_stay
from velador_host import ward
from velador_host.station.views import bed_view
from velador_host.store.database import writing

CONTACT = frozenset({"contact"})


def change(host, action, *details):
    with writing(host.store) as db:
        return action(db, "bed1", *details)


def told(host, node, now_s, **more):
    return [
        order.stay for order in host.take(now_s, "status", node.status(now_s, **more)) if isinstance(order, StayOrder)
    ]


def admit(host, person, scopes, at_s):
    stay = msgspec.structs.replace(
        new_stay(person, scopes), agreed_at=datetime.fromtimestamp(EPOCH + at_s, timezone.utc)
    )
    change(host, ward.admit, stay, EPOCH + at_s)
    return stay


def view(host, now_s):
    with host.store.connect() as db:
        return bed_view(ward.known_bed(db, "bed1"), host.board, now_s)


def test_the_host_adopts_a_nodes_stay_and_the_next(host, node):
    assert host.take(1, "status", node.status(1)) == []
    assert view(host, 1).person == "P01"
    node.stay = new_stay("P02", CONTACT)
    assert host.take(2, "status", node.status(2)) == []
    assert (view(host, 2).person, view(host, 2).scopes) == ("P02", ["contact"])


def test_what_an_offline_node_measured_after_discharge_is_acknowledged_and_discarded(host, node):
    node.deliver(host, 1)
    change(host, ward.discharge, EPOCH + 10)
    node.commit(20, [entry(9, 1), entry(11, 2)], online=False)
    assert told(host, node, 20) == [node.stay.narrowed(frozenset())]
    node.deliver(host, 20)
    assert (host.numbers(), view(host, 20).readings) == ([1], [])


def test_after_a_withdrawal_a_reading_of_unknown_time_is_discarded(host, node):
    node.deliver(host, 1)
    change(host, ward.discharge, EPOCH + 10)
    for online in (False, True):
        node.boot = new_id()
        node.restart()
        if online:
            node.sender.send_backlog(1)
            [ack] = host.take(20, "readings", *node.wire)
        else:
            node.commit(5, [entry(5)], online)
    assert ack.stored_up_to == 1
    assert host.numbers() == []


def test_a_narrower_consent_cuts_off_only_its_scopes(host, node):
    node.deliver(host, 1)
    change(host, ward.admit, new_stay("P01", CONTACT), EPOCH + 10)
    node.commit(20, [entry(9, 0, source="camera"), entry(11, 1), entry(11, 2, source="camera")])
    node.commit(20, [entry(11, 3, "valence", model=CARD.id)])
    node.deliver(host, 20)
    assert host.numbers() == [0, 1]


def test_a_consent_narrowed_on_the_node_costs_no_earlier_reading(host, node):
    node.commit(5, [entry(5, 1, source="camera")], online=False)
    node.stay = node.stay.narrowed(CONTACT)
    node.restart()
    node.deliver(host, 9)
    assert (host.numbers(), view(host, 9).scopes) == ([1], ["contact"])


def test_a_reading_outside_its_own_consent_is_not_stored(host, tmp_path):
    node = Node(tmp_path / "node", new_stay("P01", CONTACT))
    node.commit(1, [entry(1, 0), entry(1, 1, source="camera"), entry(1, 2, "valence", model=CARD.id)])
    node.deliver(host, 1)
    assert host.numbers() == [0]


def test_the_hosts_admission_is_sent_until_the_node_has_it(host, node):
    node.deliver(host, 1)
    admitted = new_stay("P02", SCOPES)
    with pytest.raises(InputError, match="Discharge them first"):
        change(host, ward.admit, admitted, EPOCH + 2)
    change(host, ward.discharge, EPOCH + 2)
    change(host, ward.admit, admitted, EPOCH + 3)
    assert [told(host, node, t_s) for t_s in (4, 5)] == [[admitted], [admitted]]
    assert host.take(6, "status", node.status(6, stay=admitted)) == []


def test_an_admission_that_was_ended_unheard_does_not_leave_the_old_stay_open(host, node):
    node.deliver(host, 1)
    change(host, ward.discharge, EPOCH + 2)
    change(host, ward.admit, new_stay("P02", SCOPES), EPOCH + 3)
    change(host, ward.discharge, EPOCH + 4)
    assert told(host, node, 5) == [node.stay.narrowed(frozenset())]


def test_a_second_node_with_the_same_name_takes_nobodys_bed(host, node, tmp_path):
    twin = Node(tmp_path / "twin", new_stay("P02", SCOPES))
    node.commit(1, [entry(1, 60)])
    node.deliver(host, 1)
    twin.commit(2, [entry(2, 90)])
    twin.deliver(host, 2)
    bed = view(host, 2)
    assert (bed.person, [reading.values for reading in bed.readings]) == ("P01", [{}])
    assert "Two nodes" in bed.problems[0]
    assert [record["person"] for record in host.stored()] == ["P01", "P02"]
    admit(host, "P01", CONTACT, 3)
    assert [order.process for order in host.take(3, "status", twin.status(3), node.status(3))] == [node.process]


def test_a_cloned_card_is_seen_as_a_second_node(host, node):
    original = node.status(1)
    node.restart()
    host.take(1, "status", original, node.status(1))
    assert view(host, 1).problems == []
    host.take(1, "status", original)
    assert "Two nodes" in view(host, 1).problems[0]


def test_a_new_node_gets_a_confirmed_stay_only_when_the_person_is_admitted_again(host, node):
    node.deliver(host, 1)
    assert told(host, node, 2, stay=None) == []
    assert "Admit the person again" in view(host, 2).problems[0]
    admit(host, "P01", SCOPES, 3)
    assert told(host, node, 3, stay=None) == [node.stay]


@pytest.mark.parametrize(("at_the_bed", "result"), [(set(), set()), ({"contact"}, SCOPES - {"camera"})])
def test_a_withdrawal_at_the_bed_holds_against_a_wider_consent_that_the_node_had_not_heard_of(
    host, node, at_the_bed, result
):
    node.stay = node.stay.narrowed({"contact", "camera"})
    node.deliver(host, 1)
    admit(host, "P01", SCOPES, 2)
    node.stay = node.stay.narrowed(at_the_bed)
    assert [stay.scopes for stay in told(host, node, 3)] == ([result] if result else [])
    assert set(view(host, 3).scopes) == result


def test_a_withdrawal_cuts_off_the_stay_that_a_wider_consent_replaced(host, node):
    node.stay = node.stay.narrowed({"contact", "camera"})
    node.restart()
    node.deliver(host, 1)
    admit(host, "P01", SCOPES, 2)
    admit(host, "P01", CONTACT, 10)
    node.commit(20, [entry(9, 0, source="camera"), entry(11, 1), entry(11, 2, source="camera")], online=False)
    node.deliver(host, 20)
    assert host.numbers() == [0, 1]


def test_readings_from_after_an_admission_are_not_given_to_the_person_before(host, node):
    told(host, node, 1, stay=None)
    admitted = admit(host, "P02", CONTACT, 10)
    node.commit(20, [entry(9, 0), entry(11, 1)])
    assert host.take(20, "readings", *node.wire) == []
    assert told(host, node, 20) == [admitted]
    node.deliver(host, 20)
    assert host.numbers() == [0]


def test_a_boot_that_ended_before_a_withdrawal_keeps_its_readings(host, node):
    node.commit(5, [entry(5, 1)], online=False)
    node.boot = new_id()
    node.restart()
    told(host, node, 1)
    change(host, ward.discharge, EPOCH + 2)
    node.deliver(host, 3)
    assert host.numbers() == [1]


def test_a_mistyped_bed_or_a_person_in_two_beds_is_refused(host, node):
    node.deliver(host, 1)
    host.take(1, "status", node.status(1, stay=None), node="bed2")
    for name, cause in (("bedl", "Its beds are: bed1, bed2"), ("bed2", "P01 is in bed1")):
        with writing(host.store) as db, pytest.raises(InputError, match=cause):
            ward.admit(db, name, new_stay("p01", CONTACT), EPOCH)


def test_online_stopped_and_offline_are_told_apart(host, node):
    will = Status("offline", node.device, node.process)
    node.restart()
    host.take(1, "status", node.status(1), will)
    assert [view(host, now_s).state for now_s in (2, 20)] == ["online", "offline"]
    host.take(21, "status", node.status(21), Status("offline", node.device, node.process))
    assert view(host, 21).state == "offline"
    host.take(22, "status", node.status(22, "stopped"))
    assert view(host, 99).state == "stopped"


@pytest.mark.parametrize(
    ("now_s", "status", "is_live"),
    [
        (11, {}, True),
        (16, {}, False),
        (11, {"state": "stopped"}, False),
        (11, {"sensors": {"ppg": Sensor("x")}}, False),
    ],
)
def test_a_value_is_given_only_while_it_is_live(host, node, now_s, status, is_live):
    node.commit(10, [entry(10, 72), entry(3, 99)])
    node.deliver(host, 10)
    host.take(now_s, "status", node.status(now_s, **status))
    [reading] = view(host, now_s).readings
    assert (reading.values, reading.age_s) == ({"hr_bpm": 72} if is_live else {}, now_s - 10)


def test_a_model_is_sent_until_the_node_runs_or_refuses_it(host, node):
    node.deliver(host, 1)
    model = Deployment("m1", "{}")
    change(host, ward.deploy, model)
    assert host.take(2, "status", node.status(2)) == [model]
    assert host.take(3, "status", node.status(3, model="m1"), node.status(3, model="m0", refused_model="m1")) == []
    change(host, ward.deploy, Deployment())
    assert host.take(4, "status", node.status(4, model="m1")) == [Deployment()]


def test_a_backup_taken_while_an_admission_was_pending_does_not_undo_what_followed(host, node):
    told(host, node, 1, stay=None)
    over = admit(host, "P00", SCOPES, 2)
    node.commit(20, [entry(19, 1)], online=False)
    assert told(host, node, 20, earlier_stays=[over.id]) == []
    node.deliver(host, 20)
    assert (view(host, 20).person, host.numbers()) == ("P01", [1])

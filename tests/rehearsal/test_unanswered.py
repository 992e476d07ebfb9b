from ticketing.rehearsal.browser import Exchange
from ticketing.rehearsal.unanswered import Outage, Unanswered


def test_only_a_fault_that_can_cause_it_explains_a_missing_answer():
    log = Unanswered()
    log.outages = [Outage("worker killed", True, 10, 12), Outage("disk full", False, 30, 34)]
    for exchange in [
        Exchange("/in-flight/", 9.5, 0.6, 0, ConnectionResetError()),
        Exchange("/behind-nginx/", 11, 0.1, 502),
        Exchange("/slow/", 20, 15, 0, TimeoutError()),
        Exchange("/try-again/", 50, 0.1, 503),
        Exchange("/taken/", 50, 0.1, 409),
        Exchange("/crashed/", 11, 0.1, 500),
        Exchange("/too-early/", 9, 0.5, 0, ConnectionResetError()),
        Exchange("/dropped/", 31, 0.1, 0, ConnectionResetError()),
        Exchange("/hung/", 40, 15, 0, TimeoutError()),
    ]:
        log.note(exchange)
    assert log.by_cause() == {"worker killed": 2, "disk full": 1}
    assert log.server_errors() == ["/crashed/"]
    assert log.unexplained() == [
        "/crashed/: 500 after 0.1 s",
        "/too-early/: ConnectionResetError after 0.5 s",
        "/dropped/: ConnectionResetError after 0.1 s",
        "/hung/: TimeoutError after 15.0 s",
    ]

"""The transitions of `StateStore`, with no worker and no page."""

import pytest

from ridgeci_app.model import store as store_module
from ridgeci_app.model.state import AnalysisState
from ridgeci_app.model.store import StateStore, Status
from ridgeci_core.maps import View


@pytest.fixture
def empty_store(library):
    return StateStore(AnalysisState.from_source(library.default_source))


@pytest.fixture
def store(empty_store):
    """A store whose initial state, with alpha = 0.1, is complete."""
    empty_store.start()
    commit_request(empty_store).mark_complete()
    return empty_store


def commit_request(store):
    store.commit(store.requested_state)
    return store


def propose_alpha(store, alpha, **options):
    store.propose(store.requested_state.with_changes(alpha=alpha), "alpha", **options)
    return store


def summarize_store(store):
    """Return the status, and the requested and the committed alpha."""
    return store.status, store.requested_state.settings.alpha, store.committed_state.settings.alpha


def list_undo_alphas(store):
    return [state.settings.alpha for state in store.requested_history.undo_stack]


def test_rejected_first_request_returns_to_empty(empty_store):
    assert propose_alpha(empty_store, 0.2).status is Status.LOADING
    empty_store.reject()
    assert summarize_store(empty_store) == (Status.EMPTY, 0.2, 0.2)
    assert list_undo_alphas(empty_store) == []


def test_proposal_is_pending_until_committed(store):
    assert summarize_store(propose_alpha(store, 0.2)) == (Status.VALIDATING, 0.2, 0.1)
    assert summarize_store(commit_request(store)) == (Status.READY, 0.2, 0.2)


def test_proposal_replaces_unvalidated_state_and_follows_restored_state(store):
    commit_request(propose_alpha(propose_alpha(store, 0.2), 0.3))
    assert list_undo_alphas(store) == [0.1]
    store.undo()
    assert summarize_store(store) == (Status.RESTORING, 0.1, 0.3)
    assert propose_alpha(store, 0.4).status is Status.VALIDATING
    assert list_undo_alphas(store) == [0.1]


def test_rejection_restores_committed_history(store):
    assert propose_alpha(store, 0.2).reject() == "alpha"
    assert summarize_store(store) == (Status.RESTORING, 0.1, 0.1)
    assert list_undo_alphas(store) == []


def test_rejection_after_commit_restores_last_complete_state_with_current_view(store):
    commit_request(propose_alpha(store, 0.2))
    store.update_display({"view": View(0, 1, 0, 1)})
    store.reject()
    assert summarize_store(store) == (Status.RESTORING, 0.1, 0.2)
    assert store.requested_state.view == View(0, 1, 0, 1)


def test_failure_of_complete_state_changes_nothing(store):
    store.reject()
    assert summarize_store(store) == (Status.READY, 0.1, 0.1)


@pytest.mark.parametrize(("timeout_seconds", "expected"), [(1000, [0.1]), (0, [0.1, 0.2])])
def test_continuous_changes_within_timeout_form_one_undo_step(store, monkeypatch, timeout_seconds, expected):
    monkeypatch.setattr(store_module, "GESTURE_TIMEOUT_SECONDS", timeout_seconds)
    for alpha in (0.2, 0.3):
        commit_request(propose_alpha(store, alpha, continuous=True))
    assert list_undo_alphas(store) == expected


def test_superseded_request_is_committed_while_latest_stays_pending(store):
    history = propose_alpha(store, 0.2).requested_history
    propose_alpha(store, 0.3).commit_superseded(history)
    assert summarize_store(store) == (Status.VALIDATING, 0.3, 0.2)


@pytest.mark.parametrize("committed_only", [False, True])
def test_display_change_applies_while_pending(store, committed_only):
    propose_alpha(store, 0.2).update_display({"probe": (1.0, 2.0)}, committed_only=committed_only)
    assert store.committed_state.probe == (1.0, 2.0)
    assert store.requested_state.probe == (None if committed_only else (1.0, 2.0))


def test_settled_callback_waits_for_commit(store):
    states = []
    propose_alpha(store, 0.2).call_when_settled(states.append)
    assert states == []
    commit_request(store)
    assert states == [store.committed_state]


def test_proposal_clears_error(store):
    store.report_error(ValueError("invalid"), "alpha")
    assert (store.error.message, store.error.field) == ("invalid", "alpha")
    assert propose_alpha(store, 0.2).error is None

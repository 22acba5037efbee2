from ridgeci_app.server.login_store import LoginSessionStore


def test_restart_restores_active_logins_but_not_revoked_ones(tmp_path):
    original_store = LoginSessionStore("secret", 1000, tmp_path)
    active_id = original_store.create_login()
    revoked_id = original_store.create_login()
    original_store.revoke_login(revoked_id)
    for store in (original_store, LoginSessionStore("secret", 1000, tmp_path)):
        assert active_id in store
        assert revoked_id not in store
        assert "" not in store
        assert not any(map(store.is_expired, (active_id, revoked_id, "")))
    [login_file] = tmp_path.iterdir()
    assert login_file.name not in original_store
    assert active_id not in LoginSessionStore("another secret", 1000, tmp_path)
    assert active_id not in LoginSessionStore("secret", 1000)


def test_expired_logins_are_inactive_and_their_files_are_deleted(tmp_path):
    store = LoginSessionStore("secret", 0, tmp_path)
    login_ids = []
    for _ in range(3):
        login_ids.append(store.create_login())
        assert login_ids[-1] not in store
    assert all(map(store.is_expired, login_ids))
    assert len(list(tmp_path.iterdir())) == 1


def test_unwritable_directory_falls_back_to_memory(tmp_path, caplog):
    (tmp_path / "file").touch()
    store = LoginSessionStore("secret", 1000, tmp_path / "file" / "logins")
    assert store.create_login() in store
    assert "A restart will end all logins" in caplog.text

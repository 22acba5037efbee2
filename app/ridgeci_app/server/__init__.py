"""The web server: access control, login, and one session for each browser tab."""

"""User actions, grouped by subject. Each controller turns an action into a request to the `StateStore`."""

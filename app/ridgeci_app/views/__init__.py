"""The page's views, each bound to an `Explorer`. Views display results and never compute estimates."""

"""Tests of the page in a browser. They form a package, so that they can share one browser."""

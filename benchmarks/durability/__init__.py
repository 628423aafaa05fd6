"""Checks that nothing is lost, doubled or half done. The tests run them briefly; `python -m` runs them at length."""

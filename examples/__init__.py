"""The GPU kit and the tests import some of these."""

from pathlib import Path

import pytest


@pytest.hookimpl(tryfirst=True)  # ahead of the choice by marks
def pytest_collection_modifyitems(items):
    """Every test here waits for real processes to start."""
    for item in items:
        if item.path.parent == Path(__file__).parent:
            item.add_marker("slow")

"""Makes pytest speak TAP, on file descriptor 3."""

import os

import pytest

results = []


def say(line):
    os.write(3, f"{line}\n".encode())


def pytest_runtest_logreport(report):
    if report.when == "call" or not report.passed:
        results.append(report)
        name = report.nodeid.replace(os.environ["SOURCE_DIR"], "")
        reason = f" # SKIP {report.longrepr[2]}" if report.skipped else ""
        say(f"{'not ok' if report.failed else 'ok'} {len(results)} - {name}{reason}")


def pytest_sessionfinish():
    say(f"1..{len(results)}")


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

"""Usage: tally.py STAGE-FOLDER...

Sums the test cases of each stage. A folder holds the stage's exit status in `status`, and either
pytest's junit.xml or Meson's testlog.json. Whatever ended badly without blaming a case, such as a
crashed program or guest, counts as one failure.
"""

import json
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple
from xml.etree import ElementTree


class Case(NamedTuple):
    outcome: Literal["passed", "failed", "skipped"]
    name: str
    reason: str = ""


def with_verdict(cases: list[Case], name: str, status: int) -> list[Case]:
    """Adds a failure where the cases look better than the exit status of what ran them."""
    if any(case.outcome == "failed" for case in cases):
        return cases
    if status:
        return [*cases, Case("failed", name, f"exit status {status}")]
    return cases or [Case("failed", name, "it ran no tests")]


def read_tap(program: str, output: str) -> Iterator[Case]:
    """Reads cmocka's TAP. A case gives its reason for skipping by printing it first."""
    reason = ""
    for line in output.splitlines():
        if match := re.fullmatch(r"(?:not )?ok \d+ # SKIP (.*)", line):
            yield Case("skipped", f"{program}::{match[1]}", reason)
        elif match := re.fullmatch(r"(not )?ok \d+ - (.*)", line):
            yield Case("failed" if match[1] else "passed", f"{program}::{match[2]}")
        reason = "" if match or re.fullmatch(r"1\.\.\d+", line) else line


def read_meson(report: Path) -> Iterator[Case]:
    for line in report.read_text().splitlines():
        program = json.loads(line)
        cases = list(read_tap(program["name"], program["stdout"] or ""))
        yield from with_verdict(cases, program["name"], program["returncode"])


def read_junit(report: Path) -> Iterator[Case]:
    try:
        tree = ElementTree.parse(report)
    except ElementTree.ParseError as error:
        yield Case("failed", report.name, str(error))
        return
    for case in tree.iter("testcase"):
        name = f"{case.get('classname')}::{case.get('name')}"
        if case.find("failure") is not None or case.find("error") is not None:
            yield Case("failed", name)
        elif (skip := case.find("skipped")) is not None:
            yield Case("skipped", name, skip.get("message", ""))
        else:
            yield Case("passed", name)


def read_stage(folder: Path) -> list[Case]:
    cases: list[Case] = []
    for name, read in (("testlog.json", read_meson), ("junit.xml", read_junit)):
        if (folder / name).exists():
            cases += read(folder / name)
    status = folder / "status"
    if not status.exists():
        return [*cases, Case("failed", "the whole stage", "it did not finish")]
    return with_verdict(cases, "the whole stage", int(status.read_text()))


def summary(cases: list[Case]) -> str:
    counts = Counter(case.outcome for case in cases)
    return f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped"


def main(folders: list[Path]) -> int:
    stages = {folder.name: read_stage(folder) for folder in folders}
    print()
    for stage, cases in stages.items():
        print(f"== {stage}: {summary(cases)}")
        for case in cases:
            if case.outcome != "passed":
                print(f"   {case.outcome} {case.name}{': ' if case.reason else ''}{case.reason}")
    everything = [case for cases in stages.values() for case in cases]
    print(summary(everything))
    return any(case.outcome == "failed" for case in everything)


if __name__ == "__main__":
    sys.exit(main([Path(argument) for argument in sys.argv[1:]]))
